//! W1's rate at its sinks, over two workers.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use rainband_cluster_bench::{Entry, Event, Progress, TASKS, positions, progress};
use workloads::{Guarantee, Keys, expected_of_w1};

use crate::cluster::{Cluster, until};

const NAME: &str = "w1";
const WORKERS: usize = 2;
const WARM_UP: Duration = Duration::from_secs(2);

pub fn measure(cluster: &Cluster, guarantee: Guarantee, window: Duration) -> Result<f64> {
    let workload = match guarantee {
        Guarantee::ExactlyOnce => "w1-exactly-once",
        Guarantee::AtLeastOnce => "w1-at-least-once",
        Guarantee::AtMostOnce => bail!("W1 is measured with a guarantee"),
    };
    cluster.submit(NAME, WORKERS, workload)?;
    std::thread::sleep(WARM_UP);
    let opened = SystemTime::now();
    std::thread::sleep(window);
    let window = opened..SystemTime::now();
    cluster.command(&format!("deactivate {NAME}"))?;

    let mut entries = until(|| {
        let entries = cluster.journal(NAME).read()?;
        check(&entries, guarantee).map(|()| entries)
    })?;
    entries.retain(|entry| window.contains(&entry.at));
    let is_commit = |entry: &Entry| matches!(entry.event, Event::Position { .. });
    ensure!(
        guarantee != Guarantee::ExactlyOnce || entries.iter().any(is_commit),
        "no transaction was committed in the window"
    );
    let rate = |reports: Vec<(SystemTime, Progress)>| {
        let ((began, first), (ended, last)) = (reports[0], reports[reports.len() - 1]);
        let outputs = last.seen.outputs - first.seen.outputs;
        Ok(outputs as f64 / ended.duration_since(began)?.as_secs_f64())
    };
    progress(&entries).into_values().map(rate).sum()
}

/// Whether the sinks have seen just what was emitted, and all of it is acked or committed.
fn check(entries: &[Entry], guarantee: Guarantee) -> Result<()> {
    let (reports, mut all) = (progress(entries), Progress::default());
    ensure!(
        reports.len() == WORKERS,
        "{} processes have had results",
        reports.len()
    );
    for reports in reports.values() {
        let (_, last) = reports.last().context("a process has no report")?;
        ensure!(last.emitted != [0; TASKS], "a worker has emitted nothing");
        all.seen = all.seen.plus(last.seen.outputs, last.seen.sum);
        for task in 0..TASKS {
            all.emitted[task] += last.emitted[task];
            all.acked[task] += last.acked[task];
        }
    }
    let Progress { emitted, seen, .. } = all;
    let expected = expected_of_w1(Keys::Uniform, &emitted);
    ensure!(seen == expected, "expected {expected:?}, saw {seen:?}");
    let settled = match guarantee {
        Guarantee::ExactlyOnce => positions(entries),
        _ => all.acked,
    };
    ensure!(
        settled == emitted,
        "emitted {emitted:?}, settled {settled:?}"
    );
    Ok(())
}
