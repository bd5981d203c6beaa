//! A topology that is spread over workers.

mod crew;
mod fuzz;

use std::collections::BTreeSet;
use std::sync::Arc;

use crew::{Crew, Shelf, layout, random_layout};
use fastrand::Rng;
use rainband::aggregate::{combiner, count};
use rainband::testing::Feed;
use rainband::{Error, Failure, Local, PerKey, StreamId, Windows};
use rainband_rig::wait_until;

use crate::kit::*;
use crate::support::*;

/// For a sink that takes numbers.
fn pair(key: u32, value: u32) -> u32 {
    key << 20 | value
}

#[test]
fn results_are_exact_through_rollbacks_crashes_and_new_layouts() {
    for seed in 0..4 {
        let (mut rng, shelf) = (Rng::with_seed(seed), Arc::new(Shelf::default()));
        let (input, counts, windows, calls) = (Input::new(5), db(), db(), shared::<Counter>());
        let build = || {
            let t = topology();
            let numbers = t
                .source("numbers", input.source())
                .event_time(|&n| i64::from(n), 100 * SECOND);
            let running_count = bolt_with(move |hook, seen: &mut PerKey<u32, u32>, out| {
                if let Hook::Execute(n) = hook {
                    *seen.value() += 1;
                    retry_if(calls.bump().is_multiple_of(2500))?;
                    out.emit(pair(n % 100, *seen.value()));
                }
                Ok(())
            });
            numbers
                .fields_with(|n| n % 100)
                .then("count", running_count)
                .sink("counts", counts);
            let seconds = numbers
                .fields_with(|n| n % 4)
                .window(Windows::tumbling(SECOND), |&n| i64::from(n));
            let seconds = seconds.aggregate("seconds", count());
            seconds
                .map("show", |it| {
                    pair(it.key, it.start.0 as u32 + it.value as u32)
                })
                .sink("windows", windows);
            t
        };
        for round in 0..4 {
            let workers = rng.usize(2..5);
            let mut crew = Crew::start(
                build,
                workers,
                random_layout(&build(), workers, &mut rng),
                &shelf,
            );
            let before = counts.rows().len();
            input.send(round * 2000..round * 2000 + 1000);
            wait_until(|| counts.rows().len() > before);
            input.send(round * 2000 + 1000..(round + 1) * 2000);
            if round < 3 {
                std::thread::sleep(rng.u32(..150) * MILLISECOND);
                crew.kill(rng.usize(..workers));
                assert!(
                    crew.finish()
                        .iter()
                        .all(|end| matches!(end, Err(Error::Interrupted(_))))
                );
            } else {
                input.end();
                crew.finish().into_iter().for_each(|end| _ = end.unwrap());
            }
        }
        assert_eq!(
            counts.rows(),
            sorted((0..8000).map(|n| pair(n % 100, n / 100 + 1))),
            "seed {seed}"
        );
        assert_eq!(
            windows.rows(),
            sorted((0..32).map(|n| pair(n % 4, n / 4 * 1000 + 250))),
            "seed {seed}"
        );
    }
}

#[test]
fn each_tuple_of_two_streams_keeps_its_origin_on_the_way_to_another_worker() {
    const ODD: StreamId<u32> = StreamId::new("odd");
    let (input, rows, shelf) = (Input::of(2, 0..500), db(), Arc::new(Shelf::default()));
    let build = || {
        let t = topology();
        let numbers = t.source("numbers", input.source());
        let evens = numbers.flat_map("deal", |&n, out| match n % 3 {
            0 => out.emit_to(ODD, n),
            _ => out.emit(n),
        });
        let mark = bolt(|hook, out| {
            if let Hook::Execute(n) = hook {
                let is_odd = out.origin().unwrap().stream == "odd";
                out.emit(pair(is_odd.into(), n));
            }
            Ok(())
        });
        t.bolt("mark", mark)
            .input(evens.global())
            .input(evens.stream(ODD).global())
            .sink("rows", rows);
        t
    };
    let layout = layout(&[
        ("numbers", &[0, 1]),
        ("deal", &[0, 1]),
        ("mark", &[1]),
        ("rows", &[0]),
    ]);
    let ends = Crew::start(build, 2, layout, &shelf).finish();
    ends.into_iter().for_each(|end| _ = end.unwrap());
    let marked = (0..500).map(|n| pair((n % 3 == 0).into(), n));
    assert_eq!(rows.rows(), sorted(marked));
}

