//! Flags, escapes, checksums and headers, in both directions.

use memchr::memchr;

use crate::reader::Reader;
use crate::{Malformed, Protocol};

pub const FLAG: u8 = 0x7E;
const ESCAPE: u8 = 0x7D;

// Of a header's properties.
const BODY_LENGTH: u16 = 0x03FF;
const ENCRYPTED: u16 = 0b111 << 10;
const SPLIT: u16 = 1 << 13;
const OF_2019: u16 = 1 << 14;

/// How a device names itself, and so how it is addressed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phone {
    /// Also of 2011.
    Of2013([u8; 6]),
    Of2019 {
        version: u8,
        number: [u8; 10],
    },
}

impl Phone {
    pub fn digits(self) -> String {
        match self {
            Self::Of2013(number) => hex::encode(number),
            Self::Of2019 { number, .. } => hex::encode(number),
        }
    }

    pub fn identity(self) -> Result<String, Malformed> {
        (Protocol::Jt808.identity(&self.digits())).map_err(Malformed::new)
    }

    pub fn is_of_2019(self) -> bool {
        matches!(self, Self::Of2019 { .. })
    }
}

/// Of a split message.
#[derive(Clone, Copy)]
pub struct Part {
    pub total: u16,
    /// From 1.
    pub index: u16,
}

pub struct Message<'a> {
    pub id: u16,
    pub phone: Phone,
    pub serial: u16,
    pub is_encrypted: bool,
    pub part: Option<Part>,
    pub body: &'a [u8],
}

/// The bytes between a flag at the start of `input` and the next.
pub fn between_flags(input: &[u8]) -> Option<&[u8]> {
    let rest = input.strip_prefix(&[FLAG])?;
    Some(&rest[..memchr(FLAG, rest)?])
}

impl<'a> Message<'a> {
    /// Reads what stood between two flags.
    pub fn read(escaped: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<Self, Malformed> {
        let [ref content @ .., sent] = *unescape(escaped, scratch) else {
            return Err(Malformed::new("the frame is empty"));
        };
        let computed = checksum(content);
        if computed != sent {
            return Err(Malformed::new(format!(
                "wrong checksum: the frame has {sent:02X}, but its bytes give {computed:02X}"
            )));
        }

        let mut reader = Reader(content);
        let (id, properties) = (reader.u16()?, reader.u16()?);
        let length = usize::from(properties & BODY_LENGTH);
        let is_split = properties & SPLIT != 0;
        // Some devices set the bit of 2019 over a header of 2013, which the length gives away.
        let fits_2013 = reader.0.len() == 8 + 4 * usize::from(is_split) + length;
        let phone = if properties & OF_2019 == 0 || fits_2013 {
            Phone::Of2013(reader.array()?)
        } else {
            Phone::Of2019 {
                version: reader.u8()?,
                number: reader.array()?,
            }
        };
        let serial = reader.u16()?;
        let part = match is_split {
            true => Some(Part {
                total: reader.u16()?,
                index: reader.u16()?,
            }),
            false => None,
        };
        let body = reader.0;
        if body.len() != length {
            return Err(Malformed::new(format!(
                "the header gives the body {length} bytes, but it has {}",
                body.len()
            )));
        }
        Ok(Self {
            id,
            phone,
            serial,
            is_encrypted: properties & ENCRYPTED != 0,
            part,
            body,
        })
    }
}

/// An escape before any other byte stands for itself: the checksum and the length judge the result.
fn unescape<'a>(escaped: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
    let mut rest = escaped;
    scratch.clear();
    while let Some(at) = memchr(ESCAPE, rest) {
        let (byte, width) = match rest.get(at + 1) {
            Some(1) => (ESCAPE, 2),
            Some(2) => (FLAG, 2),
            _ => (ESCAPE, 1),
        };
        scratch.extend(&rest[..at]);
        scratch.push(byte);
        rest = &rest[at + width..];
    }
    if scratch.is_empty() {
        return escaped;
    }
    scratch.extend(rest);
    scratch
}

fn checksum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum ^ byte)
}

/// Adds a frame whose body is these fields.
pub fn write(id: u16, phone: Phone, serial: u16, fields: &[&[u8]], output: &mut Vec<u8>) {
    let length = fields.iter().map(|field| field.len() as u16).sum::<u16>();
    let (properties, version, number): (_, &[u8], &[u8]) = match &phone {
        Phone::Of2013(number) => (length, &[], number),
        Phone::Of2019 { version, number } => (length | OF_2019, &[*version], number),
    };
    let header = [
        &id.to_be_bytes(),
        &properties.to_be_bytes(),
        version,
        number,
        &serial.to_be_bytes(),
    ];
    let content = || header.iter().chain(fields).copied();
    let sum = content().fold(0, |sum, field| sum ^ checksum(field));
    output.push(FLAG);
    for byte in content().flatten().copied().chain([sum]) {
        match byte {
            ESCAPE => output.extend([ESCAPE, 1]),
            FLAG => output.extend([ESCAPE, 2]),
            _ => output.push(byte),
        }
    }
    output.push(FLAG);
}
