//! What an `aggregate` computes: one aggregator, for all of its fields.

use std::mem::discriminant;
use std::sync::Arc;

use rainband_core::Failure;
use rainband_core::aggregate::Aggregator;
use rainband_record::{Datum, Record};
use rainband_yaml::unknown;
use serde::Deserialize;

use super::slots::{Slot, Slots};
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
            _ if field.to_lowercase().starts_with("distinct ") => {
                Err("write `count_distinct(FIELD)`".into())
            }
            _ if field.contains(['*', '+', '/', '(', '?', '<', '>', '='])
                || field.contains(" - ") =>
            {
                Err(format!(
                    "`{name}` takes a field, and no expression; compute that in a `set` step"
                ))
            }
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

    pub(super) fn adds(&self) -> bool {
        matches!(self.function, Function::Sum | Function::Mean)
    }

    pub(super) fn is_choosy(&self) -> bool {
        matches!(
            self.function,
            Function::Sum | Function::Mean | Function::Min | Function::Max
        )
    }

    /// Whether it can take a record's value.
    #[inline(always)]
    pub(super) fn check(&self, record: &Record) -> Result<(), Failure> {
        match self.field.as_ref().map(|field| field.or_null(record)) {
            None | Some(Datum::Null | Datum::Int(_) | Datum::Large(_) | Datum::Float(_)) => Ok(()),
            Some(other) => self.check_other(other),
        }
    }

    /// For a value that is no number.
    fn check_other(&self, value: &Datum) -> Result<(), Failure> {
        let problem = match (self.function, value) {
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
            (Some(field), slot) => match (self.function, slot, field.or_null(record)) {
                (Function::Sum, Slot::Value(Datum::Int(sum)), Datum::Int(more))
                    if let Some(new) = sum.checked_add(*more) =>
                {
                    *sum = new
                }
                (Function::Min, Slot::Value(Datum::Int(best)), Datum::Int(new)) => {
                    *best = *new.min(best)
                }
                (Function::Max, Slot::Value(Datum::Int(best)), Datum::Int(new)) => {
                    *best = *new.max(best)
                }
                (_, slot, value) => self.add_value(slot, value),
            },
        }
    }

    fn add_value(&self, slot: &mut Slot, value: &Datum) {
        match (self.function, slot) {
            _ if value.is_null() => {}
            (Function::Count, Slot::Value(count)) => *count = plus(count, &Datum::Int(1)),
            (Function::Sum, Slot::Value(sum)) => *sum = plus(sum, value),
            (Function::Min | Function::Max, Slot::Value(best)) => {
                let order = as_time(value)
                    .zip(as_time(best))
                    .map_or_else(|| value.compare(best), |(a, b)| a.cmp(&b));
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

    /// Only an import into a window can have put it there.
    #[cold]
    fn misfit(&self, slot: &Slot) {
        panic!(
            "the state has {} for {}",
            serde_json::json!(slot),
            self.words()
        );
    }
}

/// Times with other offsets or fractions do not sort as their text does.
fn as_time(value: &Datum) -> Option<jiff::Timestamp> {
    value
        .as_str()
        .filter(|text| text.as_bytes().get(4) == Some(&b'-'))?
        .parse()
        .ok()
}

pub(super) fn flaw_in_import(measures: &[Measure], value: &serde_json::Value) -> Option<String> {
    let fits = |(measure, slot): (&Measure, &Slot)| match (measure.function, slot) {
        (Function::Count, Slot::Value(count)) => matches!(count, Datum::Int(0..)),
        (Function::Sum, Slot::Value(sum)) => sum.is_null() || sum.as_f64().is_some(),
        _ => discriminant(slot) == discriminant(&measure.empty()),
    };
    let slots = Slots::deserialize(value)
        .ok()
        .filter(|slots| slots.0.len() == measures.len());
    let empty = || serde_json::json!(Slots(measures.iter().map(Measure::empty).collect()));
    (!slots.is_some_and(|slots| measures.iter().zip(&slots.0).all(fits))).then(|| {
        format!(
            "{value} is not what its `fields` store; before any record, that is {}",
            empty()
        )
    })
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

    #[inline(always)]
    fn peek(&self, slots: &Slots, look: impl FnOnce(&Slots)) {
        look(slots);
    }
}
