//! SQLite and PostgreSQL.

use rainband_record::{Datum, Record};
use rainband_sql::Database;
use rainband_yaml::Place;
use schemars::JsonSchema;
use serde::Deserialize;

use super::adapters::Converted;
use super::{Outlet, Store};
use crate::Secrets;
use crate::expression::Expression;
use crate::field::{Key, Path};
use crate::syntax::{Checked, Many, SecretText, Setting, Word, configured};

#[derive(Clone, Copy)]
pub(crate) enum System {
    Sqlite,
    Postgres,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    /// For SQLite: the file.
    path: Option<Word>,
    /// For PostgreSQL: `postgres://USER@HOST/DATABASE`.
    url: Option<SecretText>,
    /// For PostgreSQL, if the URL has none.
    password: Option<SecretText>,
    /// Statements to run at each start, such as `CREATE TABLE IF NOT EXISTS`.
    set_up: Option<Word>,
    table: Word,
    /// In a sink: the columns of a unique index, by which a row replaces another. In a look-up: those
    /// to find, by default named as in `by`.
    #[serde(default)]
    key: Many<String>,
    /// In a sink: the fields to store, each in the column of its name; by default all, if they are
    /// known. In a look-up: the columns to add.
    #[serde(default)]
    pub columns: Many<String>,
    /// In a sink with a key: a condition under which a record deletes its row.
    delete_when: Option<Setting<Expression>>,
}

impl Table {
    fn database(&self, system: System, secrets: Secrets) -> Checked<Database> {
        let database = match (system, &self.path, &self.url, &self.password) {
            (System::Sqlite, Some(path), None, None) => rainband_sql::sqlite(&**path),
            (System::Postgres, None, Some(url), _) => rainband_sql::postgres(url.get(secrets)?),
            (System::Sqlite, ..) => {
                return Err(self
                    .table
                    .mistake("`sqlite` needs a `path`, and has no `url` or `password`"));
            }
            (System::Postgres, ..) => {
                return Err(self
                    .table
                    .mistake("`postgres` needs a `url`, and has no `path`"));
            }
        };
        Ok(configured!(database, self =>
            password = |database, password| database.password(password.get(secrets)?),
            set_up = |database, statements| database.set_up(&**statements),
        ))
    }

    pub(crate) fn sink(&self, system: System, outlet: Outlet<'_, '_>) -> Checked<()> {
        let (database, fields) = (self.database(system, outlet.secrets)?, &outlet.lane.fields);
        (self.key.iter().chain(&*self.columns)).try_for_each(|name| {
            fields.allow_whole(name, name.place, "`select` that field first")
        })?;
        let mut values = match (&self.columns[..], fields.is_open) {
            ([], true) => {
                return Err(outlet
                    .place
                    .mistake("its records' fields are not known ahead, so it needs `columns`"));
            }
            ([], false) => fields.names.iter().map(|name| name.to_string()).collect(),
            _ => self.columns.values(),
        };
        let key = self.key.values();
        values.retain(|name| !key.contains(name));
        let grouping = Some(Key(key.iter().map(|name| Path::new(name)).collect()));
        grouping.iter().try_for_each(|key| outlet.check_key(key))?;
        match (&self.delete_when, key.is_empty()) {
            (None, true) => {
                outlet
                    .lane
                    .refuse_totals(outlet.place, "give the table's `key`")?;
                outlet.add(database.insert(&self.table, values), None);
            }
            (None, false) => outlet.add(database.upsert(&self.table, key, values), grouping),
            (Some(condition), true) => return Err(condition.mistake("`delete_when` needs a `key`")),
            (Some(condition), false) => {
                let (sink, deletes) = (
                    database.changes(&self.table, key, values),
                    condition.on(fields)?,
                );
                let convert = move |record: &Record| {
                    Ok((
                        record.clone(),
                        (!deletes.holds(record)?).then(|| record.clone()),
                    ))
                };
                // A row does not show whether it was a delete.
                outlet.add(
                    Converted {
                        sink,
                        convert,
                        reread: |_| None,
                    },
                    grouping,
                );
            }
        }
        Ok(())
    }

    /// Its values are objects of the `columns`.
    pub(crate) fn store(
        &self,
        system: System,
        by: &Key,
        place: Place,
        secrets: Secrets,
    ) -> Checked<Store> {
        let key: Vec<String> = match &self.key[..] {
            [] => by.0.iter().map(|path| path.leaf().to_string()).collect(),
            given if given.len() == by.0.len() => self.key.values(),
            given => return Err(given[0].mistake("`key` needs a column for each field of `by`")),
        };
        if let Some(condition) = &self.delete_when {
            return Err(condition.mistake("`delete_when` is for a sink"));
        } else if self.columns.is_empty() {
            return Err(place.mistake("it needs `columns`, to say what it adds"));
        }
        let table = self.database(system, secrets)?.look_up(
            &self.table,
            key.clone(),
            self.columns.values(),
        );
        let by = by.clone();
        let row = move |wanted: &Datum| {
            let cells = key
                .iter()
                .map(|name| name.as_str().into())
                .zip(by.values(wanted).iter().cloned());
            (!by.has_null(wanted)).then(|| Record::from_iter(cells))
        };
        Ok(Store::new(table, row, <Datum as From<Record>>::from))
    }
}
