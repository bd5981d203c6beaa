//! Ids and attempts, the order of the steps, and how a transaction ends.

use rainband::testing::Feed;
use rainband::{Failure, Guarantee, Next, Records, Source, Token, TopologyError, Transient};
use rainband_rig::wait_until;

use crate::kit::*;
use crate::support::*;

#[test]
fn a_failed_transaction_comes_again_with_its_id_and_tuples() {
    let (t, db) = (topology(), db());
    db.down_if(|call| matches!(call, Call::Update(2, 0 | 1, _)));
    t.source("numbers", numbers(0..25).batches_of(5))
        .shuffle()
        .then("pass", stamp())
        .map("strip", |&(_, n)| n)
        .global()
        .sink("db", db);
    assert_eq!(stats(&complete(t)).rollbacks, 2);
    let batch = |id| all(5 * (id as u32 - 1)..5 * id as u32);
    let attempts = db.attempts();
    assert!((0..3).all(|attempt| attempts[&(2, attempt)] == batch(2)));
    assert_eq!(
        db.commits(),
        Vec::from_iter((1..=5).map(|id| (id, batch(id))))
    );
}

#[test]
fn batches_in_flight_keep_their_ids_whenever_a_rollback_comes() {
    let db = db();
    db.down_if(|call| matches!(call, Call::Update(id, 0, _) if id % 2 == 0));
    run(copy(in_memory(), numbers(0..200).batches_of(1), db));
    let batches = (0..200).map(|n| (u64::from(n) + 1, vec![n]));
    assert_eq!(db.commits(), Vec::from_iter(batches));
}

#[test]
fn with_one_in_flight_no_update_comes_before_the_commit_of_the_last() {
    let (t, db) = (in_memory(), db());
    t.transactions_in_flight(1);
    run(copy(t, numbers(0..20).batches_of(1), db));
    let steps = (1..=20).flat_map(|id| {
        [
            Call::Begin(id, 0),
            Call::Update(id, 0, vec![id as u32 - 1]),
            Call::Prepare(id, 0),
            Call::Commit(id),
            Call::Stored(id),
        ]
    });
    assert_eq!(db.calls.take(), Vec::from_iter(steps));
}

#[test]
fn as_many_as_are_allowed_go_ahead_of_a_commit_and_all_keep_their_order() {
    for limit in [1, 3, 7] {
        let (t, db, gate) = (topology(), db(), shared::<Gate>());
        t.transactions_in_flight(limit as usize);
        db.on(|call| match call {
            Call::Commit(_) => gate.retry_while_shut(),
            _ => Ok(()),
        });
        let mut run = start(copy(t, numbers(0..20).batches_of(1), db));
        run.advance(10 * SECOND);
        let updated = || {
            let calls = db.calls.take().into_iter();
            Vec::from_iter(calls.filter_map(|call| match call {
                Call::Update(id, 0, _) => Some(id),
                _ => None,
            }))
        };
        assert_eq!(updated(), Vec::from_iter(1..=limit));
        assert!(!run.summary().is_healthy());
        gate.open();
        assert!(run.finish().unwrap().is_healthy());
        assert_eq!(updated(), Vec::from_iter(limit + 1..=20));
        assert_eq!(db.ids(), Vec::from_iter(1..=20));
    }
}

#[test]
fn a_little_input_is_committed_at_once_and_none_makes_no_transaction() {
    let (input, db) = (Input::new(2), db());
    let run = start(copy(topology(), input.source(), db));
    for n in 0..3 {
        input.send([n]);
        run.settle();
        assert_eq!(db.rows(), all(0..n + 1));
    }
    run.advance(60 * SECOND);
    assert_eq!(stats(&run.summary()).decided, 3);
}

