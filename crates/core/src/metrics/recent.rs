//! The latest errors and dead letters of a task, for an operator to see.

use std::collections::VecDeque;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::topology::{Failure, Fault};

/// For each task, so that a noisy one crowds out no other.
const KEPT: usize = 10;
/// Of a message, or of a value's JSON.
const MOST_BYTES: usize = 4096;

/// An error that a task has lived through, or a record that it has rejected.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Incident {
    /// When it last happened.
    pub time: SystemTime,
    /// What went wrong.
    pub cause: String,
    /// The record, if one was rejected.
    pub content: Option<Excerpt>,
    /// How often in a row.
    pub times: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Incidents(pub VecDeque<Incident>);

impl Incidents {
    pub(crate) fn add(&mut self, time: SystemTime, cause: &str, content: Option<Excerpt>) {
        let cause = &cause[..cause.floor_char_boundary(MOST_BYTES)];
        match self.0.back_mut() {
            Some(last) if last.cause == cause && content.is_none() => {
                (last.time, last.times) = (time, last.times + 1);
            }
            _ => self.0.push_back(Incident {
                time,
                cause: cause.into(),
                content,
                times: 1,
            }),
        }
        self.0.drain(..self.0.len().saturating_sub(KEPT));
    }

    /// Of many that come at once, those that would be kept.
    pub(crate) fn last_of<T>(all: &[T]) -> &[T] {
        &all[all.len().saturating_sub(KEPT)..]
    }
}

/// A value as JSON text, or the first 4 KiB of that.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Excerpt {
    /// The text.
    pub json: String,
    /// Whether it is only the beginning.
    pub is_cut: bool,
}

impl Excerpt {
    /// It costs no more for a huge value than for one that just fits.
    #[cold]
    pub(crate) fn of<T: Serialize>(value: &T) -> Self {
        Self::written_by(&|room| serde_json::to_writer(room, value))
    }

    fn written_by(write: &dyn Fn(&mut &mut [u8]) -> serde_json::Result<()>) -> Self {
        let mut bytes = [0; MOST_BYTES];
        let mut room = &mut bytes[..];
        let is_cut = Fault::catch(|| match write(&mut room) {
            Err(error) if !error.is_io() => Err(Failure::reject(error)),
            written => Ok(written.is_err()),
        });
        let len = MOST_BYTES - room.len();
        match is_cut {
            Ok(is_cut) => Self {
                json: (bytes[..len].utf8_chunks().next())
                    .map_or(String::new(), |c| c.valid().into()),
                is_cut,
            },
            Err(fault) => Self::of(&format!("(no JSON form: {fault})")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_value_is_cut_between_characters() {
        let excerpt = Excerpt::of(&"雨".repeat(MOST_BYTES));
        assert!(excerpt.is_cut && excerpt.json.ends_with('雨'));
        assert!(excerpt.json.len() <= MOST_BYTES);
        assert_eq!(Excerpt::of(&("a", 1)).json, r#"["a",1]"#);
    }
}
