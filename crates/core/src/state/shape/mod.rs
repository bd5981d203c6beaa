//! The description of a type that is stored with its values, so that they are never misread.

mod probe;

use std::collections::BTreeMap;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A type as serde sees it. Types' own names are left out, so that they can be renamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Unit,
    Bool,
    /// With their bits.
    Unsigned(u8),
    Signed(u8),
    Float(u8),
    Char,
    Text,
    Bytes,
    Option(Box<Shape>),
    List(Box<Shape>),
    Map(Box<Shape>, Box<Shape>),
    Tuple(Vec<Shape>),
    Struct(Fields),
    Enum(BTreeMap<String, Shape>),
    /// A `List` or a `Map` of state.
    Patched(Box<Shape>),
    /// The struct or enum that this is inside of.
    Itself,
    /// A type that does not say what it reads, such as an untagged enum. It is its own judge.
    Any,
    /// A type that reads nothing, and the reason that it gives.
    Unreadable(String),
}

/// A struct's fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fields {
    shapes: Members,
    /// Those that are known to have no default. That is no part of what is stored.
    #[serde(skip)]
    required: Vec<&'static str>,
}

impl PartialEq for Fields {
    fn eq(&self, other: &Self) -> bool {
        self.shapes == other.shapes
    }
}

impl Fields {
    fn reads(&self, stored: &Self) -> Result<(), String> {
        members_read("field", &self.shapes, &stored.shapes)?;
        let mut required = self.required.iter();
        match required.find(|&&name| !stored.shapes.contains_key(name)) {
            Some(name) => Err(format!("the new field `{name}` has no default")),
            None => Ok(()),
        }
    }
}

impl Shape {
    pub(crate) fn of<T: DeserializeOwned>() -> Self {
        probe::shape_of::<T>()
    }

    /// Checks that values of the `stored` shape keep their whole meaning when read as this one.
    /// Where the probe cannot tell that a new field lacks a default, reading a value does.
    pub(crate) fn reads(&self, stored: &Self) -> Result<(), String> {
        match (self, stored) {
            _ if self.widens(stored) => Ok(()),
            (Self::Option(now), Self::Option(then))
            | (Self::List(now), Self::List(then))
            | (Self::Patched(now), Self::Patched(then)) => now.reads(then),
            (Self::Map(key, now), Self::Map(key_then, then)) if key.widens(key_then) => {
                now.reads(then)
            }
            (Self::Tuple(now), Self::Tuple(then)) if now.len() == then.len() => now
                .iter()
                .zip(then)
                .try_for_each(|(now, then)| now.reads(then)),
            (Self::Struct(now), Self::Struct(then)) => now.reads(then),
            (Self::Enum(now), Self::Enum(then)) => members_read("variant", now, then),
            _ => Err(format!("what was {stored} is now {self}")),
        }
    }

    /// Whether this is the `stored` shape, or a number that holds all of its values.
    pub(crate) fn widens(&self, stored: &Self) -> bool {
        match (self, stored) {
            (Self::Unsigned(now), Self::Unsigned(then))
            | (Self::Signed(now), Self::Signed(then))
            | (Self::Float(now), Self::Float(then)) => now == then || (*then..=64).contains(now),
            (Self::Signed(now), Self::Unsigned(then)) => (then + 1..=64).contains(now),
            _ => self == stored,
        }
    }

    /// Why values of this shape would not come back as they were, if they would not.
    pub(crate) fn flaw(&self) -> Option<String> {
        match self {
            Self::Unreadable(reason) => Some(reason.clone()),
            Self::Option(inner) if matches!(**inner, Self::Option(_) | Self::Unit) => Some(
                format!("{self} is stored with one kind of nothing; use an enum or a bool"),
            ),
            Self::Option(inner) | Self::List(inner) | Self::Patched(inner) => inner.flaw(),
            Self::Map(key, value) => key.flaw().or_else(|| value.flaw()),
            Self::Tuple(members) => members.iter().find_map(Self::flaw),
            Self::Struct(Fields {
                shapes: members, ..
            })
            | Self::Enum(members) => members.values().find_map(Self::flaw),
            _ => None,
        }
    }
}

type Members = BTreeMap<String, Shape>;

