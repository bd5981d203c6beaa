//! Single values. Any may be or hold a variable, so each is read from its text.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Deref;
use std::time::Duration;

use rainband_yaml::{Mistake, Place, Placed};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::variables;

/// A value, and where it was written. It dereferences to the value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Setting<T> {
    pub value: T,
    pub place: Place,
}

pub(crate) type Word = Setting<String>;
pub(crate) type Span = Setting<Duration>;
pub(crate) type Switch = Setting<bool>;

impl<T> Setting<T> {
    pub(crate) fn mistake(&self, message: impl Display) -> Mistake {
        self.place.mistake(message)
    }
}

impl<T: FromText> Setting<T> {
    pub(crate) fn from_text<E: Error>(text: &str, place: Place) -> Result<Self, E> {
        let value = variables::expand(text).and_then(|text| T::from_text(&text));
        Ok(Self {
            value: value.map_err(E::custom)?,
            place,
        })
    }
}

impl Word {
    /// For a value whose type depends on another key.
    pub(crate) fn read<T: FromText>(&self) -> Result<T, Mistake> {
        T::from_text(self).map_err(|problem| self.mistake(problem))
    }
}

impl<T> Deref for Setting<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: FromText> Deserialize<'de> for Setting<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Placed { value, place } = Placed::<String>::deserialize(deserializer)?;
        Self::from_text(&value, place)
    }
}

impl<T: FromText> JsonSchema for Setting<T> {
    fn schema_name() -> Cow<'static, str> {
        "Setting".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        match T::JSON_TYPE {
            None => json_schema!({ "type": ["string", "number", "boolean"] }),
            Some(own) => json_schema!({ "type": [own, "string"], "pattern": r"\$\{" }),
        }
    }
}

pub(crate) trait FromText: Sized {
    /// Set if it is not text.
    const JSON_TYPE: Option<&'static str> = None;

    fn from_text(text: &str) -> Result<Self, String>;
}

impl FromText for String {
    fn from_text(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }
}

impl FromText for Duration {
    fn from_text(text: &str) -> Result<Self, String> {
        // It would take `1M` for a month, and people mean a minute as often.
        let span = humantime::parse_duration(text)
            .ok()
            .filter(|_| !text.contains('M'));
        span.ok_or_else(|| {
            format!("`{text}` is no length of time, such as 500ms, 10s, 5m, 1h or 7d")
        })
    }
}

macro_rules! parsed {
    ($($type:ty: $json:literal, $what:literal;)*) => {$(
        impl FromText for $type {
            const JSON_TYPE: Option<&'static str> = Some($json);

            fn from_text(text: &str) -> Result<Self, String> {
                let parsed = text.to_ascii_lowercase().replace('_', "").parse();
                parsed.map_err(|_| format!("`{text}` is not {}", $what))
            }
        }
    )*};
}

parsed! {
    bool: "boolean", "true or false";
    u32: "integer", "a whole number from 0 to 4294967295";
    usize: "integer", "a whole number from 0 up";
    f64: "number", "a number";
}

/// Calls a builder's methods for those settings that the file has. `name` alone is a switch.
macro_rules! configured {
    ($builder:expr, $file:expr => $($name:ident $(= |$own:ident, $value:pat_param| $apply:expr)?),* $(,)?) => {{
        let builder = $builder;
        $(let builder = configured!(@one builder, $file, $name $(, $own, $value, $apply)?);)*
        builder
    }};
    (@one $builder:ident, $file:expr, $name:ident) => {
        if *$file.$name { $builder.$name() } else { $builder }
    };
    (@one $builder:ident, $file:expr, $name:ident, $own:ident, $value:pat_param, $apply:expr) => {
        match (&$file.$name, $builder) {
            (Some($value), $own) => $apply,
            (None, unchanged) => unchanged,
        }
    };
}
pub(crate) use configured;
