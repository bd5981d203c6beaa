//! A wrong set-up ends the run with its cause.

use serde::{Deserialize, Serialize};

use crate::rig::*;

on_both!(
    a_wrong_table_column_or_key_fails_before_any_input,
    a_type_that_does_not_suit_the_columns_is_named_as_the_cause,
    fresh_state_is_refused_until_the_table_is_emptied,
    a_database_that_has_gone_back_is_refused_until_it_is_adopted,
    two_sinks_can_share_a_table,
);

fn a_wrong_table_column_or_key_fails_before_any_input(rig: &Rig) {
    rig.run("CREATE TABLE t (a INTEGER, b INTEGER)");
    let (db, none) = (rig.database(), [(0, 0); 0]);
    let name = rig.either("SQLite in ", "PostgreSQL at 127.0.0.1:");
    assert_fails(
        rig.write(none, db.insert("absent", ["a", "b"])),
        &["`sink`", name, "absent"],
    );
    assert_fails(
        rig.write(none, db.insert("t", ["a", "typo"])),
        &["column", "typo"],
    );
    assert_fails(
        rig.write(none, db.upsert("t", ["a"], ["b"])),
        &["ON CONFLICT"],
    );
    assert_fails(
        rig.write(none, db.upsert("t", ["a"], ["a"])),
        &["`a` is named twice"],
    );

    let t = rig.topology();
    given(&t, [0; 0])
        .key_by(|n| n)
        .look_up::<u8>("find", db.look_up("t", ["a"], ["typo"]));
    assert_fails(run(t), &["`find`", "typo"]);
}

fn a_type_that_does_not_suit_the_columns_is_named_as_the_cause(rig: &Rig) {
    #[derive(Clone, Serialize, Deserialize)]
    struct Misnamed {
        a: u8,
        bee: u8,
    }
    rig.run("CREATE TABLE t (a INTEGER, b INTEGER)");
    let db = rig.database();
    let t = rig.topology();
    t.reject_limit(0.9);
    given(&t, vec![Misnamed { a: 1, bee: 2 }; 10]).sink("sink", db.insert("t", ["a", "b"]));
    assert_fails(
        run(t),
        &["wrong set-up", "no field or member for the column `b`"],
    );

    rig.run("INSERT INTO t VALUES (1, 2)");
    let t = rig.topology();
    t.state_in_memory();
    given(&t, [2])
        .key_by(|b| b)
        .look_up::<Misnamed>("find", db.look_up("t", ["b"], ["a"]));
    assert_fails(run(t), &["no column is named for the field `bee`"]);
}

fn fresh_state_is_refused_until_the_table_is_emptied(rig: &Rig) {
    let db = rig
        .database()
        .set_up("CREATE TABLE IF NOT EXISTS t (a INTEGER)");
    let write = || rig.write([1], db.insert("t", ["a"]));
    write().unwrap();
    rig.forget_state();
    assert_fails(write(), &["output from other state"]);
    rig.run("DELETE FROM t");
    write().unwrap();
    assert_eq!(rig.select("SELECT * FROM t"), ["1"]);
}

fn a_database_that_has_gone_back_is_refused_until_it_is_adopted(rig: &Rig) {
    rig.run("CREATE TABLE t (a INTEGER)");
    let write = |count| rig.write(0..count, rig.database().insert("t", ["a"]));
    write(1).unwrap();
    rig.run("CREATE TABLE backup AS SELECT * FROM rainband_heads");
    write(2).unwrap();
    rig.run("DELETE FROM rainband_heads; INSERT INTO rainband_heads SELECT * FROM backup; DELETE FROM t WHERE a = 1");
    assert_fails(write(3), &["no longer has transaction", "adopt"]);

    let t = rig.topology();
    given(&t, 0..3)
        .sink("sink", rig.database().insert("t", ["a"]))
        .adopt();
    run(t).unwrap();
    write(4).unwrap();
    assert_eq!(rig.select("SELECT * FROM t ORDER BY 1"), ["0", "2", "3"]);
}

fn two_sinks_can_share_a_table(rig: &Rig) {
    rig.run("CREATE TABLE t (a INTEGER)");
    for count in [2, 3] {
        let (t, db) = (rig.topology(), rig.database().connections(1));
        let numbers = given(&t, 0..count);
        numbers.sink("one", db.insert("t", ["a"]));
        numbers
            .map("tens", |n| n + 10)
            .shuffle()
            .sink("other", db.insert("t", ["a"]))
            .parallelism(3);
        run(t).unwrap();
    }
    assert_eq!(
        rig.select("SELECT * FROM t ORDER BY 1"),
        ["0", "1", "2", "10", "11", "12"]
    );
}

#[test]
fn a_wrong_path_leaves_no_empty_database_behind() {
    let rig = Rig::new(Kind::Sqlite);
    assert_fails(
        rig.write([1], rig.database().insert("t", ["a"])),
        &["no such file", "set_up"],
    );
    assert!(!rig.file.exists());
    std::fs::write(
        &rig.file,
        "This is no database, but it is long enough to be read as one.",
    )
    .unwrap();
    assert_fails(
        rig.write([1], rig.database().insert("t", ["a"])),
        &["not a database"],
    );
}
