//! The commands that the `rainband` binary shares with every program on `rainband::main`.
//!
//! Results go to standard output, and all else to standard error.
#![warn(missing_docs)]

mod allowances;
#[cfg(feature = "cluster")]
mod cluster;
mod command;
mod console_options;
mod dead_letters;
mod graph;
mod output;
mod program;
mod progress;
mod run;
mod state;
#[cfg(feature = "multilang")]
mod storm;
mod subject;
mod table;
mod tap;
mod test;
mod top;

#[cfg(feature = "cluster")]
pub use cluster::cluster_command;
pub use command::Command;
pub use console_options::ConsoleOptions;
pub use output::{Global, Output, Problem, log_to_stderr};
pub use program::{args, main, main_with};
pub use progress::wait_with_progress;
pub use rainband_yaml::Mistake;
pub use subject::{Builder, Purpose};
