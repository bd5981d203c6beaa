//! Runs the engines side by side, interleaved, so that the machine's moods hit all of them alike.

mod calm;
mod cases;
mod child;
mod cluster;
mod command;
mod connectors;
mod drpc;
mod fleet;
mod job;
mod measure;
mod model;
mod program;
mod pystorm;
mod row;
mod samples;
mod state;
mod survey;
mod table;
mod weblog;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use rainband_services::Service;
use xshell::Shell;

use crate::services;
use job::{Engine, Job};
use measure::Bench;
pub use program::build_jvm_peers;
use row::Row;

/// Programs, generated input and the last run's output, below the repository root.
const WORK_DIRECTORY: &str = "target/bench";

#[derive(clap::Args)]
pub struct Options {
    /// Runs of each measurement
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Length of each measuring window
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Run only these cases
    #[arg(long, value_name = "CASE", value_delimiter = ',', value_parser = case_names())]
    only: Vec<String>,
    /// Run only these engines. The latency cases need Storm, whose top rate sets their load
    #[arg(long, value_name = "ENGINE", value_delimiter = ',')]
    engines: Vec<Engine>,
}

fn all_rows() -> impl Iterator<Item = &'static Row> {
    cases::ROWS
        .iter()
        .chain(&*survey::ROWS)
        .chain(connectors::ROWS)
        .chain(cluster::ROWS)
}

fn case_names() -> PossibleValuesParser {
    let mut names: Vec<_> = all_rows().map(|row| row.case).collect();
    names.dedup();
    names.extend(fleet::CASES);
    PossibleValuesParser::new(names)
}

impl Options {
    fn wants_row(&self, row: &Row) -> bool {
        self.wants_case(row.case) && row.jobs().any(|job| self.wants_job(job))
    }

    fn wants_case(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|case| case == name)
    }

    fn wants_engine(&self, engine: Engine) -> bool {
        self.engines.is_empty() || self.engines.contains(&engine)
    }

    fn wants_job(&self, job: Job) -> bool {
        self.wants_engine(job.engine) && job.prerequisite().is_none_or(|job| self.wants_job(job))
    }
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let rows: Vec<&Row> = all_rows().filter(|row| options.wants_row(row)).collect();
    let is_wanted =
        |case: &&str| options.wants_case(case) && options.wants_engine(Engine::Rainband);
    let fleet_cases: Vec<&str> = fleet::CASES.into_iter().filter(is_wanted).collect();
    if fleet_cases.is_empty() {
        return compare(shell, options, &rows);
    }
    if !rows.is_empty() {
        compare(shell, options, &rows)?;
        println!();
    }
    fleet::run(shell, &fleet_cases)
}

fn compare(shell: &Shell, options: &Options, rows: &[&Row]) -> Result<()> {
    let jobs = distinct_jobs(rows, options);
    shell.create_dir(WORK_DIRECTORY)?;
    program::build_all(shell, &jobs)?;
    let is_needed = |service: &&Service| {
        rows.iter().any(|row| row.case == service.name) || jobs.iter().any(|job| job.needs(service))
    };
    services::with(rainband_services::ALL.iter().filter(is_needed), || {
        measure(shell, options, rows, &jobs)
    })
}

fn measure(shell: &Shell, options: &Options, rows: &[&Row], jobs: &[Job]) -> Result<()> {
    let mut bench = Bench::new(shell, options.seconds);
    let (paced, unpaced): (Vec<Job>, _) = jobs.iter().partition(|job| job.prerequisite().is_some());
    for series in [unpaced, paced] {
        for round in 1..=options.runs {
            for &job in &series {
                if round == 1 || !job.runs_once() {
                    let sample = bench.measure(job)?;
                    eprintln!("[{round}/{}] {job}: {sample}", options.runs);
                }
            }
        }
    }
    table::print(rows, bench.samples());
    Ok(())
}

/// Each job once, however many rows need it.
fn distinct_jobs(rows: &[&Row], options: &Options) -> Vec<Job> {
    let wanted = rows
        .iter()
        .flat_map(|row| row.jobs())
        .filter(|&job| options.wants_job(job));
    let mut jobs = Vec::new();
    for job in wanted.flat_map(|job| job.prerequisite().into_iter().chain([job])) {
        if !jobs.contains(&job) {
            jobs.push(job);
        }
    }
    jobs
}
