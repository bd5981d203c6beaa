//! Log-in, TLS, and what only PostgreSQL has.

use std::io::{Read, Write};

use rainband_core::Time;
use rainband_kit::Secret;
use rainband_services::Certificates;
use rainband_services::postgres::{PASSWORD, PORT};
use rainband_sql::Database;
use serde_json::json;

use crate::rig::*;

on_postgres!(
    a_wrong_address_or_password_fails_at_start_and_is_not_shown,
    the_password_can_come_from_a_file_of_either_kind,
    tls_is_used_and_checked_as_the_mode_says,
    a_client_certificate_logs_in,
    text_is_read_by_each_columns_own_type,
    row_level_security_refuses_rows_and_needs_no_copy,
    binary_copy_gives_way_to_text_with_the_same_result,
    the_pool_is_bounded,
    a_table_that_is_away_shows_as_trouble_and_work_resumes,
);

/// Stores a row that says whether its connection had TLS.
fn uses_tls(rig: &Rig, database: Database) -> Result<bool, String> {
    rig.run(
        "CREATE TABLE IF NOT EXISTS t (a INTEGER, tls BOOLEAN);
         CREATE OR REPLACE FUNCTION has_tls() RETURNS boolean LANGUAGE sql
         AS 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
         ALTER TABLE t ALTER tls SET DEFAULT has_tls(); DELETE FROM t",
    );
    let written = rig.write([1], database.insert(&format!("{}.t", rig.name), ["a"]));
    rig.forget_state();
    written.map(|()| rig.select("SELECT tls FROM t") == ["t"])
}

fn url(user: &str, host: &str, query: &str) -> Database {
    rainband_sql::postgres(format!("postgres://{user}@{host}:{PORT}/postgres?{query}"))
}

fn file(path: std::path::PathBuf) -> String {
    path.display().to_string()
}

fn a_wrong_address_or_password_fails_at_start_and_is_not_shown(rig: &Rig) {
    let error = uses_tls(rig, url("rainband:hunter2", "127.0.0.1", "")).unwrap_err();
    assert!(
        error.contains("password authentication failed") && !error.contains("hunter2"),
        "{error}"
    );

    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let error = uses_tls(
        rig,
        rainband_sql::postgres(format!("postgres://me:hunter2@{closed}/db")),
    )
    .unwrap_err();
    assert!(
        error.contains(&format!("{closed}/db")) && error.contains("refused"),
        "{error}"
    );
    assert!(!error.contains("hunter2"), "{error}");
}

fn the_password_can_come_from_a_file_of_either_kind(rig: &Rig) {
    std::fs::write(rig.path("secret"), format!("{PASSWORD}\n")).unwrap();
    let database = url("rainband", "127.0.0.1", "").password(Secret::file(rig.path("secret")));
    uses_tls(rig, database).unwrap();

    let lines = format!("other:*:*:*:wrong\r\n127.0.0.1:{PORT}:*:rainband:{PASSWORD}\r\n");
    std::fs::write(rig.path("pgpass"), lines).unwrap();
    let query = format!("passfile={}", file(rig.path("pgpass")));
    uses_tls(rig, url("rainband", "127.0.0.1", &query)).unwrap();
}

fn tls_is_used_and_checked_as_the_mode_says(rig: &Rig) {
    let [ca, stranger] = ["ca", "stranger"].map(|name| file(Certificates::certificate(name)));
    let with = |host, query: &str| uses_tls(rig, url(&format!("rainband:{PASSWORD}"), host, query));
    assert_eq!(with("127.0.0.1", ""), Ok(true));
    assert_eq!(with("127.0.0.1", "sslmode=disable"), Ok(false));
    assert_eq!(
        with("127.0.0.1", "sslmode=require&channel_binding=require"),
        Ok(true)
    );
    assert_eq!(
        with("127.0.0.1", &format!("sslmode=verify-ca&sslrootcert={ca}")),
        Ok(true)
    );
    let full = format!("sslmode=verify-full&sslrootcert={ca}");
    assert_eq!(with("localhost", &full), Ok(true));
    assert_fails(with("127.0.0.1", &full).map(drop), &["not valid for name"]);
    let untrusted = with(
        "localhost",
        &format!("sslmode=require&sslrootcert={stranger}"),
    );
    assert_fails(untrusted.map(drop), &["UnknownIssuer"]);
    assert_fails(
        with("localhost", "sslrootcert=absent.crt").map(drop),
        &["absent.crt"],
    );
}

fn a_client_certificate_logs_in(rig: &Rig) {
    rig.run("DO $$ BEGIN CREATE ROLE certified LOGIN SUPERUSER; EXCEPTION WHEN duplicate_object THEN END $$");
    let (certificate, key) = (
        Certificates::certificate("client"),
        Certificates::key("client"),
    );
    let query = format!("sslcert={}&sslkey={}", file(certificate), file(key));
    assert_eq!(
        uses_tls(rig, url("certified", "127.0.0.1", &query)),
        Ok(true)
    );
    assert_fails(
        uses_tls(rig, url("certified", "127.0.0.1", "")).map(drop),
        &["certificate"],
    );
}

