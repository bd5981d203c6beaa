//! What is carried from one fix to the next.
//!
//! A leap between two sparse fixes may be a drive or a wrong position, and only the next fix can
//! tell. To wait for that would hold up alerts, so the leap is believed on trial, and taken back if need be.

use fleet_protocols::{Fix, Position};
use serde::{Deserialize, Serialize};

use super::fold::Fold;
use super::motion::Leap;
use super::{Activity, Record};
use crate::master::{Id, Profile};

/// A fix as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub fix: Fix,
    /// Whether it first arrived long after its time.
    pub is_late: bool,
}

impl Reading {
    /// Two that are equal by this are one fix, sent twice.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.fix.cmp(&other.fix)
    }

    /// They must be in order.
    pub fn is_among(&self, readings: &[Self]) -> bool {
        readings.binary_search_by(|it| it.order(self)).is_ok()
    }

    /// Of a fix that is there twice, the first stays.
    pub fn sort_and_dedup(readings: &mut Vec<Self>) {
        readings.sort_by(Self::order);
        readings.dedup_by(|a, b| a.fix == b.fix);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Carry {
    fold: Fold,
    trial: Option<Box<Trial>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Trial {
    before: Fold,
    reading: Reading,
    leap: Leap,
    /// What it has closed, which counts as open for now.
    withheld: Vec<Record>,
}

/// What one fix has added.
#[derive(Default)]
pub struct Folded {
    /// It is less than nothing if a leap is taken back.
    pub distance_m: f64,
    /// Whether the open violations have changed in a way that should be known at once.
    pub has_news: bool,
    /// The open records as they were, if a leap is taken back. Those that still hold are open or closed now.
    pub retracted: Vec<Record>,
}

impl Carry {
    pub fn last(&self) -> Option<&Fix> {
        self.fold.last.as_ref()
    }

    /// The last that was believed.
    pub fn position(&self) -> Option<Position> {
        self.fold.position()
    }

    pub fn odometer_m(&self) -> Option<u32> {
        self.fold.odometer_m()
    }

    pub fn activity(&self) -> Activity {
        self.fold.activity
    }

    pub fn driver(&self) -> Id {
        self.fold.driver
    }

    pub fn kmh(&self) -> Option<f64> {
        self.fold.kmh
    }

    /// Takes a fix that comes after all the others, and adds the records that it closes.
    pub fn fold(
        &mut self,
        reading: &Reading,
        profile: &Profile,
        closed: &mut Vec<Record>,
    ) -> Folded {
        let mut folded = Folded::default();
        match self.trial.take() {
            Some(trial) if trial.leap.is_disproved_by(&reading.fix) => {
                let Trial {
                    before,
                    reading: mut wrong,
                    leap,
                    withheld,
                } = *trial;
                folded.retracted = self.fold.open_records().chain(withheld).collect();
                (folded.distance_m, folded.has_news) = (-leap.counted_m, true);
                (self.fold, wrong.fix.position) = (before, None);
                self.fold.add(&wrong, profile, closed);
            }
            Some(trial) => closed.extend(trial.withheld),
            None => {}
        }

        let before = self
            .fold
            .may_leap_to(&reading.fix)
            .then(|| self.fold.clone());
        let count = closed.len();
        let (step, has_raised) = self.fold.add(reading, profile, closed);
        if let Some((before, leap)) = before.zip(step.leap) {
            let withheld = closed.split_off(count);
            folded.has_news |= withheld.iter().any(|it| matches!(it, Record::Violation(_)));
            self.trial = Some(Box::new(Trial {
                before,
                reading: *reading,
                leap,
                withheld,
            }));
        }
        folded.distance_m += step.distance_m;
        folded.has_news |= has_raised;
        folded
    }

    pub fn open_violations(&self) -> impl Iterator<Item = Record> {
        self.open_records()
            .filter(|it| matches!(it, Record::Violation(_)))
    }

    /// The records that are not closed, as they stand.
    pub fn open_records(&self) -> impl Iterator<Item = Record> {
        let withheld = self.trial.iter().flat_map(|trial| &trial.withheld);
        withheld.cloned().chain(self.fold.open_records())
    }
}
