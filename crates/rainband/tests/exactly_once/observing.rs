//! Committed state as queries see it, and the attempts at transactions as an operator does.

use std::path::Path;

use rainband::operate::AttemptStep;
use rainband::testing::TestRun;
use rainband::{PerKey, Queryable};
use rainband_rig::wait_until;
use serde_json::json;

use crate::kit::*;
use crate::support::*;

fn all_of(sums: &Queryable<u32, u32>) -> Vec<(u32, u32)> {
    (0..KEYS)
        .filter_map(|key| Some((key, sums.get(&key)?)))
        .collect()
}

fn read_all(run: &TestRun) -> Vec<(u32, u32)> {
    let read = |key| run.read_state("sums", &json!(key)).unwrap().value;
    (0..KEYS)
        .filter_map(|key| Some((key, read(key)?.as_u64()? as u32)))
        .collect()
}

fn adder() -> FnBolt<u32, (u32, u32), PerKey<u32, u32>> {
    let add = |n, sum: &mut PerKey<u32, u32>| {
        *sum.value() += n;
        Ok(())
    };
    keeper(add, u32::clone)
}

#[test]
fn a_query_never_sees_what_is_rolled_back_and_each_attempt_is_listed() {
    let (t, input, db) = (topology(), Input::new(1), db());
    let numbers = *t.source("numbers", input.source());
    let sums = by_key(numbers)
        .then("sums", adder())
        .parallelism(3)
        .queryable();
    numbers.global().sink("db", db);
    let run = start(t);
    input.send(0..20);
    run.advance(SECOND);
    assert_eq!(all_of(&sums), sums_of(0..20));

    db.down_if(|call| matches!(call, Call::Prepare(..)));
    input.send(20..40);
    run.advance(SECOND);
    assert!(stats(&run.summary()).rollbacks > 1);
    assert_eq!(
        (all_of(&sums), read_all(&run)),
        (sums_of(0..20), sums_of(0..20))
    );
    let trouble = run
        .observer()
        .look()
        .transactions
        .unwrap()
        .rolled_back
        .unwrap();
    assert_eq!(trouble.component.as_deref(), Some("db"));

    // What is decided is committed state, though its sink has not got it yet.
    db.down_if(|call| matches!(call, Call::Commit(_)));
    run.advance(20 * SECOND);
    let attempts = || run.observer().look().transactions.unwrap().attempts;
    assert!(
        attempts()
            .iter()
            .any(|it| it.step == AttemptStep::Applying && it.retries > 0)
    );
    assert_ne!(all_of(&sums), sums_of(0..20));
    db.down_if(|_| false);
    run.advance(60 * SECOND);
    assert_eq!(all_of(&sums), sums_of(0..40));

    let failed = attempts()
        .into_iter()
        .rfind(|it| it.step == AttemptStep::RolledBack)
        .unwrap();
    let own = Vec::from_iter(
        attempts()
            .into_iter()
            .filter(|it| it.id == failed.id)
            .map(|it| (it.attempt, it.step)),
    );
    let rolled_back = (0..own[0].0)
        .rev()
        .map(|attempt| (attempt, AttemptStep::RolledBack));
    assert_eq!(
        own,
        Vec::from_iter(
            [(own[0].0, AttemptStep::Committed)]
                .into_iter()
                .chain(rolled_back)
        )
    );
    assert_says(&failed.trouble.unwrap().to_string(), &["`db`", "down"]);
    assert_eq!(attempts().iter().map(|it| it.records).sum::<u64>(), 40);
}

#[test]
fn a_copy_is_loaded_from_the_store_at_any_parallelism_and_follows_each_commit() {
    let (directory, input) = (tempfile::tempdir().unwrap(), Input::new(2));
    let start_with = |directory: &Path, tasks, is_pinned: bool| {
        let t = stored_in(directory);
        let sums = by_key(*t.source("numbers", input.source()))
            .then("sums", adder())
            .parallelism(tasks);
        let sums = is_pinned.then(|| sums.queryable());
        (start(t), sums)
    };
    let mut sent = 0;
    for (tasks, is_pinned) in [(1, false), (3, true), (2, false), (2, true)] {
        let (run, sums) = start_with(directory.path(), tasks, is_pinned);
        for _ in 0..3 {
            assert_eq!(
                sums.as_ref().map_or_else(|| read_all(&run), all_of),
                sums_of(0..sent)
            );
            input.send(sent..sent + 5);
            sent += 5;
            run.advance(SECOND);
        }
        let read = run.read_state("sums", &json!(0)).unwrap();
        assert_eq!(read.transaction, Some(stats(&run.summary()).last));
        kill(run);
    }
}

#[test]
fn state_that_is_discarded_is_not_served() {
    let directory = tempfile::tempdir().unwrap();
    let t = stored_in(directory.path());
    by_key(*t.source("numbers", numbers(0..9))).count("sums");
    complete(t);
    let t = stored_in(directory.path());
    t.discard_state("numbers").discard_state("sums");
    let numbers = *t.source("others", Input::new(1).source());
    let names = by_key(numbers).then(
        "sums",
        keeper(|_, _: &mut PerKey<u32, String>| Ok(()), String::clone),
    );
    let names = names.queryable::<u32, String>();
    let _run = start(t);
    assert_eq!(names.get(&0), None);
}

#[test]
fn a_copy_that_is_made_beside_commits_misses_none_of_their_patches_and_removals() {
    let (directory, input) = (tempfile::tempdir().unwrap(), Input::new(1));
    let t = stored_in(directory.path());
    let numbers = *t.source("numbers", input.source());
    let names = Vec::from_iter((0..10).map(|number| format!("lists {number}")));
    for name in &names {
        let renew = |n: u32, list: &mut PerKey<u32, rainband::List<u32>>| {
            if n.is_multiple_of(101) {
                list.remove();
            }
            list.value().push(n);
            Ok(())
        };
        by_key(numbers).then(name, keeper(renew, |list| list.len()));
    }
    let run = t.start().unwrap();
    let read = |name: &str| {
        json!(Vec::from_iter(
            (0..KEYS).map(|key| run.read_state(name, &json!(key)).unwrap().value)
        ))
    };
    for (round, name) in (0..).zip(&names) {
        for part in 0..10 {
            input.send(1000 * round + 100 * part..1000 * round + 100 * (part + 1));
            std::thread::sleep(2 * MILLISECOND);
        }
        read(name);
    }

    let expected = json!(Vec::from_iter((0..KEYS).map(|key| {
        let own = Vec::from_iter((0..10_000).filter(|n| n % KEYS == key));
        own[own.iter().rposition(|n| n % 101 == 0).unwrap()..].to_vec()
    })));
    wait_until(|| names.iter().all(|name| read(name) == expected));
}
