//! From a file's bytes to the rows below its headings.

mod delimited;
mod headings;
mod limits;
mod moment;
mod sheet;
mod value;
mod workbook;

use encoding_rs::Encoding;

pub use headings::{Field, folded, plain};
pub use limits::{MOST_BYTES, MOST_ROWS};
use limits::{MOST_CELLS, MOST_UNPACKED_BYTES};
pub use moment::{DateReader, Moment};
pub use sheet::{Row, Sheet};
pub use value::{Fault, Value};

/// Why a file cannot be read at all.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs)]
pub enum Error {
    #[error("the file is not in {0}; choose its encoding, or save it as XLSX")]
    Encoding(&'static str),
    #[error("the file is larger than {} MB; import it in parts", MOST_BYTES >> 20)]
    TooLarge,
    #[error("the file has more than {MOST_ROWS} rows; import it in parts")]
    TooManyRows,
    #[error(
        "the file unpacks to more than {} MB or spans more than {MOST_CELLS} cells; \
         copy the table alone to a new file",
        MOST_UNPACKED_BYTES >> 20
    )]
    TooMuchContent,
    #[error("the file is empty")]
    Empty,
    #[error("the file has a password; save a copy without one")]
    Password,
    #[error("this is not an XLSX, XLS, ODS or CSV file, or it is damaged: {0}")]
    Unreadable(String),
    #[error("a quotation mark in row {0} is never closed")]
    OpenQuote(u32),
    /// `row` is the one that is most like headings, and `names` are those of a field that it lacks.
    #[error("no column has the heading `{}`; row {row} has: {found}", names[0])]
    NoHeading {
        row: u32,
        names: &'static [&'static str],
        found: String,
    },
    #[error("two columns have the heading `{heading}` in row {row}; rename one")]
    HeadingTwice { row: u32, heading: String },
}

impl Error {
    fn unreadable(cause: impl ToString) -> Self {
        Self::Unreadable(cause.to_string())
    }
}

/// Reads the first visible sheet that has the required fields. The format is known by the first
/// bytes. `encoding` is that of a CSV file with no byte-order mark.
pub fn read(bytes: &[u8], fields: &[Field], encoding: &'static Encoding) -> Result<Sheet, Error> {
    if bytes.len() > MOST_BYTES {
        Err(Error::TooLarge)
    } else if bytes.starts_with(b"PK\x03\x04") {
        workbook::read_zip(bytes, fields)
    } else if bytes.starts_with(b"\xD0\xCF\x11\xE0") {
        workbook::read_xls(bytes, fields)
    } else {
        delimited::read(bytes, fields, encoding)
    }
}
