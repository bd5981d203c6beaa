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

const MIGRATIONS: &[&str] = &[include_str!("schema.sql"), include_str!("changes.sql")];

/// The name of the topology's sink, which alone writes to the file.
pub(crate) const SINK: &str = "write";

pub fn file(data: &Path) -> PathBuf {
    data.join("records.db")
}

/// Makes the file, or brings it up to date, if need be.
pub(crate) fn open(data: &Path) -> Result<Connection> {
    database::open(&file(data), MIGRATIONS)
}
