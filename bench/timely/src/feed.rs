use timely::container::CapacityContainerBuilder;
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::Worker;
use workloads::{Pace, Run};

/// How far a worker may run ahead of the slowest one. Timely has no back pressure of its own.
const ROUNDS_IN_FLIGHT: u64 = 1;

/// Sends records in rounds, a timestamp each, until the run is over.
pub fn feed<D: Clone + 'static>(
    worker: &mut Worker,
    run: &Run,
    mut input: InputHandle<u64, CapacityContainerBuilder<Vec<D>>>,
    probe: &ProbeHandle<u64>,
    records_per_round: usize,
    mut next_record: impl FnMut() -> D,
) {
    let mut pacer = run.pacer(worker.index());
    for round in 1_u64.. {
        for _ in 0..records_per_round {
            if pacer.poll() == Pace::Done {
                return;
            }
            input.send(next_record());
        }
        input.advance_to(round);
        worker.step();
        worker.step_while(|| probe.less_than(&round.saturating_sub(ROUNDS_IN_FLIGHT)));
    }
}
