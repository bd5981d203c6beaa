//! Spouts and bolts in any language, by Apache Storm's multilang protocol.
//!
//! Each task of a [`Shell`] runs one child process. Its tuples are
//! [`Record`](rainband_record::Record)s. [`serve()`] is the other end, where Storm is the parent.
//!
//! ```no_run
//! use rainband_core::Topology;
//! use rainband_multilang::Shell;
//!
//! let t = Topology::new();
//! let lines = Shell::new(["python3", "lines.py"]).output(["line"]).spout(&t, "lines");
//! let split = Shell::new(["node", "split.js"]).output(["word"]).bolt(&t, "split");
//! split.parallelism(2).input(lines.shuffle()).print("print");
//! t.run()?;
//! # Ok::<(), rainband_core::Error>(())
//! ```
#![warn(missing_docs)]

mod bolt;
mod child;
mod handshake;
mod outputs;
mod serve;
mod shell;
mod spout;
mod wire;

pub use bolt::ShellBolt;
pub use outputs::stream;
pub use serve::{flux, serve};
pub use shell::Shell;
