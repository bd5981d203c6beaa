//! The workloads on Rainband, through its public API and with default settings.

mod ends;
mod resources;
mod topologies;

use std::time::Duration;

use anyhow::Result;
use clap::{Parser, Subcommand};
use rainband::{Text, Topology};
use workloads::{Options, Run, Workload};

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
}

fn main() -> Result<()> {
    let Arguments { case, options } = Arguments::parse();
    match case {
        Some(Case::Idle { seconds }) => {
            println!("{}", resources::idle(Duration::from_secs(seconds))?)
        }
        Some(Case::SlowBolt { seconds }) => {
            println!("{}", resources::slow_bolt(Duration::from_secs(seconds))?)
        }
        None => workload(&Run::new(options.expect("clap requires a workload"))?)?,
    }
    Ok(())
}

fn workload(run: &Run) -> Result<()> {
    let report = run.measure(|| {
        let t = Topology::new();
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
