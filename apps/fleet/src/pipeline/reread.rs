//! What a device's messages give, now that its past has been corrected.
//!
//! Nothing says how each was read when it came. So all is retracted that any version of the device
//! would have made of it, but for what is right. That can be done again after a failure.

use std::collections::{BTreeMap, BTreeSet};

use fleet_protocols::{Fix, Format, Settings};

use super::decode::{FURTHEST_AHEAD, vehicle_at, vet_time};
use crate::analysis::Reading;
use crate::master::{Dated, Device, Id, NOBODY, Snapshot, Version};
use crate::raw_log::{Content, Item};
use crate::time::{Millis, NEVER};

/// The fixes that a vehicle is to lose, and those that it is to have. Both are in order.
pub struct Correction {
    pub wrong: Vec<Reading>,
    pub right: Vec<Reading>,
}

pub struct Rereading<'a> {
    device: Id,
    master: &'a Snapshot,
    /// All that it has ever had.
    settings: Vec<Settings>,
    /// Those of its present company that it has been in.
    pub vehicles: BTreeSet<Id>,
    /// What was received before this has no fix that the change concerns.
    pub since: Millis,
    /// How many messages it has read, and when the first was received.
    pub messages: usize,
    pub first: Option<Millis>,
    possible: BTreeSet<Fix>,
    right: BTreeSet<(Id, Fix)>,
}

/// What cannot be read has been reported when it came.
fn fixes(format: Format, item: &Item<'_>, settings: &Settings) -> impl Iterator<Item = Fix> {
    let mut fixes = Vec::new();
    _ = fleet_protocols::decode(format, item.payload, settings, item.received, &mut fixes);
    fixes.into_iter().filter_map(|fix| {
        let time = vet_time(fix.time, item.received).ok()?;
        Some(Fix { time, ..fix })
    })
}

impl<'a> Rereading<'a> {
    /// For a change that holds `from` a time on. `versions` are all that have been made.
    pub fn new(
        device: Id,
        versions: &[Version<Device>],
        from: Millis,
        master: &'a Snapshot,
    ) -> Self {
        // What it has sent for an earlier owner is neither taken from that one, nor shown to this.
        let owner_of = |it: &Version<Device>| master.company_of(it.value.vehicle);
        let (mut owner, mut owned_since, mut earlier) = (None, NEVER, Dated::default());
        for version in versions {
            // New settings for an earlier owner's time do not give the device back to that one.
            let former = earlier.nearest(version.from).copied().and_then(owner_of);
            earlier.set(version.from, Some(version));
            if ![owner, former].contains(&owner_of(version)) {
                owner = owner_of(version);
                owned_since = owner.map_or(NEVER, |_| version.made);
            }
        }
        let own = (versions.iter()).filter(|it| it.made >= owned_since && owner_of(it) == owner);
        let mut settings = Vec::from_iter(versions.iter().map(|it| it.value.settings.clone()));
        settings.dedup();
        Self {
            device,
            master,
            settings,
            vehicles: own.map(|it| it.value.vehicle).collect(),
            since: owned_since.max(from - FURTHEST_AHEAD),
            messages: 0,
            first: None,
            possible: BTreeSet::new(),
            right: BTreeSet::new(),
        }
    }

    /// It passes over all but the device's messages.
    pub fn add(&mut self, item: &Item<'_>) {
        let (Content::Message(format), received) = (item.content, item.received) else {
            return;
        };
        if item.subject != self.device || received < self.since {
            return;
        }
        self.messages += 1;
        self.first = Some(self.first.map_or(received, |it| it.min(received)));
        for settings in &self.settings {
            self.possible.extend(fixes(format, item, settings));
        }
        // One that counts as removed by then may still have sent fixes from before.
        let device = self.master.device(self.device, received);
        let current = device.map_or(NOBODY, |it| it.vehicle);
        if let Some(settings) = device.map(|it| &it.settings).or(self.settings.last()) {
            let placed = fixes(format, item, settings).filter_map(|fix| {
                let vehicle = vehicle_at(fix.time, self.device, current, self.master);
                Some((vehicle.ok()?, fix))
            });
            self.right.extend(placed);
        }
    }

    /// For each vehicle that has any.
    pub fn corrections(&self) -> BTreeMap<Id, Correction> {
        if self.possible.is_empty() {
            return BTreeMap::new();
        }
        let correction = |&vehicle: &Id| {
            let (right, wrong) = (self.possible.iter())
                .map(|&fix| Reading { fix, is_late: true })
                .partition(|it| self.right.contains(&(vehicle, it.fix)));
            (vehicle, Correction { wrong, right })
        };
        self.vehicles.iter().map(correction).collect()
    }
}
