//! CSV: its options, and the search for the header.

mod cells;
mod fields;
pub(crate) mod quotes;
mod table;
mod totals;

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Arc;

use rainband_core::{Failure, Tuple, catch_panics};
use serde::{Deserialize, Serialize};

use super::{Line, Notes, Parse};
use cells::Cells;
use fields::Fields;
pub(crate) use quotes::Delimiters;
pub(crate) use table::Table;

const USUAL_DELIMITERS: Delimiters = *b",;\t|";
const MOST_LINES_ABOVE_HEADER: u64 = 50;
const NOT_UTF8: &str = "the row is not UTF-8; save the file as UTF-8";

/// Options for CSV, where a file does not show them by itself.
///
/// For a struct, the header is the first row that names its fields, in any order and case; what
/// stands above it is skipped. For a map it is the first row. The header shows whether the
/// delimiter is a comma, a semicolon, a tab or a bar. Empty rows are skipped.
#[derive(Clone, Copy, Debug, Default)]
pub struct Csv {
    delimiter: Option<u8>,
    has_decimal_commas: bool,
    keeps_totals: bool,
    skipped_lines: u64,
    columns: &'static [&'static str],
}

impl Csv {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the delimiter.
    ///
    /// # Panics
    /// If it is not ASCII, or is a quote or a line end.
    #[must_use]
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        assert!(
            can_delimit(delimiter),
            "a delimiter is ASCII, and no quote or line end"
        );
        self.delimiter = Some(delimiter);
        self
    }

    /// Reads `1,5` as one and a half, in the fields that are floats. A point there is rejected.
    #[must_use]
    pub fn decimal_comma(mut self) -> Self {
        self.has_decimal_commas = true;
        self
    }

    /// Reads a row such as `Total,,1250.5` as data. By default it is rejected, since it would double
    /// every sum.
    #[must_use]
    pub fn keep_totals(mut self) -> Self {
        self.keeps_totals = true;
        self
    }

    /// For a map: the columns that a file must have. Its header is then found as a struct's is, and
    /// these columns get this spelling.
    #[must_use]
    pub fn columns(mut self, names: &'static [&'static str]) -> Self {
        self.columns = names;
        self
    }

    /// Skips so many lines at the start of each file, such as a title.
    #[must_use]
    pub fn skip_lines(mut self, lines: u64) -> Self {
        self.skipped_lines = lines;
        self
    }
}

fn can_delimit(byte: u8) -> bool {
    byte.is_ascii() && !b"\"\r\n".contains(&byte)
}

/// How far the search for the header has got. It is stored with the position.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Header {
    /// From a line such as `sep=;`.
    declared: Option<u8>,
    /// Empty until one is found.
    text: Arc<str>,
    number: u64,
    delimiter: u8,
    /// Whether it can no longer turn out to be a title.
    is_settled: bool,
}

impl Header {
    pub(crate) fn text(&self) -> String {
        self.text.to_string()
    }
}

/// Gives `read` the cells of one row that does not come from a file.
pub fn split_csv<R>(
    row: &str,
    delimiter: u8,
    read: impl FnOnce(&mut dyn ExactSizeIterator<Item = &str>) -> R,
) -> Result<R, &'static str> {
    thread_local! {
        /// Its reader of quotes takes far longer to make than a row to split.
        static CELLS: RefCell<Option<(u8, Cells)>> = const { RefCell::new(None) };
    }
    let kept = CELLS.take().filter(|kept| kept.0 == delimiter);
    let (_, mut cells) = kept.unwrap_or_else(|| (delimiter, Cells::new(delimiter)));
    let result = cells.split(row).map(|()| {
        let record = &cells.record;
        read(&mut (0..record.len()).map(|at| &record[at]))
    });
    CELLS.set(Some((delimiter, cells)));
    result
}

/// The format with a header and rows. See [`Csv`].
pub struct CsvRows<T> {
    options: Csv,
    fields: Fields,
    out: PhantomData<fn() -> T>,
}

impl<T: Tuple> CsvRows<T> {
    pub(crate) fn new(options: Csv) -> Self {
        Self {
            options,
            fields: match options.columns {
                [] => Fields::of::<T>(),
                names => Fields(names),
            },
            out: PhantomData,
        }
    }

    fn possible_delimiters(&self, declared: Option<u8>) -> Delimiters {
        (self.options.delimiter.or(declared)).map_or(USUAL_DELIMITERS, |only| [only; 4])
    }

    /// How many of the type's columns a row names.
    fn score(&self, row: &str, delimiter: u8) -> usize {
        let mut cells = Cells::new(delimiter);
        match (cells.split(row), self.fields.0) {
            (Err(_), _) => 0,
            (Ok(()), []) => cells.filled(),
            (Ok(()), _) => cells
                .record
                .iter()
                .filter_map(|name| self.fields.find(name.trim()))
                .count(),
        }
    }

