//! All the master data that one vehicle's analysis needs, for any time.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use fleet_protocols::{Badge, Position};
use foldhash::HashMap;

use super::dated::Dated;
use super::zones::ZoneIndex;
use super::{Calendar, Class, Company, Driver, Id, Limits, Shift, Vehicle, Zone};
use crate::time::Millis;

#[derive(Clone, Default)]
pub(super) struct CompanyData {
    pub own: Dated<Company>,
    pub classes: HashMap<Id, Dated<Class>>,
    pub drivers: HashMap<Id, Dated<Driver>>,
    /// The drivers who have ever had each.
    pub badges: HashMap<Badge, Vec<Id>>,
    pub zones: HashMap<Id, Dated<Zone>>,
    /// Made when it is first needed after a change.
    pub zone_index: OnceLock<ZoneIndex>,
}

#[derive(Clone, Default)]
pub(super) struct VehicleData {
    pub company: Id,
    pub own: Dated<Vehicle>,
    /// By their starts.
    pub shifts: BTreeMap<Millis, Shift>,
}

/// It stays as it is while the master data changes.
pub struct Profile {
    pub(super) company: Arc<CompanyData>,
    pub(super) vehicle: Arc<VehicleData>,
}

impl Profile {
    pub fn company(&self) -> Id {
        self.vehicle.company
    }

    pub fn calendar(&self, time: Millis) -> Calendar {
        let company = self.company.own.at(time);
        company.map(|it| it.calendar.clone()).unwrap_or_default()
    }

    pub fn limits(&self, time: Millis) -> Limits {
        let company = self.company.own.at(time);
        let mut thresholds = company.map(|it| it.thresholds.clone()).unwrap_or_default();
        if let Some(vehicle) = self.vehicle.own.at(time) {
            if let Some(class) = self
                .company
                .classes
                .get(&vehicle.class)
                .and_then(|it| it.at(time))
            {
                thresholds.update(&class.thresholds);
            }
            thresholds.update(&vehicle.thresholds);
        }
        thresholds.or_defaults()
    }

    pub fn shift(&self, time: Millis) -> Option<&Shift> {
        let (_, shift) = self.vehicle.shifts.range(..=time).next_back()?;
        shift.end_time.is_none_or(|end| time < end).then_some(shift)
    }

    pub fn driver_with(&self, badge: Badge, time: Millis) -> Option<Id> {
        let has_it = |id: &Id| {
            let driver = self.company.drivers.get(id).and_then(|it| it.at(time));
            driver.is_some_and(|it| it.badges.iter().any(|text| Badge::of(text) == badge))
        };
        self.company
            .badges
            .get(&badge)?
            .iter()
            .copied()
            .rfind(has_it)
    }

    /// In the order of their ids.
    pub fn zones_around(&self, position: Position, time: Millis) -> Vec<(Id, &Zone)> {
        let Some(index) = self.zone_index() else {
            return Vec::new();
        };
        let ids = index.around(position, |it| self.zone_in_force(it, time).is_some());
        (ids.into_iter())
            .filter_map(|id| Some((id, self.company.zones[&id].at(time)?)))
            .collect()
    }

    /// Those that need no confirmation, and lie on the straight line between two places outside
    /// them. Each comes with a place on that line that is in it.
    pub fn zones_between(&self, ends: [Position; 2], time: Millis) -> Vec<(Id, &Zone, Position)> {
        let Some(index) = self.zone_index() else {
            return Vec::new();
        };
        let is_wanted =
            |it| (self.zone_in_force(it, time)).is_some_and(|zone| zone.confirmation() == 0);
        let mut met = index.between(ends, is_wanted);
        for end in ends {
            if !met.is_empty() {
                let around = index.around(end, is_wanted);
                met.retain(|id, _| !around.contains(id));
            }
        }
        (met.into_iter())
            .filter_map(|(id, place)| Some((id, self.company.zones[&id].at(time)?, place)))
            .collect()
    }

    /// `None` if there are no zones.
    fn zone_index(&self) -> Option<&ZoneIndex> {
        let zones = &self.company.zones;
        let make = || {
            ZoneIndex::new(zones.iter().flat_map(|(&id, zone)| {
                zone.versions()
                    .map(move |(from, version)| ((id, from), &version.shape))
            }))
        };
        (!zones.is_empty()).then(|| self.company.zone_index.get_or_init(make))
    }

    /// The version that starts at `from`, if it holds at `time`.
    fn zone_in_force(&self, (id, from): (Id, Millis), time: Millis) -> Option<&Zone> {
        let zone = &self.company.zones[&id];
        let version = zone.at(from)?;
        zone.at(time).filter(|&it| std::ptr::eq(it, version))
    }
}
