//! A company's records as people read them: with names, and in kilometres and seconds.
//!
//! Each query reads only the dates that it is asked for, so none slows as history grows.

mod acknowledgements;
mod counts;
mod devices;
mod live;
mod names;
mod sheets;
mod sizes;
mod violations;
mod waiting;

use std::ops::Range;

pub use acknowledgements::Acknowledgement;
use anyhow::Result;
pub use counts::{Counts, Rollup, Subject, Summary, TrendPoint, TrendStep};
pub use devices::{DeviceFault, UnknownDevice};
use jiff::civil;
pub use live::{Position, Status, VehicleStatus};
use serde::de::DeserializeOwned;
pub use sheets::{SheetKey, Visit, WorkSheet};
pub use violations::{Change, Violation, ViolationChange, ViolationKey, Which};
pub use waiting::{Turn, WaitingChange};

use super::OfCompany;
use super::private::Directory;
use crate::database::{Db, Object, Param, named_params};
use crate::home::Home;
use crate::master::{Calendar, Date, Edit, Id, NOBODY, Store};
use crate::time::{ALWAYS, Millis, NEVER};

const CREW: &str = "r.vehicle AS vehicle_id, nullif(r.driver, 0) AS driver_id";
const ZONE: &str = "nullif(r.zone, 0) AS zone_id";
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

pub struct Reports {
    db: Db,
    /// For the names.
    store: Store,
    directory: Directory,
}

impl Reports {
    /// In the shared database, which also has all that is about devices.
    pub fn open(home: &Home) -> Result<Self> {
        Self::on(super::open(home)?, home)
    }

    fn on(db: Db, home: &Home) -> Result<Self> {
        Ok(Self {
            db,
            store: Store::open(home)?,
            directory: Directory::new(home),
        })
    }

    pub fn of(&self, company: Id) -> Result<OfCompany<'_, Self>> {
        Ok(match self.directory.open_private(company)? {
            None => OfCompany::Shared(self),
            Some(db) => OfCompany::Private(Self::on(db, &self.directory.home)?.into()),
        })
    }

    /// All the records that `read` sees are of one moment.
    pub fn at_once<R>(&self, read: impl FnOnce() -> Result<R>) -> Result<R> {
        self.db.read(read)
    }

    /// SQLite has no statistics, and so has to be told.
    fn indexed_by(&self, index: &str) -> String {
        self.db.pick(format!("INDEXED BY {index}"), String::new())
    }

    /// Binds what the query names: of `own`, or else of the filter.
    fn objects(
        &self,
        query: &str,
        filter: &Filter,
        own: &[(&str, &dyn Param)],
    ) -> Result<Vec<Object>> {
        let text = |date: Option<civil::Date>, or: &str| -> String {
            date.map_or(or.into(), |it| Date::from(it).to_string())
        };
        let (first, last, times) = (text(filter.from, "0"), text(filter.to, "9"), filter.times());
        let common = named_params! {
            ":company": filter.company, ":vehicle": filter.vehicle, ":driver": filter.driver,
            ":from": times.start, ":to": times.end, ":first": first, ":last": last,
        };
        let all = [own, common].concat();
        self.db.rows(query, &all[..], |row| row.object())
    }

    /// As [`objects`](Self::objects), with names.
    fn select<T: DeserializeOwned>(
        &self,
        query: &str,
        filter: &Filter,
        own: &[(&str, &dyn Param)],
    ) -> Result<Vec<T>> {
        self.named(self.objects(query, filter, own)?)
    }
}
