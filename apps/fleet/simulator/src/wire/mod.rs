//! The devices' side of each protocol. It shares no code with the decoders, so each checks the other.

mod jt808;
mod osmand;
pub mod teltonika;

use std::net::SocketAddr;

use fleet_protocols::{Fix, Protocol};

use crate::roster::{self, Key};
use teltonika::{Codec, Padding};

/// A form of a protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Dialect {
    /// Teltonika Codec 8 over TCP
    #[value(name = "teltonika-8")]
    Teltonika8,
    /// Teltonika Codec 8E over TCP
    #[value(name = "teltonika-8e", alias = "teltonika")]
    Teltonika8e,
    /// Teltonika Codec 16 over TCP
    #[value(name = "teltonika-16")]
    Teltonika16,
    /// Teltonika Codec 8E over UDP
    TeltonikaUdp,
    /// JT/T 808 of 2013
    #[value(name = "jt808-2013", alias = "jt808")]
    Jt808Of2013,
    /// JT/T 808 of 2019
    #[value(name = "jt808-2019")]
    Jt808Of2019,
    /// OsmAnd, with the fix in the query
    #[value(alias = "osmand")]
    OsmandQuery,
    /// OsmAnd, with the fix in a JSON body
    OsmandJson,
}

impl Dialect {
    /// What it is a form of.
    pub fn protocol(self) -> Protocol {
        match self {
            Self::Teltonika8 | Self::Teltonika8e | Self::Teltonika16 | Self::TeltonikaUdp => {
                Protocol::Teltonika
            }
            Self::Jt808Of2013 | Self::Jt808Of2019 => Protocol::Jt808,
            Self::OsmandQuery | Self::OsmandJson => Protocol::Osmand,
        }
    }

    /// As many as always fit in Teltonika's 1,280 bytes and JT/T 808's 1,023.
    pub(crate) fn most_fixes_in_a_packet(self) -> u8 {
        if self.protocol() == Protocol::Osmand {
            1
        } else {
            16
        }
    }
}

/// What the service has said on a connection.
pub enum Answer {
    /// The device may upload.
    Welcome,
    /// It has the oldest unanswered message, with this many fixes if it says so.
    Taken(Option<u32>),
    /// Nothing that concerns the uploads.
    Other,
}

/// An answer and its length in bytes, `None` if it is not whole yet, or the cause of a refusal.
pub type Heard = Result<Option<(Answer, usize)>, String>;

/// One device's voice.
pub struct Speaker {
    pub dialect: Dialect,
    pub identity: String,
    pub service: SocketAddr,
    key: Key,
    /// JT/T 808's number of the last message.
    serial: u16,
    /// JT/T 808's proof of having registered.
    code: Option<Box<[u8]>>,
}

impl Speaker {
    pub fn new(dialect: Dialect, vehicle: u32, service: SocketAddr) -> Self {
        Self {
            dialect,
            identity: roster::identity(dialect.protocol(), vehicle),
            service,
            key: Key::of(vehicle),
            serial: 0,
            code: None,
        }
    }

    /// Writes what opens a connection, and says whether an [`Answer::Welcome`] must be awaited.
    pub fn greet(&mut self, out: &mut Vec<u8>) -> bool {
        match self.dialect.protocol() {
            Protocol::Teltonika => teltonika::imei(self, out),
            Protocol::Jt808 => jt808::greet(self, out),
            Protocol::Osmand => return false,
        }
        true
    }

    /// Writes fixes for a connection, and returns how many answers they will get.
    pub fn upload(
        &mut self,
        fixes: &[Fix],
        padding: Option<&mut Padding>,
        out: &mut Vec<u8>,
    ) -> u8 {
        match self.dialect {
            Dialect::Teltonika8 => teltonika::packet(self, Codec::C8, fixes, None, out),
            Dialect::Teltonika16 => teltonika::packet(self, Codec::C16, fixes, None, out),
            Dialect::Teltonika8e | Dialect::TeltonikaUdp => {
                teltonika::packet(self, Codec::C8e, fixes, padding, out);
            }
            Dialect::Jt808Of2013 | Dialect::Jt808Of2019 => return jt808::upload(self, fixes, out),
            Dialect::OsmandQuery => osmand::query(self, &fixes[0], out),
            Dialect::OsmandJson => osmand::json(self, &fixes[0], out),
        }
        1
    }

    /// Reads the first answer in `input`, and writes what it calls for.
    pub fn hear(&mut self, input: &[u8], is_welcome: bool, out: &mut Vec<u8>) -> Heard {
        match self.dialect.protocol() {
            Protocol::Teltonika => teltonika::hear(input, is_welcome),
            Protocol::Jt808 => jt808::hear(self, input, out),
            Protocol::Osmand => osmand::hear(input),
        }
    }
}

const UNREGISTERED: &str = "refused, as a device that is not registered would be";

fn kmh(fix: &Fix) -> f64 {
    fix.speed.map_or(0.0, |speed| speed.kmh())
}

fn timestamp(fix: &Fix) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(fix.time).unwrap_or_default()
}
