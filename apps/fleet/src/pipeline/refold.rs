//! Folds a vehicle's past again, from the checkpoint before each change, and onward until the fold
//! is as it was.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::track::{Held, Track, Tracker, closed_records, fresh_readings, write};
use super::tuples::Row;
use crate::analysis::{Key, Reading, Record};
use crate::master::{Id, Profile, Stale};
use crate::records::{Checkpoint, Chunk, History, Period};

/// Every vehicle's transaction waits for a call, so one folds about this many fixes at most, and
/// leaves the rest to the next. A period costs as much as the second.
const MOST_WORK: usize = 20_000;
const WORK_FOR_A_PERIOD: usize = 1000;
/// Each call stores the remaining late fixes again, so it also does one for every so many of their bytes.
const BYTES_FOR_A_FIX: usize = 200;

/// What is to change. It is worked out first, so that a failure to read changes nothing.
#[derive(Default)]
pub struct Refold {
    /// The late fixes that are no repeats.
    chunks: Vec<(Period, Chunk)>,
    checkpoints: Vec<(Period, Checkpoint)>,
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

/// The periods in which something has changed.
struct Changes<'a> {
    late: BTreeMap<Period, Vec<&'a Chunk>>,
    stale: Option<[Period; 2]>,
}

impl<'a> Changes<'a> {
    fn of(vehicle: Id, track: &'a Track) -> Self {
        let mut late = BTreeMap::<_, Vec<_>>::new();
        for held in track.body.iter() {
            if let Held::Late(period, chunk) = held {
                late.entry(*period).or_default().push(chunk);
            }
        }
        let stale = track.head.backlog.and_then(|backlog| backlog.stale);
        let stale = stale.map(|it| [it.from, it.to].map(|time| Period::of(vehicle, time)));
        Self { late, stale }
    }

    fn first_late_from(&self, period: Period) -> Option<Period> {
        self.late.range(period..).next().map(|(&period, _)| period)
    }

    fn first_from(&self, period: Period) -> Option<Period> {
        let stale = self
            .stale
            .filter(|&[_, to]| to >= period)
            .map(|[from, _]| from.max(period));
        stale.into_iter().chain(self.first_late_from(period)).min()
    }

    /// Those of a period's late fixes that are not among the `known`, in order.
    fn new_readings(&self, period: Period, known: &[Reading]) -> Result<Vec<Reading>> {
        let mut late = Vec::new();
        self.late
            .get(&period)
            .into_iter()
            .flatten()
            .try_for_each(|chunk| chunk.unpack(&mut late))?;
        late.retain(|reading| known.binary_search_by(|it| it.order(reading)).is_err());
        Reading::sort_and_dedup(&mut late);
        Ok(late)
    }
}

