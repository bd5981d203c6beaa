//! Between a Rust tuple's JSON and the fields that Storm has declared for its stream.

use rainband_core::operate::Form;
use rainband_record::{Datum, Record};

/// The whole tuple as JSON text. Storm's own reading of JSON would reorder objects and round
/// numbers, and gives classes that it cannot send between workers.
pub(super) const WHOLE: &str = "rainband_json";
/// The hash of the tuple's key, for a fields grouping.
pub(super) const KEY: &str = "rainband_key";

pub(super) fn to_json(values: Vec<Datum>, fields: &[String], form: Form) -> String {
    let whole = fields.iter().position(|field| field == WHOLE);
    if let Some(json) = whole.and_then(|at| values.get(at)?.as_str()) {
        return json.into();
    }
    match (form, &values[..]) {
        (Form::Named, _) => {
            Record::from_iter(fields.iter().map(|name| name.as_str().into()).zip(values))
                .to_string()
        }
        (Form::Single, [only]) => only.to_string(),
        _ => Datum::from(values).to_string(),
    }
}

pub(super) fn to_values(
    json: &str,
    key: Option<u64>,
    fields: &[String],
    form: Form,
) -> Result<Vec<Datum>, String> {
    let own = fields
        .iter()
        .filter(|field| ![WHOLE, KEY].contains(&field.as_str()))
        .count();
    let tuple = match own {
        0 => Datum::Null,
        _ => serde_json::from_str(json).map_err(|error| error.to_string())?,
    };
    let mut place = 0;
    let mut value = |field: &str| {
        let found = match (field, &tuple) {
            (WHOLE, _) => return Some(json.into()),
            (KEY, _) => return Some(key.map(|hash| hash as i64).into()),
            (_, Datum::Map(record)) if form == Form::Named => record.get(field),
            (_, Datum::List(items))
                if items.len() == own && (form == Form::Positional || own > 1) =>
            {
                items.get(place)
            }
            _ => (own == 1).then_some(&tuple),
        };
        place += 1;
        found.cloned()
    };
    let values = fields.iter().map(|field| value(field));
    values.collect::<Option<_>>().ok_or_else(|| {
        format!(
            "{} does not fit the declared fields {fields:?}",
            crate::wire::excerpt(json.as_bytes())
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_goes_to_fields_and_back() {
        for (form, json, fields, values) in [
            (
                Form::Named,
                r#"{"b":1,"a":[2]}"#,
                &["b", "a"][..],
                "[1,[2]]",
            ),
            (
                Form::Positional,
                r#"["x",1]"#,
                &["word", "count"],
                r#"["x",1]"#,
            ),
            (Form::Single, r#""x""#, &["word"], r#"["x"]"#),
            (Form::Single, "[1]", &["list"], "[[1]]"),
            (
                Form::Named,
                r#"{"a":0.1}"#,
                &[WHOLE, KEY],
                r#"["{\"a\":0.1}",-1]"#,
            ),
        ] {
            let fields = Vec::from_iter(fields.iter().map(|name| name.to_string()));
            let found = to_values(json, Some(u64::MAX), &fields, form).unwrap();
            assert_eq!(Datum::from(found.clone()).to_string(), values);
            assert_eq!(to_json(found, &fields, form), json);
        }
    }

    #[test]
    fn a_tuple_that_lacks_a_declared_field_is_an_error() {
        let fields = ["a", "b"].map(String::from);
        for (form, json) in [
            (Form::Named, r#"{"a":1}"#),
            (Form::Positional, "[1,2,3]"),
            (Form::Single, "1"),
        ] {
            assert!(
                to_values(json, None, &fields, form)
                    .unwrap_err()
                    .contains("does not fit")
            );
        }
    }
}
