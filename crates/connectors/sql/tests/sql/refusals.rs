//! Rows that a database will never take.

use crate::rig::*;

on_both!(
    refused_rows_are_dead_letters_and_the_others_keep_their_order,
    an_upsert_that_is_refused_leaves_the_value_before_it,
    a_deferred_constraint_finds_its_row,
    a_child_may_come_before_its_parent_among_refused_rows,
    a_trigger_can_refuse_a_row,
    tables_that_go_together_lose_only_their_refused_rows,
    a_function_of_a_row_can_fail,
    values_that_cannot_be_stored_are_not_changed_to_fit,
);

fn column(rig: &Rig, name: &str) -> Vec<u64> {
    let letters = rig.letters().into_iter();
    letters
        .map(|letter| letter.content[name].as_u64().unwrap())
        .collect()
}

fn tables_that_go_together_lose_only_their_refused_rows(rig: &Rig) {
    rig.run("CREATE TABLE t (n INTEGER PRIMARY KEY CHECK (n <> 7))");
    rig.run("CREATE TABLE even (n INTEGER REFERENCES t CHECK (n <> 40))");
    let db = rig.database();
    let tables = (db.together())
        .with(db.insert("t", ["n"]), |&n: &u64| Some(n))
        .with(db.insert("even", ["n"]), |&n| (n % 2 == 0).then_some(n));
    rig.write(0..100, tables).unwrap();

    assert_eq!(column(rig, "n"), [7, 40]);
    assert_eq!(rig.select("SELECT sum(n) FROM t"), ["4943"]);
    assert_eq!(rig.select("SELECT sum(n) FROM even"), ["2410"]);
}

fn refused_rows_are_dead_letters_and_the_others_keep_their_order(rig: &Rig) {
    let serial = rig.either("INTEGER PRIMARY KEY", "BIGSERIAL");
    rig.run(&format!("CREATE TABLE t (serial {serial}, n INTEGER CHECK (n % 997 <> 5), u INTEGER UNIQUE NOT NULL)"));
    let unique = |n: u64| match n {
        0 | 4000..4020 => None,
        19_999 => Some(1),
        _ => Some(n),
    };
    let is_bad = |n: &u64| n % 997 == 5 || unique(*n) != Some(*n);
    rig.write(
        (0..20_000).map(|n| (n, unique(n))),
        rig.database().insert("t", ["n", "u"]),
    )
    .unwrap();

    let (bad, good): (Vec<_>, Vec<_>) = (0..20_000).partition(is_bad);
    assert_eq!(column(rig, "n"), bad);
    assert!(
        rig.select("SELECT n FROM t ORDER BY serial")
            == Vec::from_iter(good.iter().map(u64::to_string))
    );
    let cause = rig.letters().pop().unwrap().cause.to_lowercase();
    assert!(cause.contains("unique constraint"), "{cause}");
}

fn an_upsert_that_is_refused_leaves_the_value_before_it(rig: &Rig) {
    rig.run("CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER CHECK (v < 100))");
    let rows = [(Some(1), 1), (Some(1), 2), (Some(2), 3), (Some(1), 100)];
    rig.write(rows, rig.database().upsert("t", ["k"], ["v"]))
        .unwrap();
    assert_eq!(rig.select("SELECT * FROM t ORDER BY k"), ["1|2", "2|3"]);
    assert_eq!(column(rig, "v"), [100]);

    rig.write(
        rows.into_iter().chain([(None, 4)]),
        rig.database().upsert("t", ["k"], ["v"]),
    )
    .unwrap();
    assert_eq!(rig.letters()[1].cause, "its key (k) has a null");
}

fn a_deferred_constraint_finds_its_row(rig: &Rig) {
    rig.run(
        "CREATE TABLE parents (id INTEGER PRIMARY KEY); INSERT INTO parents VALUES (1), (3);
         CREATE TABLE t (parent INTEGER CHECK (parent < 9) REFERENCES parents DEFERRABLE INITIALLY DEFERRED)",
    );
    rig.write([1, 9, 2, 3, 4, 1], rig.database().insert("t", ["parent"]))
        .unwrap();
    assert_eq!(rig.select("SELECT * FROM t ORDER BY 1"), ["1", "1", "3"]);
    assert_eq!(column(rig, "parent"), [9, 2, 4]);
}

fn a_child_may_come_before_its_parent_among_refused_rows(rig: &Rig) {
    rig.run("CREATE TABLE t (id INTEGER PRIMARY KEY CHECK (id <> 9), parent INTEGER REFERENCES t)");
    let chain = [(2, Some(3)), (1, Some(2)), (3, Some(4))];
    let replaced = [(5, Some(4)), (9, None), (5, None)];
    let rest = [(6, Some(9)), (4, None)];
    let rows = [&chain[..], &replaced, &rest].concat();
    rig.write(rows, rig.database().upsert("t", ["id"], ["parent"]))
        .unwrap();
    assert_eq!(
        rig.select("SELECT * FROM t ORDER BY id"),
        ["1|2", "2|3", "3|4", "4|NULL", "5|NULL"]
    );
    assert_eq!(column(rig, "id"), [5, 9, 6]);
}

fn a_trigger_can_refuse_a_row(rig: &Rig) {
    rig.run("CREATE TABLE t (n INTEGER)");
    rig.run(rig.either(
        "CREATE TRIGGER picky BEFORE INSERT ON t WHEN new.n % 4 = 2
         BEGIN SELECT RAISE(ROLLBACK, 'not that one'); END",
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
         AS $$ BEGIN RAISE 'not that one' USING ERRCODE = 'ZZ123'; END $$;
         CREATE TRIGGER picky BEFORE INSERT ON t FOR EACH ROW WHEN (new.n % 4 = 2)
         EXECUTE FUNCTION refuse()",
    ));
    rig.write(0..8, rig.database().insert("t", ["n"])).unwrap();
    assert_eq!(
        rig.select("SELECT * FROM t ORDER BY 1"),
        ["0", "1", "3", "4", "5", "7"]
    );
    assert_eq!(column(rig, "n"), [2, 6]);
    assert_eq!(rig.letters()[0].cause, "not that one");
}

fn values_that_cannot_be_stored_are_not_changed_to_fit(rig: &Rig) {
    rig.run("CREATE TABLE t (n BIGINT, x DOUBLE PRECISION, s VARCHAR(3))");
    let rows = [
        (u64::MAX, 0.0, "a"),
        (1, f64::NAN, "b"),
        (2, 0.0, "long"),
        (3, 0.0, "\0"),
        (4, 0.0, "c"),
    ];
    let rows = rows.map(|(n, x, s)| (n, x, s.to_string()));
    rig.write(rows, rig.database().insert("t", ["n", "x", "s"]))
        .unwrap();
    assert_eq!(
        rig.select("SELECT n FROM t ORDER BY 1"),
        rig.either(&["2", "3", "4"][..], &["1", "4"])
    );
    assert_eq!(rig.letters()[0].content["n"], u64::MAX.to_string());
    assert_eq!(rig.letters().len(), rig.either(2, 3));
}

fn a_function_of_a_row_can_fail(rig: &Rig) {
    rig.run(rig.either(
        "CREATE TABLE t (a TEXT CHECK (date(a) IS NOT NULL))",
        "CREATE TABLE t (a tsquery)",
    ));
    let rows = [rig.either("now", "a & &"), "2027-01-04"].map(String::from);
    rig.write(rows, rig.database().insert("t", ["a"])).unwrap();
    assert_eq!(rig.select("SELECT count(*) FROM t"), ["1"]);
    assert_eq!(rig.letters().len(), 1);
}
