//! Removes what is too old.
//!
//! The topology reads fixes and trips back. So it is told first how far they are about to go, and
//! from then on takes them for gone, however many are still there.

use std::sync::atomic::AtomicBool;

use anyhow::Result;
use jiff::{ToSpan, civil};

use super::eraser::Eraser;
use crate::database::params;
use crate::home::Home;
use crate::master::{Company, Id, NOBODY, Store, Vehicle};
use crate::office::Office;
use crate::records::{self, Period};
use crate::time::{DAY, HOUR, Millis, now};

const CHANGES_KEPT_FOR: Millis = 7 * DAY;
const AUDIT_KEPT_FOR: Millis = 400 * DAY;
/// What reaches into a kept day is part of it.
const HAS_ENDED: &str = "start_time < ?2 AND end_time <= ?2";

/// A company's first working day that is kept.
#[derive(Clone, Copy)]
struct Horizon {
    company: Id,
    date: civil::Date,
    time: Millis,
}

impl Horizon {
    fn of(id: Id, company: &Company, now: Millis) -> Option<Self> {
        let today: civil::Date = company.calendar.day_of(now).0.to_string().parse().ok()?;
        // Nothing is older than a century, and the calendar ends somewhere.
        let date = today.saturating_sub(i64::from(company.keep_days?.min(36_525)).days());
        Some(Self {
            company: id,
            date,
            time: company.calendar.start_of(date),
        })
    }
}

/// It looks at all tables each time, as the topology may write an old record again.
pub(super) fn prune(home: &Home, must_stop: &AtomicBool) -> Result<()> {
    let (store, now) = (Store::open(home)?, now());
    let prune_changes = |records: &mut Eraser<'_>| {
        let old = params![now - CHANGES_KEPT_FOR];
        records.erase("violation_changes", "time < ?1", old)
    };
    let mut shared = Eraser::new(records::open(home)?, must_stop);
    prune_changes(&mut shared)?;
    let mut office = Eraser::new(Office::open(home)?.0, must_stop);
    office.erase("audit", "time < ?1", params![now - AUDIT_KEPT_FOR])?;

    // One company's database that is away is no reason to leave out the others.
    let mut outcome = Ok(());
    for (id, _, company) in store.view().list::<Company>(NOBODY, now)? {
        let prune = |records: &mut Eraser<'_>| {
            Horizon::of(id, &company, now).map_or(Ok(()), |it| it.prune(&store, records))
        };
        match store.view().private_database(id)? {
            None => prune(&mut shared)?,
            Some(private) => {
                let pruned = records::open_private(&private.url).and_then(|db| {
                    let mut own = Eraser::new(db, must_stop);
                    prune_changes(&mut own).and_then(|()| prune(&mut own))
                });
                outcome = outcome.and(pruned);
            }
        }
    }
    outcome
}

impl Horizon {
    fn prune(self, store: &Store, records: &mut Eraser<'_>) -> Result<()> {
        for vehicle in store.view().ids::<Vehicle>(self.company)? {
            self.prune_fixes(vehicle, records)?;
            self.prune_journeys(vehicle, records)?;
        }
        self.prune_days(records)?;
        self.prune_violations(records)
    }

    fn prune_fixes(self, vehicle: Id, records: &mut Eraser<'_>) -> Result<()> {
        let last = "SELECT max(period) FROM chunks WHERE vehicle = ? AND period < ?";
        let kept = Period::of(vehicle, self.time);
        let Some(last) = records.number(last, params![vehicle, kept.0])? else {
            return Ok(());
        };
        records.db.execute(
            "INSERT INTO pruned_fixes VALUES (?1, ?2) \
             ON CONFLICT (vehicle) DO UPDATE SET period = max(pruned_fixes.period, ?2)",
            params![vehicle, last],
        )?;
        // These first, as the chunks are what brings a pass here again after a crash.
        records.erase(
            "checkpoints",
            "vehicle = ?1 AND period < ?2",
            params![vehicle, last],
        )?;
        records.erase(
            "chunks",
            "vehicle = ?1 AND period <= ?2",
            params![vehicle, last],
        )
    }

    fn prune_journeys(self, vehicle: Id, records: &mut Eraser<'_>) -> Result<()> {
        let (old, values) = (
            format!("vehicle = ?1 AND {HAS_ENDED}"),
            params![vehicle, self.time],
        );
        let last = format!("SELECT max(start_time) FROM legs WHERE is_trip AND {old}");
        if let Some(last) = records.number(&last, values)? {
            records.db.execute(
                "INSERT INTO pruned_trips VALUES (?1, ?2) \
                 ON CONFLICT (company) DO UPDATE SET start_time = max(pruned_trips.start_time, ?2)",
                params![self.company, last],
            )?;
            let trips = format!("{old} AND is_trip AND start_time <= ?3");
            records.erase("legs", &trips, params![vehicle, self.time, last])?;
        }
        records.erase("legs", &format!("{old} AND NOT is_trip"), values)?;
        records.erase("time_chart", &old, values)?;
        records.erase("visits", &old, values)
    }

    fn prune_days(self, records: &mut Eraser<'_>) -> Result<()> {
        let (company, date, hour) = (self.company, self.date.to_string(), self.time - HOUR);
        records.erase(
            "work_sheets",
            "company = ?1 AND date < ?2",
            params![company, date],
        )?;
        records.erase(
            "hours",
            "company = ?1 AND start_time <= ?2",
            params![company, hour],
        )
    }

    fn prune_violations(self, records: &mut Eraser<'_>) -> Result<()> {
        let values = params![self.company, self.time];
        records.erase(
            "violations",
            &format!("company = ?1 AND {HAS_ENDED}"),
            values,
        )?;
        let orphans = "company = ?1 AND start_time < ?2 AND (SELECT 1 FROM violations AS r \
            WHERE r.vehicle = acknowledgements.vehicle AND r.start_time = acknowledgements.start_time \
            AND r.kind = acknowledgements.kind AND r.zone = acknowledgements.zone LIMIT 1) IS NULL";
        records.erase("acknowledgements", orphans, values)
    }
}