fn members_read(kind: &str, now: &Members, stored: &Members) -> Result<(), String> {
    stored.iter().try_for_each(|(name, then)| {
        let now = now
            .get(name)
            .ok_or_else(|| format!("the {kind} `{name}` is gone"))?;
        now.reads(then)
            .map_err(|difference| format!("in `{name}`, {difference}"))
    })
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |members: &Members| {
            let members = members.iter().map(|(name, shape)| match shape {
                Self::Unit => name.clone(),
                shape => format!("{name}: {shape}"),
            });
            members.collect::<Vec<_>>().join(", ")
        };
        match self {
            Self::Unit => f.write_str("()"),
            Self::Bool => f.write_str("bool"),
            Self::Unsigned(bits) => write!(f, "u{bits}"),
            Self::Signed(bits) => write!(f, "i{bits}"),
            Self::Float(bits) => write!(f, "f{bits}"),
            Self::Char => f.write_str("char"),
            Self::Text => f.write_str("String"),
            Self::Bytes => f.write_str("bytes"),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
            Self::List(inner) => write!(f, "Vec<{inner}>"),
            Self::Map(key, value) => write!(f, "BTreeMap<{key}, {value}>"),
            Self::Patched(inner) => match &**inner {
                Self::Map(key, value) => write!(f, "Map<{key}, {value}>"),
                Self::List(item) => write!(f, "List<{item}>"),
                other => other.fmt(f),
            },
            Self::Tuple(members) => {
                let members: Vec<_> = members.iter().map(Self::to_string).collect();
                write!(f, "({})", members.join(", "))
            }
            Self::Struct(fields) => write!(f, "struct {{ {} }}", list(&fields.shapes)),
            Self::Enum(variants) => write!(f, "enum {{ {} }}", list(variants)),
            Self::Itself => f.write_str("Self"),
            Self::Any | Self::Unreadable(_) => f.write_str("_"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::net::IpAddr;
    use std::num::NonZeroU32;

    use super::*;
    use crate::{Local, Text};

    #[derive(Deserialize)]
    #[allow(dead_code)]
    enum Tree {
        Leaf,
        Named(Text),
        Pair(Box<Tree>, u8),
        Wide { children: Vec<Tree> },
    }

    #[derive(Deserialize)]
    #[allow(dead_code)]
    struct Wrapper<T>(T);

    #[derive(Deserialize)]
    #[allow(dead_code)]
    struct Everything {
        tree: Option<Tree>,
        nested: Wrapper<Wrapper<f32>>,
        by_id: HashMap<NonZeroU32, (String, i16, bool)>,
        free: serde_json::Value,
    }

    #[test]
    fn describes_every_field_and_variant() {
        assert_eq!(
            Shape::of::<Everything>().to_string(),
            "struct { by_id: BTreeMap<u32, (String, i16, bool)>, free: _, nested: f32, tree: \
             Option<enum { Leaf, Named: String, Pair: (Self, u8), Wide: struct { children: \
             Vec<Self> } }> }"
        );
        assert_eq!(Shape::of::<IpAddr>().flaw(), None);
    }

    #[test]
    fn only_changes_that_keep_the_meaning_are_read() {
        fn reads<Then: DeserializeOwned, Now: DeserializeOwned>() -> bool {
            Shape::of::<Now>().reads(&Shape::of::<Then>()).is_ok()
        }
        assert!(reads::<u32, u64>() && reads::<u32, i64>() && reads::<String, Text>());
        assert!(reads::<Vec<(u8, f32)>, Vec<(u16, f64)>>() && reads::<u8, Wrapper<u8>>());
        assert!(!reads::<u64, u32>() && !reads::<u64, i64>() && !reads::<u64, f64>());
        assert!(!reads::<i8, u64>() && !reads::<(u8, u8), (u8, u8, u8)>());
        assert!(!reads::<(u8, u8), Vec<u8>>() && !reads::<char, String>());
    }

    #[test]
    #[allow(dead_code)]
    fn a_new_field_needs_a_default_or_an_old_name() {
        #[derive(Deserialize)]
        struct Old {
            sum: u8,
        }
        #[derive(Deserialize)]
        struct Added<T> {
            sum: u8,
            added: T,
        }
        #[derive(Deserialize)]
        struct Renamed {
            #[serde(alias = "sum")]
            amount: u8,
        }
        let old = Shape::of::<Vec<Old>>();
        assert!(Shape::of::<Vec<Added<u8>>>().reads(&old).is_err());
        assert_eq!(Shape::of::<Vec<Added<Option<u8>>>>().reads(&old), Ok(()));
        assert_eq!(Shape::of::<Vec<Renamed>>().reads(&old), Ok(()));
    }

    #[test]
    fn types_that_would_not_come_back_are_flawed() {
        assert!(Shape::of::<Vec<Option<Option<u8>>>>().flaw().is_some());
        assert!(Shape::of::<(u8, Local<u8>)>().flaw().is_some());
        assert_eq!(Shape::of::<Everything>().flaw(), None);
    }
}
