//! Measures the raw log on the sharded test cluster, and prints a table. The argument is the
//! seconds for each of the six measurements.
//!
//! A write counts when a majority has it. A read is by the topology's source, from a backlog.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use fleet_logs::{Entry, Log, MongoLog};
use rainband::Topology;
use rainband::mongodb::bson::rawdoc;
use rainband_services::mongodb::{SHARDED, sharded_url};

const VEHICLES: u32 = 10_000;
const WRITERS: u32 = 4;
const MESSAGES_IN_A_WRITE: usize = 1000;

/// Messages, and how long they took.
struct Rate(u64, Duration);

impl Rate {
    fn cell(&self, bytes: usize) -> String {
        let rate = self.0 as f64 / self.1.as_secs_f64();
        format!("{rate:.0} ({:.1} MB/s)", rate * bytes as f64 / 1e6)
    }
}

fn write(log: &MongoLog, bytes: usize, length: Duration) -> Result<Rate> {
    let began = Instant::now();
    let gateway = |number: u32| {
        let (mut writer, mut written) = (log.writer()?, 0);
        let mut vehicles = (1 + number..=VEHICLES).step_by(WRITERS as usize).cycle();
        // Noise, which does not compress.
        let mut payloads = vec![0; bytes * MESSAGES_IN_A_WRITE];
        fastrand::Rng::with_seed(number.into()).fill(&mut payloads);
        while began.elapsed() < length {
            let received = SystemTime::UNIX_EPOCH.elapsed()?.as_millis() as i64;
            let entries =
                (payloads.chunks(bytes).zip(&mut vehicles)).map(|(items, vehicle)| Entry {
                    vehicle,
                    received,
                    items,
                });
            writer.write(&Vec::from_iter(entries))?;
            written += MESSAGES_IN_A_WRITE as u64;
        }
        anyhow::Ok(written)
    };
    let written = std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..WRITERS).map(|it| scope.spawn(move || gateway(it))));
        let counts = threads.into_iter().map(|it| it.join().expect("a panic"));
        counts.sum::<Result<u64>>()
    })?;
    Ok(Rate(written, began.elapsed()))
}

/// Starts afresh each time that it has read as many as the backlog has.
fn read(log: &MongoLog, backlog: u64, length: Duration) -> Result<Rate> {
    let (began, read) = (Instant::now(), Arc::new(AtomicU64::new(0)));
    while began.elapsed() < length {
        let (t, counter, goal) = (Topology::new(), read.clone(), read.load(Relaxed) + backlog);
        t.state_in_memory();
        t.source("fetch", log.source()).for_each("count", move |_| {
            counter.fetch_add(1, Relaxed);
            Ok(())
        });
        let running = t.start()?;
        running.wait_with(|control| {
            if read.load(Relaxed) >= goal || began.elapsed() >= length {
                control.stop();
            }
        })?;
    }
    Ok(Rate(read.load(Relaxed), began.elapsed()))
}

fn measure(log: &MongoLog, bytes: usize, length: Duration) -> Result<[Rate; 4]> {
    log.writer()?;
    let written = write(log, bytes, length)?;
    let read_alone = read(log, written.0, length)?;
    let (also_written, also_read) = std::thread::scope(|scope| {
        let writing = scope.spawn(|| write(log, bytes, length));
        let also_read = read(log, written.0, length);
        (writing.join().expect("a panic"), also_read)
    });
    Ok([written, read_alone, also_written?, also_read?])
}

fn main() -> Result<()> {
    let seconds = std::env::args().nth(1).map_or(Ok(10), |it| it.parse())?;
    SHARDED.require();
    println!(
        "| Messages a second | Written alone | Read alone | Written together | Read together |"
    );
    println!("|---|---|---|---|---|");
    for bytes in [4000, 100] {
        let url = format!("{}_raw_log_{:x}", sharded_url(), fastrand::u64(..));
        let rates = measure(
            &MongoLog::new(&url, "rates")?,
            bytes,
            Duration::from_secs(seconds),
        );
        let database = rainband::mongodb::server(url).collection("raw");
        database.run(rawdoc! { "dropDatabase": 1 })?;
        let cells = rates?.map(|rate| rate.cell(bytes));
        println!("| Of {bytes} bytes | {} |", cells.join(" | "));
    }
    Ok(())
}
