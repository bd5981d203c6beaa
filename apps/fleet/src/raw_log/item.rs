//! An item is its kind (1 byte), subject (4), time of receipt (8) and length (4), all
//! little-endian, and then its payload.

use anyhow::{Context, Result};
use fleet_protocols::Format;

use crate::master::Id;
use crate::time::Millis;

/// What a payload is, and what its subject is the id of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// From a device.
    Message(Format),
    /// The address of a device that is not registered, a space, and its name. No subject.
    Stranger,
    /// A chunk of a vehicle's fixes, from a file or from messages that are read again.
    Imported,
    /// The id of the import that ends here, for a vehicle.
    ImportEnd,
    /// A chunk of fixes that a vehicle is not to have.
    Retracted,
}

impl Content {
    fn number(self) -> u8 {
        match self {
            Self::Message(format) => format as u8,
            Self::Stranger => 128,
            Self::Imported => 129,
            Self::ImportEnd => 130,
            Self::Retracted => 131,
        }
    }

    fn from_number(number: u8) -> Option<Self> {
        let own = [
            Self::Stranger,
            Self::Imported,
            Self::ImportEnd,
            Self::Retracted,
        ];
        let own = own.into_iter().find(|it| it.number() == number);
        own.or_else(|| Format::from_number(number).map(Self::Message))
    }
}

pub struct Item<'a> {
    pub content: Content,
    pub subject: Id,
    pub received: Millis,
    pub payload: &'a [u8],
}

impl<'a> Item<'a> {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.push(self.content.number());
        out.extend(self.subject.to_le_bytes());
        out.extend(self.received.to_le_bytes());
        out.extend((self.payload.len() as u32).to_le_bytes());
        out.extend_from_slice(self.payload);
    }

    /// Takes one from the front.
    pub fn take(bytes: &mut &'a [u8]) -> Result<Self> {
        let mut take = || {
            let (&kind, rest) = bytes.split_first()?;
            let (subject, rest) = rest.split_first_chunk()?;
            let (received, rest) = rest.split_first_chunk()?;
            let (length, rest) = rest.split_first_chunk()?;
            let payload;
            (payload, *bytes) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            Some(Self {
                content: Content::from_number(kind)?,
                subject: Id::from_le_bytes(*subject),
                received: Millis::from_le_bytes(*received),
                payload,
            })
        };
        take().context("the raw log has an item that this build cannot read")
    }

    /// Takes one from the front, with those after it that have its subject and fit into `most_bytes`.
    /// Gives the first, and the bytes of all.
    pub fn take_run(bytes: &mut &'a [u8], most_bytes: usize) -> Result<(Self, &'a [u8])> {
        let all = *bytes;
        let first = Self::take(bytes)?;
        let mut ahead = *bytes;
        while !ahead.is_empty()
            && Self::take(&mut ahead)?.subject == first.subject
            && all.len() - ahead.len() <= most_bytes
        {
            *bytes = ahead;
        }
        Ok((first, &all[..all.len() - bytes.len()]))
    }
}
