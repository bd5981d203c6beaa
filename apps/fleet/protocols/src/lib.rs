//! What vehicles' devices say, and what they are told. Nothing here does I/O or reads a clock.
//!
//! A [`Dialogue`] does only what a reply needs: it frames, checks and hands over payloads for the
//! raw log. [`decode`] reads those later, by the device's [`Settings`].
#![warn(missing_docs)]

mod clock;
mod describe;
mod description;
mod dialogue;
mod fix;
pub mod jt808;
mod malformed;
mod navigation;
pub mod osmand;
mod protocol;
mod reader;
mod settings;
pub mod teltonika;

pub use describe::describe;
pub use dialogue::{Dialogue, Gate, MOST_FRAME_BYTES};
pub use fix::{Alarm, Alarms, Badge, Fix, Millis, Position, Speed, distance_m};
pub use malformed::Malformed;
pub use navigation::rounded;
pub use protocol::{Format, Protocol};
pub use settings::{Settings, SpeedUnit, parse_time_zone, time_zone_text};

/// Adds a payload's fixes, in its order. A fix without a time of its own gets `received`.
///
/// After an error, `fixes` has all that could be read: a record with an impossible time costs only
/// itself, and one that is cut short costs the rest.
pub fn decode(
    format: Format,
    payload: &[u8],
    settings: &Settings,
    received: Millis,
    fixes: &mut Vec<Fix>,
) -> Result<(), Malformed> {
    match format {
        Format::Heartbeat => Ok(()),
        Format::Teltonika => teltonika::decode(payload, settings, fixes),
        Format::Jt808 => jt808::decode(payload, settings, received, fixes),
        Format::OsmandQuery | Format::OsmandJson => {
            osmand::decode(format, payload, settings, received, fixes)
        }
    }
}
