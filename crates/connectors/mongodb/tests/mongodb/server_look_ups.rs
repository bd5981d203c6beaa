use rainband_conformance::Given;
use rainband_core::aggregate::count;
use rainband_core::{Failure, Lookup, Time};
use rainband_mongodb::bson::{Bson, DateTime, Document, Regex, doc};
use serde::{Deserialize, Serialize};

use crate::support::{Job, Server, assert_has};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Named {
    name: String,
}

fn named(name: &str) -> Option<Named> {
    Some(Named { name: name.into() })
}

#[test]
#[ignore = "needs a server"]
fn keys_find_their_documents_whatever_the_type_of_a_number() {
    let table = Server::replica_set().create(doc! {});
    table.insert([
        doc! { "_id": 1, "name": "int" },
        doc! { "_id": 2.0, "name": "double" },
        doc! { "_id": 3i64, "name": 3 },
    ]);
    let job = Job::new();
    let t = job.topology();
    let keys = t.source("keys", Given::of([1u64, 2, 3, 4, u64::MAX]));
    let found = (keys
        .fields(|key| key)
        .look_up("names", table.ours.look_up()))
    .collect("all");
    t.run().unwrap();
    let mut found: Vec<(u64, Option<Named>)> = found.take();
    found.sort_by_key(|(key, _)| *key);
    assert_eq!(found, [(1, named("int")), (2, named("double")), (4, None)]);
    let mut refused: Vec<_> = job.letters().iter().map(|l| l.content.as_u64()).collect();
    refused.sort();
    assert_eq!(refused, [Some(3), Some(u64::MAX)]);
}

#[test]
#[ignore = "needs a server"]
fn a_path_finds_documents_through_arrays_and_shards() {
    let table = Server::sharded().create_sharded(None, "_id");
    table.insert([
        doc! { "name": "ann", "mail": { "to": "a" } },
        doc! { "name": "bo", "mail": [{ "to": ["b", "b"] }, { "to": "shared" }] },
        doc! { "name": "cy", "mail": { "to": "shared" } },
    ]);
    let finder = table.ours.look_up_by("mail.to");
    let keys = ["b", "nobody", "a"].map(String::from);
    assert_eq!(
        finder.look_up(&keys),
        Ok(vec![named("bo"), None, named("ann")])
    );
    let Err(Failure::Reject(cause)) = finder.look_up(&["shared".into()]) else {
        panic!("one of two documents was chosen");
    };
    assert_has(cause, "several documents");
}

/// Any BSON, as a key.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Any(Bson);

impl Eq for Any {}

impl std::hash::Hash for Any {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

#[test]
#[ignore = "needs a server"]
fn a_key_is_never_an_operator_or_a_pattern() {
    let table = Server::replica_set().create(doc! {});
    table.insert([
        doc! { "name": "plain", "key": "text" },
        doc! { "name": "odd", "key": { "$ne": 1 } },
        doc! { "name": "without" },
    ]);
    let pattern = Bson::RegularExpression(Regex {
        pattern: ".*".try_into().unwrap(),
        options: "".try_into().unwrap(),
    });
    let keys = [
        doc! { "$ne": 1 }.into(),
        doc! { "$ne": 2 }.into(),
        pattern,
        Bson::Null,
        "text".into(),
    ];
    let found = table.ours.look_up_by("key").look_up(&keys.map(Any));
    assert_eq!(
        found,
        Ok(vec![named("odd"), None, None, None, named("plain")])
    );
}

#[test]
#[ignore = "needs a server"]
fn a_store_has_plain_documents_that_a_later_run_goes_on_from() {
    let (table, job) = (Server::replica_set().create(doc! {}), Job::new());
    let visits = [("a", 5), ("$b", 5), ("a", 5)].map(|(page, at)| (page.to_owned(), Time(at)));
    for seen in [2, 3] {
        let t = job.topology();
        (t.source("visits", Given::of(visits[..seen].to_vec()))
            .fields(|visit| visit))
        .persistent_aggregate_in("counts", count(), table.ours.aggregates());
        t.run().unwrap();
    }
    let stored = |page: &str, value: i64| -> Document {
        doc! { "_id": { "0": page, "1": DateTime::from_millis(5) }, "value": value }
    };
    assert_eq!(table.all(), [stored("$b", 1), stored("a", 2)]);
}
