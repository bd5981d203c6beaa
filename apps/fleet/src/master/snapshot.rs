//! The master data in memory.

use std::collections::BTreeMap;
use std::ops::{Range, RangeFrom};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use fleet_protocols::Badge;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::dated::Dated;
use super::profile::{CompanyData, VehicleData};
use super::store::Revision;
use super::{
    Class, Company, Device, Driver, Entity, Id, PrivateDatabase, Profile, Removal, Shift, Vehicle,
    Zone,
};
use crate::time::{Millis, NEVER};

/// The times for which records may have been made under master data that has changed since.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stale {
    pub from: Millis,
    pub to: Millis,
}

impl Stale {
    /// The least that covers both.
    #[must_use]
    pub fn and(self, other: Option<Self>) -> Self {
        other.map_or(self, |other| Self {
            from: self.from.min(other.from),
            to: self.to.max(other.to),
        })
    }
}

#[derive(Default)]
pub struct Snapshot {
    /// Of the last revision that it has.
    pub(super) serial: i64,
    companies: HashMap<Id, Arc<CompanyData>>,
    vehicles: HashMap<Id, Arc<VehicleData>>,
    devices: HashMap<Id, Dated<Device>>,
    device_names: HashMap<String, Id>,
    /// By their serials.
    removals: BTreeMap<i64, Arc<Removal>>,
    /// Their companies, vehicles and devices.
    removed: HashSet<Id>,
    /// By their companies.
    pub(super) databases: BTreeMap<Id, PrivateDatabase>,
}

impl Snapshot {
    pub fn profile(&self, vehicle: Id) -> Option<Profile> {
        let vehicle = self.vehicles.get(&vehicle)?.clone();
        let company = self.companies.get(&vehicle.company)?.clone();
        Some(Profile { company, vehicle })
    }

    pub fn company_of(&self, vehicle: Id) -> Option<Id> {
        self.vehicles.get(&vehicle).map(|it| it.company)
    }

    pub fn device(&self, id: Id, time: Millis) -> Option<&Device> {
        self.devices.get(&id)?.at(time)
    }

    /// The device of this [name](Device::name), if it is registered at this time.
    pub fn find_device(&self, name: &str, time: Millis) -> Option<Id> {
        let id = *self.device_names.get(name)?;
        self.device(id, time).map(|_| id)
    }

    /// Those that are in a company's vehicles at this time, with their names.
    pub fn devices_of(
        &self,
        company: Id,
        time: Millis,
    ) -> impl Iterator<Item = (Id, &str, &Device)> {
        self.device_names.iter().filter_map(move |(name, &id)| {
            let device = self.device(id, time)?;
            (self.company_of(device.vehicle)? == company).then_some((id, name.as_str(), device))
        })
    }

    /// Those of a company's that are in force at any of these times.
    pub fn shifts_of(&self, company: Id, times: Range<Millis>) -> impl Iterator<Item = &Shift> {
        let vehicles = self
            .vehicles
            .values()
            .filter(move |it| it.company == company);
        vehicles.flat_map(move |vehicle| {
            let earlier = vehicle.shifts.range(..=times.start).next_back();
            let from = earlier.map_or(times.start, |(&start, _)| start);
            let shifts = vehicle
                .shifts
                .range(from..times.end)
                .map(|(_, shift)| shift);
            shifts.filter(move |it| it.end_time.is_none_or(|end| end > times.start))
        })
    }

    /// Whether a vehicle or a company is gone because of a [`Removal`].
    pub fn is_removed(&self, id: Id) -> bool {
        self.removed.contains(&id)
    }

    /// Each with its serial.
    pub fn removals(&self, serials: RangeFrom<i64>) -> Vec<(i64, Arc<Removal>)> {
        let removals = self.removals.range(serials);
        removals.map(|(&serial, it)| (serial, it.clone())).collect()
    }

    fn remove(&mut self, serial: i64, removal: Removal) {
        let (removed, members) = (&mut self.removed, &removal.vehicles);
        removed.extend(members.iter().chain(&removal.devices));
        removed.insert(removal.company);
        self.companies.remove(&removal.company);
        self.vehicles.retain(|id, _| !removed.contains(id));
        self.device_names.retain(|_, id| !removed.contains(id));
        self.devices.retain(|id, device| {
            device.unset(|it| removed.contains(&it.vehicle));
            !removed.contains(id)
        });
        self.removals.insert(serial, removal.into());
    }

