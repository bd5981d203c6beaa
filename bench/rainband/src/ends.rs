//! The two ends of every workload: a spout or source that follows the run's pacer, and a sink that tallies.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};

use rainband::{
    Bolt, Failure, Next, Records, Source, Spout, SpoutOutput, Stream, Task, Topology, Transient,
    Tuple,
};
use workloads::{Guarantee, Pace, Pacer, Run, Tally};

/// Adds the spout. `data` gets a task's index, and returns that task's supply of tuples.
pub fn spout<'t, T: Tuple, D: FnMut() -> T + Send + 'static>(
    t: &'t Topology,
    run: &Run,
    data: impl Fn(usize) -> D + Send + Sync + 'static,
) -> Stream<'t, T> {
    if run.options().guarantee == Guarantee::ExactlyOnce {
        return *t
            .source(
                "source",
                PacedSource {
                    run: run.clone(),
                    data,
                },
            )
            .parallelism(run.options().tasks);
    }
    let (run, tasks, made) = (run.clone(), run.options().tasks, AtomicUsize::new(0));
    let factory = move || {
        let task = made.fetch_add(1, Ordering::Relaxed);
        Paced {
            pacer: run.pacer(task),
            data: data(task),
            acking: run.options().acking(),
        }
    };
    *t.spout("spout", factory).parallelism(tasks)
}

struct Paced<D> {
    pacer: Pacer,
    data: D,
    acking: bool,
}

impl<T: Tuple, D: FnMut() -> T + Send + 'static> Spout for Paced<D> {
    type Out = T;
    type Id = u64;

    fn next(&mut self, out: &mut SpoutOutput<T, u64>) -> Result<Next, Failure> {
        match self.pacer.poll() {
            Pace::Emit(id) if self.acking => out.emit_with_id((self.data)(), id),
            Pace::Emit(_) => out.emit((self.data)()),
            Pace::Wait(_) => return Ok(Next::Idle),
            Pace::Done => return Ok(Next::Done),
        }
        Ok(Next::More)
    }

    fn ack(&mut self, id: u64, _: &mut SpoutOutput<T, u64>) {
        self.pacer.acked(id);
    }
}

/// A partition for each task. Its position is how many tuples it has given.
struct PacedSource<F> {
    run: Run,
    data: F,
}

impl<T: Tuple, D, F> Source for PacedSource<F>
where
    D: FnMut() -> T + Send + 'static,
    F: Fn(usize) -> D + Send + Sync + 'static,
{
    type Out = T;
    type Partition = usize;
    type Position = u64;
    type Reader = (Pacer, D);

    fn partitions(&self) -> Result<Vec<usize>, Failure> {
        Ok((0..self.run.options().tasks).collect())
    }

    fn open(&self, &task: &usize, from: Option<u64>) -> Result<(Pacer, D), Failure> {
        match from {
            None => Ok((self.run.pacer(task), (self.data)(task))),
            Some(_) => Err(Failure::stop("a measurement needs an empty state")),
        }
    }

    fn read(
        &self,
        (pacer, data): &mut (Pacer, D),
        records: &mut Records<T>,
    ) -> Result<Next, Failure> {
        while !records.is_full() {
            match pacer.poll() {
                Pace::Emit(_) => records.push(data()),
                Pace::Wait(_) => return Ok(Next::Idle),
                Pace::Done => return Ok(Next::Done),
            }
        }
        Ok(Next::More)
    }

    fn position(&self, (pacer, _): &(Pacer, D)) -> u64 {
        pacer.emitted()
    }
}

/// Tallies the number that a function finds in each tuple.
pub struct Sink<T, F> {
    run: Run,
    number: F,
    tuple: PhantomData<fn(T)>,
}

impl<T, F: Fn(&T) -> u64> Sink<T, F> {
    pub fn new(run: &Run, number: F) -> Self {
        Self {
            run: run.clone(),
            number,
            tuple: PhantomData,
        }
    }
}

impl<T: Tuple, F: Fn(&T) -> u64 + Send + Sync + 'static> Bolt for Sink<T, F> {
    type In = T;
    type Out = ();
    type State = Transient<Option<Tally>>;

    fn execute(&self, input: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        let tally = task.state.get_or_insert_with(|| self.run.tally());
        tally.record((self.number)(input));
        Ok(())
    }
}
