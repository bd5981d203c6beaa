//! What IO elements mean, which depends on the model.

use crate::reader::unsigned;
use crate::{Alarm, Badge, Fix, Speed};

#[derive(Clone, Copy)]
enum Meaning {
    Ignition,
    CanKmh,
    ObdKmh,
    CanRpm,
    ObdRpm,
    OwnOdometerM,
    CanOdometerM,
    ObdOdometerKm,
    CanFuelUsedDl,
    CanFuelUsedL,
    EstimatedFuelUsedMl,
    CanFuelPercent,
    ObdFuelPercent,
    CanFuelDl,
    ObdFuelDl,
    HarshType,
    Towing,
    Crash,
    Idling,
    Unplugged,
    OverspeedKmh,
    DriverKey,
}
use Meaning::*;

const MEANINGS: usize = DriverKey as usize + 1;

const OF_ALL_MODELS: &[(usize, Meaning)] = &[
    (78, DriverKey),
    (239, Ignition),
    (246, Towing),
    (247, Crash),
    (253, HarshType),
    (255, OverspeedKmh),
];

static FMX1: Table = Table::with(&[
    (12, EstimatedFuelUsedMl),
    (16, OwnOdometerM),
    (36, ObdRpm),
    (37, ObdKmh),
    (48, ObdFuelPercent),
    (81, CanKmh),
    (83, CanFuelUsedDl),
    (84, CanFuelDl),
    (85, CanRpm),
    (87, CanOdometerM),
    (89, CanFuelPercent),
    (251, Idling),
    (252, Unplugged),
    (389, ObdOdometerKm),
    (390, ObdFuelDl),
]);

static FMX6: Table = Table::with(&[
    (80, CanKmh),
    (86, CanFuelUsedL),
    (87, CanFuelPercent),
    (88, CanRpm),
    (192, CanOdometerM),
    (216, OwnOdometerM),
    (243, Idling),
]);

/// Meanings by id.
pub struct Table([Option<Meaning>; 512]);

impl Table {
    const fn with(own: &[(usize, Meaning)]) -> Self {
        Self([None; _]).and(OF_ALL_MODELS).and(own)
    }

    const fn and(mut self, mut entries: &[(usize, Meaning)]) -> Self {
        while let [(id, meaning), rest @ ..] = entries {
            self.0[*id] = Some(*meaning);
            entries = rest;
        }
        self
    }

    /// FMB640, FMC650 and their kin have their own.
    pub fn of_model(model: Option<&str>) -> &'static Self {
        match model.unwrap_or_default().trim().as_bytes() {
            [b'F' | b'f', b'M' | b'm', _, b'6', ..] => &FMX6,
            _ => &FMX1,
        }
    }
}

/// The values of one record that a fix has a use for.
pub struct Sensors {
    table: &'static Table,
    values: [Option<u64>; MEANINGS],
}

impl Sensors {
    pub fn new(table: &'static Table) -> Self {
        Self {
            table,
            values: [None; _],
        }
    }

    #[inline]
    pub fn note(&mut self, id: u16, value: &[u8]) {
        if let Some(&Some(meaning)) = self.table.0.get(usize::from(id))
            && (1..=8).contains(&value.len())
        {
            self.values[meaning as usize] = Some(unsigned(value));
        }
    }

    /// In hex digits, in the order of the wire.
    pub fn driver_key(&self) -> Option<[u8; 16]> {
        let mut digits = [0; 16];
        hex::encode_to_slice(self.non_zero(DriverKey)?.to_be_bytes(), &mut digits).ok()?;
        Some(digits)
    }

    pub fn add_to(&self, fix: &mut Fix) {
        let vehicle_speed = |meaning| Speed::from_kmh(self.get::<u8>(meaning)?.into());
        let percent = |meaning| self.get(meaning).filter(|&percent: &u8| percent <= 100);
        // A bus that has not answered reads 0, which no counter of a vehicle on the road does.
        let counter =
            |meaning, scale| u32::try_from(self.non_zero(meaning)?.checked_mul(scale)?).ok();

        fix.speed = (fix.speed).or_else(|| vehicle_speed(CanKmh).or_else(|| vehicle_speed(ObdKmh)));
        fix.ignition = self.get(Ignition).map(|state: u64| state != 0);
        fix.rpm = self.get(CanRpm).or_else(|| self.get(ObdRpm));
        // The device's own is in every record, and a change of counters would look like a jump.
        fix.odometer_m = (self.get(OwnOdometerM))
            .or_else(|| counter(CanOdometerM, 1))
            .or_else(|| counter(ObdOdometerKm, 1000));
        fix.fuel_used_ml = counter(CanFuelUsedDl, 100)
            .or_else(|| counter(CanFuelUsedL, 1000))
            .or_else(|| self.get(EstimatedFuelUsedMl));
        fix.fuel_percent = percent(CanFuelPercent).or_else(|| percent(ObdFuelPercent));
        fix.fuel_dl = self.get(CanFuelDl).or_else(|| self.get(ObdFuelDl));
        fix.badge = (self.driver_key()).map(|digits| Badge::of(&String::from_utf8_lossy(&digits)));

        match self.get::<u8>(HarshType) {
            Some(1) => fix.alarms.insert(Alarm::HarshAcceleration),
            Some(2) => fix.alarms.insert(Alarm::HarshBraking),
            Some(3) => fix.alarms.insert(Alarm::HarshCornering),
            _ => {}
        }
        for (meaning, alarm) in [
            (Towing, Alarm::Towing),
            (Crash, Alarm::Crash),
            (Idling, Alarm::Idling),
            (Unplugged, Alarm::PowerCut),
            (OverspeedKmh, Alarm::Overspeed),
        ] {
            if self.non_zero(meaning).is_some() {
                fix.alarms.insert(alarm);
            }
        }
    }

    /// `None` too if it does not fit.
    fn get<T: TryFrom<u64>>(&self, meaning: Meaning) -> Option<T> {
        self.values[meaning as usize]?.try_into().ok()
    }

    fn non_zero(&self, meaning: Meaning) -> Option<u64> {
        self.get(meaning).filter(|&value| value != 0)
    }
}
