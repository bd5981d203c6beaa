//! The webhook's other end.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::spawn;

use serde_json::Value;

use super::Amounts;

#[derive(Clone, Copy, Default)]
pub enum Mood {
    #[default]
    Willing,
    Refusing,
    /// It takes a request, and closes the connection with no answer.
    HangingUp,
}

#[derive(Clone)]
pub struct Receiver {
    pub address: String,
    inner: Arc<Mutex<Inner>>,
}

#[derive(Default)]
struct Inner {
    mood: Mood,
    /// Each request's keys and amounts, by its idempotency key.
    requests: BTreeMap<String, Vec<(u64, u64)>>,
}

impl Receiver {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver = Self {
            address: listener.local_addr().unwrap().to_string(),
            inner: Arc::default(),
        };
        let shared = receiver.clone();
        spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                spawn(move || shared.serve(&stream));
            }
        });
        receiver
    }

    pub fn set(&self, mood: Mood) {
        self.inner.lock().unwrap().mood = mood;
    }

    pub fn amounts(&self) -> Amounts {
        let mut amounts = Amounts::new();
        for &(key, amount) in self.inner.lock().unwrap().requests.values().flatten() {
            *amounts.entry(key).or_default() += amount;
        }
        amounts
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        loop {
            let head = (&mut reader).lines().map_while(Result::ok);
            let head = Vec::from_iter(head.take_while(|line| !line.is_empty()));
            let header = |wanted: &str| {
                (head.iter().flat_map(|line| line.split_once(": ")))
                    .find_map(|(name, value)| name.eq_ignore_ascii_case(wanted).then_some(value))
                    .ok_or(io::ErrorKind::UnexpectedEof)
            };
            let mut body = vec![0; header("content-length")?.parse().unwrap()];
            reader.read_exact(&mut body)?;
            let mut inner = self.inner.lock().unwrap();
            if !matches!(inner.mood, Mood::Refusing) {
                let windows: Vec<Value> = serde_json::from_slice(&body)?;
                let pair = |window: &Value| window["key"].as_u64().zip(window["amount"].as_u64());
                let pairs = windows.iter().flat_map(pair).collect();
                (inner.requests).insert(header("idempotency-key")?.into(), pairs);
            }
            let status = match inner.mood {
                Mood::Willing => "200 OK",
                Mood::Refusing => "503 Service Unavailable",
                Mood::HangingUp => return Ok(()),
            };
            stream
                .write_all(format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n").as_bytes())?;
        }
    }
}
