//! Counts visits by page and by user, in access logs or in generated traffic.

mod generator;
mod hours;
mod report;
mod topology;
mod visit;

use std::error::Error;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use rainband::{Guarantee, Topology, files};

use generator::Generator;
use hours::Hours;
use report::Report;
use visit::Visit;

/// Counts visits by page and by user. Results go to standard output, and the summary of the run to
/// standard error.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// Apache or nginx access logs, in the common or combined format, gzipped or not; `-` is
    /// standard input. Without any, visits are generated
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// How long to generate visits for, such as 10m to look round the console
    #[arg(
        long = "for",
        value_name = "TIME",
        default_value = "3s",
        conflicts_with = "logs"
    )]
    length: humantime::Duration,
    /// Print every count, as JSON
    #[arg(long)]
    json: bool,
    /// Also count visits and distinct users in each hour, by the times in the log
    #[arg(long)]
    hourly: bool,
    /// Keep the counts in this directory. Another run resumes from them, and adds only new lines
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Track each visit with a tuple tree, in place of transactions
    #[arg(long, conflicts_with = "state")]
    at_least_once: bool,
    /// Fail this share of the tuples in the per-user bolt, to show replays
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = share)]
    fail_rate: f64,
    /// Add rejected lines to this file
    #[arg(long, value_name = "FILE", default_value = "dead-letters.jsonl")]
    dead_letters: PathBuf,
    #[command(flatten)]
    console: rainband::ConsoleOptions,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|share| (0.0..1.0).contains(share));
    share.ok_or("it must be at least 0 and below 1, such as 0.1")
}

fn main() -> ExitCode {
    rainband::log_to_stderr();
    let Err(error) = run(Options::parse()) else {
        return ExitCode::SUCCESS;
    };
    say(format_args!("error: {error}"));
    ExitCode::FAILURE
}

fn run(options: Options) -> Result<(), Box<dyn Error>> {
    let t = Topology::new();
    t.dead_letters(options.dead_letters);
    let resumes = options.state.is_some();
    if let Some(directory) = options.state {
        t.state(directory);
    }
    if options.at_least_once {
        t.guarantee(Guarantee::AtLeastOnce);
    }
    // With two names, state that has no hours is refused, where it would give too few.
    let hourly = options.hourly;
    let name = if hourly { "timed-visits" } else { "visits" };
    let visits = if options.logs.is_empty() {
        let length = options.length;
        say(format_args!(
            "No log was named, so visits are generated for {length}; `--for 10m` leaves time for the console."
        ));
        t.source(name, Generator::new(*length))
    } else {
        let log = files::lines(options.logs).parse(move |line| Visit::parse(line.bytes(), hourly));
        t.source(name, log)
    };
    let visits = *visits
        .event_time(|visit| visit.time, hours::LAG)
        .parallelism(2);
    let results = topology::count(visits, options.fail_rate);
    let hours = hourly.then(|| Hours::count(visits));

    let console = options.console.open()?;
    let running = t.start_with_signals().map_err(explain)?;
    let (control, serving) = (running.control(), console.serve(&running));
    let summary = rainband::wait_with_progress(running, None)?;
    drop(serving);

    let rejected = summary
        .transactions
        .as_ref()
        .map(|all| all.rejected_in_all_runs);
    let report = Report::new(
        &results,
        hours.as_ref(),
        rejected.unwrap_or_else(|| summary.dead_letters()),
    );
    let mut out = BufWriter::new(io::stdout().lock());
    let written = if options.json {
        report.write_json(&mut out)
    } else {
        report.write_text(&mut out)
    };
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        written => written.map_err(|error| format!("cannot write the results: {error}"))?,
    }
    say(format_args!("\n{summary}"));
    if control.was_stopped() {
        say("Stopped early: the counts cover what had been read.");
        if hourly && resumes {
            say("The hours wait in the state, for the run that reads the rest.");
        }
    }
    Ok(())
}

fn explain(error: rainband::Error) -> Box<dyn Error> {
    match error {
        rainband::Error::State { place, cause } if cause.contains("no component of that name") => {
            let whose = "another program's, or this one's with `--hourly` the other way";
            format!("the state in {place} is {whose}; choose another directory").into()
        }
        other => other.into(),
    }
}

/// Unlike `eprintln!`, it does not panic when nobody reads.
fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}
