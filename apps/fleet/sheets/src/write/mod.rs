//! A table, row by row, to a file.

mod csv;
mod xlsx;

use std::io;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

pub use csv::CsvWriter;
use xlsx::XlsxWriter;

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Format {
    Xlsx,
    Csv,
}

impl Format {
    /// Without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Xlsx => "xlsx",
            Self::Csv => "csv",
        }
    }

    /// For `Content-Type`.
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            Self::Csv => "text/csv; charset=utf-8",
        }
    }
}

/// How a column shows its cells. In XLSX, that includes those that somebody types in later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Style {
    Text,
    /// With so many decimals.
    Number(u8),
    Date,
    DateTime,
    Duration,
}

/// A heading, and the style of the cells below it.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs)]
pub struct Column<'a> {
    pub heading: &'a str,
    pub style: Style,
}

/// A value. Text is never taken for a number or a formula.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(missing_docs)]
pub enum Cell {
    #[default]
    Empty,
    Text(String),
    /// One that is not finite leaves the cell empty.
    Number(f64),
    Date(Date),
    /// By the local clock, as spreadsheets know no zones.
    DateTime(DateTime),
    Duration(SignedDuration),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, T::into)
    }
}

/// Makes a file of either format in memory.
pub struct Writer(Either);

enum Either {
    Xlsx(Box<XlsxWriter>),
    Csv(Box<CsvWriter<Vec<u8>>>),
}

impl Writer {
    /// The headings are the first row. The title is on each printed page of XLSX.
    pub fn new(format: Format, title: &str, columns: &[Column]) -> io::Result<Self> {
        Ok(Self(match format {
            Format::Xlsx => {
                let writer = XlsxWriter::new(title, columns).map_err(io::Error::other)?;
                Either::Xlsx(Box::new(writer))
            }
            Format::Csv => Either::Csv(Box::new(CsvWriter::new(Vec::new(), columns)?)),
        }))
    }

    /// Adds a row, with a cell for each column.
    pub fn push(&mut self, row: Vec<Cell>) -> io::Result<()> {
        match &mut self.0 {
            Either::Xlsx(writer) => writer.push(row).map_err(io::Error::other),
            Either::Csv(writer) => writer.push(&row),
        }
    }

    /// The file's bytes.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        match self.0 {
            Either::Xlsx(writer) => writer.finish().map_err(io::Error::other),
            Either::Csv(writer) => writer.finish(),
        }
    }
}
