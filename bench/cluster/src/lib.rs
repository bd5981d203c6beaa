//! What the workers of `cluster-topology` tell `cluster-bench`: lines of JSON in one file.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use workloads::Totals;

/// The tasks of each stage, and the partitions of each source: one for each of two workers.
pub const TASKS: usize = 2;

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub at: SystemTime,
    pub process: u32,
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    Progress(Progress),
    /// A sink has applied a writer's part of a transaction, maybe not for the first time.
    Commit {
        transaction: u64,
        writer: usize,
        totals: Totals,
    },
    /// A source has heard that so many records of a partition are committed.
    Position {
        partition: usize,
        records: u64,
    },
}

/// What one process has done of W1 so far.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Progress {
    pub emitted: [u64; TASKS],
    pub acked: [u64; TASKS],
    pub seen: Totals,
}

#[derive(Clone)]
pub struct Journal(pub PathBuf);

impl Journal {
    pub fn note(&self, event: Event) {
        let entry = Entry {
            at: SystemTime::now(),
            process: std::process::id(),
            event,
        };
        let line = serde_json::to_string(&entry).expect("an entry is JSON") + "\n";
        // In one write, so that the lines of several processes do not mix.
        let file = File::options().create(true).append(true).open(&self.0);
        (file.and_then(|mut file| file.write_all(line.as_bytes())))
            .expect("the journal can be written");
    }

    pub fn read(&self) -> io::Result<Vec<Entry>> {
        let text = match fs::read_to_string(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text?,
        };
        (text.split_inclusive('\n'))
            .filter(|line| line.ends_with('\n'))
            .map(|line| Ok(serde_json::from_str(line)?))
            .collect()
    }
}

/// How many records of each partition are committed.
pub fn positions(entries: &[Entry]) -> [u64; TASKS] {
    let mut positions = [0; TASKS];
    for entry in entries {
        if let Event::Position { partition, records } = entry.event {
            positions[partition] = records.max(positions[partition]);
        }
    }
    positions
}

/// Each process's reports, in order.
pub fn progress(entries: &[Entry]) -> BTreeMap<u32, Vec<(SystemTime, Progress)>> {
    let mut reports = BTreeMap::<_, Vec<_>>::new();
    for entry in entries {
        if let Event::Progress(progress) = entry.event {
            (reports.entry(entry.process).or_default()).push((entry.at, progress));
        }
    }
    reports
}
