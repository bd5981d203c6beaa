//! Shell bolts in transactions.

use std::time::Duration;

use rainband_core::{Collected, Guarantee};
use rainband_multilang::Shell;
use rainband_record::Record;

use crate::{Rig, below, number, sorted};

fn from_a_file(rig: &Rig, bolt: Shell, count: i64) -> Collected<Record> {
    let file = rig.scratch.path().join("numbers");
    std::fs::write(
        &file,
        String::from_iter((0..count).map(|n| format!("{n}\n"))),
    )
    .unwrap();
    let lines = rig.t.source("lines", rainband_files::lines([file]));
    let numbers = lines.map("numbers", |line| number(line.parse().unwrap()));
    bolt.bolt(&rig.t, "shell")
        .input(numbers.shuffle())
        .collect("results")
}

#[test]
fn a_shell_bolt_runs_exactly_once_only_if_it_is_stateless() {
    let rig = Rig::new();
    from_a_file(&rig, Shell::new(["true"]), 1);
    let error = rig.t.validate().unwrap_err().to_string();
    assert!(
        error.starts_with("`shell`: ") && error.contains("`stateless`"),
        "{error}"
    );
    rig.t.guarantee(Guarantee::AtLeastOnce).validate().unwrap();

    let rig = Rig::new();
    from_a_file(&rig, Shell::new(["true"]).stateless(), 1);
    rig.t.validate().unwrap();
    Shell::new(["true"]).spout(&rig.t, "spout");
    assert!(
        rig.t
            .validate()
            .unwrap_err()
            .to_string()
            .starts_with("`spout`: a shell spout")
    );
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_crashes_and_fails_neither_lose_nor_double_a_result() {
    for anchors in [true, false] {
        let mut rig = Rig::new();
        let poisoned = rig
            .pystorm("Poisoned")
            .config("anchors", anchors)
            .stateless();
        let results = from_a_file(&rig, poisoned, 2000);
        let summary = rig.run();
        let mut expected = below(2000);
        expected.retain(|n| ![7, 11].contains(n));
        assert_eq!(sorted(&results.take(), "n"), expected);
        assert_eq!(rig.dead_letters().lines().count(), 2);
        // What was emitted for no one input can only be taken back with its transaction.
        assert_eq!(summary.transactions.unwrap().rollbacks == 0, anchors);
    }
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_transaction_waits_for_a_batch() {
    let mut rig = Rig::new();
    let sum = rig
        .pystorm("Sum")
        .output(["key", "sum"])
        .tick_every(Duration::from_millis(50));
    let sums = from_a_file(&rig, sum.stateless(), 2000);
    rig.run();
    assert_eq!(
        sorted(&sums.take(), "sum").iter().sum::<i64>(),
        (0..2000).sum::<i64>()
    );
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_bolt_that_never_acks_ends_a_run_that_is_exactly_once() {
    let mut rig = Rig::new();
    rig.t.timeout(Duration::from_secs(2));
    from_a_file(&rig, rig.pystorm("Hoard").stateless(), 5);
    let error = rig.error();
    assert!(
        error.starts_with("`shell`: ") && error.contains("neither acked nor failed"),
        "{error}"
    );
}
