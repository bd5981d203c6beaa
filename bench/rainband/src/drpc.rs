//! The functions of `bench/jvm/storm-drpc`, and the client that calls either engine's.

use std::io::Read;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use hdrhistogram::Histogram;
use rainband::aggregate::{count, sum};
use rainband::console::Settings;
use rainband::{Failure, Next, Records, Source, Text, Topology};
use serde_json::{Value, json};

use crate::http::Connection;

const VOCABULARY: u64 = 1000;
const WORDS_A_SENTENCE: u64 = 10;
const SENTENCES_A_SECOND: f64 = 1000.0;

#[derive(Clone, Copy, ValueEnum)]
pub enum Function {
    /// Adds `!` to its argument
    Exclaim,
    /// Adds up the counts of some words, while 10,000 a second are counted
    Words,
}

/// Says where it is ready, and serves until standard input ends.
pub fn serve(function: Function) -> Result<()> {
    let t = Topology::new();
    match function {
        Function::Exclaim => t
            .function("exclaim")
            .map("add", |text| format!("{text}!"))
            .reply_with(|all| all.concat()),
        Function::Words => {
            let counts = t
                .state_in_memory()
                .source("sentences", Sentences(Instant::now()))
                .flat_map("split", |text, out| {
                    text.split(' ').for_each(|word| out.emit(Text::from(word)))
                })
                .key_by(|word| word)
                .persistent_aggregate("counts", count());
            t.function("words")
                .flat_map("asked", |text, out| {
                    text.split(' ').for_each(|word| out.emit(Text::from(word)))
                })
                .query("look-up", &counts.queryable(), |word| word)
                .filter("found", |(_, count)| count.is_some())
                .aggregate(
                    "sum",
                    sum(|(_, count): &(Text, Option<u64>)| count.unwrap_or(0)),
                )
                .reply();
        }
    }
    let console = Settings::default().address(0).open()?;
    let running = t.start()?;
    let serving = console.serve(&running);
    println!(
        "ready {}",
        serving
            .url()
            .expect("it has a port")
            .trim_start_matches("http://")
    );
    std::io::stdin().read_to_end(&mut Vec::new())?;
    running.stop();
    Ok(running.wait().map(drop)?)
}

/// One call after another, each checked.
pub fn call(
    function: Function,
    address: &str,
    warm_up: Duration,
    length: Duration,
) -> Result<Value> {
    let (mut server, mut rng) = (Connection::to(address)?, fastrand::Rng::with_seed(1));
    let (started, mut latencies) = (Instant::now(), Histogram::<u64>::new(3)?);
    while started.elapsed() < warm_up + length {
        let words = [(); 3]
            .map(|()| format!("w{}", rng.u64(..VOCABULARY)))
            .join(" ");
        let (asked, counts) = (Instant::now(), started.elapsed() >= warm_up);
        let is_right = match function {
            Function::Exclaim => server.ask("POST", "/drpc/exclaim", &words)? == words + "!",
            Function::Words => {
                let answer = server.ask("POST", "/drpc/words", &words)?;
                serde_json::from_str::<[[u64; 1]; 1]>(&answer).is_ok_and(|[[sum]]| sum >= 3)
            }
        };
        if counts {
            latencies.record(asked.elapsed().as_nanos() as u64)?;
            ensure!(is_right, "an answer is wrong");
        }
    }
    Ok(percentiles(&latencies))
}

pub fn percentiles(nanoseconds: &Histogram<u64>) -> Value {
    let at = |quantile| nanoseconds.value_at_quantile(quantile) as f64 / 1e3;
    json!({ "p50_us": at(0.5), "p99_us": at(0.99) })
}

struct Sentences(Instant);

impl Source for Sentences {
    type Out = String;
    type Partition = ();
    type Position = u64;
    type Reader = u64;

    fn partitions(&self) -> Result<Vec<()>, Failure> {
        Ok(vec![()])
    }

    fn open(&self, (): &(), from: Option<u64>) -> Result<u64, Failure> {
        Ok(from.unwrap_or(0))
    }

    fn read(&self, next: &mut u64, records: &mut Records<String>) -> Result<Next, Failure> {
        while (*next as f64) < self.0.elapsed().as_secs_f64() * SENTENCES_A_SECOND
            && !records.is_full()
        {
            let words = (0..WORDS_A_SENTENCE)
                .map(|at| format!("w{}", (*next * WORDS_A_SENTENCE + at) % VOCABULARY));
            records.push(Vec::from_iter(words).join(" "));
            *next += 1;
        }
        Ok(if records.is_full() {
            Next::More
        } else {
            Next::After(Duration::from_millis(10))
        })
    }

    fn position(&self, next: &u64) -> u64 {
        *next
    }
}
