//! Runs jobs through the command at one size and at ten times that, under a cap on memory.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use wait4::Wait4;
use xshell::{Shell, cmd};

const CAP: u64 = 2 << 30;
/// How much more than its due a figure may grow, as single runs are noisy.
const SLACK: f64 = 2.0;

#[derive(clap::Args)]
pub struct Options {
    /// A `rainband` to measure, in place of a release build of this checkout
    #[arg(long)]
    command: Option<PathBuf>,
    /// Only the jobs whose names have this
    #[arg(long, default_value = "")]
    only: String,
}

struct Job {
    name: &'static str,
    /// At the smaller size.
    records: u64,
    records_a_file: u64,
    /// Its `steps`, which read the source `in`.
    steps: &'static str,
    /// How many results it makes of so many records.
    results: fn(u64) -> u64,
    /// Whether it has to keep something for each key or file.
    memory_grows: bool,
}

const PLAIN: Job = Job {
    name: "pass-through",
    records: 2_000_000,
    records_a_file: u64::MAX,
    steps: "{}",
    results: |records| records,
    memory_grows: false,
};

const JOBS: [Job; 7] = [
    PLAIN,
    Job {
        name: "count of 1,000 keys",
        steps: "{count: {aggregate: {by: key, fields: {n: count}}}}",
        results: |_| 1000,
        ..PLAIN
    },
    Job {
        name: "count of distinct keys",
        records: 500_000,
        steps: "{count: {aggregate: {by: id, fields: {n: count}}}}",
        memory_grows: true,
        ..PLAIN
    },
    Job {
        name: "windows",
        records: 1_000_000,
        steps: "{count: {aggregate: {by: key, window: {tumbling: 10s}, fields: {n: count}}}}",
        results: |records| records / 10,
        ..PLAIN
    },
    Job {
        name: "join",
        records: 100_000,
        steps: "{same: {select: [id, time]}, pairs: {from: in, join: {with: same, on: id, within: 1s}}}",
        ..PLAIN
    },
    Job {
        name: "small files",
        records: 100_000,
        records_a_file: 10,
        memory_grows: true,
        ..PLAIN
    },
    Job {
        name: "80% rejected",
        records: 200_000,
        steps: "{check: {filter: 'key < 200 ? true : 1 / 0 == 1'}}",
        results: |records| records / 5,
        ..PLAIN
    },
];

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let command = match &options.command {
        Some(command) => std::path::absolute(command)?,
        None => {
            cmd!(shell, "cargo build --release --package rainband-cli").run()?;
            shell.current_dir().join("target/release/rainband")
        }
    };
    println!("| Job | Records | Seconds | Ten times | Peak MiB | Ten times |");
    println!("|---|---|---|---|---|---|");
    let mut outgrown = Vec::new();
    for job in JOBS.iter().filter(|job| job.name.contains(&options.only)) {
        let Job { name, records, .. } = *job;
        let measure = |records| job.measure(&command, shell.create_temp_dir()?.path(), records);
        let (time, memory) = measure(records)?;
        let (more_time, more_memory) = measure(10 * records)?;
        println!(
            "| {name} | {records} | {time:.2} | {more_time:.2} | {memory:.0} | {more_memory:.0} |"
        );
        let due = if job.memory_grows { 10.0 } else { 1.0 };
        if more_time > SLACK * 10.0 * time || more_memory > SLACK * due * memory {
            outgrown.push(name);
        }
    }
    ensure!(outgrown.is_empty(), "these grow too fast: {outgrown:?}");
    Ok(())
}

impl Job {
    /// Seconds, and the most resident memory in MiB.
    fn measure(&self, command: &Path, directory: &Path, records: u64) -> Result<(f64, f64)> {
        self.write(directory, records)?;
        let mut capped = Command::new("prlimit");
        (capped.arg(format!("--data={CAP}")).arg(command))
            .args("run --state state --console off --json".split(' '))
            .current_dir(directory)
            .stdout(File::create(directory.join("summary"))?)
            .stderr(File::create(directory.join("log"))?);
        let started = Instant::now();
        let ended = capped.spawn()?.wait4()?;
        let seconds = started.elapsed().as_secs_f64();

        let read = |name| fs::read_to_string(directory.join(name));
        let name = self.name;
        ensure!(ended.status.success(), "{name} failed:\n{}", read("log")?);
        let summary: serde_json::Value = serde_json::from_str(&read("summary")?)?;
        let components = summary["summary"]["components"].as_array();
        let results = (components.and_then(|all| all.last()))
            .and_then(|sink| sink["counts"]["executed"].as_u64());
        let expected = Some((self.results)(records));
        ensure!(results == expected, "{name} gave {results:?} results");
        Ok((seconds, ended.rusage.maxrss as f64 / f64::from(1 << 20)))
    }

    /// The records are a millisecond apart, and go round 1,000 keys.
    fn write(&self, directory: &Path, records: u64) -> Result<()> {
        let topology = format!(
            "sources: {{in: {{files: 'in/*', parse: json, event_time: time}}}}\n\
             steps: {}\n\
             sinks: {{out: {{files: {{directory: out, format: json}}}}}}\n",
            self.steps
        );
        fs::write(directory.join("topology.yaml"), topology)?;
        fs::create_dir(directory.join("in"))?;
        let size = self.records_a_file.min(records);
        for first in (0..records).step_by(size as usize) {
            let mut file = BufWriter::new(File::create(directory.join(format!("in/{first:09}")))?);
            for id in first..first + size {
                let (key, time) = (id % 1000, 1_700_000_000_000 + id);
                writeln!(file, r#"{{"id":{id},"key":{key},"time":{time}}}"#)?;
            }
            file.flush()?;
        }
        // Otherwise the write-back would run during the measurement.
        Command::new("sync").arg("-f").arg(directory).status()?;
        Ok(())
    }
}
