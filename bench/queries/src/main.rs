//! Windows, joins and NEXMark on Rainband, through its public API and with default settings.

mod by_hand;
mod nexmark;
mod pooled;
mod readings;
mod winning_bids;

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use rainband::{Text, Topology};
use rainband_queries::Bench;
use workloads::queries::{Options, Query, Run};

use pooled::Pooled;

#[derive(Parser)]
enum Arguments {
    /// Runs a query exactly once over so many events, and prints a line of JSON
    Query {
        #[command(flatten)]
        options: Options,
        /// Carry q0's strings as `Text`, and not as references into their pools
        #[arg(long)]
        text: bool,
        /// Run a plain loop in place of the engine
        #[arg(long, conflicts_with = "text")]
        by_hand: bool,
    },
}

fn main() -> Result<()> {
    let Arguments::Query {
        options,
        text,
        by_hand,
    } = Arguments::parse();
    ensure!(!text || options.query == Query::Q0, "--text is for q0");
    let run = Run::default();
    match by_hand {
        true => by_hand::run(options.query, options.events, &run)?,
        false => on_engine(&options, text, &run)?,
    }
    println!("{}", run.report(options.events)?);
    Ok(())
}

fn on_engine(options: &Options, text: bool, run: &Run) -> Result<()> {
    let t = Topology::new();
    t.state(&options.state);
    let bench = Bench {
        t: &t,
        run,
        events: options.events,
    };
    match options.query {
        Query::Sliding => readings::sliding(bench),
        Query::Sessions => readings::sessions(bench),
        Query::Join => readings::join(bench),
        Query::Q0 if text => nexmark::pass_through::<Text>(bench),
        Query::Q0 => nexmark::pass_through::<Pooled>(bench),
        Query::Q1 => nexmark::currency(bench),
        Query::Q2 => nexmark::selection(bench),
        Query::Q3 => nexmark::local_items(bench),
        Query::Q4 => nexmark::category_averages(bench),
        Query::Q5 => nexmark::hot_items(bench),
        Query::Q7 => nexmark::highest_bids(bench),
        Query::Q8 => nexmark::new_sellers(bench),
    }
    eprintln!("{}", t.run()?);
    Ok(())
}

fn millis(span: i64) -> Duration {
    Duration::from_millis(span as u64)
}
