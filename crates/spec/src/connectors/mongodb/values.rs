//! Documents as records, and back.

use base64::Engine;
use rainband_core::{Failure, Text, Time};
use rainband_mongodb::bson::{Bson, DateTime, Document};
use rainband_record::{Datum, Record};

use crate::time::shown;

pub(super) fn record(document: &Document) -> Record {
    Record::from_iter(
        document
            .iter()
            .map(|(name, value)| (name.as_str().into(), datum(value))),
    )
}

/// What JSON has no type for becomes text.
pub(super) fn datum(value: &Bson) -> Datum {
    match value {
        Bson::Null | Bson::Undefined => Datum::Null,
        Bson::Boolean(truth) => (*truth).into(),
        Bson::Int32(number) => (*number).into(),
        Bson::Int64(number) => (*number).into(),
        Bson::Double(number) if number.is_finite() => (*number).into(),
        Bson::String(text) => text.as_str().into(),
        Bson::Array(items) => Datum::List(items.iter().map(datum).collect()),
        Bson::Document(inner) => record(inner).into(),
        Bson::ObjectId(id) => id.to_hex().into(),
        Bson::DateTime(date) => match shown(Time(date.timestamp_millis())) {
            Datum::Null => date.timestamp_millis().into(),
            text => text,
        },
        Bson::Binary(binary) => match binary.to_uuid() {
            Ok(uuid) => uuid.to_string().into(),
            Err(_) => base64::prelude::BASE64_STANDARD
                .encode(&binary.bytes)
                .into(),
        },
        other => other.to_string().into(),
    }
}

/// The fields whose text stands for another type.
pub(super) struct Writer {
    pub dates: Vec<Text>,
    pub object_ids: Vec<Text>,
}

impl Writer {
    pub(super) fn document(&self, record: &Record) -> Result<Document, Failure> {
        let fields = record.fields().iter().map(|(name, value)| {
            let text = value.as_str().unwrap_or_default();
            let stored = match value {
                Datum::Null => Ok(Bson::Null),
                _ if self.dates.contains(name) => (text.parse::<jiff::Timestamp>())
                    .map(|time| DateTime::from_millis(Time::from(time).0).into())
                    .map_err(|_| "is no time like 2027-01-31T09:30:00Z"),
                _ if self.object_ids.contains(name) => text
                    .parse()
                    .map(Bson::ObjectId)
                    .map_err(|_| "is no ObjectId"),
                _ => bson(value),
            };
            let refuse =
                |problem| Failure::reject(format_args!("`{name}`, which is {value}, {problem}"));
            Ok((name.to_string(), stored.map_err(refuse)?))
        });
        fields.collect()
    }
}

fn bson(value: &Datum) -> Result<Bson, &'static str> {
    Ok(match value {
        Datum::Null => Bson::Null,
        Datum::Bool(truth) => (*truth).into(),
        Datum::Int(number) => (*number).into(),
        Datum::Large(_) => return Err("has a number that is too large for MongoDB"),
        Datum::Float(number) => (*number).into(),
        Datum::Text(text) => text.as_str().into(),
        Datum::List(items) => Bson::Array(items.iter().map(bson).collect::<Result<_, _>>()?),
        Datum::Map(record) => {
            let fields = record
                .fields()
                .iter()
                .map(|(name, value)| Ok((name.to_string(), bson(value)?)));
            Bson::Document(fields.collect::<Result<_, &str>>()?)
        }
    })
}
