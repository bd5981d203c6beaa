//! One long run under recurring faults, for `cargo xtask soak`. It needs Linux's `/proc`.

mod faults;
mod gauges;
mod receiver;
mod traffic;

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::rig::{Project, checkout, free_address, request};
use gauges::Gauges;
use receiver::Receiver;
use traffic::Traffic;

/// For each key.
type Amounts = BTreeMap<u64, u64>;

struct Soak {
    project: Project,
    listener: String,
    console: String,
    receiver: Receiver,
}

#[test]
#[ignore = "takes half an hour"]
fn soak_leaves_resources_flat_and_totals_right() {
    let minutes = std::env::var("RAINBAND_MINUTES").map_or(30, |text| text.parse().unwrap());
    let soak = Soak::new();
    let mut process =
        (soak.project).spawn(&format!("run --state state --console {}", soak.console));
    process.wait_until(|| request(&soak.console, "GET /readyz", "").is_some());

    let (mut traffic, mut gauges) = (Traffic::default(), Gauges::default());
    let end = Instant::now() + Duration::from_mins(minutes);
    let is_over = AtomicBool::new(false);
    let faults = scope(|scope| {
        let faults = scope.spawn(|| faults::inflict(&soak, &is_over));
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                soak.poll_console();
                gauges.sample(process.id(), &soak.project);
                sleep(Duration::from_secs(2));
            }
        });
        while Instant::now() < end && traffic.send(&soak, 1..100) {}
        is_over.store(true, Relaxed);
        faults.join().unwrap()
    });
    let growing = gauges.report();

    // Only later events close the last windows.
    process.wait_until(|| traffic.send(&soak, 0..1) && soak.receiver.amounts() == traffic.logged);
    assert!(traffic.send(&soak, 1..100));
    process.wait_until(|| soak.has_stored(&traffic.all));
    let metrics = request(&soak.console, "GET /metrics", "").unwrap();
    request(&soak.console, "POST /api/stop", "").unwrap();
    assert!(process.wait().success());

    let rollbacks = (metrics.lines())
        .find(|line| line.starts_with("rainband_rollbacks_total"))
        .and_then(|line| line.rsplit(' ').next()?.parse::<u64>().ok());
    let (rollbacks, Traffic { events, bad, .. }) = (rollbacks.unwrap(), &traffic);
    println!("{events} events, {bad} bad records, {faults} faults, {rollbacks} rollbacks");
    assert!(rollbacks > 0);
    soak.check_totals(&traffic);
    assert!(growing.is_empty(), "these grow: {growing:?}");
}

impl Soak {
    fn new() -> Self {
        let (listener, receiver) = (free_address(), Receiver::start());
        let project = Project::of(include_str!("topology.yaml"));
        let temporary = project.path("tmp");
        fs::create_dir(&temporary).unwrap();
        project.write("events.log", "");
        project.write("bolt.py", include_str!("bolt.py"));
        let library = checkout().join("crates/cli/templates/python");
        Self {
            project: (project.with("LISTEN", &listener))
                .with("RECEIVER", &receiver.address)
                .with("PYTHONPATH", library.display())
                .with("PYTHONDONTWRITEBYTECODE", 1)
                // Otherwise memory shows what the allocator keeps, in steps of 2 MiB.
                .with("MIMALLOC_ALLOW_THP", 0)
                .with("MIMALLOC_PURGE_DELAY", 0)
                .with("TMPDIR", temporary.display()),
            listener,
            console: free_address(),
            receiver,
        }
    }

    fn poll_console(&self) {
        for path in [
            "/metrics",
            "/api/status",
            "/api/history",
            "/api/transactions",
            "/api/errors",
            "/api/dead-letters",
            "/api/components/totals",
        ] {
            request(&self.console, &format!("GET {path}"), "");
        }
    }

    fn has_stored(&self, amounts: &Amounts) -> bool {
        let query = "SELECT key, amount FROM totals ORDER BY key";
        let expected = amounts
            .iter()
            .map(|(key, amount)| format!("{key}|{amount}"));
        expected.eq(self.project.sqlite("totals.db", query))
    }

    fn check_totals(&self, traffic: &Traffic) {
        assert!(self.has_stored(&traffic.all));
        let mut ids = Vec::new();
        for entry in fs::read_dir(self.project.path("archive")).unwrap() {
            let path = entry.unwrap().path();
            if path.is_file() {
                let id = |line: &str| serde_json::from_str::<Value>(line).unwrap()["id"].as_u64();
                ids.extend(fs::read_to_string(path).unwrap().lines().flat_map(id));
            }
        }
        ids.sort_unstable();
        assert!(
            ids.into_iter().eq(0..traffic.events),
            "the archive is wrong"
        );
        assert_eq!(self.project.causes().len(), traffic.bad);
    }
}
