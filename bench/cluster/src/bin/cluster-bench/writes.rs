//! ZooKeeper's writes, by its own count.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use rainband_cluster_bench::positions;

use crate::cluster::{Cluster, NODES};

/// Leaves a topology's start out of the window.
const SETTLING: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Parts {
    #[arg(long, default_value_t = 0)]
    nodes: u32,
    /// Topologies with no input
    #[arg(long, default_value_t = 0)]
    idle: u32,
    /// Topologies that commit all the time
    #[arg(long, default_value_t = 0)]
    busy: u32,
}

pub fn measure(cluster: &Cluster, parts: &Parts, window: Duration) -> Result<f64> {
    let rate = || -> Result<f64> {
        std::thread::sleep(SETTLING);
        let (before, began) = (cluster.zookeeper.writes()?, Instant::now());
        std::thread::sleep(window);
        Ok((cluster.zookeeper.writes()? - before) as f64 / began.elapsed().as_secs_f64())
    };
    let mut so_far = rate()?;
    let mut total = f64::from(parts.nodes) * so_far / NODES as f64;
    for (workload, count) in [("idle", parts.idle), ("counts", parts.busy)] {
        if count > 0 {
            cluster.submit(workload, 2, workload)?;
            let with_it = rate()?;
            total += f64::from(count) * (with_it - so_far);
            so_far = with_it;
            let committed = positions(&cluster.journal(workload).read()?);
            ensure!(!committed.contains(&0), "{workload} has committed nothing");
        }
    }
    Ok(total)
}
