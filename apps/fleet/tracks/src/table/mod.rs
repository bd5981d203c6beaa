//! CSV, with a fix in each row.

mod cells;
mod header;
mod names;
mod rows;
mod units;

use std::borrow::Cow;
use std::ops::ControlFlow::{Break, Continue};

use fleet_protocols::{Badge, Fix, Millis, Position, rounded};

use crate::outcome::{Skipped, quoted};
use crate::quantity;
use crate::source::Source;
use crate::speed_check::SpeedCheck;
use crate::time::{self, TimeReader};
use crate::{Error, Field, Options};
use cells::Numbers;
use header::Header;
use names::Unit;
use rows::Row;
use units::Units;

/// Returns the notes.
pub fn read(
    source: &Source,
    options: &Options,
    each: &mut dyn FnMut(Fix),
) -> Result<Vec<String>, Error> {
    let header = Header::find(source, options)?;
    let mut notes = header.notes.clone();
    if header.place(Field::Lat).is_none() {
        notes.push(
            "no columns are known as `lat` and `lon`; if there are any, name them with --column"
                .into(),
        );
    }
    let mut table = Table {
        header: &header,
        units: Units::new(&header, options, &mut notes).map_err(|cause| source.error(cause))?,
        numbers: Numbers::new(header.delimiter),
        times: TimeReader::new(options),
    };
    if header.unit(Field::Time) == Some(Unit::Utc) {
        table.times.use_utc();
    }
    // A late row can settle the order of day and month for the early ones.
    rows::for_each(source, &header, |row| {
        let wants_more = time_text(&row).is_none_or(|text| table.times.preview(&text));
        Ok(if wants_more { Continue(()) } else { Break(()) })
    })?;

    let (mut has_fixes, mut untimed, mut check) =
        (false, Skipped::default(), SpeedCheck::default());
    rows::for_each(source, &header, |row| {
        if let Some(time) = table.time(&row)? {
            let fix = table.fix(&row, time)?;
            has_fixes = true;
            check.add(&fix);
            each(fix);
        } else {
            untimed.add(row.offset);
        }
        Ok(Continue(()))
    })?;
    if !has_fixes {
        return Err(source.error("no row below the header has a time"));
    } else if table.units.is_speed_assumed {
        notes.push(
            units::confirm_kmh(&header, check.verdict()).map_err(|cause| source.error(cause))?,
        );
    } else {
        notes.extend(check.doubt());
    }
    notes.extend(table.times.note());
    notes.extend(source.note(&untimed, "row", "with no time"));
    Ok(notes)
}

/// The time's cell, after the date's if it needs that.
fn time_text<'a>(row: &Row<'a>) -> Option<Cow<'a, str>> {
    let time = row.cell(Field::Time)?;
    Some(match row.cell(Field::Date) {
        Some(date) if !time::has_date(time) => [date, time].join(" ").into(),
        _ => time.into(),
    })
}

struct Table<'a> {
    header: &'a Header,
    units: Units,
    numbers: Numbers,
    times: TimeReader<'a>,
}

impl Table<'_> {
    fn time(&mut self, row: &Row) -> Result<Option<Millis>, String> {
        let Some(text) = time_text(row) else {
            return Ok(None);
        };
        self.times.read(&text).map(Some).map_err(|cause| {
            let [date, time] = [Field::Date, Field::Time].map(|field| self.header.name(field));
            let value = quoted(&text);
            match text {
                Cow::Borrowed(_) => format!("column {time} has {value}, which is {cause}"),
                Cow::Owned(_) => {
                    format!("columns {date} and {time} have {value}, which is {cause}")
                }
            }
        })
    }

    fn fix(&mut self, row: &Row, time: Millis) -> Result<Fix, String> {
        let Self { units, numbers, .. } = self;
        let mut fix = Fix {
            time,
            ..Fix::default()
        };
        if row.read(Field::Valid, cells::switch)? != Some(false) {
            let lat = row.read(Field::Lat, |cell| {
                quantity::latitude(numbers.degrees(cell, ['N', 'S'])?)
            })?;
            let lon = row.read(Field::Lon, |cell| {
                quantity::longitude(numbers.degrees(cell, ['E', 'W'])?)
            })?;
            fix.position = lat
                .zip(lon)
                .and_then(|(lat, lon)| Position::from_degrees(lat, lon));
        }
        let mut speed =
            |field, unit| row.read(field, |cell| quantity::speed(numbers.small(cell)?, unit));
        fix.speed = speed(Field::Speed, units.speed)?.flatten();
        fix.speed_limit = speed(Field::SpeedLimit, units.limit)?
            .flatten()
            .filter(|limit| limit.0 > 0);
        fix.heading = row
            .read(Field::Heading, |cell| {
                quantity::heading(numbers.small(cell.trim_end_matches('°'))?)
            })?
            .flatten();
        fix.altitude_m = row.read(Field::Altitude, |cell| {
            quantity::altitude(numbers.large(cell)? * units.altitude.metres())
        })?;
        fix.rpm = row.read(Field::Rpm, |cell| {
            rounded(numbers.large(cell)?).ok_or("not an engine's speed")
        })?;
        if let Some(unit) = units.odometer {
            fix.odometer_m = row.read(Field::Odometer, |cell| {
                rounded(numbers.large(cell)? * unit.metres())
                    .ok_or("not a distance from 0 to 4,294,967 km")
            })?;
        }
        fix.ignition = row.read(Field::Ignition, cells::switch)?;
        fix.badge = row.read(Field::Driver, |cell| match cell.contains('\u{fffd}') {
            true => Err("in another encoding; give the file's --encoding"),
            false => Ok(Badge::of(cell)),
        })?;
        Ok(fix)
    }
}
