//! Windows, joins and NEXMark, each over a fixed number of events.

mod ends;
mod nexmark;
mod pooled;
mod readings;
mod winning_bids;

use std::time::Duration;

use anyhow::Result;
use rainband::{Text, Topology};
use serde_json::Value;
use workloads::queries::{self, Query, Run};

use ends::Bench;
use pooled::Pooled;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    common: queries::Options,
    /// Carry NEXMark's strings as `Text`, and not as references into their pools
    #[arg(long)]
    text: bool,
}

pub fn run(Options { common, text }: &Options) -> Result<Value> {
    let (t, run) = (Topology::new(), Run::default());
    t.state(&common.state);
    let bench = Bench {
        t: &t,
        run: &run,
        events: common.events,
    };
    match common.query {
        Query::Sliding => readings::sliding(bench),
        Query::Sessions => readings::sessions(bench),
        Query::Join => readings::join(bench),
        query if *text => nexmark::build::<Text>(bench, query),
        query => nexmark::build::<Pooled>(bench, query),
    }
    let summary = t.run()?;
    let report = run.report(common.events)?;
    eprintln!("{summary}");
    Ok(serde_json::to_value(report)?)
}

fn millis(span: i64) -> Duration {
    Duration::from_millis(span as u64)
}
