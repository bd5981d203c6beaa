//! Cases that time commits.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hdrhistogram::Histogram;
use rainband::{
    BatchSource, Batches, Commit, Failure, Head, Next, PerKey, Records, Sink, Source, Topology,
    Transaction,
};
use serde_json::{Value, json};

use crate::restart::{self, COUNTS};

const WARM_UP: Duration = Duration::from_millis(500);
const LATENCY_KEYS: u64 = 10_000;
const CHANGED_KEYS: u64 = 10_000;

/// Durations in microseconds, of what began after the warm-up.
#[derive(Clone)]
struct Times {
    started: Instant,
    micros: Arc<Mutex<Histogram<u64>>>,
}

impl Times {
    fn new() -> Result<Self> {
        Ok(Self {
            started: Instant::now(),
            micros: Arc::new(Mutex::new(Histogram::new(3)?)),
        })
    }

    fn record_since(&self, beginnings: impl IntoIterator<Item = Duration>) {
        let (now, mut micros) = (
            self.started.elapsed(),
            self.micros.lock().expect("nothing panics"),
        );
        for began in beginnings.into_iter().filter(|&began| began >= WARM_UP) {
            *micros += (now - began).as_micros() as u64;
        }
    }

    fn report(&self) -> Value {
        let micros = self.micros.lock().expect("nothing panics");
        json!({ "p50_us": micros.value_at_quantile(0.5), "p99_us": micros.value_at_quantile(0.99), "timed": micros.len() })
    }
}

/// Open loop: from the time at which a tuple is due, through a keyed count, to the sink's commit.
pub fn latency(rate: u32, length: Duration, state: &Path) -> Result<Value> {
    let (t, times) = (Topology::new(), Times::new()?);
    let interval = Duration::from_secs(1) / rate;
    let [first_timed, end] =
        [WARM_UP, WARM_UP + length].map(|time| time.div_duration_f64(interval).ceil() as u32);
    t.state(state)
        .source(
            "schedule",
            Schedule {
                started: times.started,
                interval,
                end,
            },
        )
        .fields_with(|&number| u64::from(number) % LATENCY_KEYS)
        .stateful("count", |&number, count: &mut PerKey<u64, u64>, out| {
            *count.value() += 1;
            out.emit(number);
            Ok(())
        })
        .sink(
            "sink",
            Stopwatch {
                times: times.clone(),
                interval,
            },
        );
    eprintln!("{}", t.run()?);
    let report = times.report();
    ensure!(
        report["timed"] == end - first_timed,
        "tuples were lost or doubled: {report}"
    );
    Ok(report)
}

/// Each number is due that many intervals after the start.
struct Schedule {
    started: Instant,
    interval: Duration,
    end: u32,
}

impl Source for Schedule {
    type Out = u32;
    type Partition = ();
    type Position = u32;
    type Reader = u32;

    fn partitions(&self) -> Result<Vec<()>, Failure> {
        Ok(vec![()])
    }

    fn open(&self, (): &(), from: Option<u32>) -> Result<u32, Failure> {
        Ok(from.unwrap_or(0))
    }

    fn read(&self, next: &mut u32, records: &mut Records<u32>) -> Result<Next, Failure> {
        let now = self.started.elapsed();
        while *next < self.end && self.interval * *next <= now {
            records.push(*next);
            *next += 1;
        }
        Ok(if *next < self.end {
            Next::After(self.interval * *next - now)
        } else {
            Next::Done
        })
    }

    fn position(&self, next: &u32) -> u32 {
        *next
    }
}

/// Its tuples are stored with the transaction, and go nowhere from there.
struct Stopwatch {
    times: Times,
    interval: Duration,
}

impl Sink for Stopwatch {
    type In = u32;
    type Batch = Vec<u32>;
    type Prepared = Vec<u32>;

    fn begin(&self, _: Transaction, _: usize) -> Result<Vec<u32>, Failure> {
        Ok(Vec::new())
    }

    fn update(&self, batch: &mut Vec<u32>, numbers: &[u32]) -> Result<(), Failure> {
        batch.extend(numbers);
        Ok(())
    }

    fn prepare(&self, batch: Vec<u32>) -> Result<Vec<u32>, Failure> {
        Ok(batch)
    }

    fn commit(&self, numbers: Vec<u32>, _: &Commit<'_>) -> Result<(), Failure> {
        self.times
            .record_since(numbers.into_iter().map(|number| self.interval * number));
        Ok(())
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        Ok(Vec::new())
    }

    fn is_durable(&self) -> bool {
        false
    }
}

/// One transaction at a time, each of which changes the same number of keys, chosen at random.
/// It is timed from its first tuple to its decision.
pub fn cost(keys: u64, length: Duration, state: &Path) -> Result<Value> {
    restart::fill(keys, state)?;
    let (t, times) = (Topology::new(), Times::new()?);
    t.state(state)
        .transactions_in_flight(1)
        .discard_state(restart::KEYS);
    let changes = Changes {
        keys,
        times: times.clone(),
        began: Mutex::default(),
    };
    t.source("changes", Batches::new(changes))
        .key_by(|key| key)
        .count(COUNTS);
    let running = t.start()?;
    let transactions = || {
        running
            .summary()
            .transactions
            .context("it has transactions")
    };
    while times.report()["timed"].as_u64() < Some(3) && !running.is_finished() {
        std::thread::sleep(WARM_UP);
    }
    let before = transactions()?;
    std::thread::sleep(length);
    let (after, mut report) = (transactions()?, times.report());
    running.stop();
    running.wait()?;
    report["bytes_per_commit"] =
        ((after.stored_bytes - before.stored_bytes) / (after.decided - before.decided)).into();
    Ok(report)
}

struct Changes {
    keys: u64,
    times: Times,
    began: Mutex<Duration>,
}

impl BatchSource for Changes {
    type Out = u64;
    type Plan = u64;

    fn plan(&self, transaction: Transaction, _: Option<&u64>) -> Result<Option<u64>, Failure> {
        Ok(Some(transaction.id))
    }

    fn emit(&self, _: Transaction, &seed: &u64, records: &mut Records<u64>) -> Result<(), Failure> {
        *self.began.lock().expect("nothing panics") = self.times.started.elapsed();
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..CHANGED_KEYS).for_each(|_| records.push(rng.u64(..self.keys)));
        Ok(())
    }

    fn commit(&self, _: u64) {
        self.times
            .record_since([*self.began.lock().expect("nothing panics")]);
    }
}
