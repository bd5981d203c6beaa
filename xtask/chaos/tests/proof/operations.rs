//! What an operator does to a healthy cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rainband::cluster::model::{Status, TopologyView};
use rainband_chaos::Passage;
use rustix::process::Signal;

use crate::bed::{Bed, NODES, Store, index, name, signal};
use crate::subject::Subject;
use crate::wait::{PAST_A_SESSION, wait_for};

fn nodes_of(topology: &TopologyView) -> BTreeSet<usize> {
    (topology.workers.iter())
        .filter_map(|worker| worker.node.as_deref().map(index))
        .collect()
}

#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_takes_back_an_upgrade_that_cannot_start() {
    let bed = Bed::start(Store::Directory);
    let (client, subject) = (bed.client(1), Subject::exactly_once(&bed, "counts"));
    let old = subject.active(&client).code;
    subject.catch_up();

    let refusal = client.run(&(subject.upgrade(1) + " --broken")).unwrap_err();
    assert_eq!(refusal.code, Some(1));
    assert!(
        refusal.errors.contains("this edition is broken"),
        "{refusal:?}"
    );
    let after = subject.active(&client);
    assert_eq!(after.code, old);
    assert!(after.trouble.unwrap().contains("this edition is broken"));
    subject.catch_up();
    assert_eq!(subject.ledger.book().edition, 0);

    assert_ne!(client.order(&subject.upgrade(2)).topology.code, old);
    subject.catch_up();
    assert_eq!(subject.ledger.book().edition, 2);

    // The ledger would notice if the state had not outlived this.
    client.run("kill counts").unwrap();
    let subject = subject.started(&client, 2, 200);
    subject.catch_up();
    subject.finish();
}

#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_gives_work_to_a_new_node_and_takes_it_from_a_drained_one() {
    let mut bed = Bed::without_nodes(Store::Directory);
    bed.start_nodes([0, 1]);
    bed.settle();
    let (client, subject) = (bed.client(0), Subject::exactly_once(&bed, "counts"));
    let runs_on = |nodes: &[usize]| {
        client.topology_when("counts", &format!("to run on {nodes:?}"), |it| {
            it.status == Status::Active && nodes_of(it).iter().eq(nodes)
        });
        subject.catch_up();
    };
    let least = Subject::at_least_once(&bed, "least");
    runs_on(&[0, 1]);
    // This takes as long as workers need to count as steady.
    client.order("rebalance least --dry-run");
    bed.start_nodes([2]);
    runs_on(&NODES);

    // Without transactions a move loses state, so that waits for the operator.
    assert!(!nodes_of(&least.active(&client)).contains(&2));
    client.order("rebalance least");
    client.topology_when("least", "to run on all nodes", |it| {
        it.status == Status::Active && nodes_of(it).iter().eq(&NODES)
    });
    least.finish();

    client.run(&format!("drain {}", name(1))).unwrap();
    runs_on(&[0, 2]);
    let drained = &bed.settle().nodes[1];
    assert_eq!((drained.is_drained, drained.workers), (true, 0));
    client.run(&format!("drain {} --undo", name(1))).unwrap();
    runs_on(&NODES);

    signal(bed.process(2), Signal::TERM);
    runs_on(&[0, 1]);
    subject.finish();
}

#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_runs_its_topologies_while_no_node_leads() {
    let mut bed = Bed::start(Store::Directory);
    let subjects = [
        Subject::exactly_once(&bed, "exact"),
        Subject::at_least_once(&bed, "least"),
    ];
    let signal_nodes = |sent| {
        NODES
            .into_iter()
            .for_each(|node| signal(bed.process(node), sent))
    };
    // Their workers run on.
    signal_nodes(Signal::STOP);
    sleep(PAST_A_SESSION);
    subjects.iter().for_each(Subject::catch_up);
    signal_nodes(Signal::CONT);
    bed.settle();
    subjects.iter().for_each(Subject::catch_up);
    subjects.iter().for_each(Subject::finish);
}

