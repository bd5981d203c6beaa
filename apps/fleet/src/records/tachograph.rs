//! Speed, distance and time at every fix.

use std::ops::Range;

use anyhow::Result;
use serde::Serialize;

use super::{History, Period};
use crate::analysis::Activity;
use crate::master::{Id, Profile};
use crate::time::{Millis, Moment};

#[derive(Serialize)]
pub struct Point {
    pub time: Moment,
    pub speed_kmh: Option<f64>,
    pub distance_km: f64,
    pub rpm: Option<u16>,
    pub lat: Option<f64>,
    pub lon: Option<f64>,
    pub activity: Activity,
}

impl History {
    /// The distance counts from the first fix in the range.
    pub fn tachograph(
        &self,
        vehicle: Id,
        profile: &Profile,
        times: &Range<Millis>,
    ) -> Result<Vec<Point>> {
        let mut period = Period::of(vehicle, times.start);
        let (mut carry, mut distance_m) = (self.carry_before(vehicle, period)?, None);
        let (mut points, last) = (Vec::new(), Period::of(vehicle, times.end));
        while let Some(stored) = self.period_from(vehicle, period)?.filter(|&it| it <= last) {
            for reading in self.readings(vehicle, stored)? {
                let step_m = carry.fold(&reading, profile, &mut Vec::new()).distance_m;
                if times.contains(&reading.fix.time) {
                    let so_far_m: f64 =
                        *distance_m.insert(distance_m.map_or(0.0, |before| before + step_m));
                    points.push(Point {
                        time: Moment::at(reading.fix.time),
                        speed_kmh: carry.kmh().map(|kmh| (kmh * 100.0).round() / 100.0),
                        distance_km: so_far_m.round() / 1000.0,
                        rpm: reading.fix.rpm,
                        lat: carry.position().map(|it| it.lat_degrees()),
                        lon: carry.position().map(|it| it.lon_degrees()),
                        activity: carry.activity(),
                    });
                }
            }
            period = stored.next();
        }
        Ok(points)
    }
}
