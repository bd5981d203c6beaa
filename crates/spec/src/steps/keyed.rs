//! `look_up` and `distinct`.

use rainband_core::Text;
use rainband_record::{Datum, Record};
use rainband_yaml::Place;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::Error;

use super::define_state;
use crate::Secrets;
use crate::connectors::{mongodb, redis, sql};
use crate::field::Path;
use crate::lane::Lane;
use crate::syntax::{Checked, Many, Setting, ShortForm, Span, Word, configured, one_of};

one_of! {
    struct LookUp {
        /// The record's fields that are the key.
        by: Many<Path>,
        /// The field for what is found, or null. The default is the step's name; but a table's columns
        /// are fields of their own.
        into: Option<Word>,
        /// How long an answer is used. The default is 1s.
        expire_after: Option<Span>,
        /// About how many keys a task keeps. The default is 100000.
        cached_keys: Option<Setting<usize>>,
    }
    enum Database {
        /// A table in a file.
        sqlite: Sqlite(sql::Table),
        /// A table on a server.
        postgres: Postgres(sql::Table),
        /// A collection.
        mongodb: Mongodb(mongodb::Finder),
        /// Keys.
        redis: Redis(redis::Keys),
    }
}

impl LookUp {
    pub(super) fn build<'t>(
        &self,
        name: &str,
        place: Place,
        input: &Lane<'t>,
        secrets: Secrets,
    ) -> Checked<Lane<'t>> {
        let key = input.key(&self.by)?;
        let (store, table) = match self.kind(place)? {
            Database::Sqlite(table) => (
                table.store(sql::System::Sqlite, &key, place, secrets)?,
                Some(table),
            ),
            Database::Postgres(table) => (
                table.store(sql::System::Postgres, &key, place, secrets)?,
                Some(table),
            ),
            Database::Mongodb(_) if key.0.len() > 1 => {
                return Err(self.by[1].mistake("MongoDB is looked up by one field"));
            }
            Database::Mongodb(finder) => (finder.store(secrets)?, None),
            Database::Redis(keys) => (keys.store(secrets)?, None),
        };
        let columns = table
            .filter(|_| self.into.is_none())
            .map(|table| table.columns.values());
        let is_spread = columns.is_some();
        let whole = || vec![self.into.as_ref().map_or(name, |into| into).to_owned()];
        let added = Vec::from_iter(columns.unwrap_or_else(whole).into_iter().map(Text::from));
        if let Some(taken) = added.iter().find(|name| input.fields.has(name)) {
            return Err(place.mistake(format_args!(
                "its records have a field `{taken}` already; name another in `into`"
            )));
        }
        let records = input.with_key(&format!("{name}.check"), &key, &[]);
        let found = records
            .fields_with(move |record| key.of(record))
            .look_up(name, store);
        let found = configured!(input.in_order(found), self =>
            expire_after = |found, life| found.expire_after(**life),
            cached_keys = |found, keys| found.cached_keys(**keys),
        );
        let names = added.clone();
        let stream = found.map(
            &format!("{name}.records"),
            move |(record, found): &(Record, Option<Datum>)| {
                let value = |name: &Text| match found {
                    Some(Datum::Map(row)) if is_spread => row.field(name).cloned(),
                    Some(whole) => Some(whole.clone()),
                    None => record.field(name).cloned(),
                };
                record.with(names.iter().map(|name| (name.clone(), value(name).into())))
            },
        );
        let fields = input.fields.clone().with(added.clone());
        Ok(input.changed(name, stream, fields, |field| added.contains(field)))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Distinct {
    /// The fields that make two records the same.
    by: Many<Path>,
    /// How long a key is remembered. By default, for ever.
    expire_after: Option<Span>,
}

impl ShortForm for Distinct {
    fn of<E: Error>(field: Word) -> Result<Self, E> {
        Ok(Self {
            by: Many::only(Setting {
                value: Path::new(&field),
                place: field.place,
            }),
            expire_after: None,
        })
    }
}

impl Distinct {
    pub(super) fn build<'t>(&self, name: &str, input: &Lane<'t>) -> Checked<Lane<'t>> {
        input.refuse_totals(self.by[0].place, "put `distinct` before it")?;
        let key = input.key(&self.by)?;
        let (records, meaning) = (
            input.with_key(&format!("{name}.check"), &key, &[]),
            format!("distinct {}", key.words()),
        );
        let firsts = records
            .fields_with(move |record| key.of(record))
            .distinct(name);
        let firsts = configured!(input.in_order(firsts), self =>
            expire_after = |firsts, life| firsts.expire_after(**life),
        );
        define_state(input, name, &meaning);
        Ok(input.on(firsts))
    }
}