#[test]
fn a_source_that_never_catches_up_is_still_committed() {
    struct Endless;
    impl Source for Endless {
        type Out = u32;
        type Partition = ();
        type Position = u32;
        type Reader = u32;

        fn partitions(&self) -> Result<Vec<()>, Failure> {
            Ok(vec![()])
        }

        fn open(&self, (): &(), from: Option<u32>) -> Result<u32, Failure> {
            Ok(from.unwrap_or(0))
        }

        fn read(&self, next: &mut u32, records: &mut Records<u32>) -> Result<Next, Failure> {
            records.push(*next);
            *next += 1;
            Ok(Next::More)
        }

        fn position(&self, next: &u32) -> u32 {
            *next
        }
    }
    let (t, db) = (in_memory(), db());
    t.transaction_length(20 * MILLISECOND);
    let running = copy(t, Endless, db).start().unwrap();
    wait_until(|| stats(&running.summary()).decided >= 3);
    running.stop();
    let read = finish(running).unwrap()["numbers"].counts.emitted;
    assert!(db.rows().into_iter().eq(0..read as u32));
}

#[test]
fn a_transaction_that_keeps_failing_is_halved_until_it_passes() {
    let db = db();
    db.down_if(|call| matches!(call, Call::Update(.., tuples) if tuples.len() > 10));
    let input = Input::new(1);
    let t = topology();
    t.transactions_in_flight(1);
    input.send(0..64);
    let mut run = start(copy(t, input.source(), db));
    input.end();
    run.finish().unwrap();
    let first = db.attempts().into_iter().filter(|((id, _), _)| *id == 1);
    let sizes = Vec::from_iter(first.map(|(_, tuples)| tuples.len()));
    // On a busy machine, an attempt may end before it has read all that it may.
    let halves = |pair: &[usize]| pair[1] <= pair[0].div_ceil(2);
    assert_eq!(sizes[..4], [sizes[0]; 4]);
    assert!(sizes[3..].windows(2).all(halves), "{sizes:?}");
    assert_eq!(db.rows(), all(0..64));
}

#[test]
fn a_task_that_no_tuple_can_reach_takes_part_and_keeps_its_state() {
    let directory = tempfile::tempdir().unwrap();
    for (end, is_global, expected) in [(4, false, [2, 4]), (6, true, [4, 11])] {
        let t = stored_in(&directory);
        let source = t.source("numbers", numbers(0..end));
        let grouped = match is_global {
            true => source.global(),
            false => source.custom(|&n, _, chosen| chosen.push(n as usize % 2)),
        };
        let sums = grouped.then("sum", task_sum()).collect("sums");
        complete(t);
        assert_eq!(sorted(sums.take()), expected);
    }
}

#[test]
fn flush_empties_a_buffer_into_the_transaction_that_filled_it() {
    let (t, db) = (topology(), db());
    db.down_once(Call::Prepare(2, 0));
    let source = t.source("numbers", numbers(0..9).batches_of(3));
    let sums = t.bolt("sum", summer(100)).input(source.global());
    sums.sink("db", db);
    complete(t);
    assert_eq!(db.commits(), [(1, vec![3]), (2, vec![12]), (3, vec![21])]);
}

#[test]
fn what_a_tick_emits_is_committed_without_any_input() {
    let (t, db) = (topology(), db());
    let ticks = bolt_with(|hook, ticks: &mut rainband::PerTask<u32>, out| {
        if hook == Hook::Tick {
            **ticks += 1;
            out.emit(**ticks);
        }
        Ok(())
    });
    // The tick that is rolled back is not counted.
    db.down_once(Call::Prepare(2, 0));
    let source = t.source("numbers", Input::new(1).source());
    let ticks = t.bolt("ticks", ticks).input(source.global());
    ticks.tick_every(SECOND).sink("db", db);
    start(t).advance(4 * SECOND);
    assert_eq!(db.rows(), [1, 2, 3]);
}

#[test]
fn a_token_kept_past_the_end_is_a_named_error() {
    let t = topology();
    let hoarder = bolt_with(|hook: Hook, kept: &mut Transient<Vec<Token>>, out| {
        match hook {
            Hook::Execute(_) => kept.push(out.hold()),
            _ => out.emit(()),
        }
        Ok(())
    });
    let input = Input::of(1, 0..3);
    let source = t.source("numbers", input.source());
    t.bolt("hoarder", hoarder).input(source.global());
    assert_says(
        &error_of(t),
        &["`hoarder`", "token past the end of transaction 1"],
    );
    assert_eq!(input.notices.take(), []);
}

