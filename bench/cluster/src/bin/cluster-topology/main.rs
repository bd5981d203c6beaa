//! The topologies that `cluster-bench` submits. This program is also its nodes and its client.

mod counts;
mod w1;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use rainband::{Guarantee, Topology};
use rainband_cluster_bench::Journal;

#[derive(Args)]
struct Arguments {
    workload: Workload,
    #[arg(long)]
    journal: PathBuf,
    /// The keys of `counts` and `idle`
    #[arg(long, default_value_t = 1000)]
    keys: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    W1ExactlyOnce,
    W1AtLeastOnce,
    /// Counts each key once, and then goes round them at a steady rate
    Counts,
    /// Counts each key once, and then has no input
    Idle,
}

fn main() -> ExitCode {
    rainband::main_with(|t: &Topology, arguments: &Arguments| {
        let journal = Journal(arguments.journal.clone());
        t.guarantee(match arguments.workload {
            Workload::W1AtLeastOnce => Guarantee::AtLeastOnce,
            _ => Guarantee::ExactlyOnce,
        });
        match arguments.workload {
            Workload::W1ExactlyOnce => w1::from_source(t, journal),
            Workload::W1AtLeastOnce => w1::from_spout(t, journal),
            Workload::Counts => counts::build(t, journal, arguments.keys, counts::RATE),
            Workload::Idle => counts::build(t, journal, arguments.keys, 0.0),
        }
    })
}
