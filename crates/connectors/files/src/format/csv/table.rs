//! Makes records of the rows below a header.

use std::collections::HashSet;

use csv::{DeserializeErrorKind as Kind, ErrorKind, StringRecord};
use rainband_core::Failure;
use serde::de::DeserializeOwned;

use super::Csv;
use super::cells::Cells;
use super::fields::Fields;
use super::totals::is_total;

pub(crate) struct Table {
    /// As the type spells them.
    columns: StringRecord,
    cells: Cells,
    /// Whether they are the struct's fields in their order, so that no name has to be looked up.
    is_in_order: bool,
    /// A column that a map must have. It counts from the first row on, as this may yet be a title.
    missing: Option<&'static str>,
    /// A header with spaces after its delimiters shows that those in the rows are padding too.
    is_padded: bool,
    keeps_totals: bool,
    /// With decimal commas: whether each column is read as a float, once that has been tried.
    floats: Option<Vec<Option<bool>>>,
}

impl Table {
    pub(super) fn new(
        header: &str,
        delimiter: u8,
        fields: Fields,
        options: &Csv,
    ) -> Result<Self, Failure> {
        let is_map = fields.0.is_empty() || !options.columns.is_empty();
        let mut cells = Cells::new(delimiter);
        cells.split(header).map_err(Failure::stop)?;
        let names = || cells.record.iter().take(cells.filled());
        let (mut columns, mut seen) = (StringRecord::new(), HashSet::new());
        for name in names().map(str::trim) {
            // Of `Name` and `name`, the one that is spelt like the field is meant.
            let is_meant =
                |&field: &&str| field == name || names().all(|other| other.trim() != field);
            let field = fields.find(name).filter(is_meant);
            let column = field.unwrap_or(name);
            if (field.is_some() || is_map) && !seen.insert(column) {
                return Err(Failure::stop(format_args!(
                    "the header has the column `{column}` twice"
                )));
            }
            columns.push_field(column);
        }
        Ok(Self {
            missing: options
                .columns
                .iter()
                .copied()
                .find(|name| !seen.contains(name)),
            is_in_order: !is_map && columns.iter().eq(fields.0.iter().copied()),
            is_padded: columns.len() > 1 && names().skip(1).all(|name| name.starts_with(' ')),
            keeps_totals: options.keeps_totals,
            floats: options
                .has_decimal_commas
                .then(|| vec![None; columns.len()]),
            columns,
            cells,
        })
    }

    pub(super) fn width(&self) -> usize {
        self.columns.len()
    }

    #[inline]
    pub(super) fn read<T: DeserializeOwned>(&mut self, row: &str) -> Result<Option<T>, Failure> {
        self.cells.split(row).map_err(Failure::reject)?;
        let (filled, found, wanted) = (
            self.cells.filled(),
            self.cells.record.len(),
            self.columns.len(),
        );
        if filled == 0 {
            return Ok(None);
        } else if let Some(column) = self.missing {
            return Err(self.lacks(&format!("`{column}`")));
        } else if !self.keeps_totals && is_total(&self.cells.record) {
            return Err(Failure::reject(
                "the row looks like a total of the others; if it is data, set `keep_totals`",
            ));
        } else if filled > wanted || found < wanted {
            return Err(Failure::reject(format_args!(
                "the row has {found} fields, and the header has {wanted}"
            )));
        }
        self.cells.record.truncate(wanted);
        if self.is_padded {
            self.cells.record.trim();
        }
        if self.floats.is_some() {
            self.replace_decimal_commas::<T>()?;
        }
        if self.is_in_order
            && let Ok(record) = self.cells.record.deserialize(None)
        {
            return Ok(Some(record));
        }
        loop {
            match self.cells.record.deserialize(Some(&self.columns)) {
                Ok(record) => return Ok(Some(record)),
                Err(error) => self.mend(&error)?,
            }
        }
    }

    #[cold]
    fn lacks(&self, column: &str) -> Failure {
        let columns = Vec::from_iter(&self.columns).join(", ");
        Failure::stop(format_args!(
            "the header has no column {column}, but only {columns}"
        ))
    }

    /// Takes the padding off a number and the capitals off `TRUE`, or else says what is wrong.
    #[cold]
    fn mend(&mut self, error: &csv::Error) -> Result<(), Failure> {
        let ErrorKind::Deserialize { err, .. } = error.kind() else {
            return Err(Failure::reject(error));
        };
        let kind = err.kind();
        let Some(at) = err.field().map(|at| at as usize) else {
            let cause = kind.to_string();
            return Err(match cause.strip_prefix("missing field ") {
                Some(field) => self.lacks(field),
                None => Failure::reject(cause),
            });
        };
        let record = &mut self.cells.record;
        let (cell, plain) = (&record[at], record[at].trim().to_ascii_lowercase());
        let is_typed = matches!(
            kind,
            Kind::ParseBool(_) | Kind::ParseInt(_) | Kind::ParseFloat(_)
        );
        if is_typed && plain != cell && is_value(&plain) {
            *record = with_cell(record, at, &plain);
            return Ok(());
        }
        let hint = match kind {
            Kind::ParseFloat(_) if cell.contains(',') && self.floats.is_none() => {
                "; if that is a decimal comma, set `decimal_comma`"
            }
            _ => "",
        };
        let column = &self.columns[at];
        Err(Failure::reject(format_args!(
            "column `{column}` has {cell:?}: {kind}{hint}"
        )))
    }

    /// Text such as `1,2` has to stay as it is, and only the type knows what is a number.
    fn replace_decimal_commas<T: DeserializeOwned>(&mut self) -> Result<(), Failure> {
        for at in 0..self.columns.len() {
            if !self.cells.record[at].contains([',', '.']) || !self.is_float::<T>(at) {
                continue;
            }
            let (column, cell) = (&self.columns[at], &self.cells.record[at]);
            if cell.contains('.') {
                return Err(Failure::reject(format_args!(
                    "column `{column}` has {cell:?}, with a point where decimal commas are expected"
                )));
            }
            self.cells.record = with_cell(&self.cells.record, at, &cell.replace(',', "."));
        }
        Ok(())
    }

    /// Offers the type this column alone, with a value that is no number.
    fn is_float<T: DeserializeOwned>(&mut self, at: usize) -> bool {
        let floats = self.floats.as_mut().expect("it has decimal commas");
        *floats[at].get_or_insert_with(|| {
            let [column, cell] = [&self.columns[at], "?"].map(|only| StringRecord::from(vec![only]));
            cell.deserialize::<T>(Some(&column)).is_err_and(|error| {
                matches!(error.kind(), ErrorKind::Deserialize { err, .. } if matches!(err.kind(), Kind::ParseFloat(_)))
            })
        })
    }
}

fn is_value(text: &str) -> bool {
    matches!(text, "" | "true" | "false") || text.parse::<f64>().is_ok()
}

fn with_cell(record: &StringRecord, at: usize, cell: &str) -> StringRecord {
    let cells = record.iter().enumerate();
    cells
        .map(|(index, old)| if index == at { cell } else { old })
        .collect()
}
