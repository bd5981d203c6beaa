//! Faults that Storm's users reported, and the holes in Trident's guarantee.
//!
//! Hole (c) is with the sinks.

use std::sync::Mutex;

use rainband::{Failure, List, PerKey, Topology};
use rainband_rig::wait_until;

use crate::kit::*;
use crate::support::*;

/// Emits the sum of each window of nine numbers, which it keeps in state.
fn windowed(t: Topology, source: Numbers, db: &'static Db) -> Topology {
    t.source("numbers", source)
        .fields_with(|_| 0)
        .stateful("window", |&n, window: &mut PerKey<u32, List<u32>>, out| {
            let window = window.value();
            window.push(n);
            if window.len() == 9 {
                out.emit(window.drain_front(9).sum());
            }
            Ok(())
        })
        .sink("db", db);
    t
}

/// <https://github.com/apache/storm/issues/7062>
#[test]
fn storm_7062_a_window_of_three_batches_survives_a_kill_after_the_second() {
    let (directory, input, db) = (tempfile::tempdir().unwrap(), Input::new(1), db());
    let build = || windowed(stored_in(&directory), input.source().batches_of(3), db);
    input.send(0..6);
    let run = start(build());
    assert_eq!(stats(&run.summary()).last, 2);
    kill(run);
    input.send(6..18);
    input.end();
    complete(build());
    assert_eq!(db.rows(), [(0..9).sum::<u32>(), (9..18).sum()]);
}

/// <https://github.com/apache/storm/issues/5392>
#[test]
fn storm_5392_pipelined_batches_of_a_fickle_opaque_source_are_consecutive_and_disjoint() {
    let (t, db, random) = (topology(), db(), Mutex::new(fastrand::Rng::with_seed(1)));
    t.transactions_in_flight(100);
    db.down_if(|call| matches!(call, Call::Prepare(id, 0) if id % 60 == 0));
    let source = numbers(0..10_000).batches_of(50).opaque();
    let source = source.ready_if(move |_| random.lock().unwrap().bool());
    complete(copy(t, source, db));
    assert_eq!(db.ids(), Vec::from_iter(1..=200));
    let rows = db.commits().into_iter().flat_map(|(_, rows)| rows);
    assert!(rows.eq(0..10_000));
}

/// <https://github.com/apache/storm/issues/6286>
#[test]
fn storm_6286_a_first_commit_that_is_late_and_then_fails_doubles_nothing() {
    for step in [Call::Prepare(1, 0), Call::Commit(1), Call::Stored(1)] {
        let (t, db, gate, third) = (in_memory(), db(), shared::<Gate>(), shared::<Counter>());
        t.transactions_in_flight(3);
        db.down_if(move |call| {
            let is_first = *call == step && gate.arrivals.get() == 0;
            is_first.then(|| gate.pass()).is_some()
        });
        let source = numbers(0..50).batches_of(5).opaque();
        let source = source.before_read(|_, records| {
            third.raise_to(records.transaction().unwrap().id);
            Ok(())
        });
        let source = t.source("numbers", source);
        let sums = add_up(*source, |_| Ok(()));
        source.global().sink("db", db);
        let running = t.start().unwrap();
        wait_until(|| gate.arrivals.get() == 1 && third.get() == 3);
        gate.open();
        finish(running).unwrap();
        assert_eq!(db.rows(), all(0..50));
        assert_eq!(sorted(sums.take()), sums_of(0..50));
    }
}

/// Trident's opaque state keeps what a failed attempt wrote to a key that its replay leaves alone.
#[test]
fn hole_a_a_key_that_only_the_failed_attempt_changed_is_counted_once() {
    let (t, db, input) = (topology(), db(), Input::of(2, 0..8));
    t.transactions_in_flight(1);
    db.down_once(Call::Prepare(1, 0));
    let source = input.source().batches_of(2).opaque();
    let source = source.before_read(|partition, records| {
        let of = records.transaction().unwrap();
        retry_if(partition == 1 && (of.id, of.attempt) == (1, 1))
    });
    let source = t.source("numbers", source);
    let sums = add_up(*source, |_| Ok(()));
    source.global().sink("db", db);
    complete(t);
    let attempts = db.attempts();
    assert_eq!(attempts[&(1, 0)], [0, 1, 2, 3]);
    assert_eq!(attempts[&(1, 1)], [0, 2]);
    assert_eq!(sorted(sums.take()), sums_of(0..8));
}

