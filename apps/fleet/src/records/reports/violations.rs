//! Violations, who has acknowledged them, and the log of their changes.

use std::cmp::Reverse;
use std::str::FromStr;

use anyhow::{Context, Result};
use rusqlite::{named_params, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Filter, IN_TIME, NAMES, OF_CREW, Reports, ZONE};
use crate::database::{select, select_one};
use crate::master::{Id, NOBODY};
use crate::time::{ALWAYS, DAY, HOUR, Millis, Moment, NEVER, now};

/// An acknowledgement covers whichever violation has its start within it. So it still holds when
/// late fixes put one with an earlier start in the place of the first. Driving time is the
/// driver's, so two drivers' may overlap in one vehicle.
const ACKNOWLEDGEMENT: &str = "FROM acknowledgements AS a \
    WHERE (a.vehicle, a.kind, a.zone) = (r.vehicle, r.kind, r.zone) \
    AND a.start_time BETWEEN r.start_time AND max(r.start_time, r.end_time - 1) \
    AND (a.driver = r.driver OR r.kind NOT IN ('continuous_driving', 'daily_driving'))";
/// As the index `long_violations` has it.
const IS_LONG: &str = "r.end_time - r.start_time > 3600000";
const KEY: &str = "start_time, vehicle, kind, zone, driver";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Violation {
    /// It stays the same when the records are worked out again.
    pub id: String,
    /// Such as `speeding`, `danger_zone` or `alarm_sos`.
    pub kind: String,
    pub vehicle_id: u32,
    pub vehicle: String,
    pub driver_id: Option<u32>,
    pub driver: Option<String>,
    pub zone_id: Option<u32>,
    pub zone: Option<String>,
    pub start_time: Moment,
    pub end_time: Moment,
    pub lat: Option<f64>,
    pub lon: Option<f64>,
    pub peak: Option<f64>,
    pub threshold: Option<f64>,
    pub is_ongoing: bool,
    pub is_late: bool,
    pub is_withdrawn: bool,
    #[serde(alias = "acknowledgement_json")]
    pub acknowledgement: Option<Acknowledgement>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Acknowledgement {
    pub time: Moment,
    pub by: String,
    pub note: Option<String>,
}

/// What a violation's id says. Lists are in this order, backwards.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ViolationKey {
    pub start: Millis,
    pub vehicle: Id,
    pub kind: String,
    pub zone: Id,
    pub driver: Id,
}

impl FromStr for ViolationKey {
    type Err = anyhow::Error;

    fn from_str(id: &str) -> Result<Self> {
        let parts = Vec::from_iter(id.split('-'));
        let [vehicle, start, kind, zone, driver] =
            parts.as_array().context("it is no violation's id")?;
        Ok(Self {
            start: start.parse()?,
            vehicle: vehicle.parse()?,
            kind: (*kind).into(),
            zone: zone.parse()?,
            driver: driver.parse()?,
        })
    }
}

impl Violation {
    pub fn key(&self) -> ViolationKey {
        ViolationKey {
            start: self.start_time.millis(),
            vehicle: self.vehicle_id,
            kind: self.kind.clone(),
            zone: self.zone_id.unwrap_or(NOBODY),
            driver: self.driver_id.unwrap_or(NOBODY),
        }
    }
}

/// Which violations are wanted, of those that a [`Filter`] lets through.
#[derive(Clone, Copy, Default)]
pub struct Which<'a> {
    pub kind: Option<&'a str>,
    pub withdrawn_too: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// It has been found, and may be over already.
    Raised,
    Ended,
    /// Later fixes or master data have disproved it.
    Withdrawn,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct ViolationChange {
    #[serde(skip)]
    pub serial: i64,
    pub change: Change,
    /// As it is now, which may be after further changes.
    pub violation: Violation,
}

#[derive(Deserialize)]
struct Logged {
    serial: i64,
    change: Option<Change>,
    #[serde(flatten)]
    violation: Violation,
}

fn columns() -> String {
    format!(
        "concat_ws('-', r.vehicle, r.start_time, r.kind, r.zone, r.driver) AS id, r.kind, {NAMES}, {ZONE}, \
         r.start_time, end_time, lat, lon, round(peak, 2) AS peak, threshold, is_ongoing, is_late, is_withdrawn, \
         (SELECT json_object('time', strftime('%FT%H:%M:%fZ', a.time / 1e3, 'unixepoch'), 'by', actor, 'note', note) \
         {ACKNOWLEDGEMENT}) AS acknowledgement_json"
    )
}

impl Reports {
    /// The newest first, from those before a key.
    pub fn violations(
        &self,
        filter: &Filter,
        which: Which<'_>,
        before: Option<&ViolationKey>,
        most: usize,
    ) -> Result<Vec<Violation>> {
        let source = match filter.vehicle {
            NOBODY => "WHERE company = :company",
            _ => "WHERE +company = :company AND r.vehicle = :vehicle",
        };
        self.newest(source, filter.times().start, filter, which, before, most)
    }

