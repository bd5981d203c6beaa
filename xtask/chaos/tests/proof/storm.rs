//! Faults that users of Apache Storm have reported of its clusters.

use rainband::cluster::model::{Status, TopologyView};
use rustix::process::Signal;
use serde_json::Value;

use crate::bed::{Bed, NODES, Printed, Store, children};
use crate::subject::Subject;
use crate::wait::{wait_for, wait_until};
use crate::{setting, short_or_long};

/// <https://github.com/apache/storm/issues/7446>
#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_has_a_leader_though_the_code_of_a_topology_is_lost() {
    let mut bed = Bed::start(Store::Directory);
    let client = bed.client(0);
    let (whole, lost) = (
        Subject::exactly_once(&bed, "whole"),
        Subject::at_least_once(&bed, "lost"),
    );
    let code = client.order(&lost.upgrade(1)).topology.code;
    bed.switch_off(&NODES);
    NODES.into_iter().for_each(|node| bed.wipe_disk(node));
    std::fs::remove_file(bed.path(&format!("store/code/{code}.tar"))).unwrap();

    bed.start_nodes(NODES);
    bed.settle();
    whole.catch_up();
    let trouble = client.topology_in("lost", Status::Failed).trouble.unwrap();
    assert!(
        trouble.contains("code") || trouble.contains("package"),
        "{trouble}"
    );
    client.run("kill lost").unwrap();
    let left = client.view().unwrap().topologies;
    assert_eq!(Vec::from_iter(left.iter().map(|it| &it.name)), ["whole"]);
    whole.finish();
}

/// <https://github.com/apache/storm/issues/7580>
#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_returns_with_its_state_after_all_nodes_were_killed() {
    let mut bed = Bed::start(Store::Directory);
    let subject = Subject::exactly_once(&bed, "counts");
    let mut rng = fastrand::Rng::with_seed(setting("RAINBAND_SEED").unwrap_or(0));
    for _ in 0..short_or_long(2, 10) {
        subject.catch_up();
        bed.switch_off(&NODES);
        let mut order = NODES;
        rng.shuffle(&mut order);
        bed.start_nodes(order);
        bed.settle();
    }
    subject.catch_up();
    subject.finish();
}

/// <https://github.com/apache/storm/issues/6889>
#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_takes_a_topology_once_from_a_leader_that_has_just_restarted() {
    let mut bed = Bed::start(Store::Directory);
    let leader = bed.leader();
    bed.kill_node(leader);
    bed.start_nodes([leader]);
    let (client, subject) = (
        bed.client(leader),
        Subject::new(&bed, "counts", "exactly-once"),
    );
    let submit = subject.submit("--workers 3");
    client.insist(&submit);
    assert_eq!(bed.settle().topologies.len(), 1);
    let refusal = client.run(&submit).unwrap_err().errors;
    assert!(
        refusal.contains("counts") && refusal.contains("already"),
        "{refusal}"
    );
    subject.ledger.book().flow(200);
    subject.catch_up();
    subject.finish();
}

/// <https://github.com/apache/storm/pull/429>
#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_keeps_the_peers_of_a_worker_that_crashes() {
    let bed = Bed::start(Store::Directory);
    let client = bed.client(0);
    let subject = Subject::new(&bed, "trees", "at-least-once").started(&client, 4, 50);
    let processes = |it: &TopologyView| Vec::from_iter(it.workers.iter().map(|worker| worker.pid));
    let first = subject.active(&client);
    let mut expected = processes(&first);
    for _ in 0..short_or_long(2, 5) {
        subject.catch_up();
        bed.signal_worker(expected[2].unwrap(), Signal::KILL);
        let now = client.topology_when("trees", "to have a new worker", |it| {
            it.status == Status::Active && processes(it)[2] != expected[2]
        });
        expected[2] = processes(&now)[2];
        assert_eq!(
            (processes(&now), now.round),
            (expected.clone(), first.round)
        );
    }
    subject.finish();
    assert_eq!(subject.ledger.book().notes, [""; 0], "no task has closed");
}

/// <https://github.com/apache/storm/issues/5958>
#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_closes_each_task_once_when_a_busy_topology_is_killed() {
    let bed = Bed::start(Store::Directory);
    for subject in [
        Subject::exactly_once(&bed, "exact"),
        Subject::at_least_once(&bed, "least"),
    ] {
        subject.catch_up();
        bed.client(2)
            .run(&format!("kill {}", subject.name))
            .unwrap();
        let mut notes = subject.ledger.book().notes.clone();
        notes.sort();
        assert_eq!(
            notes,
            ["closed 0", "closed 1", "closed 2"],
            "{}",
            subject.name
        );
    }
    wait_until("the workers to end", || {
        NODES
            .iter()
            .all(|&node| children(bed.process(node)).is_empty())
    });
}

/// <https://github.com/apache/storm/issues/3905>
#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_drops_calls_that_have_timed_out() {
    let bed = Bed::start(Store::Directory);
    let client = bed.client(0);
    let subject = Subject::new(&bed, "counts", "exactly-once").started(&client, 2, 0);
    client.order("deactivate counts");
    client.topology_in("counts", Status::Inactive);

    let calls = short_or_long(100, 1000);
    let mut curl = client.request(&format!("/drpc/counts/[1-{calls}]?timeout=1"));
    curl.args([
        "--parallel",
        "--parallel-immediate",
        "--parallel-max",
        "100",
    ]);
    curl.args([
        "--no-progress-meter",
        "--write-out",
        "%{stderr}%{http_code}\n",
    ]);
    let printed = Printed::by(&mut curl).unwrap();
    assert_eq!(printed.errors, "504\n".repeat(calls));
    wait_for("no call to be kept", || {
        let function = &client.get::<Value>("/topologies/counts/api/components/counts");
        (function["component"]["lag"]["amount"] == 0).ok_or_else(|| function.to_string())
    });

    client.order("activate counts");
    assert_eq!(client.get::<[[u64; 1]; 1]>("/drpc/counts/0"), [[0]]);
    assert_eq!(subject.ledger.book().notes, ["called with 0"]);
}
