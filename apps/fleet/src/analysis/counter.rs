//! Readings of an odometer or a fuel counter, which may drop out, leap, or start again.

use serde::{Deserialize, Serialize};

use crate::time::{Millis, seconds};

/// So many readings in a row that agree with each other overrule the one that was trusted.
const WITNESSES: u8 = 3;

/// How fast a counter can rise, in its own unit.
pub(super) struct Pace {
    per_second: f64,
    /// Some count in coarse steps.
    step: f64,
}

pub(super) const ODOMETER_M: Pace = Pace {
    per_second: super::motion::TOP_SPEED_MPS,
    step: 1000.0,
};
pub(super) const FUEL_ML: Pace = Pace {
    per_second: 50.0,
    step: 1000.0,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Counter {
    trusted: Option<(u32, Millis)>,
    /// The last of so many readings that do not follow from that.
    doubted: Option<((u32, Millis), u8)>,
}

pub(super) enum Advance {
    By(u32),
    /// The reading is trusted, and does not follow from any that was.
    Afresh,
}

impl Counter {
    pub(super) fn value(&self) -> Option<u32> {
        self.trusted.map(|(value, _)| value)
    }

    /// `None` if the reading is not trusted. Devices send 0 for what they do not know.
    pub(super) fn read(
        &mut self,
        value: Option<u32>,
        time: Millis,
        pace: &Pace,
    ) -> Option<Advance> {
        let value = value.filter(|&value| value != 0 && value != u32::MAX)?;
        let rise_from = |(before, then): (u32, Millis)| {
            let most = pace.step + pace.per_second * seconds(time - then);
            value
                .checked_sub(before)
                .filter(|&rise| f64::from(rise) <= most)
        };
        let agreeing = self
            .doubted
            .take()
            .filter(|&(last, _)| rise_from(last).is_some());
        let witnesses = 1 + agreeing.map_or(0, |(_, count)| count);
        let advance = match self.trusted.map(rise_from) {
            Some(Some(rise)) => Advance::By(rise),
            Some(None) if witnesses < WITNESSES => {
                self.doubted = Some(((value, time), witnesses));
                return None;
            }
            _ => Advance::Afresh,
        };
        self.trusted = Some((value, time));
        Some(advance)
    }
}
