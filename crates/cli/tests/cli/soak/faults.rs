//! What the run has to survive, in turn.

use std::io::Write;
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Duration;

use super::Soak;
use super::receiver::Mood;
use crate::rig::{post, request};

/// Long enough for the engine to call it a stall.
const OUTAGE: Duration = Duration::from_secs(6);
const RESPITE: Duration = Duration::from_secs(5);

const FAULTS: [fn(&Soak); 10] = [
    roll_back,
    |soak| soak.project.write("kill-anchored", ""),
    lock_database,
    |soak| upset_receiver(soak, Mood::Refusing),
    drop_connections,
    roll_back,
    |soak| soak.project.write("hang-anchored", ""),
    |soak| upset_receiver(soak, Mood::HangingUp),
    |soak| assert!(!post(&soak.listener, "/", "no JSON")),
    deactivate,
];

/// Returns how many there were.
pub fn inflict(soak: &Soak, is_over: &AtomicBool) -> usize {
    let faults = FAULTS.iter().cycle();
    (faults.take_while(|_| !is_over.load(Relaxed))).fold(0, |count, fault| {
        fault(soak);
        sleep(RESPITE);
        count + 1
    })
}

fn roll_back(soak: &Soak) {
    soak.project.write("kill-unanchored", "");
}

fn lock_database(soak: &Soak) {
    let database = rusqlite::Connection::open(soak.project.path("totals.db")).unwrap();
    database.busy_timeout(Duration::from_mins(1)).unwrap();
    database.execute_batch("BEGIN EXCLUSIVE").unwrap();
    sleep(OUTAGE);
}

fn upset_receiver(soak: &Soak, mood: Mood) {
    soak.receiver.set(mood);
    sleep(OUTAGE);
    soak.receiver.set(Mood::Willing);
}

fn drop_connections(soak: &Soak) {
    let mut streams = Vec::new();
    for address in [&soak.listener, &soak.console] {
        for start in [
            "",
            "POST / HT",
            "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900\r\n\r\n{\"id\"",
            "GET /api/components/events/sample HTTP/1.1\r\nHost: localhost\r\n\r\n",
        ] {
            for _ in 0..5 {
                let mut stream = TcpStream::connect(address).unwrap();
                stream.write_all(start.as_bytes()).unwrap();
                streams.push(stream);
            }
        }
    }
    sleep(Duration::from_secs(1));
}

fn deactivate(soak: &Soak) {
    request(&soak.console, "POST /api/deactivate", "").unwrap();
    sleep(Duration::from_secs(2));
    request(&soak.console, "POST /api/activate", "").unwrap();
}
