//! A bolt's failures: state and output come out as if only the calls that succeeded were made.

use std::fs;

use rainband::{DeadLetter, Failure, List, Map, PerKey, PerTask, Transient};
use rainband_rig::wait_until;

use crate::kit::*;
use crate::support::*;

type Fault = fn() -> Outcome;

const RETRY: Fault = || retry_if(true);
const REJECT: Fault = || reject_if(true);
const PANIC: Fault = || panic!("boom");

/// Adds up `0..40`, with 13 failing so many `times`, before or after its change. Returns the
/// rollbacks and the dead letters' causes.
#[track_caller]
fn fail_13(fault: Fault, times: u64, changes_first: bool) -> (u64, Vec<String>) {
    let (t, db, calls) = (topology(), db(), Counter::default());
    let add = bolt_with(move |hook, sum: &mut PerKey<u32, u32>, out| {
        match hook {
            Hook::Execute(n) => {
                out.emit((n, None));
                if changes_first {
                    *sum.value() += n;
                }
                if n == 13 && calls.bump() <= times {
                    fault()?;
                }
                if !changes_first {
                    *sum.value() += n;
                }
            }
            Hook::Close => sum.iter().for_each(|(&k, &v)| out.emit((k, Some(v)))),
            _ => {}
        }
        Ok(())
    });
    let added = by_key(*t.source("numbers", numbers(0..40).batches_of(10))).then("add", add);
    let emitted = added.flat_map("emitted", |&(n, sum), out| {
        sum.is_none().then(|| out.emit(n));
    });
    emitted.sink("db", db);
    let sums = added.collect("sums");
    let mut run = start(t);
    let summary = run.finish().unwrap();
    let good = Vec::from_iter((0..40).filter(|&n| !rejected(&run).contains(&n.into())));
    let sums = sums.take().into_iter();
    let sums = sums.filter_map(|(key, sum)| Some((key, sum?)));
    assert_eq!(sorted(sums), sums_of(good.clone()));
    assert_eq!(db.rows(), good);
    (stats(&summary).rollbacks, causes(&run))
}

#[test]
fn a_failure_that_changed_nothing_is_handled_in_place() {
    assert_eq!(fail_13(RETRY, 5, false), (0, vec![]));
    assert_eq!(fail_13(PANIC, 2, false), (0, vec![]));
    assert_eq!(fail_13(REJECT, u64::MAX, false), (0, vec!["bad".into()]));
    let boom = vec!["panicked: boom".into()];
    assert_eq!(fail_13(PANIC, u64::MAX, false), (0, boom));
}

#[test]
fn a_failure_that_changed_state_costs_one_rollback() {
    assert_eq!(fail_13(RETRY, 5, true), (1, vec![]));
    assert_eq!(fail_13(PANIC, 2, true), (1, vec![]));
    assert_eq!(fail_13(REJECT, u64::MAX, true), (1, vec!["bad".into()]));
    let boom = vec!["panicked: boom".into()];
    assert_eq!(fail_13(PANIC, u64::MAX, true), (1, boom));
}

#[test]
fn every_kind_of_change_by_a_rejected_input_is_taken_back() {
    let t = topology();
    let source = *t.source("numbers", numbers(0..200).batches_of(20));
    let is_bad = |n| n % 5 == 0;
    let list = move |n, list: &mut PerKey<u32, List<u32>>| {
        list.value().push(n);
        reject_if(is_bad(n))
    };
    let map = move |n, map: &mut PerKey<u32, Map<u32, ()>>| {
        map.value().insert(n, ());
        if is_bad(n) {
            map.remove();
        }
        reject_if(is_bad(n))
    };
    let total = bolt_with(move |hook, sum: &mut PerTask<u32>, out| {
        match hook {
            Hook::Execute(n) => {
                **sum += n;
                reject_if(is_bad(n))?;
            }
            Hook::Close => out.emit(**sum),
            _ => {}
        }
        Ok(())
    });
    let lists = by_key(source).then("list", keeper(list, |list| list.iter().sum()));
    let maps = by_key(source).then("map", keeper(map, |map| map.keys().sum()));
    let (lists, maps) = (lists.collect("lists"), maps.collect("maps"));
    let totals = source.shuffle().then("total", total).collect("totals");
    assert_eq!(complete(t).dead_letters(), 3 * 40);
    let good = || (0..200).filter(|&n| !is_bad(n));
    assert_eq!(sorted(lists.take()), sums_of(good()));
    assert_eq!(sorted(maps.take()), sums_of(good()));
    assert_eq!(totals.take().iter().sum::<u32>(), good().sum::<u32>());
}

#[test]
fn a_panic_loses_nothing_that_was_buffered() {
    let (t, db) = (topology(), db());
    let buffer = bolt_with(|hook, buffer: &mut Transient<Vec<u32>>, out| {
        match hook {
            Hook::Execute(7) => panic!("boom"),
            Hook::Execute(n) => buffer.push(n),
            Hook::Flush => buffer.drain(..).for_each(|n| out.emit(n)),
            _ => {}
        }
        Ok(())
    });
    let source = t.source("numbers", numbers(0..10).batches_of(5));
    source.global().then("buffer", buffer).sink("db", db);
    let mut run = start(t);
    run.finish().unwrap();
    assert_eq!(db.rows(), [0, 1, 2, 3, 4, 5, 6, 8, 9]);
    assert_eq!(rejected(&run), [7]);
}

