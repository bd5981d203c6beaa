//! The rows below a header.

use std::io::Read;
use std::ops::ControlFlow;

use csv::{Reader, ReaderBuilder, StringRecord};

use super::header::Header;
use crate::outcome::quoted;
use crate::quantity::Checked;
use crate::source::Source;
use crate::{Error, Field};

pub struct Row<'a> {
    header: &'a Header,
    cells: &'a StringRecord,
    pub offset: u64,
}

impl<'a> Row<'a> {
    /// `None` if it is blank, or if the field has no column.
    pub fn cell(&self, field: Field) -> Option<&'a str> {
        let cell = bare(self.cells.get(self.header.place(field)?.index)?);
        let is_blank = matches!(
            cell,
            "" | "-" | "NA" | "N/A" | "n/a" | "#N/A" | "NaN" | "nan" | "null" | "NULL" | "None"
        );
        (!is_blank).then_some(cell)
    }

    /// Parses a cell that is not blank.
    pub fn read<T>(
        &self,
        field: Field,
        parse: impl FnOnce(&str) -> Checked<T>,
    ) -> Result<Option<T>, String> {
        let Some(cell) = self.cell(field) else {
            return Ok(None);
        };
        parse(cell).map(Some).map_err(|cause| {
            format!(
                "column {} has {}, which is {cause}",
                self.header.name(field),
                quoted(cell)
            )
        })
    }
}

pub fn reader<R: Read>(text: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

/// Without padding, or the quotes that stay on a cell when padding comes before them.
pub fn bare(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_circumfix('"', '"').map_or(cell, str::trim)
}

/// How many cells there are up to the last that is not blank.
pub fn filled(cells: &StringRecord) -> usize {
    let last = (0..cells.len()).rfind(|&at| !cells[at].trim().is_empty());
    last.map_or(0, |last| last + 1)
}

/// Passes over empty rows, comments, and the header where joined files repeat it.
pub fn for_each(
    source: &Source,
    header: &Header,
    mut each: impl FnMut(Row) -> Result<ControlFlow<()>, String>,
) -> Result<(), Error> {
    let mut reader = reader(source.open()?, header.delimiter);
    let mut cells = StringRecord::new();
    let mut next = |cells: &mut _| {
        reader
            .read_record(cells)
            .map_err(|error| source.error(error))
    };
    for _ in 0..header.titles {
        next(&mut cells)?;
    }
    next(&mut cells)?;
    // Columns with no name at the end of the header count too.
    let (least, most) = (header.names.len(), cells.len());
    while next(&mut cells)? {
        let (filled, offset) = (filled(&cells), cells.position().map_or(0, |at| at.byte()));
        let names = cells
            .iter()
            .take(filled)
            .map(|name| bare(name.trim_start_matches('\u{feff}')));
        let is_comment = || cells[0].starts_with('#') && cells.len() < least;
        let outcome = if has_swallowed_rows(&cells, header) {
            Err("a quote is not closed".to_owned())
        } else if filled == 0 || is_comment() || names.eq(&header.names) {
            continue;
        } else if cells.len() < least || filled > most {
            Err(format!(
                "the row has {} cells, and the header has {least}",
                cells.len()
            ))
        } else {
            each(Row {
                header,
                cells: &cells,
                offset,
            })
        };
        if outcome
            .map_err(|cause| source.error_at(offset, cause))?
            .is_break()
        {
            break;
        }
    }
    Ok(())
}

/// The CSV library takes all that follows an open quote as one cell.
fn has_swallowed_rows(cells: &StringRecord, header: &Header) -> bool {
    let has = |byte| cells.as_slice().as_bytes().contains(&byte);
    let is_row = |line: &str| {
        line.split(char::from(header.delimiter)).count() >= header.names.len()
            && line.contains(|c: char| c.is_ascii_digit())
    };
    (has(b'\n') || has(b'\r'))
        && cells
            .iter()
            .any(|cell| cell.split(['\n', '\r']).skip(1).any(is_row))
}
