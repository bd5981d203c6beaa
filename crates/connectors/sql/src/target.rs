//! A table with the columns that are used of it, and the SQL that both databases share. Names are
//! always quoted, and data is never part of a statement.

use std::collections::HashSet;

use rainband_core::Failure;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    /// As the user wrote it, perhaps after a schema and a dot.
    pub table: String,
    /// The key's come first.
    pub columns: Vec<String>,
    pub key_len: usize,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Insert,
    Upsert,
    /// An upsert of rows that have distinct keys and no order, and are read back.
    Aggregate,
    Delete,
    /// Each row says whether it is an upsert or a delete.
    Change,
    Find,
}

pub(crate) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(crate) fn list<T>(items: impl IntoIterator<Item = T>, each: impl FnMut(T) -> String) -> String {
    Vec::from_iter(items.into_iter().map(each)).join(", ")
}

impl Target {
    pub(crate) fn key(&self) -> &[String] {
        &self.columns[..self.key_len]
    }

    pub(crate) fn values(&self) -> &[String] {
        &self.columns[self.key_len..]
    }

    pub(crate) fn validate(&self) -> Result<(), Failure> {
        let mut seen = HashSet::new();
        let problem = match self.columns.iter().find(|column| !seen.insert(*column)) {
            Some(twice) => format!("the column `{twice}` is named twice"),
            None if self.columns.is_empty() => "no column is named".into(),
            None if self.key_len == 0 && self.action != Action::Insert => {
                "no column is named for the key".into()
            }
            None => return Ok(()),
        };
        Err(Failure::stop(problem))
    }

    pub(crate) fn quoted_table(&self) -> String {
        self.beside(
            self.table
                .split_once('.')
                .map_or(&self.table, |(_, table)| table),
        )
    }

    /// Another table of the same schema.
    pub(crate) fn beside(&self, table: &str) -> String {
        match self.table.split_once('.') {
            Some((schema, _)) => format!("{}.{}", quote(schema), quote(table)),
            None => quote(table),
        }
    }

    /// It gives no rows, and shows the columns' types. Without the prefix, SQLite would take a
    /// wrong name for a string.
    pub(crate) fn probe(&self) -> String {
        let columns = list(&self.columns, |column| format!("t.{}", quote(column)));
        format!("SELECT {columns} FROM {} AS t", self.quoted_table())
    }

    /// An insert or an upsert of the `rows` that this SQL gives.
    pub(crate) fn put(&self, rows: &str) -> String {
        let names = |columns: &[String]| list(columns, |column| quote(column));
        let insert = format!(
            "INSERT INTO {} ({}) {rows}",
            self.quoted_table(),
            names(&self.columns)
        );
        let set = list(self.values(), |column| {
            format!("{0} = excluded.{0}", quote(column))
        });
        match (self.action, names(self.key())) {
            (Action::Insert, _) => insert,
            (_, key) if set.is_empty() => format!("{insert} ON CONFLICT ({key}) DO NOTHING"),
            (_, key) => format!("{insert} ON CONFLICT ({key}) DO UPDATE SET {set}"),
        }
    }

    /// That the row `t` has the key whose columns `value` gives, by their index.
    pub(crate) fn has_key(&self, value: impl Fn(usize) -> String) -> String {
        let equal = |(at, column): (usize, &String)| format!("t.{} = {}", quote(column), value(at));
        Vec::from_iter(self.key().iter().enumerate().map(equal)).join(" AND ")
    }

    pub(crate) fn puts(&self) -> bool {
        matches!(
            self.action,
            Action::Insert | Action::Upsert | Action::Aggregate | Action::Change
        )
    }

    pub(crate) fn deletes(&self) -> bool {
        matches!(self.action, Action::Delete | Action::Change)
    }
}
