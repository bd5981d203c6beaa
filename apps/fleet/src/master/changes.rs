//! Changes that must heed other things, whether a command, a route or a spreadsheet makes them.

use std::collections::HashMap;

use anyhow::Result;
use fleet_protocols::{Badge, Protocol, Settings};

use super::{Device, Driver, Edit, Id, NOBODY, Shift};
use crate::refusal::{Code, insist};
use crate::time::{ALWAYS, now};

/// Who has each of a company's badges.
pub struct BadgeBook(HashMap<Badge, String>);

impl BadgeBook {
    pub fn open(store: &Edit<'_>, company: Id) -> Result<Self> {
        let mut holders = HashMap::new();
        for (_, name, driver) in store.list::<Driver>(company, now())? {
            holders.extend(driver.badges.iter().map(|it| (Badge::of(it), name.clone())));
        }
        Ok(Self(holders))
    }

    /// Returns what to store for the driver of this name, unless another has one of the badges.
    pub fn assign(&mut self, driver: &str, badges: &[String]) -> Result<Vec<String>> {
        let badges = badges
            .iter()
            .map(|it| it.trim())
            .filter(|it| !it.is_empty());
        let mut assign = |badge: &str| {
            let holder = self
                .0
                .entry(Badge::of(badge))
                .or_insert_with(|| driver.trim().into());
            insist!(
                holder == driver.trim(),
                BadgeTaken,
                "{holder} has the badge {badge}; take it away there first"
            );
            Ok(badge.to_owned())
        };
        badges.map(&mut assign).collect()
    }
}

impl Edit<'_> {
    /// That of the vehicle that the device is in now.
    pub fn company_of_device(&self, device: Id) -> Result<Option<Id>> {
        let Some(Device { vehicle, .. }) = self.version(device, now())? else {
            return Ok(None);
        };
        Ok(self.describe(vehicle)?.map(|(company, _)| company))
    }

    /// Registers a device for one of a company's vehicles, or moves it there from another of them.
    /// It keeps its settings, unless some are given.
    pub fn fit_device(
        &self,
        company: Id,
        (protocol, identity): (Protocol, &str),
        vehicle: Id,
        settings: Option<&Settings>,
    ) -> Result<Id> {
        self.require_sink(company)?;
        let name = Device::checked_name(protocol, identity)?;
        let known = self.find::<Device>(NOBODY, &name)?;
        let owner = self.company_of_device(known.unwrap_or(NOBODY))?;
        insist!(
            owner.is_none_or(|it| it == company),
            DeviceTaken,
            "{name} is registered elsewhere; ask the operator"
        );
        self.set(NOBODY, &name, None, |it: &mut Device| {
            it.vehicle = vehicle;
            match settings {
                Some(settings) => it.settings = settings.clone(),
                // Those of an earlier owner are none of this one's business.
                None if owner.is_none() => it.settings = Settings::default(),
                None => {}
            }
            Ok(())
        })
    }

    /// Adds a shift, or replaces the one that its vehicle has with this start.
    pub fn set_shift(&self, company: Id, shift: &Shift) -> Result<Id> {
        let name = Shift::name(shift.vehicle, shift.start_time);
        self.set(company, &name, Some(ALWAYS), |it: &mut Shift| {
            it.clone_from(shift);
            Ok(())
        })
    }
}

impl Device {
    /// From an identity as the user wrote it.
    pub fn checked_name(protocol: Protocol, written: &str) -> Result<String> {
        let identity = protocol
            .identity(written)
            .map_err(|cause| Code::Invalid.because(cause))?;
        Ok(Self::name(protocol, &identity))
    }
}
