//! Records as they wait between the decision and the commit: a version, and then each in postcard.

use rainband_core::Failure;
use serde::{Deserialize, Serialize};

use crate::Header;
use crate::message::escaped;

const VERSION: u8 = 1;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Row<'a> {
    #[serde(borrow, with = "serde_bytes")]
    pub key: Option<&'a [u8]>,
    #[serde(borrow, with = "serde_bytes")]
    pub value: Option<&'a [u8]>,
    pub time: Option<i64>,
    pub headers: Vec<Header>,
}

impl Row<'_> {
    #[inline]
    pub(super) fn add_to(&self, rows: &mut Vec<u8>) {
        postcard::to_extend(self, rows).expect("a vector takes any row");
    }

    /// Without the lengths of its parts.
    pub(super) fn size(&self) -> usize {
        let of_header = |h: &Header| h.name.len() + h.value.as_ref().map_or(0, |v| v.len());
        let of_headers: usize = self.headers.iter().map(of_header).sum();
        self.key.map_or(0, <[u8]>::len) + self.value.map_or(0, <[u8]>::len) + of_headers
    }

    pub(super) fn dead_letter(&self, topic: &str) -> serde_json::Value {
        let header = |h: &Header| (h.name.clone(), escaped(h.value.as_ref().map(|v| &v[..])));
        serde_json::json!({
            "topic": topic,
            "key": escaped(self.key),
            "value": escaped(self.value),
            "time": self.time,
            "headers": Vec::from_iter(self.headers.iter().map(header)),
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Rows<'a>(&'a [u8]);

impl<'a> Rows<'a> {
    pub(super) fn begin() -> Vec<u8> {
        vec![VERSION]
    }

    pub(super) fn open(stored: &'a [u8]) -> Result<Self, Failure> {
        match stored {
            [VERSION, rows @ ..] => Ok(Self(rows)),
            _ => Err(Failure::stop("its stored output has an unknown version")),
        }
    }

    /// Each with its number.
    pub(super) fn iter(self) -> impl Iterator<Item = (usize, Row<'a>)> {
        let mut rest = self.0;
        let next = move || {
            (!rest.is_empty()).then(|| {
                let row;
                (row, rest) = postcard::take_from_bytes(rest).expect("the engine checks its files");
                row
            })
        };
        std::iter::from_fn(next).enumerate()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_written_and_read() {
        let rows = [
            Row {
                key: Some(b"k"),
                value: None,
                time: Some(3),
                headers: vec![Header::new("h", "v")],
            },
            Row {
                key: None,
                value: Some(b""),
                time: None,
                headers: vec![],
            },
        ];
        let stored = b"\x01\x01\x01k\x00\x01\x06\x01\x01h\x01\x01v\x00\x01\x00\x00\x00";
        let mut written = Rows::begin();
        rows.iter().for_each(|row| row.add_to(&mut written));
        assert_eq!(written, stored);
        let read = Rows::open(stored).unwrap().iter().map(|(_, row)| row);
        assert_eq!(Vec::from_iter(read), rows);
        assert!(Rows::open(b"\x02").is_err());
    }
}
