//! An empty database of either kind, which a test reads with the driver alone.

use std::path::{Path, PathBuf};

use rainband_conformance::Given;
use rainband_core::{DeadLetter, Sink, Stream, Topology, Tuple};
use rainband_services::postgres as server;
use rainband_sql::Database;
use rusqlite::types::ValueRef;

/// Makes a test for each database of each function, which takes a [`Rig`].
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[test]
            fn $test() {
                super::$test(&crate::rig::Rig::new(crate::rig::Kind::Sqlite));
            }
        )*}

        on_postgres!($($test),*);
    };
}

macro_rules! on_postgres {
    ($($test:ident),* $(,)?) => {
        mod server_postgres {$(
            #[test]
            #[ignore = "needs a server"]
            fn $test() {
                super::$test(&crate::rig::Rig::new(crate::rig::Kind::Postgres));
            }
        )*}
    };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Sqlite,
    Postgres,
}

/// A file in the directory, or a schema of this name.
pub struct Db {
    pub kind: Kind,
    pub name: String,
    pub file: PathBuf,
}

impl Db {
    pub fn at(kind: Kind, directory: &Path, name: &str) -> Self {
        Self {
            kind,
            name: name.into(),
            file: directory.join("db"),
        }
    }

    pub fn create(&self) {
        if self.kind == Kind::Postgres {
            server::SERVICE.require();
            self.run(&format!("CREATE SCHEMA {}", self.name));
        }
    }

    pub fn url(&self) -> String {
        format!("{}?options=-c%20search_path%3D{}", server::url(), self.name)
    }

    pub fn database(&self) -> Database {
        match self.kind {
            Kind::Sqlite => rainband_sql::sqlite(&self.file),
            Kind::Postgres => rainband_sql::postgres(self.url()),
        }
    }

    pub fn either<T>(&self, sqlite: T, postgres: T) -> T {
        if self.kind == Kind::Sqlite {
            sqlite
        } else {
            postgres
        }
    }

    pub fn client(&self) -> postgres::Client {
        postgres::Client::connect(&self.url(), postgres::NoTls).unwrap()
    }

    pub fn run(&self, statements: &str) {
        match self.kind {
            Kind::Sqlite => self.connection().execute_batch(statements).unwrap(),
            Kind::Postgres => self.client().batch_execute(statements).unwrap(),
        }
    }

    /// Each row as its columns' text, with `|` between.
    pub fn select(&self, query: &str) -> Vec<String> {
        if self.kind == Kind::Postgres {
            let text = |message| match message {
                postgres::SimpleQueryMessage::Row(row) => Some(
                    Vec::from_iter((0..row.len()).map(|at| row.get(at).unwrap_or("NULL")))
                        .join("|"),
                ),
                _ => None,
            };
            return (self.client().simple_query(query).unwrap().into_iter())
                .filter_map(text)
                .collect();
        }
        let text = |value: ValueRef<'_>| match value {
            ValueRef::Null => "NULL".into(),
            ValueRef::Integer(number) => number.to_string(),
            ValueRef::Real(number) => number.to_string(),
            ValueRef::Text(text) => String::from_utf8(text.into()).unwrap(),
            ValueRef::Blob(bytes) => {
                (bytes.iter()).fold(r"\x".into(), |hex, byte| format!("{hex}{byte:02x}"))
            }
        };
        let connection = self.connection();
        let mut statement = connection.prepare(query).unwrap();
        let columns = statement.column_count();
        let rows = statement.query_map([], |row| {
            Ok(Vec::from_iter((0..columns).map(|at| text(row.get_ref_unwrap(at)))).join("|"))
        });
        rows.unwrap().map(Result::unwrap).collect()
    }

    fn connection(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(&self.file).unwrap()
    }
}

/// A database, and a place for state and dead letters.
pub struct Rig {
    db: Db,
    pub directory: tempfile::TempDir,
}

impl std::ops::Deref for Rig {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.db
    }
}

impl Rig {
    pub fn new(kind: Kind) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let unique = directory.path().file_name().unwrap().to_str().unwrap();
        let name = format!("test_{}", unique[1..].to_lowercase());
        let db = Db::at(kind, directory.path(), &name);
        db.create();
        Self { db, directory }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn topology(&self) -> Topology {
        let t = Topology::new();
        t.threads(2).state(self.path("state")).reject_limit(1.0);
        t.dead_letters(self.path("letters"));
        t
    }

    /// With the same state as the last call, so that only tuples beyond those are new.
    pub fn write<T: Tuple + Sync>(
        &self,
        tuples: impl IntoIterator<Item = T>,
        sink: impl Sink<In = T>,
    ) -> Result<(), String> {
        let t = self.topology();
        given(&t, tuples).sink("sink", sink);
        run(t)
    }

    pub fn forget_state(&self) {
        std::fs::remove_dir_all(self.path("state")).unwrap();
    }

    pub fn letters(&self) -> Vec<DeadLetter> {
        let text = std::fs::read_to_string(self.path("letters")).unwrap_or_default();
        text.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

pub fn run(t: Topology) -> Result<(), String> {
    t.start()
        .and_then(|running| running.wait())
        .map(drop)
        .map_err(|error| error.to_string())
}

#[track_caller]
pub fn assert_fails(result: Result<(), String>, parts: &[&str]) {
    let error = result.unwrap_err();
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

/// A stream of these tuples, from one task.
pub fn given<T: Tuple + Sync>(t: &Topology, tuples: impl IntoIterator<Item = T>) -> Stream<'_, T> {
    *t.source("given", Given::of(tuples)).parallelism(1)
}
