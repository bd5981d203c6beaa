//! CSV as Excel opens it with a double click: UTF-8 with a byte-order mark, and CRLF.

use std::io::{self, Write};

use csv::{QuoteStyle, Terminator, WriterBuilder};

use super::{Cell, Column, Style};
use crate::guard;

/// Writes CSV as the rows come.
pub struct CsvWriter<W: Write> {
    out: csv::Writer<W>,
    styles: Vec<Style>,
    field: Vec<u8>,
}

impl<W: Write> CsvWriter<W> {
    /// Writes the headings.
    pub fn new(mut out: W, columns: &[Column]) -> io::Result<Self> {
        out.write_all("\u{feff}".as_bytes())?;
        let out = WriterBuilder::new()
            .terminator(Terminator::CRLF)
            // Some spreadsheets also split bare text at semicolons, and would run what follows.
            .quote_style(QuoteStyle::NonNumeric)
            .from_writer(out);
        let mut writer = Self {
            out,
            styles: columns.iter().map(|column| column.style).collect(),
            field: Vec::new(),
        };
        let headings = columns.iter().map(|column| column.heading.into());
        writer.push(&Vec::from_iter(headings))?;
        Ok(writer)
    }

    /// Adds a row, with a cell for each column.
    pub fn push(&mut self, row: &[Cell]) -> io::Result<()> {
        for (cell, &style) in row.iter().zip(&self.styles) {
            self.field.clear();
            show(cell, style, &mut self.field)?;
            self.out.write_field(&self.field)?;
        }
        Ok(self.out.write_record(None::<&[u8]>)?)
    }

    /// Writes what is still buffered.
    pub fn finish(self) -> io::Result<W> {
        self.out.into_inner().map_err(|error| error.into_error())
    }
}

/// The text of a cell, which is also what XLSX shows of it.
pub(super) fn show(cell: &Cell, style: Style, out: &mut Vec<u8>) -> io::Result<()> {
    match (cell, style) {
        (Cell::Empty, _) => Ok(()),
        (Cell::Text(text), _) if guard::is_needed(text) => write!(out, "'{text}"),
        (Cell::Text(text), _) => out.write_all(text.as_bytes()),
        (Cell::Number(number), _) if !number.is_finite() => Ok(()),
        (Cell::Number(number), Style::Number(decimals)) => {
            // Spreadsheets round halves up, where Rust would round them to even.
            let scale = 10_f64.powi(decimals.into());
            let rounded = (number * scale).round() / scale + 0.0;
            write!(out, "{rounded:.*}", usize::from(decimals))
        }
        (Cell::Number(number), _) => write!(out, "{number}"),
        (Cell::Date(date), _) => write!(out, "{date}"),
        (Cell::DateTime(time), _) => write!(out, "{} {:.0}", time.date(), time.time()),
        (Cell::Duration(length), _) => {
            let sign = if length.is_negative() { "-" } else { "" };
            let seconds = length.as_secs_f64().abs().round() as u64;
            let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
            write!(out, "{sign}{hours}:{minutes:02}:{:02}", seconds % 60)
        }
    }
}
