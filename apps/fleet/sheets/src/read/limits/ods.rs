//! ODS says how often a row, a cell or a space is repeated.

use std::io::BufReader;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::{Archive, Budget};
use crate::Error;

pub fn check_ods(archive: &mut Archive) -> Result<(), Error> {
    if archive.index_for_name("encrypted-package").is_some() {
        return Err(Error::Password);
    }
    let content = archive.by_name("content.xml").map_err(Error::unreadable)?;
    let mut reader = Reader::from_reader(BufReader::new(content));
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut span, mut budget) = (Vec::new(), Span::default(), Budget::default());
    loop {
        buffer.clear();
        match (reader.read_event_into(&mut buffer)).map_err(Error::unreadable)? {
            Event::Start(tag) => span.enter(&tag, &mut budget)?,
            Event::Text(text) => span.add_text(text.len() as u64, &mut budget)?,
            Event::GeneralRef(_) => span.add_text(4, &mut budget)?,
            Event::End(tag) if tag.name().as_ref() == "table:table" => span = Span::default(),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

/// How far a sheet has come. Empty cells count only up to the last that has a value.
#[derive(Default)]
struct Span {
    rows: u64,
    columns: u64,
    widest: u64,
    counted: u64,
    row_repeats: u64,
    cell_repeats: u64,
}

impl Span {
    fn enter(&mut self, tag: &BytesStart, budget: &mut Budget) -> Result<(), Error> {
        match tag.name().as_ref() {
            "table:table-row" => {
                self.row_repeats = count(tag, "table:number-rows-repeated");
                self.rows += self.row_repeats;
                self.columns = 0;
            }
            "table:table-cell" | "table:covered-table-cell" => {
                self.cell_repeats = count(tag, "table:number-columns-repeated");
                self.columns += self.cell_repeats;
                let attributes = tag.attributes_raw();
                if attributes.contains("value") || attributes.contains("formula") {
                    self.widest = self.widest.max(self.columns);
                    let cells = self.rows.saturating_mul(self.widest);
                    budget.spend(cells - self.counted, 0)?;
                    self.counted = cells;
                    self.add_text(attributes.len() as u64, budget)?;
                }
            }
            "text:s" => self.add_text(count(tag, "text:c"), budget)?,
            "text:p" | "text:tab" | "text:line-break" => self.add_text(1, budget)?,
            _ => {}
        }
        Ok(())
    }

    fn add_text(&self, length: u64, budget: &mut Budget) -> Result<(), Error> {
        let copies = self.row_repeats * self.cell_repeats;
        budget.spend(0, copies.saturating_mul(length))
    }
}

/// One that cannot be read is taken to be huge.
fn count(tag: &BytesStart, name: &str) -> u64 {
    let count = match tag.try_get_attribute(name) {
        Ok(None) => Some(1),
        Ok(Some(attribute)) => attribute.value.parse().ok(),
        Err(_) => None,
    };
    count.unwrap_or(u32::MAX).max(1).into()
}
