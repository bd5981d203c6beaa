//! A stream processor with Storm's programming model and the speed of a hand-written loop.
//!
//! A [`Topology`] joins components by streams. [`Spout`]s and [`Source`]s bring tuples in,
//! [`Bolt`]s work on them, and a [`Stream`]'s operators are bolts that are ready made.
//!
//! ```no_run
//! use rainband::{Text, files};
//!
//! fn main() -> std::process::ExitCode {
//!     rainband::main(|t| {
//!         t.source("lines", files::lines(["book.txt"]))
//!             .flat_map("split", |line, out| {
//!                 line.split_whitespace().for_each(|word| out.emit(Text::from(word)));
//!             })
//!             .key_by(|word| word)
//!             .total("count")
//!             .print("print");
//!     })
//! }
//! ```
//!
//! The cargo features `commands`, `tls`, `files` and `async`, all on by default, add [`main`] with its
//! [`console`], HTTPS for that, the file connector and asynchronous bolts; `console` adds the console
//! alone. `cluster`, also on by default, adds the commands that run a program on many machines, and
//! the module [`cluster`]. Each other connector has a feature: `http`, `sqlite`, `postgres`,
//! `kafka`, `mongodb` and `redis`. `conformance` adds the suite that they pass, for testing your own.
//! `server` adds an HTTP server to [`kit`]. `multilang` adds components in other languages, and the commands `export storm` and `serve`.
#![warn(missing_docs)]

#[cfg(feature = "commands")]
pub use rainband_commands::{
    ConsoleOptions, args, log_to_stderr, main, main_with, wait_with_progress,
};
#[cfg(feature = "conformance")]
pub use rainband_conformance as conformance;
#[cfg(feature = "console")]
pub use rainband_console as console;
pub use rainband_core::*;
#[cfg(feature = "files")]
pub use rainband_files as files;
#[cfg(feature = "http")]
pub use rainband_http as http;
#[cfg(feature = "kafka")]
pub use rainband_kafka as kafka;
pub use rainband_kit as kit;
pub use rainband_kit::Secret;
#[cfg(feature = "mongodb")]
pub use rainband_mongodb as mongodb;
#[cfg(feature = "multilang")]
pub use rainband_multilang as multilang;
pub use rainband_record::{Datum, Field, Record};
#[cfg(feature = "redis")]
pub use rainband_redis as redis;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub use rainband_sql as sql;

/// For applications: one runner for a job, and work shared out among live members. `model` has the
/// types of what the commands print with `--json`.
#[cfg(feature = "cluster")]
pub mod cluster {
    pub use rainband_cluster::{Coordination, Credentials, Error, Membership, model};
    pub use rainband_commands::cluster_command as command;
}

/// The manual's examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/topologies.md")]
#[doc = include_str!("../../../docs/operators.md")]
#[doc = include_str!("../../../docs/queries.md")]
#[doc = include_str!("../../../docs/windows.md")]
#[cfg_attr(feature = "cluster", doc = include_str!("../../../docs/cluster.md"))]
struct Manual;

#[cfg(all(doctest, feature = "kafka", feature = "multilang"))]
#[doc = include_str!("../../../docs/multilang.md")]
#[doc = include_str!("../../../docs/storm.md")]
struct ManualForStormUsers;
