//! Event time: when tuples happened, and how far a stream has got. Nothing here reads a clock.

mod high_mark;
mod pack;
mod policy;
mod progress;
mod timestamp;
mod watermarks;

pub(crate) use high_mark::Reached;
pub(crate) use pack::{Pack, Rear};
pub use policy::WatermarkPolicy;
pub(crate) use progress::{Flow, Progress};
pub use timestamp::Time;
pub(crate) use timestamp::span_millis;
pub(crate) use watermarks::{EventTime, Reading, Watermarks};
