//! The program as a user runs it, and as a crash ends it. `cargo xtask kill` kills it more often.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rainband_services::postgres as server;

/// Each waits for its files to have been quiet.
const KILLS: u32 = 5;
const NAMES: u32 = 5;

type Row = (String, i64, String);

fn program(directory: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_files-to-db"));
    command.current_dir(directory).args(arguments);
    command
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn start(directory: &Path, database: &str) -> Process {
    let mut command = program(directory, &["spool", database, "--state", "state"]);
    Process(command.stderr(Stdio::null()).spawn().unwrap())
}

fn scratch() -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("spool")).unwrap();
    directory
}

fn drop_file(directory: &Path, name: &str, content: &[u8]) {
    let path = directory.join("whole");
    fs::write(&path, content).unwrap();

    fs::rename(path, directory.join("spool").join(name)).unwrap();
}

/// The content of each file that is anywhere in the spool.
fn contents(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let content = |path: std::path::PathBuf| match path.is_dir() {
        true => contents(&path),
        false => Vec::from_iter(fs::read_to_string(path).ok()),
    };
    entries
        .flat_map(content)
        .filter(|text| text.starts_with("file "))
        .collect()
}

fn wait_until(process: &mut Process, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed().as_secs() < 90 && process.0.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn in_sqlite(directory: &Path) -> Vec<Row> {
    let read = || {
        let db = rusqlite::Connection::open(directory.join("db"))?;
        let mut select = db.prepare("SELECT file, line, text FROM records")?;
        select
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()
    };
    read().unwrap_or_default()
}

fn survives_kills(directory: &Path, database: &str, stored: impl Fn() -> Vec<Row>) {
    let kills = std::env::var("RAINBAND_KILLS").map_or(KILLS, |kills| kills.parse().unwrap());
    let (mut rng, mut files) = (fastrand::Rng::with_seed(1), Vec::<(String, String)>::new());
    let spool = directory.join("spool");
    let rows_of = |(name, text): &(String, String)| {
        Vec::from_iter(
            (1..)
                .zip(text.lines())
                .map(|(line, text)| (name.clone(), line, text.to_string())),
        )
    };
    for _ in 0..kills {
        for name in (0..NAMES)
            .map(|n| format!("{n}.txt"))
            .filter(|name| !spool.join(name).exists())
        {
            let lines = (0..=rng.u32(..25_000 / kills))
                .map(|line| format!("file {} line {line}\n", files.len()));
            let file = (name, String::from_iter(lines));
            drop_file(directory, &file.0, file.1.as_bytes());
            files.push(file);
        }
        // The kill comes while the first of those is on its way.
        let mut process = start(directory, database);
        wait_until(&mut process, || {
            (0..NAMES).any(|n| !spool.join(format!("{n}.txt")).exists())
        });
        std::thread::sleep(Duration::from_micros(rng.u64(..60_000)));
        drop(process);

        let (left, rows) = (
            contents(&spool),
            std::collections::HashSet::<Row>::from_iter(stored()),
        );
        for file in files.iter().filter(|(_, text)| !left.contains(text)) {
            assert!(
                rows_of(file).iter().all(|row| rows.contains(row)),
                "{} went early",
                file.0
            );
        }
    }
    let (mut process, mut expected) = (
        start(directory, database),
        Vec::from_iter(files.iter().flat_map(rows_of)),
    );
    wait_until(&mut process, || {
        stored().len() >= expected.len() && contents(&spool).is_empty()
    });
    let mut rows = stored();
    rows.sort();
    expected.sort();
    assert!(
        rows == expected,
        "{} rows for {} lines",
        rows.len(),
        expected.len()
    );
    println!(
        "{kills} kills, {} files, {} lines, each stored once.",
        files.len(),
        rows.len()
    );
}

#[test]
fn through_kills_no_file_goes_early_and_no_line_is_stored_twice() {
    let directory = scratch();
    survives_kills(directory.path(), "db", || in_sqlite(directory.path()));
}

#[test]
#[ignore = "needs a server"]
fn server_postgres_gets_each_line_once_through_kills() {
    server::SERVICE.require();
    let connect = || postgres::Client::connect(&server::url(), postgres::NoTls).unwrap();
    let schema = "DROP SCHEMA IF EXISTS files_to_db CASCADE; CREATE SCHEMA files_to_db";
    connect().batch_execute(schema).unwrap();
    let url = server::url() + "?options=-csearch_path%3Dfiles_to_db";
    survives_kills(scratch().path(), &url, || {
        let rows = connect()
            .query("SELECT * FROM files_to_db.records", &[])
            .unwrap();
        rows.iter()
            .map(|row| (row.get(0), row.get(1), row.get(2)))
            .collect()
    });
}

#[test]
fn the_same_file_again_is_new_and_one_that_is_not_text_is_kept() {
    let directory = scratch();
    let (path, row) = (directory.path(), |line, text: &str| {
        ("a".into(), line, text.into())
    });
    let mut process = start(path, "db");
    for count in [3, 6] {
        drop_file(path, "a", "\u{feff}one\r\n\r\n三".as_bytes());
        wait_until(&mut process, || in_sqlite(path).len() == count);
    }
    drop_file(path, "b", b"caf\xe9\n");
    wait_until(&mut process, || path.join("spool/rejected/b").exists());
    let mut rows = in_sqlite(path);
    rows.sort();
    let once: [Row; 3] = [row(1, "one"), row(2, ""), row(3, "三")];
    assert_eq!(rows, once.map(|row| [row.clone(), row]).concat());
}

#[test]
fn a_wrong_command_line_or_place_is_explained() {
    let directory = scratch();
    for (arguments, code, message) in [
        (&["spool"][..], 2, "<DATABASE>"),
        (
            &["spool", "--stat"],
            2,
            "a similar argument exists: '--state'",
        ),
        (&["absent", "db"], 1, "cannot use the spool absent"),
        (&["spool", "absent/db"], 1, "SQLite in absent/db"),
        (
            &["spool", "mysql://me:hunter2@db"],
            1,
            "does not start with `postgres://`",
        ),
    ] {
        let output = program(directory.path(), arguments).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(code) && error.contains(message),
            "{error}"
        );
    }
}
