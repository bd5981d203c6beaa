//! Project chores, run as `cargo xtask ...`.

mod bench;
mod ci;

use std::path::Path;

use anyhow::{Context, Result};
use clap::Parser;
use xshell::Shell;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check formatting, lints and docs, and run the tests
    Ci,
    /// Measure Rainband beside Storm, Flink and timely, and print a Markdown table
    Bench(bench::Options),
}

fn main() -> Result<()> {
    let task = Task::parse();
    let shell = Shell::new()?;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent();
    shell.change_dir(root.context("xtask lies inside the repository")?);
    match task {
        Task::Ci => ci::run(&shell),
        Task::Bench(options) => bench::run(&shell, &options),
    }
}
