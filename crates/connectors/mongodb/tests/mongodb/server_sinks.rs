use rainband_conformance::Given;
use rainband_core::Time;
use rainband_mongodb::bson::{Bson, DateTime, Document, doc};
use rainband_mongodb::driver::IndexModel;
use rainband_mongodb::driver::options::IndexOptions;
use rainband_rig::wait_for;
use rainband_services::mongodb as servers;
use serde::{Deserialize, Serialize};

use crate::support::{Job, Server, Table, assert_has, wait};

#[derive(Clone, Serialize, Deserialize)]
struct Reading {
    _id: u64,
    at: Time,
    note: String,
}

fn numbered(ids: impl IntoIterator<Item = i32>) -> Vec<Document> {
    ids.into_iter().map(|id| doc! { "_id": id }).collect()
}

fn refused_ids(job: &Job) -> Vec<u64> {
    let id = |letter: &rainband_core::DeadLetter| letter.content["_id"].as_u64().unwrap();
    let mut ids: Vec<_> = job.letters().iter().map(id).collect();
    ids.sort();
    ids
}

#[test]
#[ignore = "needs a server"]
fn what_the_server_will_never_take_is_a_dead_letter() {
    let validator = doc! { "validator": { "note": { "$ne": "invalid" } } };
    let (table, job) = (Server::replica_set().create(validator), Job::new());
    let huge = "x".repeat(16 << 20);
    let notes = [
        (1, "a"),
        (1, "again"),
        (2, "invalid"),
        (3, &huge),
        (u64::MAX, "b"),
        (4, "c"),
    ];
    let readings = notes.map(|(_id, note)| Reading {
        _id,
        at: Time(7),
        note: note.into(),
    });
    job.write(&readings, table.ours.insert()).unwrap();
    let stored = |id: i64, note| doc! { "_id": id, "at": DateTime::from_millis(7), "note": note };
    assert_eq!(table.all(), [stored(1, "a"), stored(4, "c")]);
    assert_eq!(refused_ids(&job), [1, 2, 3, u64::MAX]);
    let causes = [
        "16 MiB",
        "18446744073709551615",
        "duplicate key",
        "failed validation",
    ];
    for (letter, cause) in job.letters().iter().zip(causes) {
        assert_has(&letter.cause, cause);
    }
}

#[test]
#[ignore = "needs a server"]
fn documents_that_no_index_or_command_can_hold_are_dead_letters() {
    let (table, job) = (Server::replica_set().create(doc! {}), Job::new());
    wait(
        table.theirs.create_index(
            IndexModel::builder()
                .keys(doc! { "at": "2dsphere" })
                .build(),
        ),
    );
    let nested = |depth| (0..depth).fold(doc! {}, |inner, _| doc! { "in": inner });
    let documents = [
        doc! { "_id": 1 },
        doc! { "_id": [2] },
        doc! { "_id": 3, "at": [500, 500] },
        doc! { "_id": { "$ne": 4 } },
        doc! { "_id": 5, "deep": nested(185) },
        doc! { "_id": 5, "deep": nested(250) },
        doc! { "_id": 6 },
    ];
    let summary = job.write(&documents, table.ours.upsert()).unwrap();
    assert_eq!(table.all(), numbered([1, 6]));
    assert_eq!(summary.dead_letters(), 5);
}

#[test]
#[ignore = "needs a server"]
fn many_refusals_cost_in_proportion() {
    let server = Server::replica_set();
    let validator = doc! { "validator": { "_id": { "$not": { "$mod": [97, 0] } } } };
    let (table, job) = (server.create(validator), Job::new());
    let bytes_in = || {
        let status = server.admin(doc! { "serverStatus": 1 });
        (status.get_document("network").unwrap().get_i64("bytesIn")).unwrap()
    };
    let before = bytes_in();
    job.write(&numbered(0..15_000), table.ours.insert())
        .unwrap();
    // To send the rest again after each would take 20 MB.
    assert!(bytes_in() - before < 4 << 20, "{}", bytes_in() - before);
    assert_eq!(table.all(), numbered((0..15_000).filter(|id| id % 97 != 0)));
    assert_eq!(refused_ids(&job), Vec::from_iter((0..15_000).step_by(97)));
}

#[test]
#[ignore = "needs a server"]
fn taken_ids_are_found_many_at_a_time() {
    let server = Server::replica_set();
    let validator = doc! { "validator": { "round": { "$ne": "invalid" } } };
    let (table, job) = (server.create(validator), Job::new());
    let in_round = |id: i32, round: &str| doc! { "_id": id, "round": round };
    table.insert((0..5000).step_by(2).map(|id| in_round(id, "before")));
    let mut documents = vec![in_round(0, "first"), in_round(1, "invalid")];
    documents.extend((0..5000).flat_map(|id| [in_round(id, "first"), in_round(id, "second")]));
    let started = || {
        let status = server.admin(doc! { "serverStatus": 1 });
        (status
            .get_document("transactions")
            .unwrap()
            .get_i64("totalStarted"))
        .unwrap()
    };
    let before = started();
    job.write(&documents, table.ours.insert()).unwrap();
    assert!(started() - before < 40, "{}", started() - before);
    let kept = (0..5000).map(|id| in_round(id, ["before", "first"][id as usize % 2]));
    assert_eq!(table.all(), Vec::from_iter(kept));
    assert_eq!(job.letters().len(), 2 + 7500);
}

