//! The units of a table's columns, from their names and the options.

use fleet_protocols::SpeedUnit;

use super::header::Header;
use super::names::Unit;
use crate::speed_check::Verdict;
use crate::{Field, LengthUnit, Options};

pub struct Units {
    pub speed: SpeedUnit,
    /// Nothing states it, so the positions have to bear it out.
    pub is_speed_assumed: bool,
    pub limit: SpeedUnit,
    pub altitude: LengthUnit,
    /// `None` if nothing states it; then the column is not read.
    pub odometer: Option<LengthUnit>,
}

impl Units {
    pub fn new(
        header: &Header,
        options: &Options,
        notes: &mut Vec<String>,
    ) -> Result<Self, String> {
        let is_bare = |field| header.unit(field) == Some(Unit::Unstated);
        let of_speed = |field| match header.unit(field)? {
            Unit::Speed(unit) => Some(unit),
            _ => options.speed_unit,
        };
        let of_length = |field| match header.unit(field)? {
            Unit::Length(unit) => Some(unit),
            _ => None,
        };
        let (speed, limit) = (of_speed(Field::Speed), of_speed(Field::SpeedLimit));
        let [speed_name, limit_name] =
            [Field::Speed, Field::SpeedLimit].map(|field| header.name(field));
        let has_speed = header.place(Field::Speed).is_some();
        if !has_speed {
            notes.push(
                "no column is known as `speed`; if there is one, give --column speed=HEADER".into(),
            );
        } else if options.speed_unit.is_some_and(|unit| speed != Some(unit))
            && !is_bare(Field::SpeedLimit)
        {
            return Err(format!(
                "column {speed_name} names another unit than --speed-unit does"
            ));
        }
        if is_bare(Field::SpeedLimit) && limit.is_none() {
            if !has_speed {
                return Err(format!("column {limit_name} names no unit; {GIVE_UNIT}"));
            }
            notes.push(format!(
                "column {limit_name} is taken in the unit of {speed_name}"
            ));
        }
        let odometer = of_length(Field::Odometer).or(options.odometer_unit);
        if is_bare(Field::Odometer) && odometer.is_none() {
            let name = header.name(Field::Odometer);
            notes.push(format!(
                "column {name} names no unit, and is not read; give --odometer-unit"
            ));
        }
        Ok(Self {
            speed: speed.unwrap_or(SpeedUnit::Kmh),
            is_speed_assumed: has_speed && speed.is_none(),
            limit: limit.or(speed).unwrap_or(SpeedUnit::Kmh),
            altitude: of_length(Field::Altitude).unwrap_or(LengthUnit::M),
            odometer,
        })
    }
}

const GIVE_UNIT: &str = "give --speed-unit kmh, mph, knots or mps";

/// The note on speeds that were taken as km/h, or why they cannot be.
pub fn confirm_kmh(header: &Header, verdict: Verdict) -> Result<String, String> {
    let column = format!("column {} names no unit", header.name(Field::Speed));
    match verdict {
        Verdict::Agrees => Ok(format!(
            "{column}, and is taken as km/h, which agrees with the positions"
        )),
        Verdict::TooLittleMovement => Err(format!(
            "{column}, and the positions are too few to show it; {GIVE_UNIT}"
        )),
        Verdict::Differs(ratio) => Err(format!(
            "{column}, and is not in km/h: the distances between the fixes are {ratio:.2} times \
             as long (mph would give 1.61, knots 1.85 and m/s 3.6); {GIVE_UNIT}"
        )),
    }
}
