//! The fields that a file names, and keys that are made of them.

use std::hash::{Hash, Hasher};

use rainband_core::{Failure, Grouped, Stream, Text};
use rainband_record::{Datum, Field, Record};
use ref_cast::RefCast;
use serde::{Deserialize, Serialize, Serializer};

use crate::syntax::FromText;

static NULL: Datum = Datum::Null;

/// A field's name. If a record has no such field, its dots lead into objects.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Path {
    pub name: Text,
    /// Empty if it has no dot.
    parts: Vec<Text>,
}

/// How far a path leads into a record.
pub(crate) enum Trace<'a> {
    Found,
    InNull,
    /// The name at which it ends, and the object that it ends in.
    Missing(&'a Text, &'a Record),
}

impl FromText for Path {
    fn from_text(text: &str) -> Result<Self, String> {
        match text {
            "" => Err("a field's name cannot be empty".into()),
            name => Ok(Self::new(name)),
        }
    }
}

impl Path {
    pub(crate) fn new(name: &str) -> Self {
        let parts = name.split('.').filter(|_| name.contains('.'));
        Self {
            name: name.into(),
            parts: parts.map(Text::from).collect(),
        }
    }

    /// The record's own field that it starts at, if its name is none.
    pub(crate) fn root(&self) -> &Text {
        self.parts.first().unwrap_or(&self.name)
    }

    /// Its name in a result: that of the innermost field.
    pub(crate) fn leaf(&self) -> &Text {
        self.parts.last().unwrap_or(&self.name)
    }

    #[inline(always)]
    pub(crate) fn get<'a>(&self, record: &'a Record) -> Option<&'a Datum> {
        record.field(&self.name).or_else(|| self.descend(record))
    }

    #[inline(always)]
    pub(crate) fn or_null<'a>(&self, record: &'a Record) -> &'a Datum {
        self.get(record).unwrap_or(&NULL)
    }

    #[inline(always)]
    pub(crate) fn require<'a>(&self, record: &'a Record) -> Result<&'a Datum, Failure> {
        self.get(record).ok_or_else(|| self.missing())
    }

    #[cold]
    pub(crate) fn missing(&self) -> Failure {
        Failure::reject(format_args!("it has no field `{}`", self.name))
    }

    pub(crate) fn trace<'a>(&'a self, record: &'a Record) -> Trace<'a> {
        if record.field(&self.name).is_some() {
            return Trace::Found;
        }
        let mut outer = record;
        for (at, part) in self.parts.iter().enumerate() {
            match outer.field(part) {
                Some(_) if at + 1 == self.parts.len() => return Trace::Found,
                Some(Datum::Map(inner)) => outer = inner,
                Some(Datum::Null) => return Trace::InNull,
                _ => return Trace::Missing(part, outer),
            }
        }
        Trace::Missing(&self.name, record)
    }

    /// All that is inside a null is null, as after a look-up that found nothing.
    fn descend<'a>(&self, record: &'a Record) -> Option<&'a Datum> {
        let (root, inner) = self.parts.split_first()?;
        inner
            .iter()
            .try_fold(record.field(root)?, |outer, name| match outer {
                Datum::Map(record) => record.field(name),
                Datum::Null => Some(outer),
                _ => None,
            })
    }
}

/// The fields that records are grouped by. The key is the only one's value, or a list of them all.
#[derive(Clone, Debug)]
pub(crate) struct Key(pub Vec<Path>);

impl Key {
    #[inline(always)]
    pub(crate) fn of(&self, record: &Record) -> Datum {
        match &self.0[..] {
            [only] => only.or_null(record).to_key(),
            [] => Datum::Null,
            all => Datum::List(
                all.iter()
                    .map(|path| path.or_null(record).to_key())
                    .collect(),
            ),
        }
    }

    /// Where it can, this groups by the record's own value, with no copy.
    pub(crate) fn group<'t>(&self, records: Stream<'t, Record>) -> Grouped<'t, Record, Group> {
        let key = self.clone();
        match self.0.clone().pop().filter(|_| self.0.len() == 1) {
            Some(only) => records.fields(move |record| Group::ref_cast(only.or_null(record))),
            None => records.fields_with(move |record| Group(key.of(record))),
        }
    }

    #[inline(always)]
    pub(crate) fn check(&self, record: &Record) -> Result<(), Failure> {
        self.0
            .iter()
            .try_for_each(|path| path.require(record).map(drop))
    }

    /// Whether a key has a null in it, so that it meets no other in a join or a look-up.
    pub(crate) fn has_null(&self, key: &Datum) -> bool {
        self.values(key).iter().any(Datum::is_null)
    }

    #[inline(always)]
    pub(crate) fn values<'a>(&self, key: &'a Datum) -> &'a [Datum] {
        match (self.0.len(), key) {
            (0, _) => &[],
            (2.., Datum::List(values)) => values,
            _ => std::slice::from_ref(key),
        }
    }

    /// A key as the fields of a result.
    #[inline(always)]
    pub(crate) fn fields(&self, key: &Datum) -> impl Iterator<Item = Field> {
        let pairs = self.0.iter().zip(self.values(key));
        pairs.map(|(path, value)| (path.leaf().clone(), value.clone()))
    }

    /// For the definition of state. These words are stored, so they never change.
    pub(crate) fn words(&self) -> String {
        match &self.0[..] {
            [] => "over all".into(),
            all => format!(
                "by {}",
                Vec::from_iter(all.iter().map(|path| &*path.name)).join(", ")
            ),
        }
    }
}

/// A value that acts as its [`Datum::to_key`] does, and whose clone is that.
#[derive(Debug, Deserialize, RefCast)]
#[repr(transparent)]
pub(crate) struct Group(pub Datum);

impl Clone for Group {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self(self.0.to_key())
    }
}

impl PartialEq for Group {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
            || self
                .0
                .as_i64()
                .is_some_and(|whole| other.0.as_i64() == Some(whole))
    }
}

impl Eq for Group {}

impl Hash for Group {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.to_key().hash(hasher);
    }
}

impl Serialize for Group {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (&self.0, self.0.as_i64()) {
            (Datum::Text(text), _) => serializer.serialize_str(text),
            (_, Some(whole)) => serializer.serialize_i64(whole),
            (other, None) => other.serialize(serializer),
        }
    }
}
