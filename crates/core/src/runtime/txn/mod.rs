//! Runs the transaction protocol: the services that carry out its actions, and each task's part.

mod applier;
mod coordinator;
mod follower;
mod gate;
mod heads;
mod lane;
mod opening;
mod participant;
mod relay;
mod suspicion;
mod watchman;

pub(super) use coordinator::{Decided, services};
pub(super) use follower::{Follower, has_last_order};
pub(super) use gate::Gate;
pub(crate) use gate::Mailbox;
pub(crate) use opening::{Opened, Persistence, directory_of, named_parts};
pub(super) use participant::Participant;
pub(super) use relay::signal_of;
pub(super) use suspicion::Suspicion;
use watchman::Watchman;