/// Trident's stores see no attempt, so a worker that was given up on can still write.
#[test]
fn hole_b_a_stale_writer_that_wakes_up_commits_nothing() {
    let (t, input, db, gate) = (in_memory(), Input::new(1), db(), shared::<Gate>());
    t.timeout(200 * MILLISECOND);
    let woken = shared::<Counter>();
    db.on(|call| {
        if *call == Call::Prepare(1, 0) {
            gate.pass();
            woken.bump();
        }
        Ok(())
    });
    input.send(0..5);
    let running = copy(t, input.source(), db).start().unwrap();
    wait_until(|| db.rows().len() == 5);
    gate.open();
    wait_until(|| woken.get() == gate.arrivals.get());
    input.send(5..10);
    input.end();
    finish(running).unwrap();
    assert_eq!(db.rows(), all(0..10));
}

/// Trident loses the tuples of a window whose batch fails after it has fired.
#[test]
fn hole_d_a_window_that_fired_in_a_failed_attempt_fires_again_whole() {
    let db = db();
    db.down_if(|call| matches!(call, Call::Prepare(_, 0)));
    complete(windowed(topology(), numbers(0..18).batches_of(4), db));
    assert_eq!(db.rows(), [(0..9).sum::<u32>(), (9..18).sum()]);
}

/// In Trident, a store that ignores the id gets a batch twice. `Db::commit` ignores it too, and
/// only a side effect outside a sink is repeated.
#[test]
fn hole_e_a_sink_that_never_compares_ids_gets_each_tuple_once() {
    let (t, db, effects) = (topology(), db(), shared::<Log<u32>>());
    t.transactions_in_flight(1);
    db.down_if(|call| matches!(call, Call::Prepare(_, 0) | Call::Stored(_)));
    let source = t.source("numbers", numbers(0..6).batches_of(2));
    let passed = source.map("effect", |&n| {
        effects.push(n);
        n
    });
    passed.global().sink("db", db);
    complete(t);
    assert_eq!(db.rows(), all(0..6));
    assert_eq!(sorted(effects.take()), sorted((0..6).chain(0..6)));
}

/// Trident replays a poison batch for ever.
#[test]
fn hole_f_a_poison_tuple_does_not_block_its_batch() {
    let t = topology();
    let source = t.source("numbers", numbers(0..30).batches_of(10));
    let sums = add_up(*source, |n| match n {
        13 => panic!("poison"),
        _ => Ok(()),
    });
    let mut run = start(t);
    run.finish().unwrap();
    assert_eq!(rejected(&run), [13]);
    assert_eq!(sorted(sums.take()), sums_of((0..30).filter(|&n| n != 13)));
}

/// Trident waits for ever for a partition that it needs for an exact replay.
#[test]
fn hole_f_a_partition_that_cannot_be_replayed_does_not_block_the_others() {
    for tasks in [1, 2] {
        let (t, input, db, is_lost) = (topology(), Input::new(2), db(), shared::<Counter>());
        db.down_if(|call| *call == Call::Prepare(1, 0) && is_lost.bump() == 1);
        let source =
            input
                .source()
                .before_read(|partition, _| match partition == 1 && is_lost.get() == 1 {
                    true => Err(Failure::retry("the broker is gone")),
                    false => Ok(()),
                });
        let source = t.source("numbers", source).parallelism(tasks);
        source.global().sink("db", db);
        input.send(0..4);
        let mut run = start(t);
        input.send(4..8);
        run.advance(120 * SECOND);
        assert_eq!(db.rows(), [0, 2, 4, 6]);
        assert!(!run.summary().is_healthy());
        is_lost.bump();
        input.end();
        run.finish().unwrap();
        assert_eq!(db.rows(), all(0..8));
    }
}
