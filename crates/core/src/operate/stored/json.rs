//! Stored values as JSON, and back, with nothing lost.
//!
//! What JSON has no form for is an object with one key: `$bytes`, `$float` or `$map`.

use rmpv::Value as Packed;
use serde_json::{Value, json};

use crate::state::Problem;

const BYTES: &str = "$bytes";
const FLOAT: &str = "$float";
const MAP: &str = "$map";

/// Reads one value from the front of `bytes`.
pub(in crate::operate) fn read(bytes: &mut &[u8]) -> Result<Value, Problem> {
    let packed = rmpv::decode::read_value(bytes);
    packed.map(unpack).map_err(|error| error.to_string())
}

pub(in crate::operate) fn write(json: &Value, out: &mut Vec<u8>) -> Result<(), Problem> {
    rmpv::encode::write_value(out, &pack(json)?).map_err(|error| error.to_string())
}

fn unpack(packed: Packed) -> Value {
    match packed {
        Packed::Nil => Value::Null,
        Packed::Boolean(truth) => truth.into(),
        Packed::Integer(number) => number.as_u64().map_or(number.as_i64().into(), Value::from),
        Packed::F32(number) => unpack(Packed::F64(number.into())),
        Packed::F64(number) if number.is_finite() => number.into(),
        Packed::F64(number) => json!({ FLOAT: number.to_string() }),
        Packed::String(text) => text.into_str().into(),
        Packed::Binary(bytes) | Packed::Ext(_, bytes) => json!({ BYTES: bytes }),
        Packed::Array(items) => items.into_iter().map(unpack).collect(),
        Packed::Map(entries) => {
            let is_plain = |name: &str| entries.len() > 1 || ![BYTES, FLOAT, MAP].contains(&name);
            let is_object = entries
                .iter()
                .all(|(key, _)| key.as_str().is_some_and(is_plain));
            let entries = entries.into_iter();
            if !is_object {
                return json!({ MAP: Vec::from_iter(entries.map(|(a, b)| [a, b].map(unpack))) });
            }
            let name = |key: Packed| key.as_str().unwrap_or_default().to_owned();
            entries
                .map(|(key, value)| (name(key), unpack(value)))
                .collect()
        }
    }
}

fn pack(json: &Value) -> Result<Packed, Problem> {
    Ok(match json {
        Value::Null => Packed::Nil,
        Value::Bool(truth) => (*truth).into(),
        Value::Number(number) => (number.as_u64().map(Packed::from))
            .or(number.as_i64().map(Packed::from))
            .unwrap_or(number.as_f64().unwrap_or(f64::NAN).into()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Packed::Array(items.iter().map(pack).collect::<Result<_, _>>()?),
        Value::Object(fields) => match fields.iter().next().filter(|_| fields.len() == 1) {
            Some((name, inner)) if name == BYTES => Packed::Binary(typed(name, inner)?),
            Some((name, inner)) if name == FLOAT => {
                let number = typed::<String>(name, inner)?.parse();
                Packed::F64(number.map_err(|error| format!("in `{name}`: {error}"))?)
            }
            Some((name, inner)) if name == MAP => {
                let entries = typed::<Vec<(Value, Value)>>(name, inner)?.into_iter();
                let entries = entries.map(|(key, value)| Ok((pack(&key)?, pack(&value)?)));
                Packed::Map(entries.collect::<Result<_, Problem>>()?)
            }
            _ => {
                let entries = fields
                    .iter()
                    .map(|(name, value)| Ok((name.as_str().into(), pack(value)?)));
                Packed::Map(entries.collect::<Result<_, Problem>>()?)
            }
        },
    })
}

fn typed<T: serde::de::DeserializeOwned>(name: &str, json: &Value) -> Result<T, Problem> {
    T::deserialize(json).map_err(|error| format!("in `{name}`: {error}"))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::state::{decode_all, encode};

    #[test]
    fn what_json_has_no_form_for_comes_back_as_it_was() {
        type All = (
            u128,
            f64,
            f32,
            BTreeMap<i8, u64>,
            BTreeMap<String, Option<i64>>,
        );
        let tricky = [(MAP.to_string(), None)].into();
        let all: All = (
            1 << 100,
            f64::NEG_INFINITY,
            0.1,
            [(-1, u64::MAX)].into(),
            tricky,
        );
        let (mut stored, mut again) = (Vec::new(), Vec::new());
        encode(&all, &mut stored).unwrap();
        let text = read(&mut &stored[..]).unwrap().to_string();
        write(&serde_json::from_str(&text).unwrap(), &mut again).unwrap();
        assert_eq!(decode_all::<All>(&again), Ok(all));
    }
}
