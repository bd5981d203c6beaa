//! A topology as plain data: components, the streams between them, and the rules that they obey.

mod backoff;
mod error;
mod failure;
mod graph;
mod ids;
mod locality;
mod settings;
mod timing;

pub use backoff::Backoff;
pub use error::{Error, TopologyError};
pub use failure::{Failure, catch_panics};
pub(crate) use failure::{Fault, PANIC_LIMIT};
pub use graph::Role;
pub(crate) use graph::{Component, Graph, ImportCheck, MOST_PENDING, Subscription};
pub use ids::{StreamId, TaskId};
pub use locality::Locality;
pub use settings::Guarantee;
pub(crate) use settings::{Settings, StatePlace};
pub(crate) use timing::{Outlook, Timing};
