use std::collections::HashMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rainband_core::Text;

use crate::Datum;

/// A name and its value.
pub type Field = (Text, Datum);

/// With more fields than this, comparing each name with each costs more than a table of them.
pub(crate) const FEW_FIELDS: usize = 24;

/// Named values, in order. It is an object in JSON, and prints as that.
///
/// Cloning it never allocates. Records are equal if they have the same fields, in any order.
#[derive(Clone)]
pub struct Record(Fields);

/// A narrow record lies in its batch, so its reader follows no pointer into another core's cache.
#[derive(Clone)]
enum Fields {
    None,
    One([Field; 1]),
    Two([Field; 2]),
    Other(Arc<[Field]>),
}

impl Record {
    /// A record of fields whose names are known to differ.
    #[inline(always)]
    pub fn of_distinct(fields: impl IntoIterator<Item = Field>) -> Self {
        let mut fields = fields.into_iter();
        let size = fields.size_hint();
        let mut next = || fields.next().expect("the size is exact");
        Self(match size {
            (1, Some(1)) => Fields::One([next()]),
            (2, Some(2)) => Fields::Two([next(), next()]),
            _ => Fields::Other(fields.collect()),
        })
    }

    /// As [`of_distinct`](Self::of_distinct). A record of one field or two is made in its place.
    #[inline(always)]
    pub fn of_one(field: Field) -> Self {
        Self(Fields::One([field]))
    }

    /// See [`of_one`](Self::of_one).
    #[inline(always)]
    pub fn of_two(first: Field, second: Field) -> Self {
        Self(Fields::Two([first, second]))
    }

    /// As [`of_distinct`](Self::of_distinct), for fields that are in an allocation already.
    #[inline(always)]
    pub fn of_shared(fields: Arc<[Field]>) -> Self {
        Self(Fields::Other(fields))
    }

    /// Its fields, in order.
    #[inline(always)]
    pub fn fields(&self) -> &[Field] {
        match &self.0 {
            Fields::None => &[],
            Fields::One(fields) => fields,
            Fields::Two(fields) => fields,
            Fields::Other(fields) => fields,
        }
    }

    /// The value of the field with this name.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Datum> {
        self.field(&Text::from(name))
    }

    /// As [`get`](Self::get), and faster for a name that is used again and again.
    #[inline(always)]
    pub fn field(&self, name: &Text) -> Option<&Datum> {
        let found = self.fields().iter().find(|field| field.0 == *name);
        found.map(|field| &field.1)
    }

    /// A copy with these fields added, or put in the place of those with their names.
    #[must_use]
    pub fn with(&self, fields: impl IntoIterator<Item = Field>) -> Self {
        let mut fields = fields.into_iter();
        if fields.size_hint() == (1, Some(1))
            && let Some(only) = fields.next()
        {
            return self.with_one(only);
        }
        let mut all = Vec::with_capacity(self.fields().len() + fields.size_hint().0);
        all.extend_from_slice(self.fields());
        Self::extended(all, fields)
    }

    /// Adds a field, or replaces the one with its name. Unless it has clones, that is done in place.
    #[inline]
    pub fn set(&mut self, name: &Text, value: Datum) {
        let own = match &mut self.0 {
            Fields::None => &mut [][..],
            Fields::One(fields) => fields,
            Fields::Two(fields) => fields,
            Fields::Other(fields) => Arc::get_mut(fields).unwrap_or_default(),
        };
        match own.iter_mut().find(|field| field.0 == *name) {
            Some(field) => field.1 = value,
            None => *self = self.with_one((name.clone(), value)),
        }
    }

    /// Its size is known ahead, so it is made in its allocation.
    fn with_one(&self, new: Field) -> Self {
        let all = self.fields().iter();
        match self.field(&new.0) {
            Some(_) => Self::of_distinct(
                all.map(|old| if old.0 == new.0 { &new } else { old })
                    .cloned(),
            ),
            None => Self::of_distinct(all.cloned().chain([new])),
        }
    }

    fn sorted(&self) -> Vec<&Field> {
        let mut fields = Vec::from_iter(self.fields());
        fields.sort_unstable_by_key(|field| &field.0);
        fields
    }
}

