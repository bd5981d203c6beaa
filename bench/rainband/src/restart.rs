//! Fills a state with many keys, and times how long a new process takes to use them.

use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Result, ensure};
use rainband::{Failure, Next, Output, PerKey, Records, Source, Topology};
use serde_json::{Value, json};

pub const KEYS: &str = "keys";
pub const COUNTS: &str = "counts";
/// Hashing all but surely gives every task some of them.
const SAMPLES_PER_CORE: u64 = 64;

/// So many multiples of a stride. Its partition is new in each run, so it never resumes.
struct Keys {
    count: u64,
    stride: u64,
}

impl Source for Keys {
    type Out = u64;
    type Partition = u64;
    type Position = u64;
    type Reader = u64;

    fn partitions(&self) -> Result<Vec<u64>, Failure> {
        Ok(vec![fastrand::u64(..)])
    }

    fn open(&self, _: &u64, from: Option<u64>) -> Result<u64, Failure> {
        Ok(from.unwrap_or(0))
    }

    fn read(&self, next: &mut u64, records: &mut Records<u64>) -> Result<Next, Failure> {
        while *next < self.count && !records.is_full() {
            records.push(*next * self.stride);
            *next += 1;
        }
        Ok(if *next < self.count {
            Next::More
        } else {
            Next::Done
        })
    }

    fn position(&self, next: &u64) -> u64 {
        *next
    }
}

pub fn fill(keys: u64, state: &Path) -> Result<Value> {
    let t = Topology::new();
    t.state(state)
        .source(
            KEYS,
            Keys {
                count: keys,
                stride: 1,
            },
        )
        .key_by(|key| key)
        .count(COUNTS);
    eprintln!("{}", t.run()?);
    Ok(json!({}))
}

/// From `started` until a sample of the keys has shown its counts, which stay as they are.
pub fn restart(keys: u64, state: &Path, started: Instant) -> Result<Value> {
    let count = keys.min(SAMPLES_PER_CORE * std::thread::available_parallelism()?.get() as u64);
    let (t, (sender, counts)) = (Topology::new(), mpsc::channel());
    let look = move |_: &u64, counts: &mut PerKey<u64, u64>, _: &mut Output<()>| {
        sender.send(counts.get().copied()).map_err(Failure::stop)
    };
    t.state(state)
        .source(
            KEYS,
            Keys {
                count,
                stride: keys / count,
            },
        )
        .key_by(|key| key)
        .stateful(COUNTS, look);
    let running = t.start()?;
    let right = counts
        .iter()
        .take(count as usize)
        .filter(|&count| count == Some(1))
        .count();
    let took = started.elapsed();
    running.wait()?;
    ensure!(
        right as u64 == count,
        "only {right} of {count} keys have their count"
    );
    Ok(json!({ "restart_ms": took.as_secs_f64() * 1e3 }))
}
