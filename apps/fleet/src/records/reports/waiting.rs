//! The changes that subscribers have yet to be told of.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;

use super::{Change, OfCompany, Reports, ViolationKey};
use crate::database::{Param, named_params};
use crate::master::Id;
use crate::office::{Channel, Episode, Office, Subscriber};
use crate::time::{Millis, Moment, now};

/// The rows `c` of a log that are for a subscriber, and after its cursor.
const AFTER_CURSOR: &str = "c.company = :company AND c.serial > :cursor \
    AND (:kinds = '' OR replace(:kinds, ' ' || c.kind || ' ', '') <> :kinds)";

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

/// Runs a query that has [`AFTER_CURSOR`].
fn bind<R>(
    to: &Subscriber,
    own: &[(&str, &dyn Param)],
    run: impl FnOnce(&[(&str, &dyn Param)]) -> R,
) -> R {
    let kinds = String::from_iter(to.subscription.kinds.iter().map(|it| format!(" {it} ")));
    let common = named_params! {":company": to.company, ":cursor": to.cursor, ":kinds": kinds};
    run(&[own, common].concat())
}

/// Driving time is the driver's, so two drivers' may overlap in one vehicle.
fn overlap(a: &Episode, b: &Episode) -> bool {
    let is_drivers = ["continuous_driving", "daily_driving"].contains(&&*a.kind);
    (&a.kind, a.zone) == (&b.kind, b.zone)
        && (a.end_time >= b.start_time && a.start_time <= b.end_time)
        && (a.driver == b.driver || !is_drivers)
}

impl Reports {
    /// Every change that is yet to come in this database has a higher serial.
    pub fn latest_serial(&self) -> Result<i64> {
        let query = format!(
            "SELECT coalesce((SELECT max({}) FROM violation_changes), (SELECT max(serial) FROM dropped_changes), 0)",
            self.db.pick("serial", "+serial")
        );
        Ok(self.db.value(&query, ())?.unwrap_or(0))
    }

    /// Those of all companies who are due and may have news, the longest unserved first. Each comes
    /// with the serial of its company's last change.
    pub fn turns(&self, office: &Office) -> Result<Vec<(Turn, i64)>> {
        #[derive(Deserialize)]
        struct Due {
            cursor: i64,
            #[serde(flatten)]
            turn: Turn,
        }
        let query = "SELECT id, company, channel, is_slow, cursor FROM subscribers \
            WHERE due_time <= ? ORDER BY due_time";
        let due = office.0.select::<Due>(query, [now()])?;
        let (mut sharing, mut last) = (Vec::new(), BTreeMap::new());
        for company in BTreeSet::from_iter(due.iter().map(|it| it.turn.company)) {
            let found = self.of(company).and_then(|reports| match reports {
                OfCompany::Shared(_) => {
                    sharing.push(company);
                    Ok(Vec::new())
                }
                OfCompany::Private(own) => own.last_changes(&[company]),
            });
            match found {
                Ok(found) => last.extend(found),
                // The others go on, and the topology reports the trouble.
                Err(error) => log::debug!("company {company}'s alerts wait: {error:#}"),
            }
        }
        last.extend(self.last_changes(&sharing)?);
        let with_news = |it: Due| {
            let last = *last.get(&it.turn.company)?;
            (last > it.cursor).then_some((it.turn, last))
        };
        Ok(due.into_iter().filter_map(with_news).collect())
    }

    /// The serial of each company's last change, even if that has been removed.
    fn last_changes(&self, companies: &[Id]) -> Result<Vec<(Id, i64)>> {
        let last = |log| format!("(SELECT coalesce(max(serial), 0) FROM {log} WHERE company = ?1)");
        let [kept, dropped] = ["violation_changes", "dropped_changes"].map(last);
        let query = format!("SELECT ?1 AS company, max({kept}, {dropped}) AS serial");
        let keys = Vec::from_iter(companies.iter().map(|&id| [id.into()]));
        let found = (self.db).rows_for_each(&query, &keys, |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(found.into_iter().flatten().collect())
    }

    /// The serial of the last change that was removed before a subscriber had it.
    pub fn last_missed(&self, to: &Subscriber) -> Result<Option<i64>> {
        let query = format!("SELECT max(serial) FROM dropped_changes AS c WHERE {AFTER_CURSOR}");
        Ok(bind(to, &[], |all| self.db.value::<Option<i64>>(&query, all))?.flatten())
    }

    pub fn count_waiting(&self, to: &Subscriber, most: u32) -> Result<u32> {
        let query = format!(
            "SELECT count(*) FROM (SELECT 1 FROM violation_changes AS c WHERE {AFTER_CURSOR} \
             LIMIT {most}) AS some_rows"
        );
        Ok(bind(to, &[], |all| self.db.value(&query, all))?.unwrap_or(0))
    }

    /// In order, up to a serial.
    pub fn waiting_changes(
        &self,
        to: &Subscriber,
        through: i64,
        most: usize,
    ) -> Result<Vec<WaitingChange>> {
        let query = format!(
            "SELECT serial, time, change, start_time AS start, vehicle, kind, zone, driver \
             FROM violation_changes AS c WHERE {AFTER_CURSOR} AND serial <= :through \
             ORDER BY serial LIMIT {most}"
        );
        let own = named_params! {":through": through};
        bind(to, own, |all| self.db.select(&query, all))
    }

    /// Those raised up to a serial that still stand, have not ended before `since`, and overlap none
    /// that has been mailed. With them comes the serial up to which it has looked, at `most` of them.
    pub fn waiting_warnings(
        &self,
        (office, to): (&Office, &Subscriber),
        through: i64,
        since: Millis,
        most: usize,
    ) -> Result<(Vec<Episode>, i64)> {
        #[derive(Deserialize)]
        struct Raised {
            serial: i64,
            #[serde(flatten)]
            episode: Episode,
        }
        let query = format!(
            "SELECT serial, r.start_time, r.vehicle, r.kind, r.zone, r.driver, r.end_time \
             FROM violation_changes AS c {} AND {AFTER_CURSOR} AND serial <= :through \
             AND change = 'raised' AND NOT is_withdrawn AND r.end_time >= :since \
             ORDER BY serial LIMIT {most}",
            self.with_its_violation()
        );
        let own = named_params! {":through": through, ":since": since};
        let raised: Vec<Raised> = bind(to, own, |all| self.db.select(&query, all))?;
        let through = raised.get(most - 1).map_or(through, |last| last.serial);

        let mut warnings = Vec::from_iter(raised.into_iter().map(|it| it.episode));
        let vehicles = BTreeSet::from_iter(warnings.iter().map(|it| it.vehicle));
        let keys = Vec::from_iter(vehicles.iter().map(|&id| [to.id, id].map(i64::from)));
        let mailed = "SELECT * FROM mailed WHERE subscriber = ?1 AND vehicle = ?2";
        let mailed: Vec<Vec<Episode>> = office.0.select_for_each(mailed, &keys)?;
        let mailed = BTreeMap::from_iter(vehicles.into_iter().zip(mailed));
        warnings.retain(|new| !mailed[&new.vehicle].iter().any(|old| overlap(old, new)));
        Ok((warnings, through))
    }
}
