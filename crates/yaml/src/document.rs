use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::Parser;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use crate::{Mistake, Place, unknown};

/// The text of a YAML file.
#[derive(Clone, Debug)]
pub struct Document {
    name: String,
    text: String,
}

impl Document {
    /// The size of the largest, far above any file that is written by hand.
    pub const MOST_BYTES: usize = 16 << 20;

    /// Reads a file that is a document or goes into one, and so has the same limit.
    pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
        let (mut bytes, most) = (Vec::new(), Self::MOST_BYTES);
        File::open(path)?
            .take(most as u64 + 1)
            .read_to_end(&mut bytes)?;
        match bytes.len() > most {
            true => Err(io::Error::other(format!("it is over {} MiB", most >> 20))),
            false => Ok(bytes),
        }
    }

    /// This text, as if it were in a file of this name.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
        }
    }

    /// Reads a file, which is UTF-8, or UTF-16 with a byte-order mark.
    pub fn read(path: &Path) -> Result<Self, Mistake> {
        let mut document = Self::new(path.display().to_string(), "");
        let problem = match Self::read_bytes(path) {
            Err(error) => error.to_string(),
            Ok(bytes) => match encoding_rs::UTF_8.decode(&bytes) {
                (_, _, true) => "it is not UTF-8; save it as that".into(),
                (text, _, false) => {
                    document.text = text.into();
                    return Ok(document);
                }
            },
        };
        Err(document.locate(Mistake::new(problem)))
    }

    /// The name of its file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Reads all of it as a `T`. As in YAML 1.2, `no` is a word, and `007` stays as it is.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Mistake> {
        self.refuse_tags()?;
        let options = serde_saphyr::options! {
            strict_booleans: true,
            leading_zero_numbers_as_strings: true,
            with_snippet: false,
        };
        serde_saphyr::from_str_with_options(&self.text, options).map_err(|error| {
            let place = error.location().map(Place::from).unwrap_or_default();
            self.locate(place.mistake(self.explain(error.original_error(), place)))
        })
    }

    /// Says that a mistake is in this file.
    pub fn locate(&self, mistake: Mistake) -> Mistake {
        Mistake {
            file: Some(self.name.clone()),
            line: mistake
                .place
                .and_then(|place| self.line(place))
                .map(String::from),
            ..mistake
        }
    }

    fn line(&self, place: Place) -> Option<&str> {
        self.text.lines().nth(place.line.checked_sub(1)?)
    }

    /// YAML would take the start of `!done && ready` for a tag, and drop it.
    fn refuse_tags(&self) -> Result<(), Mistake> {
        let mut events = Parser::new_from_str(&self.text).map_while(Result::ok);
        let tagged =
            events.find(|(event, _)| event.tag().is_some_and(|tag| !tag.is_yaml_core_schema()));
        let Some(start) = tagged.map(|(_, span)| span.tag_start().unwrap_or(span.start)) else {
            return Ok(());
        };
        let place = Place {
            line: start.line(),
            column: start.col() + 1,
        };
        Err(self.locate(place.mistake("put a value that starts with `!` in quotes")))
    }

    fn explain(&self, error: &Error, place: Place) -> String {
        match error {
            Error::SerdeUnknownField {
                field, expected, ..
            } => unknown("key", field, expected),
            Error::SerdeUnknownVariant {
                variant, expected, ..
            } => unknown("choice", variant, expected),
            Error::SerdeMissingField { field, .. } => format!("the key `{field}` is missing"),
            Error::Budget {
                breach: BudgetBreach::Depth { depth },
                ..
            } => format!("it is nested over {} deep", depth - 1),
            Error::Budget {
                breach:
                    BudgetBreach::Events { .. }
                    | BudgetBreach::Nodes { .. }
                    | BudgetBreach::ScalarBytes { .. },
                ..
            } => "with its aliases written out, it has over a million parts or 64 MiB".into(),
            Error::Eof { .. } if place.line <= 1 => "it is empty".into(),
            other => {
                let message = UserMessageFormatter
                    .format_message(other)
                    .replace(
                        "expected mapping start",
                        "expected keys here, each as `KEY: VALUE`",
                    )
                    .replace("expected sequence start", "expected a list here");
                match self.line(place).is_some_and(needs_quotes) {
                    true => message + "; does a value here need quotes?",
                    false => message,
                }
            }
        }
    }
}

/// Whether a line's value has what YAML takes for its own syntax.
fn needs_quotes(line: &str) -> bool {
    let value = line.split_once(": ").map_or("", |(_, value)| value.trim());
    match value.starts_with(['[', '{']) {
        true => value.contains("${") && !value.contains(['"', '\'']),
        false => {
            value.starts_with(['*', '!', '@', '%'])
                || value.contains(": ") && !value.starts_with('"')
        }
    }
}
