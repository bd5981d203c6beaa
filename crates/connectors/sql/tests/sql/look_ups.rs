//! Look-ups, and aggregates that live in a table.

use std::collections::BTreeSet;

use rainband_core::aggregate::{count, distinct, max, mean};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::rig::*;

on_both!(
    a_view_is_looked_up_by_several_columns,
    a_row_that_cannot_answer_rejects_only_its_own_key,
    a_dynamic_value_gets_the_columns_by_name,
    aggregates_are_plain_columns_and_go_on_from_them,
    no_aggregate_is_made_from_a_database_that_has_gone_back,
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Owner {
    name: String,
    age: Option<u8>,
}

const OWNERS: &str = "CREATE TABLE owners (site TEXT, id INTEGER, name TEXT, age INTEGER);
    INSERT INTO owners VALUES ('a', 1, 'one', 30), ('a', 2, 'two', NULL), ('b', 1, 'uno', 40),
        ('c', 3, NULL, 1), ('c', 4, 'old', 300);
    CREATE VIEW known AS SELECT * FROM owners";

fn a_view_is_looked_up_by_several_columns(rig: &Rig) {
    rig.run(OWNERS);
    let t = rig.topology();
    let found = given(
        &t,
        [
            ('b', Some(1)),
            ('a', Some(2)),
            ('b', Some(2)),
            ('a', None),
            ('b', Some(1)),
        ],
    )
    .key_by(|key| key)
    .look_up(
        "owner",
        rig.database()
            .look_up("known", ["site", "id"], ["age", "name"]),
    )
    .parallelism(1)
    .map("owners", |(_, owner): &(_, Option<Owner>)| owner.clone())
    .collect("found");
    run(t).unwrap();
    let owner = |name: &str, age| {
        Some(Owner {
            name: name.into(),
            age,
        })
    };
    assert_eq!(
        found.take(),
        [
            owner("uno", Some(40)),
            owner("two", None),
            None,
            None,
            owner("uno", Some(40))
        ]
    );
}

fn a_row_that_cannot_answer_rejects_only_its_own_key(rig: &Rig) {
    rig.run(OWNERS);
    let t = rig.topology();
    let found = given(&t, 1..=5)
        .key_by(|id| id)
        .look_up::<Owner>(
            "owner",
            rig.database().look_up("owners", ["id"], ["name", "age"]),
        )
        .parallelism(1)
        .map("ids", |(id, _)| *id)
        .collect("found");
    run(t).unwrap();
    assert_eq!(found.take(), [2, 5]);
    let causes = Vec::from_iter(rig.letters().into_iter().map(|letter| letter.cause));
    assert_eq!(causes[0], "several rows of owners have its key");
    assert!(causes[1].starts_with("in the column `name`"), "{causes:?}");
    assert!(causes[2].starts_with("in the column `age`"), "{causes:?}");
}

fn a_dynamic_value_gets_the_columns_by_name(rig: &Rig) {
    rig.run(OWNERS);
    let t = rig.topology();
    let found = given(&t, [2])
        .key_by(|id| id)
        .look_up::<Value>(
            "owner",
            rig.database().look_up("owners", ["id"], ["name", "age"]),
        )
        .collect("found");
    run(t).unwrap();
    assert_eq!(
        found.take(),
        [(2, Some(json!({"name": "two", "age": null})))]
    );
}

fn aggregates_are_plain_columns_and_go_on_from_them(rig: &Rig) {
    rig.run(
        "CREATE TABLE stats (k INTEGER PRIMARY KEY, n DOUBLE PRECISION, top NUMERIC(9, 2), total DOUBLE PRECISION,
         counted BIGINT, seen TEXT)",
    );
    for end in [1000_u64, 3000] {
        let t = rig.topology();
        let stats = (
            count(),
            max(|n: &u64| *n),
            mean(|n: &u64| *n),
            distinct(|n: &u64| n / 2000),
        );
        let store =
            (rig.database()).aggregates("stats", ["k"], ["n", "top", "total", "counted", "seen"]);
        let new_values = given(&t, 0..end)
            .fields_with(|n| n % 500)
            .persistent_aggregate_in("stats", stats, store)
            .cached_keys(10)
            .filter("seven", |(key, _)| *key == 7)
            .collect("new values");
        run(t).unwrap();
        let (_, (n, top, mean, seen)) = new_values.take().pop().unwrap();
        assert_eq!(
            (n, top, mean),
            (end / 500, end - 493, (end - 486) as f64 / 2.0)
        );
        assert_eq!(
            BTreeSet::from_iter(seen),
            BTreeSet::from_iter(0..=end / 2000)
        );
    }
    // A set is stored in no particular order.
    let row = rig.select("SELECT * FROM stats WHERE k = 7").concat();
    assert_eq!(
        row.replace("[1,0]", "[0,1]"),
        format!("7|6|2507{}|7542|6|[0,1]", rig.either("", ".00"))
    );
    assert_eq!(
        rig.select("SELECT count(*), sum(n) FROM stats"),
        ["500|3000"]
    );
}

fn no_aggregate_is_made_from_a_database_that_has_gone_back(rig: &Rig) {
    rig.run("CREATE TABLE t (k INTEGER PRIMARY KEY, n BIGINT)");
    let count_to = |end, fault: &'static str| {
        let (t, db) = (
            rig.topology(),
            Db::at(rig.kind, rig.directory.path(), &rig.name),
        );
        given(&t, 0..end)
            .peek("fault", move |_| db.run(fault))
            .fields_with(|_| 7)
            .persistent_aggregate_in(
                "counts",
                count(),
                rig.database().aggregates("t", ["k"], ["n"]),
            );
        run(t)
    };
    count_to(2, "").unwrap();
    rig.run("CREATE TABLE backup AS SELECT * FROM rainband_heads");
    assert_fails(
        count_to(3, "DELETE FROM rainband_heads; DELETE FROM t"),
        &["has lost what was committed to t"],
    );
    rig.run("INSERT INTO rainband_heads SELECT * FROM backup; INSERT INTO t VALUES (7, 2)");
    count_to(3, "").unwrap();
    assert_eq!(rig.select("SELECT * FROM t"), ["7|3"]);

    rig.run(rig.either("DELETE FROM t", "TRUNCATE t"));
    assert_fails(count_to(4, ""), &["no longer has transaction", "adopt"]);
    rig.forget_state();
    count_to(4, "").unwrap();
    assert_eq!(rig.select("SELECT * FROM t"), ["7|4"]);
}
