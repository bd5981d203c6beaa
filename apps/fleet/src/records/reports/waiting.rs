//! The changes that subscribers have yet to be told of.

use anyhow::Result;
use rusqlite::params;
use serde::Deserialize;

use super::{Change, Reports, ViolationKey};
use crate::database::select;
use crate::master::Id;
use crate::office::{Channel, Episode};
use crate::time::{Millis, Moment, now};

const OF_ITS_KINDS: &str = "(s.kinds_json = '[]' OR instr(s.kinds_json, json_quote(c.kind)))";

/// A subscriber whose turn it is.
#[derive(Clone, Copy, Deserialize)]
pub struct Turn {
    pub id: Id,
    pub company: Id,
    pub channel: Channel,
    /// Whether the last try failed, or took long.
    pub is_slow: bool,
}

#[derive(Deserialize)]
pub struct WaitingChange {
    pub serial: i64,
    pub time: Moment,
    pub change: Change,
    #[serde(flatten)]
    pub key: ViolationKey,
}

#[derive(Deserialize)]
pub struct WaitingWarning {
    pub serial: i64,
    #[serde(flatten)]
    pub episode: Episode,
}

/// The rows `c` of a log that are for the subscriber `s`, whose id is `?1`, and after its cursor.
fn after_cursor(log: &str) -> String {
    format!(
        "subscribers AS s CROSS JOIN {log} AS c \
         ON s.id = ?1 AND c.company = s.company AND c.serial > s.cursor AND {OF_ITS_KINDS}"
    )
}

impl Reports {
    /// No change of any company has a higher serial, or has had.
    pub fn latest_serial(&self) -> Result<i64> {
        let query =
            "SELECT ifnull(max(seq), 0) FROM main.sqlite_sequence WHERE name = 'violation_changes'";
        Ok(self
            .0
            .prepare_cached(query)?
            .query_row([], |row| row.get(0))?)
    }

    /// Those who are due and may have news, the longest unserved first.
    pub fn turns(&self) -> Result<Vec<Turn>> {
        let is_ahead = "c.company = s.company AND c.serial > s.cursor";
        let query = format!(
            "SELECT id, company, channel, is_slow FROM subscribers AS s WHERE due_time <= ? \
             AND (EXISTS (SELECT 1 FROM violation_changes AS c WHERE {is_ahead}) \
             OR EXISTS (SELECT 1 FROM dropped_changes AS c WHERE {is_ahead})) ORDER BY due_time"
        );
        select(&self.0, &query, [now()])
    }

    /// The serial of the last change that was removed before a subscriber had it.
    pub fn last_missed(&self, subscriber: Id) -> Result<Option<i64>> {
        let query = format!(
            "SELECT max(serial) FROM {}",
            after_cursor("dropped_changes")
        );
        Ok(self
            .0
            .prepare_cached(&query)?
            .query_row([subscriber], |row| row.get(0))?)
    }

    pub fn count_waiting(&self, subscriber: Id, most: u32) -> Result<u32> {
        let query = format!(
            "SELECT count(*) FROM (SELECT 1 FROM {} LIMIT ?2)",
            after_cursor("violation_changes")
        );
        Ok(self
            .0
            .prepare_cached(&query)?
            .query_row([subscriber, most], |row| row.get(0))?)
    }

    /// In order, up to a serial.
    pub fn waiting_changes(
        &self,
        subscriber: Id,
        through: i64,
        most: usize,
    ) -> Result<Vec<WaitingChange>> {
        let query = format!(
            "SELECT serial, time, change, start_time AS start, vehicle, kind, zone, driver FROM {} \
             WHERE serial <= ?2 ORDER BY serial LIMIT {most}",
            after_cursor("violation_changes")
        );
        select(&self.0, &query, params![subscriber, through])
    }

    /// Those raised up to a serial that still stand, have not ended before `since`, and overlap none
    /// that has been mailed. Driving time is the driver's, so two drivers' may overlap in one vehicle.
    pub fn waiting_warnings(
        &self,
        subscriber: Id,
        through: i64,
        since: Millis,
        most: usize,
    ) -> Result<Vec<WaitingWarning>> {
        let query = format!(
            "SELECT serial, r.start_time, r.vehicle, r.kind, r.zone, r.driver, r.end_time \
             FROM {} CROSS JOIN violations AS r USING (vehicle, start_time, kind, zone, driver) \
             WHERE serial <= ?2 AND change = 'raised' AND NOT is_withdrawn AND r.end_time >= ?3 \
             AND NOT EXISTS (SELECT 1 FROM mailed AS m \
             WHERE (m.subscriber, m.vehicle, m.kind, m.zone) = (s.id, r.vehicle, r.kind, r.zone) \
             AND m.end_time >= r.start_time AND m.start_time <= r.end_time \
             AND (m.driver = r.driver OR r.kind NOT IN ('continuous_driving', 'daily_driving'))) \
             ORDER BY serial LIMIT {most}",
            after_cursor("violation_changes")
        );
        select(&self.0, &query, params![subscriber, through, since])
    }
}
