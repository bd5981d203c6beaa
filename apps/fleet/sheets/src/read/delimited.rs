//! CSV, with commas, semicolons, tabs or bars.

use std::io::{Chain, Read};

use csv::{Reader, ReaderBuilder, StringRecord};
use encoding_rs::Encoding;

use super::limits::Budget;
use super::sheet::{Line, Table};
use super::{Error, Field, Sheet, Value};
use crate::guard;

/// The library ends an open quote without a word. That shows, as it swallows this last line.
const END: &str = "\n\0";

pub fn read(bytes: &[u8], fields: &[Field], encoding: &'static Encoding) -> Result<Sheet, Error> {
    let (text, encoding, is_malformed) = encoding.decode(bytes);
    if text.contains('\0') {
        return Err(Error::unreadable("it is not plain text"));
    } else if is_malformed {
        return Err(Error::Encoding(encoding.name()));
    }
    let (text, delimiters) = stated_delimiter(&text).unwrap_or((&text, b",;\t|"));
    let (mut tables, mut fault) = (Vec::new(), None);
    for &delimiter in delimiters {
        match Table::open(Lines::new(text, delimiter), fields) {
            Ok(table) => tables.extend(table),
            Err(error) => fault = fault.or(Some(error)),
        }
    }
    let best = (tables.into_iter().rev()).max_by_key(|table| table.headings.likeness());
    match (best, fault) {
        // With a wrong delimiter, a quote may be open in a sound file, or unseen in a faulty one.
        (Some(best), Some(fault)) if best.headings.check().is_err() => Err(fault),
        (Some(best), _) => best.read(),
        (None, fault) => Err(fault.unwrap_or(Error::Empty)),
    }
}

/// Excel takes a first line such as `sep=;` as an instruction, and does not count it as a row.
fn stated_delimiter(text: &str) -> Option<(&str, &[u8])> {
    let (first, rest) = text.split_once('\n')?;
    let (key, value) = first.trim_matches(['"', '\r']).split_once('=')?;
    let is_stated = key.eq_ignore_ascii_case("sep") && value.len() == 1;
    is_stated.then_some((rest, value.as_bytes()))
}

struct Lines<'a> {
    text: &'a [u8],
    reader: Reader<Chain<&'a [u8], &'static [u8]>>,
    record: StringRecord,
    number: u32,
    budget: Budget,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str, delimiter: u8) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes().chain(END.as_bytes()));
        Self {
            text: text.as_bytes(),
            reader,
            record: StringRecord::new(),
            number: 0,
            budget: Budget::default(),
        }
    }

    fn next_line(&mut self) -> Result<Option<Line>, Error> {
        loop {
            let start = self.reader.position().byte() as usize;
            let has_record = self.reader.read_record(&mut self.record);
            if !has_record.map_err(Error::unreadable)? || self.record.as_slice() == "\0" {
                return Ok(None);
            }
            self.number += 1 + self.blank_lines_at(start);
            if self.record.as_slice().ends_with(END) {
                return Err(Error::OpenQuote(self.number));
            }
            let mut cells = Vec::new();
            for (column, cell) in (0..).zip(&self.record) {
                let value = Value::of_text(unwrapped(cell));
                if value != Value::Empty {
                    self.budget.spend_on(&value)?;
                    cells.push((column, value));
                }
            }
            if !cells.is_empty() {
                return Ok(Some(Line {
                    number: self.number,
                    cells,
                    width: Some(self.record.len() as u32),
                }));
            }
        }
    }

    /// The library passes over them, but a spreadsheet numbers them.
    fn blank_lines_at(&self, start: usize) -> u32 {
        let ends = (start..self.text.len()).take_while(|&at| b"\r\n".contains(&self.text[at]));
        ends.filter(|&at| !self.text[..=at].ends_with(b"\r\n"))
            .count() as u32
    }
}

impl Iterator for Lines<'_> {
    type Item = Result<Line, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_line().transpose()
    }
}

/// Without the guard, the `="007"` with which exports keep zeros, or the quotes that stay on a cell
/// when padding comes before them.
fn unwrapped(cell: &str) -> &str {
    let bare = cell.trim();
    let is_padded = cell.starts_with(' ');
    let quoted = bare.strip_circumfix('"', '"').filter(|_| is_padded);
    let kept = bare.strip_circumfix("=\"", '"');
    guard::take_off(quoted.or(kept).unwrap_or(bare))
}
