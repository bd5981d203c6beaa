//! A vehicle and its driver, and what their device sees of them.

use fastrand::Rng;
use fleet_protocols::{Badge, Fix, Millis, Speed};

use crate::road::{Depot, End, KMH, Road, between};
use crate::roster::Key;

const SECOND: Millis = 1000;
const MINUTE: Millis = 60 * SECOND;
const HOUR: Millis = 60 * MINUTE;
const DAY: Millis = 24 * HOUR;
/// From the start of a working day. The break and the night begin at the next delivery.
const BREAK_FROM: Millis = 4 * HOUR;
const BREAK_UNTIL: Millis = 5 * HOUR + 30 * MINUTE;
const NIGHT_FROM: Millis = 9 * HOUR;

// In m/s². All but the last are well below what counts as harsh.
const ACCELERATION: f32 = 1.0;
const PLANNED_BRAKING: f32 = 1.1;
const FIRM_BRAKING: f32 = 1.7;
const HARSH_BRAKING: f32 = 4.6;

const IDLE_RPM: f32 = 650.0;
const SHIFT_RPM: f32 = 1750.0;
/// Revolutions a minute for each m/s, from the first gear up.
const GEARS: [f32; 7] = [560.0, 340.0, 215.0, 145.0, 102.0, 76.0, 58.0];
const TANK_ML: f64 = 300_000.0;
/// The tank is filled when this much is gone.
const REFILL_ML: f64 = 240_000.0;

/// A vehicle's fixes, with no network. The same seed and steps give the same fixes.
#[derive(Clone)]
pub struct Vehicle {
    random: Rng,
    time: Millis,
    /// When some working day began.
    day_start: Millis,
    depot: Depot,
    road: Road,
    /// In m/s.
    speed: f32,
    doing: Doing,
    /// When it goes back to plain driving.
    until: Millis,
    odometer_m: f64,
    fuel_used_ml: f64,
    /// Eastwards and northwards. It wanders, as a receiver's does.
    error_m: [f32; 2],
    badge: Badge,
    shows_badge: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Doing {
    Driving,
    BrakingHarshly,
    OverRevving,
    Idling,
    Parked,
}

impl Vehicle {
    /// In the middle of a drive at `start`, which its first fix comes after.
    pub fn new(seed: u64, start: Millis) -> Self {
        Self::of_fleet(seed, start, Depot::of(seed), Key::of(0))
    }

    pub(crate) fn of_fleet(seed: u64, start: Millis, depot: Depot, key: Key) -> Self {
        let mut random = Rng::with_seed(seed).fork();
        let road = Road::anywhere(&mut random);
        let mut vehicle = Self {
            time: start,
            day_start: start - random.i64(0..3 * HOUR),
            depot,
            road,
            speed: 0.0,
            doing: Doing::Driving,
            until: start,
            odometer_m: random.u32(5_000_000..400_000_000).into(),
            fuel_used_ml: random.u32(1_000_000..90_000_000).into(),
            error_m: [0.0; 2],
            badge: Badge::of(&key.to_string()),
            shows_badge: true,
            random,
        };
        vehicle.speed = vehicle.wanted_speed(1.0);
        vehicle
    }

    /// Drives on for `step`, and takes a fix.
    pub fn advance(&mut self, step: Millis) -> Fix {
        let end = self.time + step;
        while self.time < end {
            let is_at_rest = self.doing == Doing::Parked && self.speed == 0.0;
            let most = if is_at_rest {
                self.until - self.time
            } else {
                SECOND
            };
            self.live((end - self.time).min(most));
        }
        self.fix()
    }

    /// Of the last fix.
    pub(crate) fn time(&self) -> Millis {
        self.time
    }

    fn live(&mut self, step: Millis) {
        let seconds = step as f32 / 1000.0;
        let before = self.speed;
        let (wanted, braking) = match self.doing {
            Doing::Driving | Doing::OverRevving => (self.wanted_speed(seconds), FIRM_BRAKING),
            Doing::BrakingHarshly => (0.0, HARSH_BRAKING),
            Doing::Idling | Doing::Parked => (0.0, FIRM_BRAKING),
        };
        let pull = ACCELERATION - before * 0.018;
        self.speed = wanted.clamp(before - braking * seconds, before + pull * seconds);
        let metres = (before + self.speed) / 2.0 * seconds;
        self.road.travel(metres);
        self.odometer_m += f64::from(metres);
        if self.is_running() {
            let gained = (self.speed - before).max(0.0) * self.speed;
            self.fuel_used_ml += f64::from(0.5 * seconds + 0.17 * metres + 0.5 * gained);
        }
        self.time += step;
        self.decide(seconds);
    }

