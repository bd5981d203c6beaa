//! The envelopes around a packet's data.

use crc_fast::CrcAlgorithm::Crc16Arc;

use crate::protocol::{MOST_IMEI_DIGITS, is_imei};
use crate::reader::{Reader, unsigned};
use crate::{MOST_FRAME_BYTES, Malformed};

/// Four zeros and the length before the data, and the CRC after it.
const ENVELOPE_BYTES: usize = 12;

/// What comes over TCP.
pub enum Frame<'a> {
    Keepalive,
    Login { imei: &'a str },
    Packet { data: &'a [u8], crc: u32 },
}

impl<'a> Frame<'a> {
    /// Takes the first frame off `input`, unless more bytes must come first.
    pub fn take(input: &mut &'a [u8]) -> Result<Option<Self>, Malformed> {
        let mut reader = Reader(input);
        let frame = match **input {
            [] | [0] => None,
            [0xFF, ..] => reader.u8().ok().map(|_| Self::Keepalive),
            [0, digits, ..] if (1..=MOST_IMEI_DIGITS).contains(&digits.into()) => {
                let imei = reader.after_u16_length().ok().map(imei).transpose()?;
                imei.map(|imei| Self::Login { imei })
            }
            _ if input.iter().take(4).all(|&byte| byte == 0) => Self::packet(&mut reader)?,
            _ => {
                return Err(Malformed::new(
                    "this is no Teltonika login, packet or keepalive",
                ));
            }
        };
        if frame.is_some() {
            *input = reader.0;
        }
        Ok(frame)
    }

    fn packet(reader: &mut Reader<'a>) -> Result<Option<Self>, Malformed> {
        let Ok(length) = reader.bytes(8).map(|head| unsigned(head) as usize) else {
            return Ok(None);
        };
        if length > MOST_FRAME_BYTES - ENVELOPE_BYTES {
            return Err(Malformed::too_long());
        }
        let whole = reader.bytes(length).ok().zip(reader.u32().ok());
        Ok(whole.map(|(data, crc)| Self::Packet { data, crc }))
    }
}

pub fn check_crc(data: &[u8], sent: u32) -> Result<(), Malformed> {
    let computed = crc_fast::checksum(Crc16Arc, data) as u32;
    if computed == sent {
        return Ok(());
    }
    Err(Malformed::new(format!(
        "wrong checksum: the packet has CRC {sent:04X}, but its data gives {computed:04X}"
    )))
}

/// What comes over UDP.
pub struct Datagram<'a> {
    pub packet_id: [u8; 2],
    pub avl_id: u8,
    pub imei: &'a str,
    pub data: &'a [u8],
}

impl<'a> Datagram<'a> {
    /// Takes the first datagram off `input`.
    pub fn take(input: &mut &'a [u8]) -> Result<Self, Malformed> {
        let mut outer = Reader(input);
        let mut reader = Reader(outer.after_u16_length()?);
        let [id_high, id_low, _, avl_id] = reader.array()?;
        let imei = imei(reader.after_u16_length()?)?;
        *input = outer.0;
        Ok(Self {
            packet_id: [id_high, id_low],
            avl_id,
            imei,
            data: reader.0,
        })
    }
}

fn imei(bytes: &[u8]) -> Result<&str, Malformed> {
    (str::from_utf8(bytes).ok().filter(|_| is_imei(bytes)))
        .ok_or_else(|| Malformed::new(format!("the IMEI is not 1 to {MOST_IMEI_DIGITS} digits")))
}

/// A layout of records.
#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Eight,
    EightExtended,
    Sixteen,
}

/// What a packet's data holds.
pub enum Content<'a> {
    Records {
        codec: Codec,
        count: u8,
        records: &'a [u8],
        count_again: u8,
    },
    /// The answer to a command, or text from a serial port.
    Text,
}

impl<'a> Content<'a> {
    pub fn of(data: &'a [u8]) -> Result<Self, Malformed> {
        let [codec, count, ref records @ .., count_again] = *data else {
            return Err(Malformed::new(
                "the packet is too short for a codec and two counts",
            ));
        };
        let codec = match codec {
            0x08 => Codec::Eight,
            0x8E => Codec::EightExtended,
            0x10 => Codec::Sixteen,
            0x0C..=0x0F => return Ok(Self::Text),
            _ => {
                return Err(Malformed::new(format!(
                    "codec id {codec:02X} is not supported: set the device to Codec 8, 8E or 16"
                )));
            }
        };
        Ok(Self::Records {
            codec,
            count,
            records,
            count_again,
        })
    }
}

pub fn check_counts(count: u8, count_again: u8) -> Result<(), Malformed> {
    if count == count_again {
        return Ok(());
    }
    Err(Malformed::new(format!(
        "the packet counts {count} records at its start and {count_again} at its end"
    )))
}
