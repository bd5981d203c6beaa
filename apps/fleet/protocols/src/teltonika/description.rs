//! Frames as JSON.

use serde_json::{Map, Value, json};

use super::frame::{Codec, Content, Datagram, Frame, check_crc};
use super::record::{Elements, read_all};
use crate::description::{Description, add_present};
use crate::reader::unsigned;
use crate::{Malformed, Settings};

pub fn describe(
    mut input: &[u8],
    settings: &Settings,
    description: &mut Description,
) -> Result<(), Malformed> {
    while !input.is_empty() {
        let frame = if is_datagram(input) {
            let datagram = Datagram::take(&mut input)?;
            let mut frame = describe_data(datagram.data, settings, description)?;
            add_present(
                &mut frame,
                json!({"transport": "udp", "imei": datagram.imei}),
            );
            frame
        } else {
            match Frame::take(&mut input)? {
                None => return Err(Malformed::new("the frame is shorter than it says")),
                Some(Frame::Keepalive) => json!({"kind": "keepalive"}),
                Some(Frame::Login { imei }) => json!({"kind": "login", "imei": imei}),
                Some(Frame::Packet { data, crc }) => {
                    check_crc(data, crc)?;
                    let mut frame = describe_data(data, settings, description)?;
                    frame["transport"] = "tcp".into();
                    frame
                }
            }
        };
        description.frames.push(frame);
    }
    Ok(())
}

/// Where a datagram has the length of its IMEI, a login has digits. A TCP packet starts with zeros.
fn is_datagram(input: &[u8]) -> bool {
    matches!(*input, [high, low, _, _, _, _, 0, 1..=20, ..] if high != 0xFF && (high > 0 || low > 20))
}

fn describe_data(
    data: &[u8],
    settings: &Settings,
    description: &mut Description,
) -> Result<Value, Malformed> {
    let Content::Records { codec, count, .. } = Content::of(data)? else {
        return Ok(
            json!({"kind": "text", "codec": data[0].to_string(), "data": hex::encode(data)}),
        );
    };
    read_all(data, settings, |record, io: Map<String, Value>| {
        let details = json!({
            "priority": record.priority,
            "satellites": record.satellites,
            "event_io": record.event_io,
            "generation": record.generation,
            "badge": record.driver_key.as_ref().map(|digits| String::from_utf8_lossy(digits)),
            "io": io,
        });
        description.add_record(&record.navigation, &record.fix, details);
    })?;
    let codec = match codec {
        Codec::Eight => "8",
        Codec::EightExtended => "8E",
        Codec::Sixteen => "16",
    };
    Ok(json!({"kind": "records", "codec": codec, "count": count}))
}

impl Elements for Map<String, Value> {
    /// Many readers of JSON would round a number of eight bytes.
    fn note(&mut self, id: u16, value: &[u8]) {
        let value = match value.len() {
            1 | 2 | 4 => unsigned(value).into(),
            _ => hex::encode(value).into(),
        };
        self.insert(id.to_string(), value);
    }
}
