//! A client of the tests' own, and topologies with their state in a temporary directory.

use std::sync::LazyLock;

use futures_util::TryStreamExt;
use rainband_conformance::Given;
use rainband_core::{DeadLetter, Running, Sink, Summary, Topology, Tuple};
use rainband_mongodb::Collection;
use rainband_mongodb::bson::{Document, doc, oid::ObjectId};
use rainband_mongodb::driver::{self, Client, Database};
use rainband_services::mongodb as servers;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().enable_all().build().unwrap());

#[track_caller]
pub fn wait<R>(work: impl IntoFuture<Output = driver::error::Result<R>>) -> R {
    RUNTIME.block_on(async { work.await }).unwrap()
}

/// The database `tests` of one server.
pub struct Server {
    pub url: String,
    pub database: Database,
}

impl Server {
    pub fn at(url: String) -> Self {
        let database = wait(Client::with_uri_str(&url)).database("tests");
        Self { url, database }
    }

    pub fn replica_set() -> Self {
        servers::SERVICE.require();
        Self::at(servers::url())
    }

    /// The heads are on the shard that can lose its primary.
    pub fn sharded() -> Self {
        servers::SHARDED.require();
        let server = Self::at(servers::sharded_url());
        server.admin(doc! { "enableSharding": "tests", "primaryShard": "a" });
        server
    }

    #[track_caller]
    pub fn admin(&self, command: Document) -> Document {
        wait((self.database.client().database("admin")).run_command(command))
    }

    /// Makes the next of these commands from the connector go wrong.
    pub fn fail(&self, command: &str, mode: Document, mut how: Document) {
        how.extend(doc! { "failCommands": [command], "appName": "rainband" });
        self.admin(doc! { "configureFailPoint": "failCommand", "mode": mode, "data": how });
    }

    pub fn mend(&self) {
        self.admin(doc! { "configureFailPoint": "failCommand", "mode": "off" });
    }

    pub fn table(&self, name: &str) -> Table {
        Table {
            ours: rainband_mongodb::server(self.url.as_str()).collection(name),
            theirs: self.database.collection(name),
        }
    }

    /// A new collection, with these options.
    pub fn create(&self, options: Document) -> Table {
        let name = ObjectId::new().to_hex();
        let mut create = doc! { "create": &name };
        create.extend(options);
        wait(self.database.run_command(create));
        self.table(&name)
    }

    pub fn create_sharded(&self, name: Option<&str>, field: &str) -> Table {
        let name = name.map_or_else(|| ObjectId::new().to_hex(), Into::into);
        let key = doc! { field: "hashed" };
        self.admin(doc! { "shardCollection": format!("tests.{name}"), "key": key });
        self.table(&name)
    }
}

/// A collection, for the connector and for another program.
pub struct Table {
    pub ours: Collection,
    pub theirs: driver::Collection<Document>,
}

impl Table {
    pub fn insert(&self, documents: impl IntoIterator<Item = Document>) {
        wait(self.theirs.insert_many(documents).ordered(false));
    }

    pub fn all(&self) -> Vec<Document> {
        self.sorted(doc! { "_id": 1 })
    }

    pub fn sorted<T: DeserializeOwned + Send + Sync>(&self, order: Document) -> Vec<T> {
        let typed = self.theirs.clone_with_type::<T>();
        wait(wait(typed.find(doc! {}).sort(order)).try_collect())
    }
}

/// One state, for any number of runs.
pub struct Job(TempDir);

impl Job {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn topology(&self) -> Topology {
        let t = Topology::new();
        (t.threads(2).state(self.0.path().join("state")))
            .dead_letters(self.0.path().join("letters"))
            .reject_limit(1.0);
        t
    }

    /// A later run writes only the tuples that are added to the list.
    pub fn write<T: Tuple + Sync>(
        &self,
        tuples: &[T],
        sink: impl Sink<In = T>,
    ) -> Result<Summary, String> {
        let t = self.topology();
        (t.source("given", Given::of(tuples.to_vec())).global()).sink("sink", sink);
        t.run().map_err(|error| error.to_string())
    }

    pub fn letters(&self) -> Vec<DeadLetter> {
        let lines = std::fs::read_to_string(self.0.path().join("letters")).unwrap_or_default();
        (lines
            .lines()
            .map(|line| serde_json::from_str(line).unwrap()))
        .collect()
    }
}

pub fn stop(running: Running) -> Summary {
    running.control().stop();
    running.wait().unwrap()
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no {part:?} in: {text}");
}
