//! The companies' records, and the history that they are made from.

mod chunk;
mod history;
mod reports;
mod tachograph;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use chunk::Chunk;
pub use history::{Checkpoint, Crew, History, Period, pack};
pub use reports::*;
use rusqlite::Connection;

use crate::database;

const MIGRATIONS: &[&str] = &[
    include_str!("schema.sql"),
    include_str!("changes.sql"),
    include_str!("upkeep.sql"),
    include_str!("dropped.sql"),
];

/// The name of the topology's sink, which alone adds records.
pub(crate) const SINK: &str = "write";

pub const FILE: &str = "records.db";

pub fn file(data: &Path) -> PathBuf {
    data.join(FILE)
}

/// Makes the file, or brings it up to date, if need be.
pub(crate) fn open(data: &Path) -> Result<Connection> {
    database::open(&file(data), MIGRATIONS)
}
