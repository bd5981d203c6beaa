//! The commands for a cluster, inside a program that has a command line of its own.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use rainband_core::Topology;

use super::Command;
use crate::{Builder, Global, Mistake, Output, Purpose};

/// Make a cluster, and look after the topologies on it
#[derive(Parser)]
struct Line<A: Args> {
    #[command(subcommand)]
    command: Command<A>,
    #[command(flatten)]
    global: Global,
}

struct Fallible<F>(F);

impl<A, F: Fn(&Topology, &A) -> Result<(), String>> Builder<A> for Fallible<F> {
    fn build(&self, arguments: &A, _: Purpose, topology: &Topology) -> Result<(), Mistake> {
        self.0(topology, arguments).map_err(Mistake::new)
    }

    fn tests(&self, _: &A) -> PathBuf {
        PathBuf::new()
    }
}

/// Runs `node`, `submit` or another command for a cluster, in a program that is not on `rainband::main`.
///
/// The first of `words` is the name to show in help. A node starts the program with `worker` and the
/// arguments `A`, and it must then pass its whole command line to this. `build` is called for each
/// round, and tried again if it fails.
pub fn cluster_command<A: Args>(
    words: impl IntoIterator<Item = OsString>,
    build: impl Fn(&Topology, &A) -> Result<(), String>,
) -> ExitCode {
    let Line { command, global } = Line::try_parse_from(words).unwrap_or_else(Output::refuse);
    Output::of(global, |out| command.execute(&Fallible(build), out))
}
