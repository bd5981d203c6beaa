//! The thread that owns the journal.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant, SystemTime};

use rainband::kit::journal::Journal;

use super::inbox::Arrival;
use super::intake::Group;
use super::{RawLog, Retention};

/// Under load, more syncs than this would only cost time.
const SYNC_EVERY: Duration = Duration::from_millis(8);
const CHORES_EVERY: Duration = Duration::from_millis(200);
/// So that a quiet log's messages do not outlast their retention by more.
const LONGEST_SEGMENT: Duration = Duration::from_secs(3600);

pub(super) struct Writer {
    log: Arc<RawLog>,
    journal: Journal,
    retention: Retention,
    inbox: PathBuf,
    arrival: Option<Arrival>,
    next_chores: Instant,
    next_roll: Instant,
}

impl Writer {
    pub(super) fn new(
        log: Arc<RawLog>,
        journal: Journal,
        retention: Retention,
        inbox: PathBuf,
    ) -> Self {
        let now = Instant::now();
        Self {
            log,
            journal,
            retention,
            inbox,
            arrival: None,
            next_chores: now,
            next_roll: now + LONGEST_SEGMENT,
        }
    }

    pub(super) fn run(mut self) {
        let mut entry = Vec::new();
        while let Some(group) = self.take_group(&mut entry) {
            let started = Instant::now();
            // Nobody is answered meanwhile, so devices keep what they have.
            while !entry.is_empty()
                && let Err(error) = self.append(&entry)
            {
                self.log
                    .intake
                    .complain(format!("devices have to wait: {error}"));
                if self.log.intake.is_closed() {
                    return;
                }
                std::thread::sleep(CHORES_EVERY);
                self.do_chores();
            }
            self.log.intake.acknowledge(group);
            if let Err(error) = self.take_from_inbox() {
                self.log.intake.complain(format!(
                    "an import in {} has to wait: {error}",
                    self.inbox.display()
                ));
            }
            if started >= self.next_chores {
                self.do_chores();
            }
            std::thread::sleep(group.pause(SYNC_EVERY).saturating_sub(started.elapsed()));
        }
    }

    /// It may be empty. `None` once the log is closed.
    fn take_group(&self, entry: &mut Vec<u8>) -> Option<Group> {
        let deadline = match self.arrival {
            Some(_) => Instant::now(),
            None => self.next_chores,
        };
        self.log.intake.take_group(entry, deadline)
    }

    fn append(&mut self, entry: &[u8]) -> io::Result<()> {
        if self.journal.end() - self.log.committed.load(SeqCst) > self.retention.size.0 {
            return Err(io::Error::other(
                "the raw log is at its limit, with what is not yet processed",
            ));
        }
        self.journal.append(entry)?;
        self.log.end.store(self.journal.end(), SeqCst);
        if let Some(reader) = self.log.reader.lock().take() {
            reader.wake();
        }
        Ok(())
    }

    fn take_from_inbox(&mut self) -> io::Result<()> {
        // After an error the file is started again.
        if let Some(mut arrival) = self.arrival.take() {
            self.arrival = match arrival.take_entry()? {
                Some(entry) => self.append(&entry).map(|()| Some(arrival))?,
                None => Arrival::next(&self.inbox)?,
            };
        }
        Ok(())
    }

    fn do_chores(&mut self) {
        self.next_chores = Instant::now() + CHORES_EVERY;
        let mut chores = || {
            let committed = self.log.committed.load(SeqCst);
            let cleaned = self
                .retention
                .clean(&mut self.journal, committed, SystemTime::now());
            self.log.start.store(self.journal.start(), SeqCst);
            cleaned?;
            if self.next_chores >= self.next_roll {
                self.next_roll += LONGEST_SEGMENT;
                self.journal.roll()?;
            }
            if self.arrival.is_none() {
                self.arrival = Arrival::next(&self.inbox)?;
            }
            io::Result::Ok(())
        };
        if let Err(error) = chores() {
            self.log
                .intake
                .complain(format!("the raw log cannot be tidied: {error}"));
        }
    }
}
