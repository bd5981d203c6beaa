use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use rainband_core::{Collected, Failure, Next, Records, Running, Setup, Source, Time, Tuple};
use rainband_mongodb::Operation::{self, *};
use rainband_mongodb::bson::{Bson, DateTime, Document, doc, oid::ObjectId};
use rainband_mongodb::{Change, Changes};
use rainband_rig::wait_for;
use rainband_services::mongodb::{self as servers, Spare};
use serde::{Deserialize, Serialize};

use crate::support::{Job, Server, Table, assert_has, stop, wait};

type Plain = Change<Bson, Document>;

fn start<S: Source>(job: &Job, source: S) -> (Running, Collected<S::Out>) {
    let t = job.topology();
    let all = t.source("source", source).collect("all");
    (t.start().unwrap(), all)
}

#[track_caller]
fn next<T: Tuple>(all: &Collected<T>, count: usize) -> Vec<T> {
    let mut taken = Vec::new();
    wait_for("changes", || {
        taken.extend(all.take());
        taken.len() >= count
    });
    taken
}

/// Of documents with a number `n`.
#[track_caller]
fn next_numbers(all: &Collected<Plain>, count: usize) -> Vec<(Operation, i32, Option<i32>)> {
    let brief = |change: Plain| {
        let n = change
            .document
            .map(|document| document.get_i32("n").unwrap());
        (change.operation, change.id.as_i32().unwrap(), n)
    };
    next(all, count).into_iter().map(brief).collect()
}

fn set(table: &Table, id: impl Into<Bson>, n: i32) {
    wait(
        table
            .theirs
            .update_one(doc! { "_id": id.into() }, doc! { "$set": { "n": n } }),
    );
}

#[test]
#[ignore = "needs a server"]
fn documents_come_first_and_then_each_kind_of_change() {
    let (table, job) = (Server::replica_set().create(doc! {}), Job::new());
    table.insert([doc! { "_id": 2, "n": 0 }, doc! { "_id": 1, "n": 0 }]);
    let (running, all) = start(&job, table.ours.changes());
    table.insert([doc! { "_id": 3, "n": 0 }]);
    set(&table, 1, 1);
    wait(table.theirs.replace_one(doc! { "_id": 2 }, doc! { "n": 2 }));
    wait(table.theirs.delete_one(doc! { "_id": 3 }));
    let expected = [
        (Copy, 1, Some(0)),
        (Copy, 2, Some(0)),
        (Insert, 3, Some(0)),
        (Update, 1, Some(1)),
        (Replace, 2, Some(2)),
        (Delete, 3, None),
    ];
    assert_eq!(next_numbers(&all, 6), expected);
    stop(running);
}

#[test]
#[ignore = "needs a server"]
fn an_update_has_the_latest_document_unless_it_is_exact() {
    let server = Server::replica_set();
    let table = server.create(doc! { "changeStreamPreAndPostImages": { "enabled": true } });
    table.insert([doc! { "_id": 1, "n": 0 }, doc! { "_id": 2, "n": 0 }]);
    let (latest, exact) = (Job::new(), Job::new());
    let source = || table.ours.changes::<Bson, Document>().without_copy();
    for job in [&latest, &exact] {
        let (running, _) = start(job, source());
        let decided = || running.control().summary().transactions.unwrap().decided;
        wait_for("the start to be stored", || decided() > 0);
        stop(running);
    }
    [(1, 1), (1, 2), (2, 3)]
        .into_iter()
        .for_each(|(id, n)| set(&table, id, n));
    wait(table.theirs.delete_one(doc! { "_id": 2 }));

    let (running, all) = start(&latest, source());
    let (update, delete) = (|id, n| (Update, id, Some(n)), (Delete, 2, None));
    assert_eq!(next_numbers(&all, 3), [update(1, 2), update(1, 2), delete]);
    stop(running);
    let (running, all) = start(&exact, source().exact_updates());
    assert_eq!(
        next_numbers(&all, 4),
        [update(1, 1), update(1, 2), update(2, 3), delete]
    );
    stop(running);
}

