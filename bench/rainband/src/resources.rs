//! Cases that measure what the engine takes, and not how fast it goes.

use std::time::{Duration, Instant};

use anyhow::Result;
use rainband::{Failure, Next, Spout, SpoutOutput, Text, Topology};
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};
use workloads::payload;

use rainband_bench::count_words;

const WARM_UP: Duration = Duration::from_millis(500);
/// Over a hundred times what the spout takes to make a tuple.
const SLOW_BOLT_TAKES: Duration = Duration::from_micros(10);

/// Emits a fresh copy of W3's payload whenever it is asked, or else has nothing.
struct Endless(Option<String>);

impl Spout for Endless {
    type Out = Text;
    type Id = ();

    fn next(&mut self, out: &mut SpoutOutput<Text, ()>) -> Result<Next, Failure> {
        let Some(text) = &self.0 else {
            return Ok(Next::Idle);
        };
        out.emit(text.as_str().into());
        Ok(Next::More)
    }
}

/// W1's topology, with spouts that are polled and have nothing.
pub fn idle(length: Duration) -> Result<Value> {
    let t = Topology::new();
    count_words(*t.spout("spout", || Endless(None)).parallelism(2)).for_each("sink", |_| Ok(()));
    let running = t.start_with_signals()?;
    let control = running.control();
    let timer = std::thread::spawn(move || {
        std::thread::sleep(WARM_UP);
        let before = cpu_time()?;
        std::thread::sleep(length);
        let used = cpu_time()? - before;
        control.stop();
        anyhow::Ok(used)
    });
    running.wait()?;
    let used = timer.join().expect("the timer does not panic")?;
    Ok(json!({ "cpu_percent": 100.0 * used.div_duration_f64(length) }))
}

fn cpu_time() -> Result<Duration> {
    Ok(clock_gettime(ClockId::ProcessCPUTime).try_into()?)
}

/// A spout without tuple trees, so that only back pressure holds it to its bolt's pace.
pub fn slow_bolt(length: Duration) -> Result<Value> {
    let t = Topology::new();
    t.spout("spout", || Endless(Some(payload())))
        .for_each("slow", |_| {
            let started = Instant::now();
            while started.elapsed() < SLOW_BOLT_TAKES {}
            Ok(())
        });
    let running = t.start()?;
    std::thread::sleep(length);
    running.stop();
    let summary = running.wait()?;
    let per_second = summary["slow"].counts.executed as f64 / summary.elapsed.as_secs_f64();
    Ok(json!({ "per_second": per_second as u64 }))
}
