use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use crossbeam_utils::CachePadded;

use crate::pacer::{Progress, latency_histogram};
use crate::tally::{Seen, Totals};
use crate::window::Window;
use crate::{Options, Pacer, Report, Tally, Workload, payload, sentences, visits};

/// One measurement: warm-up, window, drain and check. Clones are handles to the same run.
#[derive(Clone)]
pub struct Run {
    options: Options,
    window: Arc<Window>,
    sources: Arc<[Arc<CachePadded<Progress>>]>,
    sinks: Arc<Mutex<Vec<Arc<CachePadded<Seen>>>>>,
}

impl Run {
    /// Call this first in `main`: the time to the first result counts from here.
    pub fn new(options: Options) -> Result<Self> {
        ensure!(
            options.rate.is_none() || options.guarantee != crate::Guarantee::AtMostOnce,
            "--rate needs a guarantee"
        );
        ensure!(
            !options.strings || options.workload == Workload::W1,
            "--strings is for w1"
        );
        Ok(Self {
            window: Arc::new(Window::new()),
            sources: (0..options.tasks)
                .map(|_| Arc::new(Progress::new().into()))
                .collect(),
            sinks: Arc::default(),
            options,
        })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The pacer of source task `task`, of `0..options.tasks`. Take it once.
    pub fn pacer(&self, task: usize) -> Pacer {
        let interval_nanos = |rate| 1e9 * self.options.tasks as f64 / rate as f64;
        Pacer {
            progress: Arc::clone(&self.sources[task]),
            window: Arc::clone(&self.window),
            interval_nanos: self.options.rate.map(interval_nanos),
            due: 0.0,
        }
    }

    /// A new tally, for one sink task.
    pub fn tally(&self) -> Tally {
        let seen = Arc::default();
        self.sinks().push(Arc::clone(&seen));
        let window = Arc::clone(&self.window);
        Tally { seen, window }
    }

    /// Times `engine`, which must return once its sources are done and it has drained, and fails
    /// unless the sinks saw exactly what the emitted input gives.
    pub fn measure(&self, engine: impl FnOnce() -> Result<()>) -> Result<Report> {
        let per_second = thread::scope(|scope| {
            let (running, engine_ended) = mpsc::channel();
            let timer = scope.spawn(move || self.time_window(&engine_ended));
            engine()?;
            drop(running);
            let per_second = timer.join().expect("the timer does not panic");
            per_second.context("the engine ended before the window closed")
        })?;
        self.check()?;
        let first_result_nanos = self.window.first_result_at.wait();
        Ok(Report {
            per_second: per_second as u64,
            first_result_ms: *first_result_nanos as f64 / 1e6,
            p50_us: self.latency_micros(0.5),
            p99_us: self.latency_micros(0.99),
        })
    }

    /// Opens and closes the window, and returns the rate at the sinks in between.
    fn time_window(&self, engine_ended: &Receiver<()>) -> Option<f64> {
        let sleep = |duration| {
            (engine_ended.recv_timeout(duration) == Err(RecvTimeoutError::Timeout)).then_some(())
        };
        while self.window.first_result_at.get().is_none() {
            sleep(Duration::from_millis(1))?;
        }
        sleep(self.options.warm_up)?;
        self.window.open();
        let before = self.totals().outputs;
        sleep(self.options.seconds)?;
        let outputs = self.totals().outputs - before;
        self.window.close();

        let seconds = (self.window.closed_at() - self.window.opened_at()) as f64 / 1e9;
        let outputs_per_unit = match self.options.workload {
            Workload::W1 | Workload::W3 => 1.0,
            Workload::W2 => 2.0,
        };
        Some(outputs as f64 / outputs_per_unit / seconds)
    }

    fn check(&self) -> Result<()> {
        let emitted: Vec<u64> = self.sources.iter().map(|task| task.emitted.get()).collect();
        let expected = match self.options.workload {
            Workload::W1 => sentences::expected(self.options.keys(), &emitted),
            Workload::W2 => visits::expected(self.options.keys(), &emitted),
            Workload::W3 => payload::expected(&emitted),
        };
        let seen = self.totals();
        ensure!(seen == expected, "expected {expected:?}, saw {seen:?}");
        if self.options.acking() {
            let acked: Vec<u64> = self.sources.iter().map(|task| task.acked.get()).collect();
            ensure!(acked == emitted, "emitted {emitted:?}, acked {acked:?}");
        }
        Ok(())
    }

    fn latency_micros(&self, quantile: f64) -> Option<f64> {
        let mut nanos = latency_histogram();
        for task in self.sources.iter() {
            nanos += &*task.latency_nanos();
        }
        (!nanos.is_empty()).then(|| nanos.value_at_quantile(quantile) as f64 / 1e3)
    }

    fn totals(&self) -> Totals {
        self.sinks().iter().fold(Totals::default(), |totals, sink| {
            totals.plus(sink.outputs.get(), sink.sum.get())
        })
    }

    fn sinks(&self) -> MutexGuard<'_, Vec<Arc<CachePadded<Seen>>>> {
        self.sinks.lock().expect("nothing panics under this lock")
    }
}
