//! Operators on tuples and on batches, against models of what each transaction should give.

use std::collections::{BTreeMap, BTreeSet};

use rainband::{Grouped, Stream};

use crate::rig::*;
use crate::support::*;

/// Runs `add` on one source. Returns the input of each transaction, and its results.
#[expect(clippy::type_complexity, reason = "the line above says it")]
fn run_batches(
    rng: &mut Rng,
    add: &dyn for<'t> Fn(Stream<'t, Event>, usize) -> Stream<'t, (u8, String)>,
) -> (BTreeMap<u64, Vec<Event>>, Vec<(u64, (u8, String))>) {
    let case = Case::new(rng, Plan::BATCHES);
    let (inputs, results) = (case.table(), case.table());
    case.run(&|build| {
        inputs.fill("inputs", build.events[0]);
        results.fill("results", add(build.events[0], build.tasks()));
    });
    assert_same(inputs.rows(), case.events.to_vec());
    (inputs.batches(), results.dated_rows())
}

/// The facts of each group of each batch.
fn per_batch(
    batches: &BTreeMap<u64, Vec<Event>>,
    group: impl Fn(&Event) -> u8,
) -> Vec<(u64, (u8, String))> {
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for (id, events) in batches {
        for event in events {
            parts.entry((*id, group(event))).or_default().push(*event);
        }
    }
    let row = |((id, group), events): (_, Vec<_>)| (id, (group, facts(&events, Order::Any)));
    parts.into_iter().map(row).collect()
}

