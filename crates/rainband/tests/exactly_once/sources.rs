//! Sources that users write.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rainband::{BatchSource, Batches, Failure, Records, Transaction};

use crate::kit::*;
use crate::support::*;

#[test]
fn each_partition_resumes_from_its_position_whatever_the_number_of_tasks() {
    let (directory, input, db) = (tempfile::tempdir().unwrap(), Input::of(5, []), db());
    for (round, tasks) in (0..).zip([2, 7, 1, 3]) {
        input.send(round * 23..(round + 1) * 23);
        let t = stored_in(&directory);
        let source = t.source("numbers", input.source()).parallelism(tasks);
        source.sink("db", db);
        complete(t);
        assert_eq!(db.rows(), all(0..(round + 1) * 23));
    }
}

#[test]
fn a_partition_keeps_its_position_while_it_is_not_listed() {
    let (directory, db) = (tempfile::tempdir().unwrap(), db());
    for input in [Input::of(2, 0..4), Input::of(1, [0, 2]), Input::of(2, 0..6)] {
        complete(copy(stored_in(&directory), input.source(), db));
    }
    assert_eq!(db.rows(), all(0..6));
}

/// The tuples of the two attempts at a transaction, between which the input grows.
fn attempts_with(choose: fn(Numbers) -> Numbers) -> [Vec<u32>; 2] {
    let (t, input, db) = (topology(), Input::new(3), db());
    db.down_if(|call| {
        let is_first = *call == Call::Prepare(1, 0);
        is_first.then(|| input.send(10..20)).is_some()
    });
    input.send(0..10);
    let mut run = start(copy(t, choose(input.source()), db));
    input.end();
    run.finish().unwrap();
    assert_eq!(db.rows(), all(0..20));
    let attempts = db.attempts();
    [0, 1].map(|attempt| attempts[&(1, attempt)].clone())
}

#[test]
fn a_transactional_replay_reads_what_it_read_before_from_every_partition() {
    let [first, second] = attempts_with(|source| source);
    assert_eq!(first, second);
}

#[test]
fn an_opaque_replay_reads_what_there_is_by_then() {
    let has_new = attempts_with(Numbers::opaque).map(|tuples| tuples.last() >= Some(&10));
    assert_eq!(has_new, [false, true]);
}

#[test]
fn nothing_is_read_for_a_transaction_until_the_source_is_ready() {
    let (db, allowed) = (db(), shared::<Counter>());
    let source = numbers(0..9).batches_of(3);
    let source = source.ready_if(|transaction| transaction.id <= allowed.get());
    let run = start(copy(topology(), source, db));
    for batches in 0..=3 {
        run.advance(SECOND);
        assert_eq!(db.rows(), all(0..3 * batches));
        allowed.bump();
    }
}

#[test]
fn commit_is_told_at_the_decision_and_success_only_after_the_sinks() {
    let (t, input, db, gate) = (topology(), Input::of(1, 0..4), db(), shared::<Gate>());
    db.on(|call| match call {
        Call::Prepare(1, 0) => retry_if(true),
        Call::Commit(_) => gate.retry_while_shut(),
        _ => Ok(()),
    });
    let mut run = start(copy(t, input.source().batches_of(2), db));
    run.advance(10 * SECOND);
    assert_eq!(input.notices.take(), [Notice::Commit(1)]);
    gate.open();
    run.finish().unwrap();
    let rest = [
        Notice::Committed(0, 2),
        Notice::Success(1),
        Notice::Commit(2),
        Notice::Committed(0, 4),
        Notice::Success(2),
    ];
    assert_eq!(input.notices.take(), rest);
}

#[test]
fn a_source_with_several_tasks_hears_of_a_transaction_once() {
    let input = Input::of(2, 0..4);
    complete(copy(topology(), input.source(), db()));
    let notices = [
        Notice::Commit(1),
        Notice::Committed(0, 2),
        Notice::Committed(1, 2),
        Notice::Success(1),
    ];
    assert_eq!(input.notices.take(), notices);
}

#[test]
fn success_that_a_crash_cut_off_is_told_by_the_next_run() {
    let (directory, input, db) = (tempfile::tempdir().unwrap(), Input::new(1), db());
    input.send(0..4);
    db.down_if(|call| matches!(call, Call::Commit(_)));
    kill(start(copy(stored_in(&directory), input.source(), db)));
    assert_eq!(input.notices.take(), [Notice::Commit(1)]);
    let run = start(copy(stored_in(&directory), input.source(), db));
    assert_eq!(input.notices.take(), []);
    db.down_if(|_| false);
    run.advance(SECOND);
    let notices = [Notice::Committed(0, 4), Notice::Success(1)];
    assert_eq!(
        (db.rows(), input.notices.take()),
        (all(0..4), notices.into())
    );
    kill(run);
}

