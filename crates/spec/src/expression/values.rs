//! Data as CEL's values, and back.

use std::collections::HashMap;

use cel::Value;
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt,
};
use cel::common::value::Val;
use cel::objects::Key;
use rainband_record::{Datum, Field, Record};

/// As [`to_cel`], with no allocation unless it is a list or an object.
#[inline]
pub(super) fn with_cel<R>(datum: &Datum, then: impl FnOnce(&dyn Val) -> R) -> R {
    match datum {
        Datum::Null => then(&CelNull),
        Datum::Bool(truth) => then(&CelBool::from(*truth)),
        Datum::Int(number) => then(&CelInt::from(*number)),
        Datum::Large(number) => then(&CelUInt::from(*number)),
        Datum::Float(number) => then(&CelDouble::from(*number)),
        Datum::Text(text) => then(&CelString::from(text.as_str())),
        Datum::List(_) | Datum::Map(_) => then(&*to_cel(datum)),
    }
}

pub(super) fn to_cel(datum: &Datum) -> Box<dyn Val + '_> {
    match datum {
        Datum::Null => Box::new(CelNull),
        Datum::Bool(truth) => Box::new(CelBool::from(*truth)),
        Datum::Int(number) => Box::new(CelInt::from(*number)),
        Datum::Large(number) => Box::new(CelUInt::from(*number)),
        Datum::Float(number) => Box::new(CelDouble::from(*number)),
        Datum::Text(text) => Box::new(CelString::from(text.as_str())),
        Datum::List(items) => Box::new(CelList::from(Vec::from_iter(items.iter().map(to_cel)))),
        Datum::Map(record) => map(record.fields().iter()),
    }
}

pub(super) fn map<'a>(fields: impl Iterator<Item = &'a Field>) -> Box<dyn Val + 'a> {
    let entries = fields.map(|(name, value)| (CelMapKey::from(name.as_str()), to_cel(value)));
    Box::new(CelMap::from(HashMap::from_iter(entries)))
}

/// The usual values, which [`to_cel`] would give back as they are.
#[inline]
pub(super) fn plain(value: &dyn Val) -> Option<Datum> {
    if let Some(truth) = value.downcast_ref::<CelBool>() {
        Some(Datum::Bool(*truth.inner()))
    } else if let Some(text) = value.downcast_ref::<CelString<'_>>() {
        Some(text.inner().into())
    } else if let Some(number) = value.downcast_ref::<CelInt>() {
        Some(Datum::Int(*number.inner()))
    } else if let Some(number) = value.downcast_ref::<CelDouble>() {
        finite(*number.inner())
    } else {
        value.downcast_ref::<CelNull>().map(|_| Datum::Null)
    }
}

#[inline]
pub(super) fn finite(number: f64) -> Option<Datum> {
    number.is_finite().then_some(Datum::Float(number))
}

#[inline]
pub(super) fn from_cel(value: &dyn Val) -> Result<Datum, String> {
    // The usual results skip the copy that `Value` is.
    match plain(value) {
        Some(datum) => Ok(datum),
        None => from_value(&Value::try_from(value).map_err(|error| error.to_string())?),
    }
}

pub(super) fn from_value(value: &Value) -> Result<Datum, String> {
    Ok(match value {
        Value::Null => Datum::Null,
        Value::Bool(truth) => (*truth).into(),
        Value::Int(number) => (*number).into(),
        Value::UInt(number) => (*number).into(),
        Value::Float(number) if number.is_finite() => (*number).into(),
        Value::String(text) => text.as_str().into(),
        Value::Timestamp(time) => {
            let time = jiff::Timestamp::new(time.timestamp(), time.timestamp_subsec_nanos() as i32);
            time.map_err(|error| error.to_string())?.to_string().into()
        }
        Value::List(items) => items
            .iter()
            .map(from_value)
            .collect::<Result<Vec<_>, _>>()?
            .into(),
        Value::Map(map) => {
            // CEL keeps no order, and a record must be the same each time.
            let mut entries = Vec::from_iter(map.map.iter());
            entries.sort_unstable_by(|a, b| Key::cmp(a.0, b.0));
            let fields = entries
                .into_iter()
                .map(|(key, value)| Ok((key.to_string().into(), from_value(value)?)));
            fields.collect::<Result<Record, String>>()?.into()
        }
        Value::Float(number) => {
            return Err(format!("the result is {number}, which JSON cannot hold"));
        }
        other => {
            return Err(format!(
                "the result is of the type {}, which JSON cannot hold; convert it",
                other.type_of()
            ));
        }
    })
}
