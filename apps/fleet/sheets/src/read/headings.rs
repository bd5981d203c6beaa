//! Finds the row of headings, and the column of each field.

use unicode_normalization::UnicodeNormalization;

use super::sheet::Line;
use super::{Error, Value};

const LONGEST_HEADING: usize = 200;
const MOST_SHOWN: usize = 20;

/// A column to look for.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// The headings that it may have, the best first. They are compared in their [`plain`] forms.
    pub names: &'static [&'static str],
    /// Whether a sheet is of no use without it.
    pub is_required: bool,
}

/// A name without what keyboards vary in it: case, width, and the kind and number of spaces.
pub fn folded(text: &str) -> String {
    let text = String::from_iter(text.nfkc()).to_lowercase();
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// A word, [`folded`] and without spaces or punctuation.
pub fn plain(text: &str) -> String {
    folded(text).replace(|c: char| !c.is_alphanumeric(), "")
}

/// A row, taken as the headings.
pub struct Headings {
    pub line: Line,
    /// By field.
    pub columns: Vec<Option<u32>>,
    lacking: Option<&'static [&'static str]>,
    repeated: Option<String>,
}

impl Headings {
    /// The likeliest among the first lines of a sheet.
    pub fn find(lines: &[Line], fields: &[Field]) -> Option<Self> {
        let names = |field: &Field| Vec::from_iter(field.names.iter().map(|name| plain(name)));
        let names = Vec::from_iter(fields.iter().map(names));
        let all = lines.iter().map(|line| Self::of(line, fields, &names));
        // Of equals, the first.
        all.rev().max_by_key(Self::likeness)
    }

    /// A title may be a field's name too, but it has fewer cells.
    pub fn likeness(&self) -> (bool, usize, usize) {
        let known = self.columns.iter().flatten().count();
        let cells = self.line.cells.iter();
        let words = cells.filter(|(_, value)| matches!(value, Value::Text(_)));
        (self.lacking.is_none(), known, words.count())
    }

    pub fn check(&self) -> Result<(), Error> {
        let row = self.line.number;
        if let Some(names) = self.lacking {
            let cells = self.line.cells.iter().take(MOST_SHOWN);
            let found = Vec::from_iter(cells.map(|(_, value)| format!("`{value}`"))).join(", ");
            return Err(Error::NoHeading { row, names, found });
        }
        let repeated = self.repeated.clone();
        repeated.map_or(Ok(()), |heading| Err(Error::HeadingTwice { row, heading }))
    }

    fn of(line: &Line, fields: &[Field], names: &[Vec<String>]) -> Self {
        let words = line.cells.iter().filter_map(|(column, value)| match value {
            Value::Text(text) if text.len() <= LONGEST_HEADING => {
                Some((*column, value, [plain(text), without_remark(text)]))
            }
            _ => None,
        });
        let words = Vec::from_iter(words);
        let (mut columns, mut lacking, mut repeated) = (Vec::new(), None, None);
        for (field, names) in fields.iter().zip(names) {
            let found = words.iter().filter_map(|(column, value, forms)| {
                let rank = |form| Some((form, names.iter().position(|name| *name == forms[form])?));
                Some((rank(0).or_else(|| rank(1))?, *column, value))
            });
            let mut found = Vec::from_iter(found);
            found.sort_by_key(|&(rank, ..)| rank);
            match found[..] {
                [] if field.is_required => lacking = lacking.or(Some(field.names)),
                [(best, _, heading), (next, ..), ..] if best == next => {
                    repeated = Some(heading.to_string());
                }
                _ => {}
            }
            columns.push(found.first().map(|&(_, column, _)| column));
        }
        Self {
            line: line.clone(),
            columns,
            lacking,
            repeated,
        }
    }
}

/// `Name (required)` is `name`. A remark that the times are not local cannot be passed over.
fn without_remark(heading: &str) -> String {
    let remark_start = heading.find(['(', '（', '[', '【', '※']);
    let (name, remark) = heading.split_at(remark_start.unwrap_or(heading.len()));
    let is_of_zone = ["utc", "gmt"]
        .iter()
        .any(|zone| plain(remark).contains(zone));
    plain(if is_of_zone { heading } else { name })
}
