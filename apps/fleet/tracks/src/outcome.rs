//! What the user hears about a file.

use std::fmt;
use std::path::PathBuf;

/// Of a file that was read to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    /// How many it gave; at least one.
    pub fixes: u64,
    /// What was skipped or assumed, a sentence each.
    pub notes: Vec<String>,
}

/// Why a file cannot be imported.
#[derive(Debug)]
pub struct Error {
    pub(crate) path: PathBuf,
    pub(crate) line: Option<u64>,
    pub(crate) cause: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for Error {}

/// Counts what is left out for one reason.
#[derive(Default)]
pub(crate) struct Skipped {
    pub count: u64,
    /// Its offset in the text.
    pub first: u64,
}

impl Skipped {
    pub fn add(&mut self, offset: u64) {
        if self.count == 0 {
            self.first = offset;
        }
        self.count += 1;
    }
}

/// Text from a file, made fit for a message.
pub(crate) fn quoted(text: &str) -> String {
    const MOST_CHARS: usize = 60;
    match text.char_indices().nth(MOST_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
