//! The listener and the webhook, in running topologies, over sockets on loopback.

mod conformance;
mod durability;
mod fuzz;
mod limits;
mod receiver;
mod requests;
mod tls;
mod webhook;

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rainband_core::{Collected, DeadLetter, Error, Failure, Running, Topology};
use rainband_http::{Decode, Listener, listen};
use rainband_rig::wait_for;
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpSocket;
use ureq::Agent;
use ureq::http::Response;

const PATIENCE: Duration = Duration::from_secs(60);

fn local() -> Listener {
    listen("127.0.0.1:0")
}

/// A socket that does not listen. While it lives, its port goes only to who asks for it by number.
fn reserve_port() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

fn client() -> Agent {
    let config = Agent::config_builder()
        .proxy(None)
        .http_status_as_error(false);
    config.timeout_global(Some(PATIENCE)).build().into()
}

fn stop(running: Running) {
    running.stop();
    running.wait().unwrap();
}

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn topology(&self) -> Topology {
        let t = Topology::new();
        t.threads(1).state(self.path("state"));
        t.dead_letters(self.path("letters")).reject_limit(1.0);
        t
    }

    fn serve<D: Decode>(&self, listener: Listener<D>) -> Service<D::Out> {
        Service::start(self.topology(), listener).unwrap()
    }

    /// The error that ends a run with this listener.
    fn error_of<D: Decode>(&self, listener: Listener<D>) -> String {
        let ended =
            Service::start(self.topology(), listener).and_then(|service| service.running.wait());
        ended.unwrap_err().to_string()
    }

    fn letters(&self) -> Vec<DeadLetter> {
        let letters = fs::read_to_string(self.path("letters")).unwrap_or_default();
        letters
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

/// Records have to pass it to be committed.
#[derive(Clone, Copy, PartialEq)]
enum Gate {
    Open,
    Shut,
    Broken,
}

/// A running listener, and a client of it.
struct Service<T> {
    running: Running,
    address: SocketAddr,
    collected: Collected<T>,
    gate: Arc<Mutex<Gate>>,
    client: Agent,
}

impl<T: rainband_core::Tuple> Service<T> {
    fn start<D: Decode<Out = T>>(t: Topology, listener: Listener<D>) -> Result<Self, Error> {
        let address = listener.address();
        let (records, gate) = (t.source("in", listener), Arc::new(Mutex::new(Gate::Open)));
        let seen = gate.clone();
        records.for_each("gate", move |_| {
            wait_for("the gate is not shut", || {
                *seen.lock().unwrap() != Gate::Shut
            });
            match *seen.lock().unwrap() {
                Gate::Broken => Err(Failure::stop("a test")),
                _ => Ok(()),
            }
        });
        let collected = records.collect("out");
        Ok(Self {
            running: t.start()?,
            address: address.get().unwrap(),
            collected,
            gate,
            client: client(),
        })
    }

    fn send(&self, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Response<Value> {
        post(
            &self.client,
            &format!("http://{}/events", self.address),
            headers,
            body,
        )
        .unwrap()
    }

    fn post(&self, body: impl AsRef<[u8]>) -> u16 {
        self.send(&[], body).status().as_u16()
    }

    fn post_keyed(&self, key: &str, body: &str) -> u16 {
        self.send(&[("Idempotency-Key", key)], body)
            .status()
            .as_u16()
    }

    fn set_gate(&self, gate: Gate) {
        *self.gate.lock().unwrap() = gate;
    }

    /// Waits for so many records, and returns all that have come when the run has ended.
    fn finish(self, count: usize) -> Vec<T> {
        let mut records = Vec::new();
        wait_for("the records arrive", || {
            records.extend(self.collected.take());
            records.len() >= count
        });
        stop(self.running);
        records.extend(self.collected.take());
        records
    }
}

fn post(
    client: &Agent,
    url: &str,
    headers: &[(&str, &str)],
    body: impl AsRef<[u8]>,
) -> Result<Response<Value>, ureq::Error> {
    let request = headers
        .iter()
        .fold(client.post(url), |request, &(name, value)| {
            request.header(name, value)
        });
    let (head, mut body) = request.send(body.as_ref())?.into_parts();
    Ok(Response::from_parts(
        head,
        serde_json::from_slice(&body.read_to_vec()?).unwrap(),
    ))
}

/// The status and the cause of a refusal.
fn refusal(answer: &Response<Value>) -> (u16, &str) {
    (
        answer.status().as_u16(),
        answer.body()["detail"].as_str().unwrap_or_default(),
    )
}

fn gzip(text: &[u8]) -> Vec<u8> {
    let (mut encoder, mut packed) = (
        flate2::read::GzEncoder::new(text, Default::default()),
        Vec::new(),
    );
    std::io::copy(&mut encoder, &mut packed).unwrap();
    packed
}