    pub(super) fn apply(&mut self, revision: &Revision) -> Result<()> {
        let Revision { id, from, .. } = *revision;
        match revision.kind.as_str() {
            Company::KIND => self.company(id).own.set(from, revision.body()?),
            Class::KIND => {
                let classes = &mut self.company(revision.company).classes;
                classes.entry(id).or_default().set(from, revision.body()?);
            }
            Zone::KIND => {
                let company = self.company(revision.company);
                company
                    .zones
                    .entry(id)
                    .or_default()
                    .set(from, revision.body()?);
                company.zone_index = OnceLock::new();
            }
            Driver::KIND => {
                let (driver, company) =
                    (revision.body::<Driver>()?, self.company(revision.company));
                for badge in driver.iter().flat_map(|driver| &driver.badges) {
                    company.badges.entry(Badge::of(badge)).or_default().push(id);
                }
                company.drivers.entry(id).or_default().set(from, driver);
            }
            Vehicle::KIND => {
                let vehicle = self.vehicle(id);
                vehicle.company = revision.company;
                vehicle.own.set(from, revision.body()?);
            }
            Shift::KIND => {
                let (vehicle, start) = revision.shift_key()?;
                let shifts = &mut self.vehicle(vehicle).shifts;
                match revision.body()? {
                    Some(shift) => shifts.insert(start, shift),
                    None => shifts.remove(&start),
                };
            }
            Device::KIND => {
                self.devices
                    .entry(id)
                    .or_default()
                    .set(from, revision.body()?);
                self.device_names.insert(revision.name.clone(), id);
            }
            Removal::KIND => self.remove(revision.serial, revision.body()?.unwrap_or_default()),
            PrivateDatabase::KIND => {
                let database = revision.body::<PrivateDatabase>()?;
                self.databases.extend(database.map(|it| (it.company, it)));
            }
            other => bail!("this build knows no `{other}`"),
        }
        self.serial = revision.serial;
        Ok(())
    }

    fn company(&mut self, id: Id) -> &mut CompanyData {
        Arc::make_mut(self.companies.entry(id).or_default())
    }

    fn vehicle(&mut self, id: Id) -> &mut VehicleData {
        Arc::make_mut(self.vehicles.entry(id).or_default())
    }

    /// The vehicles that are, or belong to, what revisions have [reached](Self::reach).
    pub(super) fn vehicles_in(&self, reached: &HashMap<Id, Stale>) -> BTreeMap<Id, Stale> {
        let mut vehicles = BTreeMap::new();
        if !reached.is_empty() {
            vehicles.extend(self.vehicles.iter().filter_map(|(id, vehicle)| {
                let classes = vehicle.own.versions().map(|(_, version)| &version.class);
                let all = [id, &vehicle.company]
                    .into_iter()
                    .chain(classes)
                    .filter_map(|id| reached.get(id));
                Some((*id, all.copied().reduce(|a, b| a.and(Some(b)))?))
            }));
        }
        vehicles
    }

    /// The company, the class or the vehicle whose records a revision may change.
    pub(super) fn reach(&self, revision: &Revision) -> Result<Option<(Id, Stale)>> {
        let onward = Stale {
            from: revision.from,
            to: NEVER,
        };
        Ok(match revision.kind.as_str() {
            Device::KIND | Removal::KIND | PrivateDatabase::KIND => None,
            Company::KIND | Class::KIND | Vehicle::KIND => Some((revision.id, onward)),
            Shift::KIND => {
                let (vehicle, from) = revision.shift_key()?;
                let shifts = self.vehicles.get(&vehicle).map(|it| &it.shifts);
                let next = shifts.and_then(|all| all.range(from + 1..).next());
                let to = next.map_or(NEVER, |(&start, _)| start);
                Some((vehicle, Stale { from, to }))
            }
            _ => Some((revision.company, onward)),
        })
    }
}
