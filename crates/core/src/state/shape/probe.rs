//! Finds a type's shape by asking its `Deserialize` what it wants, at one place at a time.
//!
//! Each question leads the type down a path of fields, variants and elements, and ends with an
//! "error" that holds the answer. Unlike a tracer that builds a whole value, this is not stopped
//! by a field that refuses made-up content, such as a URL.

use std::any::type_name;
use std::fmt;

use serde::de::value::{MapDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};

use super::{Fields, Shape};

/// A type that nests deeper than this without repeating is taken to be endless.
const DEEPEST: usize = 32;

type Names = &'static [&'static str];

/// What a type asks for. Those that could contain themselves come with their visitor's name.
#[derive(Debug, PartialEq)]
enum Wish {
    Leaf(Shape),
    Option,
    List,
    Map,
    Tuple(usize),
    Newtype(&'static str),
    TupleStruct(&'static str, usize),
    Struct(&'static str, Names),
    Enum(&'static str, Names),
    /// The type gave up by itself, at the end of the path.
    Nothing(String),
}

impl fmt::Display for Wish {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Wish {}

impl de::Error for Wish {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Nothing(message.to_string())
    }
}

type Ask<'a> = &'a dyn Fn(&[usize]) -> Wish;

pub(super) fn shape_of<T: DeserializeOwned>() -> Shape {
    let ask = |path: &[usize]| {
        T::deserialize(Probe::Along(path))
            .err()
            .unwrap_or(Wish::Leaf(Shape::Any))
    };
    explore(&ask, &[], &[])
}

fn explore(ask: Ask<'_>, path: &[usize], inside: &[&str]) -> Shape {
    let wish = ask(path);
    let mut inside = inside.to_vec();
    if let Wish::Newtype(name)
    | Wish::TupleStruct(name, _)
    | Wish::Struct(name, _)
    | Wish::Enum(name, _) = wish
    {
        if inside.contains(&name) {
            return Shape::Itself;
        }
        inside.push(name);
    }
    let member = |at: usize| explore(ask, &[path, &[at]].concat(), &inside);
    let members = |names: Names| {
        (0..names.len())
            .map(|at| (names[at].into(), member(at)))
            .collect()
    };
    match wish {
        _ if path.len() > DEEPEST => Shape::Any,
        Wish::Leaf(shape) => shape,
        Wish::Nothing(reason) => Shape::Unreadable(reason),
        Wish::Newtype(_) => member(0),
        Wish::Option => Shape::Option(Box::new(member(0))),
        Wish::List => Shape::List(Box::new(member(0))),
        Wish::Map => match member(0) {
            // A struct with flattened fields asks for a map, and takes anything.
            Shape::Any => Shape::Any,
            key => Shape::Map(Box::new(key), Box::new(member(1))),
        },
        Wish::Tuple(len) | Wish::TupleStruct(_, len) => {
            Shape::Tuple((0..len).map(member).collect())
        }
        Wish::Struct(_, fields) => {
            let is_required = |&at: &usize| {
                ask(&[path, &[fields.len() + at]].concat()) == de::Error::missing_field(fields[at])
            };
            let required = (0..fields.len()).filter(is_required);
            Shape::Struct(Fields {
                shapes: members(fields),
                required: required.map(|at| fields[at]).collect(),
            })
        }
        Wish::Enum(_, variants) => Shape::Enum(members(variants)),
    }
}

#[derive(Clone, Copy)]
enum Probe<'a> {
    Along(&'a [usize]),
    /// Makes up a value, at most this deep, to get past it to the next element.
    Filler(usize),
}

impl<'a> Probe<'a> {
    /// Answers with `wish` at the end of the path; else returns a way into the members.
    fn enter(self, wish: Wish, len: usize, names: Names) -> Result<Members<'a>, Wish> {
        let (wanted, inner) = match self {
            Self::Along([]) | Self::Filler(0) => return Err(wish),
            Self::Along([wanted, rest @ ..]) => (Some(*wanted), Self::Along(rest)),
            Self::Filler(depth) => (None, Self::Filler(depth - 1)),
        };
        Ok(Members {
            wanted,
            inner,
            at: 0,
            len,
            names,
        })
    }
}

impl de::IntoDeserializer<'_, Wish> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Members<'a> {
    wanted: Option<usize>,
    inner: Probe<'a>,
    at: usize,
    len: usize,
    names: Names,
}

impl Members<'_> {
    /// The wanted member gets the probe. If one before it cannot be made up, it stays unknown.
    fn next<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Wish> {
        self.at += 1;
        match self.wanted {
            Some(wanted) if wanted >= self.at => seed
                .deserialize(Probe::Filler(DEEPEST))
                .map_err(|_| Wish::Leaf(Shape::Any)),
            _ => seed.deserialize(self.inner),
        }
    }

    fn name<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Result<S::Value, Wish> {
        let name = self.names.get(self.wanted.unwrap_or(0)).unwrap_or(&"");
        seed.deserialize(StrDeserializer::<Wish>::new(name))
            .map_err(|_| Wish::Leaf(Shape::Any))
    }
}

impl<'de> de::SeqAccess<'de> for Members<'_> {
    type Error = Wish;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Wish> {
        let more = self.at < self.wanted.map_or(self.len, |wanted| wanted + 1);
        more.then(|| self.next(seed)).transpose()
    }
}

/// One entry: of a map, or the wanted field of a struct.
impl<'de> de::MapAccess<'de> for Members<'_> {
    type Error = Wish;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Wish> {
        match self.wanted {
            Some(_) if self.at == 0 && self.names.is_empty() => self.next(seed).map(Some),
            Some(wanted) if self.at == 0 => {
                self.at = wanted;
                self.name(seed).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Wish> {
        self.next(seed)
    }
}

impl<'de, 'a> de::EnumAccess<'de> for Members<'a> {
    type Error = Wish;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Probe<'a>), Wish> {
        Ok((self.name(seed)?, self.inner))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Wish;

    fn unit_variant(self) -> Result<(), Wish> {
        serde::Deserialize::deserialize(self)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Wish> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Wish> {
        self.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Wish> {
        self.deserialize_struct("", fields, visitor)
    }
}

macro_rules! leaves {
    ($($method:ident: $shape:expr => $visit:ident($($filler:expr)?);)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Wish> {
            match self {
                Self::Along(_) => Err(Wish::Leaf($shape)),
                Self::Filler(_) => visitor.$visit($($filler)?),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Wish;

    leaves! {
        deserialize_any: Shape::Any => visit_unit();
        deserialize_ignored_any: Shape::Any => visit_unit();
        deserialize_identifier: Shape::Any => visit_str("");
        deserialize_unit: Shape::Unit => visit_unit();
        deserialize_bool: Shape::Bool => visit_bool(true);
        deserialize_u8: Shape::Unsigned(8) => visit_u8(1);
        deserialize_u16: Shape::Unsigned(16) => visit_u16(1);
        deserialize_u32: Shape::Unsigned(32) => visit_u32(1);
        deserialize_u64: Shape::Unsigned(64) => visit_u64(1);
        deserialize_u128: Shape::Unsigned(128) => visit_u128(1);
        deserialize_i8: Shape::Signed(8) => visit_i8(1);
        deserialize_i16: Shape::Signed(16) => visit_i16(1);
        deserialize_i32: Shape::Signed(32) => visit_i32(1);
        deserialize_i64: Shape::Signed(64) => visit_i64(1);
        deserialize_i128: Shape::Signed(128) => visit_i128(1);
        deserialize_f32: Shape::Float(32) => visit_f32(1.0);
        deserialize_f64: Shape::Float(64) => visit_f64(1.0);
        deserialize_char: Shape::Char => visit_char('1');
        deserialize_str: Shape::Text => visit_str("1");
        deserialize_string: Shape::Text => visit_str("1");
        deserialize_bytes: Shape::Bytes => visit_bytes(&[1; 16]);
        deserialize_byte_buf: Shape::Bytes => visit_bytes(&[1; 16]);
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Wish> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Wish> {
        match self.enter(Wish::Option, 1, &[])? {
            Members { wanted: None, .. } => visitor.visit_none(),
            Members { inner, .. } => visitor.visit_some(inner),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Wish> {
        visitor.visit_newtype_struct(self.enter(Wish::Newtype(type_name::<V>()), 1, &[])?.inner)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Wish> {
        visitor.visit_seq(self.enter(Wish::List, 0, &[])?)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Wish> {
        visitor.visit_map(self.enter(Wish::Map, 0, &[])?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Wish> {
        visitor.visit_seq(self.enter(Wish::Tuple(len), len, &[])?)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Wish> {
        visitor.visit_seq(self.enter(Wish::TupleStruct(type_name::<V>(), len), len, &[])?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Wish> {
        let wish = Wish::Struct(type_name::<V>(), fields);
        match self.enter(wish, fields.len(), fields)? {
            all @ Members { wanted: None, .. } => visitor.visit_seq(all),
            // A step past the fields leaves one out, to see whether it is missed.
            Members {
                wanted: Some(at), ..
            } if at >= fields.len() => {
                let others = fields
                    .iter()
                    .filter(|&&name| name != fields[at - fields.len()]);
                let others = others.map(|&name| (name, Self::Filler(DEEPEST)));
                visitor.visit_map(MapDeserializer::new(others))
            }
            one => visitor.visit_map(one),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Wish> {
        visitor.visit_enum(self.enter(Wish::Enum(type_name::<V>(), variants), 1, variants)?)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}
