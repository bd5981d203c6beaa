//! A database or a topic of one test's own, in a shared server.

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;

use crate::{Service, kafka, mongodb, postgres};

/// Dropping it removes it.
pub struct Scratch {
    pub url: String,
    pub service: &'static Service,
    name: String,
    remove: fn(&str) -> Result<()>,
}

impl Scratch {
    /// `kafka://BROKER/TOPIC`, for its user to make.
    pub fn topic() -> Self {
        let beside = format!("kafka://{}/", kafka::ADDRESS);
        Self::new(&kafka::SERVICE, &beside, kafka::remove_topics)
    }

    /// A database behind `mongos`.
    pub fn sharded_mongodb() -> Self {
        let beside = mongodb::sharded_url();
        Self::new(&mongodb::SHARDED, &beside, mongodb::drop_sharded)
    }

    pub fn postgres() -> Result<Self> {
        fn run(statement: &str) -> Result<()> {
            postgres::query(&postgres::url(), statement).map(drop)
        }
        let remove = |name: &str| run(&format!("DROP DATABASE {name} WITH (FORCE)"));
        let new = Self::new(&postgres::SERVICE, &postgres::url(), remove);
        run(&format!("CREATE DATABASE {}", new.name)).map(|()| new)
    }

    /// Its name takes the place of the last part of the URL `beside`.
    fn new(service: &'static Service, beside: &str, remove: fn(&str) -> Result<()>) -> Self {
        service.require();
        let name = format!("scratch_{:016x}", RandomState::new().hash_one(()));
        Self {
            url: format!("{}{name}", beside.trim_end_matches(|it| it != '/')),
            service,
            name,
            remove,
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Err(error) = (self.remove)(&self.name) {
            eprintln!("cannot remove {}: {error:#}", self.name);
        }
    }
}
