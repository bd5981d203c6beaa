//! The workloads on Rainband, through its public API and with default settings.

mod commits;
mod ends;
mod resources;
mod restart;
mod topologies;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use rainband::{Text, Topology};
use workloads::{Guarantee, Options, Run, Workload};

/// Runs one workload, checks its totals and prints a line of JSON.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
struct Arguments {
    #[command(subcommand)]
    case: Option<Case>,
    #[command(flatten)]
    options: Option<Options>,
}

#[derive(Subcommand)]
enum Case {
    /// The share of a core that a topology uses with nothing to do
    Idle {
        #[arg(long, default_value_t = 3)]
        seconds: u64,
    },
    /// A bolt far slower than its spout, to watch the memory of
    SlowBolt {
        #[arg(long, default_value_t = 3)]
        seconds: u64,
    },
    /// The time from input to committed output, at a steady rate
    CommitLatency {
        #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
        rate: u32,
        #[arg(long, default_value_t = 3)]
        seconds: u64,
        #[arg(long)]
        state: PathBuf,
    },
    /// The time and the bytes of a commit that changes 10,000 of so many keys
    CommitCost {
        #[command(flatten)]
        filled: Filled,
        #[arg(long, default_value_t = 3)]
        seconds: u64,
    },
    /// Count so many keys once each, for `restart`
    Fill(Filled),
    /// The time until a new process has the counts that `fill` left
    Restart(Filled),
}

#[derive(Args)]
struct Filled {
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    keys: u64,
    #[arg(long)]
    state: PathBuf,
}

fn main() -> Result<()> {
    let started = Instant::now();
    let Arguments { case, options } = Arguments::parse();
    let Some(case) = case else {
        return workload(&Run::new(options.expect("clap requires a workload"))?);
    };
    let length = Duration::from_secs;
    let report = match case {
        Case::Idle { seconds } => resources::idle(length(seconds)),
        Case::SlowBolt { seconds } => resources::slow_bolt(length(seconds)),
        Case::CommitLatency {
            rate,
            seconds,
            state,
        } => commits::latency(rate, length(seconds), &state),
        Case::CommitCost { filled, seconds } => {
            commits::cost(filled.keys, length(seconds), &filled.state)
        }
        Case::Fill(Filled { keys, state }) => restart::fill(keys, &state),
        Case::Restart(Filled { keys, state }) => restart::restart(keys, &state, started),
    };
    println!("{}", report?);
    Ok(())
}

fn workload(run: &Run) -> Result<()> {
    let report = run.measure(|| {
        let (t, scratch) = (Topology::new(), tempfile::tempdir()?);
        if run.options().guarantee == Guarantee::ExactlyOnce {
            t.state(run.options().state.as_deref().unwrap_or(scratch.path()));
        }
        match run.options().workload {
            Workload::W1 if run.options().strings => topologies::word_count::<String>(&t, run),
            Workload::W1 => topologies::word_count::<Text>(&t, run),
            Workload::W2 => topologies::page_visits(&t, run),
            Workload::W3 => topologies::pass_through(&t, run),
        }
        eprintln!("{}", t.run()?);
        Ok(())
    })?;
    println!("{report}");
    Ok(())
}
