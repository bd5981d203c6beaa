//! Values with parts: lists, mappings, short forms, and a choice of kinds.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use rainband_yaml::{Named, Place, Placed};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeOwned, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{FromText, Setting, Word};

/// A single value, or else what `T` reads.
enum Form<T> {
    Text(String),
    Whole(T),
}

struct FormVisitor<T>(PhantomData<T>);

macro_rules! texts {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E: Error>(self, value: $type) -> Result<Form<T>, E> {
            Ok(Form::Text(value.to_string()))
        }
    )*};
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for FormVisitor<T> {
    type Value = Form<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value here")
    }

    texts!(visit_str(&str) visit_bool(bool) visit_i64(i64) visit_u64(u64));

    fn visit_unit<E: Error>(self) -> Result<Form<T>, E> {
        let nothing = serde::de::value::MapDeserializer::new(std::iter::empty::<((), ())>());
        T::deserialize(nothing).map(Form::Whole)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Form<T>, A::Error> {
        T::deserialize(SeqAccessDeserializer::new(items)).map(Form::Whole)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Form<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(entries)).map(Form::Whole)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Form<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor(PhantomData))
    }
}

macro_rules! inline_schema {
    ($type:ident<T: $bound:ident>, |$generator:ident| $schema:tt) => {
        impl<T: $bound> JsonSchema for $type<T> {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

/// A list, or its only item. It dereferences to the items.
#[derive(Clone, Debug)]
pub(crate) struct Many<T>(Vec<Setting<T>>);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Many<T> {
    pub(crate) fn only(item: Setting<T>) -> Self {
        Self(vec![item])
    }
    pub(crate) fn values(&self) -> Vec<T> {
        self.0.iter().map(|item| item.value.clone()).collect()
    }
}

impl<T> Deref for Many<T> {
    type Target = [Setting<T>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'de, T: FromText> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Placed { value, place } = Placed::<Form<Vec<_>>>::deserialize(deserializer)?;
        match value {
            Form::Text(only) => Ok(Self(vec![Setting::from_text(&only, place)?])),
            Form::Whole(items) if items.is_empty() => Err(D::Error::custom("the list is empty")),
            Form::Whole(items) => Ok(Self(items)),
        }
    }
}

inline_schema!(Many<T: FromText>, |generator| {
    "anyOf": [
        generator.subschema_for::<Setting<T>>(),
        { "type": "array", "minItems": 1, "items": generator.subschema_for::<Setting<T>>() },
    ]
});

/// Entries under names that the file chooses, in order. It dereferences to them.
#[derive(Debug, Deserialize)]
pub(crate) struct Mapping<T>(Named<T>);

impl<T> Default for Mapping<T> {
    fn default() -> Self {
        Self(Named::default())
    }
}

impl<T> Deref for Mapping<T> {
    type Target = [(Placed<String>, T)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

inline_schema!(Mapping<T: JsonSchema>, |generator| {
    "type": "object", "additionalProperties": generator.subschema_for::<T>()
});

/// Options of which the main one may stand alone, as `http: ADDRESS` does for `http: {address: ADDRESS}`.
pub(crate) trait ShortForm: DeserializeOwned + JsonSchema {
    fn of<E: Error>(main: Word) -> Result<Self, E>;
}

/// A `T` in either form, and where it was written. It dereferences to the `T`.
#[derive(Debug)]
pub(crate) struct Short<T> {
    value: T,
    pub place: Place,
}

impl<T> Deref for Short<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: ShortForm> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Placed { value, place } = Placed::<Form<T>>::deserialize(deserializer)?;
        let value = match value {
            Form::Text(main) => T::of(Word::from_text::<D::Error>(&main, place)?)?,
            Form::Whole(value) => value,
        };
        Ok(Self { value, place })
    }
}

inline_schema!(Short<T: ShortForm>, |generator| {
    "anyOf": [{ "type": "string" }, generator.subschema_for::<T>()]
});

/// The variant of an enum that has this name.
pub(crate) fn choice<T: DeserializeOwned, E: Error>(name: &str) -> Result<T, E> {
    T::deserialize(StrDeserializer::new(name))
}

/// A key that is there counts, also with nothing after it.
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Defines a mapping with some keys of its own, and with exactly one of several that name a kind.
/// Its `kind` gives that one, as a variant of the enum.
macro_rules! one_of {
    (
        $(#[$about:meta])*
        struct $name:ident { $($(#[$own_about:meta])* $own:ident: $own_type:ty,)* }
        enum $enum:ident { $($(#[$kind_about:meta])* $key:ident: $variant:ident($type:ty),)* }
    ) => {
        $(#[$about])*
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        #[schemars(extend("oneOf" = ([$(stringify!($key)),*].map(|key| serde_json::json!({ "required": [key] })))))]
        pub(crate) struct $name {
            $(
                $(#[$kind_about])*
                #[serde(default, deserialize_with = "crate::syntax::present")]
                $key: Option<$type>,
            )*
            $($(#[$own_about])* pub $own: $own_type,)*
        }

        #[derive(Clone, Copy)]
        pub(crate) enum $enum<'a> {
            $($variant(&'a $type),)*
        }

        impl $name {
            pub(crate) fn kind(&self, place: rainband_yaml::Place) -> $crate::syntax::Checked<$enum<'_>> {
                let all = [$((stringify!($key), self.$key.as_ref().map($enum::$variant)),)*];
                let mut given = all.into_iter().filter_map(|(key, kind)| Some((key, kind?)));
                Err(place.mistake(match (given.next(), given.next()) {
                    (Some((_, kind)), None) => return Ok(kind),
                    (Some((a, _)), Some((b, _))) => format!("it has both `{a}` and `{b}`, and can have only one"),
                    _ => format!("it needs one of `{}`", all.map(|(key, _)| key).join("`, `")),
                }))
            }
        }
    };
}
pub(crate) use one_of;
