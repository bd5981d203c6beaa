//! One version of each kind of thing. They are stored as JSON, so a new field needs a default.

use anyhow::Result;
use fleet_protocols::{Protocol, Settings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Calendar, Shape, Thresholds, Tiles};
use crate::refusal::{checked_name, insist};
use crate::time::Millis;

/// No two things have the same, even if they are of different kinds.
pub type Id = u32;

/// Where an id is called for and there is none. Unlike a null, it can be part of a key.
pub const NOBODY: Id = 0;

const FEWEST_KEPT_DAYS: u32 = 31;
const MOST_BADGES: usize = 20;

pub trait Entity: Clone + Default + PartialEq + Serialize + DeserializeOwned {
    const KIND: &str;

    /// Whether its first version holds by default for all the past too, so that back-fill finds it. The others
    /// start when they are made, as that leaves past records as they are.
    const HAS_ALWAYS_BEEN: bool = true;

    /// Refuses a version that must not be stored.
    fn check(&self) -> Result<()>;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Company {
    #[serde(flatten)]
    pub calendar: Calendar,
    pub thresholds: Thresholds,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tiles: Option<Tiles>,
    /// Its fixes and records are removed after so many working days.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_days: Option<u32>,
}

/// Its thresholds go before the company's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub thresholds: Thresholds,
}

/// Its thresholds go before its class's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vehicle {
    pub class: Id,
    /// For finding it, such as its depot. It has no effect on the records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    pub thresholds: Thresholds,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub vehicle: Id,
    #[serde(flatten)]
    pub settings: Settings,
}

impl Device {
    /// The name under which it is stored. `identity` is in its protocol's one spelling.
    pub fn name(protocol: Protocol, identity: &str) -> String {
        format!("{protocol}:{identity}")
    }

    /// The protocol and the identity in such a name.
    pub fn parts(name: &str) -> (&str, &str) {
        name.split_once(':').unwrap_or(("", name))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Driver {
    /// Keys, cards or ids, as devices report them.
    pub badges: Vec<String>,
}

/// It lasts until its end, or until the vehicle's next shift starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shift {
    pub vehicle: Id,
    pub driver: Id,
    pub start_time: Millis,
    pub end_time: Option<Millis>,
}

impl Shift {
    /// The name under which it is stored.
    pub fn name(vehicle: Id, start: Millis) -> String {
        format!("{vehicle}@{start}")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Zone {
    pub shape: Shape,
    /// Whether to be in it is a violation, and not just a visit.
    pub is_danger: bool,
    /// In km/h.
    pub speed_limit: Option<f64>,
    /// For how many seconds a vehicle must stay in, or out, for that to count.
    pub confirm_s: Option<u32>,
}

impl Zone {
    pub fn confirmation(&self) -> Millis {
        let usual = if self.is_danger { 0 } else { 60 };
        Millis::from(self.confirm_s.unwrap_or(usual)) * crate::time::SECOND
    }
}

impl Entity for Company {
    const KIND: &str = "company";

    fn check(&self) -> Result<()> {
        insist!(
            self.keep_days.is_none_or(|days| days >= FEWEST_KEPT_DAYS),
            Invalid,
            "records are kept for at least {FEWEST_KEPT_DAYS} days"
        );
        self.tiles.iter().try_for_each(Tiles::check)?;
        self.thresholds.check()
    }
}

impl Entity for Class {
    const KIND: &str = "class";

    fn check(&self) -> Result<()> {
        self.thresholds.check()
    }
}

impl Entity for Vehicle {
    const KIND: &str = "vehicle";

    fn check(&self) -> Result<()> {
        self.group
            .iter()
            .try_for_each(|it| checked_name("a group's name", it).map(drop))?;
        self.thresholds.check()
    }
}

impl Entity for Device {
    const KIND: &str = "device";

    fn check(&self) -> Result<()> {
        let model = self.settings.model.as_deref().filter(|it| !it.is_empty());
        model.map_or(Ok(()), |it| checked_name("a model's name", it).map(drop))
    }
}

impl Entity for Shift {
    const KIND: &str = "shift";

    fn check(&self) -> Result<()> {
        insist!(
            self.end_time.is_none_or(|end| end > self.start_time),
            Invalid,
            "a shift must end after its start"
        );
        Ok(())
    }
}

impl Entity for Driver {
    const KIND: &str = "driver";
    const HAS_ALWAYS_BEEN: bool = false;

    fn check(&self) -> Result<()> {
        insist!(
            self.badges.len() <= MOST_BADGES,
            Invalid,
            "a driver may have {MOST_BADGES} badges"
        );
        self.badges
            .iter()
            .try_for_each(|it| checked_name("a badge", it).map(drop))
    }
}

impl Entity for Zone {
    const KIND: &str = "zone";
    const HAS_ALWAYS_BEEN: bool = false;

    fn check(&self) -> Result<()> {
        insist!(
            self.speed_limit.is_none_or(|kmh| kmh > 0.0),
            Invalid,
            "a zone's speed limit must be above 0"
        );
        self.shape.check()
    }
}
