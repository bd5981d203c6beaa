//! Removes what is too old.
//!
//! The topology reads fixes and trips back. So it is told first how far they are about to go, and
//! from then on takes them for gone, however many are still there.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use jiff::{ToSpan, civil};
use rusqlite::params;

use super::eraser::Eraser;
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
pub(super) fn prune(data: &Path, must_stop: &AtomicBool) -> Result<()> {
    let (store, now) = (Store::open(data)?, now());
    let mut records = Eraser::new(records::open(data)?, must_stop);
    let mut office = Eraser::new(Office::open(data)?.0, must_stop);
    records.erase(
        "violation_changes",
        "time < ?1",
        params![now - CHANGES_KEPT_FOR],
    )?;
    office.erase("audit", "time < ?1", params![now - AUDIT_KEPT_FOR])?;
    for (id, _, company) in store.view().list::<Company>(NOBODY, now)? {
        if let Some(horizon) = Horizon::of(id, &company, now) {
            for vehicle in store.view().ids::<Vehicle>(id)? {
                horizon.prune_fixes(vehicle, &mut records)?;
                horizon.prune_journeys(vehicle, &mut records)?;
            }
            horizon.prune_days(&mut records)?;
            horizon.prune_violations(&mut records, &mut office)?;
        }
    }
    Ok(())
}

impl Horizon {
    fn prune_fixes(self, vehicle: Id, records: &mut Eraser<'_>) -> Result<()> {
        let last = "SELECT max(period) FROM chunks WHERE vehicle = ? AND period < ?";
        let kept = Period::of(vehicle, self.time);
        let Some(last) = records.number(last, params![vehicle, kept.0])? else {
            return Ok(());
        };
        records.db.execute(
            "INSERT INTO pruned_fixes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET period = max(period, ?2)",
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
                "INSERT INTO pruned_trips VALUES (?1, ?2) ON CONFLICT DO UPDATE SET start_time = max(start_time, ?2)",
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

    fn prune_violations(self, records: &mut Eraser<'_>, office: &mut Eraser<'_>) -> Result<()> {
        let values = params![self.company, self.time];
        records.erase(
            "violations",
            &format!("company = ?1 AND {HAS_ENDED}"),
            values,
        )?;
        let (old, key) = (
            "company = ?1 AND start_time < ?2",
            "concat_ws(' ', vehicle, kind, zone, start_time)",
        );
        let kept = format!("SELECT json_group_array({key}) FROM violations WHERE {old}");
        let kept: String = records.db.query_row(&kept, values, |row| row.get(0))?;
        let orphans = format!("{old} AND {key} NOT IN (SELECT value FROM json_each(?3))");
        office.erase(
            "acknowledgements",
            &orphans,
            params![self.company, self.time, kept],
        )
    }
}