#[test]
fn a_read_that_fails_is_made_again_without_its_records() {
    let (db, reads) = (db(), Counter::default());
    let source = numbers(0..9).batches_of(3).before_read(move |_, records| {
        match reads.bump() {
            2 => records.push(99),
            4 => panic!("boom"),
            _ => return Ok(()),
        }
        retry_if(true)
    });
    assert_eq!(stats(&complete(copy(topology(), source, db))).rollbacks, 0);
    assert_eq!(db.rows(), all(0..9));
}

#[test]
fn a_record_that_a_source_rejects_is_one_letter_however_often_it_is_replayed() {
    let db = db();
    db.down_once(Call::Prepare(2, 0));
    let source = numbers(0..9).batches_of(3).before_read(|_, records| {
        if records.transaction().unwrap().id == 2 {
            records.reject(&"garbage", "not a number");
        }
        Ok(())
    });
    let mut run = start(copy(topology(), source, db));
    run.finish().unwrap();
    assert_eq!(rejected(&run), ["garbage"]);
    assert_eq!(db.rows(), all(0..9));
}

#[test]
fn two_sources_share_transactions_and_an_idle_one_holds_up_nothing() {
    let (t, db, idle) = (topology(), db(), Input::new(1));
    db.down_once(Call::Prepare(2, 0));
    let busy = t.source("busy", numbers(0..9).batches_of(3));
    let late = t.source("idle", idle.source());
    t.sink("db", db).input(busy.global()).input(late.global());
    let mut run = start(t);
    assert_eq!(db.rows(), all(0..9));
    idle.send(9..12);
    idle.end();
    run.finish().unwrap();
    assert_eq!(db.rows(), all(0..12));
}

/// Each plan goes on from the last, and is one longer than the one made before it.
#[derive(Default)]
struct Growing {
    end: Counter,
    is_opaque: AtomicBool,
    is_held: AtomicBool,
    plans: Counter,
    commits: Log<u64>,
    successes: Log<(u64, Range<u32>)>,
}

fn growing(end: u64) -> &'static Growing {
    let source: &Growing = shared();
    source.end.raise_to(end);
    source
}

impl BatchSource for &'static Growing {
    type Out = u32;
    type Plan = Range<u32>;

    fn plan(
        &self,
        _: Transaction,
        last: Option<&Range<u32>>,
    ) -> Result<Option<Range<u32>>, Failure> {
        let (start, end) = (last.map_or(0, |last| last.end), self.end.get() as u32);
        Ok((start < end).then(|| start..end.min(start + self.plans.bump() as u32)))
    }

    fn emit(&self, _: Transaction, plan: &Range<u32>, out: &mut Records<u32>) -> Outcome {
        plan.clone().for_each(|n| out.push(n));
        Ok(())
    }

    fn is_ready(&self, _: Transaction) -> bool {
        !self.is_held.load(SeqCst)
    }

    fn replays_exactly(&self) -> bool {
        !self.is_opaque.load(SeqCst)
    }

    fn commit(&self, id: u64) {
        self.commits.push(id);
    }

    fn success(&self, id: u64, plan: Range<u32>) {
        self.successes.push((id, plan));
    }
}

#[test]
fn a_replayed_batch_keeps_its_plan_unless_its_source_is_opaque() {
    for (is_opaque, plans) in [(false, [0..1, 1..3, 3..6]), (true, [0..1, 1..4, 4..6])] {
        let (t, source, db) = (topology(), growing(6), db());
        t.transactions_in_flight(1);
        source.is_opaque.store(is_opaque, SeqCst);
        db.down_once(Call::Prepare(2, 0));
        complete(copy(t, Batches::new(source), db));
        assert_eq!(
            db.commits(),
            Vec::from_iter((1..).zip(plans.clone().map(all)))
        );
        assert_eq!(source.commits.take(), [1, 2, 3]);
        assert_eq!(source.successes.take(), Vec::from_iter((1..).zip(plans)));
    }
}

#[test]
fn the_last_plan_passes_to_the_next_run_which_waits_until_the_source_is_ready() {
    let (directory, db) = (tempfile::tempdir().unwrap(), db());
    complete(copy(stored_in(&directory), Batches::new(growing(3)), db));
    let source = growing(4);
    source.is_held.store(true, SeqCst);
    let mut run = start(copy(stored_in(&directory), Batches::new(source), db));
    run.advance(SECOND);
    assert_eq!(source.successes.take(), [(2, 1..3)]);
    assert_eq!(db.rows(), all(0..3));
    source.is_held.store(false, SeqCst);
    run.finish().unwrap();
    assert_eq!(db.rows(), all(0..4));
}
