//! Simulated vehicles, whose devices speak the real protocols over real sockets.
//!
//! [`roster`] says what the service must have registered, and [`run`] drives it all on one thread.
#![warn(missing_docs)]

mod clock;
mod device;
mod link;
mod options;
mod outbox;
mod road;
mod roster;
mod run;
mod summary;
mod timetable;
mod vehicle;
mod wire;

pub use options::Options;
pub use roster::{Member, roster};
pub use run::run;
pub use summary::Summary;
pub use vehicle::Vehicle;
pub use wire::Dialect;
