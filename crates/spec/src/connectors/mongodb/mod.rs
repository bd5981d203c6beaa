//! MongoDB.

mod values;

use rainband_core::Text;
use rainband_mongodb::bson::oid::ObjectId;
use rainband_mongodb::bson::{Bson, Document};
use rainband_mongodb::{Change, Collection};
use rainband_record::{Datum, Record};
use schemars::JsonSchema;
use serde::Deserialize;

use super::adapters::Converted;
use super::{Added, Finish, Intake, Outlet, Store};
use crate::Secrets;
use crate::expression::Expression;
use crate::field::{Key, Path};
use crate::lane::Fields;
use crate::syntax::{Checked, Many, SecretText, Setting, Switch, Word, configured};
use crate::time::shown;

const ID: &str = "_id";
const OPERATION: &str = "_operation";
const TIME: &str = "_time";

/// Defines options that also have those of the connection, and a `collection` that uses those.
macro_rules! with_collection {
    (struct $name:ident { $($field:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            /// `mongodb://HOST/DATABASE`, with any options, such as `tlsCAFile`.
            url: SecretText,
            password: Option<SecretText>,
            collection: Word,
            /// Makes the collection at the start.
            #[serde(default)]
            create_if_missing: Switch,
            $($field)*
        }

        impl $name {
            fn collection(&self, secrets: Secrets) -> Checked<Collection> {
                let server = configured!(rainband_mongodb::server(self.url.get(secrets)?), self =>
                    password = |server, password| server.password(password.get(secrets)?),
                );
                Ok(configured!(server.collection(&*self.collection), self => create_if_missing))
            }
        }
    };
}

with_collection! {
    struct Changes {
        /// Gives only the changes since the first run started.
        #[serde(default)]
        without_copy: Switch,
        /// Gives a document as its update left it, and not as it is when that is read.
        #[serde(default)]
        exact_updates: Switch,
    }
}

impl Changes {
    pub(crate) fn source<'t>(&self, intake: Intake<'_, 't, impl Finish>) -> Checked<Added<'t>> {
        let changes = self.collection(intake.secrets)?.changes::<Bson, Document>();
        let changes = configured!(changes, self => without_copy, exact_updates);
        let fields = Fields::UNKNOWN.with([ID, OPERATION, TIME]);
        Ok(intake.add(
            changes,
            fields,
            |Change {
                 operation,
                 id,
                 document,
                 time,
                 ..
             }| {
                let document = document.as_ref().map(values::record).unwrap_or_default();
                Ok(Some(document.with([
                    (ID.into(), values::datum(id)),
                    (
                        OPERATION.into(),
                        format!("{operation:?}").to_lowercase().into(),
                    ),
                    (TIME.into(), shown(*time)),
                ])))
            },
        ))
    }
}

with_collection! {
    struct Documents {
        /// The fields by which a document replaces another, such as `_id`. Without, each is added.
        #[serde(default)]
        key: Many<String>,
        /// With the key `_id`: a condition under which a record deletes its document.
        delete_when: Option<Setting<Expression>>,
        /// Fields whose text is stored as a date.
        #[serde(default)]
        pub dates: Many<String>,
        /// Fields whose text is stored as an ObjectId.
        #[serde(default)]
        pub object_ids: Many<String>,
    }
}

impl Documents {
    pub(crate) fn sink(&self, outlet: Outlet<'_, '_>) -> Checked<()> {
        let (collection, fields) = (self.collection(outlet.secrets)?, &outlet.lane.fields);
        let mut named = self.key.iter().chain(&*self.dates).chain(&*self.object_ids);
        named.try_for_each(|name| {
            fields.allow_whole(name, name.place, "`select` that field first")
        })?;
        let texts = |names: &Many<String>| names.values().into_iter().map(Text::from).collect();
        let writer = values::Writer {
            dates: texts(&self.dates),
            object_ids: texts(&self.object_ids),
        };
        let key = self.key.values();
        if key.is_empty() {
            outlet
                .lane
                .refuse_totals(outlet.place, "give the collection's `key`")?;
        }
        let grouping =
            (!key.is_empty()).then(|| Key(key.iter().map(|name| Path::new(name)).collect()));
        grouping.iter().try_for_each(|key| outlet.check_key(key))?;
        let Some(condition) = &self.delete_when else {
            let sink = if key.is_empty() {
                collection.insert()
            } else {
                collection.upsert_by(key)
            };
            let reread = |row: &_| Some(values::record(&Document::deserialize(row).ok()?));
            let convert = move |record: &Record| writer.document(record);
            outlet.add(
                Converted {
                    sink,
                    convert,
                    reread,
                },
                grouping,
            );
            return Ok(());
        };
        if key != [ID] {
            return Err(condition.mistake("`delete_when` needs `key: _id`"));
        }
        let deletes = condition.on(fields)?;
        let convert = move |record: &Record| {
            let document = writer.document(record)?;
            let id = document
                .get(ID)
                .cloned()
                .ok_or_else(|| Path::new(ID).missing())?;
            Ok((id, (!deletes.holds(record)?).then_some(document)))
        };
        outlet.add(
            Converted {
                sink: collection.upsert_or_delete(),
                convert,
                reread: |_| None,
            },
            grouping,
        );
        Ok(())
    }
}

with_collection! {
    struct Finder {
        /// The documents' field to find. The default is `_id`.
        key: Option<Word>,
        /// Takes the record's text for an ObjectId.
        #[serde(default)]
        object_id: Switch,
    }
}

impl Finder {
    pub(crate) fn store(&self, secrets: Secrets) -> Checked<Store> {
        let (collection, field) = (
            self.collection(secrets)?,
            self.key.as_ref().map_or(ID, |key| key),
        );
        let value = |document: Document| Datum::from(values::record(&document));
        Ok(match *self.object_id {
            true => Store::new(
                collection.look_up_by(field),
                |key| key.as_str()?.parse::<ObjectId>().ok(),
                value,
            ),
            false => Store::new(collection.look_up_by(field), Store::unless_null, value),
        })
    }
}