#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_writes_to_zookeeper_ten_times_a_second_at_most_and_never_when_idle() {
    const WINDOW: Duration = Duration::from_secs(4);
    let bed = Bed::start(Store::Directory);
    let subject = Subject::exactly_once(&bed, "counts");
    subject.catch_up();
    let writes_in_a_window = || {
        let before = bed.zookeeper.writes().unwrap();
        sleep(WINDOW);
        bed.zookeeper.writes().unwrap() - before
    };

    // The first window may also have the workers' reports that they have started.
    wait_for("the writes to keep to their limit", || {
        let began = Instant::now();
        let writes = writes_in_a_window();
        let most = began.elapsed().as_millis() as u64 / 100 + 1;
        ((1..=most).contains(&writes))
            .ok_or_else(|| format!("{writes} writes, where {most} are allowed"))
    });

    subject.finish();
    wait_for("ZooKeeper to be left alone", || {
        match writes_in_a_window() {
            0 => Ok(()),
            writes => Err(format!("{writes} writes in {WINDOW:?}")),
        }
    });
}

#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_reads_no_input_while_a_topology_is_deactivated() {
    let bed = Bed::start(Store::Directory);
    let client = bed.client(2);
    let subjects = [
        Subject::exactly_once(&bed, "exact"),
        Subject::at_least_once(&bed, "least"),
    ];
    let lengths = subjects.each_ref().map(|subject| {
        subject.catch_up();
        client.order(&format!("deactivate {}", subject.name));
        client.topology_in(subject.name, Status::Inactive);
        subject.ledger.book().length()
    });
    // It stays so in a worker that starts meanwhile.
    for subject in &subjects {
        let old = client.topology_in(subject.name, Status::Inactive).workers[1].pid;
        bed.signal_worker(old.unwrap(), Signal::KILL);
        client.topology_when(subject.name, "to have a new worker", |it| {
            it.status == Status::Inactive && it.workers[1].pid != old
        });
    }
    sleep(Duration::from_secs(1));
    for (subject, length) in subjects.iter().zip(lengths) {
        assert!(subject.ledger.book().done() <= length, "{}", subject.name);
        client.order(&format!("activate {}", subject.name));
        subject.catch_up();
        subject.finish();
    }
}

#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_spreads_a_skewed_load_and_explains_its_choice_of_parallelism() {
    let bed = Bed::start(Store::Directory);
    let client = bed.client(0);
    let subject = Subject::new(&bed, "skewed", "costly").started(&client, 3, 150);
    let next_passages = || -> Vec<Passage> {
        let from = subject.ledger.book().length();
        wait_for("a sample of the output", || {
            let book = subject.ledger.book();
            let sample = Vec::from_iter(
                book.passages
                    .iter()
                    .filter(|it| it.event.offset > from)
                    .cloned(),
            );
            (sample.len() >= 1000)
                .ok_or_else(|| format!("{} rows", sample.len()))
                .map(|()| sample)
        })
    };
    let busiest_share = || {
        let (passages, mut counts) = (next_passages(), BTreeMap::<_, usize>::new());
        passages
            .iter()
            .for_each(|it| *counts.entry(it.to.process).or_default() += 1);
        counts.into_values().max().unwrap() * 100 / passages.len()
    };

    let of_one_task = next_passages().into_iter().filter(|it| it.to.task == 0);
    let keys = BTreeSet::from_iter(of_one_task.map(|it| it.event.key));
    subject.ledger.book().input.hot_keys = keys.into_iter().take(12).collect();
    assert!(busiest_share() > 75);
    // It takes a while until the skew shows in what is measured.
    wait_for("the load to be spread", || {
        client.order("rebalance skewed");
        subject.active(&client);
        let share = busiest_share();
        (share < 50).ok_or_else(|| format!("one worker has {share}%"))
    });

    let before = subject.active(&client);
    let plan = client.insist("rebalance skewed --auto --dry-run");
    assert!(
        plan.notes.iter().any(|note| note.contains("`work`")),
        "{:?}",
        plan.notes
    );
    let after = subject.active(&client);
    assert_eq!(
        (after.round, after.parallelism),
        (before.round, before.parallelism)
    );
    let tasks = client.order("rebalance skewed --auto").topology.parallelism;
    assert!(
        tasks["work"] >= tasks["send"] && tasks["send"] < 3,
        "{tasks:?}"
    );
    next_passages();
}