#[test]
#[ignore = "needs a server"]
fn a_commit_that_is_cut_short_goes_on_in_the_next_run() {
    let server = Server::replica_set();
    let validator = doc! { "validator": { "_id": { "$nin": [10, 20, 30, 40] } } };
    let (table, job) = (server.create(validator), Job::new());
    let documents = numbered(0..50);
    let unauthorized = doc! { "errorCode": 13 };
    server.fail("commitTransaction", doc! { "skip": 3 }, unauthorized);
    let cut_short = job.write(&documents, table.ours.insert());
    server.mend();
    assert_has(cut_short.unwrap_err(), "Unauthorized");
    assert!((15..50).contains(&table.all().len()));
    let fresh = Job::new().write(&documents, table.ours.insert());
    assert_has(fresh.unwrap_err(), "output from other state");

    job.write(&documents, table.ours.insert()).unwrap();
    assert_eq!(
        table.all(),
        numbered((0..50).filter(|id| id % 10 != 0 || *id == 0))
    );
    assert_eq!(refused_ids(&job), [10, 20, 30, 40]);
    let heads = server.table("rainband_heads").theirs;
    let left = heads.count_documents(doc! { "of.collection": table.theirs.name() });
    assert_eq!(wait(left), 0);
}

#[test]
#[ignore = "needs a server"]
fn a_commit_whose_result_is_unknown_happens_once() {
    let server = Server::replica_set();
    let made = doc! { "writeConcernError": { "code": 64, "errmsg": "timed out" } };
    for how in [made, doc! { "closeConnection": true }] {
        let (table, job) = (server.create(doc! {}), Job::new());
        server.fail("commitTransaction", doc! { "times": 2 }, how);
        let written = job.write(&[doc! { "n": 1 }], table.ours.insert());
        server.mend();
        written.unwrap();
        assert_eq!((table.all().len(), job.letters()), (1, vec![]));
    }
}

#[test]
#[ignore = "needs a server"]
fn the_transaction_of_a_dead_process_is_ended_and_not_waited_for() {
    let server = Server::replica_set();
    let (table, job) = (server.create(doc! {}), Job::new());
    job.write(&numbered(0..1), table.ours.insert()).unwrap();
    let heads = server.table("rainband_heads").theirs;
    let own = |role| doc! { "_id.collection": table.theirs.name(), "_id.role": role };
    let mut dead = wait(server.database.client().start_session());
    wait(heads.update_one(own("session"), doc! { "$set": { "session": dead.id() } }));
    wait(dead.start_transaction());
    let lock = heads.update_one(own("head"), doc! { "$inc": { "transaction": 1 } });
    wait(lock.session(&mut dead));
    let expired = || {
        let status = server.admin(doc! { "serverStatus": 1 });
        let metrics = status.get_document("metrics").unwrap();
        let reaper = metrics.get_document("abortExpiredTransactions").unwrap();
        reaper.get("successfulKills").cloned()
    };
    let before = expired();
    job.write(&numbered(0..2), table.ours.insert()).unwrap();
    assert_eq!((table.all(), expired()), (numbered(0..2), before));
}

#[test]
#[ignore = "needs a server"]
fn a_commit_may_be_larger_than_any_command() {
    let (table, job) = (Server::replica_set().create(doc! {}), Job::new());
    let sizes = [(16 << 20) - 100, 3 << 20, 3 << 20, 10];
    let documents: Vec<_> = ((0..).zip(sizes))
        .map(|(id, size): (i32, _)| doc! { "_id": id, "text": "x".repeat(size) })
        .collect();
    job.write(&documents, table.ours.upsert()).unwrap();
    assert!(table.all() == documents && job.letters().is_empty());
}

#[test]
#[ignore = "needs a server"]
fn a_dropped_collection_takes_its_heads_along() {
    let (table, job) = (Server::replica_set().create(doc! {}), Job::new());
    let sink = || table.ours.clone().create_if_missing().insert();
    job.write(&numbered(0..1), sink()).unwrap();
    wait(table.theirs.drop());
    let old_state = job.write(&numbered(0..2), sink());
    assert_has(old_state.unwrap_err(), "it no longer has transaction");
    Job::new().write(&numbered(0..2), sink()).unwrap();
    assert_eq!(table.all(), numbered(0..2));
}

