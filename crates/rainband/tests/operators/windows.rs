//! Windows that take an aggregator, and `in_time_order`, against their models.

use rainband::aggregate::collect;
use rainband::testing::BoltTest;
use rainband::{Stream, Windowed, WithLate};

use crate::rig::*;
use crate::support::*;

const IN_ORDER: Plan = Plan {
    has_ties: false,
    ..Plan::WINDOWS
};

fn aggregated<'t>(
    name: &str,
    events: Stream<'t, Event>,
    (cut, combines, order): (Cut, bool, Order),
) -> WithLate<'t, Windowed<u8, String>, Event> {
    let windows = keyed(events).window(cut.windows(), time);
    match combines {
        false => windows.aggregate(name, reducing(order)),
        true => windows.aggregate(name, combining(order)),
    }
}

fn model(cut: Cut, events: &[Event], order: Order) -> Vec<Windowed<u8, String>> {
    let describe = |window: &Windowed<_, Vec<_>>| with_value(window, facts(&window.value, order));
    cut.apply(events).iter().map(describe).collect()
}

fn sort(events: Stream<'_, Event>, tasks: usize) -> Stream<'_, Event> {
    *keyed(events).in_time_order("sort", time).parallelism(tasks)
}

#[test]
fn windows_in_event_time_match_the_model() {
    for_seeds(40, |rng| {
        let (case, cut, combines) = (
            Case::new(rng, Plan::WINDOWS),
            Cut::random(rng),
            rng.u8(..3) > 0,
        );
        let results = case.table();
        case.run(&|build| {
            let windows = aggregated("op", build.events[0], (cut, combines, Order::Any));
            results.fill("results", *windows.parallelism(build.tasks()));
        });
        assert_same(results.rows(), model(cut, case.events, Order::Any));
    });
}

#[test]
fn windows_keep_the_order_of_tuples_that_come_in_order() {
    for_seeds(16, |rng| {
        let (case, cut, combines) = (Case::new(rng, IN_ORDER), Cut::random(rng), rng.u8(..3) > 0);
        let results = case.table();
        case.run(&|build| {
            let events = sort(build.events[0], build.tasks());
            let windows = aggregated("op", events, (cut, combines, Order::Known));
            results.fill("results", *windows.parallelism(build.tasks()));
        });
        assert_same(results.rows(), model(cut, case.events, Order::Known));
    });
}

#[test]
fn in_time_order_sorts_each_key() {
    for_seeds(10, |rng| {
        let case = Case::new(
            rng,
            Plan {
                allows_trees: false,
                ..Plan::WINDOWS
            },
        );
        let results = case.table();
        case.run(&|build| {
            let events = keyed(build.events[0]).in_time_order("op", time);
            results.fill("results", *events.parallelism(build.tasks()));
        });
        assert_same(results.rows(), case.events.to_vec());
        for events in groups(&results.rows()).values() {
            assert!(events.is_sorted_by_key(time), "{events:?}");
        }
    });
}

/// A window's result as an input of the next, under fewer keys.
fn as_event(window: &Windowed<u8, Vec<Event>>) -> Event {
    Event {
        time: window.time().0,
        id: window.value.iter().map(|event| event.id).sum(),
        key: window.key / 2,
        value: (window.value.len() % 5) as i8,
        side: 0,
    }
}

#[test]
fn results_are_on_time_for_a_further_window() {
    for_seeds(16, |rng| {
        let (case, first, second) = (
            Case::new(rng, Plan::WINDOWS),
            Cut::random(rng),
            Cut::random(rng),
        );
        let results = case.table();
        case.run(&|build| {
            let windows = keyed(build.events[0]).window(first.windows(), time);
            let events =
                windows.process("op", collect(), |window, out| out.emit(as_event(&window)));
            let events = *events.parallelism(build.tasks());
            let windows = aggregated("second", events, (second, true, Order::Any));
            results.fill("results", *windows.parallelism(build.tasks()));
        });
        let between = Vec::from_iter(first.apply(case.events).iter().map(as_event));
        assert_same(results.rows(), model(second, &between, Order::Any));
    });
}

#[test]
fn windows_by_count_match_the_model() {
    for_seeds(20, |rng| {
        let (case, combines) = (Case::new(rng, IN_ORDER), rng.u8(..3) > 0);
        let (length, slide, results) = (rng.u32(1..12), rng.u32(1..7), case.table());
        case.run(&|build| {
            let windows = keyed(sort(build.events[0], build.tasks())).count_window(length, slide);
            let windows = match combines {
                true => windows.aggregate("op", combining(Order::Known)),
                false => windows.aggregate("op", reducing(Order::Known)),
            };
            results.fill("results", windows.parallelism(build.tasks()));
        });
        let expected = groups(&sorted(case.events.to_vec()))
            .into_iter()
            .flat_map(|(key, all)| {
                let windows = by_count(&all, length, slide).into_iter();
                windows.map(move |events| (key, facts(&events, Order::Known)))
            });
        assert_same(results.rows(), expected);
    });
}

fn by_clock(events: Stream<'_, Event>, cut: Cut) -> Stream<'_, Windowed<u8, Vec<Event>>> {
    *keyed(events)
        .clock_window(cut.windows())
        .aggregate("op", collect())
}

#[test]
fn windows_by_the_clock_match_the_model_and_close_on_time() {
    for_seeds(12, |rng| {
        let (cut, tasks) = (Cut::random(rng), rng.usize(1..4));
        let mut test = BoltTest::with(|events| by_clock(events, cut).parallelism(tasks));
        let (mut events, mut results, mut now) = (Vec::new(), Vec::new(), 0);
        for id in 0..30 {
            events.push(Event {
                time: now,
                id,
                key: rng.u8(..3),
                value: 0,
                side: 0,
            });
            test.send(events[id as usize]);
            let wait = rng.i64(-10..30).max(0);
            test.advance(ms(wait));
            now += wait;
            results.extend(test.emitted());
            let due = cut
                .apply(&events)
                .into_iter()
                .filter(|window| window.end.0 <= now);
            assert_same(results.clone(), due);
        }
        test.finish().unwrap();
        results.extend(test.emitted());
        assert_same(results, cut.apply(&events));
    });
}

/// A replay arrives at another time, so the model cannot say in which window a tuple is.
#[test]
fn windows_by_the_clock_have_each_tuple_once_whatever_fails() {
    for_seeds(10, |rng| {
        let (case, length) = (Case::new(rng, Plan::WINDOWS), rng.i64(1..60));
        let cut = match rng.bool() {
            true => Cut::Even {
                length,
                slide: length,
                offset: 0,
            },
            false => Cut::Sessions { gap: length },
        };
        let results = case.table();
        case.run(&|build| {
            results.fill(
                "results",
                by_clock(build.events[0], cut).parallelism(build.tasks()),
            );
        });
        let inside = results.rows().into_iter().flat_map(|window| window.value);
        assert_same(inside, case.events.to_vec());
    });
}
