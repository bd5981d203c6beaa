//! The roads around a depot: straight legs, made up as a vehicle comes to them.

use std::f32::consts::{FRAC_PI_2, PI, TAU};
use std::ops::Range;

use fastrand::Rng;
use fleet_protocols::Position;

/// A km/h in m/s.
pub const KMH: f32 = 1.0 / 3.6;
const UNITS_PER_M: f32 = 1e7 / 111_195.0;
/// Beyond this distance from the depot, every turn leads back.
const RANGE_M: f32 = 15_000.0;
/// Inland, so that no road ends in the sea, and on all sides of the equator and of Greenwich.
const TOWNS: [(f32, f32, i16); 8] = [
    (36.15, 139.39, 30),
    (48.14, 11.58, 520),
    (32.78, -96.80, 130),
    (34.34, 108.94, 400),
    (-26.20, 28.05, 1750),
    (40.42, -3.70, 650),
    (-22.91, -47.06, 680),
    (28.61, 77.21, 220),
];

pub fn between(random: &mut Rng, range: Range<f32>) -> f32 {
    range.start + random.f32() * (range.end - range.start)
}

/// Where a company's vehicles drive around.
#[derive(Clone, Copy)]
pub struct Depot {
    position: Position,
    /// Of longitude, which depends on the latitude.
    units_per_m_east: f32,
    pub altitude_m: i16,
}

impl Depot {
    pub fn of(company: u64) -> Self {
        let random = &mut Rng::with_seed(company);
        let (lat, lon, altitude_m) = TOWNS[(company % TOWNS.len() as u64) as usize];
        let mut near = |degrees: f32| ((degrees + between(random, -0.1..0.1)) * 1e7) as i32;
        Self {
            position: Position {
                lat: near(lat),
                lon: near(lon),
            },
            units_per_m_east: UNITS_PER_M / lat.to_radians().cos(),
            altitude_m,
        }
    }

    pub fn position_at(&self, east_m: f32, north_m: f32) -> Position {
        Position {
            lat: self.position.lat + (north_m * UNITS_PER_M) as i32,
            lon: self.position.lon + (east_m * self.units_per_m_east) as i32,
        }
    }
}

/// What a leg ends in.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    /// The highway goes on.
    Bend,
    Junction,
    Lights,
    Delivery,
}

/// A vehicle's place, and the leg that it is on.
#[derive(Clone)]
pub struct Road {
    pub east_m: f32,
    pub north_m: f32,
    /// In radians from north.
    pub heading: f32,
    /// The heading's sine and cosine.
    direction: (f32, f32),
    pub left_m: f32,
    /// The speed that the driver wants here, in m/s.
    pub cruise: f32,
    pub end: End,
}

impl Road {
    /// Some way along some leg.
    pub fn anywhere(random: &mut Rng) -> Self {
        let mut road = Self {
            east_m: between(random, -8000.0..8000.0),
            north_m: between(random, -8000.0..8000.0),
            heading: between(random, 0.0..TAU),
            direction: (0.0, 0.0),
            left_m: 0.0,
            cruise: 0.0,
            end: [End::Bend, End::Junction, End::Junction][random.usize(..3)],
        };
        road.take_next_leg(random);
        road.left_m *= between(random, 0.3..1.0);
        road
    }

    /// The most at which the leg's end can be taken, in m/s.
    pub fn end_speed(&self) -> f32 {
        match self.end {
            End::Bend => self.cruise,
            End::Junction => 15.0 * KMH,
            End::Lights | End::Delivery => 3.0 * KMH,
        }
    }

    pub fn travel(&mut self, metres: f32) {
        self.east_m += self.direction.0 * metres;
        self.north_m += self.direction.1 * metres;
        self.left_m -= metres;
    }

    pub fn take_next_leg(&mut self, random: &mut Rng) {
        let turn = match self.end {
            End::Bend => self.side(random) * between(random, 0.05..0.3),
            End::Junction => self.side(random) * (FRAC_PI_2 + between(random, -0.1..0.1)),
            End::Lights | End::Delivery => 0.0,
        };
        self.heading = (self.heading + turn).rem_euclid(TAU);
        self.direction = self.heading.sin_cos();
        let is_highway = match self.end {
            End::Bend => true,
            End::Junction => random.f32() < 0.08 && !self.is_straying(),
            End::Lights | End::Delivery => false,
        };
        let (length_m, kmh);
        if is_highway {
            let is_speeding = random.f32() < 0.1;
            length_m = 1200.0..3000.0;
            kmh = if is_speeding {
                106.0..122.0
            } else {
                76.0..94.0
            };
            let leaves = self.is_straying() || random.f32() < 0.2;
            self.end = if leaves { End::Junction } else { End::Bend };
        } else {
            (length_m, kmh) = (200.0..900.0, 32.0..58.0);
            self.end = match random.u8(..100) {
                0..4 => End::Delivery,
                4..34 => End::Lights,
                _ => End::Junction,
            };
        }
        self.left_m = between(random, length_m);
        self.cruise = between(random, kmh) * KMH;
    }

    /// 1 for right and -1 for left.
    fn side(&self, random: &mut Rng) -> f32 {
        let is_right = if self.is_far() {
            ((-self.east_m).atan2(-self.north_m) - self.heading).rem_euclid(TAU) < PI
        } else {
            random.bool()
        };
        if is_right { 1.0 } else { -1.0 }
    }

    fn is_far(&self) -> bool {
        self.east_m.hypot(self.north_m) > RANGE_M
    }

    fn is_straying(&self) -> bool {
        self.is_far() && self.east_m * self.direction.0 + self.north_m * self.direction.1 > 0.0
    }
}
