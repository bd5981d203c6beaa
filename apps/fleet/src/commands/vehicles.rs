//! Companies, classes and vehicles: the three that have thresholds.

use anyhow::Result;
use clap::{Args, Subcommand};
use jiff::civil;
use jiff::tz::TimeZone;

use super::scope::{InCompany, Scope, Since, Subject};
use super::upkeep;
use crate::master::{Class, Company, NOBODY, Store, Thresholds, Vehicle};
use crate::records::give_database;
use crate::service;

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct ThresholdOptions {
    /// First forget the thresholds that were set here
    #[arg(long)]
    reset_thresholds: bool,
    #[command(flatten)]
    given: Thresholds,
}

impl ThresholdOptions {
    fn apply(&self, thresholds: &mut Thresholds) {
        if self.reset_thresholds {
            *thresholds = Thresholds::default();
        }
        thresholds.update(&self.given);
    }
}

#[derive(Subcommand)]
pub enum Companies {
    /// Add a company, or change one
    Set(Box<SetCompany>),
    /// Show them all
    List,
    /// Write all of one's data to a zip file
    Export(upkeep::Export),
    /// Remove one for good, with its users, master data and records
    Remove(upkeep::Remove),
}

#[derive(Args)]
pub struct SetCompany {
    /// Its name
    name: String,
    /// Such as Asia/Tokyo [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = fleet_protocols::parse_time_zone)]
    time_zone: Option<TimeZone>,
    /// When its working day starts [default: 00:00]
    #[arg(long, value_name = "HH:MM")]
    day_start: Option<civil::Time>,
    /// Remove its fixes and records after so many days, at least 31; 0 is never [default: 0]
    #[arg(long, value_name = "DAYS")]
    keep_days: Option<u32>,
    /// Keep a new company's records in this unused PostgreSQL database; later, that one's new URL
    #[arg(long, value_name = "URL")]
    own_database: Option<String>,
    #[command(flatten)]
    since: Since,
    #[command(flatten)]
    thresholds: ThresholdOptions,
}

impl Companies {
    pub fn run(self, scope: &Scope) -> Result<()> {
        let set = match self {
            Self::Set(set) => set,
            Self::Export(it) => return it.run(scope),
            Self::Remove(it) => return it.run(scope),
            Self::List => {
                return scope.list::<Company>(
                    &scope.store()?.view(),
                    NOBODY,
                    "name time_zone day_start thresholds",
                );
            }
        };
        Store::open(&scope.home)?.edit(|store| {
            let known = store.find::<Company>(NOBODY, &set.name)?;
            let from = set.since.time(store, known.unwrap_or(NOBODY))?;
            let change = |Company {
                              calendar,
                              thresholds,
                              keep_days,
                              ..
                          }: &mut Company| {
                *keep_days = set.keep_days.or(*keep_days).filter(|&days| days > 0);
                set.time_zone
                    .iter()
                    .for_each(|zone| calendar.time_zone = zone.clone());
                calendar.day_start = set.day_start.unwrap_or(calendar.day_start);
                set.thresholds.apply(thresholds);
                Ok(())
            };
            let company = store.set(NOBODY, &set.name, from, change)?;
            (set.own_database.as_deref()).map_or(Ok(()), |url| {
                give_database(store, company, known.is_none(), url)
            })
        })?;
        if set.own_database.is_some() && !service::note_sinks_if_idle(&scope.home)? {
            eprintln!(
                "note: before it can get devices or imports there, start `fleet serve` again, \
                 or run `fleet upgrade`. After a change of its URL, start `fleet web` again too"
            );
        }
        Ok(())
    }
}

#[derive(Subcommand)]
pub enum Classes {
    /// Add a class, or change one
    Set {
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        thresholds: Box<ThresholdOptions>,
    },
    /// End one; its vehicles get the company's thresholds
    Remove(Subject),
    /// Show a company's
    List(InCompany),
}

impl Classes {
    pub fn run(self, scope: &Scope) -> Result<()> {
        match self {
            Self::Set {
                subject,
                thresholds,
            } => subject.set(scope, |class: &mut Class, _, _| {
                thresholds.apply(&mut class.thresholds);
                Ok(())
            }),
            Self::Remove(subject) => subject.remove::<Class>(scope),
            Self::List(company) => company.list::<Class>(scope, "name thresholds"),
        }
    }
}

#[derive(Subcommand)]
pub enum Vehicles {
    /// Add a vehicle, or change one
    Set {
        #[command(flatten)]
        subject: Subject,
        /// Its class, or "" for none
        #[arg(long, value_name = "NAME")]
        class: Option<String>,
        /// Its group, such as a depot, or "" for none
        #[arg(long, value_name = "NAME")]
        group: Option<String>,
        #[command(flatten)]
        thresholds: Box<ThresholdOptions>,
    },
    /// Take one off the lists; its records stay
    Remove(Subject),
    /// Show a company's
    List(InCompany),
}

impl Vehicles {
    pub fn run(self, scope: &Scope) -> Result<()> {
        match self {
            Self::Set {
                subject,
                class,
                group,
                thresholds,
            } => subject.set(scope, |vehicle: &mut Vehicle, store, company| {
                vehicle.class = match class.as_deref() {
                    None => vehicle.class,
                    Some("") => NOBODY,
                    Some(class) => store.require::<Class>(company, class)?,
                };
                vehicle.group = group
                    .clone()
                    .or(vehicle.group.take())
                    .filter(|it| !it.is_empty());
                thresholds.apply(&mut vehicle.thresholds);
                Ok(())
            }),
            Self::Remove(subject) => subject.remove::<Vehicle>(scope),
            Self::List(company) => company.list::<Vehicle>(scope, "name group class thresholds"),
        }
    }
}