/// Each event goes to the task with the number of its id, modulo 3.
fn dealt(events: Stream<'_, Event>) -> Grouped<'_, Event> {
    events.custom(|event, tasks, chosen| chosen.push(event.id as usize % tasks))
}

fn keyless(results: Stream<'_, String>) -> Stream<'_, (u8, String)> {
    results.map("keyless", |facts| (0, facts.clone()))
}

#[test]
fn operators_on_single_tuples_match_an_iterator() {
    for_seeds(8, |rng| {
        let case = Case::new(
            rng,
            Plan {
                sources: 2,
                ..Plan::BATCHES
            },
        );
        let (kept, firsts, seen) = (case.table(), case.table(), shared::<Log<u32>>());
        case.run(&|build| {
            let both = build.events[0].merge("both", [build.events[1]]);
            let events = both
                .parallelism(build.tasks())
                .peek("peek", |event| seen.push(event.id))
                .shuffle()
                .filter("op", |event| event.value > 0)
                .parallelism(build.tasks())
                .flat_map("copies", |event, out| {
                    (0..event.value).for_each(|_| out.emit(*event))
                });
            kept.fill("kept", events);
            let by_value = both.fields_with(|event| (event.key, event.value));
            firsts.fill(
                "firsts",
                by_value.distinct("distinct").parallelism(build.tasks()),
            );
        });

        let copies = |event: &Event| vec![*event; event.value.max(0) as usize];
        assert_same(kept.rows(), case.events.iter().flat_map(copies));
        assert_same(
            BTreeSet::from_iter(seen.take()),
            case.events.iter().map(|event| event.id),
        );
        let pair = |event: &Event| (event.key, event.value);
        let pairs = BTreeSet::from_iter(case.events.iter().map(pair));
        assert_same(firsts.rows().iter().map(pair), pairs);
    });
}

#[test]
fn a_keyed_aggregate_gives_each_key_of_each_batch() {
    for_seeds(12, |rng| {
        let kind = rng.u8(..3);
        let (batches, results) = run_batches(rng, &|events, tasks| {
            let results = match kind {
                0 => keyed(events).aggregate("op", combining(Order::Any)),
                1 => keyed(events).aggregate("op", reducing(Order::Any)),
                _ => keyed(events).fold_batch(
                    "op",
                    |all: &mut Vec<Event>, event, _| all.push(*event),
                    |key, all, out| out.emit((*key, facts(&all, Order::Any))),
                ),
            };
            results.parallelism(tasks)
        });
        assert_same(results, per_batch(&batches, |event| event.key));
    });
}

#[test]
fn a_whole_batch_gives_one_result() {
    for_seeds(12, |rng| {
        let kind = rng.u8(..3);
        let (batches, results) = run_batches(rng, &|events, tasks| {
            keyless(match kind {
                0 => events.aggregate("op", combining(Order::Any)),
                1 => events.aggregate("op", reducing(Order::Any)),
                _ => {
                    let whole = events.batch_global();
                    whole
                        .partition_aggregate("op", reducing(Order::Any))
                        .parallelism(tasks)
                }
            })
        });
        assert_same(results, per_batch(&batches, |_| 0));
    });
}

#[test]
fn a_partition_is_one_tasks_part_of_a_batch() {
    for_seeds(8, |rng| {
        let folds = rng.bool();
        let (batches, results) = run_batches(rng, &|events, _| {
            let parts = match folds {
                true => dealt(events).fold_partition(
                    "op",
                    |all: &mut Vec<Event>, event, _| all.push(*event),
                    |all, out| out.emit(facts(&all, Order::Any)),
                ),
                false => dealt(events).partition_aggregate("op", reducing(Order::Any)),
            };
            keyless(parts.parallelism(3))
        });
        let parts = per_batch(&batches, |event| (event.id % 3) as u8);
        assert_same(
            results,
            parts.into_iter().map(|(id, (_, facts))| (id, (0, facts))),
        );
    });
}

#[test]
fn a_keyed_partition_aggregate_gives_each_senders_keys() {
    for_seeds(6, |rng| {
        let (batches, results) = run_batches(rng, &|events, _| {
            let events = dealt(events).map("dealt", Event::clone).parallelism(3);
            keyed(events).partition_aggregate("op", reducing(Order::Any))
        });
        let parts = per_batch(&batches, |event| event.key * 3 + (event.id % 3) as u8);
        let parts = parts
            .into_iter()
            .map(|(id, (part, facts))| (id, (part / 3, facts)));
        assert_same(results, parts);
    });
}

#[test]
fn one_senders_order_shows_in_the_aggregate() {
    for_seeds(6, |rng| {
        let (case, combines) = (Case::new(rng, Plan::BATCHES), rng.bool());
        let (inputs, results) = (case.table(), case.table());
        case.run(&|build| {
            let events = build.events[0]
                .global()
                .map("in-line", Event::clone)
                .parallelism(1);
            inputs.fill("inputs", events);
            let aggregates = match combines {
                true => keyed(events).aggregate("op", combining(Order::Known)),
                false => keyed(events).aggregate("op", reducing(Order::Known)),
            };
            results.fill("results", aggregates.parallelism(build.tasks()));
        });
        let expected = inputs.batches().into_iter().flat_map(|(id, events)| {
            let row = move |(key, events): (_, Vec<_>)| (id, (key, facts(&events, Order::Known)));
            groups(&events).into_iter().map(row)
        });
        assert_same(results.dated_rows(), expected);
    });
}

#[test]
fn a_persistent_aggregate_gives_each_changed_key_over_all_batches() {
    for_seeds(12, |rng| {
        let combines = rng.bool();
        let (batches, results) = run_batches(rng, &|events, tasks| match combines {
            true => {
                let all = combining(Order::Any);
                *keyed(events)
                    .persistent_aggregate("op", all)
                    .parallelism(tasks)
            }
            false => {
                let all = reducing(Order::Any);
                *keyed(events)
                    .persistent_aggregate("op", all)
                    .parallelism(tasks)
            }
        });
        let (mut so_far, mut expected) = (Vec::new(), Vec::new());
        for (id, events) in batches {
            so_far.extend(&events);
            for key in groups(&events).into_keys() {
                expected.push((id, (key, facts(&groups(&so_far)[&key], Order::Any))));
            }
        }
        assert_same(results, expected);
    });
}
