//! Joins the parts of split messages.

use std::collections::BTreeMap;

use super::frame::{Message, Part, Phone};
use crate::Malformed;

/// So many of the longest bodies just fit into [`crate::MOST_FRAME_BYTES`].
const MOST_PARTS: u16 = 64;

/// Beyond this, the oldest is dropped. None of its parts has been answered, so it will come again.
const MOST_UNFINISHED: usize = 2;

#[derive(Debug, Default)]
pub struct Joiner {
    unfinished: Vec<Unfinished>,
}

pub enum Progress {
    Waiting,
    /// The last part has come, but these have not.
    Missing {
        first_serial: u16,
        indexes: Vec<u16>,
    },
    Whole {
        serials: Vec<u16>,
        body: Vec<u8>,
    },
}

#[derive(Debug)]
struct Unfinished {
    phone: Phone,
    id: u16,
    total: u16,
    first_serial: u16,
    /// The serial and index of the next part, if the device goes on in order.
    next: (u16, u16),
    /// Serials and bodies, by index.
    parts: BTreeMap<u16, (u16, Vec<u8>)>,
}

impl Unfinished {
    /// Only serials tell the parts of two messages apart, and to mix those would lose both.
    fn owns(&self, message: &Message, part: Part) -> bool {
        let serial_fits = first_serial(message, part) == self.first_serial
            || (message.serial, part.index) == self.next
            // Some devices give all parts one serial.
            || self.parts.values().all(|(serial, _)| *serial == message.serial);
        (self.phone, self.id, self.total) == (message.phone, message.id, part.total)
            && serial_fits
            && (self.parts.get(&part.index)).is_none_or(|(_, body)| body == message.body)
    }
}

fn first_serial(message: &Message, part: Part) -> u16 {
    message.serial.wrapping_sub(part.index - 1)
}

impl Joiner {
    /// Notes a message that is no part, as it may take a serial between two parts.
    pub fn pass(&mut self, message: &Message) {
        for unfinished in &mut self.unfinished {
            if (unfinished.phone, unfinished.next.0) == (message.phone, message.serial) {
                unfinished.next.0 = message.serial.wrapping_add(1);
            }
        }
    }

    pub fn add(&mut self, message: &Message, part: Part) -> Result<Progress, Malformed> {
        let Part { total, index } = part;
        if total > MOST_PARTS || !(1..=total).contains(&index) {
            return Err(Malformed::new(format!(
                "part {index} of {total} is not of a message with 1 to {MOST_PARTS} parts"
            )));
        }
        let mut unfinished = match self.unfinished.iter().position(|it| it.owns(message, part)) {
            Some(at) => self.unfinished.remove(at),
            None => Unfinished {
                phone: message.phone,
                id: message.id,
                total,
                first_serial: first_serial(message, part),
                next: (0, 0),
                parts: BTreeMap::new(),
            },
        };
        unfinished.next = (message.serial.wrapping_add(1), index + 1);
        (unfinished.parts).insert(index, (message.serial, message.body.to_vec()));

        if unfinished.parts.len() == usize::from(total) {
            let (serials, bodies): (_, Vec<_>) = unfinished.parts.into_values().unzip();
            return Ok(Progress::Whole {
                serials,
                body: bodies.concat(),
            });
        }
        let progress = if index == total {
            Progress::Missing {
                first_serial: unfinished.first_serial,
                indexes: (1..total)
                    .filter(|index| !unfinished.parts.contains_key(index))
                    .collect(),
            }
        } else {
            Progress::Waiting
        };
        if self.unfinished.len() == MOST_UNFINISHED {
            self.unfinished.remove(0);
        }
        self.unfinished.push(unfinished);
        Ok(progress)
    }
}
