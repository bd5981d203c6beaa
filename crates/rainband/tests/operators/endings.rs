//! The end of input, a stop, a kill, and the runs that come after.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use rainband::aggregate::collect;
use rainband::{Stream, Topology, Tuple, Windows};

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

const HOUR: Duration = Duration::from_hours(1);

type Closed = Vec<(Range<i64>, Vec<u32>)>;

/// Reads on in a log that has grown by `more`, to its end. Returns the windows and the late tuples.
fn read_on(
    directory: &Path,
    log: &'static Input,
    more: &[u32],
    add: &dyn Fn(&Topology, Stream<'_, u32>) -> Watch,
) -> (Closed, Vec<u32>) {
    log.send(more.to_vec());
    let t = stored_in(directory);
    let watch = add(&t, timed(&t, log.source(), lag(20)));
    complete(t);
    (watch.closed(), watch.late())
}

/// As [`read_on`], for the results of any operator, or the run's error.
pub fn run_on<T: Tuple>(
    directory: &Path,
    log: &'static Input,
    more: &[u32],
    add: impl FnOnce(Stream<'_, u32>) -> Stream<'_, T>,
) -> Result<Vec<T>, String> {
    log.send(more.to_vec());
    let t = stored_in(directory);
    let results = add(timed(&t, log.source(), lag(20))).collect("results");
    start(t).finish().map_err(|error| error.to_string())?;
    Ok(results.take())
}

#[test]
fn a_stop_emits_every_window_if_the_state_is_in_memory() {
    for guarantee in GUARANTEES {
        let (t, input) = (under(guarantee), Input::new(2));
        let times = timed(&t, input.source(), lag(0));
        let watch = Watch::new(times, tens());
        let counted = times
            .over_all()
            .count_window(5, 5)
            .aggregate("five", rainband::aggregate::count());
        let (counted, mut run) = (counted.collect("counted"), start(t));
        deliver(&run, input, [0, 1, 12]);
        run.stop();
        run.finish().unwrap();
        assert_eq!(
            watch.closed(),
            [(0..10, vec![0, 1]), (10..20, vec![12])],
            "{guarantee:?}"
        );
        assert_eq!(counted.take(), [((), 3)], "{guarantee:?}");
    }
}

#[test]
fn after_a_stop_the_windows_wait_in_the_state_directory() {
    let (directory, log) = (tempfile::tempdir().unwrap(), Input::new(1));
    let t = stored_in(&directory);
    let watch = Watch::new(timed(&t, log.source(), lag(20)), tens());
    let mut run = start(t);
    deliver(&run, log, [1, 2, 12]);
    run.stop();
    run.finish().unwrap();
    assert_eq!(watch.closed(), NO_WINDOWS);

    log.end();
    let (closed, _) = read_on(directory.path(), log, &[3], &|_, times| {
        Watch::new(times, tens())
    });
    assert_eq!(closed, [(0..10, vec![1, 2, 3]), (10..20, vec![12])]);
}

/// Storm's issue 7062: Trident's windows lost tuples across a restart.
#[test]
fn a_window_over_three_batches_has_each_tuple_once_after_a_kill() {
    let (directory, input, db) = (tempfile::tempdir().unwrap(), Input::of(1, 0..9), db());
    let build = |last_ready| {
        let t = stored_in(&directory);
        let batches = input
            .source()
            .batches_of(3)
            .ready_if(move |of| of.id <= last_ready);
        let windows = gather(windowed(timed(&t, batches, lag(0)), tens()));
        let inside = windows.flat_map("inside", |w, out| w.value.iter().for_each(|n| out.emit(*n)));
        inside.sink("db", db);
        t
    };
    let run = start(build(2));
    run.advance(SECOND);
    assert_eq!((stats(&run.summary()).decided, db.rows()), (2, vec![]));
    kill(run);
    assert_eq!(complete(build(u64::MAX))["windows"].counts.executed, 3);
    assert_eq!(db.rows(), all(0..9));
}

#[test]
fn a_later_run_emits_again_only_the_windows_that_get_more() {
    let (directory, log) = (tempfile::tempdir().unwrap(), Input::of(1, []));
    let run = |more| {
        read_on(directory.path(), log, more, &|_, times| {
            Watch::new(times, tens())
        })
    };
    let first = vec![(0..10, vec![1]), (10..20, vec![15]), (30..40, vec![31])];
    assert_eq!(run(&[1, 15, 31]), (first, vec![]));
    assert_eq!(run(&[]), (vec![], vec![]));
    // The first run's watermark had closed the first window for good.
    assert_eq!(run(&[2, 32]), (vec![(30..40, vec![31, 32])], vec![2]));
    assert_eq!(run(&[90, 91]), (vec![(90..100, vec![90, 91])], vec![]));
}

#[test]
fn the_latest_results_of_many_runs_are_those_of_one() {
    for_seeds(16, |rng| {
        let (directory, log, cut) = (
            tempfile::tempdir().unwrap(),
            Input::of(1, []),
            Cut::random(rng),
        );
        let (mut events, mut latest, mut table) = (Vec::new(), 100, Closed::new());
        for _ in 0..5 {
            let more = Vec::from_iter((0..rng.u8(..6)).map(|_| {
                let n = rng.u32(latest - 20..latest + 25);
                latest = latest.max(n);
                n
            }));
            events.extend(more.iter().map(|&id| Event {
                time: id.into(),
                id,
                key: 0,
                value: 0,
                side: 0,
            }));
            let add = |_: &Topology, times: Stream<'_, u32>| Watch::new(times, cut.windows());
            for window in read_on(directory.path(), log, &more, &add).0 {
                assert!(!table.contains(&window), "{window:?} again");
                table.retain(|(old, _)| old.start < window.0.start || old.end > window.0.end);
                table.push(window);
            }
            table.sort_by_key(|(span, _)| span.start);
            let ids = |events: Vec<Event>| Vec::from_iter(events.iter().map(|event| event.id));
            let expected = cut
                .apply(&events)
                .into_iter()
                .map(|w| (w.start.0..w.end.0, ids(w.value)));
            assert_eq!(table, Vec::from_iter(expected), "{cut:?}");
        }
    });
}

#[test]
fn whether_a_window_is_revised_can_be_chosen() {
    for (has_state, revises) in [(true, true), (true, false), (false, false)] {
        let (directory, log) = (tempfile::tempdir().unwrap(), Input::of(1, []));
        let run = |more: &[u32]| {
            log.send(more.to_vec());
            let t = stored_in(&directory);
            let windows = windowed(timed(&t, log.source(), lag(20)), Windows::sessions(ms(5)));
            let windows = gather(windows.revise(revises));
            if has_state {
                windows.over_all().count("count");
            }
            let (results, mut run) = (windows.collect("results"), start(t));
            run.finish().unwrap();
            (brief(results.take()), causes(&run))
        };
        assert_eq!(run(&[1, 2]).0, [(1..7, vec![1, 2])]);
        let (closed, causes) = run(&[3, 15]);
        if revises {
            assert_eq!(
                (closed, causes),
                (vec![(1..8, vec![1, 2, 3]), (15..20, vec![15])], vec![])
            );
        } else {
            assert_eq!(closed, [(15..20, vec![15])]);
            assert_says(&causes[0], &["late", "earlier input"]);
        }
    }
}

#[test]
fn a_later_run_goes_on_filling_a_window_by_count() {
    for_seeds(10, |rng| {
        let (directory, log) = (tempfile::tempdir().unwrap(), Input::of(1, []));
        let (length, slide, mut read) = (rng.u32(1..7), rng.u32(1..5), 0);
        for _ in 0..4 {
            let more = all(read..read + rng.u32(..5));
            let before = by_count(&all(0..read), length, slide);
            read += more.len() as u32;
            let mut expected = by_count(&all(0..read), length, slide);
            expected.retain(|window| !before.contains(window));
            let given = run_on(directory.path(), log, &more, |times| {
                let windows = times.over_all().count_window(length, slide);
                windows.process("op", collect(), |_, all, out| out.emit(all))
            });
            assert_eq!(given, Ok(expected), "{length} every {slide}");
        }
    });
}

#[test]
fn a_later_run_goes_on_with_a_window_by_the_clock() {
    let (directory, log) = (tempfile::tempdir().unwrap(), Input::of(1, []));
    let run = |more| {
        run_on(directory.path(), log, more, |times| {
            let windows = Windows::sliding(2 * HOUR, HOUR);
            let windows = times.over_all().clock_window(windows);
            *windows.process("op", collect(), |window, out| out.emit(window.value))
        })
    };
    assert_eq!(run(&[1]), Ok(vec![vec![1]; 2]));
    assert_eq!(run(&[]), Ok(vec![]));
    assert_eq!(run(&[2]), Ok(vec![vec![1, 2]; 2]));
}

#[test]
fn no_kind_of_window_counts_twice_unless_that_is_chosen() {
    type Kind = fn(Stream<'_, u32>) -> Stream<'_, Vec<u32>>;
    let kinds: [Kind; 3] = [
        |times| {
            let windows = times.over_all().count_window(5, 5);
            windows.process("op", collect(), |_, all, out| out.emit(all))
        },
        |times| {
            let windows = times.over_all().clock_window(Windows::tumbling(HOUR));
            *windows.process("op", collect(), |window, out| out.emit(window.value))
        },
        |times| {
            *(times.over_all()).buffered_window("op", 5, HOUR, OWN_TIME, |view, out| {
                out.emit(Vec::from_iter(view.tuples.iter().map(|tuple| tuple.1)));
            })
        },
    ];
    for kind in kinds {
        for (choice, second) in [(true, vec![1, 2, 3]), (false, vec![2, 3])] {
            let (directory, log) = (tempfile::tempdir().unwrap(), Input::of(1, []));
            let run = |more, choice: Option<bool>| {
                run_on(directory.path(), log, more, |times| {
                    let windows = choice.into_iter().fold(kind(times), Stream::revise);
                    windows.over_all().count("count");
                    windows
                })
            };
            assert_eq!(run(&[1], None), Ok(vec![vec![1]]));
            assert_says(&run(&[2, 3], None).unwrap_err(), &["`revise`"]);
            assert_eq!(run(&[], Some(choice)), Ok(vec![second]));
        }
    }
}

#[test]
fn a_sink_that_keeps_failing_on_a_windows_result_is_tried_ever_less_often() {
    let (t, input, db) = (in_memory(), Input::new(1), db());
    let windows = gather(windowed(timed(&t, input.source(), lag(0)), tens()));
    let inside = windows.flat_map("inside", |w, out| w.value.iter().for_each(|n| out.emit(*n)));
    inside.sink("db", db);
    db.down_if(|call| matches!(call, Call::Update(_, _, tuples) if !tuples.is_empty()));
    let mut run = start(t);
    deliver(&run, input, [1, 2, 12]);
    run.advance(60 * SECOND);
    let rollbacks = stats(&run.summary()).rollbacks;
    assert!((3..100).contains(&rollbacks), "{rollbacks}");

    db.down_if(|_| false);
    input.end();
    run.finish().unwrap();
    assert_eq!(db.rows(), [1, 2, 12]);
}

#[test]
fn a_window_waits_for_what_an_earlier_bolt_emits_as_it_closes() {
    let trailer = bolt(|hook, out| {
        match hook {
            Hook::Execute(number) => out.emit(number),
            Hook::Close => out.emit(9),
            _ => {}
        }
        Ok(())
    });
    let (directory, log) = (tempfile::tempdir().unwrap(), Input::of(1, []));
    let given = run_on(directory.path(), log, &[1, 2], |times| {
        let numbers = times.then("trailer", trailer).parallelism(1);
        let windows = numbers.over_all().count_window(5, 5);
        let windows = windows.process("op", collect(), |_, all, out| out.emit(all));
        windows.over_all().count("count");
        windows
    });
    assert_eq!(given, Ok(vec![vec![1, 2, 9]]));
}

#[test]
fn many_runs_of_a_join_by_arrival_give_the_pairs_of_one() {
    for is_by_count in [true, false] {
        let (directory, log) = (tempfile::tempdir().unwrap(), Input::of(1, []));
        // One tuple in each run settles their order.
        let pairs = (0..6).flat_map(|n| {
            let pairs = run_on(directory.path(), log, &[n], |times| {
                let [left, right] = [("evens", 0), ("odds", 1)]
                    .map(|(name, rest)| times.filter(name, move |n| n % 2 == rest).over_all());
                let pairs = match is_by_count {
                    true => left.join(right).in_count_windows("op", 6, 3),
                    false => (left.join(right))
                        .in_clock_windows("op", Windows::tumbling(HOUR))
                        .map("pairs", |window| window.value),
                };
                pairs.over_all().count("count");
                pairs
            });
            pairs.unwrap()
        });
        let of_all = [0, 2, 4].map(|left| [1, 3, 5].map(|right| (left, right)));
        let of_first_three = [(0, 1), (2, 1)].into_iter().filter(|_| is_by_count);
        assert_same(pairs, of_all.into_iter().flatten().chain(of_first_three));
    }
}

#[test]
fn a_later_run_repeats_no_pair_of_a_join() {
    let (directory, lefts, rights) = (
        tempfile::tempdir().unwrap(),
        Input::of(1, []),
        Input::of(1, []),
    );
    let run = |more_left: &[u32], more_right: &[u32]| {
        lefts.send(more_left.to_vec());
        rights.send(more_right.to_vec());
        let t = stored_in(&directory);
        let left = timed(&t, lefts.source(), lag(20));
        let right = timed_as("rights", &t, rights.source(), lag(20));
        let join = || left.over_all().join(right.over_all());
        let windows = join().in_windows("windows", tens(), OWN_TIME, OWN_TIME);
        let (pairs, late) = (windows.collect("pairs"), windows.late().collect("late"));
        let near = join()
            .within("within", ms(5), ms(5), OWN_TIME, OWN_TIME)
            .collect("near");
        complete(t);
        (
            Vec::from_iter(pairs.take().iter().map(|w| w.value)),
            late.take().len(),
            near.take(),
        )
    };
    assert_eq!(run(&[1], &[2]), (vec![(1, 2)], 0, vec![(1, 2)]));
    assert_eq!(run(&[], &[3]), (vec![(1, 3)], 0, vec![(1, 3)]));
}

#[test]
fn many_runs_of_a_join_in_windows_give_the_pairs_of_one() {
    for_seeds(12, |rng| {
        let (directory, cut) = (tempfile::tempdir().unwrap(), Cut::random(rng));
        let logs = [Input::of(1, []), Input::of(1, [])];
        let (mut events, mut pairs, mut lone) = (Vec::new(), Vec::new(), Vec::new());
        let mut times = Vec::from_iter(0..150);
        rng.shuffle(&mut times);
        for _ in 0..4 {
            for id in times.drain(..rng.usize(..6)) {
                let side = rng.usize(..2);
                logs[side].send([id]);
                events.push(Event {
                    time: id.into(),
                    id,
                    key: 0,
                    value: 0,
                    side,
                });
            }
            let t = stored_in(&directory);
            let [left, right] = [("lefts", logs[0]), ("rights", logs[1])]
                .map(|(name, log)| timed_as(name, &t, log.source(), lag(1000)).over_all());
            let join = left.outer_join(right);
            let results = join.in_windows("join", cut.windows(), OWN_TIME, OWN_TIME);
            let results = results.collect("results");
            assert_eq!(complete(t).dead_letters(), 0);
            for window in results.take() {
                match window.value {
                    (Some(left), Some(right)) => pairs.push((left, right)),
                    alone => lone.push((window.start, alone)),
                }
            }
        }
        let mut expected = Vec::new();
        for window in cut.apply(&events) {
            let (lefts, rights): (Vec<Event>, _) = window.value.iter().partition(|e| e.side == 0);
            for left in lefts {
                expected.extend(rights.iter().map(|right| (left.id, right.id)));
            }
        }
        assert_same(pairs, expected);
        assert!(sorted(lone).windows(2).all(|two| two[0] != two[1]));
    });
}

#[test]
fn a_partitions_time_outlives_a_kill_and_goes_when_the_windows_do() {
    let (directory, log) = (tempfile::tempdir().unwrap(), Input::new(1));
    let begin = || {
        let t = stored_in(&directory);
        let watch = Watch::new(
            timed(&t, log.source(), lag(0).follow_clock_when_idle()),
            tens(),
        );
        (start(t), watch)
    };
    let (run, _) = begin();
    deliver(&run, log, [1, 2]);
    kill(run);

    let (run, watch) = begin();
    run.advance(11 * SECOND);
    assert_eq!(watch.closed(), [(0..10, vec![1, 2])]);
    kill(run);

    let t = stored_in(&directory);
    log.send([3]);
    log.end();
    let read = timed(t.discard_state("windows"), log.source(), lag(0)).collect("read");
    complete(t);
    assert_eq!(read.take(), [3]);
}
