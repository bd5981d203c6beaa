//! Storm's windowed bolts, against a model of the tuples, the new and the expired of each window.

use rainband::testing::BoltTest;
use rainband::{Extent, Output, Time, WindowView};

use crate::endings::run_on;
use crate::kit::Input;
use crate::rig::*;
use crate::support::*;

/// The key, the end, and the ids of the tuples, of the new and of the expired.
type View = (u8, i64, [Vec<u32>; 3]);

fn show(view: &WindowView<'_, u8, Event>, out: &mut Output<View>) {
    assert!(
        view.tuples
            .iter()
            .all(|(time, _)| (view.start..view.end).contains(time))
    );
    let ids = |tuples: &[(Time, Event)]| tuples.iter().map(|(_, event)| event.id).collect();
    out.emit((
        *view.key,
        view.end.0,
        [view.tuples, view.new, view.expired].map(ids),
    ));
}

fn extent(rng: &mut Rng) -> Extent {
    match rng.bool() {
        true => rng.usize(1..7).into(),
        false => ms(rng.i64(1..60)).into(),
    }
}

/// `events` are one key's, in order.
fn views(events: &[Event], length: Extent, slide: Extent) -> Vec<View> {
    let (first, last) = (events[0], events[events.len() - 1]);
    // Each window's end, and the events that have come by then.
    let moments: Vec<(i64, &[Event])> = match slide {
        Extent::Tuples(slide) => (1..=events.len())
            .filter(|n| n % slide == 0 || *n == events.len())
            .map(|n| (events[n - 1].time + 1, &events[..n]))
            .collect(),
        Extent::Time(slide) => (first.time..last.time + 200)
            .filter(|end| end % slide.as_millis() as i64 == 0)
            .map(|end| {
                (
                    end,
                    &events[..events.partition_point(|event| event.time < end)],
                )
            })
            .collect(),
    };
    let when_full = |count: usize| match slide {
        Extent::Tuples(slide) => count.next_multiple_of(slide),
        Extent::Time(_) => count,
    };
    let (mut views, mut before) = (Vec::new(), Vec::new());
    for (end, come) in moments {
        let inside = come
            .iter()
            .enumerate()
            .filter(|(place, event)| match length {
                Extent::Tuples(length) => place + length >= when_full(come.len()),
                Extent::Time(length) => event.time >= end - length.as_millis() as i64,
            });
        let now = Vec::from_iter(inside.map(|(_, event)| event.id));
        let only = |these: &[u32], those: &[u32]| {
            Vec::from_iter(these.iter().copied().filter(|id| !those.contains(id)))
        };
        // A length by count gives no window again until it has changed.
        if now != before || !now.is_empty() && matches!(length, Extent::Time(_)) {
            views.push((
                first.key,
                end,
                [now.clone(), only(&now, &before), only(&before, &now)],
            ));
        }
        before = now;
    }
    views
}

fn model(events: &[Event], length: Extent, slide: Extent) -> Vec<View> {
    let keys = groups(&sorted(events.to_vec())).into_values();
    keys.flat_map(|events| views(&events, length, slide))
        .collect()
}

#[test]
fn buffered_windows_in_event_time_match_the_model() {
    for_seeds(24, |rng| {
        let case = Case::new(
            rng,
            Plan {
                has_ties: false,
                ..Plan::WINDOWS
            },
        );
        let (length, slide, results) = (extent(rng), extent(rng), case.table());
        case.run(&|build| {
            let views = keyed(build.events[0]).buffered_window("op", length, slide, time, show);
            results.fill("results", *views.parallelism(build.tasks()));
        });
        assert_same(results.rows(), model(case.events, length, slide));
    });
}

#[test]
fn a_later_run_gives_the_buffered_windows_that_have_changed() {
    let event = |&id: &u32| Event {
        time: id.into(),
        id,
        key: 0,
        value: 0,
        side: 0,
    };
    for_seeds(12, |rng| {
        let (directory, log) = (tempfile::tempdir().unwrap(), Input::of(1, []));
        let (length, slide) = (extent(rng), extent(rng));
        let (mut events, mut before, mut latest) = (Vec::new(), Vec::new(), 100);
        for _ in 0..4 {
            let more = Vec::from_iter((0..rng.u8(..4)).map(|_| {
                latest += rng.u32(1..30);
                latest
            }));
            let given = run_on(directory.path(), log, &more, |times| {
                *keyed(times.map("events", event)).buffered_window("op", length, slide, time, show)
            });
            events.extend(more.iter().map(event));
            let (given, all) = (given.unwrap(), model(&events, length, slide));
            let is_known = |view| given.contains(view) || before.contains(view);
            assert!(all.iter().all(is_known), "{given:?} of {all:?}");
            assert!(given.iter().all(|view| all.contains(view)), "{given:?}");
            assert!(given.is_empty() || !more.is_empty(), "{given:?}");
            before = all;
        }
    });
}

#[test]
fn buffered_windows_by_the_clock_match_the_model() {
    for_seeds(16, |rng| {
        let (length, slide, tasks) = (extent(rng), extent(rng), rng.usize(1..4));
        let mut test = BoltTest::with(|events| {
            keyed(events)
                .buffered_clock_window("op", length, slide, show)
                .parallelism(tasks)
        });
        let (mut events, mut now) = (Vec::new(), 0);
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
        }
        test.finish().unwrap();
        assert_same(test.emitted(), model(&events, length, slide));
    });
}
