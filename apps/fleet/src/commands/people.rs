//! Drivers and their shifts.

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use fleet_protocols::Badge;

use super::scope::{InCompany, Scope, Subject, When, calendar};
use crate::master::{Driver, Edit, Id, Shift, Vehicle};
use crate::time::{ALWAYS, Millis, now, to_timestamp};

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
                    driver.badges = badges
                        .iter()
                        .filter(|it| !it.trim().is_empty())
                        .cloned()
                        .collect();
                    let is_taken = |text: &&String| {
                        driver
                            .badges
                            .iter()
                            .any(|it| Badge::of(it) == Badge::of(text))
                    };
                    for (name, other) in store.list::<Driver>(company, now())? {
                        if let Some(taken) = other.badges.iter().find(is_taken)
                            && name != subject.name.trim()
                        {
                            bail!("{name} has the badge {taken}; take it away there first");
                        }
                    }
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
        Ok((company, vehicle, self.start.by(&calendar(store, company)?)?))
    }
}

impl Shifts {
    pub fn run(self, scope: &Scope) -> Result<()> {
        match self {
            Self::Set { key, driver, end } => scope.store()?.edit(|store| {
                let (company, vehicle, start_time) = key.find(store)?;
                let end_time = end
                    .map(|end| end.by(&calendar(store, company)?))
                    .transpose()?;
                ensure!(
                    end_time.is_none_or(|end| end > start_time),
                    "a shift must end after its start"
                );
                let driver = store.require::<Driver>(company, &driver)?;
                let change = |shift: &mut Shift| {
                    *shift = Shift {
                        vehicle,
                        driver,
                        start_time,
                        end_time,
                    };
                    Ok(())
                };
                store
                    .set(
                        company,
                        &Shift::name(vehicle, start_time),
                        Some(ALWAYS),
                        change,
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
