//! A record that could not be decoded, as a dead letter; and the way back from that, or from a test.

use rainband_core::{Failure, Text, Time};
use rdkafka::message::{BorrowedMessage, Message as _};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::decode;
use crate::message::{escaped, unescaped};
use crate::{Decode, Message, Part};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Unread {
    topic: Text,
    partition: i32,
    offset: i64,
    time: Time,
    key: Option<String>,
    value: Option<String>,
}

impl Unread {
    #[cold]
    pub(super) fn of(record: &BorrowedMessage<'_>) -> Self {
        Self {
            topic: record.topic().into(),
            partition: record.partition(),
            offset: record.offset(),
            time: Time(record.timestamp().to_millis().unwrap_or(-1)),
            key: escaped(record.key()),
            value: escaped(record.payload()),
        }
    }
}

/// The item is a dead letter or a message. Any other is a value: as it is sent if it is a text, and
/// else as it is decoded.
pub(super) fn message<K: Decode, V: Decode>(
    key: &K,
    value: &V,
    item: &Value,
) -> Result<Message<K::Out, V::Out>, Failure> {
    if let Ok(letter) = Unread::deserialize(item) {
        let bytes = |text: Option<String>| text.as_deref().map(unescaped);
        return Ok(Message {
            key: decode(key, Part::Key, bytes(letter.key).as_deref())?,
            value: decode(value, Part::Value, bytes(letter.value).as_deref())?,
            topic: letter.topic,
            partition: letter.partition,
            offset: letter.offset,
            time: letter.time,
            headers: Vec::new(),
        });
    }
    Message::deserialize(item).or_else(|_| {
        Ok(Message {
            value: match item {
                Value::String(text) => decode(value, Part::Value, Some(text.as_bytes()))?,
                decoded => Deserialize::deserialize(decoded).map_err(Failure::reject)?,
            },
            topic: Text::default(),
            partition: 0,
            offset: 0,
            time: Time(0),
            key: None,
            headers: Vec::new(),
        })
    })
}
