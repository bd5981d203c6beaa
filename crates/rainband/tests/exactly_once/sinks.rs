//! Sinks that users write.

use std::fs;

use rainband::{Failure, Guarantee, Sink, Topology};
use serde_json::json;

use crate::kit::*;
use crate::support::*;

fn three_batches(t: Topology, db: &'static Db) -> Topology {
    copy(t, numbers(0..9).batches_of(3), db)
}

#[test]
fn a_retry_before_the_decision_is_replayed_and_one_after_it_is_not() {
    let steps = [
        (Call::Begin(2, 0), 1),
        (Call::Update(2, 0, all(3..6)), 1),
        (Call::Prepare(2, 0), 1),
        (Call::Commit(2), 0),
        (Call::Stored(2), 0),
    ];
    for (step, rollbacks) in steps {
        for panics in [false, true] {
            let (db, at, times) = (db(), step.clone(), Counter::default());
            db.on(move |call| {
                let fails = *call == at && times.bump() == 1;
                assert!(!(fails && panics), "boom");
                retry_if(fails)
            });
            let summary = complete(three_batches(topology(), db));
            assert_eq!(stats(&summary).rollbacks, rollbacks, "{step:?}");
            assert_eq!((db.ids(), db.rows()), (vec![1, 2, 3], all(0..9)));
        }
    }
}

#[test]
fn a_step_that_always_panics_ends_the_run_with_the_sinks_name() {
    let steps: [fn(&Call) -> bool; 3] = [
        |call| matches!(call, Call::Begin(..)),
        |call| matches!(call, Call::Prepare(..)),
        |call| matches!(call, Call::Commit(..)),
    ];
    let guarantees = [Guarantee::ExactlyOnce; 3]
        .into_iter()
        .chain([Guarantee::AtLeastOnce]);
    for (guarantee, is_broken) in guarantees.zip(steps.into_iter().cycle()) {
        let (t, db) = (topology(), db());
        t.guarantee(guarantee);
        db.on(move |call| match is_broken(call) {
            true => panic!("boom"),
            false => Ok(()),
        });
        assert_says(&error_of(three_batches(t, db)), &["`db`", "boom"]);
        assert_eq!(db.rows(), all(0..0));
    }
}

#[test]
fn one_panic_in_begin_after_an_outage_does_not_end_the_run() {
    let db = db();
    db.on(|call| match call {
        Call::Begin(1, 5) => panic!("boom"),
        Call::Begin(1, attempt) => retry_if(*attempt < 5),
        _ => Ok(()),
    });
    complete(three_batches(topology(), db));
    assert_eq!(db.rows(), all(0..9));
}

#[test]
fn the_tuple_that_an_update_rejects_or_panics_on_is_the_only_one_lost() {
    for guarantee in [Guarantee::ExactlyOnce, Guarantee::AtLeastOnce] {
        let (t, db) = (topology(), db());
        t.guarantee(guarantee);
        db.on(|call| match call {
            Call::Update(.., tuples) if tuples.contains(&7) => panic!("boom"),
            Call::Update(.., tuples) => reject_if(tuples.contains(&4)),
            _ => Ok(()),
        });
        let mut run = start(three_batches(t, db));
        run.finish().unwrap();
        assert_eq!(db.rows(), [0, 1, 2, 3, 5, 6, 8]);
        assert_eq!(rejected(&run), [4, 7]);
    }
}

#[test]
fn a_commit_that_is_rejected_becomes_a_dead_letter_and_the_next_goes_on() {
    let db = db();
    db.on(|call| reject_if(*call == Call::Commit(2)));
    let mut run = start(three_batches(topology(), db));
    run.finish().unwrap();
    assert_eq!(db.ids(), [1, 3]);
    assert_eq!(rejected(&run), [json!([3, 4, 5])]);
}

#[test]
fn a_refused_row_is_one_dead_letter_though_its_commit_is_tried_again() {
    let db = db();
    *db.refused.lock().unwrap() = Some(4);
    db.down_once(Call::Commit(2));
    let mut run = start(three_batches(topology(), db));
    assert_eq!(run.finish().unwrap().dead_letters(), 1);
    assert_eq!(db.rows(), [0, 1, 2, 3, 5, 6, 7, 8]);
    assert_eq!(rejected(&run), [4]);
}

#[test]
fn a_refused_row_is_on_disk_before_the_rest_is_committed() {
    let (t, db, directory) = (in_memory(), db(), tempfile::tempdir().unwrap());
    let (file, lines) = (directory.path().join("letters"), shared::<Log<usize>>());
    t.dead_letters(&file);
    *db.refused.lock().unwrap() = Some(1);
    db.down_if(move |call| {
        if *call == Call::Commit(1) {
            lines.push(fs::read_to_string(&file).unwrap().lines().count());
        }
        lines.len() == 1 && *call == Call::Commit(1)
    });
    finish(three_batches(t, db).start().unwrap()).unwrap();
    assert_eq!(lines.take(), [1, 1]);
}

#[test]
fn of_several_writers_only_the_one_that_failed_commits_again() {
    let (t, db) = (in_memory(), db());
    db.down_once(Call::Commit(2));
    let source = t.source("numbers", numbers(0..96).batches_of(32));
    by_key(*source).sink("db", db).parallelism(3);
    run(t);
    assert_eq!(db.rows(), all(0..96));
    assert!(db.ids().is_sorted());
    let heads = db.heads().unwrap();
    assert!(heads.len() > 1 && heads.iter().all(|head| head.state == heads[0].state));
}

