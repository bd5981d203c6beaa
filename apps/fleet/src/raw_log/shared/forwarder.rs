//! The threads that write what devices have sent to a shared log.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fleet_logs::{Entry, LARGEST_ENTRY, Writer};
use parking_lot::Mutex;

use super::{RETRY_EVERY, locate};
use crate::home::Home;
use crate::master::{Master, NOBODY, Snapshot};
use crate::raw_log::{Intake, Item};

/// One group is made ready while another waits for its replicas. A device sends nothing until it
/// is answered, so its order is kept.
const LANES: usize = 2;
const MOST_QUEUED_BYTES: usize = 16 << 20;
/// Each group costs a request for each partition or shard, so there are fewer than for a disk.
const WRITE_EVERY: Duration = Duration::from_millis(25);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Writes until it is dropped.
pub struct Forwarder {
    pub intake: Arc<Intake>,
    threads: Vec<JoinHandle<()>>,
}

struct Lane {
    intake: Arc<Intake>,
    master: Arc<Master>,
    writer: Box<dyn Writer>,
    /// When the next group is due. The lane that holds it is to take that.
    turn: Arc<Mutex<Instant>>,
}

impl Forwarder {
    pub fn start(home: &Home, master: &Arc<Master>) -> Result<Self> {
        let (log, turn) = (locate(home)?.log(), Arc::new(Mutex::new(Instant::now())));
        let mut forwarder = Self {
            intake: Arc::new(Intake::new(MOST_QUEUED_BYTES)),
            threads: Vec::new(),
        };
        for _ in 0..LANES {
            let lane = Lane {
                intake: forwarder.intake.clone(),
                master: master.clone(),
                writer: log.writer().context("the raw log cannot be opened")?,
                turn: turn.clone(),
            };
            let thread = std::thread::Builder::new().name("raw-log".into());
            forwarder.threads.push(thread.spawn(|| lane.run())?);
        }
        Ok(forwarder)
    }
}

impl Drop for Forwarder {
    fn drop(&mut self) {
        self.intake.close();
        // A write to a server that is away takes long, and nobody is answered for it.
        if self.intake.waiting_since().is_none() {
            self.threads.drain(..).for_each(|it| _ = it.join());
        }
    }
}

impl Lane {
    fn run(mut self) {
        let mut bytes = Vec::new();
        loop {
            let mut due = self.turn.lock();
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let deadline = Instant::now() + LONGEST_WAIT;
            let Some(group) = self.intake.take_group(&mut bytes, deadline) else {
                return;
            };
            *due = Instant::now() + group.pause(WRITE_EVERY);
            drop(due);

            let entries = entries(&bytes, &self.master.read());
            // Nobody is answered meanwhile, so devices keep what they have.
            while !entries.is_empty()
                && let Err(cause) = self.writer.write(&entries)
            {
                (self.intake).complain(format!("devices have to wait: {cause}"));
                if self.intake.is_closed() {
                    return;
                }
                std::thread::sleep(RETRY_EVERY);
            }
            self.intake.acknowledge(group);
        }
    }
}

fn entries<'a>(mut group: &'a [u8], master: &Snapshot) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    while !group.is_empty() {
        let run = Item::take_run(&mut group, LARGEST_ENTRY);
        let (first, items) = run.expect("this process has written it");
        let device = master.device(first.subject, first.received);
        entries.push(Entry {
            vehicle: device.map_or(NOBODY, |it| it.vehicle),
            received: first.received,
            items,
        });
    }
    entries
}