fn upserts_and_deletes_apply_in_order(table: &Table) {
    let version = |n: i32| (n % 7 != 0).then(|| doc! { "n": n });
    let changes: Vec<_> = (0..1000).map(|n| (n % 100, version(n))).collect();
    Job::new()
        .write(&changes, table.ours.upsert_or_delete())
        .unwrap();
    let last = (900..1000).filter(|&n| version(n).is_some());
    let expected = last.map(|n| doc! { "_id": n % 100, "n": n });
    assert_eq!(table.all(), Vec::from_iter(expected));
}

#[test]
#[ignore = "needs a server"]
fn upserts_and_deletes_apply_in_order_everywhere() {
    let server = Server::replica_set();
    upserts_and_deletes_apply_in_order(&server.create(doc! {}));
    upserts_and_deletes_apply_in_order(&server.create(doc! { "collation": { "locale": "en" } }));
    upserts_and_deletes_apply_in_order(&Server::sharded().create_sharded(None, "_id"));
}

#[test]
#[ignore = "needs a server"]
fn a_unique_value_passes_from_one_document_to_another() {
    let (table, job) = (Server::replica_set().create(doc! {}), Job::new());
    let unique = IndexOptions::builder().unique(true).build();
    let index = IndexModel::builder()
        .keys(doc! { "seat": 1 })
        .options(unique);
    wait(table.theirs.create_index(index.build()));
    let seat = |id: i32, seat: &str| doc! { "_id": id, "seat": seat };
    table.insert([seat(1, "x")]);
    let moves = [seat(1, "y"), seat(2, "x"), seat(1, "z"), seat(3, "z")];
    job.write(&moves, table.ours.upsert()).unwrap();
    assert_eq!(table.all(), [seat(1, "z"), seat(2, "x")]);
    assert_eq!(refused_ids(&job), [3]);
}

#[test]
#[ignore = "needs a server"]
fn a_key_or_a_document_is_never_an_operator() {
    let (table, job) = (Server::replica_set().create(doc! {}), Job::new());
    let bystander = doc! { "_id": 1, "key": "kept" };
    table.insert([bystander.clone()]);
    let documents = [
        doc! { "_id": 2, "key": { "$ne": 0 }, "value": { "$inc": 1 } },
        doc! { "$set": { "gone": true }, "key": "kept" },
        doc! { "_id": 3 },
    ];
    job.write(&documents, table.ours.upsert_by(["key"]))
        .unwrap();
    let causes: Vec<_> = job.letters().into_iter().map(|l| l.cause).collect();
    assert_eq!(
        causes,
        [
            "its field `$set` would be taken for an operator",
            "it has no field `key`"
        ]
    );

    let job = Job::new();
    let t = job.topology();
    let deletes = Given::of([(Bson::from(doc! { "$ne": 0 }), None::<Document>)]);
    t.source("given", deletes)
        .sink("deletes", table.ours.upsert_or_delete());
    t.run().unwrap();
    assert_eq!(table.all(), [bystander, documents[0].clone()]);
}

#[test]
#[ignore = "needs a server"]
fn shards_refuse_only_what_is_wrong_and_pass_documents_between_them() {
    let server = Server::sharded();
    let (table, job) = (server.create_sharded(None, "_id"), Job::new());
    table.insert(numbered((0..300).step_by(30)));
    job.write(&numbered(0..300), table.ours.insert()).unwrap();
    assert_eq!(table.all(), numbered(0..300));
    assert_eq!(refused_ids(&job), Vec::from_iter((0..300).step_by(30)));

    let (table, job) = (server.create_sharded(None, "region"), Job::new());
    let placed = |n: i32| doc! { "_id": n % 8, "region": n };
    let moves: Vec<_> = (0..16).map(placed).collect();
    for written in [8, 16] {
        job.write(&moves[..written], table.ours.upsert()).unwrap();
    }
    assert_eq!((table.all(), job.letters()), (moves[8..].to_vec(), vec![]));
}

/// The source follows one sharded collection, and the sink inserts into another.
#[test]
#[ignore = "needs a server"]
fn a_stream_between_shards_goes_on_through_the_loss_of_a_primary() {
    let server = Server::sharded();
    let [from, to] = [(); 2].map(|()| server.create_sharded(None, "_id"));
    let job = Job::new();
    let t = job.topology();
    (t.source("from", from.ours.changes::<i32, Document>()))
        .map("numbers", |change| doc! { "n": change.id })
        .sink("to", to.ours.insert());
    from.insert(numbered(0..20_000));
    let running = t.start().unwrap();
    let count = || wait(to.theirs.count_documents(doc! {}));
    from.insert(numbered(20_000..30_000));
    wait_for("the first commit", || count() > 0);
    servers::kill_primary().unwrap();
    from.insert(numbered(30_000..31_000));
    wait_for("all documents", || count() >= 31_000);
    crate::support::stop(running);
    servers::revive().unwrap();
    let found: Vec<Document> = to.sorted(doc! { "n": 1 });
    assert!(
        found
            .iter()
            .map(|found| found.get_i32("n").unwrap())
            .eq(0..31_000)
    );
    assert_eq!(job.letters(), []);
}
