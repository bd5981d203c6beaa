//! A score from 0 to 100, with the reason for each point that is lost.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Over a shorter way, one event would decide everything.
const SHORTEST_KM: f64 = 20.0;

/// What a score is made from.
pub struct Conduct {
    pub distance_km: f64,
    pub driving_s: f64,
    pub speeding_s: f64,
    pub harsh_braking: u32,
    pub harsh_acceleration: u32,
    pub harsh_cornering: u32,
    pub over_rev: u32,
    pub idling: u32,
    pub danger_zone: u32,
    pub driving_time: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Factor {
    Speeding,
    HarshBraking,
    HarshAcceleration,
    HarshCornering,
    OverRev,
    Idling,
    DangerZone,
    DrivingTime,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deduction {
    pub factor: Factor,
    /// Seconds of speeding, or else a count.
    pub amount: f64,
    /// For speeding a percentage of the driving time, or else the count in 100 km.
    pub rate: f64,
    pub weight: f64,
    pub most: f64,
    /// The rate times the weight, up to the most, to a tenth.
    pub points: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Score {
    /// 100, less the deductions. There is none under 20 km.
    pub points: Option<f64>,
    pub deductions: Vec<Deduction>,
}

fn rounded(number: f64, parts: f64) -> f64 {
    (number * parts).round() / parts
}

impl Conduct {
    pub fn score(&self) -> Score {
        let percent =
            |amount: f64, of: f64| (amount, if of > 0.0 { 100.0 * amount / of } else { 0.0 });
        let often = |count: u32| percent(count.into(), self.distance_km);
        // The most of all add up to 100, so that no loss is hidden below 0.
        let factors = [
            (
                Factor::Speeding,
                percent(self.speeding_s, self.driving_s),
                2.0,
                25.0,
            ),
            (Factor::HarshBraking, often(self.harsh_braking), 2.0, 15.0),
            (
                Factor::HarshAcceleration,
                often(self.harsh_acceleration),
                2.0,
                10.0,
            ),
            (
                Factor::HarshCornering,
                often(self.harsh_cornering),
                2.0,
                10.0,
            ),
            (Factor::OverRev, often(self.over_rev), 1.0, 5.0),
            (Factor::Idling, often(self.idling), 1.0, 5.0),
            (Factor::DangerZone, often(self.danger_zone), 10.0, 15.0),
            (Factor::DrivingTime, often(self.driving_time), 20.0, 15.0),
        ];
        let deductions =
            Vec::from(
                factors.map(|(factor, (amount, rate), weight, most)| Deduction {
                    factor,
                    amount,
                    rate: rounded(rate, 1000.0),
                    weight,
                    most,
                    points: rounded(f64::min(rate * weight, most), 10.0),
                }),
            );
        let lost: f64 = deductions.iter().map(|it| it.points).sum();
        let points = (self.distance_km >= SHORTEST_KM).then(|| rounded(100.0 - lost, 10.0));
        Score { points, deductions }
    }
}
