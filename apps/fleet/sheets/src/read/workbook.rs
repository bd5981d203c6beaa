//! XLSX, XLS and ODS.

use std::io::Cursor;
use std::{iter, panic};

use calamine::{
    Data, Dimensions, Ods, OdsError, Range, Reader, SheetType, SheetVisible, Xls, XlsError,
    XlsOptions, Xlsx,
};
use zip::ZipArchive;

use super::limits::{self, Budget, MOST_CELLS};
use super::sheet::{Line, Table};
use super::{Error, Field, Sheet, Value};

type File<'a> = Cursor<&'a [u8]>;

/// Row and column from 0, and what is there.
type Placed = Result<((u32, u32), Value), Error>;

pub fn read_zip(bytes: &[u8], fields: &[Field]) -> Result<Sheet, Error> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(Error::unreadable)?;
    limits::check_zip(&mut archive)?;
    if archive.index_for_name("mimetype").is_none() {
        let open = || Xlsx::new(Cursor::new(bytes)).map_err(Error::unreadable);
        return first_table(open, fields);
    }
    limits::check_ods(&mut archive)?;
    let open = || match Ods::new(Cursor::new(bytes)) {
        Err(OdsError::Password) => Err(Error::Password),
        other => other.map_err(Error::unreadable),
    };
    first_table(open, fields)
}

pub fn read_xls(bytes: &[u8], fields: &[Field]) -> Result<Sheet, Error> {
    limits::check_xls(bytes)?;
    let mut options = XlsOptions::default();
    options.max_cells = MOST_CELLS as usize;
    let open = || match Xls::new_with_options(Cursor::new(bytes), options) {
        Err(XlsError::Password) => Err(Error::Password),
        Err(XlsError::CellLimitExceeded { .. }) => Err(Error::TooMuchContent),
        other => other.map_err(Error::unreadable),
    };
    first_table(open, fields)
}

/// The library may panic on a damaged file.
fn first_table<'a, B: Book<'a>>(
    open: impl FnOnce() -> Result<B, Error> + panic::UnwindSafe,
    fields: &[Field],
) -> Result<Sheet, Error> {
    let outcome = panic::catch_unwind(|| search(open()?, fields));
    outcome.unwrap_or_else(|_| Err(Error::unreadable("its parts do not fit together")))
}

fn search<'a>(mut book: impl Book<'a>, fields: &[Field]) -> Result<Sheet, Error> {
    let (mut budget, mut nearest) = (Budget::default(), (Default::default(), Error::Empty));
    let mut tabs = book.sheets_metadata().to_vec();
    tabs.retain(|tab| tab.visible == SheetVisible::Visible && tab.typ == SheetType::WorkSheet);
    for tab in tabs.iter().take(limits::MOST_SHEETS) {
        let Some(table) = Table::open(lines(book.cells(&tab.name)?, &mut budget), fields)? else {
            continue;
        };
        let (likeness, columns) = (table.headings.likeness(), table.headings.columns.clone());
        match table.read() {
            Ok(mut sheet) => {
                sheet.fill_merged(&columns, &book.merged(&tab.name)?, &mut budget)?;
                return Ok(sheet);
            }
            Err(error @ Error::NoHeading { .. }) if likeness > nearest.0 => {
                nearest = (likeness, error);
            }
            Err(Error::NoHeading { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Err(nearest.1)
}

/// Gathers cells into rows.
fn lines(
    cells: impl Iterator<Item = Placed>,
    budget: &mut Budget,
) -> impl Iterator<Item = Result<Line, Error>> {
    let mut cells = cells.fuse();
    let mut line = None::<Line>;
    let mut next = move || {
        for cell in cells.by_ref() {
            let ((row, column), value) = cell?;
            budget.spend_on(&value)?;
            let number = row.saturating_add(1);
            match &mut line {
                _ if value == Value::Empty => {}
                Some(line) if line.number == number => line.cells.push((column, value)),
                _ => {
                    let (cells, width) = (vec![(column, value)], None);
                    if let Some(whole) = line.replace(Line {
                        number,
                        cells,
                        width,
                    }) {
                        return Ok(Some(whole));
                    }
                }
            }
        }
        Ok(line.take())
    };
    iter::from_fn(move || next().transpose())
}

trait Book<'a>: Reader<File<'a>> {
    fn cells(&mut self, sheet: &str) -> Result<impl Iterator<Item = Placed>, Error>;
    fn merged(&mut self, sheet: &str) -> Result<Vec<Dimensions>, Error>;
}

impl<'a> Book<'a> for Xlsx<File<'a>> {
    /// One by one, so that a stray cell far away costs nothing.
    fn cells(&mut self, sheet: &str) -> Result<impl Iterator<Item = Placed>, Error> {
        let mut reader = (self.worksheet_cells_reader(sheet)).map_err(Error::unreadable)?;
        Ok(iter::from_fn(move || {
            let cell = reader.next_cell().map_err(Error::unreadable).transpose()?;
            Some(cell.map(|cell| {
                let data = Data::from(cell.get_value().clone());
                (cell.get_position(), Value::of_data(data))
            }))
        }))
    }

    fn merged(&mut self, sheet: &str) -> Result<Vec<Dimensions>, Error> {
        (self.merge_cells_by_sheet_name(sheet)).map_err(Error::unreadable)
    }
}

impl<'a> Book<'a> for Xls<File<'a>> {
    fn cells(&mut self, sheet: &str) -> Result<impl Iterator<Item = Placed>, Error> {
        (self.worksheet_range(sheet).map(cells_of)).map_err(Error::unreadable)
    }

    fn merged(&mut self, sheet: &str) -> Result<Vec<Dimensions>, Error> {
        (self.merge_cells_by_sheet_name(sheet)).map_err(Error::unreadable)
    }
}

impl<'a> Book<'a> for Ods<File<'a>> {
    fn cells(&mut self, sheet: &str) -> Result<impl Iterator<Item = Placed>, Error> {
        (self.worksheet_range(sheet).map(cells_of)).map_err(Error::unreadable)
    }

    /// The library does not tell.
    fn merged(&mut self, _: &str) -> Result<Vec<Dimensions>, Error> {
        Ok(Vec::new())
    }
}

fn cells_of(range: Range<Data>) -> impl Iterator<Item = Placed> {
    let (top, left) = range.start().unwrap_or_default();
    (top..)
        .zip(range.into_rows())
        .flat_map(move |(row, cells)| {
            let cells = (left..).zip(cells);
            cells.map(move |(column, data)| Ok(((row, column), Value::of_data(data))))
        })
}