#[test]
fn a_source_in_another_worker_hears_of_its_commits_and_its_letters_reach_the_vault() {
    let (input, rows, shelf) = (Input::of(2, 0..100), db(), Arc::new(Shelf::default()));
    let build = || {
        let t = topology();
        let check = bolt(|hook, out| match hook {
            Hook::Execute(n) => reject_if(n == 13).map(|()| out.emit(n)),
            _ => Ok(()),
        });
        t.source("numbers", input.source())
            .shuffle()
            .then("check", check)
            .sink("rows", rows);
        t
    };
    let layout = layout(&[("numbers", &[1, 2]), ("check", &[2, 1]), ("rows", &[0])]);
    let ends = Crew::start(build, 3, layout, &shelf).finish();
    assert_eq!(ends[0].as_ref().unwrap().dead_letters(), 1);
    assert_eq!(rows.rows().len(), 99);
    let notices = input.notices.take();
    assert!(
        [0, 1]
            .iter()
            .all(|&at| notices.contains(&Notice::Committed(at, 50))),
        "{notices:?}"
    );
    assert!(matches!(
        notices[..],
        [.., Notice::Success(_) | Notice::Committed(..)]
    ));
    assert_says(
        &String::from_iter(shelf.letters.lock().unwrap().values().cloned()),
        &["\"content\":13"],
    );
}

#[test]
fn a_source_looks_ahead_when_windows_in_another_worker_grow_large() {
    let (input, passes) = (Input::new(1), shared::<Counter>());
    input.send(0..2000);
    let build = || {
        let t = topology();
        let watched = input.source().before_read(move |_, records| {
            passes.raise_to(records.transaction().is_none().into());
            Ok(())
        });
        let ballast = combiner(|&n: &u32| ".".repeat(usize::from(n == 0) << 21), |_, _| {});
        t.source("numbers", Finite(watched, true))
            .event_time(|&n| i64::from(n), SECOND)
            .fields_with(|_| 0)
            .window(Windows::tumbling(10 * SECOND), |&n| i64::from(n))
            .aggregate("windows", ballast);
        t
    };
    // So many tasks have 1 MiB each.
    let layout = layout(&[("numbers", &[1]), ("windows", &[0; 64])]);
    let crew = Crew::start(build, 2, layout, &Arc::default());
    wait_until(|| {
        input.send([]);
        passes.get() > 0
    });
    input.end();
    crew.finish().into_iter().for_each(|end| _ = end.unwrap());
}

#[test]
fn a_head_that_was_taken_for_dead_decides_nothing() {
    let (input, rows, shelf) = (Input::new(1), db(), Arc::new(Shelf::default()));
    let build = || {
        let t = topology();
        t.source("numbers", input.source()).sink("rows", rows);
        t
    };
    let start = || {
        Crew::start(
            build,
            2,
            layout(&[("numbers", &[1]), ("rows", &[0])]),
            &shelf,
        )
    };
    let (old, new) = (start(), start());
    input.send(0..100);
    wait_until(|| old.terminal(0).is_broken() && rows.rows().len() == 100);
    old.terminal(1).lose(0);
    assert_says(
        &old.finish().remove(0).unwrap_err().to_string(),
        &["taken it over"],
    );
    input.end();
    new.finish().into_iter().for_each(|end| _ = end.unwrap());
    assert_eq!(rows.rows(), all(0..100));
}

#[test]
fn trees_with_joins_are_acked_once_across_workers() {
    for seed in 0..10 {
        let (feed, sums) = (Feed::of(1..=500), shared::<Log<u32>>());
        let build = || {
            let t = topology();
            let pairs = t
                .spout("numbers", feed.spout())
                .shuffle()
                .then("pairs", summer(2));
            let note = bolt(move |hook, _| {
                if let Hook::Execute(sum) = hook {
                    sums.push(sum);
                }
                Ok(())
            });
            pairs
                .local_or_shuffle()
                .then("threes", summer(3))
                .all()
                .then("note", note)
                .parallelism(2);
            t
        };
        let layout = random_layout(&build(), 3, &mut Rng::with_seed(seed));
        let crew = Crew::start(build, 3, layout, &Arc::default());
        feed.end();
        crew.finish().into_iter().for_each(|end| _ = end.unwrap());
        assert_eq!(
            (sorted(feed.acked()), feed.failed()),
            (all(1..501), Vec::new())
        );
        assert_eq!(sums.take().iter().sum::<u32>(), 500 * 501);
    }
}

#[test]
fn local_or_shuffle_stays_in_a_worker_that_has_a_reader() {
    let (feed, seen) = (Feed::of(0..200), shared::<Log<(usize, u32)>>());
    feed.end();
    let build = || {
        let t = topology();
        let stamped = t
            .spout("numbers", feed.spout())
            .local_or_shuffle()
            .then("stamp", stamp());
        stamped.map("note", move |&it| seen.push(it));
        t
    };
    let layout = layout(&[("numbers", &[1]), ("stamp", &[0, 1, 0, 1]), ("note", &[0])]);
    Crew::start(build, 2, layout, &Arc::default()).finish();
    assert_eq!(
        BTreeSet::from_iter(seen.take().iter().map(|it| it.0)),
        [1, 3].into()
    );
}

