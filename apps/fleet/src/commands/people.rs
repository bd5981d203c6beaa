//! Drivers and their shifts.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::scope::{InCompany, Scope, Subject};
use crate::master::{BadgeBook, Driver, Edit, Id, Shift, Vehicle, When};
use crate::time::{ALWAYS, Millis, to_timestamp};

#[derive(Subcommand)]
pub enum Drivers {
    /// Add a driver, or change one
    Set {
        #[command(flatten)]
        subject: Subject,
        /// A key, card or id, as `fleet decode` shows it. These replace the driver's others; "" is none
        #[arg(long, value_name = "TEXT")]
        badge: Option<Vec<String>>,
    },
    /// Take one off the lists, and free the badges; the records stay
    Remove(Subject),
    /// Show a company's
    List(InCompany),
}

impl Drivers {
    pub fn run(self, scope: &Scope) -> Result<()> {
        match self {
            Self::Set { subject, badge } => {
                subject.set(scope, |driver: &mut Driver, store, company| {
                    let Some(badges) = &badge else { return Ok(()) };
                    driver.badges =
                        BadgeBook::open(store, company)?.assign(&subject.name, badges)?;
                    Ok(())
                })
            }
            Self::Remove(subject) => subject.remove::<Driver>(scope),
            Self::List(company) => company.list::<Driver>(scope, "name badges"),
        }
    }
}

#[derive(Subcommand)]
pub enum Shifts {
    /// Add a shift, or change the one with this start. Past records are worked out again
    Set {
        #[command(flatten)]
        key: ShiftKey,
        /// The driver's name
        #[arg(long, value_name = "NAME")]
        driver: String,
        /// [default: when the vehicle's next shift starts]
        #[arg(long, value_name = "TIME")]
        end: Option<When>,
    },
    /// Take back a shift, as if it had never been
    Remove(ShiftKey),
    /// Show a company's
    List(InCompany),
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct ShiftKey {
    #[command(flatten)]
    company: InCompany,
    /// The vehicle's name
    #[arg(long, value_name = "NAME")]
    vehicle: String,
    /// A date or a time, by the company's clock, or `now`
    #[arg(long, value_name = "TIME")]
    start: When,
}

impl ShiftKey {
    /// The company, the vehicle and the start.
    fn find(&self, store: &Edit<'_>) -> Result<(Id, Id, Millis)> {
        let company = self.company.find(store)?;
        let vehicle = store.require::<Vehicle>(company, &self.vehicle)?;
        Ok((company, vehicle, self.start.by(&store.calendar(company)?)?))
    }
}

impl Shifts {
    pub fn run(self, scope: &Scope) -> Result<()> {
        match self {
            Self::Set { key, driver, end } => scope.store()?.edit(|store| {
                let (company, vehicle, start_time) = key.find(store)?;
                let end_time = end
                    .map(|end| end.by(&store.calendar(company)?))
                    .transpose()?;
                let driver = store.require::<Driver>(company, &driver)?;
                store
                    .set_shift(
                        company,
                        &Shift {
                            vehicle,
                            driver,
                            start_time,
                            end_time,
                        },
                    )
                    .map(drop)
            }),
            Self::Remove(key) => scope.store()?.edit(|store| {
                let (company, vehicle, start) = key.find(store)?;
                let name = Shift::name(vehicle, start);
                let is_there = store.find::<Shift>(company, &name)?.is_some();
                ensure!(
                    is_there,
                    "{} has no shift that starts at {}",
                    key.vehicle,
                    to_timestamp(start)
                );
                store.remove::<Shift>(company, &name, Some(ALWAYS))
            }),
            Self::List(company) => {
                company.list::<Shift>(scope, "vehicle driver start_time end_time")
            }
        }
    }
}
