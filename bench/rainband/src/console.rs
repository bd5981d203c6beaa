//! What a console's users do beside a running W1.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use hdrhistogram::Histogram;
use rainband::console::Settings;
use rainband::{Control, Summary, Text, Topology};
use serde_json::Value;
use workloads::{Run, Sentences, words};

use crate::http::Connection;

const QUERIES_A_SECOND: u32 = 5000;
const QUERIED_WORDS: usize = 50_000;

#[derive(Clone, Copy, ValueEnum)]
pub enum Visitor {
    /// Asks what the counting bolt's page does, with its live sample on
    Page,
    /// Reads 5,000 keys a second
    Queries,
}

/// Runs a topology with a console. Returns the latencies of any queries, in nanoseconds.
pub fn run_with(visitor: Visitor, t: Topology, run: &Run) -> Result<(Summary, Histogram<u64>)> {
    let console = Settings::default().address(0).open()?;
    let running = t.start()?;
    let (control, serving) = (running.control(), console.serve(&running));
    let connection = Connection::to(serving.url().expect("it has a port"))?;
    thread::scope(|scope| {
        let visit = scope.spawn(|| match visitor {
            Visitor::Page => watch(connection, &control),
            Visitor::Queries => query(connection, run),
        });
        Ok((running.wait()?, visit.join().expect("it does not panic")?))
    })
}

fn watch(mut console: Connection, control: &Control) -> Result<Histogram<u64>> {
    let (mut after, mut sampled) = (0, 0);
    while !control.is_finished() {
        for route in [
            "status",
            "components/count",
            "history?component=count",
            "errors",
            "dead-letters",
        ] {
            console.ask("GET", &format!("/api/{route}"), "")?;
        }
        for _ in 0..2 {
            let sample = console.ask(
                "GET",
                &format!("/api/components/count/sample?after={after}"),
                "",
            )?;
            let sample: Value = serde_json::from_str(&sample)?;
            after = sample["next"].as_u64().unwrap_or(0);
            sampled += sample["tuples"].as_array().map_or(0, Vec::len);
            thread::sleep(Duration::from_millis(500));
        }
    }
    ensure!(sampled > 100, "the sample had {sampled} tuples");
    Ok(Histogram::new(3)?)
}

/// Open loop: each query is timed from when it was due, so one that is late makes the next late too.
fn query(mut console: Connection, run: &Run) -> Result<Histogram<u64>> {
    let mut sentences = Sentences::<Text>::new(run.options().keys()).for_task(0);
    let mut paths = Vec::new();
    while paths.len() < QUERIED_WORDS {
        let sentence = sentences.next_sentence();
        paths
            .extend(words(&sentence).map(|word| format!("/api/components/count/state?key={word}")));
    }
    // The first query makes the copy of the state, and by the last word's commit it has them all.
    let started = Instant::now();
    while console.ask("GET", &paths[paths.len() - 1], "").is_err() {
        ensure!(
            started.elapsed() < run.options().warm_up,
            "a word has no count"
        );
        thread::sleep(Duration::from_millis(50));
    }
    thread::sleep(run.options().warm_up.saturating_sub(started.elapsed()));
    let (started, mut latencies) = (Instant::now(), Histogram::new(3)?);
    let all = (f64::from(QUERIES_A_SECOND) * run.options().seconds.as_secs_f64()) as u32;
    for (number, path) in (0..all).zip(paths.iter().cycle()) {
        let due = started + Duration::from_secs(1) * number / QUERIES_A_SECOND;
        thread::sleep(due.saturating_duration_since(Instant::now()));
        console.ask("GET", path, "")?;
        latencies.record(due.elapsed().as_nanos() as u64)?;
    }
    Ok(latencies)
}
