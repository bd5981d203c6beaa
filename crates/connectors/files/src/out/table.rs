//! Records as rows of CSV.

use std::cell::RefCell;
use std::io::{self, Write};
use std::sync::OnceLock;

use csv::{ByteRecord, Writer, WriterBuilder};
use rainband_core::Failure;
use serde::Serialize;

use super::Encode;
use super::cells::{Cells, guarded};

/// Each record as a row of CSV, under a header of its fields' names.
///
/// A field that has fields of its own is one cell, of JSON. The first record settles the columns.
#[derive(Clone, Debug)]
pub struct AsCsv {
    delimiter: u8,
    guards: bool,
    columns: OnceLock<Columns>,
}

#[derive(Clone, Debug)]
struct Columns {
    /// Empty if they have none.
    names: ByteRecord,
    count: usize,
}

/// What the rows of one batch share.
pub struct Rows {
    cells: Cells,
    writer: Writer<Tray>,
}

/// Lets a row be taken from under the writer, which lends its output only by `&`.
#[derive(Default)]
struct Tray(RefCell<Vec<u8>>);

impl Write for Tray {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Default for AsCsv {
    fn default() -> Self {
        Self {
            delimiter: b',',
            guards: true,
            columns: OnceLock::new(),
        }
    }
}

impl AsCsv {
    /// With commas, and with formulas guarded.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what stands between two cells.
    pub fn delimiter(self, delimiter: u8) -> Self {
        Self { delimiter, ..self }
    }

    /// Names the columns. Fields with names go under those names, and a tuple's fields in order.
    /// Without this, tuples have no header.
    pub fn header(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names = names.into_iter().map(|name| name.as_ref().to_owned());
        let names: ByteRecord = names.collect();
        let count = names.len();
        Self {
            columns: Columns { names, count }.into(),
            ..self
        }
    }

    /// Writes text as it is. Otherwise text that a spreadsheet would run as a formula, such as
    /// `=A1` or `-x`, gets a `'` before it.
    pub fn unguarded(self) -> Self {
        Self {
            guards: false,
            ..self
        }
    }

    fn writer(&self) -> Writer<Tray> {
        WriterBuilder::new()
            .delimiter(self.delimiter)
            .buffer_capacity(1024)
            .from_writer(Tray::default())
    }
}

impl Columns {
    /// The cells of a record whose fields are not just these columns, in this order.
    #[cold]
    fn arrange(&self, cells: &Cells) -> Result<ByteRecord, Failure> {
        let found = cells.values.len();
        if cells.names.len() < found || self.names.is_empty() {
            return Err(Failure::reject(format_args!(
                "its {found} fields do not match the {} columns",
                self.count
            )));
        }
        let mut row = vec![None; self.count];
        for (name, value) in cells.names.iter().zip(&cells.values) {
            let mut places = self.names.iter().zip(&mut row);
            let place = places.find(|(column, cell)| *column == name && cell.is_none());
            let Some((_, cell)) = place else {
                return Err(Failure::reject(format_args!(
                    "there is no column for its field `{}`; list them all, with `columns` in a \
                     topology file or `AsCsv::header` in Rust",
                    String::from_utf8_lossy(name)
                )));
            };
            *cell = Some(value);
        }
        Ok(row.into_iter().map(Option::unwrap_or_default).collect())
    }
}

#[inline]
fn write_row(writer: &mut Writer<Tray>, row: &ByteRecord, out: &mut Vec<u8>) {
    writer
        .write_byte_record(row)
        .expect("rows are equally long");
    writer.flush().expect("it writes to memory");
    out.append(&mut writer.get_ref().0.borrow_mut());
}

impl<T: Serialize> Encode<T> for AsCsv {
    const EXTENSION: &'static str = "csv";
    type Scratch = Rows;

    fn scratch(&self) -> Rows {
        Rows {
            cells: Cells::default(),
            writer: self.writer(),
        }
    }

    #[inline]
    fn encode(&self, record: &T, rows: &mut Rows, out: &mut Vec<u8>) -> Result<(), Failure> {
        let Rows { cells, writer } = rows;
        cells.fill(record, self.guards).map_err(Failure::reject)?;
        if cells.values.is_empty() {
            return Err(Failure::reject("it has no fields"));
        }
        let columns = self.columns.get_or_init(|| Columns {
            names: cells.names.clone(),
            count: cells.values.len(),
        });
        cells.are_names_checked =
            cells.are_names_checked || cells.names.is_empty() || cells.names == columns.names;
        match cells.are_names_checked && cells.values.len() == columns.count {
            true => write_row(writer, &cells.values, out),
            false => write_row(writer, &columns.arrange(cells)?, out),
        }
        Ok(())
    }

    fn heading(&self) -> Vec<u8> {
        let cell = |name| guarded(&String::from_utf8_lossy(name), self.guards).into_owned();
        let mut heading = Vec::new();
        if let Some(columns) = self.columns.get().filter(|all| !all.names.is_empty()) {
            let names = columns.names.iter().map(cell).collect();
            write_row(&mut self.writer(), &names, &mut heading);
        }
        heading
    }
}
