//! The results as Markdown.

use super::job::Job;
use super::row::Row;
use super::samples::{Metric, Samples, Spread, rounded};

const HEADINGS: [&str; 10] = [
    "Case",
    "Unit",
    "Rainband",
    "Against",
    "Its figure",
    "Ratio",
    "Target",
    "Result",
    "Peak MiB",
    "Cores used",
];
const NOT_MEASURED: &str = "-";

pub fn print(rows: &[&Row], samples: &Samples) {
    println!("| {} |", HEADINGS.join(" | "));
    println!("|{}", "---|".repeat(HEADINGS.len()));
    for row in rows {
        println!("| {} |", cells(row, samples).join(" | "));
    }
}

fn cells(row: &Row, samples: &Samples) -> [String; HEADINGS.len()] {
    let subject = samples.spread(row.subject, row.metric);
    let baseline = row.baseline.and_then(|job| samples.spread(job, row.metric));
    let median = |spread: Spread| spread.median;
    let ratio = subject
        .zip(baseline)
        .map(|(ours, theirs)| ours.median / theirs.median);
    let met = subject.and_then(|ours| row.target.is_met(ours.median, baseline.map(median)));
    let of_both = |metric| {
        let of = |job: Job| cell(samples.spread(job, metric).map(median).map(rounded));
        row.jobs().map(of).collect::<Vec<_>>().join(" / ")
    };
    [
        row.title.to_owned(),
        row.metric.unit().to_owned(),
        cell(subject),
        cell(row.baseline.map(|job| job.engine)),
        cell(baseline),
        cell(ratio.map(|ratio| rounded(ratio) + "x")),
        row.target.to_string(),
        cell(met.map(|met| if met { "met" } else { "missed" })),
        of_both(Metric::PeakMemory),
        of_both(Metric::CoresUsed),
    ]
}

fn cell(value: Option<impl ToString>) -> String {
    value.map_or(NOT_MEASURED.to_owned(), |value| value.to_string())
}
