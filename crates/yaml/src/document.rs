use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, UserMessageFormatter};

use crate::{Mistake, Place, unknown};

/// Far above any file that is written by hand.
const MOST_BYTES: u64 = 16 << 20;

/// The text of a YAML file.
#[derive(Clone, Debug)]
pub struct Document {
    name: String,
    text: String,
}

impl Document {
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
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let problem = match read {
            Err(error) => error.to_string(),
            Ok(size) if size as u64 > MOST_BYTES => format!("it is over {} MiB", MOST_BYTES >> 20),
            Ok(_) if is_malformed => "it is not UTF-8; save it as that".into(),
            Ok(_) => {
                document.text = text.into();
                return Ok(document);
            }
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

    fn explain(&self, error: &Error, place: Place) -> String {
        let message = match error {
            Error::SerdeUnknownField {
                field, expected, ..
            } => return unknown("key", field, expected),
            Error::SerdeUnknownVariant {
                variant, expected, ..
            } => return unknown("choice", variant, expected),
            Error::SerdeMissingField { field, .. } => {
                return format!("the key `{field}` is missing");
            }
            other => serde_saphyr::MessageFormatter::format_message(&UserMessageFormatter, other),
        };
        // Between brackets or braces, YAML takes the brace of a variable for its own.
        let before = String::from_iter(self.line(place).unwrap_or("").chars().take(place.column));
        match before
            .split_once("${")
            .filter(|(start, _)| start.contains(['[', '{']))
        {
            Some(_) if !message.contains("variable") => {
                format!("{message}; put a value with `${{` in quotes")
            }
            _ => message.into(),
        }
    }
}
