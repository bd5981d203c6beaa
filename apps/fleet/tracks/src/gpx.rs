//! GPX 1.0 and 1.1.

use fleet_protocols::{Fix, Millis, Position, SpeedUnit};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::outcome::{Skipped, quoted};
use crate::source::Source;
use crate::speed_check::SpeedCheck;
use crate::time::TimeReader;
use crate::{Error, Options, quantity};

/// In order of preference: a file's fixes are the points of the first kind that it has.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Track,
    Route,
    Waypoint,
}

#[derive(Default)]
struct Tally {
    timed: u64,
    untimed: Skipped,
}

/// Returns the notes.
pub fn read(
    source: &Source,
    options: &Options,
    each: &mut dyn FnMut(Fix),
) -> Result<Vec<String>, Error> {
    let mut check = SpeedCheck::default();
    let mut give = |fix| {
        check.add(&fix);
        each(fix);
    };
    let (mut tally, mut times) = (Tally::default(), TimeReader::new(options));
    let unit = options.speed_unit.unwrap_or(SpeedUnit::Mps);
    let mut notes = Vec::new();
    for kind in [Kind::Track, Kind::Route, Kind::Waypoint] {
        read_points(
            source,
            kind,
            unit,
            &mut times,
            &mut |offset, fix| match fix {
                Some(fix) => {
                    tally.timed += 1;
                    give(fix);
                }
                None => tally.untimed.add(offset),
            },
        )?;
        if tally.timed > 0 && kind != Kind::Track {
            let points = if kind == Kind::Route {
                "route points"
            } else {
                "waypoints"
            };
            notes.push(format!("the file has no track, so its {points} are read"));
        }
        if tally.timed > 0 || (kind == Kind::Track && tally.untimed.count > 0) {
            break;
        }
    }
    match (tally.timed, tally.untimed.count) {
        (0, 0) => {
            return Err(source.error("the file has no track points, route points or waypoints"));
        }
        (0, _) => {
            return Err(source.error("no point has a <time>, so this is no record of a drive"));
        }
        _ => {}
    }
    notes.extend(source.note(&tally.untimed, "point", "with no time"));
    notes.extend(times.note());
    notes.extend(check.doubt());
    Ok(notes)
}

/// Calls `each` with every point's offset and, if it has a time, its fix.
fn read_points(
    source: &Source,
    kind: Kind,
    unit: SpeedUnit,
    times: &mut TimeReader,
    each: &mut dyn FnMut(u64, Option<Fix>),
) -> Result<(), Error> {
    let element = match kind {
        Kind::Track => "trkpt",
        Kind::Route => "rtept",
        Kind::Waypoint => "wpt",
    };
    let mut reader = Reader::from_reader(source.open()?);
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut text) = (Vec::new(), String::new());
    let (mut depth, mut is_gpx, mut point) = (0_usize, false, None::<Point>);
    let not_gpx = || source.unrecognised("this is not GPX: it does not start with a <gpx> element");
    loop {
        buffer.clear();
        let offset = reader.buffer_position();
        let here = |cause| source.error_at(offset, cause);
        match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(tag)) => {
                let name = tag.local_name().into_inner();
                if depth == 0 && name != "gpx" {
                    return Err(not_gpx());
                } else if name == element && point.is_none() {
                    point = Some(Point::new(&tag, offset, depth).map_err(here)?);
                }
                (depth, is_gpx) = (depth + 1, true);
                text.clear();
            }
            Ok(Event::End(tag)) => {
                depth = depth.saturating_sub(1);
                if let Some(point) = point.take_if(|point| point.depth == depth) {
                    each(point.offset, point.finish());
                } else if let Some(point) = &mut point
                    && !text.trim().is_empty()
                {
                    let (name, value) = (tag.local_name().into_inner(), text.trim());
                    point
                        .set(name, value, depth, unit, times)
                        .map_err(|cause| {
                            here(format!("<{name}> has {}, which is {cause}", quoted(value)))
                        })?;
                }
                text.clear();
            }
            Ok(Event::Text(part)) => text.push_str(&part),
            Ok(Event::CData(part)) => text.push_str(&part),
            // No named entity belongs in a number or a time.
            Ok(Event::GeneralRef(part)) => {
                text.push(part.resolve_char_ref().ok().flatten().unwrap_or('&'))
            }
            Ok(Event::Eof) | Err(_) if !is_gpx => return Err(not_gpx()),
            Ok(Event::Eof) if depth > 0 => {
                return Err(here("the file is cut off before </gpx>".into()));
            }
            Ok(Event::Eof) => return Ok(()),
            Ok(_) => {}
            Err(error) => return Err(here(format!("the XML is broken: {error}"))),
        }
    }
}

/// One whose end tag is yet to come.
struct Point {
    offset: u64,
    depth: usize,
    time: Option<Millis>,
    is_void: bool,
    fix: Fix,
}

impl Point {
    fn new(tag: &BytesStart, offset: u64, depth: usize) -> Result<Self, String> {
        let degrees = |name, check: fn(f64) -> quantity::Checked<f64>| {
            let value = match tag.try_get_attribute(name) {
                Ok(Some(attribute)) => attribute.value,
                Ok(None) => return Err(format!("the point has no `{name}`")),
                Err(error) => return Err(format!("the XML is broken: {error}")),
            };
            let degrees = quantity::number(value.trim()).and_then(check);
            degrees.map_err(|cause| format!("`{name}` has {}, which is {cause}", quoted(&value)))
        };
        let (lat, lon) = (
            degrees("lat", quantity::latitude)?,
            degrees("lon", quantity::longitude)?,
        );
        let fix = Fix {
            position: Position::from_degrees(lat, lon),
            ..Fix::default()
        };
        Ok(Self {
            offset,
            depth,
            time: None,
            is_void: fix.position.is_none(),
            fix,
        })
    }

    /// Speed and course count at any depth: GPX 1.1 has them only in extensions, of many makers.
    fn set(
        &mut self,
        name: &str,
        value: &str,
        depth: usize,
        unit: SpeedUnit,
        times: &mut TimeReader,
    ) -> Result<(), String> {
        let (fix, is_child) = (&mut self.fix, depth == self.depth + 1);
        let number = || quantity::number(value);
        match name {
            "time" if is_child => self.time = Some(times.read(value)?),
            "fix" if is_child => self.is_void |= value == "none",
            _ if value == "NaN" => {}
            "ele" if is_child => fix.altitude_m = Some(quantity::altitude(number()?)?),
            "speed" | "Speed" if fix.speed.is_none() => {
                fix.speed = quantity::speed(number()?, unit)?
            }
            "course" | "bearing" | "heading" if fix.heading.is_none() => {
                fix.heading = quantity::heading(number()?)?
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&self) -> Option<Fix> {
        let known = if self.is_void {
            Fix::default()
        } else {
            self.fix
        };
        Some(Fix {
            time: self.time?,
            ..known
        })
    }
}
