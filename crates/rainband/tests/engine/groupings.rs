//! Which task gets a tuple, and in what order.

use std::collections::{BTreeMap, BTreeSet};

use rainband::testing::Feed;
use rainband::{Grouped, Stream, StreamId};
use rainband_rig::wait_until;

use crate::support::*;

const DEFAULT: StreamId<u32> = StreamId::DEFAULT;

/// What each task gets. The clock stands still, so that none of them seems to lag.
fn deal<K>(
    input: impl IntoIterator<Item = u32>,
    tasks: usize,
    group: impl FnOnce(Stream<'_, u32>) -> Grouped<'_, u32, K>,
) -> Vec<Vec<u32>> {
    let (t, feed) = (topology(), Feed::of(input));
    let grouped = group(*t.spout("in", feed.spout()));
    let stamped = grouped.then("bolt", stamp()).parallelism(tasks);
    let stamped = stamped.collect("out");
    let summary = start(t).finish().unwrap();
    assert_eq!((feed.failed().len(), summary.dead_letters()), (0, 0));
    let mut dealt = vec![Vec::new(); tasks];
    for (task, n) in stamped.take() {
        dealt[task].push(n);
    }
    dealt
}

fn sizes(dealt: &[Vec<u32>]) -> Vec<usize> {
    dealt.iter().map(Vec::len).collect()
}

/// The tasks that each key went to.
fn homes(dealt: &[Vec<u32>], key: impl Fn(u32) -> u32) -> BTreeMap<u32, BTreeSet<usize>> {
    let mut homes = BTreeMap::<_, BTreeSet<_>>::new();
    for (task, tuples) in dealt.iter().enumerate() {
        for &n in tuples {
            homes.entry(key(n)).or_default().insert(task);
        }
    }
    homes
}

#[test]
fn shuffles_deal_each_tuple_once_and_evenly() {
    for dealt in [
        deal(0..3000, 3, |s| s.shuffle()),
        deal(0..3000, 3, |s| s.local_or_shuffle()),
        deal(0..3000, 3, |s| s.none()),
    ] {
        assert_eq!(sizes(&dealt), [1000; 3]);
        assert_eq!(sorted(dealt.concat()), sorted(0..3000));
    }
}

#[test]
fn a_shuffle_is_even_when_tuples_come_one_at_a_time() {
    let (t, feed) = (topology(), Feed::new());
    let numbers = t.spout("in", feed.spout());
    numbers.shuffle().then("bolt", stamp()).parallelism(4);
    let run = start(t);
    for n in 0..12 {
        feed.send([n]);
        run.settle();
    }
    let tasks = &run.summary()["bolt"].tasks;
    assert_eq!(Vec::from_iter(tasks.iter().map(|t| t.executed)), [3; 4]);
}

#[test]
fn none_keeps_a_sender_to_one_reader_if_the_numbers_divide() {
    let t = topology();
    let own_index = spout(|call, out| {
        out.emit(out.task_id().index());
        more_if(call < 99)
    });
    let senders = t.spout("in", own_index).parallelism(4);
    let pairs = senders.none().then("bolt", stamp()).collect("out");
    run(t);
    let pairs = BTreeSet::from_iter(pairs.take());
    assert_eq!(pairs, [(0, 0), (0, 2), (1, 1), (1, 3)].into());
}

#[test]
fn fields_send_equal_keys_to_one_task_and_use_all_tasks() {
    let borrowed = deal((0..3000).map(|n| n % 300), 7, |s| s.fields(|n| n));
    let computed = deal(0..3000, 7, |s| s.fields_with(|n| n % 300));
    let of_keys = homes(&borrowed, |n| n);
    assert_eq!(of_keys, homes(&computed, |n| n % 300));
    assert!(of_keys.values().all(|tasks| tasks.len() == 1));
    assert!(sizes(&borrowed).iter().all(|&size| size > 200));
    assert_eq!(sorted(computed.concat()), sorted(0..3000));
}

#[test]
fn partial_key_splits_a_hot_key_evenly_over_two_tasks() {
    let dealt = deal([7; 1000], 5, |s| s.partial_key(|n| n));
    assert_eq!(sorted(sizes(&dealt)), [0, 0, 0, 500, 500]);
}

#[test]
fn partial_key_never_uses_more_than_two_tasks_for_a_key() {
    let dealt = deal((0..3000).map(|n| n % 100), 5, |s| s.partial_key(|n| n));
    assert!(homes(&dealt, |n| n).values().all(|tasks| tasks.len() <= 2));
    assert_eq!(dealt.concat().len(), 3000);
}

#[test]
fn all_gives_every_task_every_tuple() {
    assert_eq!(deal(0..500, 3, |s| s.all()), vec![sorted(0..500); 3]);
}

#[test]
fn global_gives_the_first_task_every_tuple() {
    assert_eq!(sizes(&deal(0..500, 3, |s| s.global())), [500, 0, 0]);
}

#[test]
fn direct_gives_a_tuple_to_the_task_that_the_sender_names() {
    let dealt = deal(0..6, 3, |numbers| {
        let addressed = numbers.flat_map::<u32>("address", |&n, out| {
            let task = out.tasks_of("bolt")[n as usize / 2];
            out.emit_to(DEFAULT.direct(task), n);
        });
        addressed.direct()
    });
    assert_eq!(dealt, [[0, 1], [2, 3], [4, 5]]);
}

#[test]
fn custom_gives_a_tuple_to_any_number_of_tasks() {
    let dealt = deal(0..4, 3, |numbers| {
        numbers.custom(|&n, tasks, chosen| chosen.extend(tasks - n as usize..tasks))
    });
    assert_eq!(dealt, [vec![3], vec![2, 3], vec![1, 2, 3]]);
}

/// The cause for which the second of three tuples is rejected, while the others arrive.
fn misplace<K>(group: impl FnOnce(Stream<'_, u32>) -> Grouped<'_, u32, K>) -> String {
    let (t, feed) = (topology(), Feed::of([1, 2, 3]));
    let grouped = group(*t.spout("in", feed.spout()));
    let arrived = grouped.then("bolt", stamp()).collect("out");
    let mut run = start(t);
    run.finish().unwrap();
    assert_eq!(sorted(arrived.take().iter().map(|&(_, n)| n)), [1, 3]);
    assert_eq!(sorted(feed.acked()), [1, 2, 3]);
    let [letter] = run.dead_letters().try_into().unwrap();
    assert_eq!(letter.content, 2);
    letter.cause
}

#[test]
fn a_tuple_whose_key_function_panics_is_rejected() {
    let cause = misplace(|s| s.fields_with(|&n| assert!(n != 2, "no key")));
    assert_eq!(cause, "its key function panicked: no key");
}

#[test]
fn a_tuple_for_a_task_that_does_not_exist_is_rejected() {
    let cause = misplace(|s| s.custom(|&n, _, chosen| chosen.push(if n == 2 { 9 } else { 0 })));
    assert_eq!(cause, "its custom grouping chose task 9 of 2");
}

#[test]
fn a_direct_tuple_without_the_right_address_is_rejected() {
    for (stranger, problem) in [(None, "names no task"), (Some("in"), "not read directly")] {
        let cause = misplace(|numbers| {
            let addressed = numbers.flat_map("address", move |&n, out| {
                match if n == 2 { stranger } else { Some("bolt") } {
                    Some(name) => out.emit_to(DEFAULT.direct(out.tasks_of(name)[0]), n),
                    None => out.emit(n),
                }
            });
            addressed.direct()
        });
        assert!(cause.contains(problem), "{cause}");
    }
}

#[test]
fn tuples_from_one_task_to_another_keep_their_order_under_every_grouping() {
    const EACH: u32 = 5000;
    let t = topology();
    let numbered = spout(|n, out| {
        let tuple = (out.task_id().index(), n);
        match n % 7 {
            0 => out.emit(tuple),
            _ => out.emit_with_id(tuple, ()),
        }
        more_if(n + 1 < EACH)
    });
    let s = *t.spout("in", numbered).parallelism(2);
    let addressed = s.flat_map::<(usize, u32)>("address", |&tuple, out| {
        let task = out.tasks_of("direct")[tuple.1 as usize % 3];
        out.emit_to(StreamId::DEFAULT.direct(task), tuple);
    });
    let custom = s.custom(|t, tasks, chosen| chosen.push(t.1 as usize % tasks));
    let readers = [
        (1, s.shuffle().then("shuffle", stamp())),
        (1, s.none().then("none", stamp())),
        (1, s.fields(|t| &t.1).then("fields", stamp())),
        (1, s.partial_key(|t| &t.1).then("partial", stamp())),
        (3, s.all().then("all", stamp())),
        (1, s.global().then("global", stamp())),
        (1, addressed.direct().then("direct", stamp())),
        (1, custom.then("custom", stamp())),
    ];
    let outputs = Vec::from_iter(readers.iter().zip(0..).map(|(&(copies, reader), at)| {
        (copies, reader.parallelism(3).collect(&format!("out-{at}")))
    }));
    run(t);
    for (at, (copies, output)) in outputs.into_iter().enumerate() {
        let (arrived, mut latest) = (output.take(), BTreeMap::new());
        assert_eq!(arrived.len() as u32, copies * 2 * EACH, "grouping {at}");
        for (reader, (sender, n)) in arrived {
            assert!(
                latest.insert((sender, reader), n) < Some(n),
                "grouping {at}"
            );
        }
    }
}

// Storm's load-aware shuffle kept returning to an overloaded task:
// https://github.com/apache/storm/issues/7384
#[test]
fn a_shuffle_moves_away_from_a_slow_task_and_stays_away() {
    let t = topology();
    let uneven = bolt(|hook, out| {
        if matches!(hook, Hook::Execute(_)) && out.task_id().index() == 0 {
            std::thread::sleep(20 * MILLISECOND);
        }
        Ok(())
    });
    let numbers = t.spout("in", Feed::of(0..100_000).spout());
    numbers.shuffle().then("bolt", uneven).parallelism(4);
    let summary = run(t);
    assert_eq!(summary["in"].counts.acked, 100_000, "{summary}");
    let to_slow = summary["bolt"].tasks[0].executed;
    assert!(to_slow < 1000, "the slow task got {to_slow}");
}

#[test]
fn a_shuffle_flows_past_a_task_that_is_stuck() {
    let (t, gate) = (topology(), shared::<Gate>());
    let uneven = bolt(move |hook, out| {
        if matches!(hook, Hook::Execute(_)) && out.task_id().index() == 0 {
            gate.pass();
        }
        Ok(())
    });
    let feed = Feed::of(0..20_000);
    let numbers = t.spout("in", feed.spout());
    numbers.shuffle().then("bolt", uneven).parallelism(3);
    let running = t.start().unwrap();
    wait_until(|| running.summary()["in"].counts.acked > 19_900);
    gate.open();
    finish(running).unwrap();
    assert_eq!(sorted(feed.acked()), sorted(0..20_000));
}
