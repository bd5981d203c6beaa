//! Topology files: YAML that names sources, steps and sinks. `docs/topology-files.md` has the format.
//!
//! Each part of the format is a type that serde reads and that has a `build`, which puts the
//! library's own connectors and operators on a topology. The tuples are [`Record`]s.
//!
//! ```
//! use rainband_spec::{Secrets, TopologyFile};
//! use rainband_yaml::Document;
//!
//! let yaml = "{sources: {in: {files: words.txt}}, sinks: {out: {stdout: json}}}";
//! let topology = rainband_core::Topology::new();
//! TopologyFile::parse(Document::new("copy.yaml", yaml))?.build(&topology, Secrets::Required)?;
//! # Ok::<(), rainband_yaml::Mistake>(())
//! ```
//!
//! [`Record`]: rainband_record::Record
#![warn(missing_docs)]

// Each group imports only from itself and those above it.
mod syntax;

mod field;
mod time;

mod roll_call;

mod lane;

mod expression;
mod parse;

mod connectors;
mod shell;
mod sinks;
mod sources;
mod steps;

mod content;

mod wiring;

mod file;

pub use file::TopologyFile;
pub use syntax::Secrets;
