//! The protocols, their devices' identities, and the forms in which their messages are stored.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a device speaks.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// Teltonika Codec 8, 8E and 16, over TCP or UDP
    Teltonika,
    /// JT/T 808 of 2011, 2013 or 2019, over TCP
    Jt808,
    /// OsmAnd over HTTP, as a query, a form or JSON
    Osmand,
}

impl Protocol {
    /// The one spelling of a device's identity, under which it is registered and found. An error
    /// says why the text cannot be one.
    pub fn identity(self, written: &str) -> Result<String, String> {
        let written = written.trim();
        let (identity, fits, rule) = match self {
            Self::Teltonika => (
                written.to_owned(),
                is_imei(written.as_bytes()),
                "a Teltonika identity is an IMEI: 15 digits, and at most 20",
            ),
            Self::Jt808 => (
                without_leading_zeros(written).to_ascii_lowercase(),
                (1..=20).contains(&written.len())
                    && written.bytes().all(|byte| byte.is_ascii_hexdigit()),
                "a JT/T 808 identity is the phone number in the device's header: 1 to 20 digits",
            ),
            Self::Osmand => (
                written.to_owned(),
                (1..=128).contains(&written.len()) && !written.contains(char::is_control),
                "an OsmAnd identity is 1 to 128 bytes of text, without control characters",
            ),
        };
        fits.then_some(identity).ok_or_else(|| rule.to_owned())
    }
}

/// The check digit is not checked, as devices go by made-up numbers too.
pub(crate) fn is_imei(text: &[u8]) -> bool {
    (1..=MOST_IMEI_DIGITS).contains(&text.len()) && text.iter().all(u8::is_ascii_digit)
}

pub(crate) const MOST_IMEI_DIGITS: usize = 20;

pub(crate) fn without_leading_zeros(digits: &str) -> &str {
    match digits.trim_start_matches('0') {
        "" => "0",
        rest => rest,
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Teltonika => "teltonika",
            Self::Jt808 => "jt808",
            Self::Osmand => "osmand",
        })
    }
}

/// What a payload in the raw log is. It is stored by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// A sign of life, with no fix. The payload is empty, or a message that is not read.
    Heartbeat = 0,
    /// A packet's data, from its codec to its second count.
    Teltonika = 1,
    /// A message's id in two bytes, and its whole body, unescaped.
    Jt808 = 2,
    /// A query string or a form.
    OsmandQuery = 3,
    /// A request's body.
    OsmandJson = 4,
}

impl Format {
    /// The inverse of `as u8`.
    pub fn from_number(number: u8) -> Option<Self> {
        Some(match number {
            0 => Self::Heartbeat,
            1 => Self::Teltonika,
            2 => Self::Jt808,
            3 => Self::OsmandQuery,
            4 => Self::OsmandJson,
            _ => return None,
        })
    }
}
