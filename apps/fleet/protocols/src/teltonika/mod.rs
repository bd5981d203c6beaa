//! Teltonika's Codec 8, 8E and 16, over TCP and UDP.

mod description;
mod frame;
mod io;
mod record;
mod session;

pub(crate) use description::describe;
pub use session::{Session, hear_datagram};

use crate::{Fix, Malformed, Settings};

pub(crate) fn decode(
    data: &[u8],
    settings: &Settings,
    fixes: &mut Vec<Fix>,
) -> Result<(), Malformed> {
    record::read_all(data, settings, |record, ()| fixes.push(record.fix))
}
