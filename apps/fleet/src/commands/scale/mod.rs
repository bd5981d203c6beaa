//! The commands that take the service apart, and put its topology on a cluster.

mod deploy;
mod moving;
mod web;
mod worker;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::scope::Scope;

#[derive(Subcommand)]
pub enum Command {
    /// Only serve the pages and the API; one of these processes also sends the alerts
    Web(Box<web::Options>),
    /// Run the topology on a cluster, from this program
    Submit(deploy::Submit),
    /// Replace the program that a cluster runs with this one
    Upgrade(deploy::Cluster),
    /// Move the service in --data to a database, a raw log and a cluster
    Move(moving::Move),
    /// Be a node of a cluster, or look after one: `node`, `list`, `logs`, `rebalance` and others
    Cluster(Words),
    /// Be one worker of the node that has started this
    #[command(hide = true)]
    Worker(Words),
}

/// They are for Rainband's own commands.
#[derive(Args)]
#[command(about = None, long_about = None, disable_help_flag = true)]
pub struct Words {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

impl Command {
    pub fn run(self, scope: &Scope) -> Result<ExitCode> {
        let done = match self {
            Self::Web(it) => it.run(scope),
            Self::Submit(it) => it.run(scope),
            Self::Upgrade(it) => it.upgrade(scope),
            Self::Move(it) => it.run(scope),
            Self::Cluster(Words { words }) => return Ok(cluster_command(words)),
            Self::Worker(_) => return Ok(cluster_command(std::env::args_os().skip(1))),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

fn cluster_command(words: impl IntoIterator<Item = OsString>) -> ExitCode {
    let (line, worker) = (
        ["fleet cluster".into()].into_iter(),
        worker::Worker::default(),
    );
    rainband::cluster::command(line.chain(words), |topology, settings| {
        (worker.build(topology, settings)).map_err(|error| format!("{error:#}"))
    })
}
