//! What the commands share.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::{Timestamp, civil};
use serde_json::Value;

use super::print;
use crate::database::Object;
use crate::master::{Calendar, Company, Edit, Entity, Id, NOBODY, Store};
use crate::time::{ALWAYS, Millis, now};

pub struct Scope {
    pub data: PathBuf,
    pub is_json: bool,
}

impl Scope {
    /// A slip in the directory's name must not make a new one.
    pub fn store(&self) -> Result<Store> {
        ensure!(
            self.data.join(Store::FILE).exists(),
            "{} has no data; give `--data`, or start with `fleet company set`",
            self.data.display()
        );
        Store::open(&self.data)
    }

    pub fn print(&self, rows: &[Object], columns: &str) -> Result<()> {
        if self.is_json {
            print::json(&rows)
        } else {
            print::table(rows, columns)
        }
    }

    /// Prints those that are in force now, with names in place of ids.
    pub fn list<T: Entity>(&self, store: &Edit<'_>, company: Id, columns: &str) -> Result<()> {
        let rows = store
            .list::<T>(company, now())?
            .into_iter()
            .map(|(name, it)| describe(store, &name, &it));
        self.print(&rows.collect::<Result<Vec<_>>>()?, columns)
    }
}

pub fn describe(store: &Edit<'_>, name: &str, entity: &impl Entity) -> Result<Object> {
    let mut row: Object = serde_json::from_value(serde_json::to_value(entity)?)?;
    for (field, value) in &mut row {
        match (field.as_str(), value.as_i64()) {
            ("class" | "vehicle" | "driver", Some(id)) => {
                *value = store.describe(id as Id)?.map(|(_, name)| name).into();
            }
            ("start_time" | "end_time", Some(time)) => {
                *value = crate::time::to_timestamp(time).to_string().into()
            }
            _ => {}
        }
    }
    row.insert("name".into(), Value::from(name));
    Ok(row)
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct InCompany {
    /// The company's name
    #[arg(long, value_name = "NAME")]
    pub company: String,
}

impl InCompany {
    pub fn find(&self, store: &Edit<'_>) -> Result<Id> {
        store.require::<Company>(NOBODY, &self.company)
    }

    pub fn list<T: Entity>(&self, scope: &Scope, columns: &str) -> Result<()> {
        let store = scope.store()?;
        scope.list::<T>(&store.view(), self.find(&store.view())?, columns)
    }
}

pub fn calendar(store: &Edit<'_>, company: Id) -> Result<Calendar> {
    Ok(store
        .version::<Company>(company, now())?
        .unwrap_or_default()
        .calendar)
}

/// A time as the user wrote it, perhaps by a company's calendar.
#[derive(Clone, Copy)]
pub enum When {
    Exactly(Millis),
    Local(civil::DateTime),
    Day(civil::Date),
}

impl std::str::FromStr for When {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || match text {
            "always" => Some(Self::Exactly(ALWAYS)),
            "now" => Some(Self::Exactly(now())),
            _ if let Ok(time) = text.parse::<Timestamp>() => {
                Some(Self::Exactly(time.as_millisecond()))
            }
            _ if text.contains(':') => text.parse().ok().map(Self::Local),
            _ => text.parse().ok().map(Self::Day),
        };
        parse().context(
            "write it as 2027-03-01, 2027-03-01T08:00, 2027-03-01T08:00:00Z, `now` or `always`",
        )
    }
}

impl When {
    pub fn by(self, calendar: &Calendar) -> Result<Millis> {
        let time = match self {
            Self::Exactly(time) => time,
            Self::Local(time) => calendar.time_zone.to_timestamp(time)?.as_millisecond(),
            Self::Day(date) => calendar.start_of(date),
        };
        Ok(time.max(ALWAYS))
    }
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Since {
    /// When this takes effect: a date or a time, by the company's clock, or `always` [default: now]
    #[arg(long, value_name = "TIME")]
    from: Option<When>,
}

impl Since {
    pub fn time(&self, store: &Edit<'_>, company: Id) -> Result<Option<Millis>> {
        self.from
            .map(|when| when.by(&calendar(store, company)?))
            .transpose()
    }
}

/// One of a company's things, from a time on.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Subject {
    /// Its name
    pub name: String,
    #[command(flatten)]
    company: InCompany,
    #[command(flatten)]
    since: Since,
}

impl Subject {
    /// `change` is given the company's id too.
    pub fn set<T: Entity>(
        &self,
        scope: &Scope,
        change: impl Fn(&mut T, &Edit<'_>, Id) -> Result<()>,
    ) -> Result<()> {
        scope.store()?.edit(|store| {
            let company = self.company.find(store)?;
            let from = self.since.time(store, company)?;
            store
                .set(company, &self.name, from, |it| change(it, store, company))
                .map(drop)
        })
    }

    pub fn remove<T: Entity>(&self, scope: &Scope) -> Result<()> {
        scope.store()?.edit(|store| {
            let company = self.company.find(store)?;
            store.remove::<T>(company, &self.name, self.since.time(store, company)?)
        })
    }
}
