//! What the commands share.

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::Value;

use super::print;
use crate::database::Object;
use crate::home::Home;
use crate::master::{Company, Edit, Entity, Id, NOBODY, Store, When};
use crate::time::{Millis, now};

pub struct Scope {
    pub home: Home,
    pub is_json: bool,
}

impl Scope {
    /// A slip in the directory's name must not make a new one.
    pub fn store(&self) -> Result<Store> {
        ensure!(
            Store::exists(&self.home),
            "{} has no data; give `--data`, or start with `fleet company set`",
            self.home.data.display()
        );
        Store::open(&self.home)
    }

    pub fn print(&self, rows: &[impl Serialize], columns: &str) -> Result<()> {
        if self.is_json {
            print::json(&rows)
        } else {
            print::table(
                &serde_json::from_value::<Vec<Object>>(serde_json::to_value(rows)?)?,
                columns,
            )
        }
    }

    /// Prints those that are in force now, with names in place of ids.
    pub fn list<T: Entity>(&self, store: &Edit<'_>, company: Id, columns: &str) -> Result<()> {
        let rows = store
            .list::<T>(company, now())?
            .into_iter()
            .map(|(_, name, it)| describe(store, &name, &it));
        self.print(&rows.collect::<Result<Vec<_>>>()?, columns)
    }
}

pub fn describe(store: &Edit<'_>, name: &str, entity: &impl Entity) -> Result<Object> {
    let mut row: Object = serde_json::from_value(serde_json::to_value(entity)?)?;
    for (field, value) in &mut row {
        match (field.as_str(), value.as_i64()) {
            ("class" | "vehicle" | "driver", Some(id)) => {
                *value = store.name_of(id as Id)?.into();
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
            .map(|when| when.by(&store.calendar(company)?))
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