    /// The speed from which the leg's end can still be taken gently, `seconds` from now.
    fn wanted_speed(&mut self, seconds: f32) -> f32 {
        let room_m = (self.road.left_m - self.speed * seconds).max(0.0);
        let safe = (self.road.end_speed().powi(2) + 2.0 * PLANNED_BRAKING * room_m).sqrt();
        safe.min(self.road.cruise + between(&mut self.random, -0.25..0.25))
    }

    fn decide(&mut self, seconds: f32) {
        if self.doing != Doing::Driving {
            if self.time < self.until {
                return;
            }
            self.shows_badge |= self.doing == Doing::Parked;
            self.doing = Doing::Driving;
        }
        if self.road.left_m <= 0.0 {
            match self.road.end {
                End::Lights => self.begin(Doing::Idling, 8 * SECOND..50 * SECOND),
                End::Delivery => self.deliver(),
                End::Bend | End::Junction => {}
            }
            self.road.take_next_leg(&mut self.random);
        } else if self.speed > 35.0 * KMH && self.road.left_m > 150.0 {
            // Each of the two comes once in twenty minutes of such driving.
            match (self.random.f32() * 1200.0 / seconds) as u32 {
                0 => self.begin(Doing::BrakingHarshly, 1900..2000),
                1 => self.begin(Doing::OverRevving, 7 * SECOND..10 * SECOND),
                _ => {}
            }
        }
    }

    fn deliver(&mut self) {
        let (doing, least) = match (self.time - self.day_start) % DAY {
            at @ BREAK_FROM..BREAK_UNTIL => (Doing::Parked, (BREAK_UNTIL - at).max(45 * MINUTE)),
            at @ NIGHT_FROM.. => (Doing::Parked, DAY - at),
            _ if self.random.f32() < 0.2 => (Doing::Idling, 3 * MINUTE),
            _ => (Doing::Parked, 4 * MINUTE),
        };
        self.begin(doing, least..least + 10 * MINUTE);
    }

    fn begin(&mut self, doing: Doing, lasting: std::ops::Range<Millis>) {
        self.doing = doing;
        self.until = self.time + self.random.i64(lasting);
    }

    fn is_running(&self) -> bool {
        self.doing != Doing::Parked || self.speed > 0.0
    }

    fn rpm(&mut self) -> f32 {
        if !self.is_running() {
            return 0.0;
        }
        let in_gears = GEARS.map(|ratio| ratio * self.speed);
        let usual = in_gears.into_iter().find(|&rpm| rpm < SHIFT_RPM);
        let rpm = match self.doing {
            Doing::OverRevving => 3900.0 + 15.0 * self.speed,
            _ => usual.unwrap_or(in_gears[GEARS.len() - 1]).max(IDLE_RPM),
        };
        rpm + between(&mut self.random, -15.0..15.0)
    }

    fn fix(&mut self) -> Fix {
        for error in &mut self.error_m {
            *error = 0.95 * *error + between(&mut self.random, -1.0..1.0);
        }
        let (east_m, north_m) = (self.road.east_m, self.road.north_m);
        let [east_error, north_error] = self.error_m;
        let left_ml = TANK_ML - (self.fuel_used_ml as u64 % REFILL_ML as u64) as f64;
        Fix {
            time: self.time,
            position: Some((self.depot).position_at(east_m + east_error, north_m + north_error)),
            speed: Some(Speed((self.speed / KMH * 100.0) as u16)),
            heading: Some(self.road.heading.to_degrees() as u16 % 360),
            altitude_m: Some(self.depot.altitude_m + (north_m / 1500.0 + east_error) as i16),
            ignition: Some(self.is_running()),
            rpm: Some(self.rpm() as u16),
            // These wrap, as a device's counters do.
            odometer_m: Some(self.odometer_m as u64 as u32),
            fuel_used_ml: Some(self.fuel_used_ml as u64 as u32),
            fuel_percent: Some((left_ml / TANK_ML * 100.0) as u8),
            fuel_dl: Some((left_ml / 100.0) as u16),
            badge: std::mem::take(&mut self.shows_badge).then_some(self.badge),
            ..Fix::default()
        }
    }
}
