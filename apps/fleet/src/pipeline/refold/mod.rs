//! Folds a vehicle's past again, from the checkpoint before each change, and onward until the fold
//! is as it was.

mod changes;
mod plan;

use std::collections::BTreeMap;

use super::track::{Held, Tracker};
use crate::analysis::{Key, Record};
use crate::master::Stale;
use crate::records::{Checkpoint, Chunk, Period};

/// What is to change. It is worked out first, so that a failure to read changes nothing.
#[derive(Default)]
pub struct Refold {
    /// The serials of those that have retracted fixes, or lie beside such.
    old_chunks: Vec<(Period, u32)>,
    /// What is kept of those, and the late fixes that are no repeats.
    chunks: Vec<(Period, Chunk)>,
    /// `None` for a period that has lost all its fixes.
    checkpoints: Vec<(Period, Option<Checkpoint>)>,
    /// The records of the periods that it has been through, as they were and as they are.
    old: BTreeMap<Key, Record>,
    new: BTreeMap<Key, Record>,
    end: End,
}

#[derive(Default)]
enum End {
    /// The fold is as it was, and nothing later has changed.
    #[default]
    Rejoined,
    /// It has got to the current period.
    Present(Box<Checkpoint>),
    PausedAfter(Period),
}

fn keyed(records: impl IntoIterator<Item = Record>) -> impl Iterator<Item = (Key, Record)> {
    records.into_iter().map(|record| (record.key(), record))
}

impl Refold {
    pub fn apply(self, tracker: &mut Tracker<'_>) {
        let Self {
            old_chunks,
            chunks,
            checkpoints,
            mut old,
            mut new,
            end,
        } = self;
        // From here on, all that is old and closed is in the database.
        tracker.write_closed();
        for (period, serial) in old_chunks {
            tracker.remove_chunk(period, serial);
        }
        chunks
            .into_iter()
            .for_each(|(period, chunk)| tracker.store_chunk(period, chunk));
        checkpoints
            .iter()
            .for_each(|(period, it)| tracker.store_checkpoint(*period, it.as_ref()));
        let unchanged = new.extract_if(.., |key, new| old.get(key) == Some(new));
        Vec::from_iter(unchanged)
            .iter()
            .for_each(|(key, _)| drop(old.remove(key)));

        match end {
            End::Rejoined => finish(tracker),
            End::Present(present) => {
                let (head, held) = (&mut tracker.track.head, tracker.track.body.edit());
                let is_spared = |key| {
                    held.iter()
                        .any(|it| matches!(it, Held::Spared(_, spared) if *spared == key))
                };
                old.extend(keyed(head.carry.open_records()).filter(|(key, _)| !is_spared(*key)));
                new.extend(keyed(present.carry.open_records()));
                held.retain(|held| !matches!(held, Held::Closed { .. } | Held::Base(_)));
                let written = |record: Record| Held::Closed {
                    record: record.into(),
                    is_written: true,
                };
                held.extend(present.closed.into_iter().map(written));
                head.carry = present.carry;
                tracker.rebase();
                tracker.show_live();
                finish(tracker);
            }
            End::PausedAfter(period) => {
                let unmatched = new.keys().filter(|key| !old.contains_key(key));
                pause(tracker, period, unmatched.copied());
            }
        }

        for (key, old) in old {
            tracker.supersede(old, new.contains_key(&key));
        }
        new.into_values().for_each(|new| tracker.write_again(new));
    }
}

fn finish(tracker: &mut Tracker<'_>) {
    let held = tracker.track.body.edit();
    held.retain(|held| {
        !matches!(
            held,
            Held::Late(..) | Held::Retracted(..) | Held::Spared(..)
        )
    });
    tracker.track.head.backlog = None;
    tracker.show_pending(false);
}

/// The next period counts as stale, so the fold goes on from there.
fn pause(tracker: &mut Tracker<'_>, after: Period, spared: impl Iterator<Item = Key>) {
    let held = tracker.track.body.edit();
    held.retain(|held| !matches!(held, Held::Late(period, _) | Held::Retracted(period, _) if *period <= after));
    held.extend(spared.map(|key| Held::Spared(after, key)));
    let from = after.next().start(tracker.owner.vehicle);
    if let Some(backlog) = &mut tracker.track.head.backlog {
        let to = backlog.stale.map_or(from, |stale| stale.to.max(from));
        // A timer cannot set itself again for its own time.
        (backlog.due, backlog.stale) = (tracker.now + 1, Some(Stale { from, to }));
    }
}
