//! What an `aggregate` computes: one aggregator, for all of its fields.

use std::collections::HashSet;
use std::sync::Arc;

use rainband_core::Failure;
use rainband_core::aggregate::Aggregator;
use rainband_record::{Datum, Record};
use rainband_yaml::unknown;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use crate::field::Path;
use crate::syntax::FromText;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Function {
    Count,
    Sum,
    Mean,
    Min,
    Max,
    CountDistinct,
    Collect,
}

/// These names are stored with the state, so they never change.
const FUNCTIONS: [(&str, Function); 7] = [
    ("count", Function::Count),
    ("sum", Function::Sum),
    ("mean", Function::Mean),
    ("min", Function::Min),
    ("max", Function::Max),
    ("count_distinct", Function::CountDistinct),
    ("collect", Function::Collect),
];

/// `count`, or `FUNCTION(FIELD)`. As in SQL, a record without a value in that field is passed over.
#[derive(Clone, Debug)]
pub(crate) struct Measure {
    function: Function,
    pub field: Option<Path>,
}

impl FromText for Measure {
    fn from_text(text: &str) -> Result<Self, String> {
        let call = text
            .trim()
            .strip_suffix(')')
            .and_then(|call| call.split_once('('));
        let (name, field) = call.map_or((text.trim(), ""), |(name, field)| {
            (name.trim(), field.trim())
        });
        let found = FUNCTIONS.iter().find(|known| known.0 == name);
        let (_, function) =
            *found.ok_or_else(|| unknown("function", name, FUNCTIONS.map(|known| known.0)))?;
        match (function, field) {
            (Function::Count, "" | "*") => Ok(Self {
                function,
                field: None,
            }),
            (_, "") => Err(format!("`{name}` needs a field, as in `{name}(amount)`")),
            _ if field.contains(['*', '+', '/']) => Err(format!(
                "`{name}` takes a field, and no expression; compute that in a `set` step"
            )),
            _ => Ok(Self {
                function,
                field: Some(Path::new(field)),
            }),
        }
    }
}

impl Measure {
    pub(super) fn words(&self) -> String {
        let name = FUNCTIONS
            .iter()
            .find(|known| known.1 == self.function)
            .map_or("", |known| known.0);
        self.field
            .as_ref()
            .map_or(name.into(), |field| format!("{name}({})", field.name))
    }

    /// Whether it keeps something of each record.
    pub(super) fn grows(&self) -> bool {
        matches!(self.function, Function::CountDistinct | Function::Collect)
    }

    pub(super) fn keeps_order(&self) -> bool {
        self.function == Function::Collect
    }

    pub(super) fn is_choosy(&self) -> bool {
        matches!(
            self.function,
            Function::Sum | Function::Mean | Function::Min | Function::Max
        )
    }

    /// Whether it can take a record's value.
    pub(super) fn check(&self, record: &Record) -> Result<(), Failure> {
        let Some(field) = &self.field else {
            return Ok(());
        };
        let value = field.or_null(record);
        let problem = match (self.function, value) {
            (_, Datum::Null | Datum::Int(_) | Datum::Large(_) | Datum::Float(_)) => return Ok(()),
            (Function::Sum | Function::Mean, Datum::Text(_)) => {
                "is text; give it a type, in `parse`"
            }
            (Function::Sum | Function::Mean, _) => "is no number",
            (Function::Min | Function::Max, Datum::List(_) | Datum::Map(_)) => "has no order",
            // The greatest of "9" and "10" would be "9".
            (Function::Min | Function::Max, Datum::Text(text))
                if text.trim().parse::<f64>().is_ok_and(f64::is_finite) =>
            {
                "is text, which does not sort as numbers do; give it a type, in `parse`"
            }
            _ => return Ok(()),
        };
        Err(Failure::reject(format_args!(
            "for {}: {value} {problem}",
            self.words()
        )))
    }

    #[inline(always)]
    fn empty(&self) -> Slot {
        match self.function {
            Function::Count => Slot::Value(Datum::Int(0)),
            Function::Sum | Function::Min | Function::Max => Slot::Value(Datum::Null),
            Function::Mean => Slot::Mean { sum: 0.0, count: 0 },
            Function::CountDistinct => Slot::Distinct(Arc::default()),
            Function::Collect => Slot::All(Arc::default()),
        }
    }

    #[inline(always)]
    fn add(&self, slot: &mut Slot, record: &Record) {
        match (&self.field, slot) {
            (None, Slot::Value(Datum::Int(count))) => *count += 1,
            (None, slot) => self.misfit(slot),
            (Some(field), slot) => self.add_value(slot, field.or_null(record)),
        }
    }

