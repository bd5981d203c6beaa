//! Measures what each tier of a fleet service spends on 4 KB messages, and prints a Markdown table.

mod plant;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use plant::{Plant, TIERS};
use rainband_services::Scratch;

const WARM_UP_SECONDS: u32 = 10;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Log {
    Kafka,
    /// Through `mongos`; its figure is that of all its processes
    Mongodb,
}

/// Runs a gateway, a worker, a raw log and PostgreSQL as separate processes. Needs `cargo xtask services`
#[derive(Parser)]
struct Options {
    /// The `fleet` binary
    fleet: PathBuf,
    #[arg(default_values = ["kafka", "mongodb"])]
    logs: Vec<Log>,
    /// Each sends a message of four fixes twice a second
    #[arg(long, default_value_t = 2000)]
    vehicles: u32,
    /// How long they drive, after a warm-up
    #[arg(long, default_value_t = 40)]
    seconds: u32,
}

fn measure(log: Log, options: &Options) -> Result<Vec<String>> {
    let scratch = match log {
        Log::Kafka => Scratch::topic(),
        Log::Mongodb => Scratch::sharded_mongodb(),
    };
    let plant = Plant::start(&options.fleet, scratch)?;
    let (warm_up, _) = plant.drive(options.vehicles, WARM_UP_SECONDS)?;
    let before = plant.cpu_seconds()?;
    let (run, behind) = plant.drive(options.vehicles, options.seconds)?;
    let after = plant.cpu_seconds()?;
    eprintln!("{run}\nThe live positions were complete {behind:.1?} after that\n");

    let (recorded, acknowledged) = (plant.close()?, warm_up.acknowledged + run.acknowledged);
    ensure!(
        recorded == acknowledged && run.unacknowledged == 0,
        "{recorded} fixes are recorded, {acknowledged} acknowledged, and {} neither",
        run.unacknowledged
    );
    let (messages, megabytes) = (run.uploads as f64, run.bytes as f64 / 1e6);
    let rate = messages / (run.seconds + behind.as_secs_f64());
    let row = |(tier, seconds): (&str, f64)| {
        let (messages, megabytes) = (messages / seconds, megabytes / seconds);
        format!("| {log:?} | {rate:.0} | {tier} | {seconds:.1} | {messages:.0} | {megabytes:.1} |")
    };
    let spent = after
        .into_iter()
        .zip(before)
        .map(|(after, before)| after - before);
    Ok(TIERS.into_iter().zip(spent).map(row).collect())
}

fn main() -> Result<()> {
    let (options, mut rows) = (Options::parse(), Vec::new());
    for &log in &options.logs {
        rows.extend(measure(log, &options)?);
    }
    println!("| Raw log | Messages a second | Tier | CPU s | Messages per CPU s | MB per CPU s |");
    println!("|{}", "---|".repeat(6));
    rows.iter().for_each(|row| println!("{row}"));
    Ok(())
}
