//! The replies.

use memchr::memchr;

use super::frame::{self, FLAG, Message, Phone, between_flags};
use super::parts::{Joiner, Progress};
use super::{id, record};
use crate::{Dialogue, Format, Gate, MOST_FRAME_BYTES, Malformed, Protocol};

// The results in replies.
const DONE: u8 = 0;
const FAILED: u8 = 1;
const MALFORMED: u8 = 2;
const UNSUPPORTED: u8 = 3;
const NO_SUCH_TERMINAL: u8 = 4;

/// One TCP connection. It may carry several devices.
#[derive(Debug, Default)]
pub struct Session {
    /// The last that was admitted.
    phone: Option<Phone>,
    /// Of that phone.
    identity: String,
    /// Of the next reply.
    serial: u16,
    joiner: Joiner,
}

impl Dialogue for Session {
    fn hear(
        &mut self,
        input: &[u8],
        gate: &mut impl Gate,
        replies: &mut Vec<u8>,
    ) -> Result<usize, Malformed> {
        let mut rest = input;
        let mut admitted = None;
        let mut scratch = Vec::new();
        loop {
            rest = &rest[memchr(FLAG, rest).unwrap_or(rest.len())..];
            let escaped = between_flags(rest);
            if escaped.map_or(rest.len(), |escaped| escaped.len() + 2) > MOST_FRAME_BYTES {
                return Err(Malformed::too_long());
            }
            let Some(escaped) = escaped else {
                return Ok(input.len() - rest.len());
            };
            // After noise or a frame that was cut short, the second flag opens the next frame.
            rest = &rest[1 + escaped.len()..];
            let Ok(message) = Message::read(escaped, &mut scratch) else {
                continue;
            };
            rest = &rest[1..];

            let device = match admitted {
                Some(device) if self.phone == Some(message.phone) => device,
                _ => self.admit(&message, gate, replies)?,
            };
            admitted = Some(device);
            self.take(
                &message,
                |format, payload| gate.keep(device, format, payload),
                replies,
            );
        }
    }

    fn is_admitted(&self) -> bool {
        self.phone.is_some()
    }
}

impl Session {
    fn admit<G: Gate>(
        &mut self,
        message: &Message,
        gate: &mut G,
        replies: &mut Vec<u8>,
    ) -> Result<G::Device, Malformed> {
        if self.phone.take() != Some(message.phone) {
            self.identity = message.phone.identity()?;
        }
        if let Some(device) = gate.admit(Protocol::Jt808, &self.identity) {
            self.phone = Some(message.phone);
            return Ok(device);
        }
        if message.id == id::REGISTER {
            let fields = [&message.serial.to_be_bytes()[..], &[NO_SUCH_TERMINAL]];
            self.send(id::REGISTER_REPLY, message.phone, &fields, replies);
        } else {
            self.answer(message, message.serial, FAILED, replies);
        }
        Err(Malformed::unregistered(Protocol::Jt808, &self.identity))
    }

    fn take(
        &mut self,
        message: &Message,
        mut keep: impl FnMut(Format, &[u8]),
        replies: &mut Vec<u8>,
    ) {
        let has_records = id::has_records(message.id) && !message.is_encrypted;
        let mut keep_records = |body: &[u8]| {
            keep(Format::Jt808, &[&message.id.to_be_bytes(), body].concat());
            if record::is_too_short(message.id, body) {
                MALFORMED
            } else {
                DONE
            }
        };
        if let Some(part) = message.part.filter(|_| has_records) {
            match self.joiner.add(message, part) {
                Err(_) => self.answer(message, message.serial, MALFORMED, replies),
                // A device forgets a part that is answered, so none is until the whole is kept.
                Ok(Progress::Waiting) => {}
                Ok(Progress::Missing {
                    first_serial,
                    indexes,
                }) => {
                    self.ask_again(message.phone, first_serial, &indexes, replies);
                }
                Ok(Progress::Whole { serials, body }) => {
                    let result = keep_records(&body);
                    for serial in serials {
                        self.answer(message, serial, result, replies);
                    }
                }
            }
            return;
        }

        self.joiner.pass(message);
        if has_records {
            let result = keep_records(message.body);
            return self.answer(message, message.serial, result, replies);
        }
        keep(Format::Heartbeat, &[]);
        match message.id {
            id::REGISTER => {
                // Any code will be accepted, but a device needs one.
                let code = self.identity.clone();
                let fields = [&message.serial.to_be_bytes()[..], &[DONE], code.as_bytes()];
                self.send(id::REGISTER_REPLY, message.phone, &fields, replies);
            }
            id::AUTH | id::HEARTBEAT | id::DEREGISTER => {
                self.answer(message, message.serial, DONE, replies);
            }
            _ => self.answer(message, message.serial, UNSUPPORTED, replies),
        }
    }

    fn answer(&mut self, to: &Message, serial: u16, result: u8, replies: &mut Vec<u8>) {
        if id::wants_reply(to.id) {
            let fields = [&serial.to_be_bytes()[..], &to.id.to_be_bytes(), &[result]];
            self.send(id::PLATFORM_REPLY, to.phone, &fields, replies);
        }
    }

    fn ask_again(
        &mut self,
        phone: Phone,
        first_serial: u16,
        indexes: &[u16],
        replies: &mut Vec<u8>,
    ) {
        let count = (indexes.len() as u16).to_be_bytes();
        let count = if phone.is_of_2019() {
            &count
        } else {
            &count[1..]
        };
        let indexes: Vec<u8> = indexes
            .iter()
            .flat_map(|index| index.to_be_bytes())
            .collect();
        self.send(
            id::RESEND_PARTS,
            phone,
            &[&first_serial.to_be_bytes(), count, &indexes],
            replies,
        );
    }

    fn send(&mut self, id: u16, phone: Phone, fields: &[&[u8]], replies: &mut Vec<u8>) {
        frame::write(id, phone, self.serial, fields, replies);
        self.serial = self.serial.wrapping_add(1);
    }
}