    /// Takes in a line of a file whose header is not settled, and says whether it is a row.
    #[cold]
    fn search(&self, line: Line<'_>, notes: &mut Notes) -> Result<bool, Failure> {
        let text = line.text();
        let delimiters =
            self.possible_delimiters(notes.header.as_ref().and_then(|header| header.declared));
        let is_blank = |byte| b"\" \t".contains(&byte) || delimiters.contains(&byte);
        if line.number <= self.options.skipped_lines || text.bytes().all(is_blank) {
            return Ok(false);
        }
        let header = notes.header.get_or_insert_default();
        // The header's own line comes again if the file had ended in it.
        let has_none = header.text.is_empty() || header.number == line.number;
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', declared] =
            *text.trim_matches('"').as_bytes()
            && has_none
            && can_delimit(declared)
        {
            header.declared = Some(declared);
            return Ok(false);
        }
        let mut scores = delimiters.map(|delimiter| (self.score(&text, delimiter), delimiter));
        scores.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
        let [(score, delimiter), (second_score, second), ..] = scores;
        let so_far = if has_none {
            0
        } else {
            self.score(&header.text, header.delimiter)
        };
        match self.fields.0 {
            [] if !has_none => {
                let filled = if so_far > 1 {
                    self.score(&text, header.delimiter)
                } else {
                    score
                };
                if filled > so_far {
                    return Err(Failure::stop(format_args!(
                        "the row has {filled} fields, and the header on line {} has {so_far}; \
                         if that is a title, set `skip_lines`",
                        header.number
                    )));
                }
                return Ok(true);
            }
            [] if score > 1 && score == second_score && delimiter != second => {
                return Err(Failure::stop(format_args!(
                    "the delimiter could be {:?} or {:?}; set `delimiter`",
                    char::from(delimiter),
                    char::from(second)
                )));
            }
            [] if str::from_utf8(line.bytes).is_err() => return Err(Failure::stop(NOT_UTF8)),
            [] => {}
            _ if score > so_far => {}
            _ if !has_none => return Ok(true),
            _ if line.number - self.options.skipped_lines > MOST_LINES_ABOVE_HEADER => {
                return Err(self.no_header());
            }
            _ => return Ok(false),
        }
        (header.text, header.number, header.delimiter) = (text.into(), line.number, delimiter);
        header.is_settled = !self.fields.0.is_empty() && score > 1;
        notes.table = Some(self.table(header)?);
        Ok(false)
    }

    fn table(&self, header: &Header) -> Result<Box<Table>, Failure> {
        Table::new(&header.text, header.delimiter, self.fields, &self.options).map(Box::new)
    }

    fn no_header(&self) -> Failure {
        Failure::stop(format_args!(
            "no header was found: no row at the start names the columns {}, between commas, \
             semicolons, tabs or bars, or the `delimiter` that is set",
            self.fields.0.join(", ")
        ))
    }
}

impl<T: Tuple> Parse for CsvRows<T> {
    type Out = T;

    const HAS_PIECES: bool = false;

    #[inline]
    fn parse(&self, line: Line<'_>, notes: &mut Notes) -> Result<Option<T>, Failure> {
        let is_below = |header: &Header| header.is_settled && header.number < line.number;
        if !notes.header.as_ref().is_some_and(is_below) && !self.search(line, notes)? {
            return Ok(None);
        }
        let header = notes.header.as_mut().expect("a row has a header");
        let row =
            encoding_rs::UTF_8.decode_without_bom_handling_and_without_replacement(line.bytes);
        let row = &*row.ok_or_else(|| Failure::reject(NOT_UTF8))?;
        // Files that were joined with `cat` have their header again.
        if *row == *header.text {
            return Ok(None);
        }
        let table = match &mut notes.table {
            Some(table) => table,
            none => none.insert(self.table(header)?),
        };
        let record = catch_panics(|| table.read(row))?;
        // A title of several lines looks like one column with its rows.
        header.is_settled = header.is_settled
            || !self.fields.0.is_empty()
            || table.width() > 1
            || line.number > header.number + MOST_LINES_ABOVE_HEADER;
        Ok(record)
    }

    #[inline]
    fn delimiters(&self, notes: &Notes) -> Option<Delimiters> {
        Some(match &notes.header {
            Some(header) if header.is_settled => [header.delimiter; 4],
            header => self.possible_delimiters(header.as_ref().and_then(|header| header.declared)),
        })
    }

    fn finish(&self, notes: &Notes) -> Result<(), Failure> {
        match &notes.header {
            Some(header) if header.text.is_empty() => Err(self.no_header()),
            _ => Ok(()),
        }
    }
}
