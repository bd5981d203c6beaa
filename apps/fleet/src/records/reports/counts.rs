//! Sums over days: for each period, for each vehicle or driver, and the scores that follow.

use std::collections::HashMap;

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CREW, Filter, IN_TIME, OF_CREW, ON_DATES, Reports};
use crate::analysis::{Conduct, Score};
use crate::database::Object;
use crate::master::Id;
use crate::time::Moment;

/// Gives [`Counts`].
pub(super) const SUMS: &str = "round(sum(distance_m) / 1000, 3) AS distance_km, sum(driving_ms) / 1e3 AS driving_s, \
    sum(idling_ms) / 1e3 AS idling_s, sum(speeding_ms) / 1e3 AS speeding_s, \
    round(max(top_kmh), 2) AS top_speed_kmh, \
    round(sum(distance_m) * 3600 / nullif(sum(driving_ms), 0), 2) AS mean_speed_kmh, sum(fuel_ml) / 1e3 AS fuel_l, \
    sum(fixes) AS fixes, sum(speeding) AS speeding, sum(harsh_acceleration) AS harsh_acceleration, \
    sum(harsh_braking) AS harsh_braking, sum(harsh_cornering) AS harsh_cornering, sum(idling) AS idling, \
    sum(over_rev) AS over_rev, sum(danger_zone) AS danger_zone, sum(alarms) AS alarms";

/// From `speeding` on, each is how many such violations there were.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub distance_km: f64,
    pub driving_s: f64,
    pub idling_s: f64,
    pub speeding_s: f64,
    pub top_speed_kmh: f64,
    pub mean_speed_kmh: Option<f64>,
    pub fuel_l: Option<f64>,
    pub fixes: u64,
    pub speeding: u32,
    pub harsh_acceleration: u32,
    pub harsh_braking: u32,
    pub harsh_cornering: u32,
    pub idling: u32,
    pub over_rev: u32,
    pub danger_zone: u32,
    pub alarms: u32,
}

impl Counts {
    pub fn score(&self, driving_time: u32) -> Score {
        let conduct = Conduct {
            distance_km: self.distance_km,
            driving_s: self.driving_s,
            speeding_s: self.speeding_s,
            harsh_braking: self.harsh_braking,
            harsh_acceleration: self.harsh_acceleration,
            harsh_cornering: self.harsh_cornering,
            over_rev: self.over_rev,
            idling: self.idling,
            danger_zone: self.danger_zone,
            driving_time,
        };
        conduct.score()
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Rollup {
    Hour,
    Day,
    Month,
    Year,
}

impl Rollup {
    /// The one that says which period a row is for.
    pub fn field(self) -> &'static str {
        match self {
            Self::Hour => "start_time",
            Self::Day => "date",
            Self::Month => "month",
            Self::Year => "year",
        }
    }
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Vehicle,
    Driver,
}

/// Of a vehicle or a driver, over some days.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    /// Null for what was driven with no driver known.
    pub id: Option<u32>,
    pub name: Option<String>,
    /// On how many there was driving.
    pub days: u32,
    #[serde(flatten)]
    pub counts: Counts,
    /// How many violations of driving time there were.
    #[serde(default)]
    pub driving_time: u32,
    #[serde(default)]
    pub score: Score,
    /// The best is 1. Equal scores share a rank.
    pub rank: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TrendStep {
    Day,
    /// From Monday.
    Week,
}

#[derive(Serialize, ToSchema)]
pub struct TrendPoint {
    /// The step's first.
    #[schema(format = Date)]
    pub date: String,
    pub distance_km: f64,
    pub score: Score,
}

/// A violation of driving time.
#[derive(Deserialize)]
struct Excess {
    vehicle: Id,
    driver: Id,
    start_time: Moment,
}

impl Reports {
    /// For each period, vehicle and driver.
    pub fn counts(&self, by: Rollup, filter: &Filter) -> Result<Vec<Object>> {
        let (period, table, range) = match by {
            Rollup::Hour => ("start_time", "hours", IN_TIME),
            Rollup::Day => ("date", "work_sheets", ON_DATES),
            Rollup::Month => ("substr(date, 1, 7) AS month", "work_sheets", ON_DATES),
            Rollup::Year => ("substr(date, 1, 4) AS year", "work_sheets", ON_DATES),
        };
        let query = format!(
            "SELECT {period}, {CREW}, {SUMS} FROM {table} AS r WHERE company = :company AND {range} \
             AND {OF_CREW} GROUP BY 1, r.vehicle, r.driver"
        );
        let mut rows: Vec<Object> = self.select(&query, filter, &[])?;
        rows.sort_by_cached_key(|row| {
            [by.field(), "vehicle", "driver"].map(|field| row[field].as_str().map(String::from))
        });
        Ok(rows)
    }

