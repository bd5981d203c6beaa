//! Runs the transaction protocol: the services that carry out its actions, and each task's part.

mod applier;
mod coordinator;
mod gate;
mod heads;
mod lane;
mod opening;
mod participant;
mod suspicion;

pub(super) use coordinator::{Decided, services};
pub(super) use gate::Gate;
pub(crate) use gate::Mailbox;
pub(crate) use opening::{Opened, Persistence, directory_of, named_parts};
pub(super) use participant::Participant;
pub(super) use suspicion::Suspicion;