#[test]
#[ignore = "needs a server"]
fn a_document_that_does_not_fit_is_a_dead_letter() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Visit {
        at: Time,
    }
    let (table, job) = (Server::replica_set().create(doc! {}), Job::new());
    let at = DateTime::from_millis;
    table.insert([
        doc! { "_id": 1, "at": "noon" },
        doc! { "_id": 2, "at": at(20) },
    ]);
    let (running, all) = start(&job, table.ours.changes::<i32, Visit>());
    let before = Time(DateTime::now().timestamp_millis());
    table.insert([
        doc! { "_id": "three", "at": at(30) },
        doc! { "_id": 4, "at": at(40) },
    ]);
    let visits = next(&all, 2);
    stop(running);
    let times = visits
        .iter()
        .map(|visit| visit.document.as_ref().unwrap().at);
    assert_eq!(Vec::from_iter(times), [Time(20), Time(40)]);
    assert!(visits[0].time <= before && before <= visits[1].time);
    let refused = job
        .letters()
        .into_iter()
        .map(|letter| letter.content["_id"].to_string());
    assert_eq!(Vec::from_iter(refused), ["1", "\"three\""]);
}

#[test]
#[ignore = "needs a server"]
fn the_largest_document_can_be_updated() {
    let (table, job) = (Server::replica_set().create(doc! {}), Job::new());
    table.insert([doc! { "_id": 1 }]);
    let (running, all) = start(&job, table.ours.changes().without_copy());
    let most = doc! { "$set": { "n": 1, "text": "x".repeat((16 << 20) - 100) } };
    wait(table.theirs.update_one(doc! {}, most));
    assert_eq!(next_numbers(&all, 1), [(Update, 1, Some(1))]);
    stop(running);
}

#[test]
#[ignore = "needs a server"]
fn a_drop_or_a_rename_ends_the_run_after_the_last_change() {
    let server = Server::replica_set();
    for fate in ["was dropped", "rename, to `renamed"] {
        let (table, job) = (server.create(doc! {}), Job::new());
        let source = || {
            table
                .ours
                .clone()
                .create_if_missing()
                .changes()
                .without_copy()
        };
        let (running, all) = start(&job, source());
        table.insert([doc! { "_id": 1, "n": 1 }]);
        let name = table.theirs.name();
        let (old, new) = (format!("tests.{name}"), format!("tests.renamed{name}"));
        match fate {
            "was dropped" => wait(table.theirs.drop()),
            _ => drop(server.admin(doc! { "renameCollection": old, "to": new })),
        }
        assert_has(running.wait().unwrap_err(), fate);
        assert_eq!(next_numbers(&all, 1), [(Insert, 1, Some(1))]);
        assert_has(start(&job, source()).0.wait().unwrap_err(), fate);
    }
}

#[test]
#[ignore = "needs a server"]
fn an_outage_shows_until_it_is_over() {
    let (table, job) = (Server::replica_set().create(doc! {}), Job::new());
    let (running, all) = start(&job, table.ours.changes());
    let is_healthy = || running.control().summary().is_healthy();
    servers::SERVICE.kill().unwrap();
    wait_for("trouble", || !is_healthy());
    servers::SERVICE.start().unwrap();
    table.insert([doc! { "_id": 1, "n": 1 }]);
    assert_eq!(next_numbers(&all, 1), [(Insert, 1, Some(1))]);
    wait_for("health", is_healthy);
    stop(running);
}

/// Writes elsewhere, until the oplog has dropped all that it has now.
fn roll_the_oplog(server: &Server) {
    let oplog = server
        .database
        .client()
        .database("local")
        .collection::<Document>("oplog.rs");
    let end = |order: i32| {
        let entry = wait(oplog.find_one(doc! {}).sort(doc! { "$natural": order }));
        entry.unwrap().get_timestamp("ts").unwrap()
    };
    let (newest, other) = (end(-1), server.table("other"));
    wait_for("the oplog to roll", || {
        other.insert([doc! { "text": "x".repeat(20_000) }]);
        end(1) > newest
    });
}

#[test]
#[ignore = "needs a server"]
fn the_oplog_leaves_behind_only_a_source_that_does_not_run() {
    let spare = Spare::forgetful().unwrap();
    let server = Server::at(spare.url());
    let (table, job) = (server.create(doc! {}), Job::new());
    let source = || table.ours.changes::<Bson, Document>().without_copy();
    let decided = |running: &Running| running.control().summary().transactions.unwrap().decided;

    let quiet = Job::new();
    let (by_default, _) = start(&quiet, source());
    let (running, _) = start(&job, source().heartbeat(Duration::from_millis(100)));
    roll_the_oplog(&server);
    assert!(decided(&by_default) <= 2, "a quiet collection is busy");
    let by_now = decided(&running);
    wait_for("two heartbeats", || decided(&running) >= by_now + 2);
    stop(by_default);
    stop(running);
    table.insert([doc! { "_id": 1, "n": 1 }]);
    let (running, all) = start(&job, source());
    assert_eq!(next_numbers(&all, 1), [(Insert, 1, Some(1))]);
    stop(running);

    roll_the_oplog(&server);
    let error = start(&job, source()).0.wait().unwrap_err();
    assert_has(error, "its history is lost");
}

