use std::time::Duration;

use futures_util::TryStreamExt;
use mongodb::bson::{Binary, RawDocumentBuf, rawdoc};
use rainband_core::Failure;
use serde::Deserialize;

use crate::failure::{code, unreadable};
use crate::reply::{Page, Tick, cluster_time};
use crate::runtime::{PATIENCE, wait_at_most};
use crate::{MongoDb, value};

/// That of MongoDB 6.0, whose changes have their time of day.
const OLDEST_WIRE_VERSION: i32 = 17;
const NAMESPACE_EXISTS: i32 = 48;

/// A collection, which makes sources, sinks, look-ups and stores. It must exist when they start.
#[derive(Clone, Debug)]
pub struct Collection {
    pub(crate) server: MongoDb,
    pub(crate) name: String,
    creates: bool,
    patience: Duration,
}

/// What the server says of a collection.
#[derive(Deserialize)]
pub(crate) struct Description {
    #[serde(rename = "type")]
    kind: String,
    pub options: Options,
    pub info: Identity,
    /// Set by `describe_replicated`.
    #[serde(skip)]
    pub is_on_shards: bool,
}

#[derive(Deserialize)]
pub(crate) struct Options {
    pub collation: Option<RawDocumentBuf>,
    #[serde(default)]
    pub capped: bool,
    #[serde(default, rename = "changeStreamPreAndPostImages")]
    pub images: Switch,
}

#[derive(Default, Deserialize)]
pub(crate) struct Switch {
    pub enabled: bool,
}

#[derive(Deserialize)]
pub(crate) struct Identity {
    /// A view has none.
    pub uuid: Option<Binary>,
}

impl Collection {
    pub(crate) fn new(server: MongoDb, name: String) -> Self {
        Self {
            server,
            name,
            creates: false,
            patience: PATIENCE,
        }
    }

    /// Makes it at the start, if it is not there.
    pub fn create_if_missing(mut self) -> Self {
        self.creates = true;
        self
    }

    /// How long [`run`](Self::run) and [`query`](Self::query) wait, even for a silent server. By
    /// default, 100 seconds. A command that is given up on may still take effect.
    pub fn patience(mut self, limit: Duration) -> Self {
        self.patience = limit;
        self
    }

    /// Runs any command in its database, on the primary, and waits for the reply. That may have
    /// `writeErrors` or a `writeConcernError`.
    pub fn run(&self, command: RawDocumentBuf) -> Result<RawDocumentBuf, Failure> {
        let database = self.server.connect()?;
        wait_at_most(self.patience, database.run_raw_command(command).as_raw())
            .map_err(|error| self.server.failure(error))
    }

    /// Runs a command that opens a cursor, to its end.
    pub fn query(&self, command: RawDocumentBuf) -> Result<Vec<Page>, Failure> {
        let database = self.server.connect()?;
        let pages = async {
            let batches = database.run_raw_cursor_command(command).batch().await?;
            let pages = batches.and_then(async |batch| Page::new(batch));
            pages.try_collect().await
        };
        wait_at_most(self.patience, pages).map_err(|error| self.server.failure(error))
    }

    /// Checks what a source or a sink does at its start: the address, the log-in, the name, and
    /// that the server is replicated and recent enough.
    pub fn check(&self) -> Result<(), Failure> {
        self.describe_replicated().map(drop)
    }

    /// Checks the address, the log-in and the name.
    pub(crate) fn describe(&self) -> Result<Description, Failure> {
        let database = self.server.connect()?;
        let name = self.name.as_str();
        let list = || self.query(rawdoc! { "listCollections": 1, "filter": { "name": name } });
        let mut pages = list()?;
        if self.creates && pages.iter().all(|page| page.len() == 0) {
            let create = rawdoc! { "create": name, "writeConcern": { "w": "majority" } };
            match wait_at_most(self.patience, database.run_raw_command(create)) {
                Err(error) if code(&error) != Some(NAMESPACE_EXISTS) => {
                    return Err(self.server.failure(error));
                }
                _ => pages = list()?,
            }
        }
        match pages.iter().flat_map(Page::documents).next() {
            Some(found) => value::read(found).map_err(unreadable),
            None => Err(Failure::stop(format_args!(
                "the database `{}` has no collection `{name}`",
                database.name()
            ))),
        }
    }

    /// As `describe`, for what needs transactions or a change stream. With the cluster's time.
    pub(crate) fn describe_replicated(&self) -> Result<(Description, Tick), Failure> {
        let mut description = self.describe()?;
        let hello = self.run(rawdoc! { "hello": 1 })?;
        description.is_on_shards = hello.get_str("msg").ok() == Some("isdbgrid");
        if hello.get_str("setName").is_err() && !description.is_on_shards {
            return Err(Failure::stop(
                "the server is standalone, and so has no transactions or change streams: make it \
                 a replica set, which may have one member",
            ));
        }
        if hello.get_i32("maxWireVersion").map_err(unreadable)? < OLDEST_WIRE_VERSION {
            return Err(Failure::stop("the server is older than MongoDB 6.0"));
        }
        if description.kind != "collection" {
            return Err(Failure::stop(format_args!(
                "`{}` is a {}, and not a plain collection",
                self.name, description.kind
            )));
        }
        Ok((description, cluster_time(&hello).map_err(unreadable)?))
    }
}
