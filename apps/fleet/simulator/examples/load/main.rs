//! Measures `fleet serve` under `fleet simulate`, and prints a Markdown table.

mod cases;
mod measure;
mod outcome;
mod process;
mod records;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use signal_hook::consts::{SIGINT, SIGTERM};

use cases::CASES;
use outcome::HEADINGS;

/// Measures the fleet service under load. Its data goes below TMPDIR, up to 5 GB a minute
#[derive(Parser)]
struct Options {
    /// The `fleet` binary
    fleet: PathBuf,
    /// [default: all]
    #[arg(value_parser = PossibleValuesParser::new(CASES.iter().map(|case| case.name)))]
    cases: Vec<String>,
    /// How long the vehicles drive in each case
    #[arg(long, default_value_t = 60)]
    seconds: u32,
}

fn main() -> Result<()> {
    let options = Options::parse();
    // To end by an error, so that the processes and the data go too.
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
    }
    let is_wanted = |name| options.cases.is_empty() || options.cases.iter().any(|it| it == name);
    let (mut rows, mut is_exact) = (Vec::new(), true);
    for case in CASES.iter().filter(|case| is_wanted(case.name)) {
        let outcome = measure::run(&options.fleet, case, options.seconds, &interrupted);
        let outcome = outcome.context(case.name)?;
        let row = outcome.cells(case).join(" | ");
        eprintln!("{row}\n{}", outcome.summary);
        if let Some(ms) = outcome.caught_up_ms {
            eprintln!("The records were complete {ms} ms after the end\n");
        }
        is_exact &= outcome.is_exact();
        rows.push(row);
    }
    println!("| {} |", HEADINGS.join(" | "));
    println!("|{}", "---|".repeat(HEADINGS.len()));
    rows.iter().for_each(|row| println!("| {row} |"));
    ensure!(is_exact, "the fixes recorded are not those acknowledged");
    Ok(())
}
