//! W1 and W2 on timely dataflow, a worker per task. It has no fault tolerance.

mod feed;
mod stages;

use anyhow::{Result, anyhow, bail, ensure};
use clap::Parser;
use rainband::Text;
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::Worker;
use workloads::{Guarantee, Options, Run, Sentences, Visit, Visits, Workload};

use crate::feed::feed;
use crate::stages::{Word, count_into_sink, split};

/// Rounds of 256 to 1,024 do equally well; smaller and larger ones are slower.
const SENTENCES_PER_ROUND: usize = 512;
/// W2 gains from long rounds up to about this size, at some cost in memory.
const VISITS_PER_ROUND: usize = 1 << 18;

fn main() -> Result<()> {
    let run = Run::new(Options::parse())?;
    let options = run.options();
    ensure!(
        options.guarantee == Guarantee::AtMostOnce,
        "timely runs at-most-once only"
    );
    let report = run.measure(|| match options.workload {
        Workload::W1 if options.strings => word_count::<String>(&run),
        Workload::W1 => word_count::<Text>(&run),
        Workload::W2 => page_visits(&run),
        Workload::W3 => bail!("timely runs w1 and w2"),
    })?;
    println!("{report}");
    Ok(())
}

fn word_count<S: Word>(run: &Run) -> Result<()> {
    let sentences = Sentences::<S>::new(run.options().keys());
    on_every_worker(run, move |worker, run| {
        let (mut input, probe) = (InputHandle::new(), ProbeHandle::new());
        worker.dataflow(|scope| {
            let words = split(input.to_stream(scope));
            count_into_sink(words, |word| word, |word| word, run.tally(), &probe);
        });
        let mut sentences = sentences.for_task(worker.index());
        let next = || sentences.next_sentence();
        feed(worker, run, input, &probe, SENTENCES_PER_ROUND, next);
    })
}

fn page_visits(run: &Run) -> Result<()> {
    on_every_worker(run, |worker, run| {
        let (mut input, probe) = (InputHandle::new(), ProbeHandle::new());
        worker.dataflow(|scope| {
            let visits = input.to_stream(scope);
            count_into_sink(
                visits.clone(),
                |visit: &Visit<Text>| &visit.user,
                |visit| visit.user,
                run.tally(),
                &probe,
            );
            count_into_sink(
                visits,
                |visit| &visit.url,
                |visit| visit.url,
                run.tally(),
                &probe,
            );
        });
        let mut visits = Visits::new(run.options().keys(), worker.index());
        let next = || visits.next_visit();
        feed(worker, run, input, &probe, VISITS_PER_ROUND, next);
    })
}

/// Returns when every worker has done `work` and drained its dataflow.
fn on_every_worker(
    run: &Run,
    work: impl Fn(&mut Worker, &Run) + Send + Sync + 'static,
) -> Result<()> {
    let run = run.clone();
    let config = timely::Config::process(run.options().tasks);
    timely::execute(config, move |worker| work(worker, &run))
        .and_then(|workers| workers.join().into_iter().collect())
        .map_err(|error| anyhow!(error))
}
