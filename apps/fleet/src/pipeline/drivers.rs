//! The stage that is keyed by driver, and so sees driving time across vehicles.
//!
//! It judges the trips as they are in the database. Each verdict says for how long the driver can go
//! on without breaking a rule, and until then the trips need not be looked at.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use rainband::{Bolt, Failure, Output, PerKey, Task, Transient};
use serde::{Deserialize, Serialize};

use super::archive::{Archive, COMMIT_TIME};
use super::forget;
use super::tuples::{CrewMessage, CrewNews, NOTES, Owner, Row, TripChange};
use crate::analysis::{Record, Violation, judge_week, weeks_around, window_of};
use crate::home::Home;
use crate::master::{Id, Master, Stale};
use crate::records::{Crew, History};
use crate::time::{MINUTE, Millis, WEEK, from_system, to_system};

/// A violation that has ended longer ago than this is found late.
const LATE_AFTER: Millis = 5 * MINUTE;

pub struct Judge {
    home: Home,
    master: Arc<Master>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Logbook {
    company: Id,
    /// The end of the newest trip that there has been.
    newest: Millis,
    clearance: Option<Clearance>,
    /// When the trips lie that have changed since the last verdict, and in which vehicles.
    changed: Option<Stale>,
    vehicles: Vec<Id>,
    /// The last transaction that wrote a trip or a violation.
    written_in: u64,
}

/// The last trip that was judged can go on, and others can follow it, until a time.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Clearance {
    vehicle: Id,
    start: Millis,
    end: Millis,
    until: Millis,
}

impl Clearance {
    fn covers(&self, trip: &TripChange) -> bool {
        let follows = trip.start >= self.end
            || (trip.owner.vehicle, trip.start) == (self.vehicle, self.start);
        trip.is_live && follows && trip.end < self.until
    }
}

impl Judge {
    pub fn new(home: &Home, master: &Arc<Master>) -> Self {
        Self {
            home: home.clone(),
            master: master.clone(),
        }
    }
}

impl Logbook {
    fn judge(
        &self,
        crew: Crew,
        changed: Stale,
        now: Millis,
        history: &History,
    ) -> Result<(Vec<Row>, Option<Clearance>)> {
        let (mut rows, mut clearance) = (Vec::new(), None);
        let owner = |vehicle| Owner {
            company: self.company,
            vehicle,
        };
        // A week that has lost some of the trips that it depends on keeps its verdict.
        let pruned = history.last_pruned_trip(self.company)?;
        let is_whole = |week: &Millis| pruned < Some(window_of(*week).start);
        for week in weeks_around(changed.from, changed.to).filter(is_whole) {
            let stints = history.stints(crew, window_of(week))?;
            let verdict = judge_week(week, &stints);
            let written = history
                .driving_violations(crew, week..week + WEEK)?
                .into_iter();
            let mut written =
                BTreeMap::from_iter(written.map(|(vehicle, it)| ((vehicle, it.key()), it)));
            for (vehicle, violation) in verdict.violations {
                let violation = Violation {
                    driver: crew.driver(),
                    ..violation
                };
                let old = written.remove(&(vehicle, violation.key()));
                let is_late = old.map_or(now - violation.end > LATE_AFTER, |old| old.is_late);
                let new = Violation {
                    is_late,
                    ..violation
                };
                if old != Some(new) {
                    rows.push(Row::Record(owner(vehicle), Record::Violation(new)));
                }
            }
            let withdraw = |((vehicle, _), old)| Row::Void(owner(vehicle), Record::Violation(old));
            rows.extend(written.into_iter().map(withdraw));

            if let Some(last) = stints.last().filter(|last| last.end >= self.newest) {
                let until = clearance
                    .map_or(Millis::MAX, |it: Clearance| it.until)
                    .min(last.end + verdict.leeway);
                clearance = Some(Clearance {
                    vehicle: last.vehicle,
                    start: last.start,
                    end: last.end,
                    until,
                });
            }
        }
        Ok((rows, clearance))
    }
}

fn show_pending(vehicle: Id, crew: Crew, is_pending: bool, out: &mut Output<Row>) {
    let row = Row::Pending {
        vehicle,
        crew: crew.id(),
        is_pending,
    };
    out.emit_to(NOTES, row);
}

impl Bolt for Judge {
    type In = CrewMessage;
    type Out = Row;
    type State = (PerKey<Crew, Logbook>, Transient<Archive>);

    fn execute(&self, message: &CrewMessage, task: &mut Task<Self>) -> Result<(), Failure> {
        let (books, out) = (&mut task.state.0, &mut task.out);
        let trip = match &message.news {
            // A trip may have been on its way when its company was removed.
            CrewNews::Trip(trip) if !self.master.read().is_removed(trip.owner.company) => trip,
            &CrewNews::Trip(TripChange {
                owner: Owner { company, .. },
                ..
            })
            | &CrewNews::Removed(company) => return forget(books, company, &self.master),
        };
        let (book, vehicle) = (books.value(), trip.owner.vehicle);
        (book.company, book.newest) = (trip.owner.company, book.newest.max(trip.end));
        book.written_in = out.transaction().map_or(0, |it| it.id);
        if book.clearance.is_some_and(|it| it.covers(trip)) {
            return Ok(());
        }
        if !book.vehicles.contains(&vehicle) {
            book.vehicles.push(vehicle);
            show_pending(vehicle, message.crew, true, out);
        }
        let changed = Stale {
            from: trip.start,
            to: trip.end,
        }
        .and(book.changed);
        if book.changed.replace(changed).is_none() {
            books.set_timer(to_system(from_system(out.now()) + COMMIT_TIME));
        }
        Ok(())
    }

    fn timer(&self, _: SystemTime, task: &mut Task<Self>) -> Result<(), Failure> {
        let ((books, archive), out) = (&mut task.state, &mut task.out);
        let (crew, now) = (*books.key(), from_system(out.now()));
        let book = books.value();
        let Some(changed) = book.changed else {
            return Ok(());
        };
        match archive.consult(&self.home, book.company, book.written_in, out, |history| {
            book.judge(crew, changed, now, history)
        }) {
            Ok((rows, clearance)) => {
                (book.changed, book.clearance) = (None, clearance);
                book.written_in = out.transaction().map_or(0, |it| it.id);
                rows.into_iter().for_each(|row| out.emit(row));
                for vehicle in book.vehicles.drain(..) {
                    show_pending(vehicle, crew, false, out);
                }
            }
            Err(wait) => books.set_timer(to_system(now + wait)),
        }
        Ok(())
    }
}
