//! Walks any serde value as a flat run of numbers and strings, to hash it or to weigh it.

use std::fmt;

use serde::ser::{self, Serialize, Serializer};

/// Receives the leaves of a value, in order. Names of types and fields are not leaves.
pub(super) trait Leaves: Default {
    fn number(&mut self, number: u64);
    fn bytes(&mut self, bytes: &[u8]);
    /// Adds one entry of a map, walked apart from the rest, as entries come in no fixed order.
    fn entry(&mut self, entry: Self);
}

/// A value whose `Serialize` fails is walked as far as it goes, which is the same for equal values.
#[inline(always)]
pub(super) fn walk<L: Leaves>(leaves: L, value: &(impl Serialize + ?Sized)) -> L {
    let mut walker = Walker(leaves);
    let _ = value.serialize(&mut walker);
    walker.0
}

struct Walker<L>(L);

type Step = Result<(), fmt::Error>;

macro_rules! numbers {
    ($($method:ident($value:ident: $kind:ty) => $number:expr;)*) => {$(
        #[inline(always)]
        fn $method(self, $value: $kind) -> Step {
            self.0.number($number);
            Ok(())
        }
    )*};
}

impl<'a, L: Leaves> Serializer for &'a mut Walker<L> {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Entries<'a, L>;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    numbers! {
        serialize_bool(v: bool) => v.into();
        serialize_char(v: char) => v.into();
        serialize_u8(v: u8) => v.into();
        serialize_u16(v: u16) => v.into();
        serialize_u32(v: u32) => v.into();
        serialize_u64(v: u64) => v;
        serialize_i8(v: i8) => i64::from(v) as u64;
        serialize_i16(v: i16) => i64::from(v) as u64;
        serialize_i32(v: i32) => i64::from(v) as u64;
        serialize_i64(v: i64) => v as u64;
        // Adding zero turns -0.0 into 0.0, which it equals.
        serialize_f32(v: f32) => (f64::from(v) + 0.0).to_bits();
        serialize_f64(v: f64) => (v + 0.0).to_bits();
    }

    fn serialize_u128(self, v: u128) -> Step {
        (v as u64, (v >> 64) as u64).serialize(self)
    }

    fn serialize_i128(self, v: i128) -> Step {
        self.serialize_u128(v as u128)
    }

    #[inline(always)]
    fn serialize_str(self, v: &str) -> Step {
        self.serialize_bytes(v.as_bytes())
    }

    #[inline(always)]
    fn serialize_bytes(self, v: &[u8]) -> Step {
        self.0.bytes(v);
        Ok(())
    }

    fn serialize_none(self) -> Step {
        self.serialize_u64(0)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Step {
        (1, value).serialize(self)
    }

    fn serialize_unit(self) -> Step {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Step {
        Ok(())
    }

    fn serialize_unit_variant(self, _: &str, index: u32, _: &str) -> Step {
        self.serialize_u32(index)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Step {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        index: u32,
        _: &str,
        value: &T,
    ) -> Step {
        (index, value).serialize(self)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, fmt::Error> {
        Ok(self)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, fmt::Error> {
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, fmt::Error> {
        Ok(self)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, fmt::Error> {
        Ok(self)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        index: u32,
        _: &str,
        _: usize,
    ) -> Result<Self, fmt::Error> {
        self.0.number(index.into());
        Ok(self)
    }

    fn serialize_struct_variant(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Self, fmt::Error> {
        self.serialize_tuple_variant(name, index, variant, len)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Entries<'a, L>, fmt::Error> {
        Ok(Entries {
            map: self,
            entry: Walker(L::default()),
        })
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! sequences {
    ($($kind:ident::$method:ident($($name:ty)?);)*) => {$(
        impl<L: Leaves> ser::$kind for &mut Walker<L> {
            type Ok = ();
            type Error = fmt::Error;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Step {
                value.serialize(&mut **self)
            }

            fn end(self) -> Step {
                Ok(())
            }
        }
    )*};
}

sequences! {
    SerializeSeq::serialize_element();
    SerializeTuple::serialize_element();
    SerializeTupleStruct::serialize_field();
    SerializeTupleVariant::serialize_field();
    SerializeStruct::serialize_field(&'static str);
    SerializeStructVariant::serialize_field(&'static str);
}

struct Entries<'a, L> {
    map: &'a mut Walker<L>,
    entry: Walker<L>,
}

impl<L: Leaves> ser::SerializeMap for Entries<'_, L> {
    type Ok = ();
    type Error = fmt::Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Step {
        key.serialize(&mut self.entry)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Step {
        value.serialize(&mut self.entry)?;
        self.map.0.entry(std::mem::take(&mut self.entry.0));
        Ok(())
    }

    fn end(self) -> Step {
        Ok(())
    }
}
