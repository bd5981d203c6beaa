//! A row of an answer.

use anyhow::{Context, Result};
use rusqlite::types::FromSql;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::time::to_timestamp;

/// A value of either database, as SQLite would have it: a truth is 0 or 1.
pub type Cell<'a> = rusqlite::types::ValueRef<'a>;

/// A row by its columns' names.
pub type Object = Map<String, Value>;

pub(super) trait Cells {
    /// None past the last column.
    fn name(&self, at: usize) -> Option<&str>;
    fn cell(&self, at: usize) -> Result<Cell<'_>>;
}

pub struct Row<'a>(pub(super) &'a dyn Cells);

/// A column's place from 0, or its name.
pub trait Column: Copy {
    fn place(self, row: &Row<'_>) -> Result<usize>;
}

impl Column for usize {
    fn place(self, _: &Row<'_>) -> Result<usize> {
        Ok(self)
    }
}

impl Column for &str {
    fn place(self, row: &Row<'_>) -> Result<usize> {
        let place = row.each_name().position(|name| name == self);
        place.with_context(|| format!("there is no column `{self}`"))
    }
}

impl Row<'_> {
    pub fn get<T: FromSql>(&self, column: impl Column) -> Result<T> {
        let at = column.place(self)?;
        T::column_result(self.0.cell(at)?)
            .with_context(|| format!("column `{}`", self.0.name(at).unwrap_or_default()))
    }

    pub fn cell(&self, column: impl Column) -> Result<Cell<'_>> {
        self.0.cell(column.place(self)?)
    }

    pub fn names(&self) -> Vec<&str> {
        self.each_name().collect()
    }

    fn each_name(&self) -> impl Iterator<Item = &str> {
        (0..).map_while(|at| self.0.name(at))
    }

    /// A column's name says what it holds: `…time` a time, `is_…` a truth, and `…histogram` and
    /// `…json` JSON.
    pub fn object(&self) -> Result<Object> {
        let entry = |(at, name): (usize, &str)| Ok((name.into(), json(name, self.0.cell(at)?)?));
        self.each_name().enumerate().map(entry).collect()
    }
}

fn json(name: &str, cell: Cell<'_>) -> Result<Value> {
    Ok(match cell {
        Cell::Null | Cell::Blob(_) => Value::Null,
        Cell::Integer(time) if name.ends_with("time") => to_timestamp(time).to_string().into(),
        Cell::Integer(truth) if name.starts_with("is_") => (truth != 0).into(),
        Cell::Integer(number) => number.into(),
        Cell::Real(number) => number.into(),
        Cell::Text(text) if name.ends_with("histogram") || name.ends_with("json") => {
            serde_json::from_slice(text)?
        }
        Cell::Text(text) => String::from_utf8_lossy(text).into(),
    })
}

/// The stored form of a variant that has no fields.
pub fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant)
        .as_str()
        .unwrap_or_default()
        .into()
}
