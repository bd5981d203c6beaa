//! A fresh database in the shared PostgreSQL, and which tests get one.

use std::cell::Cell;

use fleet::database::Db;
use rainband_rig::wait_until;
use rainband_services::{Scratch, postgres};

thread_local! {
    static IS_CHOSEN: Cell<bool> = Cell::new(std::env::var_os("FLEET_TEST_POSTGRES").is_some());
}

/// For the rigs that this test makes from now on.
pub fn use_postgres() {
    IS_CHOSEN.set(true);
}

/// For a test of the files, even when all others run on PostgreSQL.
pub fn use_sqlite() {
    IS_CHOSEN.set(false);
}

/// It is removed when it is dropped.
pub struct TestDatabase {
    pub url: String,
    name: String,
    _scratch: Scratch,
}

impl TestDatabase {
    pub fn new() -> Self {
        let scratch = Scratch::postgres().unwrap();
        Self {
            url: scratch.url.clone(),
            name: scratch.url.rsplit('/').next().unwrap().into(),
            _scratch: scratch,
        }
    }

    pub(crate) fn if_chosen() -> Option<Self> {
        IS_CHOSEN.get().then(Self::new)
    }

    /// To another database of the server, so it is neither counted nor shut out.
    pub fn admin(&self) -> Db {
        Db::dedicated(&postgres::url()).unwrap()
    }

    fn run(&self, statement: &str) {
        self.admin().batch(statement).unwrap();
    }

    /// How many of its rows in `pg_stat_activity` meet a condition.
    pub fn connections(&self, condition: &str) -> u32 {
        let count = format!(
            "SELECT count(*) FROM pg_stat_activity \
             WHERE datname = ? AND backend_type = 'client backend' AND {condition}"
        );
        self.admin().value(&count, [&self.name]).unwrap().unwrap()
    }

    /// To its clients, the server is down.
    pub fn shut_out(&self) {
        let name = &self.name;
        self.run(&format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false"));
        let end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = ?";
        let admin = self.admin();
        wait_until(|| !admin.exists(end, [name]).unwrap());
    }

    pub fn let_in(&self) {
        let name = &self.name;
        self.run(&format!("ALTER DATABASE {name} ALLOW_CONNECTIONS true"));
    }
}