    /// Those that have gone on within the last 24 hours, and that nobody has acknowledged.
    pub fn warnings(
        &self,
        filter: &Filter,
        before: Option<&ViolationKey>,
        most: usize,
    ) -> Result<Vec<Violation>> {
        let open = format!(
            "company = :company AND r.end_time >= (unixepoch() - 86400) * 1000 AND NOT EXISTS (SELECT 1 {ACKNOWLEDGEMENT})"
        );
        // Most are found in order by their starts. The few long ones may have started at any time.
        let (short, long) = (
            format!("WHERE NOT {IS_LONG} AND {open}"),
            format!("INDEXED BY long_violations WHERE {IS_LONG} AND {open}"),
        );
        let mut found = self.newest(
            &short,
            now() - DAY - HOUR,
            filter,
            Which::default(),
            before,
            most,
        )?;
        found.extend(self.newest(&long, ALWAYS, filter, Which::default(), before, most)?);
        found.sort_by_cached_key(|it| Reverse(it.key()));
        found.dedup_by(|a, b| a.id == b.id);
        found.truncate(most);
        Ok(found)
    }

    fn newest(
        &self,
        source: &str,
        from: Millis,
        filter: &Filter,
        which: Which<'_>,
        before: Option<&ViolationKey>,
        most: usize,
    ) -> Result<Vec<Violation>> {
        let query = format!(
            "SELECT {} FROM violations AS r {source} AND {IN_TIME} AND {OF_CREW} \
             AND ifnull(r.kind = :kind, true) AND (:withdrawn OR NOT is_withdrawn) \
             AND (+r.start_time, r.vehicle, r.kind, r.zone, r.driver) < (:s, :v, :k, :z, :d) \
             ORDER BY r.start_time DESC, r.vehicle DESC, r.kind DESC, r.zone DESC, r.driver DESC LIMIT :most",
            columns()
        );
        let (times, most) = (filter.times(), i64::try_from(most).unwrap_or(i64::MAX));

        let start = before.map_or(NEVER, |it| it.start);
        let own = named_params! {
            ":from": from, ":to": times.end.min(start.saturating_add(1)), ":most": most,
            ":kind": which.kind, ":withdrawn": which.withdrawn_too,
            ":s": start, ":v": before.map(|it| it.vehicle), ":k": before.map(|it| &it.kind),
            ":z": before.map(|it| it.zone), ":d": before.map(|it| it.driver),
        };
        self.select(&query, filter, own)
    }

    pub fn violation(&self, key: &ViolationKey) -> Result<Option<Violation>> {
        let query = format!(
            "SELECT {} FROM violations AS r WHERE (r.start_time, r.vehicle, r.kind, r.zone, r.driver) = (?, ?, ?, ?, ?)",
            columns()
        );
        select_one(
            &self.0,
            &query,
            params![key.start, key.vehicle, key.kind, key.zone, key.driver],
        )
    }

    /// A company's changes after a serial, in order.
    pub fn changes(&self, company: Id, after: i64, most: u32) -> Result<Vec<ViolationChange>> {
        let logged = self.logged("violation_changes", "change", company, after, most)?;
        let change = |Logged {
                          serial,
                          change,
                          violation,
                      }| {
            Some(ViolationChange {
                serial,
                change: change?,
                violation,
            })
        };
        Ok(logged.into_iter().filter_map(change).collect())
    }

    /// The violations that a company has acknowledged after a serial, in order, with their serials.
    pub fn acknowledged(
        &self,
        company: Id,
        after: i64,
        most: u32,
    ) -> Result<Vec<(i64, Violation)>> {
        let logged = self.logged("acknowledgements", "NULL", company, after, most)?;
        Ok(logged
            .into_iter()
            .map(|it| (it.serial, it.violation))
            .collect())
    }

    fn logged(
        &self,
        log: &str,
        change: &str,
        company: Id,
        after: i64,
        most: u32,
    ) -> Result<Vec<Logged>> {
        let query = format!(
            "SELECT serial, {change} AS change, {} FROM {log} AS log CROSS JOIN violations AS r USING ({KEY}) \
             WHERE log.company = ? AND serial > ? ORDER BY serial LIMIT ?",
            columns()
        );
        select(&self.0, &query, params![company, after, most])
    }

    /// The serials of a company's last change and of its last acknowledgement, or 0.
    pub fn last_serials(&self, company: Id) -> Result<(i64, i64)> {
        let mut select = self.0.prepare_cached(
            "SELECT (SELECT ifnull(max(serial), 0) FROM violation_changes WHERE company = ?1), \
             (SELECT ifnull(max(serial), 0) FROM acknowledgements WHERE company = ?1)",
        )?;
        Ok(select.query_row([company], |row| row.try_into())?)
    }
}