#[test]
fn a_lost_worker_fails_pending_trees_at_once_and_the_others_go_on() {
    let (feed, tokens, opened) = (Feed::new(), shared::<Log<_>>(), shared::<Counter>());
    let build = || {
        let t = topology();
        t.timeout(3600 * SECOND);
        let pass = bolt(move |hook, out| {
            match hook {
                Hook::Open => _ = opened.bump(),
                Hook::Execute(n) => out.emit(n),
                _ => {}
            }
            Ok(())
        });
        t.spout("numbers", feed.spout())
            .shuffle()
            .then("pass", pass)
            .shuffle()
            .then("hold", holder(tokens));
        t
    };
    let mut crew = Crew::start(
        build,
        3,
        layout(&[("numbers", &[0]), ("pass", &[1]), ("hold", &[2])]),
        &Arc::default(),
    );
    feed.send(0..10);
    let shows = |crew: &Crew<_>, executed| {
        crew.terminal(2).report();
        crew.running(0).summary()["hold"].counts.executed >= executed
    };
    wait_until(|| tokens.len() == 10 && shows(&crew, 10));
    crew.kill(2);
    drop(tokens.take());
    crew.replace(2);
    wait_until(|| feed.failed().len() == 10);

    feed.send(10..20);
    let mut replayed = 10;
    wait_until(|| {
        // Both workers tell of their new link, and the later news may fail these trees too.
        let failed = feed.failed();
        feed.send(failed[replayed..].iter().copied());
        replayed = failed.len();
        tokens.take().into_iter().for_each(rainband::Token::ack);
        (10..20).all(|n| feed.acked().contains(&n))
    });
    assert_eq!(opened.get(), 1);
    wait_until(|| shows(&crew, 20));
    feed.end();
    crew.finish().into_iter().for_each(|end| _ = end.unwrap());
}

#[test]
fn a_slow_task_fills_only_its_own_channel_and_the_head_sees_it() {
    let (gate, passed) = (shared::<Gate>(), shared::<Counter>());
    let build = || {
        let t = topology();
        let endless = || {
            spout(|_, out: &mut rainband::SpoutOutput<u32, ()>| {
                out.emit(0);
                more_if(true)
            })
        };
        t.spout("to slow", endless())
            .map("slow", move |_| gate.pass());
        t.spout("to quick", endless())
            .map("quick", move |_| passed.bump());
        t
    };
    let layout = layout(&[
        ("to slow", &[0]),
        ("to quick", &[0]),
        ("slow", &[1]),
        ("quick", &[1]),
    ]);
    let crew = Crew::start(build, 2, layout, &Arc::default());
    wait_until(|| {
        crew.terminal(1).report();
        crew.running(0).summary()["quick"].counts.executed > 200_000
    });
    assert!(crew.running(0).summary()["to slow"].counts.emitted < 20_000);
    gate.open();
    crew.running(0).stop();
    crew.finish().into_iter().for_each(|end| _ = end.unwrap());
}

#[test]
fn a_tuple_that_cannot_cross_is_never_skipped() {
    #[derive(Clone, serde::Serialize, serde::Deserialize)]
    #[serde(try_from = "u32")]
    struct Lucky(u32);

    impl TryFrom<u32> for Lucky {
        type Error = Failure;

        fn try_from(n: u32) -> Result<Self, Failure> {
            reject_if(n == 13).map(|()| Self(n))
        }
    }

    let (input, rows) = (Input::of(1, 0..20), db());
    let build = || {
        let t = topology();
        let wrapped = t
            .source("numbers", input.source())
            .map("wrap", |&n| Lucky(n));
        wrapped.map("unwrap", |it| it.0).sink("rows", rows);
        t
    };
    let layout = layout(&[
        ("numbers", &[0]),
        ("wrap", &[0]),
        ("unwrap", &[1]),
        ("rows", &[0]),
    ]);
    let crew = Crew::start(build, 2, layout, &Arc::default());
    wait_until(|| crew.terminal(1).is_broken());
    crew.terminal(0).lose(1);
    assert_says(
        &crew.finish().remove(1).unwrap_err().to_string(),
        &["`unwrap`", "Lucky", "cannot be read back"],
    );
    assert!(rows.rows().iter().all(|&n| n < 13));
}

#[test]
fn a_profile_says_what_has_to_stay_together() {
    let t = topology();
    let local = t
        .source("numbers", numbers(0..1))
        .map("wrap", |&n| Local(n));
    by_key(local.map("unwrap", |it| it.0))
        .then("sum", task_sum())
        .sink("rows", db());
    let [source, wrap, unwrap, sum, rows] = &t.profile().unwrap().components[..] else {
        panic!("it has five");
    };
    assert_eq!(
        [source, wrap, unwrap].map(|it| &it.stays_with[..]),
        [&[0][..], &[], &[1]]
    );
    assert!(rows.is_at_head && !sum.has_movable_keys && !sum.is_elastic && wrap.is_elastic);

    let t = topology();
    t.source("lines", rainband::files::lines(["-"]))
        .print("print");
    assert_says(
        &t.profile().unwrap_err().to_string(),
        &["`lines`", "standard input"],
    );
}