#[test]
fn a_failure_after_a_flood_of_emits_leaks_none_of_them() {
    let (t, db) = (topology(), db());
    let flood = bolt(|hook, out| match hook {
        Hook::Execute(n) => {
            (0..if n == 1 { 300_000 } else { 1 }).for_each(|_| out.emit(n));
            reject_if(n == 1)
        }
        _ => Ok(()),
    });
    let source = t.source("numbers", numbers(0..3));
    t.state_in_memory();
    source.global().then("flood", flood).sink("db", db);
    assert_eq!(finish(t.start().unwrap()).unwrap().dead_letters(), 1);
    assert_eq!(db.rows(), [0, 2]);
}

#[test]
fn one_call_in_ten_failing_at_random_changes_no_sum() {
    let t = in_memory();
    let source = t.source("numbers", Input::of(3, 0..5000).source());
    let random = std::sync::Mutex::new(fastrand::Rng::with_seed(1));
    let sums = add_up(*source, move |_| {
        retry_if(random.lock().unwrap().u8(..10) == 0)
    });
    run(t);
    assert_eq!(sorted(sums.take()), sums_of(0..5000));
}

#[test]
fn a_flush_or_a_close_that_fails_is_replayed() {
    for failing in [Hook::Flush, Hook::Close] {
        let (t, db, calls) = (topology(), db(), Counter::default());
        let buffer = bolt_with(move |hook, buffer: &mut Transient<Vec<u32>>, out| {
            match hook {
                Hook::Execute(n) => buffer.push(n),
                Hook::Close => out.emit(5),
                _ => buffer.drain(..).for_each(|n| out.emit(n)),
            }
            retry_if(hook == failing && calls.bump() <= 2)
        });
        let source = t.source("numbers", numbers(0..5));
        let buffer = t.bolt("buffer", buffer).input(source.global());
        buffer.sink("db", db);
        complete(t);
        assert_eq!(db.rows(), all(0..6), "{failing:?}");
    }
}

#[test]
fn a_run_that_a_bolt_stops_resumes_from_its_last_commit() {
    let directory = tempfile::tempdir().unwrap();
    let build = |fatal| {
        let t = stored_in(&directory);
        t.transactions_in_flight(1);
        let source = t.source("numbers", numbers(0..40).batches_of(10));
        let sums = add_up(*source, move |n| match n == fatal {
            true => Err(Failure::stop("no licence")),
            false => Ok(()),
        });
        (t, sums)
    };
    let (t, sums) = build(25);
    assert_eq!(error_of(t), "`sums`: no licence");
    assert_eq!(sums.take(), []);
    let (t, sums) = build(u32::MAX);
    assert_eq!(stats(&complete(t)).resumed_after, 2);
    assert_eq!(sorted(sums.take()), sums_of(0..40));
}

#[test]
fn a_hung_task_is_left_behind_and_its_transaction_replayed() {
    let (t, gate, calls) = (in_memory(), shared::<Gate>(), Counter::default());
    t.timeout(200 * MILLISECOND);
    let input = Input::new(1);
    let source = t.source("numbers", input.source());
    let sums = add_up(*source, move |n| {
        if n == 13 && calls.bump() == 1 {
            gate.pass();
        }
        Ok(())
    });
    input.send(0..40);
    let running = t.start().unwrap();
    wait_until(|| input.notices.take().contains(&Notice::Committed(0, 40)));
    assert!(stats(&running.summary()).rollbacks > 0);
    input.end();
    finish(running).unwrap();
    gate.open();
    assert_eq!(sorted(sums.take()), sums_of(0..40));
}

#[test]
fn a_dead_letter_is_written_once_through_replays_and_restarts() {
    let (directory, db) = (tempfile::tempdir().unwrap(), db());
    let file = directory.path().join("letters");
    let build = || {
        let t = stored_in(directory.path().join("state"));
        t.dead_letters(&file);
        let source = t.source("numbers", numbers(0..30).batches_of(10));
        source.for_each("check", |n| reject_if(n % 10 == 3));
        source.global().sink("db", db);
        t.start().unwrap()
    };
    // Transaction 2 is replayed, and then decided and half applied when the run ends.
    db.on(|call| match call {
        Call::Prepare(2, 0) => retry_if(true),
        Call::Commit(2) => Err(Failure::stop("crash")),
        _ => Ok(()),
    });
    finish(build()).unwrap_err();
    db.down_if(|_| false);
    for _ in 0..2 {
        assert_eq!(stats(&finish(build()).unwrap()).rejected_in_all_runs, 3);
        let lines = fs::read_to_string(&file).unwrap();
        let content = |line| serde_json::from_str::<DeadLetter>(line).unwrap().content;
        assert_eq!(Vec::from_iter(lines.lines().map(content)), [3, 13, 23]);
    }
    assert_eq!(db.rows(), all(0..30));
}
