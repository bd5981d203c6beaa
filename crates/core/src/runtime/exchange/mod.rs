//! How tuples get from one task to the next.
//!
//! A component's emits gather in a [`Stage`]. Between calls, its [`Outputs`] hand them as one
//! *lot* to a [`Route`] for each reader, which deals them out to one [`Channel`] per task.
//! Dispatch is dynamic once for a lot, and static within it.

mod batch;
mod channel;
mod far;
mod grouping;
mod inbox;
mod link;
mod outputs;
mod route;
mod scatter;
mod shuffle;
mod stage;
mod stream;
mod tally;

pub(crate) use batch::{Batch, push};
pub(crate) use channel::{Channel, Valve};
pub(crate) use far::Far;
pub(crate) use grouping::{Grouping, HashKeys, KeyFn, ShowKey};
pub(crate) use inbox::{Arrival, Inbox};
pub(crate) use outputs::{Outputs, Room};
pub(crate) use route::Route;
pub(crate) use stage::{Extra, Mark, Stage};
pub(crate) use stream::{AnyStream, OutStream, Strand};
pub(crate) use tally::Tally;