#[test]
fn a_transaction_waits_for_tokens_on_other_threads_and_fails_with_one() {
    let (t, tokens, input) = (topology(), shared::<Log<Token>>(), Input::new(1));
    let source = t.source("numbers", input.source());
    t.bolt("holder", holder(tokens)).input(source.global());
    let run = start(t);
    let progress = || {
        run.settle();
        let stats = stats(&run.summary());
        (stats.decided, stats.rollbacks, tokens.len())
    };
    input.send(0..2);
    assert_eq!(progress(), (0, 0, 2));
    drop(tokens.take());
    assert_eq!(progress(), (0, 1, 2));
    tokens.take().into_iter().for_each(Token::ack);
    assert_eq!(progress(), (1, 1, 0));
}

#[cfg(feature = "async")]
#[test]
fn async_calls_finish_inside_their_transaction() {
    let (t, db, failures) = (in_memory(), db(), shared::<Counter>());
    db.down_once(Call::Prepare(2, 0));
    t.source("numbers", numbers(0..30).batches_of(10))
        .map_async("call", move |n| async move {
            tokio::task::yield_now().await;
            retry_if(n == 25 && failures.bump() == 1).map(|()| n)
        })
        .global()
        .sink("db", db);
    run(t);
    let commits = db.commits().into_iter().map(|(_, rows)| rows);
    assert_eq!(Vec::from_iter(commits), [0..10, 10..20, 20..30].map(all));
}

#[test]
fn a_stop_commits_what_was_read_and_the_next_run_reads_the_rest() {
    let (directory, db) = (tempfile::tempdir().unwrap(), db());
    let build = || copy(stored_in(&directory), numbers(0..100).batches_of(5), db);
    db.down_once(Call::Commit(1));
    let mut run = start(build());
    run.stop();
    run.finish().unwrap();
    assert_eq!(db.rows(), all(0..20));
    complete(build());
    assert_eq!(db.rows(), all(0..100));
}

#[test]
fn a_stop_that_cannot_commit_says_why_and_loses_nothing() {
    let (directory, db) = (tempfile::tempdir().unwrap(), db());
    let build = || copy(stored_in(&directory), numbers(0..9).batches_of(3), db);
    db.down_if(|call| matches!(call, Call::Commit(2)));
    let mut run = start(build());
    run.stop();
    let error = run.finish().unwrap_err().to_string();
    assert_says(&error, &["before its last transaction", "`db`: down"]);
    db.down_if(|_| false);
    complete(build());
    assert_eq!(db.rows(), all(0..9));
}

#[test]
fn a_stop_does_not_turn_an_input_that_is_being_retried_into_a_dead_letter() {
    let (t, input) = (topology(), Input::of(1, 0..9));
    add_up(*t.source("numbers", input.source()), |n| retry_if(n == 4));
    let mut run = start(t);
    run.stop();
    assert_says(&run.finish().unwrap_err().to_string(), &["`sums`: down"]);
    assert_eq!((run.dead_letters(), input.notices.take()), (vec![], vec![]));
}

#[test]
fn a_deactivated_source_finishes_its_replay_and_reads_no_more() {
    let (input, db) = (Input::new(1), db());
    db.down_if(|call| matches!(call, Call::Prepare(1, 0 | 1)));
    input.send(0..3);
    let run = start(copy(topology(), input.source(), db));
    run.deactivate();
    input.send(3..6);
    run.advance(SECOND);
    assert_eq!(db.rows(), all(0..3));
    run.activate();
    run.settle();
    assert_eq!(db.rows(), all(0..6));
}

#[test]
fn a_spout_is_refused_under_exactly_once() {
    let asks: [fn(&rainband::Topology); 3] = [
        |t| _ = t.guarantee(Guarantee::ExactlyOnce),
        |t| _ = t.state("never-made"),
        |t| _ = t.source("numbers", numbers(0..1)).collect("other"),
    ];
    for ask in asks {
        let t = topology();
        t.spout("feed", Feed::of([1]).spout()).collect("out");
        ask(&t);
        let error = t.validate().unwrap_err();
        assert!(
            matches!(&error, TopologyError::Component { component, .. } if component == "feed")
        );
    }
}
