//! What is remembered of one vehicle, and how that becomes rows.

use anyhow::Result;
use rainband::kit::Bytes;
use rainband::{Headed, List, Output};
use serde::{Deserialize, Serialize};

use super::tuples::{CrewMessage, CrewNews, Live, Owner, Row, Status, TRIPS, TripChange};
use crate::analysis::{Activity, Carry, Key, Reading, Record, SILENCE};
use crate::master::{DrivingRules, Id, NOBODY, Profile, Stale};
use crate::records::{Checkpoint, Chunk, Crew, Period, pack};
use crate::time::{Millis, SECOND, from_system};

/// With the time that a commit takes, fixes and records are at most a minute behind.
const STORE_EVERY: Millis = 50 * SECOND;
/// A small fleet's records are written more often: so long for each vehicle of a task, but at least the second.
const PUBLISH_EVERY: [Millis; 2] = [10, SECOND];
/// Late fixes wait until none has come for this long, but no longer than the second.
const BACKLOG_WAIT: [Millis; 2] = [SECOND, 20 * SECOND];

pub type Track = Headed<Head, List<Held>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Head {
    /// To store this with each upload would cost more than the analysis. It is made again from
    /// the last [`Held::Base`], when the state has been loaded.
    #[serde(skip)]
    pub carry: Carry,
    #[serde(skip)]
    has_carry: bool,
    /// When the device last said anything.
    pub heard: Millis,
    pub is_silent: bool,
    /// Set while it has fresh fixes, and while its records have changed.
    pub store_at: Option<Millis>,
    pub publish_at: Option<Millis>,
    pub backlog: Option<Backlog>,
    /// That of its one timer.
    pub wake_at: Option<Millis>,
    /// How many chunks it has stored.
    pub chunks: u32,
    /// The last transaction in which it added to its history.
    pub stored_in: u64,
}

/// The past is to be folded again.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Backlog {
    pub due: Millis,
    pub latest: Millis,
    pub stale: Option<Stale>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Held {
    /// The carry, after the fresh fixes that are held before it. Those after it have had no effect
    /// outside the carry, so nothing is lost if they fold otherwise the next time.
    Base(Bytes),
    /// Fixes of the current period that are folded, and not stored.
    Fresh(Chunk),
    /// Fixes that came after newer ones, and are neither.
    Late(Period, Chunk),
    /// A re-fold that is not finished has closed this record by the end of a period. The old fold's
    /// later checkpoints may have it too, which is then no reason to remove it.
    Spared(Period, Key),
    /// Closed in the current period, and kept for its checkpoint.
    Closed {
        record: Box<Record>,
        is_written: bool,
    },
}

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

pub fn fresh_readings(track: &Track) -> Result<Vec<Reading>> {
    let mut readings = Vec::new();
    for held in track.body.iter() {
        if let Held::Fresh(chunk) = held {
            chunk.unpack(&mut readings)?;
        }
    }
    Ok(readings)
}

