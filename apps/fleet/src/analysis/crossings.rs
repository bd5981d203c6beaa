//! Zones that a vehicle has passed through between two fixes.

use fleet_protocols::{Position, distance_m};

use super::fold::Span;
use super::rules::Moment;
use super::{Activity, Kind, Violation};
use crate::master::Profile;
use crate::time::{HOUR, MINUTE, Millis};

/// A straight line is taken for the way only over so long, and only if the speeds add up to little
/// more than its length. Or a road that goes round a zone would count.
const LONGEST: Millis = 2 * MINUTE;
const MOST_DETOUR: f64 = 1.1;
/// Fixes that lie closer than their error say all that can be known.
const SHORTEST_M: f64 = 20.0;

/// Each is over. `ends` are the believed positions of the span's own two fixes.
pub(super) fn crossings(
    ends: [Position; 2],
    span: &Span,
    moment: &Moment<'_>,
    profile: &Profile,
) -> Vec<Violation> {
    let length = span.end - span.start;
    if span.activity != Activity::Driving || !(1..=LONGEST).contains(&length) {
        return Vec::new();
    }
    let speeds = span.kmh.zip(moment.step.kmh);
    let kmh = speeds.map(|(before, after)| f64::midpoint(before, after));
    let line_m = span.distance_m;
    let driven_m = kmh.map_or(line_m, |kmh| 1000.0 * kmh * length as f64 / HOUR as f64);
    if line_m < SHORTEST_M || driven_m > MOST_DETOUR * line_m {
        return Vec::new();
    }
    let zones = profile.zones_between(ends, span.end).into_iter();
    let crossing = zones.map(|(id, zone, place)| {
        let share = distance_m(ends[0], place) / distance_m(ends[0], ends[1]);
        Violation {
            kind: Kind::of_zone(zone),
            zone: id,
            driver: span.driver,
            start: span.start + ((share * length as f64).round() as Millis).clamp(1, length),
            end: span.end,
            place: Some(place),
            peak: kmh,
            limit: None,
            is_ongoing: false,
            is_late: moment.reading.is_late,
        }
    });
    crossing.collect()
}
