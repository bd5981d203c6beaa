//! What an `aggregate` keeps for a key, and its stored form.

use std::collections::HashSet;
use std::sync::Arc;

use rainband_record::Datum;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

/// What one measure has made of some records. `docs/formats.md` has its stored form.
#[derive(Clone, Debug)]
pub(crate) enum Slot {
    Value(Datum),
    Mean {
        sum: f64,
        count: i64,
    },
    /// These two are shared, so that a result does not copy them.
    Distinct(Arc<HashSet<Datum>>),
    All(Arc<Vec<Datum>>),
}

impl Slot {
    #[inline(always)]
    pub(super) fn result(&self) -> Datum {
        match self {
            Self::Value(Datum::Int(number)) => Datum::Int(*number),
            Self::Value(value) => value.clone(),
            Self::Mean { sum, count } => (*count > 0).then(|| sum / *count as f64).into(),
            Self::Distinct(seen) => (seen.len() as u64).into(),
            Self::All(all) => Datum::List(all[..].into()),
        }
    }

    fn from_stored(stored: &Datum) -> Option<Self> {
        let Datum::Map(parts) = stored else {
            return (!matches!(stored, Datum::List(_))).then(|| Self::Value(stored.clone()));
        };
        match ["sum", "count", "distinct", "all"].map(|name| parts.get(name)) {
            [Some(sum), Some(&Datum::Int(count)), None, None] => Some(Self::Mean {
                sum: sum.as_f64()?,
                count,
            }),
            [None, None, Some(Datum::List(seen)), None] => {
                Some(Self::Distinct(Arc::new(seen.iter().cloned().collect())))
            }
            [None, None, None, Some(Datum::List(all))] => Some(Self::All(Arc::new(all.to_vec()))),
            _ => None,
        }
    }
}

impl Serialize for Slot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Value(value) => value.serialize(serializer),
            Self::Distinct(seen) => serializer.collect_map([("distinct", seen)]),
            Self::All(all) => serializer.collect_map([("all", all)]),
            Self::Mean { sum, count } => {
                let mut parts = serializer.serialize_map(Some(2))?;
                parts.serialize_entry("sum", sum)?;
                parts.serialize_entry("count", count)?;
                parts.end()
            }
        }
    }
}

/// A slot for each measure. It is stored as their list, or as the only one, so a count is a number.
#[derive(Clone, Debug)]
pub(crate) struct Slots(pub SmallVec<Slot, 1>);

impl Serialize for Slots {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0[..] {
            [only] => only.serialize(serializer),
            all => all.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Slots {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Datum::deserialize(deserializer)?;
        let each = match &stored {
            Datum::List(all) => all,
            only => std::slice::from_ref(only),
        };
        let slots = each.iter().map(Slot::from_stored).collect::<Option<_>>();
        slots.map(Self).ok_or_else(|| {
            serde::de::Error::custom(format_args!("{stored} is not what an aggregate stores"))
        })
    }
}
