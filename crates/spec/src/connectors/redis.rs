//! Redis.

use rainband_core::Text;
use rainband_record::{Datum, Record};
use rainband_redis::{Entry, Server};
use schemars::JsonSchema;
use serde::Deserialize;

use super::adapters::Converted;
use super::{Added, Finish, Intake, Outlet, Store};
use crate::Secrets;
use crate::field::Path;
use crate::lane::Fields;
use crate::syntax::{Checked, Many, SecretText, Setting, Switch, TlsFiles, Word, configured};

/// Defines options that also have those of the connection, and a `server` that uses those.
macro_rules! with_server {
    (struct $name:ident { $($field:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            /// `redis://HOST[:PORT][/DATABASE]`, or `rediss://` for TLS.
            url: SecretText,
            password: Option<SecretText>,
            #[serde(default, deserialize_with = "crate::syntax::present")]
            tls: Option<TlsFiles>,
            $($field)*
        }

        impl $name {
            fn server(&self, secrets: Secrets) -> Checked<Server> {
                Ok(configured!(rainband_redis::server(self.url.get(secrets)?), self =>
                    password = |server, password| server.password(password.get(secrets)?),
                    tls = |server, tls| configured!(server, tls.get()? =>
                        ca = |server, ca| server.ca(ca),
                        identity = |server, identity| server.identity(identity.clone()),
                    ),
                ))
            }
        }
    };
}

with_server! {
    struct Streams {
        /// Their keys. An entry's fields are a record's, as text.
        streams: Many<String>,
        /// Starts a stream that the state does not know after its last entry.
        #[serde(default)]
        start_at_end: Switch,
        #[serde(default)]
        wait_if_missing: Switch,
        /// Goes on if unread entries were trimmed.
        #[serde(default)]
        skip_lost: Switch,
        /// A field to add, with the entry's `stream`, `id` and `time`.
        meta: Option<Word>,
    }
}

impl Streams {
    pub(crate) fn source<'t>(&self, intake: Intake<'_, 't, impl Finish>) -> Checked<Added<'t>> {
        let streams = self
            .server(intake.secrets)?
            .streams::<Record>(self.streams.values());
        let streams = configured!(streams, self => start_at_end, wait_if_missing, skip_lost);
        let meta = self.meta.as_ref().map(|name| Text::from(name.as_str()));
        let fields = Fields::UNKNOWN.with(meta.clone());
        Ok(intake.add(
            streams,
            fields,
            move |Entry {
                      stream, id, fields, ..
                  }| {
                let Some(meta) = meta.clone() else {
                    return Ok(Some(fields.clone()));
                };
                let about = Record::from([
                    ("stream", stream.clone().into()),
                    ("id", id.to_string().into()),
                    ("time", crate::time::shown(id.millis.into())),
                ]);
                Ok(Some(fields.with([(meta, about.into())])))
            },
        ))
    }
}

with_server! {
    struct Hash {
        /// The hash's key.
        hash: Word,
        /// The fields that name an entry of the hash. Several are a JSON list.
        key: Many<Path>,
        /// The field that is its value, as JSON. By default, all of the record.
        value: Option<Setting<Path>>,
    }
}

impl Hash {
    pub(crate) fn sink(&self, outlet: Outlet<'_, '_>) -> Checked<()> {
        let (key, sink) = (
            outlet.lane.key(&self.key)?,
            self.server(outlet.secrets)?.aggregates(&self.hash),
        );
        let value = self
            .value
            .as_ref()
            .map(|path| outlet.lane.fields.path(path))
            .transpose()?;
        outlet.check_key(&key)?;
        let grouping = key.clone();
        let convert = move |record: &Record| {
            key.check(record)?;
            let value = value.as_ref().map_or_else(
                || Ok(record.clone().into()),
                |path| path.require(record).cloned(),
            );
            Ok::<(Datum, Datum), _>((key.of(record), value?))
        };
        outlet.add(
            Converted {
                sink,
                convert,
                reread: |_| None,
            },
            Some(grouping),
        );
        Ok(())
    }
}

with_server! {
    struct Keys {
        /// What stands before the record's key in Redis's.
        #[serde(default)]
        prefix: Word,
        holds: Content,
    }
}

/// What is under each key.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Content {
    /// A string.
    Text,
    /// A string that holds JSON.
    Json,
    /// A hash, whose values are text.
    Hash,
}

impl Keys {
    pub(crate) fn store(&self, secrets: Secrets) -> Checked<Store> {
        let (server, prefix, key) = (self.server(secrets)?, &self.prefix, Store::unless_null);
        Ok(match self.holds {
            Content::Text => Store::new(server.texts(prefix), key, Datum::Text),
            Content::Json => Store::new(server.json(prefix), key, std::convert::identity),
            Content::Hash => Store::new(server.hashes::<_, Record>(prefix), key, Datum::from),
        })
    }
}
