//! Folds a vehicle's past again, from the checkpoint before the first change, and onward until the
//! fold is as it was.

use std::collections::BTreeMap;

use anyhow::Result;

use super::track::{Held, Track, Tracker, announce, closed_records, fresh_readings, write};
use super::tuples::Row;
use crate::analysis::{Key, Reading, Record};
use crate::master::{Id, Profile};
use crate::records::{Checkpoint, Chunk, History, Period};

/// What is to change. It is worked out first, so that a failure to read changes nothing.
#[derive(Default)]
pub struct Refold {
    /// The late fixes that are no repeats.
    chunks: Vec<(Period, Chunk)>,
    checkpoints: Vec<(Period, Checkpoint)>,
    /// The fold, if it has got to the current period.
    present: Option<Checkpoint>,
    /// The records of the periods that it has been through, as they were and as they are.
    old: BTreeMap<Key, Record>,
    new: BTreeMap<Key, Record>,
    /// Late fixes that lie beyond where it has stopped.
    remaining: Vec<Reading>,
}

fn keyed(records: impl IntoIterator<Item = Record>) -> impl Iterator<Item = (Key, Record)> {
    records.into_iter().map(|record| (record.key(), record))
}

/// In order. Of one fix that has come twice, the first counts.
fn late_readings(track: &Track) -> Result<Vec<Reading>> {
    let mut late = Vec::new();
    for held in track.body.iter() {
        if let Held::Late(chunk) = held {
            chunk.unpack(&mut late)?;
        }
    }
    late.sort_by(Reading::order);
    late.dedup_by(|a, b| a.fix == b.fix);
    Ok(late)
}

impl Refold {
    pub fn plan(vehicle: Id, track: &Track, profile: &Profile, history: &History) -> Result<Self> {
        let (mut plan, period_at) = (Self::default(), |time| Period::of(vehicle, time));
        let (all_late, stale) = (
            late_readings(track)?,
            track.head.backlog.and_then(|it| it.stale),
        );
        let mut late = &all_late[..];
        let first = late
            .first()
            .map(|it| it.fix.time)
            .into_iter()
            .chain(stale.map(|it| it.from))
            .min();
        let Some((first, last)) = first.zip(track.head.carry.last()) else {
            return Ok(plan);
        };
        let current = period_at(last.time);
        let mut period = period_at(first).min(current);
        let mut carry = history.carry_before(vehicle, period)?;
        loop {
            // Periods without fixes are skipped.
            let stored = history.checkpoint_from(vehicle, period)?;
            let next_late = late.first().map_or(current, |it| period_at(it.fix.time));
            period = next_late.min(stored.as_ref().map_or(current, |(period, _)| *period));
            let stored = stored
                .filter(|(it, _)| *it == period)
                .map(|(_, checkpoint)| checkpoint);

            let mut readings = history.readings(vehicle, period)?;
            if period == current {
                readings.extend(fresh_readings(track)?);
            }
            let own = late.split_off(..late.partition_point(|it| period_at(it.fix.time) <= period));
            plan.add_late(period, own.unwrap_or_default(), &mut readings);
            let mut closed = Vec::new();
            for reading in &readings {
                carry.fold(reading, profile, &mut closed);
            }
            plan.new.extend(keyed(closed.iter().cloned()));
            let checkpoint = Checkpoint {
                carry: carry.clone(),
                closed,
            };
            if period == current {
                plan.old.extend(keyed(closed_records(track).cloned()));
                plan.present = Some(checkpoint);
                return Ok(plan);
            }

            let is_as_it_was = stored.as_ref().is_some_and(|stored| stored.carry == carry);
            if stored.as_ref() != Some(&checkpoint) {
                plan.checkpoints.push((period, checkpoint));
            }
            plan.old
                .extend(keyed(stored.into_iter().flat_map(|stored| stored.closed)));
            if is_as_it_was && stale.is_none_or(|stale| period >= period_at(stale.to)) {
                plan.remaining = late.into();
                return Ok(plan);
            }
            period = period.next();
        }
    }

    fn add_late(&mut self, period: Period, late: &[Reading], readings: &mut Vec<Reading>) {
        let is_new =
            |reading: &&Reading| readings.binary_search_by(|it| it.order(reading)).is_err();
        let new = Vec::from_iter(late.iter().filter(is_new).copied());
        if !new.is_empty() {
            self.chunks.push((period, Chunk::pack(&new)));
            readings.extend(new);
            readings.sort_by(Reading::order);
        }
    }

    pub fn apply(mut self, tracker: &mut Tracker<'_>) {
        // From here on, all that is old and closed is in the database.
        tracker.write_closed();
        self.chunks
            .into_iter()
            .for_each(|(period, chunk)| tracker.store_chunk(period, chunk));
        self.checkpoints
            .iter()
            .for_each(|(period, it)| tracker.store_checkpoint(*period, it));
        self.new.retain(|key, new| {
            let is_unchanged = self.old.get(key) == Some(new);
            is_unchanged.then(|| self.old.remove(key)).is_none()
        });

        let (head, held) = (&mut tracker.track.head, tracker.track.body.edit());
        held.retain(|held| !matches!(held, Held::Late(_)));
        if let Some(Checkpoint { carry, closed }) = self.present {
            held.retain(|held| !matches!(held, Held::Closed { .. }));
            held.extend(closed.into_iter().map(|it| Held::Closed {
                record: it.into(),
                is_written: true,
            }));
            self.old.extend(keyed(head.carry.open_records()));
            self.new.extend(keyed(carry.open_records()));
            head.carry = carry;
            tracker.show_live();
        }

        let (owner, out) = (tracker.owner, &mut *tracker.out);
        for (key, old) in self.old {
            match self.new.contains_key(&key) {
                // It may have been another driver's.
                true => announce(owner, &old, false, out),
                false => write(owner, Row::Void, old, false, out),
            }
        }
        self.new
            .into_values()
            .for_each(|new| write(owner, Row::Record, new, false, out));

        if self.remaining.is_empty() {
            tracker.track.head.backlog = None;
            tracker.show_pending(false);
        } else if let Some(backlog) = &mut tracker.track.head.backlog {
            // A timer cannot set itself again for its own time.
            (backlog.due, backlog.stale) = (tracker.now + 1, None);
            tracker
                .track
                .body
                .push(Held::Late(Chunk::pack(&self.remaining)));
        }
    }
}
