//! Frames as JSON, for people.

use serde_json::{Value, json};

use crate::description::Description;
use crate::{Malformed, Protocol, Settings, jt808, osmand, teltonika};

/// Describes whole frames as they are on the wire, one or several, as
/// `{"frames": [{"kind", …}], "records": [{"time", "lat", "lon", "speed_kmh", "valid", …}]}`.
///
/// For OsmAnd, a frame is a request's target or body.
pub fn describe(
    protocol: Protocol,
    frames: &[u8],
    settings: &Settings,
) -> Result<Value, Malformed> {
    if frames.is_empty() {
        return Err(Malformed::new("there is no frame to decode"));
    }
    let mut description = Description::default();
    match protocol {
        Protocol::Teltonika => teltonika::describe(frames, settings, &mut description),
        Protocol::Jt808 => jt808::describe(frames, settings, &mut description),
        Protocol::Osmand => osmand::describe(frames, settings, &mut description),
    }?;
    Ok(json!({"frames": description.frames, "records": description.records}))
}