/// A source that ends when its position has moved so many times.
struct Rationed<S>(S, AtomicUsize);

impl<S: Source<Position: PartialEq>> Source for Rationed<S> {
    type Out = S::Out;
    type Partition = S::Partition;
    type Position = S::Position;
    type Reader = S::Reader;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        self.0.start(setup)
    }

    fn partitions(&self) -> Result<Vec<S::Partition>, Failure> {
        self.0.partitions()
    }

    fn open(&self, name: &S::Partition, from: Option<S::Position>) -> Result<S::Reader, Failure> {
        self.0.open(name, from)
    }

    fn read(&self, reader: &mut S::Reader, records: &mut Records<S::Out>) -> Result<Next, Failure> {
        let (before, next) = (self.position(reader), self.0.read(reader, records)?);
        let is_last = before != self.position(reader) && self.1.fetch_sub(1, SeqCst) == 1;
        Ok(if is_last { Next::Done } else { next })
    }

    fn position(&self, reader: &S::Reader) -> S::Position {
        self.0.position(reader)
    }
}

/// What the changes add up to. Each must fit what came before it.
#[derive(Default)]
struct Mirror(BTreeMap<String, Document>);

impl Mirror {
    fn apply(&mut self, changes: Vec<Plain>) {
        for Change {
            operation,
            id,
            document,
            ..
        } in changes
        {
            let old = match document {
                Some(document) => self.0.insert(id.to_string(), document),
                None => self.0.remove(&id.to_string()),
            };
            assert_eq!(
                old.is_none(),
                matches!(operation, Copy | Insert),
                "{operation:?} of {id}"
            );
        }
    }

    fn run_briefly(&mut self, job: &Job, source: Changes<Bson, Document>, moves: usize) {
        let (running, all) = start(job, Rationed(source, moves.into()));
        running.wait().unwrap();
        self.apply(all.take());
    }

    fn run_to_the_end(&mut self, job: &Job, source: Changes<Bson, Document>, table: &Table) {
        let (running, all) = start(job, source);
        let entry = |document: Document| (document.get("_id").unwrap().to_string(), document);
        let expected = BTreeMap::from_iter(table.all().into_iter().map(entry));
        wait_for("the collection's content", || {
            self.apply(all.take());
            self.0 == expected
        });
        stop(running);
        self.apply(all.take());
        assert!(self.0 == expected);
    }
}

const DOCUMENTS: i32 = 20_000;

fn mixed_id(n: i32) -> Bson {
    match n % 8 {
        0 => n.into(),
        1 => (f64::from(n) + 0.5).into(),
        2 => format!("lower {n}").into(),
        3 => format!("Upper {n}").into(),
        4 => format!("$dollar {n}").into(),
        5 => doc! { "inner": n }.into(),
        6 => ObjectId::parse_str(format!("{n:024x}")).unwrap().into(),
        _ => DateTime::from_millis(n.into()).into(),
    }
}

fn fill(table: &Table) {
    let odd = [Bson::MinKey, Bson::Null, true.into(), Bson::MaxKey];
    let ids = (0..DOCUMENTS).map(mixed_id).chain(odd);
    table.insert(ids.map(|id| doc! { "_id": id, "n": 0 }));
}

/// Changes documents with each type of `_id`.
fn stir(table: &Table, round: i32) {
    let ids = |first: i32| (0..8).map(move |n| mixed_id(first + round * 8 + n));
    table.insert(ids(DOCUMENTS).map(|id| doc! { "_id": id, "n": round }));
    let these = |first| doc! { "_id": { "$in": Vec::from_iter(ids(first)) } };
    wait(
        table
            .theirs
            .update_many(these(4000), doc! { "$inc": { "n": 1 } }),
    );
    wait(table.theirs.delete_many(these(8000)));
}

fn a_copy_that_is_interrupted_gives_each_document_once(table: &Table) {
    fill(table);
    let (job, mut mirror) = (Job::new(), Mirror::default());
    for round in 0..4 {
        mirror.run_briefly(&job, table.ours.changes(), 1);
        stir(table, round);
    }
    assert!(mirror.0.len() < DOCUMENTS as usize / 2);
    let restless = table.ours.changes().snapshot_life(Duration::ZERO);
    mirror.run_to_the_end(&job, restless, table);
}

