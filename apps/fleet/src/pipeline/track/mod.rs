//! One vehicle's fold, as its fixes come.

mod rows;
mod state;
mod storing;

use std::cmp::Ordering;

use anyhow::Result;
use rainband::Output;
pub use state::{Held, Track, closed_records, fresh_readings};

use super::tuples::{Owner, Row};
use crate::analysis::{Reading, Record};
use crate::master::{Id, Profile, Stale};
use crate::records::{Chunk, Period, pack};
use crate::time::{Millis, SECOND, from_system};
use state::Backlog;

/// With the time that a commit takes, fixes and records are at most a minute behind.
const STORE_EVERY: Millis = 50 * SECOND;
/// A small fleet's records are written more often: so long for each vehicle of a task, but at least the second.
const PUBLISH_EVERY: [Millis; 2] = [10, SECOND];
/// Late fixes wait until none has come for this long, but no longer than the second.
const BACKLOG_WAIT: [Millis; 2] = [SECOND, 20 * SECOND];

/// One vehicle, during one call.
pub struct Tracker<'a> {
    pub owner: Owner,
    pub track: &'a mut Track,
    pub out: &'a mut Output<Row>,
    pub now: Millis,
    /// How many vehicles its task has.
    neighbours: usize,
    pub profile: &'a Profile,
}

/// Vehicles with neighbouring ids have their turns together, as their rows share pages of the database.
fn next_turn(vehicle: Id, now: Millis, every: Millis) -> Millis {
    let phase = Millis::from(vehicle / 64) * 1009;
    now + every - (now + phase) % every
}

impl<'a> Tracker<'a> {
    pub fn new(
        vehicle: Id,
        profile: &'a Profile,
        neighbours: usize,
        track: &'a mut Track,
        out: &'a mut Output<Row>,
    ) -> Result<Self> {
        let (owner, now) = (
            Owner {
                company: profile.company(),
                vehicle,
            },
            from_system(out.now()),
        );
        let mut tracker = Self {
            owner,
            track,
            out,
            now,
            neighbours,
            profile,
        };
        if !std::mem::replace(&mut tracker.track.head.has_carry, true) {
            tracker.restore_carry()?;
        }
        Ok(tracker)
    }

    fn restore_carry(&mut self) -> Result<()> {
        let (held, mut unfolded) = (self.track.body.edit(), Vec::new());
        let base = held.iter().rposition(|held| matches!(held, Held::Base(_)));
        if let Some(Held::Base(bytes)) = base.map(|at| &held[at]) {
            self.track.head.carry = rmp_serde::from_slice(bytes)?;
        }
        for fresh in held.extract_if(base.unwrap_or(0).., |held| matches!(held, Held::Fresh(_))) {
            if let Held::Fresh(chunk) = fresh {
                chunk.unpack(&mut unfolded)?;
            }
        }
        if !unfolded.is_empty() {
            self.fold(&unfolded);
        }
        Ok(())
    }

    /// For whenever anything of the carry has been written, or closed.
    pub fn rebase(&mut self) {
        self.track
            .body
            .push(Held::Base(pack(&self.track.head.carry).into()));
    }

    fn period(&self) -> Option<Period> {
        let last = self.track.head.carry.last();
        last.map(|fix| Period::of(self.owner.vehicle, fix.time))
    }

    /// The readings are in order.
    pub fn take(&mut self, readings: &[Reading]) -> Result<()> {
        let (vehicle, last) = (self.owner.vehicle, self.track.head.carry.last());
        let [older, known] = [Ordering::is_lt, Ordering::is_le]
            .map(|is_past| readings.partition_point(|it| is_past(Some(&it.fix).cmp(&last))));
        // The last is no repeat if a backlog has retracted it.
        let late = &readings[..self.track.head.backlog.map_or(older, |_| known)];
        let new = &readings[known..];
        let period_of = |reading: &Reading| Period::of(vehicle, reading.fix.time);
        for run in late.chunk_by(|a, b| period_of(a) == period_of(b)) {
            self.track
                .body
                .push(Held::Late(period_of(&run[0]), Chunk::pack(run)));
            self.fold_again(None);
        }
        for run in new.chunk_by(|a, b| period_of(a) == period_of(b)) {
            if let Some(ended) = self.period().filter(|&it| it != period_of(&run[0])) {
                self.seal(ended)?;
            }
            self.fold(run);
        }
        Ok(())
    }

