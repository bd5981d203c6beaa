//! A query in transaction N sees the persistent aggregate after N - 1.

use rainband::aggregate::count;

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

#[test]
fn a_query_sees_exactly_the_state_after_the_transaction_before() {
    for_seeds(24, |rng| {
        let case = Case::new(
            rng,
            Plan {
                sources: 2,
                ..Plan::BATCHES
            },
        );
        let (is_added_later, asks_itself) = (rng.u8(..3) == 0, rng.u8(..3) == 0);
        let asker = usize::from(!asks_itself);
        let (updates, answers) = (case.table(), case.table());
        case.run(&|build| {
            updates.fill("updates", build.events[0]);
            let all = keyed(build.events[0]).persistent_aggregate("op", reducing(Order::Any));
            let all = all.parallelism(build.tasks());
            if build.is_last || !is_added_later {
                let found = keyed(build.events[asker]).query("query", &all);
                answers.fill("answers", found.parallelism(build.tasks()));
            }
        });

        let (updates, answers) = (updates.dated_rows(), answers.dated_rows());
        for (id, (question, answer)) in &answers {
            let known = updates
                .iter()
                .filter(|(at, e)| at < id && e.key == question.key);
            let known = Vec::from_iter(known.map(|(_, event)| *event));
            let expected = (!known.is_empty()).then(|| facts(&known, Order::Any));
            assert_eq!(*answer, expected, "{question:?} in transaction {id}");
        }
        if !is_added_later {
            let questions = case.events.iter().filter(|event| event.side == asker);
            assert_same(answers.iter().map(|(_, (question, _))| question), questions);
        }
    });
}

/// Counts by `n % KEYS`, with a query if there are `questions`.
fn counting(
    t: &rainband::Topology,
    updates: &'static Input,
    questions: Option<&'static Input>,
    tasks: usize,
) -> Option<rainband::Collected<(u32, Option<u64>)>> {
    let counts = by_key(timed(t, updates.source(), lag(0))).persistent_aggregate("counts", count());
    let counts = counts.parallelism(tasks);
    let questions = by_key(timed_as("questions", t, questions?.source(), lag(0)));
    Some(
        questions
            .query("query", &counts)
            .parallelism(tasks + 1)
            .collect("answers"),
    )
}

#[test]
fn a_query_that_a_new_build_adds_sees_all_that_is_stored() {
    let (directory, updates) = (tempfile::tempdir().unwrap(), Input::of(1, 0..20));
    let t = stored_in(&directory);
    counting(&t, updates, None, 3);
    complete(t);

    for tasks in [1, 4] {
        let copy = copy_of(directory.path());
        let (t, questions) = (stored_in(&copy), Input::of(1, [0, 3, 4]));
        let answers = counting(&t, updates, Some(questions), tasks).unwrap();
        complete(t);
        assert_same(answers.take(), [(0, Some(3)), (3, Some(3)), (4, Some(2))]);
    }
}

#[test]
fn a_query_waits_for_the_decision_and_sees_nothing_that_is_rolled_back() {
    let (t, db, gate, seen) = (topology(), db(), shared::<Gate>(), shared::<Log<_>>());
    db.on(|call| match call {
        Call::Prepare(2, _) => gate.retry_while_shut(),
        _ => Ok(()),
    });
    let numbers = timed(&t, numbers(0..4).batches_of(1), lag(0));
    numbers.sink("db", db);
    let counts = numbers
        .fields_with(|_| 0_u32)
        .persistent_aggregate("counts", count());
    let answers = numbers.fields_with(|_| 0).query("query", &counts);
    answers.for_each("seen", |answer| {
        seen.push(*answer);
        Ok(())
    });

    let mut run = start(t);
    run.advance(5 * SECOND);
    assert!(stats(&run.summary()).rollbacks > 1);
    let seen = || std::collections::BTreeSet::from_iter(seen.take());
    let early = seen();
    assert!(
        early.is_subset(&[(0, None), (1, Some(1))].into()),
        "{early:?}"
    );
    gate.open();
    run.finish().unwrap();
    assert_same(
        &early | &seen(),
        [(0, None), (1, Some(1)), (2, Some(2)), (3, Some(3))],
    );
}
