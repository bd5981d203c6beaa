//! A company's records as people read them: with names, and in kilometres and seconds.
//!
//! Each query reads only the dates that it is asked for, so none slows as history grows.

mod counts;
mod devices;
mod live;
mod sheets;
mod sizes;
mod violations;
mod waiting;

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
pub use counts::{Counts, Rollup, Subject, Summary, TrendPoint, TrendStep};
pub use devices::{DeviceFault, UnknownDevice};
use jiff::civil;
pub use live::{Position, Status, VehicleStatus};
use rusqlite::{Connection, ToSql};
use serde::de::DeserializeOwned;
pub use sheets::{SheetKey, Visit, WorkSheet};
pub use violations::{Change, Violation, ViolationChange, ViolationKey, Which};
pub use waiting::{Turn, WaitingChange, WaitingWarning};

use crate::database::select;
use crate::master::{Calendar, Date, Edit, Id, NOBODY, Store};
use crate::office::Office;
use crate::time::{ALWAYS, Millis, NEVER};

const NAMES: &str = "r.vehicle AS vehicle_id, (SELECT name FROM entities WHERE id = r.vehicle) AS vehicle, \
    nullif(r.driver, 0) AS driver_id, (SELECT name FROM entities WHERE id = r.driver) AS driver";
const ZONE: &str =
    "nullif(r.zone, 0) AS zone_id, (SELECT name FROM entities WHERE id = r.zone) AS zone";
const OF_CREW: &str = ":vehicle IN (0, r.vehicle) AND :driver IN (0, r.driver)";
const IN_TIME: &str = "r.start_time >= :from AND r.start_time < :to";
const ON_DATES: &str = "r.date BETWEEN :first AND :last";

/// Which of a company's records are wanted.
#[derive(Clone)]
pub struct Filter {
    pub company: Id,
    /// 0 for all.
    pub vehicle: Id,
    pub driver: Id,
    /// The present one.
    pub calendar: Calendar,
    pub calendars: Vec<(Millis, Calendar)>,
    /// The first and last working days.
    pub from: Option<civil::Date>,
    pub to: Option<civil::Date>,
}

impl Filter {
    pub fn all_of(company: Id, store: &Edit<'_>) -> Result<Self> {
        Ok(Self {
            company,
            vehicle: NOBODY,
            driver: NOBODY,
            calendar: store.calendar(company)?,
            calendars: store.calendars(company)?,
            from: None,
            to: None,
        })
    }

    /// By the calendar that was in force then, as the work sheets were cut.
    pub fn start_of(&self, date: civil::Date) -> Millis {
        let mut starts = self
            .calendars
            .iter()
            .map(|(from, it)| (*from, it.start_of(date)));
        starts
            .rfind(|(from, start)| from <= start)
            .map_or_else(|| self.calendar.start_of(date), |(_, start)| start)
    }

    pub fn times(&self) -> Range<Millis> {
        let start_of = |date| self.start_of(date);
        let after = self.to.and_then(|last| last.tomorrow().ok());
        self.from.map_or(ALWAYS, start_of)..after.map_or(NEVER, start_of)
    }
}

pub struct Reports(Connection);

impl Reports {
    pub fn open(data: &Path) -> Result<Self> {
        let db = super::open(data)?;
        Office::open(data)?;
        for (name, file) in [("master", Store::FILE), ("office", Office::FILE)] {
            let path = Path::new(".").join(data).join(file);
            let path = path.to_str().context("the directory's name is not UTF-8")?;
            db.execute("ATTACH ? AS ?", [path, name])?;
        }
        Ok(Self(db))
    }

    /// All that `read` sees is of one moment.
    pub fn at_once<R>(&self, read: impl FnOnce() -> Result<R>) -> Result<R> {
        let _moment = self
            .0
            .is_autocommit()
            .then(|| self.0.unchecked_transaction())
            .transpose()?;
        read()
    }

    /// Binds what the query names: of `own`, or else of the filter.
    fn select<T: DeserializeOwned>(
        &self,
        query: &str,
        filter: &Filter,
        own: &[(&str, &dyn ToSql)],
    ) -> Result<Vec<T>> {
        let text = |date: Option<civil::Date>, or: &str| {
            date.map_or(or.into(), |it| Date::from(it).to_string())
        };
        let (first, last, times) = (text(filter.from, "0"), text(filter.to, "9"), filter.times());
        let common: [(&str, &dyn ToSql); _] = [
            (":company", &filter.company),
            (":vehicle", &filter.vehicle),
            (":driver", &filter.driver),
            (":from", &times.start),
            (":to", &times.end),
            (":first", &first),
            (":last", &last),
        ];
        let is_wanted = |name: &str| query.contains(name) && own.iter().all(|(it, _)| *it != name);
        let bound = common.iter().filter(|(name, _)| is_wanted(name)).chain(own);
        select(&self.0, query, &*Vec::from_iter(bound.copied()))
    }
}
