//! What vehicles' devices say, and what they are told. Nothing here does I/O or reads a clock.
#![warn(missing_docs)]

mod fix;

pub use fix::{Alarm, Alarms, Badge, Fix, Millis, Position, Speed};
