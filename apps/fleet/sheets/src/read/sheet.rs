//! The rows below the headings, whatever the format.

use std::collections::BTreeMap;
use std::mem;

use calamine::Dimensions;
use rust_xlsxwriter::column_number_to_name;

use super::headings::{Headings, plain};
use super::limits::{Budget, MOST_ROWS};
use super::{Error, Field, Value};

/// The headings are among so many rows that are not blank.
const MOST_TITLE_ROWS: usize = 100;
const MOST_IGNORED_COLUMNS: usize = 100;

/// What a file has of the fields.
#[derive(Debug, PartialEq)]
pub struct Sheet {
    /// By field: its heading as the file has it, if it has the column.
    pub headings: Vec<Option<String>>,
    /// The headings of the other columns; or the letters of those that have values and no heading.
    pub ignored_columns: Vec<String>,
    /// Without blank ones, and a total at the end.
    pub rows: Vec<Row>,
}

/// A row below the headings.
#[derive(Debug, PartialEq)]
pub struct Row {
    /// As a spreadsheet shows it, from 1.
    pub number: u32,
    /// By field. Those that have no column are empty.
    pub values: Vec<Value>,
    /// Whether it has more cells than CSV's headings, so that some may be in the wrong columns.
    pub is_too_long: bool,
    /// Whether it looks like a sum of other rows. The last row is left out if it does.
    pub is_total: bool,
}

/// A row of the file that is not blank.
#[derive(Clone, Default)]
pub struct Line {
    pub number: u32,
    /// Those that are not empty, with their columns from 0.
    pub cells: Vec<(u32, Value)>,
    /// In CSV, the number of cells with the empty ones.
    pub width: Option<u32>,
}

impl Line {
    /// Such as `-----`, which reports and pasted text have around a table.
    fn is_ruler(&self) -> bool {
        let is_stroke = |c| "-=_*~`".contains(c);
        (self.cells.iter())
            .all(|(_, it)| matches!(it, Value::Text(text) if text.chars().all(is_stroke)))
    }

    fn is_total(&self) -> bool {
        const WORDS: [&str; 7] = [
            "total",
            "totals",
            "grandtotal",
            "合計",
            "計",
            "合计",
            "总计",
        ];
        matches!(self.cells.first(), Some((_, Value::Text(text))) if WORDS.contains(&&*plain(text)))
    }
}

/// The lines of a sheet whose headings have been looked for.
pub struct Table<L> {
    pub headings: Headings,
    first: Vec<Line>,
    rest: L,
}

impl<L: Iterator<Item = Result<Line, Error>>> Table<L> {
    /// `None` if there are no lines.
    pub fn open(mut lines: L, fields: &[Field]) -> Result<Option<Self>, Error> {
        let first = lines.by_ref().take(MOST_TITLE_ROWS);
        let mut first = first.collect::<Result<Vec<_>, _>>()?;
        Ok(Headings::find(&first, fields).map(|headings| {
            first.retain(|line| line.number > headings.line.number);
            Self {
                headings,
                first,
                rest: lines,
            }
        }))
    }

    pub fn read(self) -> Result<Sheet, Error> {
        self.headings.check()?;
        let Headings {
            line: top, columns, ..
        } = &self.headings;
        let named = top.cells.iter().map(|(at, name)| (*at, name.to_string()));
        let mut others = BTreeMap::from_iter(named);
        let headings = Vec::from_iter(columns.iter().map(|&at| others.remove(&at?)));
        let mut rows = Vec::new();
        for line in self.first.into_iter().map(Ok).chain(self.rest) {
            let line = line?;
            // Joined files and printed pages repeat the headings.
            if line.cells == top.cells || line.is_ruler() {
                continue;
            } else if rows.len() == MOST_ROWS {
                return Err(Error::TooManyRows);
            }

            let mut row = Row {
                number: line.number,
                values: vec![Value::Empty; columns.len()],
                is_too_long: false,
                is_total: line.is_total(),
            };
            for (at, value) in line.cells {
                if let Some(field) = columns.iter().position(|&column| column == Some(at)) {
                    row.values[field] = value;
                } else if top.width.is_some_and(|width| at >= width) {
                    row.is_too_long = true;
                } else if let Ok(short) = at.try_into() {
                    let letters = || column_number_to_name(short);
                    others.entry(at).or_insert_with(letters);
                }
            }
            // A template's spare rows have only a running number, in a column of its own.
            if row.is_too_long || row.values.iter().any(|value| *value != Value::Empty) {
                rows.push(row);
            }
        }
        rows.pop_if(|last| last.is_total);
        Ok(Sheet {
            headings,
            ignored_columns: others.into_values().take(MOST_IGNORED_COLUMNS).collect(),
            rows,
        })
    }
}

impl Sheet {
    /// Only the first of merged cells holds their value, though all of their rows show it.
    pub(super) fn fill_merged(
        &mut self,
        columns: &[Option<u32>],
        merged: &[Dimensions],
        budget: &mut Budget,
    ) -> Result<(), Error> {
        for &Dimensions { start, end } in merged {
            let field = columns.iter().position(|&column| column == Some(start.1));
            let index = |row| row_index(&self.rows, row);
            let (Some(field), Ok(first)) = (field, index(start.0)) else {
                continue;
            };
            let after = index(end.0).map_or_else(|after| after, |last| last + 1);
            let value = mem::take(&mut self.rows[first].values[field]);
            for row in &mut self.rows[first..after.max(first + 1)] {
                budget.spend_on(&value)?;
                row.values[field] = value.clone();
            }
        }
        Ok(())
    }
}

/// Where the sheet's row with this index from 0 is, or would be.
fn row_index(rows: &[Row], index: u32) -> Result<usize, usize> {
    rows.binary_search_by_key(&index.saturating_add(1), |row| row.number)
}
