//! The longest time without a commit of new results, when something happens to a topology.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use rainband::cluster::model::TopologyView;
use rainband_cluster_bench::{Entry, Event, TASKS, positions};
use workloads::Totals;

use crate::cluster::{Cluster, NODES, until};

const NAME: &str = "counts";
/// How often each key is counted before the event, so that the store holds a history to replay.
const ROUNDS: u64 = 3;
/// How long it is watched after the recovery.
const STEADY: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Disturbance {
    /// The worker that commits is killed
    FirstWorker,
    OtherWorker,
    /// A node that does not lead is killed, with its worker
    Node,
    /// The node that leads is killed, with its worker
    Leader,
    /// From 2 workers to 3, and from 2 tasks of the count to 6
    Rebalance,
    /// To a package that no node has seen
    Upgrade,
}

pub fn measure(cluster: &mut Cluster, event: Disturbance, keys: u64) -> Result<Duration> {
    let workers = match event {
        // So that each node has one.
        Disturbance::Node | Disturbance::Leader => NODES,
        _ => 2,
    };
    let (workload, journal) = (format!("counts --keys {keys}"), cluster.journal(NAME));
    cluster.submit(NAME, workers, &workload)?;
    until(|| {
        let counted: u64 = positions(&journal.read()?).iter().sum();
        ensure!(counted >= ROUNDS * keys, "only {counted} are counted");
        Ok(())
    })?;

    let before = cluster.active(NAME)?;
    let began = SystemTime::now();
    disturb(cluster, event, &before, &workload)?;
    until(|| {
        let round = cluster.active(NAME)?.round;
        ensure!(round > before.round, "its tasks have not started anew");
        Ok(())
    })?;
    let settled = SystemTime::now() + STEADY;
    let times = until(|| {
        let times = Vec::from_iter(commits(&journal.read()?)?.iter().map(|(at, _)| *at));
        ensure!(times.last() > Some(&settled), "results do not flow again");
        Ok(times)
    })?;
    cluster.command(&format!("deactivate {NAME}"))?;
    until(|| check(&journal.read()?, keys))?;

    (times.array_windows())
        .filter(|[_, later]| *later > began)
        .filter_map(|[earlier, later]| later.duration_since(*earlier).ok())
        .max()
        .context("nothing was committed")
}

fn disturb(
    cluster: &mut Cluster,
    event: Disturbance,
    topology: &TopologyView,
    workload: &str,
) -> Result<()> {
    let process = |worker: usize| topology.workers[worker].pid.context("a worker is not up");
    match event {
        Disturbance::FirstWorker => cluster.kill(&[process(0)?]),
        Disturbance::OtherWorker => cluster.kill(&[process(1)?]),
        Disturbance::Node | Disturbance::Leader => {
            let leader = cluster.view()?.leader;
            let (worker, node) = (topology.workers.iter().enumerate())
                .filter(|(_, worker)| (worker.node == leader) == (event == Disturbance::Leader))
                .find_map(|(index, worker)| Some((index, worker.node.as_ref()?)))
                .context("that node has no worker")?;
            cluster.kill_node(node, process(worker)?)
        }
        Disturbance::Rebalance => {
            let line = format!("rebalance {NAME} --workers 3 --parallelism count=6");
            cluster.command(&line).map(drop)
        }
        Disturbance::Upgrade => {
            std::fs::write(cluster.file("version"), "2")?;
            let arguments = cluster.arguments(NAME, workload);
            let line = format!("upgrade {NAME} --with version -- {arguments}");
            cluster.command(&line).map(drop)
        }
    }
}

/// Those that have results, each at its first time.
fn commits(entries: &[Entry]) -> Result<Vec<(SystemTime, Totals)>> {
    let (mut seen, mut commits) = (HashMap::new(), Vec::new());
    for entry in entries {
        if let Event::Commit {
            transaction,
            writer,
            totals,
        } = entry.event
        {
            match seen.insert((transaction, writer), totals) {
                Some(first) => ensure!(first == totals, "transaction {transaction} has changed"),
                None if totals.outputs > 0 => commits.push((entry.at, totals)),
                None => {}
            }
        }
    }
    Ok(commits)
}

/// Whether the committed counts are those of the committed input.
fn check(entries: &[Entry], keys: u64) -> Result<()> {
    let keys_each = keys / TASKS as u64;
    let occurrences = positions(entries).into_iter().flat_map(|records| {
        (0..keys_each).map(move |key| records.saturating_sub(key).div_ceil(keys_each))
    });
    let expected = Totals::of_running_counts(occurrences);
    let seen = (commits(entries)?.iter()).fold(Totals::default(), |all, (_, totals)| {
        all.plus(totals.outputs, totals.sum)
    });
    ensure!(seen == expected, "expected {expected:?}, saw {seen:?}");
    Ok(())
}
