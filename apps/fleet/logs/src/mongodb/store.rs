//! The collections: their set-up, and how commands are sent.

use std::time::Duration;

use parking_lot::Mutex;
use rainband::Failure;
use rainband::mongodb::bson::raw::cstr;
use rainband::mongodb::bson::{self, RawDocumentBuf, rawdoc};
use rainband::mongodb::{Collection, MongoDb, Page};

use super::owner;
use crate::installation::Installation;

pub(super) const DOCUMENTS: &str = "raw";
pub(super) const HEADS: &str = "raw_heads";
pub(super) const MARKS: &str = "raw_marks";
pub(super) const OWNER: &str = "raw_owner";

/// The indexes. The second has the name that sharding gives it.
pub(super) const BY_OFFSET: &str = "offsets";
pub(super) const BY_VEHICLE: &str = "_id.v_hashed__id.t_1";

/// For one command.
const PATIENCE_MS: i32 = 25_000;
/// For a server that does not even say that the time is up.
const PATIENCE_WITH_SILENCE: Duration = Duration::from_secs(30);
/// A set-up may be refused because another process is at it.
const SET_UP_ATTEMPTS: u32 = 4;

pub(super) struct Store {
    server: MongoDb,
    documents: Collection,
    installation: Installation,
    is_prepared: Mutex<bool>,
}

pub(super) fn unreadable(error: bson::error::Error) -> Failure {
    Failure::stop(format_args!(
        "the raw log has a document that this build cannot read: {error}"
    ))
}

impl Store {
    pub(super) fn at(url: &str, installation: &str) -> Self {
        let server = rainband::mongodb::server(url);
        let documents = server.collection(DOCUMENTS).create_if_missing();
        Self {
            documents: documents.patience(PATIENCE_WITH_SILENCE),
            server,
            installation: Installation::new(installation),
            is_prepared: Mutex::new(false),
        }
    }

    /// Checks the server, makes what is missing, and refuses another installation's log.
    pub(super) fn prepare(&self) -> Result<(), Failure> {
        self.set_up()?;
        self.installation.check(|| owner::read(self))
    }

    /// As `prepare`, for a writer or a topology.
    pub(super) fn claim(&self) -> Result<(), Failure> {
        self.set_up()?;
        let offer = || owner::offer(self, &self.installation.id);
        self.installation.claim(|| owner::read(self), offer)
    }

    fn set_up(&self) -> Result<(), Failure> {
        let mut is_prepared = self.is_prepared.lock();
        if *is_prepared {
            return Ok(());
        }
        self.documents.check()?;
        let mut result = self.shard_and_index();
        for _ in 1..SET_UP_ATTEMPTS {
            if let Err(Failure::Retry(_)) = result {
                std::thread::sleep(Duration::from_millis(250));
                result = self.shard_and_index();
            }
        }
        *is_prepared = result.is_ok();
        result
    }

    /// Sharding comes first, so a collection that has its indexes needs no right to shard.
    fn shard_and_index(&self) -> Result<(), Failure> {
        let by_vehicle = rawdoc! { "_id.v": "hashed", "_id.t": 1 };
        let pages = self.query(rawdoc! { "listIndexes": DOCUMENTS })?;
        let mut indexes = pages.iter().flat_map(Page::documents);
        let is_indexed = indexes.any(|index| index.get_str("name").ok() == Some(BY_OFFSET));
        let hello = self.documents.run(rawdoc! { "hello": 1 })?;
        if !is_indexed && hello.get_str("msg").ok() == Some("isdbgrid") {
            let cursor = pages[0].reply().get_document("cursor");
            let name = cursor.and_then(|it| it.get_str("ns")).map_err(unreadable)?;
            let admin = self.server.clone().database("admin").collection(DOCUMENTS);
            admin.run(rawdoc! { "shardCollection": name, "key": by_vehicle.clone() })?;
        }
        let indexes = rawdoc! {
            "createIndexes": DOCUMENTS,
            "indexes": [
                { "name": BY_VEHICLE, "key": by_vehicle },
                { "name": BY_OFFSET, "key": { "_id.w": 1, "_id.s": 1, "e.n": 1 } },
            ],
        };
        self.write(indexes)?;
        let by_state = rawdoc! { "name": "closed", "key": { "c": 1 } };
        (self.write(rawdoc! { "createIndexes": HEADS, "indexes": [by_state] })).map(drop)
    }

    /// Returns when a majority has all of it, with the number of documents that it has matched.
    pub(super) fn write(&self, mut command: RawDocumentBuf) -> Result<i32, Failure> {
        let concern = rawdoc! { "w": "majority", "wtimeout": PATIENCE_MS };
        command.append(cstr!("writeConcern"), concern);
        command.append(cstr!("maxTimeMS"), PATIENCE_MS);
        let reply = self.documents.run(command)?;
        let first = (reply.get_array("writeErrors")).and_then(|errors| errors.get_document(0));
        match first.or_else(|_| reply.get_document("writeConcernError")) {
            Ok(error) => Err(Failure::retry(format_args!(
                "MongoDB has not taken a write: {}",
                error.get_str("errmsg").unwrap_or("no cause is given")
            ))),
            Err(_) => Ok(reply.get_i32("n").unwrap_or(0)),
        }
    }

    /// Gives at least one page.
    pub(super) fn query(&self, mut command: RawDocumentBuf) -> Result<Vec<Page>, Failure> {
        command.append(cstr!("maxTimeMS"), PATIENCE_MS);
        self.documents.query(command)
    }

    /// A `find` that gives only what a majority has.
    pub(super) fn find(&self, command: RawDocumentBuf) -> Result<Vec<Page>, Failure> {
        self.find_with(command, rawdoc! { "level": "majority" })
    }

    pub(super) fn find_with(
        &self,
        mut command: RawDocumentBuf,
        concern: RawDocumentBuf,
    ) -> Result<Vec<Page>, Failure> {
        command.append(cstr!("readConcern"), concern);
        command.append(cstr!("batchSize"), 1 << 20);
        self.query(command)
    }

    /// Of the documents before compression, which falls as soon as some are removed.
    pub(super) fn bytes(&self) -> Result<u64, Failure> {
        let pages = self.query(rawdoc! {
            "aggregate": DOCUMENTS,
            "pipeline": [
                { "$collStats": { "storageStats": {} } },
                { "$project": { "bytes": { "$toLong": "$storageStats.size" } } },
            ],
            "cursor": {},
        })?;
        let shards = pages.iter().flat_map(Page::documents);
        let bytes = shards.map(|shard| shard.get_i64("bytes").map(|it| it.max(0) as u64));
        bytes.sum::<Result<_, _>>().map_err(unreadable)
    }
}
