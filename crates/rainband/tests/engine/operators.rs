//! The stream operators, and keyed state.

use std::collections::BTreeMap;

use rainband::testing::{BoltTest, Feed};
use rainband::{PerKey, Text};

use crate::support::*;

#[test]
fn map_filter_and_flat_map_keep_the_order() {
    let t = topology();
    let results = t
        .spout("in", Feed::of(1..=5).spout())
        .filter("odd", |n| n % 2 == 1)
        .map("square", |n| n * n)
        .flat_map("digits", |n: &u32, out| {
            n.to_string().chars().for_each(|digit| out.emit(digit));
        })
        .collect("out");
    run(t);
    assert_eq!(results.take(), ['1', '9', '2', '5']);
}

#[test]
fn an_operator_follows_its_input_and_a_keyed_one_has_a_task_for_each_thread() {
    let t = topology();
    let numbers = t.threads(5).spout("in", Feed::of([1]).spout());
    let mapped = numbers.parallelism(3).map("map", |&n: &u32| n);
    mapped.key_by(|n| n).count("count");
    let summary = run(t);
    assert_eq!(["map", "count"].map(|c| summary[c].tasks.len()), [3, 5]);
}

#[test]
fn count_and_total_agree_with_a_plain_loop_at_any_parallelism() {
    let mut rng = fastrand::Rng::with_seed(1);
    // Skewed, and on both sides of the length up to which a `Text` is inline.
    let mut word = |_| {
        let n = (rng.f64().powi(4) * 5000.0) as usize;
        Text::from(format!("{n:0width$}", width = n % 50))
    };
    let words = Vec::from_iter((0..20_000).map(&mut word));
    let (mut totals, mut running) = (BTreeMap::<Text, u64>::new(), Vec::new());
    for word in &words {
        let count = totals.entry(word.clone()).or_default();
        *count += 1;
        running.push((word.clone(), *count));
    }
    let (totals, running) = (sorted(totals), sorted(running));
    for tasks in [1, 3, 64] {
        let t = topology();
        let input = t.spout("in", Feed::of(words.clone()).spout());
        let input = input.parallelism(2);
        let counts = input.key_by(|w| w).count("count").parallelism(tasks);
        let total = input.key_by(|w| w).total("total").parallelism(tasks);
        let (counts, total) = (counts.collect("counts"), total.collect("totals"));
        run(t);
        assert!(sorted(counts.take()) == running, "{tasks} tasks");
        assert!(sorted(total.take()) == totals, "{tasks} tasks");
    }
}

#[test]
fn two_inputs_with_the_same_key_meet_in_one_state() {
    let t = topology();
    let pairs = || Feed::of((0..100).map(|n| (n, 99 - n))).spout();
    let seen = bolt_with(|hook: Hook<(u32, u32)>, seen: &mut PerKey<u32, ()>, out| {
        if matches!(hook, Hook::Execute(_)) && seen.set(()).is_some() {
            out.emit(*seen.key());
        }
        Ok(())
    });
    let matched = t
        .bolt("join", seen)
        .parallelism(4)
        .input(t.spout("left", pairs()).fields(|pair| &pair.0))
        .input(t.spout("right", pairs()).fields_with(|pair| pair.1))
        .collect("out");
    run(t);
    assert_eq!(sorted(matched.take()), sorted(0..100));
}

#[test]
fn keyed_state_behaves_as_a_map_under_random_changes() {
    let mut rng = fastrand::Rng::with_seed(2);
    let steps = Vec::from_iter((0..30_000).map(|_| (rng.u32(..700), rng.u32(..3000))));
    let mut model = BTreeMap::<u32, u32>::new();
    let expected = steps.iter().map(|&(key, step)| {
        match step {
            0 => model.clear(),
            1..5 => model.retain(|_, value| *value % 3 > 0),
            5..1000 => drop(model.remove(&key)),
            1000..2000 => drop(model.insert(key, step)),
            _ => *model.entry(key).or_default() += 1,
        }
        (key, model.get(&key).copied(), model.len())
    });
    let expected = Vec::from_iter(expected);

    let t = topology();
    let steps = t.threads(1).spout("in", Feed::of(steps).spout());
    let keyed = steps.key_by(|(key, _)| key);
    let seen = keyed.stateful("map", |&(_, step), state: &mut PerKey<u32, u32>, out| {
        match step {
            0 => drop(state.drain()),
            1..5 => state.retain(|_, value| *value % 3 > 0),
            5..1000 => drop(state.remove()),
            1000..2000 => drop(state.set(step)),
            _ => *state.value() += 1,
        }
        out.emit((*state.key(), state.get().copied(), state.len()));
        Ok(())
    });
    let seen = seen.collect("out");
    run(t);
    assert!(seen.take() == expected);
}

#[test]
fn keys_with_one_hash_keep_their_own_values() {
    // The hash sees only the leaves, so it cannot tell where one list ends and the next begins.
    let keys = Vec::from_iter((0..=200).map(|n| (vec![0u8; n], vec![0u8; 200 - n])));
    assert_eq!(rainband::key_hash(&keys[0]), rainband::key_hash(&keys[1]));
    let t = topology();
    let input = t.spout("in", Feed::of([&keys[..]; 3].concat()).spout());
    let totals = input.key_by(|key| key).total("total").collect("out");
    run(t);
    assert!(sorted(totals.take()) == sorted(keys.into_iter().map(|key| (key, 3))));
}

#[test]
fn a_tick_sees_every_key_but_has_no_current_one() {
    let mut test = BoltTest::with(|input| {
        let windowed = bolt_with(|hook, counts: &mut PerKey<char, u32>, out| {
            match hook {
                Hook::Tick if !counts.is_empty() => counts.drain().for_each(|c| out.emit(c)),
                Hook::Execute(_) | Hook::Tick => *counts.value() += 1,
                _ => {}
            }
            Ok(())
        });
        let windowed = input.topology().bolt("window", windowed);
        *windowed.tick_every(SECOND).input(input.fields(|c| c))
    });
    for letter in "abab".chars() {
        test.send(letter);
    }
    test.advance(2 * SECOND);
    assert_eq!(sorted(test.emitted()), [('a', 2), ('b', 2)]);
    let cause = "in tick: panicked: keyed state has a current key only in `execute` and `timer`";
    assert_eq!(causes(&test), [cause]);
}
