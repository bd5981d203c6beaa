//! A database of one test's own, and a topology that reads its log.

mod cleaning;
mod reading;
mod storing;

use fleet_logs::{Entry, Log, Millis, MongoLog, Writer};
use rainband::mongodb::bson::{Document, RawDocumentBuf, rawdoc};
use rainband::mongodb::{Collection, Page};
use rainband::{Collected, Failure, Running, Topology};
use rainband_rig::wait_for;
use rainband_services::mongodb as servers;
use tempfile::TempDir;

const MINUTE: Millis = 60_000;
/// The start of a bucket.
const NOON: Millis = 1_709_553_600_000;

/// A vehicle, a time and a text.
type Message<'a> = (u32, Millis, &'a str);

fn write(writer: &mut dyn Writer, messages: &[Message<'_>]) -> Result<(), Failure> {
    let entries = messages.iter().map(|&(vehicle, received, text)| Entry {
        vehicle,
        received,
        items: text.as_bytes(),
    });
    writer.write(&Vec::from_iter(entries))
}

struct Database {
    name: String,
    url: String,
    log: MongoLog,
    raw: Collection,
    admin: Collection,
}

impl Database {
    /// The heads are on the shard that can lose its primary.
    fn sharded() -> Self {
        servers::SHARDED.require();
        let database = Self::on(&servers::sharded_url());
        let place = rawdoc! { "enableSharding": database.name.as_str(), "primaryShard": "a" };
        database.admin.run(place).unwrap();
        database
    }

    fn replica_set() -> Self {
        servers::SERVICE.require();
        Self::on(&servers::url())
    }

    fn on(url: &str) -> Self {
        let name = format!("fleet_{:x}", fastrand::u64(..));
        let url = url.replace("/tests", &format!("/{name}"));
        let server = rainband::mongodb::server(url.as_str());
        Self {
            name,
            log: MongoLog::new(&url, "ours").unwrap(),
            raw: server.collection("raw"),
            admin: server.database("admin").collection("raw"),
            url,
        }
    }

    fn query(&self, command: RawDocumentBuf) -> Vec<Document> {
        let pages = self.raw.query(command).unwrap();
        let documents = pages.iter().flat_map(Page::documents);
        documents.map(|it| it.try_into().unwrap()).collect()
    }

    /// Makes each write fail in part: that for this vehicle, unless it is 0.
    fn refuse(&self, vehicle: u32) {
        let validator = rawdoc! { "_id.v": { "$ne": i64::from(vehicle) } };
        let change = rawdoc! { "collMod": "raw", "validator": validator };
        self.raw.run(change).unwrap();
    }

    fn read_back(&self, vehicle: u32, times: std::ops::Range<Millis>) -> Vec<String> {
        let mut texts = Vec::new();
        let keep = |entry: Entry<'_>| {
            texts.push(String::from_utf8(entry.items.into()).unwrap());
            Ok::<_, Failure>(())
        };
        self.log.read_back(vehicle, times, keep).unwrap();
        texts
    }

    fn kept_of(&self, vehicle: u32) -> Vec<String> {
        self.read_back(vehicle, Millis::MIN..Millis::MAX)
    }

    fn wait_until_processed(&self) {
        wait_for("the marks", || {
            let shards = self.log.shards().unwrap();
            shards.iter().all(|it| it.unprocessed.is_none())
        });
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        _ = self.raw.run(rawdoc! { "dropDatabase": 1 });
    }
}

/// One state, for any number of runs.
struct Reader {
    log: MongoLog,
    running: Option<(Running, Collected<fleet_logs::Upload>)>,
    /// The vehicles and texts that have been committed.
    read: Vec<(u32, String)>,
    directory: TempDir,
}

impl Reader {
    fn new(database: &Database) -> Self {
        Self {
            log: database.log.clone(),
            running: None,
            read: Vec::new(),
            directory: tempfile::tempdir().unwrap(),
        }
    }

    fn start(&mut self, tasks: usize) {
        let t = Topology::new();
        t.threads(2).state(self.directory.path().join("state"));
        let uploads = t.source("fetch", self.log.source()).parallelism(tasks);
        let collected = uploads.collect("uploads");
        self.running = Some((t.start().unwrap(), collected));
    }

    fn stop(&mut self) {
        let (running, collected) = self.running.take().unwrap();
        running.control().stop();
        running.wait().unwrap();
        keep(&collected, &mut self.read);
    }

    #[track_caller]
    fn wait_for(&mut self, count: usize) {
        let (running, collected) = self.running.as_ref().unwrap();
        wait_for("the entries", || {
            keep(collected, &mut self.read);
            self.read.len() >= count || running.control().is_finished()
        });
        if self.read.len() < count {
            self.stop();
            panic!("the topology has ended");
        }
    }

    fn texts_of(&self, vehicle: u32) -> Vec<&str> {
        let own = self.read.iter().filter(|(it, _)| *it == vehicle);
        own.map(|(_, text)| text.as_str()).collect()
    }
}

fn keep(collected: &Collected<fleet_logs::Upload>, read: &mut Vec<(u32, String)>) {
    let uploads = collected.take().into_iter();
    read.extend(uploads.map(|it| (it.vehicle, String::from_utf8(it.items.into()).unwrap())));
}
