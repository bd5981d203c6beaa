//! Frames as JSON.

use serde_json::{Value, json};

use super::frame::{FLAG, Message, between_flags};
use super::parts::{Joiner, Progress};
use super::record::{self, Record, Source};
use super::{id, text};
use crate::description::{Description, NO_TIME, add_present};
use crate::reader::Reader;
use crate::{Malformed, Settings};

pub fn describe(
    mut input: &[u8],
    settings: &Settings,
    description: &mut Description,
) -> Result<(), Malformed> {
    let mut joiner = Joiner::default();
    let mut scratch = Vec::new();
    while !input.is_empty() {
        let escaped = between_flags(input)
            .ok_or_else(|| Malformed::new(format!("a frame must start and end with {FLAG:02X}")))?;
        input = &input[escaped.len() + 2..];
        let message = Message::read(escaped, &mut scratch)?;
        let mut frame = header(&message)?;
        let body = match message.part {
            _ if message.is_encrypted => None,
            None => {
                joiner.pass(&message);
                Some(message.body.to_vec())
            }
            Some(part) if id::has_records(message.id) => match joiner.add(&message, part)? {
                Progress::Whole { body, .. } => Some(body),
                Progress::Waiting | Progress::Missing { .. } => None,
            },
            Some(_) => None,
        };
        match body {
            Some(body) => {
                add_present(&mut frame, fields(&message, Reader(&body))?);
                record::read_all(message.id, &body, settings, NO_TIME, |record| {
                    add_record(record, description)
                })?;
            }
            None => frame["body"] = hex::encode(message.body).into(),
        }
        description.frames.push(frame);
    }
    Ok(())
}

fn header(message: &Message) -> Result<Value, Malformed> {
    let kind = match message.id {
        id::DEVICE_REPLY => "device_reply",
        id::HEARTBEAT => "heartbeat",
        id::DEREGISTER => "deregister",
        id::REGISTER => "register",
        id::AUTH => "auth",
        id::POSITION => "position",
        id::DRIVER_CARD => "driver_card",
        id::BATCH => "batch",
        id::PLATFORM_REPLY => "platform_reply",
        id::RESEND_PARTS => "resend_parts",
        id::REGISTER_REPLY => "register_reply",
        _ => "unsupported",
    };
    let mut header = json!({"kind": kind});
    let more = json!({
        "type": format!("0x{:04X}", message.id),
        "header": if message.phone.is_of_2019() { "2019" } else { "2013" },
        "phone": message.phone.digits(),
        "identity": message.phone.identity()?,
        "serial": message.serial,
        "encrypted": message.is_encrypted.then_some(true),
        "part": message.part.map(|part| part.index),
        "parts": message.part.map(|part| part.total),
    });
    add_present(&mut header, more);
    Ok(header)
}

/// What a body holds besides records.
fn fields(message: &Message, mut body: Reader) -> Result<Value, Malformed> {
    Ok(match message.id {
        id::REGISTER => {
            let [maker, model, terminal] = match body.0.len() {
                76.. if message.phone.is_of_2019() => [11, 30, 30],
                37.. => [5, 20, 7],
                _ => [5, 8, 7],
            };
            json!({
                "province": body.u16()?,
                "city": body.u16()?,
                "maker": text(body.bytes(maker)?),
                "model": text(body.bytes(model)?),
                "terminal_id": text(body.bytes(terminal)?),
                "plate_colour": body.u8()?,
                "plate": text(body.0),
            })
        }
        id::AUTH if message.phone.is_of_2019() => json!({
            "code": text(body.after_u8_length()?),
            "imei": body.bytes(15).ok().map(text),
            "firmware": text(body.0),
        }),
        id::AUTH => json!({"code": text(body.0)}),
        id::BATCH => json!({"count": body.u16()?, "buffered": body.u8()? == 1}),
        id::DEVICE_REPLY | id::PLATFORM_REPLY => json!({
            "reply_serial": body.u16()?,
            "reply_type": format!("0x{:04X}", body.u16()?),
            "result": body.u8()?,
        }),
        id::REGISTER_REPLY => {
            json!({"reply_serial": body.u16()?, "result": body.u8()?, "code": text(body.0)})
        }
        id::POSITION => json!({}),
        _ => json!({"body": (!body.0.is_empty()).then(|| hex::encode(body.0))}),
    })
}

fn add_record(record: Record, description: &mut Description) {
    let details = match record.source {
        Source::Position {
            alarm_bits,
            status_bits,
            mut extras,
        } => {
            let listed: Vec<_> = (extras.by_ref())
                .map(|(id, value)| [format!("0x{id:02X}"), hex::encode(value)])
                .collect();
            json!({
                "alarm_bits": alarm_bits,
                "status_bits": status_bits,
                "extras": listed,
                "unparsed_hex": (!extras.0.is_empty()).then(|| hex::encode(extras.0)),
            })
        }
        Source::CardIn { name, licence } => json!({"driver": text(name), "badge": text(licence)}),
        Source::CardOut => json!({}),
    };
    description.add_record(&record.navigation, &record.fix, details);
}
