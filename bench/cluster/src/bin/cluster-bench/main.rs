//! Starts a cluster, measures one thing on it, checks the results and prints a line of JSON.

mod cluster;
mod pause;
mod rate;
mod writes;

use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use serde_json::json;
use workloads::Guarantee;

use cluster::Cluster;

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    case: Case,
    /// Length of the measuring window
    #[arg(long, global = true, default_value_t = 3)]
    seconds: u64,
    /// Keep the logs even if all goes well
    #[arg(long, global = true)]
    keep: bool,
}

#[derive(Subcommand)]
enum Case {
    /// Words a second, over two workers
    W1 {
        #[arg(long)]
        guarantee: Guarantee,
    },
    /// The longest time without a commit, around an event
    Pause {
        event: pause::Disturbance,
        #[arg(long)]
        keys: u64,
    },
    /// ZooKeeper's writes a second, calculated for a cluster from what each part is measured to add
    Writes(writes::Parts),
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let window = Duration::from_secs(arguments.seconds);
    let directory = tempfile::Builder::new().prefix("cluster").tempdir()?.keep();
    let report = Cluster::start(&directory)
        .and_then(|mut cluster| {
            Ok(match arguments.case {
                Case::W1 { guarantee } => {
                    json!({ "per_second": rate::measure(&cluster, guarantee, window)? })
                }
                Case::Pause { event, keys } => {
                    let pause = pause::measure(&mut cluster, event, keys)?;
                    json!({ "pause_ms": pause.as_secs_f64() * 1e3 })
                }
                Case::Writes(parts) => {
                    json!({ "writes_per_second": writes::measure(&cluster, &parts, window)? })
                }
            })
        })
        .with_context(|| format!("the logs are in {}", directory.display()))?;
    println!("{report}");
    if arguments.keep {
        eprintln!("The logs are in {}", directory.display());
    } else {
        std::fs::remove_dir_all(directory)?;
    }
    Ok(())
}