#[test]
fn decided_output_is_applied_after_a_crash_and_never_replayed() {
    for crash_at in [Call::Commit(2), Call::Stored(2)] {
        let (directory, db) = (tempfile::tempdir().unwrap(), db());
        let build = |writers| {
            let t = stored_in(&directory);
            let source = t.source("numbers", numbers(0..96).batches_of(32));
            by_key(*source).sink("db", db).parallelism(writers);
            t
        };
        db.down_if(move |call| *call == crash_at);
        kill(start(build(3)));
        db.down_if(|_| false).calls.take();
        complete(build(1));
        assert_eq!(db.rows(), all(0..96));
        assert_eq!(db.attempts().len(), 0);
    }
}

#[test]
fn a_sink_cannot_be_removed_while_it_has_output_to_apply() {
    let (directory, db) = (tempfile::tempdir().unwrap(), db());
    let without = || {
        let t = stored_in(&directory);
        t.source("numbers", numbers(0..9)).collect("other");
        t
    };
    db.down_if(|call| matches!(call, Call::Commit(_)));
    kill(start(three_batches(stored_in(&directory), db)));
    assert_says(&refusal(without()), &["cannot resume `db`"]);
    db.down_if(|_| false);
    complete(three_batches(stored_in(&directory), db));
    complete(without());
    assert_eq!(db.rows(), all(0..9));
}

#[test]
fn a_finished_job_that_is_run_again_adds_nothing_to_its_sink() {
    let (directory, db) = (tempfile::tempdir().unwrap(), db());
    for _ in 0..3 {
        let t = stored_in(&directory);
        let source = t.source("numbers", numbers(0..5));
        let sum = t.bolt("sum", task_sum()).input(source.global());
        sum.sink("db", db);
        complete(t);
        assert_eq!(db.rows(), [10]);
    }
}

/// A state directory that ends at 3, and a database that its later self has filled up to 6.
fn older_state() -> (tempfile::TempDir, &'static Db) {
    let (directory, db) = (tempfile::tempdir().unwrap(), db());
    complete(copy(stored_in(&directory), numbers(0..3), db));
    let backup = copy_of(directory.path());
    complete(copy(stored_in(&directory), numbers(0..6), db));
    (backup, db)
}

/// Trident's hole (c): when its ids restart, a transactional store skips batches.
#[test]
fn hole_c_fresh_or_older_state_is_refused_by_a_filled_sink() {
    let ((older, db), fresh) = (older_state(), tempfile::tempdir().unwrap());
    for (state, found) in [(fresh, "other state"), (older, "this state ends at")] {
        for _ in 0..2 {
            let error = refusal(copy(stored_in(&state), numbers(0..9), db));
            assert_says(&error, &["`db`", found, "empty it", "`adopt`"]);
        }
        assert_eq!(db.rows(), all(0..6));
    }
}

#[test]
fn a_sink_that_is_adopted_gets_all_that_this_state_has_not_read() {
    for is_fresh in [true, false] {
        let (older, db) = older_state();
        let fresh = tempfile::tempdir().unwrap();
        let state = if is_fresh { &fresh } else { &older };
        let t = stored_in(state);
        let source = t.source("numbers", numbers(0..9));
        source.global().sink("db", db).adopt();
        complete(t);
        // Once is enough.
        complete(copy(stored_in(state), numbers(0..10), db));
        let again = if is_fresh { 0..10 } else { 3..10 };
        assert_eq!(db.rows(), sorted((0..6).chain(again)));
        assert!(db.ids().is_sorted_by(|a, b| a < b), "{:?}", db.ids());
    }
}

#[test]
fn an_adoption_holds_for_writers_that_have_not_committed_since() {
    let (directory, db) = (tempfile::tempdir().unwrap(), db());
    let t = topology();
    let source = t.source("numbers", numbers(0..32));
    by_key(*source).sink("db", db).parallelism(3);
    complete(t);
    let t = stored_in(&directory);
    let source = t.source("numbers", numbers(32..34));
    source.global().sink("db", db).adopt();
    complete(t);
    complete(copy(stored_in(&directory), numbers(32..36), db));
    assert_eq!(db.rows(), all(0..36));
}

#[test]
fn under_at_least_once_a_record_is_done_with_only_when_its_sink_has_committed_it() {
    let (t, input, db, gate) = (topology(), Input::of(1, 0..9), db(), shared::<Gate>());
    t.guarantee(Guarantee::AtLeastOnce);
    db.on(|call| match call {
        Call::Commit(_) => gate.retry_while_shut(),
        _ => Ok(()),
    });
    let mut run = start(copy(t, input.source(), db));
    run.advance(5 * SECOND);
    assert_eq!(input.notices.take(), []);
    gate.open();
    assert!(run.finish().unwrap().transactions.is_none());
    assert_eq!(db.rows(), all(0..9));
    assert_eq!(input.notices.take().pop(), Some(Notice::Committed(0, 9)));
}

#[test]
fn a_sink_that_says_stop_ends_the_run() {
    let db = db();
    db.on(|call| match call {
        Call::Commit(2) => Err(Failure::stop("no such table")),
        _ => Ok(()),
    });
    let error = error_of(three_batches(topology(), db));
    assert_eq!((&*error, db.ids()), ("`db`: no such table", vec![1]));
}
