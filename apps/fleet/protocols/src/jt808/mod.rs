//! JT/T 808 of 2011, 2013 and 2019, over TCP.

mod description;
mod frame;
mod parts;
mod record;
mod session;

pub(crate) use description::describe;
pub use session::Session;

use crate::reader::Reader;
use crate::{Fix, Malformed, Millis, Settings};

/// Of messages.
mod id {
    pub const DEVICE_REPLY: u16 = 0x0001;
    pub const HEARTBEAT: u16 = 0x0002;
    pub const DEREGISTER: u16 = 0x0003;
    pub const REGISTER: u16 = 0x0100;
    pub const AUTH: u16 = 0x0102;
    pub const POSITION: u16 = 0x0200;
    pub const DRIVER_CARD: u16 = 0x0702;
    pub const BATCH: u16 = 0x0704;
    pub const PLATFORM_REPLY: u16 = 0x8001;
    pub const RESEND_PARTS: u16 = 0x8003;
    pub const REGISTER_REPLY: u16 = 0x8100;

    pub fn has_records(id: u16) -> bool {
        matches!(id, POSITION | BATCH | DRIVER_CARD)
    }

    /// Replies and the platform's own messages get none, or else an echo would never end.
    pub fn wants_reply(id: u16) -> bool {
        id != DEVICE_REPLY && id & 0x8000 == 0
    }
}

pub(crate) fn decode(
    payload: &[u8],
    settings: &Settings,
    received: Millis,
    fixes: &mut Vec<Fix>,
) -> Result<(), Malformed> {
    let mut reader = Reader(payload);
    let id = reader.u16()?;
    record::read_all(id, reader.0, settings, received, |record| {
        fixes.push(record.fix)
    })
}

/// From GBK, without its padding.
fn text(bytes: &[u8]) -> String {
    let (text, _) = encoding_rs::GBK.decode_without_bom_handling(bytes);
    text.trim_matches(['\0', ' ']).to_owned()
}
