//! A record, as a tuple and as a dead letter.

use rainband_core::{Text, Time};
use rainband_kit::Bytes;
use serde::{Deserialize, Serialize};

/// A record that a source has read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message<K, V> {
    /// Its topic.
    pub topic: Text,
    /// Its partition.
    pub partition: i32,
    /// Its place in the partition.
    pub offset: i64,
    /// Its timestamp, which is the producer's or the broker's, as the topic is set up. A record
    /// without one has `Time(-1)`, as in Kafka.
    pub time: Time,
    /// Its key, if it has one.
    pub key: Option<K>,
    /// Its value. A tombstone has none.
    pub value: Option<V>,
    /// Its headers, in order.
    pub headers: Vec<Header>,
}

/// A record's header. Several may have one name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// Its name.
    pub name: Text,
    /// Its value, if it has one.
    pub value: Option<Bytes>,
}

impl Header {
    /// A header with a value.
    pub fn new(name: &str, value: impl Into<Vec<u8>>) -> Self {
        Self {
            name: name.into(),
            value: Some(Bytes::from(value)),
        }
    }
}

/// Any bytes, for a dead letter: legible if they are text, and with nothing lost if not.
pub(crate) fn escaped(bytes: Option<&[u8]>) -> Option<String> {
    bytes.map(|bytes| bytes.escape_ascii().to_string())
}

pub(crate) fn unescaped(text: &str) -> Vec<u8> {
    // The library knows every escape but those of quotes.
    let text = text
        .replace(r"\\", r"\x5c")
        .replace(r#"\""#, "\"")
        .replace(r"\'", "'");
    <Vec<u8> as bstr::ByteVec>::unescape_bytes(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_from_a_dead_letter() {
        let bytes = Vec::from_iter((0..=255).chain(*br#"\\"\x41\n'"#));
        assert_eq!(unescaped(&escaped(Some(&bytes)).unwrap()), bytes);
    }
}
