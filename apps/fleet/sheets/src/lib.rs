//! Spreadsheets: writes tables as XLSX and CSV, and reads them as people save them.
#![warn(missing_docs)]

mod guard;
mod read;
mod write;

pub use fleet_tracks::{DateFault, DateOrder};
pub use read::{
    DateReader, Error, Fault, Field, MOST_BYTES, MOST_ROWS, Moment, Row, Sheet, Value, folded,
    plain, read,
};
pub use write::{Cell, Column, CsvWriter, Format, Style, Writer};
