//! Runs a topology: the component traits, the tasks that call them, and what lies between.

pub(crate) mod apart;
pub(crate) mod bolt;
mod context;
mod dead_letters;
pub(crate) mod desk;
pub(crate) mod exchange;
mod generation;
mod memo;
mod memory;
pub(crate) mod probe;
pub(crate) mod remote;
pub(crate) mod replicas;
mod run;
mod running;
pub(crate) mod scheduler;
mod setup;
mod signals;
pub(crate) mod sink;
pub(crate) mod source;
pub(crate) mod spout;
mod task;
pub(crate) mod txn;

pub use context::Context;
pub use dead_letters::{DeadLetter, Held};
pub(crate) use dead_letters::{Rejector, replayed, to_json};
pub use desk::{CallError, PendingCall};
pub(crate) use generation::{Build, Generation};
pub use memo::Memo;
pub(crate) use run::{Fittings, Gauge, Run};
pub use running::{Control, Running};
pub(crate) use setup::COMPONENTS;
pub use setup::Setup;
pub(crate) use task::Worker;
