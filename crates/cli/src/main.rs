//! The `rainband` command.

mod file;
mod new;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use rainband_commands::{Global, Output};
use rainband_spec::TopologyFile;

/// Records are often made in one thread and dropped in another, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A stream processor: runs, tests and looks after topologies that are written as files
#[derive(Parser)]
#[command(name = "rainband", version)]
struct Line {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    /// Make a project that runs and tests as it is
    New(new::Options),
    #[command(flatten)]
    Shared(Box<rainband_commands::Command<file::Argument>>),
    /// Print the JSON Schema of topology files, for an editor
    Schema,
}

fn main() -> ExitCode {
    let Line { command, global } = Line::try_parse().unwrap_or_else(Output::refuse);
    Output::of(global, |out| match command {
        Command::New(options) => options.execute(out),
        Command::Shared(command) => command.execute(&file::FromFile, Line::command, out),
        Command::Schema => {
            let schema = TopologyFile::schema();
            out.result(&schema, format_args!("{schema:#}"))
        }
    })
}