    /// Removes those of these that it has. They are in order.
    pub fn take_back(&mut self, readings: &[Reading]) -> Result<()> {
        let (vehicle, last) = (self.owner.vehicle, self.track.head.carry.last());
        let wrong = &readings[..readings.partition_point(|it| Some(&it.fix) <= last)];
        if wrong.is_empty() {
            return Ok(());
        }
        // Each is then either stored or late.
        self.store_fresh()?;
        for held in self.track.body.edit() {
            if let Held::Late(_, chunk) = held {
                let mut late = Vec::new();
                chunk.unpack(&mut late)?;
                late.retain(|it| !it.is_among(wrong));
                *chunk = Chunk::pack(&late);
            }
        }
        let period_of = |reading: &Reading| Period::of(vehicle, reading.fix.time);
        for run in wrong.chunk_by(|a, b| period_of(a) == period_of(b)) {
            let retracted = Held::Retracted(period_of(&run[0]), Chunk::pack(run));
            self.track.body.push(retracted);
        }
        self.fold_again(None);
        Ok(())
    }

    fn fold(&mut self, readings: &[Reading]) {
        let (mut closed, mut retracted, mut has_news) = (Vec::new(), Vec::new(), false);
        for reading in readings {
            let folded = self
                .track
                .head
                .carry
                .fold(reading, self.profile, &mut closed);
            has_news |= folded.has_news;
            retracted.extend(folded.retracted);
        }
        if !retracted.is_empty() {
            self.retract(retracted, &closed);
        }
        self.track.body.push(Held::Fresh(Chunk::pack(readings)));
        let (head, [for_each, least]) = (&mut self.track.head, PUBLISH_EVERY);
        let turn = |every| next_turn(self.owner.vehicle, self.now, every);
        head.store_at.get_or_insert(turn(STORE_EVERY));
        head.publish_at.get_or_insert(turn(
            (for_each * self.neighbours as Millis).clamp(least, STORE_EVERY),
        ));
        if has_news || !closed.is_empty() {
            self.rebase();
        }
        for record in closed {
            let is_written = matches!(record, Record::Violation(_));
            if is_written {
                self.out.emit(Row::Record(self.owner, record.clone()));
            }
            self.track.body.push(Held::Closed {
                record: record.into(),
                is_written,
            });
        }
        if has_news {
            let open = self.track.head.carry.open_violations();
            open.for_each(|record| self.out.emit(Row::Record(self.owner, record)));
        }
    }

    /// Voids those that have been written, and are now neither open nor among the `closed`.
    fn retract(&mut self, records: Vec<Record>, closed: &[Record]) {
        let open = self.track.head.carry.open_records().map(|it| it.key());
        let holding = Vec::from_iter(open.chain(closed.iter().map(Record::key)));
        for record in records {
            let has_successor = holding.contains(&record.key());
            self.supersede(record, has_successor);
        }
    }

    /// Has the past folded again soon, with the late fixes, and over what is `stale`.
    pub fn fold_again(&mut self, stale: Option<Stale>) {
        let [quiet, longest] = BACKLOG_WAIT.map(|wait| self.now + wait);
        let before = self.track.head.backlog;
        if before.is_none() {
            self.show_pending(true);
        }
        let (latest, was_stale) = before.map_or((longest, None), |it| (it.latest, it.stale));
        let stale = stale.map(|stale| stale.and(was_stale)).or(was_stale);
        self.track.head.backlog = Some(Backlog {
            due: quiet.min(latest),
            latest,
            stale,
        });
    }
}
