//! Teltonika's Codec 8, 8E and 16, with the IO ids of the FMB family.

use crc_fast::CrcAlgorithm::Crc16Arc;
use fastrand::Rng;
use fleet_protocols::Fix;

use super::{Answer, Heard, Speaker, UNREGISTERED, kmh};

const IGNITION: u16 = 239;
const MOVEMENT: u16 = 240;
const FUEL_PERCENT: u16 = 89;
const RPM: u16 = 85;
const ODOMETER: u16 = 16;
const FUEL_USED: u16 = 12;
const DRIVER_KEY: u16 = 78;
const SATELLITES: u8 = 11;

/// Ids from here on mean nothing to a decoder.
const FIRST_SENSOR: u16 = 20_000;
const SENSORS: usize = 8192;
/// An id and a value of four bytes.
const SENSOR_BYTES: usize = 6;
/// A Codec 8E packet with one fix, no key, no sensor and an empty element of variable length.
const BARE_PACKET_BYTES: usize = 82;
const KEY_BYTES: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    C8 = 0x08,
    C8e = 0x8E,
    C16 = 0x10,
}

impl Codec {
    fn id(self, id: u16, out: &mut Vec<u8>) {
        match self {
            Self::C8 => out.push(id as u8),
            Self::C8e | Self::C16 => out.extend(id.to_be_bytes()),
        }
    }

    fn count(self, count: usize, out: &mut Vec<u8>) {
        match self {
            Self::C8 | Self::C16 => out.push(count as u8),
            Self::C8e => out.extend((count as u16).to_be_bytes()),
        }
    }

    fn element<const N: usize>(self, id: u16, value: [u8; N], out: &mut Vec<u8>) {
        self.id(id, out);
        out.extend(value);
    }
}

/// Sensor elements that fill a packet of one fix to a size. They are made once, and then copied.
pub struct Padding {
    packet_bytes: usize,
    elements: Vec<u8>,
    random: Rng,
}

impl Padding {
    pub fn new(packet_bytes: u16, mut random: Rng) -> Self {
        let mut elements = Vec::new();
        for id in (FIRST_SENSOR..).take(SENSORS) {
            Codec::C8e.element(id, random.u32(..).to_be_bytes(), &mut elements);
        }
        Self {
            packet_bytes: packet_bytes.into(),
            elements,
            random,
        }
    }

    /// Whole elements, and the value of one of variable length that makes up the rest.
    fn take(&mut self, has_key: bool) -> (&[u8], &[u8]) {
        let room = self.packet_bytes - BARE_PACKET_BYTES - usize::from(has_key) * KEY_BYTES;
        let from = self.random.usize(..self.elements.len() - room) / SENSOR_BYTES * SENSOR_BYTES;
        self.elements[from..from + room].split_at(room - room % SENSOR_BYTES)
    }
}

pub fn imei(speaker: &Speaker, out: &mut Vec<u8>) {
    out.extend((speaker.identity.len() as u16).to_be_bytes());
    out.extend_from_slice(speaker.identity.as_bytes());
}

/// For TCP.
pub fn packet(
    speaker: &Speaker,
    codec: Codec,
    fixes: &[Fix],
    padding: Option<&mut Padding>,
    out: &mut Vec<u8>,
) {
    out.extend([0; 8]);
    let start = out.len();
    records(speaker, codec, fixes, padding, out);
    let length = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    let crc = crc_fast::checksum(Crc16Arc, &out[start..]) as u32;
    out.extend(crc.to_be_bytes());
}

/// What a datagram and its answer have in common.
pub struct Label {
    pub packet_id: u16,
    pub avl_id: u8,
    pub fixes: u8,
}

pub fn datagram(speaker: &Speaker, packet_id: u16, avl_id: u8, fixes: &[Fix], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend([0, 0]);
    out.extend(packet_id.to_be_bytes());
    out.extend([1, avl_id]);
    imei(speaker, out);
    records(speaker, Codec::C8e, fixes, None, out);
    let length = (out.len() - start - 2) as u16;
    out[start..start + 2].copy_from_slice(&length.to_be_bytes());
}

pub fn hear_datagram(answer: &[u8]) -> Option<Label> {
    let &[0, 5, high, low, 1, avl_id, fixes] = answer else {
        return None;
    };
    Some(Label {
        packet_id: u16::from_be_bytes([high, low]),
        avl_id,
        fixes,
    })
}

pub fn hear(input: &[u8], is_welcome: bool) -> Heard {
    if is_welcome {
        let taken = |&count| (Answer::Taken(Some(u32::from_be_bytes(count))), 4);
        return Ok(input.first_chunk().map(taken));
    }
    match input.first() {
        None => Ok(None),
        Some(1) => Ok(Some((Answer::Welcome, 1))),
        Some(_) => Err(UNREGISTERED.to_owned()),
    }
}

fn records(
    speaker: &Speaker,
    codec: Codec,
    fixes: &[Fix],
    mut padding: Option<&mut Padding>,
    out: &mut Vec<u8>,
) {
    out.extend([codec as u8, fixes.len() as u8]);
    for fix in fixes {
        let (lat, lon) = fix.position.map_or((0, 0), |at| (at.lat, at.lon));
        out.extend(fix.time.to_be_bytes());
        out.push(0);
        out.extend(lon.to_be_bytes());
        out.extend(lat.to_be_bytes());
        out.extend(fix.altitude_m.unwrap_or(0).to_be_bytes());
        out.extend(fix.heading.unwrap_or(0).to_be_bytes());
        out.push(if fix.position.is_some() {
            SATELLITES
        } else {
            0
        });
        out.extend(((kmh(fix) + 0.5) as u16).to_be_bytes());
        elements(speaker, codec, fix, padding.as_deref_mut(), out);
    }
    out.push(fixes.len() as u8);
}

fn elements(
    speaker: &Speaker,
    codec: Codec,
    fix: &Fix,
    padding: Option<&mut Padding>,
    out: &mut Vec<u8>,
) {
    let has_key = fix.badge.is_some();
    let (sensors, rest) = padding.map(|padding| padding.take(has_key)).unzip();
    let sensors = sensors.unwrap_or_default();
    let sensor_count = sensors.len() / SENSOR_BYTES;
    let (keys, rests) = (usize::from(has_key), usize::from(rest.is_some()));

    // No event caused the record, and Codec 16 has a word for that: "periodical".
    codec.id(0, out);
    if codec == Codec::C16 {
        out.push(7);
    }
    codec.count(6 + sensor_count + keys + rests, out);

    codec.count(3, out);
    codec.element(IGNITION, [(fix.ignition == Some(true)).into()], out);
    codec.element(MOVEMENT, [(kmh(fix) > 0.0).into()], out);
    codec.element(FUEL_PERCENT, [fix.fuel_percent.unwrap_or(0)], out);

    codec.count(1, out);
    codec.element(RPM, fix.rpm.unwrap_or(0).to_be_bytes(), out);

    codec.count(2 + sensor_count, out);
    codec.element(ODOMETER, fix.odometer_m.unwrap_or(0).to_be_bytes(), out);
    codec.element(FUEL_USED, fix.fuel_used_ml.unwrap_or(0).to_be_bytes(), out);
    out.extend_from_slice(sensors);

    codec.count(keys, out);
    if has_key {
        codec.element(DRIVER_KEY, speaker.key.0.to_be_bytes(), out);
    }

    if codec == Codec::C8e {
        codec.count(rests, out);
    }
    if let Some(rest) = rest {
        codec.element(FIRST_SENSOR - 1, (rest.len() as u16).to_be_bytes(), out);
        out.extend_from_slice(rest);
    }
}
