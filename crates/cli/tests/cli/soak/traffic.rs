//! The input: a log that rotates, and requests. It keeps the true totals.

use std::fs;
use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{Amounts, Soak};
use crate::rig::{Project, post};

const KEYS: u64 = 500;
const PAUSE: Duration = Duration::from_millis(250);
const LINES_A_ROUND: usize = 50;
const ROUNDS_A_LOG: u64 = 200;
/// With this, the listener's journal fills a segment every two minutes.
const PADDING: usize = 36_000;

#[derive(Default)]
pub struct Traffic {
    rounds: u64,
    /// Their ids count from zero.
    pub events: u64,
    pub bad: usize,
    pub all: Amounts,
    /// Of the log alone.
    pub logged: Amounts,
}

impl Traffic {
    /// One round. Returns whether the listener is still there.
    pub fn send(&mut self, soak: &Soak, amounts: Range<u64>) -> bool {
        sleep(PAUSE);
        let mut lines = String::from(["{\"id\": \n", "{\"time\": \"never\"}\n"][self.bad % 2]);
        self.bad += 1;
        for _ in 0..LINES_A_ROUND {
            let (key, amount) = (fastrand::u64(..KEYS), fastrand::u64(amounts.clone()));
            *self.logged.entry(key).or_default() += amount;
            lines += &format!("{}\n", self.event(key, amount));
        }
        soak.project.append("events.log", &lines);
        self.rounds += 1;
        if self.rounds.is_multiple_of(ROUNDS_A_LOG) {
            rotate(&soak.project);
        }
        let event = self.event(fastrand::u64(..KEYS), fastrand::u64(amounts));
        post(
            &soak.listener,
            "/",
            &format!("{event}{}", " ".repeat(PADDING)),
        )
    }

    fn event(&mut self, key: u64, amount: u64) -> Value {
        *self.all.entry(key).or_default() += amount;
        self.events += 1;
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
        json!({"id": self.events - 1, "key": key, "amount": amount, "time": time})
    }
}

/// Keeps three old files, as logrotate might.
fn rotate(project: &Project) {
    for (old, new) in [(".2", ".3"), (".1", ".2"), ("", ".1")] {
        let [old, new] = [old, new].map(|ending| project.path(&format!("events.log{ending}")));
        if old.exists() {
            fs::rename(old, new).unwrap();
        }
    }
}
