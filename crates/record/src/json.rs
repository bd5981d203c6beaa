//! Usual JSON as a record, in under half the time that it takes through serde.

use std::cell::Cell;

use jiter::{Jiter, JiterError, NumberAny, NumberInt, Peek};
use rainband_core::Text;

use crate::reading::{self, Entries, Place};
use crate::{Datum, Record};

const MOST_DEPTH: usize = 8;

thread_local! {
    /// At each depth, the number of fields in the latest object. The next is likely to have as many.
    static WIDTHS: [Cell<usize>; MOST_DEPTH] = const { [const { Cell::new(0) }; MOST_DEPTH] };
}

/// What is left to `serde_json`.
struct Unusual;

impl From<JiterError> for Unusual {
    #[cold]
    fn from(_: JiterError) -> Self {
        Self
    }
}

impl Record {
    /// What `serde_json` would make of these bytes. `None` leaves them to it: they are no valid object,
    /// or have deep nesting or a number beyond `i64`.
    #[inline]
    pub fn of_usual_json(bytes: &[u8]) -> Option<Self> {
        let mut json = Jiter::new(bytes);
        let record = object(&mut json, 0).ok()?;
        json.finish().is_ok().then_some(record)
    }
}

#[inline(always)]
fn object(json: &mut Jiter<'_>, depth: usize) -> Result<Record, Unusual> {
    let entries = Object {
        json,
        depth,
        is_open: false,
    };
    let record = reading::record(entries, WIDTHS.with(|all| all[depth].get()))?;
    WIDTHS.with(|all| all[depth].set(record.fields().len()));
    Ok(record)
}

struct Object<'a, 'j> {
    json: &'a mut Jiter<'j>,
    depth: usize,
    is_open: bool,
}

impl Entries for Object<'_, '_> {
    type Error = Unusual;

    #[inline(always)]
    fn name(&mut self) -> Result<Option<Text>, Unusual> {
        let name = match std::mem::replace(&mut self.is_open, true) {
            true => self.json.next_key()?,
            false => self.json.next_object()?,
        };
        Ok(name.map(Text::from))
    }

    #[inline(always)]
    fn value(&mut self, place: Place<'_>) -> Result<(), Unusual> {
        let start = self.json.peek()?;
        value(self.json, start, self.depth, place)
    }
}

#[inline(always)]
fn value(json: &mut Jiter<'_>, start: Peek, depth: usize, place: Place<'_>) -> Result<(), Unusual> {
    match start {
        Peek::String => place.fill(Datum::Text(Text::from(json.known_str()?))),
        Peek::Null => json.known_null()?,
        Peek::True | Peek::False => place.fill(Datum::Bool(json.known_bool(start)?)),
        Peek::Array | Peek::Object => place.fill(nested(json, start, depth + 1)?),
        _ => match json.known_number(start)? {
            // To `serde_json`, `-0` is a float.
            NumberAny::Int(NumberInt::Int(whole)) if whole != 0 || start != Peek::Minus => {
                place.fill(Datum::Int(whole))
            }
            NumberAny::Float(number) if number.is_finite() => place.fill(Datum::Float(number)),
            _ => return Err(Unusual),
        },
    }
    Ok(())
}

#[inline(never)]
fn nested(json: &mut Jiter<'_>, start: Peek, depth: usize) -> Result<Datum, Unusual> {
    if depth == MOST_DEPTH {
        return Err(Unusual);
    } else if start == Peek::Object {
        return object(json, depth).map(Datum::from);
    }
    let (mut items, mut next) = (Vec::new(), json.known_array()?);
    while let Some(start) = next {
        items.push(Place::filled(|place| value(json, start, depth, place))?);
        next = json.array_step()?;
    }
    Ok(items.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: [&str; 7] = [
        "{}",
        r#" {"a": null, "b": true} "#,
        r#"{"a":1,"b":-2,"c":0,"a":3}"#,
        r#"{"é\n":"\u00e9\ud83c\udf27 雨\\","long":"0123456789012345678901234567890123456789","":""}"#,
        r#"{"a":0.1,"b":-0.0,"c":1e3,"d":2.2250738585072011e-308,"e":123456789012345678}"#,
        r#"{"list":[1,[false,{}],[],"x"],"inner":{"b":{"c":1.5},"a":[null]},"z":9}"#,
        r#"{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":8,"i":9,"j":10}"#,
    ];

    /// Returns whether it was read.
    fn assert_as_serde_reads(bytes: &[u8]) -> bool {
        let Some(record) = Record::of_usual_json(bytes) else {
            return false;
        };
        let expected = serde_json::from_slice::<Record>(bytes).map(|it| it.to_string());
        assert_eq!(
            expected.ok(),
            Some(record.to_string()),
            "{}",
            bytes.escape_ascii()
        );
        true
    }

    #[test]
    fn it_reads_what_serde_does_or_nothing() {
        for json in USUAL {
            assert!(assert_as_serde_reads(json.as_bytes()), "{json}");
        }
        let deep = "[".repeat(200) + &"]".repeat(200);
        for odd in [
            "-0",
            "9223372036854775807",
            "-9223372036854775808",
            "9223372036854775808",
            "18446744073709551616",
            "1e999",
            "01",
            "1.",
            "NaN",
            "-Infinity",
            r#""\ud800""#,
            "\"\t\"",
            "1,",
            "[1,]",
            &deep,
        ] {
            assert_as_serde_reads(format!(r#"{{"a":{odd}}}"#).as_bytes());
        }
    }

    #[test]
    fn so_it_does_with_damaged_text() {
        let (mut random, mut read) = (fastrand::Rng::with_seed(1), 0);
        let marks = b"{}[]\",:\\ \t\x0c-+.eEu0199\xff\xc3\x80\0";
        for _ in 0..20_000 {
            let mut bytes = Vec::from(random.choice(USUAL).unwrap());
            let (at, mark) = (random.usize(..bytes.len()), *random.choice(marks).unwrap());
            bytes.splice(at..at + random.usize(..2), random.bool().then_some(mark));
            read += usize::from(assert_as_serde_reads(&bytes));
        }
        assert!((5000..15_000).contains(&read), "{read}");
    }
}
