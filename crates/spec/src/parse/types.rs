//! Gives text the type that the file asks for. Nothing is guessed, so `007` stays as it is.

use std::fmt;

use rainband_core::{Failure, Text};
use rainband_record::{Datum, Record};
use schemars::JsonSchema;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::lane::Fields;
use crate::syntax::{Checked, Mapping};

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Type {
    Int,
    Float,
    Bool,
    Text,
    /// Text that holds JSON.
    Json,
}

#[derive(Clone, Debug)]
pub(crate) struct Types {
    each: Vec<(Text, Type)>,
    has_decimal_commas: bool,
}

impl Types {
    pub(super) fn new(
        types: &Mapping<Type>,
        has_decimal_commas: bool,
        fields: &Fields,
    ) -> Checked<Self> {
        let each = types.iter().map(|(name, own)| {
            fields
                .allow_whole(name, name.place, "convert that in a `set` step")
                .map(|()| (name.as_str().into(), *own))
        });
        Ok(Self {
            each: each.collect::<Checked<_>>()?,
            has_decimal_commas,
        })
    }

    #[inline]
    pub(crate) fn apply(&self, record: &mut Record) -> Result<(), Failure> {
        for (name, own) in &self.each {
            let Some(value) = record.field(name) else {
                continue;
            };
            let refuse = |what: &str| {
                Failure::reject(format_args!("`{name}` is {value}, which is not {what}"))
            };
            record.set(name, self.convert(value, *own).map_err(refuse)?);
        }
        Ok(())
    }

    /// An error says what the value is not. Blank text is null, as an empty cell means none.
    fn convert(&self, value: &Datum, wanted: Type) -> Result<Datum, &'static str> {
        let text = match (value, wanted) {
            (Datum::Null, _) | (Datum::Text(_), Type::Text) => return Ok(value.clone()),
            (Datum::Text(text), _) => text.trim(),
            // A number's JSON has a point, whatever the setting says.
            (_, Type::Float) => return value.as_f64().map(Datum::from).ok_or("a number"),
            _ => &value.to_string(),
        };
        match wanted {
            _ if text.is_empty() => Ok(Datum::Null),
            Type::Text => Ok(text.into()),
            Type::Json => serde_json::from_str(text).map_err(|_| "JSON"),
            Type::Bool => match &*text.to_ascii_lowercase() {
                "true" | "yes" | "1" => Ok(true.into()),
                "false" | "no" | "0" => Ok(false.into()),
                _ => Err("true or false"),
            },
            Type::Int => (text.parse::<i64>().map(Datum::from))
                .or_else(|_| text.parse::<u64>().map(Datum::from))
                .or_else(|_| {
                    // A spreadsheet writes 3 as `3.0` or `3.00`; `3.000` might be three thousand.
                    let point = if self.has_decimal_commas { ',' } else { '.' };
                    let whole = text
                        .split_once(point)
                        .filter(|(_, zeros)| ["0", "00"].contains(zeros));
                    whole
                        .and_then(|(whole, _)| whole.parse::<i64>().ok())
                        .map(Datum::from)
                        .ok_or("a whole number")
                }),
            Type::Float => {
                let (number, wrong) = match (self.has_decimal_commas, text.contains(',')) {
                    (true, _) => (
                        text.replace('.', "!").replace(',', ".").parse(),
                        "a number with a decimal comma and no separator of thousands",
                    ),
                    (false, true) => (
                        text.parse(),
                        "a number; if that is a decimal comma, set `decimal_comma`",
                    ),
                    (false, false) => (text.parse(), "a number"),
                };
                number
                    .ok()
                    .filter(|number: &f64| number.is_finite())
                    .map(Datum::from)
                    .ok_or(wrong)
            }
        }
    }
}

/// A record of text only. CSV would offer a `Record` whatever each cell looks like.
#[derive(Clone, Serialize)]
pub(crate) struct Texts(pub Record);

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TextsVisitor)
    }
}

struct TextsVisitor;

impl<'de> Visitor<'de> for TextsVisitor {
    type Value = Texts;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of texts")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Texts, A::Error> {
        let cells = std::iter::from_fn(|| map.next_entry::<Text, Text>().transpose());
        cells
            .map(|cell| cell.map(|(name, text)| (name, text.into())))
            .collect::<Result<_, _>>()
            .map(Texts)
    }
}
