//! An entry of `sinks`.

use rainband_yaml::Placed;

use crate::Secrets;
use crate::connectors::{Outlet, files, http, kafka, mongodb, redis, sql};
use crate::field::{Key, Path};
use crate::lane::Lane;
use crate::steps::Order;
use crate::syntax::{Checked, Many, Setting, Short, ShortForm, Word, one_of};

one_of! {
    /// Where records go.
    struct Sink {
        /// The sources or steps that it reads. The default is the last step.
        #[serde(default)]
        from: Many<String>,
        /// Its number of writers.
        parallelism: Option<Setting<usize>>,
    }
    enum Kind {
        /// Standard output: `json`, `csv` or `lines`.
        stdout: Stdout(Short<files::Stdout>),
        /// A directory of rolling files.
        files: Files(Short<files::Rolling>),
        /// A URL to POST to, at least once.
        http: Http(http::Webhook),
        /// A table in a file.
        sqlite: Sqlite(sql::Table),
        /// A table on a server.
        postgres: Postgres(sql::Table),
        /// A topic.
        kafka: Kafka(kafka::Topic),
        /// A collection.
        mongodb: Mongodb(mongodb::Documents),
        /// A hash.
        redis: Redis(redis::Hash),
        /// Nowhere.
        discard: Discard(Short<Nothing>),
    }
}

/// It has no options.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Nothing {}

impl ShortForm for Nothing {
    fn of<E: serde::de::Error>(_: Word) -> Result<Self, E> {
        Err(E::custom("it has no options, so nothing follows it"))
    }
}

impl Kind<'_> {
    pub(crate) fn order(self) -> Order {
        match self {
            Self::Discard(_) => Order::DoesNotMatter,
            _ => Order::Matters,
        }
    }

    /// The fields that it names, and that a record need not have.
    fn values(self) -> Vec<Path> {
        let names = match self {
            Self::Stdout(stdout) => stdout.columns.values(),
            Self::Files(rolling) => rolling.columns.values(),
            Self::Sqlite(table) | Self::Postgres(table) => table.columns.values(),
            Self::Mongodb(documents) => {
                [documents.dates.values(), documents.object_ids.values()].concat()
            }
            Self::Http(_) | Self::Kafka(_) | Self::Redis(_) | Self::Discard(_) => Vec::new(),
        };
        names.iter().map(|name| Path::new(name)).collect()
    }
}

impl Sink {
    pub(crate) fn build(
        &self,
        name: &Placed<String>,
        lane: &Lane<'_>,
        secrets: Secrets,
    ) -> Checked<()> {
        let kind = self.kind(name.place)?;
        let check = format!("{}.check", **name);
        let lane = &lane.on(lane.with_key(&check, &Key(Vec::new()), &kind.values()));
        let writers = self.parallelism.as_deref().copied();
        let outlet = Outlet {
            name,
            place: name.place,
            lane,
            secrets,
            writers,
        };
        match kind {
            Kind::Stdout(stdout) => stdout.sink(outlet),
            Kind::Files(rolling) => rolling.sink(outlet),
            Kind::Http(webhook) => webhook.sink(outlet),
            Kind::Sqlite(table) => table.sink(sql::System::Sqlite, outlet),
            Kind::Postgres(table) => table.sink(sql::System::Postgres, outlet),
            Kind::Kafka(topic) => topic.sink(outlet),
            Kind::Mongodb(documents) => documents.sink(outlet),
            Kind::Redis(hash) => hash.sink(outlet),
            Kind::Discard(options) => {
                let Nothing {} = **options;
                lane.stream.for_each(name, |_| Ok(()));
                Ok(())
            }
        }
    }
}
