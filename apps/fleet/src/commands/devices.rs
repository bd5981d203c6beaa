//! Devices.

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use fleet_protocols::{Protocol, Settings, SpeedUnit};
use jiff::tz::TimeZone;

use super::scope::{Scope, Since, describe};
use crate::master::{Company, Device, Edit, Id, NOBODY, Vehicle};
use crate::records::Reports;
use crate::service::reread;
use crate::time::{Millis, now, to_timestamp};

#[derive(Subcommand)]
pub enum Devices {
    /// Register a device, move it to another vehicle, or change its settings. With a `--from` in the
    /// past, its messages since then are read again
    Set {
        #[command(flatten)]
        device: Identity,
        /// The company of its vehicle
        #[arg(long, value_name = "NAME", requires = "vehicle")]
        company: Option<String>,
        /// The vehicle that it is in
        #[arg(long, value_name = "NAME", requires = "company")]
        vehicle: Option<String>,
        #[command(flatten)]
        settings: SettingOptions,
    },
    /// Stop taking its messages
    Remove(Identity),
    /// Show those that are registered
    List,
    /// Show those that have tried to connect, and are not registered
    Unknown,
    /// Show those that have sent what could not be used, and why
    Faults,
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Identity {
    protocol: Protocol,
    /// Its IMEI, phone number or id
    identity: String,
    #[command(flatten)]
    since: Since,
}

impl Identity {
    fn name(&self) -> Result<String> {
        Device::checked_name(self.protocol, &self.identity)
    }

    /// `edit` returns the time from which it holds, if one was given.
    fn change(
        &self,
        scope: &Scope,
        edit: impl FnOnce(&Edit<'_>) -> Result<Option<Millis>>,
    ) -> Result<()> {
        let (known, from) = (scope.store()?)
            .edit(|store| Ok((store.find::<Device>(NOBODY, &self.name()?)?, edit(store)?)))?;
        let Some((device, from)) = known.zip(from.filter(|&it| it < now())) else {
            return Ok(());
        };
        let (messages, first) = reread(&scope.home, device, from).context(
            "the change is stored, but not yet the records of earlier messages; \
             give the same command again",
        )?;
        match first.map(to_timestamp) {
            Some(first) => eprintln!("Messages read again: {messages}, received from {first} on."),
            None => eprintln!("note: the raw log has none of its messages to read again"),
        }
        Ok(())
    }

    /// That of the vehicle that it is in now, or else was last put in.
    fn company(&self, store: &Edit<'_>) -> Result<Id> {
        let id = store
            .find::<Device>(NOBODY, &self.name()?)?
            .unwrap_or(NOBODY);
        if let Some(company) = store.company_of_device(id)? {
            return Ok(company);
        }
        let last = store.every_version::<Device>(id)?.pop();
        let vehicle = last.map_or(NOBODY, |it| it.value.vehicle);
        Ok(store
            .describe(vehicle)?
            .map_or(NOBODY, |(company, _)| company))
    }
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct SettingOptions {
    /// Of the device's clock, where its messages name none [default: +08:00 for jt808, or else UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, value_parser = fleet_protocols::parse_time_zone)]
    time_zone: Option<TimeZone>,
    /// Of an OsmAnd query [default: knots]
    #[arg(long, value_name = "UNIT")]
    speed_unit: Option<SpeedUnit>,
    /// Such as FMC640, as some models number their values differently
    #[arg(long)]
    model: Option<String>,
    /// Whether a Teltonika device sends a group of 16-byte values [default: false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    wide_values: Option<bool>,
}

impl SettingOptions {
    pub fn apply(&self, settings: &mut Settings) {
        settings.time_zone = self.time_zone.clone().or(settings.time_zone.take());
        settings.speed_unit = self.speed_unit.or(settings.speed_unit);
        settings.model = self.model.clone().or(settings.model.take());
        settings.wide_values = self.wide_values.unwrap_or(settings.wide_values);
    }
}

fn reports(scope: &Scope) -> Result<Reports> {
    scope.store()?;
    Reports::open(&scope.home)
}

impl Devices {
    pub fn run(self, scope: &Scope) -> Result<()> {
        match self {
            Self::Set {
                device,
                company,
                vehicle,
                settings,
            } => device.change(scope, |store| {
                let company = company.map_or_else(
                    || device.company(store),
                    |it| store.require::<Company>(NOBODY, &it),
                )?;
                store.require_sink(company)?;
                let vehicle = vehicle
                    .map(|it| store.require::<Vehicle>(company, &it))
                    .transpose()?;
                let change = |it: &mut Device| {
                    it.vehicle = vehicle.unwrap_or(it.vehicle);
                    ensure!(
                        it.vehicle != NOBODY,
                        "a new device needs --company and --vehicle"
                    );
                    settings.apply(&mut it.settings);
                    Ok(())
                };
                let from = device.since.time(store, company)?;
                store.set(NOBODY, &device.name()?, from, change)?;
                Ok(from)
            }),
            Self::Remove(device) => device.change(scope, |store| {
                let from = device.since.time(store, device.company(store)?)?;
                store.remove::<Device>(NOBODY, &device.name()?, from)?;
                Ok(from)
            }),
            Self::List => {
                let store = scope.store()?;
                let (store, mut rows) = (store.view(), Vec::new());
                for (_, name, device) in store.list::<Device>(NOBODY, now())? {
                    let company = store
                        .describe(store.describe(device.vehicle)?.map_or(NOBODY, |it| it.0))?;
                    let row = rows.push_mut(describe(&store, &name, &device)?);
                    row.insert("company".into(), company.map(|(_, name)| name).into());
                }
                scope.print(&rows, "name company vehicle time_zone speed_unit model")
            }
            Self::Unknown => {
                scope.print(&reports(scope)?.unknown_devices()?, "device address time")
            }
            Self::Faults => {
                scope.print(&reports(scope)?.device_faults()?, "device time kind cause")
            }
        }
    }
}
