//! The companies' records, and the history that they are made from.
//!
//! They are in the shared database, unless their company has a private one. No query joins them
//! with the master data or the office.

mod chunk;
mod history;
mod private;
mod reports;
mod tachograph;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use chunk::Chunk;
pub use history::{Checkpoint, Crew, History, Period, pack};
pub use private::{OfCompany, give_database};
pub use reports::*;

use crate::database::{Db, Part, Schema};
use crate::home::Home;
use crate::master::{Edit, Id};

pub const FILE: &str = "records.db";

pub const SCHEMA: Schema = Schema {
    part: Part::Records,
    file: FILE,
    migrations: &[
        include_str!("schema.sql"),
        include_str!("changes.sql"),
        include_str!("upkeep.sql"),
        include_str!("dropped.sql"),
        include_str!("apart.sql"),
        include_str!("writers.sql"),
    ],
};

/// The name of the topology's last sink. The shared database has all of each transaction up to its head.
pub(crate) const SINK: &str = "write";
/// In a shared PostgreSQL, the sink before that, whose writers share the vehicles' rows.
pub(crate) const PARALLEL_SINK: &str = "records";

/// The one sink of a company's private database.
pub(crate) fn private_sink(company: Id) -> String {
    format!("{SINK}-{company}")
}

pub fn file(data: &Path) -> PathBuf {
    data.join(FILE)
}

/// The shared database. Its tables are made, or brought up to date, if need be.
pub(crate) fn open(home: &Home) -> Result<Db> {
    Db::open(home, &SCHEMA)
}

pub(crate) fn open_private(url: &str) -> Result<Db> {
    Db::open_at(url, &SCHEMA)
}

/// The database that has a company's records.
pub(crate) fn open_for(home: &Home, master: &Edit<'_>, company: Id) -> Result<Db> {
    let private = master.private_database(company)?;
    private.map_or_else(|| open(home), |it| open_private(&it.url))
}