fn text_is_read_by_each_columns_own_type(rig: &Rig) {
    rig.run(
        "CREATE TYPE mood AS ENUM ('fine'); CREATE DOMAIN code AS varchar(2);
         CREATE TABLE t (id uuid PRIMARY KEY, m mood, price numeric(30, 2), ip inet, c code, day date)",
    );
    let id = |n| format!("00000000-0000-0000-0000-00000000000{n}");
    let row = |n, mood: &str, code: &str| {
        [
            &id(n),
            mood,
            "12345678901234567890.5",
            "::1",
            code,
            "2027-01-04",
        ]
        .map(String::from)
    };
    let values = ["m", "price", "ip", "c", "day"];
    let rows = [
        row(1, "fine", "ab"),
        row(2, "bad", "ab"),
        row(3, "fine", "abc"),
    ];
    rig.write(rows, rig.database().upsert("t", ["id"], values))
        .unwrap();
    assert_eq!(rig.letters().len(), 2);

    let t = rig.topology();
    t.state_in_memory();
    let found = given(&t, ["no uuid".into(), id(1)])
        .key_by(|id| id)
        .look_up::<[String; 5]>("find", rig.database().look_up("t", ["id"], values))
        .collect("found");
    run(t).unwrap();
    let expected = [
        "fine",
        "12345678901234567890.50",
        "::1/128",
        "ab",
        "2027-01-04",
    ]
    .map(String::from);
    assert_eq!(found.take(), [(id(1), Some(expected))]);
    assert_eq!(rig.letters()[2].content, "no uuid");
}

fn row_level_security_refuses_rows_and_needs_no_copy(rig: &Rig) {
    let name = &rig.name;
    rig.run(&format!(
        "CREATE ROLE {name} LOGIN PASSWORD 'p'; GRANT USAGE ON SCHEMA {name} TO {name};
         CREATE TABLE t (a INTEGER); GRANT INSERT ON t TO {name};
         ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t WITH CHECK (a <> 7)"
    ));
    let write = || {
        rig.write(
            0..300,
            url(&format!("{name}:p"), "127.0.0.1", "").insert(&format!("{name}.t"), ["a"]),
        )
    };
    let error = write().unwrap_err();
    rig.run(
        error
            .split('`')
            .find(|part| part.starts_with("CREATE"))
            .expect(&error),
    );
    rig.run(&format!(
        "GRANT SELECT, INSERT, UPDATE ON rainband_heads TO {name}"
    ));
    write().unwrap();
    assert_eq!(rig.select("SELECT count(*) FROM t"), ["299"]);
    assert_eq!(rig.letters()[0].content["a"], 7);
}

fn binary_copy_gives_way_to_text_with_the_same_result(rig: &Rig) {
    rig.run("CREATE TABLE t (n int8, small int2, b bool, x float8, at timestamptz, s varchar(2), j json)");
    // A float in an integer column has to go as text, and one number is too large.
    let small = |n: i64| match n {
        300 => json!(300.0),
        900 => json!(40_000),
        _ => json!(n),
    };
    let row = |n| {
        (
            n,
            small(n),
            true,
            -0.5,
            Time(-1),
            "雨\t".to_string(),
            vec![None, Some(1)],
        )
    };
    let sink = rig
        .database()
        .insert("t", ["n", "small", "b", "x", "at", "s", "j"]);
    rig.write((0..2000).map(row), sink).unwrap();
    let forms = "SELECT n = small, b, x, at AT TIME ZONE 'UTC', s, j::text, count(*) FROM t GROUP BY 1, 2, 3, 4, 5, 6";
    assert_eq!(
        rig.select(forms),
        ["t|t|-0.5|1969-12-31 23:59:59.999|雨\t|[null,1]|1999"]
    );
    assert_eq!(rig.letters()[0].content["n"], 900);
}

fn the_pool_is_bounded(rig: &Rig) {
    rig.run("CREATE TABLE t (a INTEGER, backend INTEGER DEFAULT pg_backend_pid())");
    let t = rig.topology();
    let sink = rig.database().connections(2).insert("t", ["a"]);
    given(&t, 0..5000)
        .key_by(|n| n)
        .sink("sink", sink)
        .parallelism(16);
    run(t).unwrap();
    assert_eq!(
        rig.select("SELECT count(*), count(DISTINCT backend) <= 2 FROM t"),
        ["5000|t"]
    );
}

fn a_table_that_is_away_shows_as_trouble_and_work_resumes(rig: &Rig) {
    rig.run("CREATE TABLE t (a INTEGER)");
    let (t, db) = (
        rig.topology(),
        Db::at(rig.kind, rig.directory.path(), &rig.name),
    );
    given(&t, [1])
        .peek("take away", move |_| db.run("ALTER TABLE t RENAME TO away"))
        .sink("sink", rig.database().insert("t", ["a"]));
    let mut troubles = Vec::new();
    let mend = |control: &rainband_core::Control| {
        if troubles.is_empty()
            && let Some(trouble) = control.summary().transactions.unwrap().trouble
        {
            troubles.push(trouble);
            rig.run("ALTER TABLE away RENAME TO t");
        }
    };
    t.start().unwrap().wait_with(mend).unwrap();
    assert!(troubles[0].contains("\"t\" does not exist"), "{troubles:?}");
    assert_eq!(rig.select("SELECT * FROM t"), ["1"]);
}

#[test]
fn a_server_that_freezes_is_given_up_on() {
    let socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap();
    // It takes one log-in. After that only its kernel answers.
    let frozen = std::thread::spawn(move || {
        let (mut first, _) = socket.accept().unwrap();
        first.read_exact(&mut [0; 8]).unwrap();
        _ = first.write_all(b"R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I");
        (socket, first)
    });
    let url = format!("postgres://me:p@{address}/db?sslmode=disable&connect_timeout=1");
    let sink = rainband_sql::postgres(url).insert("t", ["a"]);
    assert_fails(
        Rig::new(Kind::Sqlite).write([1], sink),
        &["has not answered in 2s"],
    );
    frozen.join().unwrap();
}
