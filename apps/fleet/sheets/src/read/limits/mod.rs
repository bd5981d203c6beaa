//! A small file can stand for a vast table. XLSX and CSV are counted as they are read. The library
//! unfolds XLS and ODS all at once, so those are counted before it sees them.

mod ods;
mod xls;

use std::io::Cursor;

use zip::ZipArchive;

use super::{Error, Value};
pub use ods::check_ods;
pub use xls::check_xls;

/// The size of the largest file that is read.
pub const MOST_BYTES: usize = 20 << 20;
/// The most rows below the headings, without the blank ones.
pub const MOST_ROWS: usize = 100_000;
pub const MOST_UNPACKED_BYTES: u64 = 200 << 20;
pub const MOST_CELLS: u64 = 5_000_000;
pub const MOST_SHEETS: usize = 100;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// What a file has taken so far.
#[derive(Default)]
pub struct Budget {
    cells: u64,
    bytes: u64,
}

impl Budget {
    pub fn spend_on(&mut self, value: &Value) -> Result<(), Error> {
        match value {
            Value::Text(text) => self.spend(1, text.len() as u64),
            _ => self.spend(1, 0),
        }
    }

    fn spend(&mut self, cells: u64, bytes: u64) -> Result<(), Error> {
        self.cells = self.cells.saturating_add(cells);
        self.bytes = self.bytes.saturating_add(bytes);
        let is_within = self.cells <= MOST_CELLS && self.bytes <= MOST_UNPACKED_BYTES;
        is_within.then_some(()).ok_or(Error::TooMuchContent)
    }
}

/// The library holds each entry to the size that it states.
pub fn check_zip(archive: &mut Archive) -> Result<(), Error> {
    let mut budget = Budget::default();
    (0..archive.len()).try_for_each(|index| {
        let entry = archive.by_index_raw(index).map_err(Error::unreadable)?;
        if entry.encrypted() {
            return Err(Error::Password);
        }
        budget.spend(0, entry.size())
    })
}
