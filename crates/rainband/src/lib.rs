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
//! The cargo features `files` and `async`, both on by default, add the file connector and
//! asynchronous bolts. Each other connector has a feature: `http`, `sqlite`, `postgres`, `kafka`,
//! `mongodb` and `redis`. `conformance` adds the suite that they pass, for testing your own.
#![warn(missing_docs)]

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

#[cfg(feature = "conformance")]
pub use rainband_conformance as conformance;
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
pub use rainband_record::{Datum, Field, Record};
#[cfg(feature = "redis")]
pub use rainband_redis as redis;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub use rainband_sql as sql;

/// A whole program: builds a topology, [runs](Topology::run) it, and writes its log and then its
/// summary or error to standard error.
///
/// The option `--state DIR` sets the [`state`](Topology::state) directory. [`args`] has the rest.
pub fn main(build: impl FnOnce(&Topology)) -> ExitCode {
    log_to_stderr();
    let run = || -> Result<String, Box<dyn std::error::Error>> {
        let (topology, state) = (Topology::new(), command_line().0?);
        build(&topology);
        if let Some(directory) = state {
            topology.state(directory);
        }
        let running = topology.start_with_signals()?;
        let (control, summary) = (running.control(), running.wait()?);
        let resumes = summary
            .transactions
            .as_ref()
            .is_some_and(|all| all.directory.is_some());
        let early = match (control.was_stopped(), resumes) {
            (false, _) => "",
            (true, false) => "\nStopped early: the results cover what had been read.",
            (true, true) => {
                "\nStopped early: the next run goes on from here, with any open windows."
            }
        };
        Ok(format!("{summary}{early}"))
    };
    let (report, code) = match run() {
        Ok(summary) => (summary, ExitCode::SUCCESS),
        Err(error) => (format!("error: {error}"), ExitCode::FAILURE),
    };
    let _ = writeln!(std::io::stderr(), "{report}");
    code
}

/// The program's arguments, without its name and the options that [`main`] takes.
pub fn args() -> Vec<OsString> {
    command_line().1.finish()
}

fn command_line() -> (
    Result<Option<OsString>, pico_args::Error>,
    pico_args::Arguments,
) {
    let mut arguments = pico_args::Arguments::from_env();
    let state = arguments.opt_value_from_os_str("--state", |text| Ok::<_, &str>(text.into()));
    // Only text can take the form `--state=DIR`.
    let state = state.and_then(|state| Ok(state.or(arguments.opt_value_from_str("--state")?)));
    (state, arguments)
}

/// Sends the `log` crate's messages to standard error, unless the program has a logger already.
///
/// `RUST_LOG` chooses which; the default is `info`.
pub fn log_to_stderr() {
    let _ = env_logger::Builder::from_env(env_logger::Env::new().default_filter_or("info"))
        .format(|out, record| {
            writeln!(
                out,
                "{}: {}",
                record.level().as_str().to_lowercase(),
                record.args()
            )
        })
        .try_init();
}

/// The manual's examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/topologies.md")]
#[doc = include_str!("../../../docs/operators.md")]
#[doc = include_str!("../../../docs/windows.md")]
struct Manual;