pub fn closed_records(track: &Track) -> impl Iterator<Item = &Record> {
    track.body.iter().filter_map(|held| match held {
        Held::Closed { record, .. } => Some(&**record),
        _ => None,
    })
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

    /// Drops the fresh fixes, which have been stored, and so needs a new base.
    fn keep_only(&mut self, keep: impl Fn(&Held) -> bool) {
        let held = self.track.body.edit();
        held.retain(|held| !matches!(held, Held::Base(_) | Held::Fresh(_)) && keep(held));
        self.rebase();
    }

    fn period(&self) -> Option<Period> {
        let last = self.track.head.carry.last();
        last.map(|fix| Period::of(self.owner.vehicle, fix.time))
    }

    /// The readings are in order.
    pub fn take(&mut self, readings: &[Reading]) -> Result<()> {
        let (vehicle, last) = (self.owner.vehicle, self.track.head.carry.last());
        let (late, rest) = readings.split_at(readings.partition_point(|it| Some(&it.fix) < last));
        let new = &rest[rest.partition_point(|it| Some(&it.fix) == last)..];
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

    /// A record that another with its key replaces need not be voided, but it may have been
    /// another driver's.
    pub fn supersede(&mut self, old: Record, has_successor: bool) {
        match has_successor {
            true => announce(self.owner, &old, false, self.out),
            false => write(self.owner, Row::Void, old, false, self.out),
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

    pub fn show_pending(&mut self, is_pending: bool) {
        self.out.emit(Row::Pending {
            vehicle: self.owner.vehicle,
            crew: NOBODY,
            is_pending,
        });
    }

    pub fn show_live(&mut self) {
        let Head {
            carry,
            heard,
            is_silent,
            ..
        } = &mut self.track.head;
        *is_silent = self.now - *heard >= SILENCE;
        let last = carry.last();
        let live = Live {
            driver: carry.driver(),
            status: match carry.activity() {
                _ if *is_silent => Status::Silent,
                Activity::Driving => Status::Driving,
                Activity::Idling => Status::Idling,
                Activity::Stopped => Status::Stopped,
            },
            time: last.map(|fix| fix.time),
            heard: *heard,
            place: carry.position(),
            kmh: carry.kmh(),
            heading: last.and_then(|fix| fix.heading),
            odometer_m: carry.odometer_m(),
            fuel_percent: last.and_then(|fix| fix.fuel_percent),
            fuel_dl: last.and_then(|fix| fix.fuel_dl),
            transaction: self.out.transaction().map_or(0, |it| it.id),
        };
        self.out.emit(Row::Live(self.owner, live));
    }

    /// Writes what is due by this time.
    pub fn flush(&mut self, due: Millis) -> Result<()> {
        if self.track.head.store_at.take_if(|at| *at <= due).is_some() {
            self.store_fresh()?;
        }
        if self
            .track
            .head
            .publish_at
            .take_if(|at| *at <= due)
            .is_some()
        {
            self.rebase();
            self.write_closed();
            let open = self.track.head.carry.open_records();
            open.for_each(|record| write(self.owner, Row::Record, record, true, self.out));
        }
        Ok(())
    }

    fn seal(&mut self, period: Period) -> Result<()> {
        self.store_fresh()?;
        self.write_closed();
        let closed = closed_records(self.track).cloned().collect();
        self.store_checkpoint(
            period,
            &Checkpoint {
                carry: self.track.head.carry.clone(),
                closed,
            },
        );
        self.keep_only(|held| !matches!(held, Held::Closed { .. }));
        Ok(())
    }

    fn store_fresh(&mut self) -> Result<()> {
        let fresh = fresh_readings(self.track)?;
        if let Some(period) = self.period().filter(|_| !fresh.is_empty()) {
            self.store_chunk(period, Chunk::pack(&fresh));
            self.keep_only(|_| true);
        }
        Ok(())
    }

    pub fn write_closed(&mut self) {
        let is_unwritten = |held: &Held| {
            matches!(
                held,
                Held::Closed {
                    is_written: false,
                    ..
                }
            )
        };
        // To edit the list has all of it stored again.
        if !self.track.body.iter().any(is_unwritten) {
            return;
        }
        for held in self.track.body.edit() {
            if let Held::Closed { record, is_written } = held
                && !std::mem::replace(is_written, true)
            {
                write(self.owner, Row::Record, (**record).clone(), true, self.out);
            }
        }
    }

    pub fn store_chunk(&mut self, period: Period, chunk: Chunk) {
        self.track.head.chunks += 1;
        let (owner, serial) = (self.owner, self.track.head.chunks);
        self.store(Row::Chunk {
            owner,
            period,
            serial,
            chunk,
        });
    }

    pub fn store_checkpoint(&mut self, period: Period, checkpoint: &Checkpoint) {
        let (owner, checkpoint) = (self.owner, pack(checkpoint).into());
        self.store(Row::Checkpoint {
            owner,
            period,
            checkpoint,
        });
    }

    fn store(&mut self, row: Row) {
        self.track.head.stored_in = self.out.transaction().map_or(0, |it| it.id);
        self.out.emit(row);
    }
}

/// Emits a record as `row`, and tells the driver's stage if that concerns it.
pub fn write(
    owner: Owner,
    row: fn(Owner, Record) -> Row,
    record: Record,
    is_live: bool,
    out: &mut Output<Row>,
) {
    announce(owner, &record, is_live, out);
    out.emit(row(owner, record));
}

fn announce(owner: Owner, record: &Record, is_live: bool, out: &mut Output<Row>) {
    if let Record::Leg(leg) = record
        && leg.is_trip
        && leg.rules != DrivingRules::None
    {
        let crew = Crew::of(leg.driver, owner.vehicle);
        let news = CrewNews::Trip(TripChange {
            owner,
            start: leg.start,
            end: leg.end,
            is_live,
        });
        out.emit_to(TRIPS, CrewMessage { crew, news });
    }
}
