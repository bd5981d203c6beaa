//! Project chores, run as `cargo xtask ...`.

mod bench;
mod ci;
mod fleet;
mod proofs;
mod services;
mod tenfold;

use std::path::Path;

use anyhow::{Context, Result};
use clap::Parser;
use xshell::Shell;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check formatting, lints and docs, and run the tests
    Ci,
    /// Install and start, on loopback, the servers that the connectors are tested against
    Services(services::Options),
    /// Measure Rainband beside Storm, Flink and timely, and print a Markdown table
    Bench(bench::Options),
    /// Build fleet with its pages, and run it with a simulated company
    Fleet(fleet::Options),
    /// Drive transactions through seeded faults, against a model
    Simulate {
        #[arg(long, default_value_t = 100_000)]
        seeds: u64,
        /// The first seed
        #[arg(long, default_value_t = 0)]
        first: u64,
    },
    /// Compare each operator with a naive model, over random order, parallelism and crashes
    Operators {
        #[arg(long, default_value_t = 300)]
        seeds: u64,
        /// The first seed
        #[arg(long, default_value_t = 0)]
        first: u64,
    },
    /// Kill web-analytics and files-to-db at random, and check their results
    Kill {
        #[arg(long, default_value_t = 1000)]
        kills: u32,
    },
    /// Check that fleet's records do not depend on the order of arrival or on kills in a cluster, and fuzz its decoders
    FleetProofs {
        #[arg(long, default_value_t = 50)]
        seeds: u32,
        /// Each kills every part once, on Kafka and on MongoDB
        #[arg(long, default_value_t = 3)]
        rounds: u32,
    },
    /// Put a cluster through random faults, under load, and check its results. Needs root
    Chaos {
        #[arg(long, default_value_t = 200)]
        faults: u32,
        /// The default is a random one
        #[arg(long)]
        seed: Option<u64>,
    },
    /// Run one process under recurring faults, and check that it grows nowhere and loses nothing
    Soak {
        #[arg(long, default_value_t = 30)]
        minutes: u32,
    },
    /// Feed mutants of valid input to each parser
    Fuzz {
        /// For each parser
        #[arg(long, default_value_t = 30)]
        seconds: u32,
        /// The first seed
        #[arg(long, default_value_t = 0)]
        first: u64,
        /// Only the tests whose names go on like this after `fuzz_`
        #[arg(long, default_value = "")]
        only: String,
    },
    /// Compare time and memory at one size of input and at ten times that
    Tenfold(tenfold::Options),
}

fn main() -> Result<()> {
    let task = Task::parse();
    let shell = Shell::new()?;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent();
    shell.change_dir(root.context("xtask lies inside the repository")?);
    match task {
        Task::Ci => ci::run(&shell),
        Task::Services(options) => services::run(&options),
        Task::Bench(options) => bench::run(&shell, &options),
        Task::Fleet(options) => fleet::run(&shell, &options),
        Task::Simulate { seeds, first } => proofs::simulate(&shell, first, seeds),
        Task::Operators { seeds, first } => proofs::operators(&shell, first, seeds),
        Task::Kill { kills } => proofs::kill(&shell, kills),
        Task::FleetProofs { seeds, rounds } => proofs::fleet(&shell, seeds, rounds),
        Task::Chaos { faults, seed } => proofs::chaos(&shell, faults, seed),
        Task::Soak { minutes } => proofs::soak(&shell, minutes),
        Task::Fuzz {
            seconds,
            first,
            only,
        } => proofs::fuzz(&shell, seconds, first, &only),
        Task::Tenfold(options) => tenfold::run(&shell, &options),
    }
}
