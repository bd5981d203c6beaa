//! One import under way: it reads cells, and keeps count of changes and errors.

use std::collections::HashMap;
use std::hash::Hash;

use anyhow::Result;
use fleet_sheets::{Row, Sheet};
use serde::Serialize;
use utoipa::ToSchema;

use super::problem::Problem;
use crate::language::Language;
use crate::master::{Edit, Id};
use crate::refusal::{Code, Refusal, checked_name};

const MOST_ERRORS: usize = 1000;

/// The counts are of the rows that have no error.
#[derive(Default, Serialize, ToSchema)]
pub struct ImportOutcome {
    /// Only if there is no error, and it was no check.
    pub is_applied: bool,
    pub added: u32,
    pub changed: u32,
    unchanged: u32,
    ignored_columns: Vec<String>,
    /// The first 1,000, and then one that says that there are more.
    pub errors: Vec<RowError>,
}

#[derive(Serialize, ToSchema)]
pub struct RowError {
    /// As the spreadsheet numbers it.
    row: u32,
    /// Its heading in the file.
    column: Option<String>,
    message: String,
}

impl ImportOutcome {
    /// For a file whose rows cannot be made out.
    pub fn of_error(row: u32, column: Option<String>, message: String) -> Self {
        Self {
            errors: vec![RowError {
                row,
                column,
                message,
            }],
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy)]
pub enum Effect {
    Added,
    Changed,
    Unchanged,
}

impl Effect {
    pub fn of<T: PartialEq>(before: Option<&T>, after: &T) -> Self {
        match before {
            None => Self::Added,
            Some(before) if before == after => Self::Unchanged,
            Some(_) => Self::Changed,
        }
    }
}

pub struct Run<'a> {
    pub store: &'a Edit<'a>,
    pub company: Id,
    pub sheet: &'a Sheet,
    language: Language,
    pub outcome: ImportOutcome,
}

impl<'a> Run<'a> {
    pub fn new(store: &'a Edit<'a>, company: Id, sheet: &'a Sheet, language: Language) -> Self {
        let outcome = ImportOutcome {
            ignored_columns: sheet.ignored_columns.clone(),
            ..ImportOutcome::default()
        };
        Self {
            store,
            company,
            sheet,
            language,
            outcome,
        }
    }

    /// `import` gives `None` for a row that it has found an error in.
    pub fn each_row(
        &mut self,
        mut import: impl FnMut(&mut Self, &'a Row) -> Result<Option<Effect>>,
    ) -> Result<()> {
        for row in &self.sheet.rows {
            let effect = match row.is_too_long {
                true => self.report(row, None, Problem::TooManyCells),
                false if row.is_total => self.report(row, None, Problem::Total),
                false => import(self, row)?,
            };
            match effect {
                Some(Effect::Added) => self.outcome.added += 1,
                Some(Effect::Changed) => self.outcome.changed += 1,
                Some(Effect::Unchanged) => self.outcome.unchanged += 1,
                None if self.outcome.errors.len() > MOST_ERRORS => break,
                None => {}
            }
        }
        Ok(())
    }

    /// Whether the file has a column for the field.
    pub fn has(&self, field: usize) -> bool {
        self.sheet.headings[field].is_some()
    }

    /// Notes an error. Like all that follow, it gives `None` for one.
    pub fn fail<T>(&mut self, row: &Row, field: usize, problem: Problem) -> Option<T> {
        self.report(row, Some(field), problem)
    }

    /// The inner `None` is an empty cell.
    pub fn text(&mut self, row: &Row, field: usize) -> Option<Option<String>> {
        let text = row.values[field].text();
        text.map_or_else(|fault| self.fail(row, field, Problem::Cell(fault)), Some)
    }

    pub fn optional_name(&mut self, row: &Row, field: usize) -> Option<Option<String>> {
        match self.text(row, field)? {
            Some(name) if checked_name("", &name).is_err() => {
                self.fail(row, field, Problem::BadName)
            }
            name => Some(name),
        }
    }

    pub fn name(&mut self, row: &Row, field: usize) -> Option<String> {
        let name = self.optional_name(row, field)?;
        name.or_else(|| self.fail(row, field, Problem::Missing))
    }

    /// `rows` has the first row of each key.
    pub fn once<K: Eq + Hash>(
        &mut self,
        row: &Row,
        field: usize,
        rows: &mut HashMap<K, u32>,
        key: K,
    ) -> Option<()> {
        match *rows.entry(key).or_insert(row.number) {
            first if first == row.number => Some(()),
            first => self.fail(row, field, Problem::Repeated(first)),
        }
    }

    fn report<T>(&mut self, row: &Row, field: Option<usize>, problem: Problem) -> Option<T> {
        let (field, problem) = match self.outcome.errors.len() {
            ..MOST_ERRORS => (field, problem),
            MOST_ERRORS => (None, Problem::AndMore),
            _ => return None,
        };
        let value = field.map(|field| row.values[field].to_string());
        self.outcome.errors.push(RowError {
            row: row.number,
            column: field.and_then(|field| self.sheet.headings[field].clone()),
            message: problem.message(&value.unwrap_or_default(), self.language),
        });
        None
    }
}

/// `None` if the change was refused with this code, which makes it the row's error.
pub fn unless<T>(code: Code, change: Result<T>) -> Result<Option<T>> {
    match change {
        Err(error)
            if error
                .downcast_ref::<Refusal>()
                .is_some_and(|it| it.code == code) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}