impl Default for Record {
    #[inline(always)]
    fn default() -> Self {
        Self(Fields::None)
    }
}

/// A name that comes twice has its first place and its last value.
impl FromIterator<Field> for Record {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        let fields = fields.into_iter();
        Self::extended(Vec::with_capacity(fields.size_hint().0.max(8)), fields)
    }
}

impl Record {
    /// The names in `all` differ.
    #[inline]
    fn extended(mut all: Vec<Field>, fields: impl Iterator<Item = Field>) -> Self {
        let mut places = None;
        for (name, value) in fields {
            let place = match all.len() {
                ..FEW_FIELDS => all.iter().position(|field| field.0 == name),
                len => {
                    let so_far = all.iter().map(|field| field.0.clone()).zip(0..);
                    let places = places.get_or_insert_with(|| HashMap::<_, _>::from_iter(so_far));
                    Some(*places.entry(name.clone()).or_insert(len)).filter(|&place| place < len)
                }
            };
            match place {
                Some(place) => all[place].1 = value,
                None => all.push((name, value)),
            }
        }
        match all.len() {
            1 | 2 => Self::of_distinct(all),
            _ => Self::of_shared(all.into()),
        }
    }
}

impl<const N: usize> From<[(&str, Datum); N]> for Record {
    fn from(fields: [(&str, Datum); N]) -> Self {
        Self::from_iter(fields.map(|(name, value)| (name.into(), value)))
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.fields() == other.fields() || self.sorted() == other.sorted()
    }
}

impl Eq for Record {}

impl Hash for Record {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.sorted().hash(hasher);
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use rainband_core::key_hash;

    use super::*;

    fn parse(json: &str) -> Record {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn json_comes_back_as_it_was() {
        for json in [
            "{}",
            r#"{"a":null}"#,
            r#"{"z":1,"a":1.0}"#,
            r#"{"big":18446744073709551615,"list":[-1,"é",[true]],"inner":{"b":{},"a":0.1}}"#,
        ] {
            assert_eq!(parse(json).to_string(), json);
        }
    }

    #[test]
    fn a_repeated_name_has_its_first_place_and_its_last_value() {
        for width in [2, 3, FEW_FIELDS, 100] {
            let round =
                |value: i64| (0..width).map(move |at| (format!("f{at}").into(), value.into()));
            let record = Record::from_iter(round(1).chain(round(2).rev()));
            assert_eq!(record.fields(), Vec::from_iter(round(2)));
        }
    }

    #[test]
    fn a_field_is_added_at_the_end_or_replaced_in_its_place() {
        let mut record = Record::default();
        for name in ["a", "b", "a", "c", "b", "d"] {
            let field = (name.into(), Datum::from(record.fields().len() as u64));
            record = record.with([field]);
        }
        assert_eq!(record.to_string(), r#"{"a":2,"b":3,"c":2,"d":3}"#);
    }

    #[test]
    fn a_field_that_is_set_stays_as_it_was_in_a_clone() {
        for json in [
            "{}",
            r#"{"a":0}"#,
            r#"{"b":0,"a":0}"#,
            r#"{"b":0,"a":0,"c":0}"#,
        ] {
            let mut record = parse(json);
            let clone = record.clone();
            for value in [1, 2] {
                record.set(&"a".into(), value.into());
                assert_eq!(
                    record.fields(),
                    clone.with([("a".into(), value.into())]).fields()
                );
            }
            assert_eq!(clone.to_string(), json);
        }
    }

    #[test]
    fn the_order_of_fields_matters_neither_to_equality_nor_to_a_key() {
        let (a, b) = (parse(r#"{"x":1,"y":-0.0}"#), parse(r#"{"y":0.0,"x":1}"#));
        assert_eq!((&a, key_hash(&a)), (&b, key_hash(&b)));
        assert_ne!(a, parse(r#"{"x":1.0,"y":0.0}"#));
    }

    #[test]
    fn a_key_is_the_same_for_a_whole_number_however_written_and_hashes_as_in_rust() {
        assert_eq!(Datum::from(7.0).to_key(), Datum::from(7));
        assert_eq!(Datum::from(7.5).to_key(), Datum::from(7.5));
        assert_eq!(key_hash(&Datum::from("a")), key_hash(&Text::from("a")));
    }
}
