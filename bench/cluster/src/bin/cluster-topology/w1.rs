//! W1 at its top rate, without end. Each process reports what its own tasks have done.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use rainband::{
    Bolt, Failure, Locality, Next, Records, Source, Spout, SpoutOutput, Stream, Task, Text,
    Topology, Transient,
};
use rainband_bench::count_words;
use rainband_cluster_bench::{Event, Journal, Progress, TASKS};
use workloads::{Counter, Keys, Sentences};

const REPORT_EVERY: Duration = Duration::from_millis(50);

pub fn from_source(t: &Topology, journal: Journal) {
    let meter = Meter::start(journal);
    let source = t.source("source", Cycles(meter.clone()));
    count(*source.parallelism(TASKS), meter);
}

pub fn from_spout(t: &Topology, journal: Journal) {
    let meter = Meter::start(journal);
    let shared = meter.clone();
    let spout = t.spout("spout", move || Cycle {
        sentences: shared.sentences.clone(),
        meter: shared.clone(),
        task: 0,
    });
    count(*spout.parallelism(TASKS), meter);
}

fn count(sentences: Stream<'_, Text>, meter: Arc<Meter>) {
    count_words(sentences)
        .parallelism(TASKS)
        .then("sink", Tallies(meter));
}

struct Meter {
    journal: Journal,
    sentences: Sentences<Text>,
    emitted: [CachePadded<Counter>; TASKS],
    acked: [CachePadded<Counter>; TASKS],
    tallies: Mutex<Vec<Arc<CachePadded<Tally>>>>,
}

#[derive(Default)]
struct Tally {
    outputs: Counter,
    sum: Counter,
}

impl Meter {
    /// It reports for as long as the process runs, once that has had a result.
    fn start(journal: Journal) -> Arc<Self> {
        let meter = Arc::new(Self {
            journal,
            sentences: Sentences::new(Keys::Uniform),
            emitted: Default::default(),
            acked: Default::default(),
            tallies: Mutex::default(),
        });
        let reporter = meter.clone();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(REPORT_EVERY);
                reporter.report();
            }
        });
        meter
    }

    fn report(&self) {
        let mut progress = Progress {
            emitted: self.emitted.each_ref().map(|counter| counter.get()),
            acked: self.acked.each_ref().map(|counter| counter.get()),
            ..Progress::default()
        };
        for tally in self.tallies().iter() {
            progress.seen = progress.seen.plus(tally.outputs.get(), tally.sum.get());
        }
        if progress.seen.outputs > 0 {
            self.journal.note(Event::Progress(progress));
        }
    }

    fn tallies(&self) -> MutexGuard<'_, Vec<Arc<CachePadded<Tally>>>> {
        self.tallies.lock().expect("nothing panics under this lock")
    }
}

struct Cycle {
    meter: Arc<Meter>,
    sentences: Sentences<Text>,
    task: usize,
}

impl Spout for Cycle {
    type Out = Text;
    type Id = u64;

    fn open(&mut self, out: &mut SpoutOutput<Text, u64>) -> Result<(), Failure> {
        self.task = out.task_id().index();
        self.sentences = self.sentences.for_task(self.task);
        Ok(())
    }

    fn next(&mut self, out: &mut SpoutOutput<Text, u64>) -> Result<Next, Failure> {
        let id = self.meter.emitted[self.task].add(1);
        out.emit_with_id(self.sentences.next_sentence(), id);
        Ok(Next::More)
    }

    fn ack(&mut self, _: u64, _: &mut SpoutOutput<Text, u64>) {
        self.meter.acked[self.task].add(1);
    }

    fn fail(&mut self, _: u64, _: &mut SpoutOutput<Text, u64>) {}
}

struct Cycles(Arc<Meter>);

impl Source for Cycles {
    type Out = Text;
    type Partition = usize;
    type Position = u64;
    type Reader = (usize, Sentences<Text>);

    fn locality(&self) -> Locality {
        Locality::Anywhere
    }

    fn partitions(&self) -> Result<Vec<usize>, Failure> {
        Ok((0..TASKS).collect())
    }

    fn open(&self, &partition: &usize, from: Option<u64>) -> Result<Self::Reader, Failure> {
        match from {
            None => Ok((partition, self.0.sentences.for_task(partition))),
            Some(_) => Err(Failure::stop("a measurement needs an empty state")),
        }
    }

    fn read(
        &self,
        (partition, sentences): &mut Self::Reader,
        records: &mut Records<Text>,
    ) -> Result<Next, Failure> {
        while !records.is_full() {
            self.0.emitted[*partition].add(1);
            records.push(sentences.next_sentence());
        }
        Ok(Next::More)
    }

    fn position(&self, (partition, _): &Self::Reader) -> u64 {
        self.0.emitted[*partition].get()
    }

    fn committed(&self, &partition: &usize, records: u64) {
        self.0.journal.note(Event::Position { partition, records });
    }
}

struct Tallies(Arc<Meter>);

impl Bolt for Tallies {
    type In = (Text, u64);
    type Out = ();
    type State = Transient<Option<Arc<CachePadded<Tally>>>>;

    fn execute(&self, &(_, count): &(Text, u64), task: &mut Task<Self>) -> Result<(), Failure> {
        let tally =
            (task.state).get_or_insert_with(|| self.0.tallies().push_mut(Arc::default()).clone());
        tally.sum.add(count);
        tally.outputs.add(1);
        Ok(())
    }
}
