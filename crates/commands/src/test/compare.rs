//! Compares records as a test's writer would: in any order, and with 1 the same as 1.0.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

/// Sums of floats differ in their last digits with the order of adding.
const DIGITS: usize = 12;

/// The records that are expected and not there, and those that are there and not expected.
pub(super) fn difference<'a>(
    expected: &'a [Value],
    actual: &'a [Value],
    ignored: &[String],
) -> (Vec<&'a Value>, Vec<&'a Value>) {
    let without = |all: &'a [Value], others: &[Value]| {
        let mut spare = HashMap::<_, usize>::new();
        for other in others {
            *spare.entry(canonical(other, ignored)).or_default() += 1;
        }
        let is_unmatched = |record: &&Value| {
            let spare = spare.get_mut(&canonical(record, ignored));
            spare
                .filter(|spare| **spare > 0)
                .map(|spare| *spare -= 1)
                .is_none()
        };
        all.iter().filter(is_unmatched).collect()
    };
    (without(expected, actual), without(actual, expected))
}

/// A text that is the same for values that count as equal. Only the outer fields can be ignored.
fn canonical(value: &Value, ignored: &[String]) -> String {
    match value {
        Value::Number(number) if number.is_f64() => {
            let rounded = format!(
                "{:.*e}",
                DIGITS - 1,
                number.as_f64().unwrap_or_default() + 0.0
            );
            rounded
                .parse::<f64>()
                .map_or(rounded, |number| number.to_string())
        }
        Value::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(|item| canonical(item, &[]))).join(",")
        ),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| !ignored.contains(name));
            let sorted =
                BTreeMap::from_iter(kept.map(|(name, value)| (name, canonical(value, &[]))));
            let fields = sorted
                .iter()
                .map(|(name, value)| format!("{name:?}:{value}"));
            format!("{{{}}}", Vec::from_iter(fields).join(","))
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn order_and_spelling_do_not_count_but_repeats_and_types_do() {
        let expected = [json!({"a": 1, "b": 0.3}), json!("1"), json!(2), json!(2)];
        let actual = [
            json!(2),
            json!(1),
            json!({"b": 0.1 + 0.2, "at": 5, "a": 1.0}),
        ];
        let (missing, extra) = difference(&expected, &actual, &["at".into()]);
        assert_eq!(
            (missing, extra),
            (vec![&json!("1"), &json!(2)], vec![&json!(1)])
        );
    }
}
