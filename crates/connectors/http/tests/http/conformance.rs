//! The listener and the webhook under the suite's faults.

use std::collections::HashSet;
use std::fs;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use rainband_conformance::{
    Place, Record, SinkSubject, SourceSubject, Subject, check_sink, check_source,
};
use rainband_core::Sink;
use rainband_http::{Json, Listener, Secret, listen, secret_webhook};
use rainband_rig::wait_for;
use tokio::net::TcpSocket;

use crate::receiver::{Receiver, status};
use crate::{client, post, reserve_port};

/// It keeps a port for the topology's processes.
#[derive(Default)]
struct Posts(OnceLock<(TcpSocket, SocketAddr)>);

fn address(place: &Place) -> String {
    fs::read_to_string(place.directory.join("address")).unwrap()
}

impl Subject for Posts {
    fn create(&self, place: &Place) {
        let (_, address) = self.0.get_or_init(reserve_port);
        fs::write(place.directory.join("address"), address.to_string()).unwrap();
    }
}

impl SourceSubject for Posts {
    type Source = Listener<Json<Record>>;

    fn source(&self, place: &Place) -> Self::Source {
        // So that segments come and go.
        listen(address(place)).json().backlog_limit(16_000)
    }

    fn record(record: &Record) -> Record {
        record.clone()
    }

    fn send(&self, place: &Place, records: &[Record]) {
        let (url, body) = (
            format!("http://{}", address(place)),
            serde_json::to_vec(records).unwrap(),
        );
        let key = format!("{}-{}", records[0].partition, records[0].number);
        // The second time, as if the answer had been lost.
        for _ in 0..2 {
            wait_for("it is taken", || {
                let answer = post(&client(), &url, &[("Idempotency-Key", &key)], &body);
                answer.is_ok_and(|answer| answer.status() == 200)
            });
        }
    }
}

/// A receiver that drops repeats by their keys.
#[derive(Default)]
struct Hooks {
    receiver: OnceLock<Receiver>,
    is_down: Arc<AtomicBool>,
}

impl Subject for Hooks {
    fn create(&self, place: &Place) {
        let is_down = self.is_down.clone();
        let answer = move |_: &_, _| status(200).filter(|_| !is_down.load(SeqCst));
        let receiver = self.receiver.get_or_init(|| Receiver::new(answer));
        fs::write(place.directory.join("url"), receiver.url()).unwrap();
    }

    fn stop_server(&self) -> bool {
        self.is_down.store(true, SeqCst);
        true
    }

    fn start_server(&self) {
        self.is_down.store(false, SeqCst);
    }
}

impl SinkSubject for Hooks {
    fn sink(&self, place: &Place) -> impl Sink<In = Record> {
        secret_webhook(Secret::file(place.directory.join("url"))).batch(10)
    }

    fn read_back(&self, _: &Place) -> Vec<Record> {
        let (mut posts, mut keys) = (self.receiver.get().unwrap().posts(), HashSet::new());
        posts.retain(|post| keys.insert(post.key().to_owned()));
        let batches = posts
            .iter()
            .map(|post| serde_json::from_str::<Vec<Record>>(&post.body).unwrap());
        let records = Vec::from_iter(batches.flatten());
        let distinct = HashSet::<_>::from_iter(records.iter().map(|r| (r.partition, r.number)));
        assert_eq!(
            distinct.len(),
            records.len(),
            "a record has come under two keys"
        );
        records
    }
}

#[test]
fn the_listener_conforms() {
    check_source(Posts::default());
}

#[test]
fn the_webhook_conforms() {
    check_sink(Hooks::default());
}
