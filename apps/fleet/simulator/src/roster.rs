//! Who is in the fleet. Names and identities follow from a vehicle's number, whatever the seed.

use fleet_protocols::Protocol;

use crate::Options;

const CLASSES: [&str; 5] = ["truck", "truck", "van", "tanker", "bus"];

/// A vehicle with its device and driver, as the service must know them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// The owner's name.
    pub company: String,
    /// The vehicle's name.
    pub vehicle: String,
    /// The name of the vehicle's class.
    pub class: String,
    /// The driver's name.
    pub driver: String,
    /// What the device reads from the driver's key.
    pub badge: String,
    /// What the device speaks.
    pub protocol: Protocol,
    /// What the device calls itself, in the protocol's one spelling.
    pub identity: String,
}

/// All that [`run`](crate::run()) will simulate with these options.
pub fn roster(options: &Options) -> Vec<Member> {
    let member = |index: u32| {
        let protocol = options.dialect_of(index).protocol();
        Member {
            company: format!("company-{}", company_of(options, index) + 1),
            vehicle: format!("vehicle-{}", index + 1),
            class: CLASSES[index as usize % CLASSES.len()].to_owned(),
            driver: format!("driver-{}", index + 1),
            badge: Key::of(index).to_string(),
            protocol,
            identity: identity(protocol, index),
        }
    };
    (0..options.vehicles).map(member).collect()
}

pub fn company_of(options: &Options, vehicle: u32) -> u32 {
    match vehicle.checked_sub(options.vehicles.div_ceil(2)) {
        Some(rest) if options.companies > 1 => 1 + rest % (options.companies - 1),
        _ => 0,
    }
}

pub fn identity(protocol: Protocol, vehicle: u32) -> String {
    match protocol {
        Protocol::Teltonika => with_check_digit(format!("35000000{vehicle:06}")),
        Protocol::Jt808 => format!("100{vehicle:08}"),
        Protocol::Osmand => format!("phone-{}", vehicle + 1),
    }
}

/// An IMEI ends in Luhn's digit.
fn with_check_digit(digits: String) -> String {
    let weighted = |(place, digit): (usize, u8)| {
        let product = u32::from(digit - b'0') << (place % 2);
        product / 10 + product % 10
    };
    let sum: u32 = digits.bytes().enumerate().map(weighted).sum();
    format!("{digits}{}", (10 - sum % 10) % 10)
}

/// The number in a driver's key.
#[derive(Clone, Copy)]
pub struct Key(pub u64);

impl Key {
    pub fn of(vehicle: u32) -> Self {
        Self(0xD1 << 56 | u64::from(vehicle + 1))
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:016X}", self.0)
    }
}
