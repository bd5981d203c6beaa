//! Counts and latencies: the engine's, and users' own.

use rainband::testing::Feed;
use rainband::{Counts, Failure, Role, Summary, Token};

use crate::support::*;

/// Of ten inputs, one fails, two are rejected, and seven are emitted twice to two readers.
fn mixed_run() -> Summary {
    let t = topology();
    let numbers = t.spout("in", Feed::of(0..10).spout());
    let doubled = numbers.process("double", |&n, out| {
        out.emit(n);
        out.emit(n);
        match n {
            0 => Err(Failure::retry("down")),
            1 | 2 => Err(Failure::reject("bad")),
            _ => Ok(()),
        }
    });
    doubled.collect("one");
    doubled.all().then("all", stamp()).parallelism(3);
    start(t).finish().unwrap()
}

#[test]
fn each_component_counts_what_became_of_its_tuples() {
    let summary = mixed_run();
    let row = |c: Counts| [c.executed, c.emitted, c.acked, c.failed, c.rejected];
    assert_eq!(row(summary["in"].counts), [0, 10, 9, 1, 0]);
    assert_eq!(row(summary["double"].counts), [10, 14, 7, 1, 2]);
    assert_eq!(row(summary["all"].counts), [42, 42, 42, 0, 0]);
    assert_eq!(row(summary["all"].tasks[2]), [14, 14, 14, 0, 0]);
    assert_eq!(summary["double"].latency.count, 10);
    assert_eq!(
        (summary["in"].role, summary["one"].role),
        (Role::Spout, Role::Bolt)
    );
}

#[test]
fn the_table_has_a_column_for_each_count_that_is_not_zero() {
    let table = mixed_run().to_string();
    let rows = Vec::from_iter(
        table
            .lines()
            .map(|row| Vec::from_iter(row.split_whitespace())),
    );
    let header = "component tasks executed emitted acked failed rejected p50 p99";
    assert_eq!(rows[0].join(" "), header);
    assert_eq!(rows[2][..7].join(" "), "double 1 10 14 7 1 2");
    assert!(table.ends_with("dead letters: 2"), "{table}");
}

#[test]
fn a_held_input_counts_when_it_is_settled_and_its_wait_is_the_latency() {
    let (t, tokens) = (topology(), shared::<Log<Token>>());
    let numbers = t.spout("in", Feed::of(0..11).spout());
    numbers.then("hold", holder(tokens));
    let mut run = start(t);
    assert_eq!(run.summary()["hold"].counts.acked, 0);
    for token in tokens.take().into_iter().take(10) {
        run.advance(SECOND);
        token.ack();
    }
    let summary = run.finish().unwrap();
    let (counts, latency) = (summary["hold"].counts, summary["in"].latency);
    assert_eq!((counts.executed, counts.acked, counts.failed), (11, 10, 1));
    assert_eq!(latency.count, 10);
    for (measured, seconds) in [(latency.p50, 5.0), (latency.p99, 10.0), (latency.max, 10.0)] {
        assert!((measured.as_secs_f64() / seconds - 1.0).abs() < 0.01);
    }
}

#[test]
fn a_users_own_metrics_are_added_up_over_the_tasks() {
    let t = topology();
    let numbers = t.spout("in", Feed::of(1..=4).spout());
    let measuring = bolt(|hook, out| {
        if let Hook::Execute(n) = hook {
            out.metrics().count("sum", n.into());
            out.metrics().gauge("latest", n.into());
            out.metrics().time("lookup", n * SECOND);
        }
        Ok(())
    });
    numbers.all().then("bolt", measuring).parallelism(3);
    let summary = run(t);
    let (bolt, table) = (&summary["bolt"], summary.to_string());
    assert_eq!((bolt.counters["sum"], bolt.gauges["latest"]), (30, 12.0));
    assert_eq!(bolt.timers["lookup"].count, 12);
    let lines = "bolt.sum: 30\nbolt.latest: 12\nbolt.lookup: p50 2s, p99 4s\n";
    assert!(table.contains(lines), "{table}");
    let json = serde_json::json!(summary);
    assert_eq!(json["components"][1]["counters"]["sum"], 30);
}
