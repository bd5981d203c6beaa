//! Violations, and the log of their changes.

use std::cmp::Reverse;
use std::str::FromStr;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::acknowledgements::ITS_OWN;
use super::{Acknowledgement, CREW, Filter, OF_CREW, Reports, ZONE};
use crate::database::{Param, named_params, params};
use crate::master::{Id, NOBODY};
use crate::time::{ALWAYS, DAY, HOUR, Millis, Moment, NEVER, now};

/// As the index `long_violations` has it.
const IS_LONG: &str = "r.end_time - r.start_time > 3600000";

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

/// Where a list of violations is found.
struct Source {
    /// After `FROM violations AS r`.
    clause: String,
    /// The column of the start. A plus keeps the planner from the indexes that have it.
    start: &'static str,
    from: Millis,
}

impl Reports {
    fn violation_columns(&self) -> String {
        format!(
            "concat_ws('-', r.vehicle, r.start_time, r.kind, r.zone, r.driver) AS id, r.kind, {CREW}, {ZONE}, \
             r.start_time, end_time, lat, lon, round(peak, 2) AS peak, threshold, is_ongoing, is_late, is_withdrawn, {}",
            self.acknowledgement_column()
        )
    }

    /// The newest first, from those before a key.
    pub fn violations(
        &self,
        filter: &Filter,
        which: Which<'_>,
        before: Option<&ViolationKey>,
        most: usize,
    ) -> Result<Vec<Violation>> {
        let clause = match filter.vehicle {
            NOBODY => "WHERE company = :company",
            _ => "WHERE +company = :company AND r.vehicle = :vehicle",
        };
        let source = Source {
            clause: clause.into(),
            start: "r.start_time",
            from: filter.times().start,
        };
        self.newest(&source, filter, which, before, most)
    }

    /// Those that have gone on within the last 24 hours, and that nobody has acknowledged.
    pub fn warnings(
        &self,
        filter: &Filter,
        before: Option<&ViolationKey>,
        most: usize,
    ) -> Result<Vec<Violation>> {
        // As a value, the subquery is no join, for which all acknowledgements might be read.
        let open = format!(
            "company = :company AND r.end_time >= :yesterday AND (SELECT 1 {ITS_OWN} LIMIT 1) IS NULL"
        );
        // Most are found in order by their starts. The few long ones may have started at any time.
        let short = Source {
            clause: format!("WHERE NOT ({IS_LONG}) AND {open}"),
            start: "r.start_time",
            from: now() - DAY - HOUR,
        };
        let index = self.indexed_by("long_violations");
        let long = Source {
            clause: format!("{index} WHERE {IS_LONG} AND {open}"),
            start: "+r.start_time",
            from: ALWAYS,
        };
        let mut found = self.newest(&short, filter, Which::default(), before, most)?;
        found.extend(self.newest(&long, filter, Which::default(), before, most)?);
        found.sort_by_cached_key(|it| Reverse(it.key()));
        found.dedup_by(|a, b| a.id == b.id);
        found.truncate(most);
        Ok(found)
    }

    fn newest(
        &self,
        Source {
            clause,
            start,
            from,
        }: &Source,
        filter: &Filter,
        which: Which<'_>,
        before: Option<&ViolationKey>,
        most: usize,
    ) -> Result<Vec<Violation>> {
        let query = format!(
            "SELECT {} FROM violations AS r {clause} AND {start} >= :from AND {start} < :to AND {OF_CREW} \
             AND coalesce(r.kind = :kind, true) AND (:withdrawn OR NOT is_withdrawn) \
             AND (+r.start_time, r.vehicle, r.kind, r.zone, r.driver) < (:s, :v, :k, :z, :d) \
             ORDER BY {start} DESC, r.vehicle DESC, r.kind DESC, r.zone DESC, r.driver DESC LIMIT :most",
            self.violation_columns()
        );
        let last = before.map_or(NEVER, |it| it.start);
        let own = named_params! {
            ":from": from, ":to": filter.times().end.min(last.saturating_add(1)), ":most": most,
            ":kind": which.kind, ":withdrawn": which.withdrawn_too, ":yesterday": now() - DAY,
            ":s": last, ":v": before.map(|it| it.vehicle), ":k": before.map(|it| &it.kind),
            ":z": before.map(|it| it.zone), ":d": before.map(|it| it.driver),
        };
        self.select(&query, filter, own)
    }

    pub fn violation(&self, key: &ViolationKey) -> Result<Option<Violation>> {
        let query = format!(
            "SELECT {} FROM violations AS r WHERE (r.start_time, r.vehicle, r.kind, r.zone, r.driver) = (?, ?, ?, ?, ?)",
            self.violation_columns()
        );
        let key = params![key.start, key.vehicle, key.kind, key.zone, key.driver];
        Ok(self.select_with(&query, key)?.pop())
    }

    fn select_with<T: DeserializeOwned>(
        &self,
        query: &str,
        values: &[&dyn Param],
    ) -> Result<Vec<T>> {
        self.named(self.db.rows(query, values, |row| row.object())?)
    }

    /// A company's changes after a serial, in order.
    pub fn changes(&self, company: Id, after: i64, most: u32) -> Result<Vec<ViolationChange>> {
        let logged = self.logged("violation_changes", "change", company, after, most)?;
        let change = |it: Logged| {
            Some(ViolationChange {
                serial: it.serial,
                change: it.change?,
                violation: it.violation,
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
            "SELECT serial, {change} AS change, {} FROM {log} AS c {} \
             AND c.company = ? AND serial > ? ORDER BY serial LIMIT ?",
            self.violation_columns(),
            self.with_its_violation()
        );
        self.select_with(&query, params![company, after, most])
    }

    /// Looks up the violation `r` of each entry `c` of a log, and never the other way round.
    /// It ends within `WHERE`.
    pub(super) fn with_its_violation(&self) -> String {
        let same = "(r.start_time, r.vehicle, r.kind, r.zone, r.driver) \
            = (c.start_time, c.vehicle, c.kind, c.zone, c.driver)";
        self.db.pick(
            format!("CROSS JOIN violations AS r WHERE {same}"),
            format!("CROSS JOIN LATERAL (SELECT * FROM violations AS r WHERE {same} LIMIT 1) AS r WHERE true"),
        )
    }

    /// The serials of a company's last change and of its last acknowledgement, or 0.
    pub fn last_serials(&self, company: Id) -> Result<(i64, i64)> {
        let query = "SELECT (SELECT coalesce(max(serial), 0) FROM violation_changes WHERE company = ?1), \
            (SELECT coalesce(max(serial), 0) FROM acknowledgements WHERE company = ?1)";
        let serials = (self.db).row(query, [company], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(serials.unwrap_or_default())
    }
}
