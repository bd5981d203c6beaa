//! The workloads on Rainband, through its public API and with default settings.

mod commits;
mod console;
mod drpc;
mod ends;
mod http;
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
    /// Serve a console, to this visitor
    #[arg(long)]
    console: Option<console::Visitor>,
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
    /// Serve a function until standard input ends
    Serve { function: drpc::Function },
    /// The time of a call to a function, of any engine
    Call {
        function: drpc::Function,
        address: String,
        #[arg(long, default_value_t = 1)]
        warm_up: u64,
        #[arg(long, default_value_t = 3)]
        seconds: u64,
    },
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
    let Arguments {
        case,
        options,
        console,
    } = Arguments::parse();
    let Some(case) = case else {
        return workload(
            &Run::new(options.expect("clap requires a workload"))?,
            console,
        );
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
        Case::Serve { function } => return drpc::serve(function),
        Case::Call {
            function,
            address,
            warm_up,
            seconds,
        } => drpc::call(function, &address, length(warm_up), length(seconds)),
    };
    println!("{}", report?);
    Ok(())
}

fn workload(run: &Run, visitor: Option<console::Visitor>) -> Result<()> {
    let mut queries = None;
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
        let (summary, latencies) = match visitor {
            Some(visitor) => console::run_with(visitor, t, run)?,
            None => (t.run()?, hdrhistogram::Histogram::new(3)?),
        };
        queries = (!latencies.is_empty()).then_some(latencies);
        eprintln!("{summary}");
        Ok(())
    })?;
    let mut report: serde_json::Map<_, _> = serde_json::from_str(&report.to_string())?;
    if let Some(serde_json::Value::Object(latencies)) = queries.as_ref().map(drpc::percentiles) {
        report.extend(latencies);
    }
    println!("{}", serde_json::Value::Object(report));
    Ok(())
}
