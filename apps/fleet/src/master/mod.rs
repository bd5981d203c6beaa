//! Master data: companies, vehicles and their classes, devices, drivers, shifts and zones.
//!
//! It is stored as a log of revisions, each in force from a date, and held whole in memory.

mod calendar;
mod changes;
mod dated;
mod follower;
mod installation;
mod model;
mod private;
mod profile;
mod removal;
mod snapshot;
mod store;
mod thresholds;
mod tiles;
mod zones;

pub use calendar::{Calendar, Date, When};
pub use changes::BadgeBook;
pub use dated::Dated;
pub use follower::{Master, SEEN_AFTER};
pub use model::{Class, Company, Device, Driver, Entity, Id, NOBODY, Shift, Vehicle, Zone};
pub use private::PrivateDatabase;
pub use profile::Profile;
pub use removal::Removal;
pub use snapshot::{Snapshot, Stale};
pub use store::{Edit, Store, Version};
pub use thresholds::{DrivingRules, Limits, Thresholds};
pub use tiles::Tiles;
pub use zones::Shape;