    fn excesses(&self, filter: &Filter) -> Result<Vec<Excess>> {
        let query = format!(
            "SELECT vehicle, driver, start_time FROM violations AS r {} \
             WHERE kind IN ('continuous_driving', 'daily_driving') AND company = :company \
             AND {IN_TIME} AND {OF_CREW} AND NOT is_withdrawn",
            self.indexed_by("driving_time_by_company")
        );
        self.select(&query, filter, &[])
    }

    /// By name. The ranks are among these.
    pub fn summaries(&self, of: Subject, filter: &Filter) -> Result<Vec<Summary>> {
        let (column, id_of): (_, fn(&Excess) -> Id) = match of {
            Subject::Vehicle => ("r.vehicle", |it| it.vehicle),
            Subject::Driver => ("r.driver", |it| it.driver),
        };
        let query = format!(
            "SELECT nullif({column}, 0) AS id, \
             count(DISTINCT date) FILTER (WHERE driving_ms > 0) AS days, {SUMS} FROM work_sheets AS r \
             WHERE company = :company AND {ON_DATES} AND {OF_CREW} GROUP BY {column}"
        );
        let (mut summaries, excesses): (Vec<Summary>, _) =
            self.at_once(|| Ok((self.select(&query, filter, &[])?, self.excesses(filter)?)))?;
        summaries.sort_by(|a, b| a.name.cmp(&b.name));
        let mut counted = HashMap::<Id, u32>::new();
        excesses
            .iter()
            .for_each(|it| *counted.entry(id_of(it)).or_default() += 1);
        for it in &mut summaries {
            it.driving_time = counted
                .get(&it.id.unwrap_or_default())
                .copied()
                .unwrap_or(0);
            it.score = it.counts.score(it.driving_time);
        }
        rank(&mut summaries);
        Ok(summaries)
    }

    /// The steps in which there are records, the oldest first.
    pub fn trend(&self, step: TrendStep, filter: &Filter) -> Result<Vec<TrendPoint>> {
        #[derive(Deserialize)]
        struct Step {
            date: jiff::civil::Date,
            #[serde(flatten)]
            counts: Counts,
        }
        let monday = self.db.pick(
            "date(date, '-6 days', 'weekday 1')",
            "to_char(date_trunc('week', CAST(date AS timestamp)), 'YYYY-MM-DD')",
        );
        let (start, days) = match step {
            TrendStep::Day => ("date", 1),
            TrendStep::Week => (monday, 7),
        };
        let query = format!(
            "SELECT {start} AS date, {SUMS} FROM work_sheets AS r \
             WHERE company = :company AND {ON_DATES} AND {OF_CREW} GROUP BY 1 ORDER BY 1"
        );
        let (steps, excesses): (Vec<Step>, _) =
            self.at_once(|| Ok((self.select(&query, filter, &[])?, self.excesses(filter)?)))?;
        let point = |Step { date, counts }| {
            let next = date.saturating_add(jiff::Span::new().days(days));
            let times = filter.start_of(date)..filter.start_of(next);
            let excesses = excesses
                .iter()
                .filter(|it| times.contains(&it.start_time.millis()));
            TrendPoint {
                date: date.to_string(),
                distance_km: counts.distance_km,
                score: counts.score(excesses.count() as u32),
            }
        };
        Ok(steps.into_iter().map(point).collect())
    }
}

fn rank(summaries: &mut [Summary]) {
    let points = |it: &Summary| it.id.and(it.score.points);
    let mut best_first = Vec::from_iter(summaries.iter().filter_map(points));
    best_first.sort_by(|a, b| b.total_cmp(a));
    for it in summaries {
        it.rank = points(it).map(|own| best_first.partition_point(|&other| other > own) as u32 + 1);
    }
}