#[test]
#[ignore = "needs a server"]
fn a_copy_resumes_and_catches_up() {
    let server = Server::replica_set();
    let collated = doc! { "collation": { "locale": "en", "strength": 2 } };
    for options in [doc! {}, collated] {
        a_copy_that_is_interrupted_gives_each_document_once(&server.create(options));
    }
}

#[test]
#[ignore = "needs a server"]
fn a_copy_resumes_and_catches_up_on_shards() {
    let table = Server::sharded().create_sharded(None, "_id");
    a_copy_that_is_interrupted_gives_each_document_once(&table);
}

/// While it lives, the shard `b` commits no transaction.
struct HeldCommits(Server);

impl HeldCommits {
    const POINT: &str = "hangBeforeCommitingTxn";

    /// Returns once that shard has been told to commit one, which `commit` must cause.
    fn after(commit: impl FnOnce()) -> Self {
        let held = Self(Server::at(servers::shard_b_url()));
        let set = (held.0).admin(doc! { "configureFailPoint": Self::POINT, "mode": "alwaysOn" });
        commit();
        let times = set.get_i32("count").unwrap() + 1;
        (held.0).admin(
            doc! { "waitForFailPoint": Self::POINT, "timesEntered": times, "maxTimeMS": 90_000 },
        );
        held
    }
}

impl Drop for HeldCommits {
    fn drop(&mut self) {
        (self.0).admin(doc! { "configureFailPoint": Self::POINT, "mode": "off" });
    }
}

#[test]
#[ignore = "needs a server"]
fn a_transaction_across_shards_that_commits_as_the_copy_starts_comes_once() {
    let server = Server::sharded();
    let (table, job) = (server.create_sharded(None, "_id"), Job::new());
    let with = |ids: Range<i32>, n: i32| ids.map(move |id| doc! { "_id": id, "n": n });
    let among = |ids: Range<i32>| doc! { "_id": { "$in": Vec::from_iter(ids) } };
    // Each range of 12 has documents in both shards.
    let transact = |deleted, updated, inserted, n: i32| {
        let (theirs, set) = (&table.theirs, doc! { "$set": { "n": n } });
        let session = &mut wait(server.database.client().start_session());
        wait(session.start_transaction());
        wait(theirs.delete_many(among(deleted)).session(&mut *session));
        wait((theirs.update_many(among(updated), set)).session(&mut *session));
        wait(theirs.insert_many(with(inserted, n)).session(&mut *session));
        wait(session.commit_transaction());
    };
    table.insert(with(0..24, 0));
    let (running, all, on_a) = std::thread::scope(|scope| {
        let held = HeldCommits::after(|| _ = scope.spawn(|| transact(0..12, 12..24, 24..36, 1)));
        // This tells `mongos` of a time after the commit's, for the snapshot.
        table.insert(with(36..48, 1));
        let (running, all) = start(&job, table.ours.changes());
        // Another transaction is after the snapshot, but before that can be read.
        let of_b = held.0.table(table.theirs.name()).theirs;
        let is_on_a = |id: &i32| wait(of_b.find_one(doc! { "_id": *id })).is_none();
        let on_a = (36..48).find(is_on_a).unwrap();
        transact(on_a..on_a + 1, on_a..on_a + 1, on_a..on_a + 1, 2);
        (running, all, on_a)
    });
    table.insert(with(48..49, 3));
    let copies = (12..48).map(|id| (Copy, id, Some(1)));
    let later = [
        (Delete, on_a, None),
        (Insert, on_a, Some(2)),
        (Insert, 48, Some(3)),
    ];
    assert_eq!(next_numbers(&all, 39), Vec::from_iter(copies.chain(later)));
    stop(running);
}

/// A fail point takes each snapshot away, so that runs end in each stage and each type of `_id`.
#[test]
#[ignore = "needs a server"]
fn a_copy_goes_on_when_its_snapshots_are_lost() {
    let server = Server::replica_set();
    let collated = doc! { "collation": { "locale": "en", "strength": 2 } };
    let (table, job, mut mirror) = (server.create(collated), Job::new(), Mirror::default());
    fill(&table);
    for round in 0..24 {
        server.fail("find", doc! { "times": 1 }, doc! { "errorCode": 239 });
        mirror.run_briefly(&job, table.ours.changes(), 2 + round as usize % 5);
        stir(&table, round);
    }
    server.mend();
    mirror.run_to_the_end(&job, table.ours.changes(), &table);
}
