//! Lines, JSON Lines and CSV: from files and standard input with [`lines`], from growing logs with
//! [`follow`], and from a directory that files are dropped in with [`spool`].
//!
//! ```no_run
//! use rainband::{Topology, files};
//!
//! let t = Topology::new();
//! let numbers = files::lines(["numbers.txt.gz"]).parse(|line| line.text().parse::<u64>().map(Some));
//! t.source("numbers", numbers).print("print");
//! ```
#![warn(missing_docs)]

mod decoder;
mod disk;
mod follow;
mod format;
mod history;
mod input;
mod lines;
mod listing;
mod names;
mod out;
mod piece;
mod pipe;
mod progress;
mod reader;
mod sample;
mod splitter;
mod spool;
mod stamp;

pub use follow::{Follow, follow};
pub use format::access::{AccessLine, Response};
pub use format::csv::{Csv, CsvRows, split_csv};
pub use format::json::JsonLines;
pub use format::{Line, Parse, Shortcut, Then};
pub use lines::{Lines, lines};
pub use out::{AsCsv, AsJsonLines, AsLines, Encode, RollingFiles, StandardOutput, stdout, write};

pub use spool::{Spool, spool};

/// The manual's examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/file-output.md")]
struct Manual;
