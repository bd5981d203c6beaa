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
    utoipa::ToSchema,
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
                "a Teltonika identity is an IMEI: digits only, as a rule 15 and at most 20",
            ),
            Self::Jt808 => (
                phone_identity(written),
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

/// A phone number that is not decimal is, as a rule, an IMEI without its check digit as an integer.
fn phone_identity(digits: &str) -> String {
    let is_decimal = digits.bytes().all(|byte| byte.is_ascii_digit());
    match (
        u64::from_str_radix(digits, 16),
        digits.trim_start_matches('0'),
    ) {
        (Ok(number), _) if !is_decimal && number.checked_ilog10() == Some(13) => {
            format!("{number}{}", luhn_digit(number))
        }
        (_, "") => "0".to_owned(),
        (_, digits) => digits.to_ascii_lowercase(),
    }
}

fn luhn_digit(number: u64) -> u64 {
    let weighted = (0..14).map(|place| number / 10_u64.pow(place) % 10 * u64::from(2 - place % 2));
    (10 - weighted.map(|value| value / 10 + value % 10).sum::<u64>() % 10) % 10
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
    /// A sign of life, with no fix. The payload is empty.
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
