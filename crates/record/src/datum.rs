use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rainband_core::Text;

use crate::Record;

/// The value of a [`Record`]'s field. Cloning it never allocates, and it prints as JSON.
///
/// `1` and `1.0` are different data. [`to_key`](Self::to_key) makes them the same.
#[derive(Clone, Default)]
// With a tag of one byte it is copied in pieces that straddle those just written, which stalls.
#[repr(u64)]
pub enum Datum {
    /// Nothing.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A whole number that is too large for `Int`.
    Large(u64),
    /// Any other number.
    Float(f64),
    /// A string.
    Text(Text),
    /// An array.
    List(Arc<[Datum]>),
    /// An object.
    Map(Arc<Record>),
}

impl Datum {
    /// Its text, if it is one.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The nearest float, if it is a number.
    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Large(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    /// Whether it is `Null`.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// What it is, for a message: "text", "a number" and so on.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Large(_) | Self::Float(_) => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Map(_) => "an object",
        }
    }

    /// A copy to group by, in which a whole number is the same however it was written.
    #[inline(always)]
    pub fn to_key(&self) -> Self {
        match self {
            Self::Text(text) => Self::Text(text.clone()),
            _ => self.as_i64().map_or_else(|| self.clone(), Self::Int),
        }
    }

    /// The whole number that it is, however it was written.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        /// Beyond this a float no longer holds every whole number.
        const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        match *self {
            Self::Int(number) => Some(number),
            Self::Float(number) if number.fract() == 0.0 && number.abs() <= EXACT => {
                Some(number as i64)
            }
            _ => None,
        }
    }

    /// Orders numbers by size, and text by its characters. Among kinds, null comes first, and then
    /// booleans, numbers, text, lists and objects. Lists go item by item, and objects are all equal.
    pub fn compare(&self, other: &Self) -> Ordering {
        let rank = |datum: &Self| match datum {
            Self::Null => 0,
            Self::Bool(_) => 1,
            Self::Int(_) | Self::Large(_) | Self::Float(_) => 2,
            Self::Text(_) => 3,
            Self::List(_) => 4,
            Self::Map(_) => 5,
        };
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Large(a), Self::Large(b)) => a.cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::List(a), Self::List(b)) => (a.iter().zip(&**b))
                .map(|(a, b)| a.compare(b))
                .find(|order| order.is_ne())
                .unwrap_or(a.len().cmp(&b.len())),
            _ => match (self.as_f64(), other.as_f64()) {
                (Some(a), Some(b)) => a.total_cmp(&b),
                _ => rank(self).cmp(&rank(other)),
            },
        }
    }
}

/// Both zeros are one number, as in the hash of a key.
fn bits(number: f64) -> u64 {
    (number + 0.0).to_bits()
}

impl PartialEq for Datum {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            _ => are_equal(self, other),
        }
    }
}

/// Apart from `eq`, which could not be inlined if it were recursive.
fn are_equal(a: &Datum, b: &Datum) -> bool {
    match (a, b) {
        (Datum::Null, Datum::Null) => true,
        (Datum::Bool(a), Datum::Bool(b)) => a == b,
        (Datum::Large(a), Datum::Large(b)) => a == b,
        (Datum::Float(a), Datum::Float(b)) => bits(*a) == bits(*b),
        (Datum::List(a), Datum::List(b)) => a == b,
        (Datum::Map(a), Datum::Map(b)) => a == b,
        _ => false,
    }
}

impl Eq for Datum {}

impl Hash for Datum {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Null => 0u8.hash(hasher),
            Self::Bool(truth) => truth.hash(hasher),
            Self::Int(number) => number.hash(hasher),
            Self::Large(number) => number.hash(hasher),
            Self::Float(number) => bits(*number).hash(hasher),
            Self::Text(text) => text.hash(hasher),
            Self::List(items) => items.hash(hasher),
            Self::Map(record) => record.hash(hasher),
        }
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! conversions {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Datum {
            #[inline(always)]
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(bool => Bool, i32 => Int, i64 => Int, f64 => Float, Record => Map, Vec<Datum> => List);
conversions!(&str => Text, String => Text, Text => Text);

impl From<u64> for Datum {
    #[inline(always)]
    fn from(number: u64) -> Self {
        i64::try_from(number).map_or(Self::Large(number), Self::Int)
    }
}

impl<T: Into<Datum>> From<Option<T>> for Datum {
    #[inline(always)]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