    fn add_value(&self, slot: &mut Slot, value: &Datum) {
        match (self.function, slot) {
            _ if value.is_null() => {}
            (Function::Count, Slot::Value(count)) => *count = plus(count, &Datum::Int(1)),
            (Function::Sum, Slot::Value(sum)) => *sum = plus(sum, value),
            (Function::Min | Function::Max, Slot::Value(best)) => {
                let order = value.compare(best);
                if best.is_null()
                    || if self.function == Function::Min {
                        order.is_lt()
                    } else {
                        order.is_gt()
                    }
                {
                    *best = value.clone();
                }
            }
            (Function::Mean, Slot::Mean { sum, count }) => {
                (*sum, *count) = (*sum + value.as_f64().unwrap_or_default(), *count + 1);
            }
            (Function::CountDistinct, Slot::Distinct(seen)) => {
                let value = value.to_key();
                if !seen.contains(&value) {
                    Arc::make_mut(seen).insert(value);
                }
            }
            (Function::Collect, Slot::All(all)) => Arc::make_mut(all).push(value.clone()),
            (_, slot) => self.misfit(slot),
        }
    }

    fn merge(&self, slot: &mut Slot, later: &Slot) {
        match (slot, later) {
            (Slot::Value(count), Slot::Value(more)) if self.function == Function::Count => {
                *count = plus(count, more)
            }
            (
                Slot::Mean { sum, count },
                Slot::Mean {
                    sum: more,
                    count: others,
                },
            ) => {
                (*sum, *count) = (*sum + more, *count + others);
            }
            (slot, Slot::Value(value)) => self.add_value(slot, value),
            (slot, Slot::Distinct(values)) => {
                values.iter().for_each(|value| self.add_value(slot, value))
            }
            (slot, Slot::All(values)) => {
                values.iter().for_each(|value| self.add_value(slot, value))
            }
            (slot, Slot::Mean { .. }) => self.misfit(slot),
        }
    }

    /// Only an import can have put it there.
    #[cold]
    fn misfit(&self, slot: &Slot) {
        panic!(
            "the state has {} for {}",
            serde_json::json!(slot),
            self.words()
        );
    }
}

/// Whole numbers stay exact for as long as they fit in 64 bits.
fn plus(sum: &Datum, value: &Datum) -> Datum {
    match (sum, value) {
        (Datum::Null, _) => value.clone(),
        (Datum::Int(a), Datum::Int(b)) if a.checked_add(*b).is_some() => Datum::Int(a + b),
        _ => {
            let (a, b) = sum
                .as_f64()
                .zip(value.as_f64())
                .expect("only numbers are added");
            Datum::Float(a + b)
        }
    }
}

/// What one measure has made of some records. `docs/formats.md` has its stored form.
#[derive(Clone, Debug)]
pub(crate) enum Slot {
    Value(Datum),
    Mean {
        sum: f64,
        count: i64,
    },
    /// These two are shared, so that a result for each record does not copy them.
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
#[derive(Debug)]
pub(crate) struct Slots(pub SmallVec<[Slot; 1]>);

impl Clone for Slots {
    #[inline(always)]
    fn clone(&self) -> Self {
        match self.0[..] {
            [Slot::Value(Datum::Int(count))] => {
                Self(SmallVec::from_buf([Slot::Value(Datum::Int(count))]))
            }
            _ => Self(self.0.clone()),
        }
    }
}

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

/// `GROWS` says whether any of them does.
pub(super) struct Measures<const GROWS: bool>(pub Vec<Measure>);

impl<const GROWS: bool> Measures<GROWS> {
    #[inline(always)]
    fn with<'a>(
        &'a self,
        slots: &'a mut Slots,
    ) -> impl Iterator<Item = (&'a Measure, &'a mut Slot)> {
        assert!(
            slots.0.len() == self.0.len(),
            "the state has another number of values than the aggregate has fields"
        );
        self.0.iter().zip(&mut slots.0)
    }
}

impl<const GROWS: bool> Aggregator<Record> for Measures<GROWS> {
    type Partial = Slots;
    type Out = Slots;
    const COMBINES: bool = true;
    const GROWS: bool = GROWS;

    fn start(&self, record: &Record) -> Slots {
        let mut slots = Slots(self.0.iter().map(Measure::empty).collect());
        self.add(&mut slots, record);
        slots
    }

    #[inline(always)]
    fn add(&self, slots: &mut Slots, record: &Record) {
        self.with(slots)
            .for_each(|(measure, slot)| measure.add(slot, record));
    }

    fn merge(&self, slots: &mut Slots, later: &Slots) {
        self.with(slots)
            .zip(&later.0)
            .for_each(|((measure, slot), later)| measure.merge(slot, later));
    }

    #[inline(always)]
    fn finish(&self, slots: Slots) -> Slots {
        slots
    }
}
