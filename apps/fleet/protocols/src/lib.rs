//! What vehicles' devices say, and what they are told. Nothing here does I/O or reads a clock.
#![warn(missing_docs)]

mod dialogue;
mod fix;
mod malformed;
mod protocol;
mod settings;

pub use dialogue::{Dialogue, Gate, MOST_FRAME_BYTES};
pub use fix::{Alarm, Alarms, Badge, Fix, Millis, Position, Speed};
pub use malformed::Malformed;
pub use protocol::{Format, Protocol};
pub use settings::{Settings, SpeedUnit, parse_time_zone, time_zone_text};
