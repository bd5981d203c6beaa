//! Finds a table's header, its delimiter, and the column of each field.

use clap::ValueEnum;
use csv::StringRecord;

use super::names::{self, Unit};
use super::rows::{self, filled};
use crate::outcome::quoted;
use crate::source::Source;
use crate::{Error, Field, Options};

const MOST_TITLE_ROWS: usize = 100;
const MOST_NAMES_SHOWN: usize = 40;

pub struct Header {
    pub delimiter: u8,
    /// How many rows come before it.
    pub titles: usize,
    pub names: StringRecord,
    /// By field.
    places: Vec<Option<Place>>,
    pub notes: Vec<String>,
    /// Why the columns cannot be told, though this may be the header.
    fault: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub index: usize,
    pub unit: Unit,
}

impl Header {
    /// The first row that names enough fields, by any delimiter.
    pub fn find(source: &Source, options: &Options) -> Result<Self, Error> {
        let mut readers = b",;\t|".map(|delimiter| {
            (
                delimiter,
                rows::reader(source.head.as_bytes(), delimiter).into_records(),
            )
        });
        let mut best = None::<Self>;
        for titles in 0..=MOST_TITLE_ROWS {
            for (delimiter, rows) in &mut readers {
                let Some(Ok(row)) = rows.next() else { continue };
                let mut header = Self::new(&row, *delimiter, titles, options);
                if header.lack().is_none() {
                    return match header.fault.take() {
                        Some(fault) => Err(source.unrecognised(fault)),
                        None => Ok(header),
                    };
                } else if best
                    .as_ref()
                    .is_none_or(|best| header.likeness() > best.likeness())
                {
                    best = Some(header);
                }
            }
        }
        let cause = best.and_then(|header| header.fault.clone().or(header.lack()));
        Err(source.unrecognised(cause.unwrap_or_else(|| "the file has no header".into())))
    }

    pub fn place(&self, field: Field) -> Option<Place> {
        self.places[field as usize]
    }

    pub fn unit(&self, field: Field) -> Option<Unit> {
        self.place(field).map(|place| place.unit)
    }

    /// The column's name, for a message.
    pub fn name(&self, field: Field) -> String {
        quoted(
            self.place(field)
                .map_or("", |place| &self.names[place.index]),
        )
    }

    fn new(row: &StringRecord, delimiter: u8, titles: usize, options: &Options) -> Self {
        let mut header = Self {
            delimiter,
            titles,
            names: row.iter().take(filled(row)).map(rows::bare).collect(),
            places: vec![None; Field::value_variants().len()],
            notes: Vec::new(),
            fault: None,
        };
        for column in options
            .columns
            .iter()
            .filter(|column| !column.header.is_empty())
        {
            header.places[column.field as usize] = header.chosen(column.field, &column.header);
        }
        for &field in Field::value_variants() {
            if options.columns.iter().all(|column| column.field != field) {
                header.places[field as usize] = header.usual(field);
            }
        }
        if header.place(Field::Time).is_none() {
            header
                .places
                .swap(Field::Time as usize, Field::Date as usize);
        }
        header
    }

    fn chosen(&mut self, field: Field, name: &str) -> Option<Place> {
        let plain = names::plain(name);
        let is_alike = |other: &str| !plain.is_empty() && names::plain(other) == plain;
        let exact = self.names.iter().position(|other| other == name);
        let Some(index) = exact.or_else(|| self.names.iter().position(is_alike)) else {
            self.fault = Some(format!(
                "--column {field}: the header has no {}, but only {}",
                quoted(name),
                self.listed()
            ));
            return None;
        };
        Some(self.take(index, names::unit_in(field, &self.names[index])))
    }

    fn usual(&mut self, field: Field) -> Option<Place> {
        let is_free = |index| {
            self.places
                .iter()
                .flatten()
                .all(|place| place.index != index)
        };
        let free = self
            .names
            .iter()
            .enumerate()
            .filter(|&(index, _)| is_free(index));
        let mut found = Vec::from_iter(
            free.filter_map(|(index, name)| Some((index, names::recognise(field, name)?))),
        );
        found.sort_by_key(|&(_, (rank, unit))| (unit == Unit::Unstated, rank));
        let &(index, (_, unit)) = found.first()?;
        if let Some(&(other, _)) = found.get(1) {
            let [name, other] = [index, other].map(|index| quoted(&self.names[index]));
            self.notes.push(format!("the {field} is read from {name}, and not from {other}; --column {field}=HEADER changes that"));
        }
        Some(self.take(index, unit))
    }

    fn take(&mut self, index: usize, unit: Unit) -> Place {
        let name = &self.names[index];
        if self.names.iter().filter(|&other| other == name).count() > 1 {
            self.fault = Some(format!("the header has {} twice; rename one", quoted(name)));
        }
        Place { index, unit }
    }

    /// A fix needs a time, and a position or a speed.
    fn lack(&self) -> Option<String> {
        let has = |field| self.place(field).is_some();
        let field = match [Field::Time, Field::Lat, Field::Lon, Field::Speed].map(has) {
            [false, ..] => Field::Time,
            [_, true, false, _] => Field::Lon,
            [_, false, true, _] | [_, false, false, false] => Field::Lat,
            _ => return None,
        };
        Some(format!(
            "no column is known as `{field}` in a header of {}; name it with --column {field}=HEADER",
            self.listed()
        ))
    }

    /// How much a row that lacks a field looks like the header.
    fn likeness(&self) -> (usize, usize) {
        let is_word = |name: &&str| name.starts_with(|c: char| !c.is_ascii() || c.is_alphabetic());
        (
            self.places.iter().flatten().count(),
            self.names.iter().filter(is_word).count(),
        )
    }

    fn listed(&self) -> String {
        Vec::from_iter(self.names.iter().take(MOST_NAMES_SHOWN).map(quoted)).join(", ")
    }
}
