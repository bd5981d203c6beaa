//! Records and data in serde: as what they hold, with no tag.

use std::fmt;
use std::marker::PhantomData;

use rainband_core::Text;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::reading::{self, Entries, Place};
use crate::{Datum, Record};

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.fields().iter().map(|(name, value)| (name, value)))
    }
}

impl Serialize for Datum {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Bool(truth) => serializer.serialize_bool(*truth),
            Self::Int(number) => serializer.serialize_i64(*number),
            Self::Large(number) => serializer.serialize_u64(*number),
            Self::Float(number) => serializer.serialize_f64(*number),
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(&**items),
            Self::Map(record) => record.serialize(serializer),
        }
    }
}

struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Record;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Record, A::Error> {
        let expected = map.size_hint().unwrap_or_default();
        reading::record(Map(map, PhantomData), expected)
    }
}

struct Map<'de, A>(A, PhantomData<&'de ()>);

impl<'de, A: MapAccess<'de>> Entries for Map<'de, A> {
    type Error = A::Error;

    #[inline(always)]
    fn name(&mut self) -> Result<Option<Text>, A::Error> {
        self.0.next_key()
    }

    #[inline(always)]
    fn value(&mut self, place: Place<'_>) -> Result<(), A::Error> {
        self.0.next_value_seed(place)
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RecordVisitor)
    }
}

macro_rules! leaves {
    ($($method:ident($type:ty))*) => {$(
        #[inline(always)]
        fn $method<E: Error>(self, value: $type) -> Result<(), E> {
            self.fill(Datum::from(value));
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Place<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    leaves!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_none<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<(), D::Error> {
        inner.deserialize_any(self)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<(), D::Error> {
        inner.deserialize_any(self)
    }

    /// As the list of numbers that serde makes of bytes in JSON.
    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<(), E> {
        let numbers = bytes.iter().map(|&byte| Datum::Int(byte.into()));
        self.fill(Datum::List(numbers.collect()));
        Ok(())
    }

    #[inline(never)]
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        self.fill(items.collect::<Result<Vec<Datum>, _>>()?.into());
        Ok(())
    }

    #[inline(never)]
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        self.fill(RecordVisitor.visit_map(map)?.into());
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Place<'_> {
    type Value = ();

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Deserialize<'de> for Datum {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Place::filled(|place| deserializer.deserialize_any(place))
    }
}
