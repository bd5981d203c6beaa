//! A thread that finds out whether the brokers are there, and publishes offsets to the group.
//!
//! To a consumer, a broker that is away looks just like a partition with nothing new.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rainband_core::Failure;
use rdkafka::Offset;
use rdkafka::consumer::{CommitMode, Consumer};

use super::listing::Listing;
use super::{Partition, Settings};
use crate::client::{Offsets, PATIENCE, list_of};

const PERIOD: Duration = Duration::from_secs(1);
/// Well below the time after which a quiet partition stops holding back the watermark.
const ANSWER_WITHIN: Duration = Duration::from_secs(3);
/// Kafka drops each offset of a group without members once it is old, by default after 7 days.
const RENEW_EVERY: Duration = Duration::from_hours(1);

pub(super) struct Watch {
    shared: Arc<Shared>,
    /// The thread hears when the first is dropped, and drops the other end of the second.
    channels: Mutex<Option<(Sender<()>, Receiver<()>)>>,
}

struct Shared {
    listing: Arc<Listing>,
    group: Option<String>,
    ledger: Mutex<Ledger>,
    trouble: Mutex<Option<Failure>>,
}

#[derive(Default)]
struct Ledger {
    unpublished: Offsets,
    /// The latest of the partitions that this process reads. Another's would be set back.
    committed: Offsets,
}

impl Ledger {
    fn commit(&mut self, partition: &Partition, offset: i64) {
        self.unpublished.insert(partition.clone(), offset);
        self.committed.insert(partition.clone(), offset);
    }

    fn take_due(&mut self, is_renewal: bool, is_there: impl Fn(&Partition) -> bool) -> Offsets {
        self.committed.retain(|partition, _| is_there(partition));
        let mut due = std::mem::take(&mut self.unpublished);
        due.retain(|partition, _| is_there(partition));
        if is_renewal {
            due.extend(self.committed.clone());
        }
        due
    }
}

impl Watch {
    pub(super) fn start(settings: &Settings, listing: Arc<Listing>) -> Result<Self, Failure> {
        let shared = Arc::new(Shared {
            listing,
            group: settings.group.clone(),
            ledger: Mutex::default(),
            trouble: Mutex::default(),
        });
        let ((stop, stopped), (finish, finished)) = (mpsc::channel(), mpsc::channel());
        let own = shared.clone();
        let run = move || {
            own.watch_until(&stopped);
            drop((own, finish));
        };
        let thread = std::thread::Builder::new().name("kafka-watch".into());
        thread.spawn(run).map_err(Failure::stop)?;
        Ok(Self {
            shared,
            channels: Mutex::new(Some((stop, finished))),
        })
    }

    /// Fails while some partition cannot be reached.
    pub(super) fn check(&self) -> Result<(), Failure> {
        self.shared.trouble.lock().clone().map_or(Ok(()), Err)
    }

    pub(super) fn publish(&self, partition: &Partition, offset: i64) {
        if self.shared.group.is_some() {
            self.shared.ledger.lock().commit(partition, offset);
        }
    }

    /// Only once, as another process may be the one to read it.
    pub(super) fn publish_start(&self, partition: &Partition, offset: i64) {
        if self.shared.group.is_some() {
            (self.shared.ledger.lock().unpublished).insert(partition.clone(), offset);
        }
    }
}

impl Drop for Watch {
    /// Waits for the last offsets to be published.
    fn drop(&mut self) {
        if let Some((stop, finished)) = self.channels.get_mut().take() {
            drop(stop);
            _ = finished.recv_timeout(PATIENCE);
        }
    }
}

impl Shared {
    fn watch_until(&self, stopped: &Receiver<()>) {
        let (mut is_reachable, mut is_refused) = (true, false);
        let mut renewed = Instant::now();
        loop {
            let is_last = stopped.recv_timeout(PERIOD) != Err(RecvTimeoutError::Timeout);
            if !is_last {
                let trouble = self.probe().err();
                is_reachable = trouble.is_none();
                *self.trouble.lock() = trouble;
            }
            if let Some(group) = self.group.as_ref().filter(|_| is_reachable) {
                let is_renewal = renewed.elapsed() >= RENEW_EVERY;
                if is_renewal {
                    renewed = Instant::now();
                }
                let refusal = self.publish(is_renewal).err();
                if let Some(cause) = refusal.as_ref().filter(|_| !is_refused) {
                    log::warn!(
                        "{cause}. If the group `{group}` still has members, it takes them once \
                         those have left"
                    );
                }
                is_refused = refusal.is_some();
            }
            if is_last {
                return;
            }
        }
    }

    fn probe(&self) -> Result<(), Failure> {
        self.listing.client.take_events();
        let Err(failure) = self.listing.ask_for_ends(ANSWER_WITHIN) else {
            return Ok(());
        };
        // A deleted topic concerns only its own readers.
        match self.listing.refresh(ANSWER_WITHIN)? {
            true => Ok(()),
            false => Err(failure),
        }
    }

    fn publish(&self, is_renewal: bool) -> Result<(), Failure> {
        let is_there = |it: &Partition| self.listing.end_if_deleted(it).is_none();
        let offsets = self.ledger.lock().take_due(is_renewal, is_there);
        if offsets.is_empty() {
            return Ok(());
        }
        let list = list_of(offsets.iter().map(|(p, at)| (p, Offset::Offset(*at))));
        let client = &self.listing.client;
        let published = client.consumer.commit(&list, CommitMode::Sync);
        client.check("publish offsets", published).inspect_err(|_| {
            let unpublished = &mut self.ledger.lock().unpublished;
            let newer = std::mem::replace(unpublished, offsets);
            unpublished.extend(newer);
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renewal_has_the_last_committed_offsets_of_partitions_that_are_still_there() {
        let [quiet, deleted, others] = [0, 1, 2].map(|number| Partition::new("t", number));
        let mut ledger = Ledger::default();
        ledger.unpublished.insert(others, 0);
        ledger.commit(&quiet, 4);
        ledger.commit(&quiet, 5);
        ledger.commit(&deleted, 9);
        assert_eq!(ledger.take_due(false, |_| true).len(), 3);
        assert!(ledger.take_due(false, |it| *it != deleted).is_empty());
        assert_eq!(ledger.take_due(true, |_| true), Offsets::from([(quiet, 5)]));
    }
}
