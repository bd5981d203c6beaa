//! A vehicle's fixes, as its device reported them.

use anyhow::Result;
use fleet_protocols::Speed;
use fleet_sheets::Cell;

use super::Archive;
use crate::analysis::Reading;
use crate::database::word;
use crate::master::Id;
use crate::records::{History, Period};
use crate::time::to_timestamp;

const HEADINGS: &str = "time lat lon speed_kmh heading altitude_m ignition rpm odometer_m fuel_used_ml \
    fuel_percent fuel_dl speed_limit_kmh alarms badge_hash is_late";

fn cells(&Reading { fix, is_late }: &Reading) -> [Cell; 16] {
    fn number(value: Option<impl Into<f64>>) -> Cell {
        value.map(Into::<f64>::into).into()
    }
    [
        Cell::Text(to_timestamp(fix.time).to_string()),
        number(fix.position.map(|it| it.lat_degrees())),
        number(fix.position.map(|it| it.lon_degrees())),
        number(fix.speed.map(Speed::kmh)),
        number(fix.heading),
        number(fix.altitude_m),
        number(fix.ignition),
        number(fix.rpm),
        number(fix.odometer_m),
        number(fix.fuel_used_ml),
        number(fix.fuel_percent),
        number(fix.fuel_dl),
        number(fix.speed_limit.map(Speed::kmh)),
        Cell::Text(Vec::from_iter(fix.alarms.iter().map(word)).join(" ")),
        (fix.badge).map_or(Cell::Empty, |it| Cell::Text(format!("{:#018x}", it.0))),
        number(Some(is_late)),
    ]
}

pub(super) fn write(history: &History, vehicle: Id, archive: &mut Archive<'_>) -> Result<()> {
    let headings = HEADINGS.split_whitespace();
    let mut csv = archive.start_table(&format!("fixes/{vehicle}"), headings)?;
    let mut from = Period(i64::MIN);
    while let Some(period) = history.period_from(vehicle, from)? {
        for reading in history.readings(vehicle, period)? {
            csv.push(&cells(&reading))?;
        }
        from = period.next();
    }
    csv.finish()?;
    Ok(())
}
