//! The ceiling of the stateless queries: a loop for each partition, with no engine.

use anyhow::{Result, bail};
use rainband_queries::PARTITIONS;
use workloads::queries::nexmark::{Bid, Event, Generator};
use workloads::queries::{Digest, Query, Run};

use crate::nexmark::{in_euros, selected};
use crate::pooled::Pooled;

pub fn run(query: Query, events: u64, run: &Run) -> Result<()> {
    match query {
        Query::Q0 => each_bid(events, run, |bid| Some(bid.clone())),
        Query::Q1 => each_bid(events, run, in_euros),
        Query::Q2 => each_bid(events, run, selected),
        _ => bail!("only q0, q1 and q2 are written by hand"),
    }
    Ok(())
}

fn each_bid<D: Digest>(events: u64, run: &Run, pick: impl Fn(&Bid<Pooled>) -> Option<D> + Sync) {
    let partition = |first: u64| {
        let (generator, mut tally) = (Generator::default(), run.tally());
        run.start();
        for number in (first..events).step_by(PARTITIONS as usize) {
            if let Event::Bid(bid) = generator.event(number)
                && let Some(output) = pick(&bid)
            {
                tally.record(&output);
            }
        }
    };
    std::thread::scope(|scope| {
        (0..PARTITIONS).for_each(|first| _ = scope.spawn(move || partition(first)))
    });
}
