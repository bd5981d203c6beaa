//! `submit`, `upgrade` and `rebalance`.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use rainband_cluster::model::{self, Submission};

use super::code::{Code, pack_state};
use super::{Address, Named, report};
use crate::{Output, Problem};

#[derive(Args)]
#[command(about = None, long_about = None)]
struct Spread {
    /// The number of worker processes
    #[arg(long, value_name = "N")]
    workers: Option<NonZero<usize>>,
    /// A component's number of tasks
    #[arg(long, value_name = "COMPONENT=N", value_parser = parse_tasks)]
    parallelism: Vec<(String, usize)>,
}

fn parse_tasks(text: &str) -> Result<(String, usize), &'static str> {
    let (component, tasks) = text
        .rsplit_once('=')
        .ok_or("it should be COMPONENT=N, such as count=4")?;
    let tasks = tasks
        .parse::<NonZero<usize>>()
        .map_err(|_| "N should be a whole number, from 1")?;
    Ok((component.into(), tasks.get()))
}

/// The options of `submit`.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Submit {
    #[command(flatten)]
    code: Code,
    /// Its name in the cluster [default: the topology's own, or else the file's]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    spread: Spread,
    /// The node for sources and sinks that exist on one machine only, such as files
    #[arg(long, value_name = "NODE")]
    node: Option<String>,
    /// Go on from the state that a run in one process has left in this directory
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    state: Option<PathBuf>,
    #[command(flatten)]
    address: Address,
}

impl Submit {
    pub(super) fn execute(
        self,
        usual_file: Option<PathBuf>,
        out: &mut Output,
    ) -> Result<(), Problem> {
        let state = self.state.as_deref().map(pack_state).transpose()?;
        let send = |package| self.address.ask(|it| it.store_package(package));
        let submission = Submission {
            launch: self.code.send(usual_file, &self.address)?,
            state: state.map(send).transpose()?,
            name: self.name,
            workers: self.spread.workers.map(NonZero::get),
            parallelism: BTreeMap::from_iter(self.spread.parallelism),
            node: self.node,
        };
        let outcome = self.address.ask(|it| it.submit(&submission))?;
        let name = &outcome.topology.name;
        let console = self.address.client()?.console_url(name);
        report::outcome(
            format!("Submitted `{name}`. Its console is at {console}"),
            &outcome,
            out,
        )
    }
}

/// The options of `upgrade`.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Upgrade {
    #[command(flatten)]
    topology: Named,
    #[command(flatten)]
    code: Code,
}

impl Upgrade {
    pub(super) fn execute(
        self,
        usual_file: Option<PathBuf>,
        out: &mut Output,
    ) -> Result<(), Problem> {
        let Named { name, address } = &self.topology;
        let launch = self.code.send(usual_file, address)?;
        let outcome = address.ask(|it| it.upgrade(name, &launch))?;
        report::outcome(format!("Upgraded `{name}`."), &outcome, out)
    }
}

/// The options of `rebalance`.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Rebalance {
    #[command(flatten)]
    topology: Named,
    #[command(flatten)]
    spread: Spread,
    /// Give the other components as many tasks as their measured cost calls for
    #[arg(long)]
    auto: bool,
    /// Only say what would be done
    #[arg(long)]
    dry_run: bool,
}

impl Rebalance {
    pub(super) fn execute(self, out: &mut Output) -> Result<(), Problem> {
        let Named { name, address } = &self.topology;
        let change = model::Rebalance {
            workers: self.spread.workers.map(NonZero::get),
            parallelism: BTreeMap::from_iter(self.spread.parallelism),
            auto: self.auto,
            dry_run: self.dry_run,
        };
        let outcome = address.ask(|it| it.rebalance(name, &change))?;
        let heading = match self.dry_run {
            true => format!("Nothing has changed. This is how `{name}` would be spread."),
            false => format!("Rebalanced `{name}`."),
        };
        report::outcome(heading, &outcome, out)
    }
}