impl Refold {
    pub fn plan(vehicle: Id, track: &Track, profile: &Profile, history: &History) -> Result<Self> {
        let (mut plan, changes) = (Self::default(), Changes::of(vehicle, track));
        let Some(last) = track.head.carry.last() else {
            return Ok(plan);
        };
        let spared = BTreeSet::from_iter(track.body.iter().filter_map(|held| match *held {
            Held::Spared(after, key) => Some((key, after)),
            _ => None,
        }));
        let is_spared = |key, period| {
            spared
                .range((key, Period(i64::MIN))..(key, period))
                .next()
                .is_some()
        };

        let current = Period::of(vehicle, last.time);
        // What retention has removed cannot be folded again, and late fixes there are dropped.
        let first = history.first_kept_period(vehicle)?;
        if current < first {
            return Ok(plan);
        }
        let late_bytes: usize = changes
            .late
            .values()
            .flatten()
            .map(|it| it.as_bytes().len())
            .sum();
        let most_work = MOST_WORK.max(late_bytes / BYTES_FOR_A_FIX);
        let (mut period, mut carry, mut work) = (first, None, 0);
        loop {
            // Without a carry, the fold is as it was up to here.
            let mut fold = match (carry.take(), changes.first_from(period)) {
                (Some(carry), _) => carry,
                (None, None) => return Ok(plan),
                (None, Some(changed)) => {
                    period = changed.min(current);
                    history.carry_before(vehicle, period)?
                }
            };
            // Periods without fixes are skipped.
            let stored = history.checkpoint_from(vehicle, period)?;
            let next_stored = stored.as_ref().map_or(current, |(period, _)| *period);
            period = changes
                .first_late_from(period)
                .unwrap_or(current)
                .min(next_stored);
            let stored = stored
                .filter(|(it, _)| *it == period)
                .map(|(_, checkpoint)| checkpoint);

            let mut readings = history.readings(vehicle, period)?;
            if period == current {
                readings.extend(fresh_readings(track)?);
            }
            let new = changes.new_readings(period, &readings)?;
            if !new.is_empty() {
                plan.chunks.push((period, Chunk::pack(&new)));
                readings.extend(new);
                readings.sort_by(Reading::order);
            }
            let mut closed = Vec::new();
            for reading in &readings {
                fold.fold(reading, profile, &mut closed);
            }
            plan.new.extend(keyed(closed.iter().cloned()));
            let checkpoint = Checkpoint {
                carry: fold,
                closed,
            };

            let is_unspared = |(key, _): &(Key, Record)| !is_spared(*key, period);
            if period == current {
                plan.old
                    .extend(keyed(closed_records(track).cloned()).filter(is_unspared));
                plan.end = End::Present(Box::new(checkpoint));
                return Ok(plan);
            }
            if stored
                .as_ref()
                .is_none_or(|stored| stored.carry != checkpoint.carry)
            {
                carry = Some(checkpoint.carry.clone());
            }
            if stored.as_ref() != Some(&checkpoint) {
                plan.checkpoints.push((period, checkpoint));
            }
            plan.old.extend(
                keyed(stored.into_iter().flat_map(|stored| stored.closed)).filter(is_unspared),
            );
            work += WORK_FOR_A_PERIOD + readings.len();
            if work >= most_work {
                plan.end = End::PausedAfter(period);
                return Ok(plan);
            }
            period = period.next();
        }
    }

    pub fn apply(self, tracker: &mut Tracker<'_>) {
        let Self {
            chunks,
            checkpoints,
            mut old,
            mut new,
            end,
        } = self;
        // From here on, all that is old and closed is in the database.
        tracker.write_closed();
        chunks
            .into_iter()
            .for_each(|(period, chunk)| tracker.store_chunk(period, chunk));
        checkpoints
            .iter()
            .for_each(|(period, it)| tracker.store_checkpoint(*period, it));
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
        let (owner, out) = (tracker.owner, &mut *tracker.out);
        new.into_values()
            .for_each(|new| write(owner, Row::Record, new, false, out));
    }
}

fn finish(tracker: &mut Tracker<'_>) {
    let held = tracker.track.body.edit();
    held.retain(|held| !matches!(held, Held::Late(..) | Held::Spared(..)));
    tracker.track.head.backlog = None;
    tracker.show_pending(false);
}

/// The next period counts as stale, so the fold goes on from there.
fn pause(tracker: &mut Tracker<'_>, after: Period, spared: impl Iterator<Item = Key>) {
    let held = tracker.track.body.edit();
    held.retain(|held| !matches!(held, Held::Late(period, _) if *period <= after));
    held.extend(spared.map(|key| Held::Spared(after, key)));
    let from = after.next().start(tracker.owner.vehicle);
    if let Some(backlog) = &mut tracker.track.head.backlog {
        let to = backlog.stale.map_or(from, |stale| stale.to.max(from));
        // A timer cannot set itself again for its own time.
        (backlog.due, backlog.stale) = (tracker.now + 1, Some(Stale { from, to }));
    }
}
