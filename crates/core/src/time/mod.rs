//! Event time: when tuples happened, and how far a stream has got. Nothing here reads a clock.

mod foresight;
mod high_mark;
mod pack;
mod policy;
mod progress;
mod sorting;
mod timestamp;
mod watermarks;

pub(crate) use foresight::Floors;
pub(crate) use high_mark::Reached;
pub(crate) use pack::{Pack, Rear};
pub use policy::WatermarkPolicy;
pub(crate) use progress::{Flow, Progress};
pub(crate) use sorting::Sorting;
pub use timestamp::Time;
pub(crate) use timestamp::span_millis;
pub(crate) use watermarks::{EventTime, Reading, Watermarks};
