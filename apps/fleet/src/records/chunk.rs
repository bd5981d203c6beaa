//! Fixes in a few bytes each.
//!
//! After a version byte, each fix is a mask of the fields that differ from what the fixes before it
//! predict, and then those differences, all as postcard's variable-length integers.

use anyhow::{Context, Result, ensure};
use fleet_protocols::{Alarms, Badge, Fix, Position, Speed};
use rainband::kit::Bytes;
use serde::{Deserialize, Serialize};

use crate::analysis::Reading;

const VERSION: u8 = 1;
const FIELDS: usize = 16;
/// So many fields at the front go on as they have gone. The others are expected to stay.
const TRENDING: usize = 4;

/// One that is `None` is stored as what was predicted, which costs nothing.
type Fields = [Option<i64>; FIELDS];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Chunk(Bytes);

/// Those that change most come first, where the mask's first byte has them.
fn spread(&Reading { fix, is_late }: &Reading) -> Fields {
    [
        Some(fix.time),
        fix.position.map(|it| it.lat.into()),
        fix.position.map(|it| it.lon.into()),
        fix.odometer_m.map(i64::from),
        fix.speed.map(|it| it.0.into()),
        fix.heading.map(i64::from),
        fix.rpm.map(i64::from),
        fix.altitude_m.map(i64::from),
        fix.fuel_used_ml.map(i64::from),
        fix.fuel_percent.map(i64::from),
        fix.fuel_dl.map(i64::from),
        fix.ignition.map(i64::from),
        fix.speed_limit.map(|it| it.0.into()),
        Some(fix.alarms.0.into()),
        fix.badge.map(|it| it.0 as i64),
        Some(is_late.into()),
    ]
}

fn gather(fields: Fields) -> Reading {
    let [
        time,
        lat,
        lon,
        odometer,
        speed,
        heading,
        rpm,
        altitude,
        used,
        percent,
        level,
        ignition,
        limit,
        alarms,
        badge,
        is_late,
    ] = fields;
    let fix = Fix {
        time: time.unwrap_or(0),
        position: lat.zip(lon).map(|(lat, lon)| Position {
            lat: lat as i32,
            lon: lon as i32,
        }),
        speed: speed.map(|it| Speed(it as u16)),
        heading: heading.map(|it| it as u16),
        altitude_m: altitude.map(|it| it as i16),
        ignition: ignition.map(|it| it != 0),
        rpm: rpm.map(|it| it as u16),
        odometer_m: odometer.map(|it| it as u32),
        fuel_used_ml: used.map(|it| it as u32),
        fuel_percent: percent.map(|it| it as u8),
        fuel_dl: level.map(|it| it as u16),
        speed_limit: limit.map(|it| Speed(it as u16)),
        alarms: Alarms(alarms.unwrap_or(0) as u32),
        badge: badge.map(|it| Badge(it as u64)),
    };
    Reading {
        fix,
        is_late: is_late == Some(1),
    }
}

/// Of the fields, and after them the bits of those that are there.
#[derive(Default)]
struct Prediction {
    last: [i64; FIELDS + 1],
    trend: [i64; TRENDING],
}

impl Prediction {
    fn of(&self, field: usize) -> i64 {
        self.last[field].wrapping_add(self.trend.get(field).copied().unwrap_or(0))
    }

    fn learn(&mut self, field: usize, value: i64) {
        let last = std::mem::replace(&mut self.last[field], value);
        if let Some(trend) = self.trend.get_mut(field) {
            *trend = if last == 0 {
                0
            } else {
                value.wrapping_sub(last)
            };
        }
    }
}

fn put(number: &impl Serialize, bytes: &mut Vec<u8>) {
    postcard::to_extend(number, bytes).expect("a `Vec` takes any number");
}

fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T> {
    let number;
    (number, *bytes) = postcard::take_from_bytes(bytes)
        .ok()
        .context("a chunk of fixes is damaged")?;
    Ok(number)
}

impl Chunk {
    pub fn pack(readings: &[Reading]) -> Self {
        let mut bytes = Vec::with_capacity(48 + 10 * readings.len());
        bytes.push(VERSION);
        let mut prediction = Prediction::default();
        for reading in readings {
            let fields = spread(reading);
            let present = fields
                .iter()
                .rfold(0, |bits, field| bits << 1 | i64::from(field.is_some()));
            let (mut errors, mut mask) = ([0; FIELDS + 1], 0_u32);
            for (at, field) in fields.into_iter().chain([Some(present)]).enumerate() {
                let value = field.unwrap_or(prediction.of(at));
                errors[at] = value.wrapping_sub(prediction.of(at));
                mask |= u32::from(errors[at] != 0) << at;
                prediction.learn(at, value);
            }
            put(&mask, &mut bytes);
            errors
                .iter()
                .filter(|&&error| error != 0)
                .for_each(|error| put(error, &mut bytes));
        }
        Self(bytes.into())
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Adds its fixes.
    pub fn unpack(&self, readings: &mut Vec<Reading>) -> Result<()> {
        let (mut bytes, mut prediction) = (self.as_bytes(), Prediction::default());
        let version: u8 = take(&mut bytes)?;
        ensure!(
            version == VERSION,
            "a chunk of fixes has version {version}, and this build reads {VERSION}"
        );
        while !bytes.is_empty() {
            let mask: u32 = take(&mut bytes)?;
            for at in 0..=FIELDS {
                let error = if mask & 1 << at == 0 {
                    0
                } else {
                    take(&mut bytes)?
                };
                prediction.learn(at, prediction.of(at).wrapping_add(error));
            }
            let values = prediction.last;
            readings.push(gather(std::array::from_fn(|at| {
                (values[FIELDS] & 1 << at != 0).then_some(values[at])
            })));
        }
        Ok(())
    }
}
