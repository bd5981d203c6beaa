//! The check passes a correct word count and catches a faulty one.

use std::collections::HashMap;

use clap::Parser;
use workloads::{Options, Pace, Report, Run, Sentences, words};

enum Fault {
    LosesAWord,
    Miscounts,
    LosesAnAck,
}

fn word_count(arguments: &str, fault: Option<Fault>) -> anyhow::Result<Report> {
    let line = format!("test w1 --tasks 1 --warm-up 0 --seconds 0.2 {arguments}");
    let run = Run::new(Options::parse_from(line.split_whitespace()))?;
    let mut sentences = Sentences::<String>::new(run.options().keys()).for_task(0);
    let (mut pacer, mut tally) = (run.pacer(0), run.tally());
    let mut counts = HashMap::<String, u64>::new();
    let mut fault = fault;
    run.measure(|| {
        loop {
            let id = match pacer.poll() {
                Pace::Emit(id) => id,
                Pace::Wait(_) => continue,
                Pace::Done => return Ok(()),
            };
            for word in words(&sentences.next_sentence()) {
                let count = counts.entry(word.to_owned()).or_default();
                *count += 1;
                match fault.take_if(|fault| !matches!(fault, Fault::LosesAnAck)) {
                    Some(Fault::LosesAWord) => {}
                    Some(_) => tally.record(*count + 1),
                    None => tally.record(*count),
                }
            }
            if fault.take().is_none() {
                pacer.acked(id);
            }
        }
    })
}

#[test]
fn a_correct_count_passes() {
    for arguments in ["", "--skew"] {
        assert_eq!(word_count(arguments, None).unwrap().p99_us, None);
    }
}

#[test]
fn an_open_loop_reports_latency() {
    let report = word_count("--guarantee at-least-once --rate 1000", None).unwrap();
    assert!(report.p50_us.is_some() && report.p50_us <= report.p99_us);
}

#[test]
fn a_single_fault_fails() {
    for fault in [Fault::LosesAWord, Fault::Miscounts, Fault::LosesAnAck] {
        assert!(word_count("--guarantee at-least-once", Some(fault)).is_err());
    }
}
