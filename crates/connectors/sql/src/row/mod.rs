//! Rows: from a tuple's serde form, to the bytes that are stored with a transaction, and from a
//! database's answer back to a tuple.
//!
//! | Type | Takes |
//! |---|---|
//! | A tuple | The next columns, a member at a time |
//! | A struct, or a map that is the whole row | The columns that its fields name |
//! | `()`, as the whole value | None |
//! | Anything else, and any field | One column; as JSON if it has parts |

mod cell;
mod read;
mod read_cell;
mod write;
mod write_cell;

use std::fmt::{self, Display};

pub(crate) use cell::{Cell, Kind, Row, time_text};
use rainband_core::Failure;
pub(crate) use read::read;
use smallvec::SmallVec;
pub(crate) use write::RowWriter;

const TIME: &str = rainband_core::Time::SERDE_NAME;

/// How much of a value needs a column.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fields {
    /// The columns choose among the fields of a struct or a map.
    Some,
    /// It will be read back, so nothing may be left out. A map is one column.
    All,
}

#[derive(Debug)]
pub(crate) enum Error {
    /// This step does not apply to the value, which has not been touched.
    Unfit,
    /// The value has other parts than there are columns.
    Mismatch(String),
    Failed(Failure),
}

impl Error {
    fn mismatch(cause: impl Display) -> Self {
        Self::Mismatch(cause.to_string())
    }

    /// `mismatch` says how grave that is.
    fn into_failure(self, mismatch: fn(Self) -> Failure) -> Failure {
        match self {
            Self::Failed(failure) => failure,
            other => mismatch(other),
        }
    }

    fn in_column(self, column: &str) -> Self {
        match self {
            Self::Failed(Failure::Reject(cause)) => Self::Failed(Failure::reject(format_args!(
                "in the column `{column}`: {cause}"
            ))),
            other => other,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unfit => f.write_str("it has no form as a row"),
            Self::Mismatch(cause) => f.write_str(cause),
            Self::Failed(failure) => failure.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl serde::ser::Error for Error {
    fn custom<T: Display>(cause: T) -> Self {
        Self::Failed(Failure::reject(cause))
    }
}

impl serde::de::Error for Error {
    fn custom<T: Display>(cause: T) -> Self {
        Self::Failed(Failure::reject(cause))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::mismatch(format_args!("no column is named for the field `{field}`"))
    }
}

/// Which of some columns have been given to a part of one value.
struct Cursor<'a> {
    columns: &'a [String],
    taken: SmallVec<bool, 32>,
    /// All before this are taken.
    next: usize,
}

impl<'a> Cursor<'a> {
    fn new(columns: &'a [String]) -> Self {
        Self {
            columns,
            taken: std::iter::repeat_n(false, columns.len()).collect(),
            next: 0,
        }
    }

    #[inline]
    fn take(&mut self, at: usize) -> usize {
        self.taken[at] = true;
        while self.taken.get(self.next) == Some(&true) {
            self.next += 1;
        }
        at
    }

    #[inline]
    fn take_next(&mut self) -> Result<usize, Error> {
        match self.next < self.columns.len() {
            true => Ok(self.take(self.next)),
            false => Err(Error::mismatch(format_args!(
                "it has more members than the columns ({})",
                self.columns.join(", ")
            ))),
        }
    }

    #[inline]
    fn take_named(&mut self, name: &str) -> Option<usize> {
        let is_it = |&at: &usize| self.columns[at] == name && !self.taken[at];
        let at = (self.next..self.columns.len()).find(is_it)?;
        Some(self.take(at))
    }

    fn check_all_taken(&self) -> Result<(), Error> {
        match self.columns.get(self.next) {
            Some(column) => Err(Error::mismatch(format_args!(
                "it has no field or member for the column `{column}`"
            ))),
            None => Ok(()),
        }
    }
}
