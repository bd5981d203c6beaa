use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};

use crate::Keys;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    /// Word count, in words a second
    W1,
    /// Page visits, in visits a second
    W2,
    /// Pass-through, in tuples a second
    W3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Guarantee {
    /// Without tuple trees
    AtMostOnce,
    /// With tuple trees
    AtLeastOnce,
    /// With transactions, and state synced to disk
    ExactlyOnce,
}

/// Runs one workload, checks its totals and prints a line of JSON.
#[derive(Clone, Debug, Parser)]
pub struct Options {
    pub workload: Workload,
    #[arg(long, default_value = "at-most-once")]
    pub guarantee: Guarantee,
    /// Length of the measuring window
    #[arg(long, default_value = "3", value_parser = parse_seconds)]
    pub seconds: Duration,
    /// Seconds from the first result to the window
    #[arg(long, default_value = "0.5", value_parser = parse_seconds)]
    pub warm_up: Duration,
    /// Tasks per stage
    #[arg(long, default_value_t = cores(), value_parser = parse_tasks)]
    pub tasks: usize,
    /// Carry W1's sentences and words as plain `String`s
    #[arg(long)]
    pub strings: bool,
    /// Draw keys by Zipf's law
    #[arg(long)]
    pub skew: bool,
    /// Run open loop at so many spout tuples a second in all; with trees, report emit-to-ack latency
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    pub rate: Option<u64>,
    /// An empty directory for the state under exactly once, in place of a temporary one
    #[arg(long)]
    pub state: Option<PathBuf>,
}

impl Options {
    pub fn acking(&self) -> bool {
        self.guarantee == Guarantee::AtLeastOnce
    }

    pub fn keys(&self) -> Keys {
        if self.skew { Keys::Zipf } else { Keys::Uniform }
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

fn parse_tasks(text: &str) -> anyhow::Result<usize> {
    Ok(text.parse::<NonZeroUsize>()?.get())
}

fn parse_seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
