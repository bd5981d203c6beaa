//! When windows close: the rows of the manual's table of watermarks.

use std::num::NonZero;
use std::time::SystemTime;

use rainband::testing::Feed;
use rainband::{Time, Transient, Windows, files};
use rainband_rig::wait_until;

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

const HOUR: u32 = 3_600_000;

#[test]
fn a_window_has_its_start_and_not_its_end_and_closes_when_the_watermark_is_there() {
    let (run, input, watch) = watch(1, lag(5), tens());
    deliver(&run, input, [0, 9, 10, 14]);
    assert_eq!(watch.closed(), NO_WINDOWS);
    deliver(&run, input, [15]);
    assert_eq!(watch.closed(), [(0..10, vec![0, 9])]);
    deliver(&run, input, [65]);
    assert_eq!(
        watch.closed(),
        [(10..20, vec![10, 14, 15])],
        "and no empty ones"
    );
}

#[test]
fn a_session_ends_at_a_whole_gap_and_a_tuple_between_two_joins_them() {
    let (run, input, watch) = watch(1, lag(50), Windows::sessions(ms(10)));
    deliver(&run, input, [0, 9, 19, 37, 28, 100]);
    assert_eq!(
        watch.closed(),
        [(0..19, vec![0, 9]), (19..47, vec![19, 28, 37])]
    );
}

#[test]
fn the_slowest_partition_sets_the_watermark() {
    for (guarantee, tasks) in GUARANTEES
        .into_iter()
        .flat_map(|g| [(g, 1), (g, 2), (g, 3)])
    {
        let (t, input) = (under(guarantee), Input::new(2));
        let watch = Watch::new(timed(&t, input.source(), lag(0)).parallelism(tasks), tens());
        let run = start(t);
        deliver(&run, input, [0, 2, 40, 1, 3]);
        assert_eq!(watch.closed(), NO_WINDOWS, "{guarantee:?}, {tasks}");
        deliver(&run, input, [5, 11]);
        assert_eq!(
            watch.closed(),
            [(0..10, vec![0, 1, 2, 3, 5])],
            "{guarantee:?}, {tasks}"
        );
    }
}

#[test]
fn an_idle_partition_holds_back_no_other_until_it_wakes() {
    for (guarantee, tasks) in GUARANTEES.into_iter().flat_map(|g| [(g, 1), (g, 2)]) {
        let (t, input) = (under(guarantee), Input::new(2));
        let watch = Watch::new(timed(&t, input.source(), lag(0)).parallelism(tasks), tens());
        let run = start(t);
        deliver(&run, input, [0, 2, 1, 3]);
        run.advance(9 * SECOND);
        deliver(&run, input, [12]);
        assert_eq!(watch.closed(), NO_WINDOWS, "{guarantee:?}, {tasks}");
        run.advance(2 * SECOND);
        assert_eq!(
            watch.closed(),
            [(0..10, vec![0, 1, 2, 3])],
            "{guarantee:?}, {tasks}"
        );

        deliver(&run, input, [13]);
        deliver(&run, input, [40]);
        run.advance(SECOND);
        deliver(&run, input, [15, 21]);
        assert_eq!(
            watch.closed(),
            [(10..20, vec![12, 13, 15])],
            "{guarantee:?}, {tasks}"
        );
    }
}

#[test]
fn an_input_that_is_idle_or_has_ended_holds_back_no_other() {
    for ends in [false, true] {
        let (t, busy, quiet) = (topology(), Feed::new(), Feed::new());
        let silent = t
            .spout("quiet", quiet.spout())
            .event_time(OWN_TIME, lag(0).idle_after(SECOND));
        let watch = Watch::new(fed(&t, &busy).merge("both", [*silent]), tens());
        let run = start(t);
        busy.send([0, 1, 10]);
        run.advance(ms(500));
        assert_eq!(watch.closed(), NO_WINDOWS);
        if ends {
            quiet.end();
        }
        run.advance(ms(if ends { 100 } else { 1000 }));
        assert_eq!(watch.closed(), [(0..10, vec![0, 1])], "{ends}");
    }
}

#[test]
fn a_partition_that_fails_is_not_idle() {
    for (guarantee, tasks) in GUARANTEES.into_iter().flat_map(|g| [(g, 1), (g, 2)]) {
        let (t, input, gate) = (under(guarantee), Input::new(2), shared::<Gate>());
        let odd_is_down = move |partition, _: &mut _| match partition {
            0 => Ok(()),
            _ => gate.retry_while_shut(),
        };
        let times = timed(&t, input.source().before_read(odd_is_down), lag(0));
        let watch = Watch::new(times.parallelism(tasks), tens());
        let run = start(t);
        deliver(&run, input, [0, 2, 40, 1, 3, 41]);
        run.advance(60 * SECOND);
        assert_eq!(watch.closed(), NO_WINDOWS, "{guarantee:?}, {tasks}");
        gate.open();
        run.advance(30 * SECOND);
        assert_eq!(
            watch.closed(),
            [(0..10, vec![0, 1, 2, 3])],
            "{guarantee:?}, {tasks}"
        );
    }
}

#[test]
fn a_spout_that_is_held_up_is_not_idle() {
    let (t, slow, fast, gate) = (
        topology(),
        Feed::of(0..5),
        Feed::of([50, 51]),
        shared::<Gate>(),
    );
    let held = t
        .spout("slow", slow.spout())
        .max_pending(2)
        .event_time(OWN_TIME, lag(0));
    let held = held.process("held", move |n, out| {
        gate.retry_while_shut().map(|()| out.emit(*n))
    });
    let watch = Watch::new(fed(&t, &fast).merge("both", [held]), tens());
    let mut run = start(t);
    run.advance(25 * SECOND);
    gate.open();
    run.finish().unwrap();
    assert_eq!(watch.closed(), [(0..10, all(0..5)), (50..60, vec![50, 51])]);
}

#[test]
fn when_all_is_quiet_the_watermark_stands_unless_it_follows_the_clock() {
    let minutes = || Windows::tumbling(60 * SECOND);
    let (run, input, standing) = watch(2, lag(0), minutes());
    deliver(&run, input, 0..4);
    run.advance(3600 * SECOND);
    assert_eq!(standing.closed(), NO_WINDOWS);

    // A single tuple is a jump that no other bears out.
    for numbers in [0..4, 0..1] {
        let (run, input, following) = watch(2, lag(5000).follow_clock_when_idle(), minutes());
        deliver(&run, input, numbers.clone());
        run.advance(64 * SECOND);
        assert_eq!(following.closed(), NO_WINDOWS);
        run.advance(2 * SECOND);
        assert_eq!(following.closed(), [(0..60_000, all(numbers))]);
    }
}

#[test]
fn tuples_far_ahead_make_no_other_late_and_wait_in_their_window() {
    for (place, burst) in [(0, 1), (1, 1), (500, 1), (1000, 1), (900, 99)] {
        let (mut run, input, watch) = watch(1, lag(0), Windows::tumbling(ms(500)));
        let mut numbers = all(0..1000);
        numbers.splice(place..place, HOUR..HOUR + burst);
        numbers
            .chunks(250)
            .for_each(|some| deliver(&run, input, some.to_vec()));
        assert_eq!(
            watch.closed(),
            [(0..500, all(0..500))],
            "{burst} at {place}"
        );
        input.end();
        run.finish().unwrap();
        let ahead = (
            i64::from(HOUR)..i64::from(HOUR) + 500,
            all(HOUR..HOUR + burst),
        );
        assert_eq!(watch.closed(), [(500..1000, all(500..1000)), ahead]);
    }
}

#[test]
fn a_jump_is_followed_once_enough_tuples_bear_it_out() {
    for (before, needed) in [(3, 2), (2000, 100)] {
        let (run, input, watch) = watch(1, lag(0), Windows::tumbling(5 * SECOND));
        deliver(&run, input, (0..before).chain(HOUR..HOUR + needed - 1));
        assert_eq!(watch.closed(), NO_WINDOWS);
        deliver(&run, input, [HOUR + needed]);
        assert_eq!(watch.closed(), [(0..5000, all(0..before))]);
    }
}

#[test]
fn a_step_is_no_jump_if_the_policy_allows_it_or_the_partition_was_quiet_that_long() {
    for (policy, quiet) in [(lag(0).largest_jump(3601 * SECOND), 0), (lag(0), 3600)] {
        let (run, input, watch) = watch(1, policy, tens());
        deliver(&run, input, [0, 1]);
        run.advance(quiet * SECOND);
        deliver(&run, input, [HOUR]);
        run.advance(SECOND);
        assert_eq!(watch.closed(), [(0..10, vec![0, 1])], "{quiet}");
    }
}

#[test]
fn no_number_of_tuples_moves_the_watermark_past_the_present() {
    let then = Time::from(SystemTime::now()).0 / 10 * 10 - 1000;
    let ahead = then + i64::from(HOUR);
    let time = times_of(&[&[then, then], &[ahead; 300][..], &[then + 1, then + 10]].concat());
    let (t, input) = (in_memory(), Input::new(1));
    let times = t.source("times", input.source()).event_time(time, lag(0));
    let watch = Watch::of(times.over_all().window(tens(), time));
    let running = t.start().unwrap();
    input.send(0..302);
    wait_until(|| running.summary()["windows"].counts.executed == 302);
    input.send(302..304);
    input.end();
    finish(running).unwrap();
    assert_eq!(watch.late(), NO_NUMBERS);
    assert_eq!(watch.closed()[0], (then..then + 10, vec![0, 1, 302]));
}

#[test]
fn a_file_gives_the_same_windows_however_it_is_split_or_ordered() {
    for_seeds(6, |rng| {
        let (directory, mut numbers) = (tempfile::tempdir().unwrap(), all(0..200));
        rng.shuffle(&mut numbers);
        let (first, second) = numbers.split_at(rng.usize(..200));
        let paths = [("first", first), ("second", second)].map(|(name, numbers)| {
            let path = directory.path().join(name);
            let lines = String::from_iter(numbers.iter().map(|n| format!("{n}\n")));
            std::fs::write(&path, lines).map(|()| path).unwrap()
        });
        let lines = files::lines(paths).parse(|line| line.text().parse::<u32>().map(Some));
        let lines = lines.piece_bytes(NonZero::new(rng.u64(1..300)).unwrap());
        let t = under(GUARANTEES[rng.usize(..3)]);
        let times = t.source("times", lines).parallelism(rng.usize(1..5));
        let watch = Watch::new(*times.event_time(OWN_TIME, lag(0)), tens());
        run(t);
        let window = |n: u32| (i64::from(n)..i64::from(n) + 10, all(n..n + 10));
        assert_eq!(
            watch.closed(),
            Vec::from_iter((0..200).step_by(10).map(window))
        );
    });
}

#[test]
fn a_watermark_overtakes_no_bolt_that_buffers_or_waits() {
    for (guarantee, kind) in GUARANTEES
        .into_iter()
        .flat_map(|g| [(g, 0), (g, 1), (g, 2)])
    {
        let (t, input) = (under(guarantee), Input::new(1));
        let buffer = bolt_with(move |hook, held: &mut Transient<Vec<_>>, out| {
            match hook {
                Hook::Execute(n) => held.push((n, (kind == 1).then(|| out.hold()))),
                Hook::Flush => {
                    for (n, mut token) in held.drain(..) {
                        out.emit_anchored(&mut token, n);
                        token.into_iter().for_each(rainband::Token::ack);
                    }
                }
                _ => {}
            }
            Ok(())
        });
        let times = timed(&t, input.source(), lag(0));
        let delayed = match kind {
            0 | 1 => times.then("buffer", buffer),
            _ => times.map_async("slow", |n: u32| async move {
                tokio::time::sleep(ms((n % 4).into())).await;
                Ok(n)
            }),
        };
        let watch = Watch::new(delayed, tens());
        let run = start(t);
        for first in [0, 15, 30] {
            input.send(first..first + 15);
            run.advance(ms(30));
        }
        run.advance(SECOND);
        assert_eq!(watch.late(), NO_NUMBERS, "{guarantee:?}, {kind}");
        let closed = watch.closed().into_iter().flat_map(|(_, numbers)| numbers);
        assert_eq!(Vec::from_iter(closed), all(0..40), "{guarantee:?}, {kind}");
    }
}

/// No further tuple comes to set the watermark again.
#[test]
fn a_window_whose_result_is_rolled_back_closes_again() {
    let cases = [
        (lag(0), vec![15]),
        (lag(0).follow_clock_when_idle(), vec![]),
    ];
    for (policy, last) in cases {
        let (t, input, db, calls) = (topology(), Input::new(1), db(), Counter::default());
        db.down_if(move |call| matches!(call, Call::Prepare(..)) && calls.bump() <= 6);
        let windows = gather(windowed(timed(&t, input.source(), policy), tens()));
        windows
            .map("sizes", |window| window.value.len() as u32)
            .sink("db", db);
        let run = start(t);
        deliver(&run, input, [1, 2]);
        deliver(&run, input, last);
        run.advance(600 * SECOND);
        assert_eq!((db.rows(), stats(&run.summary()).rollbacks), (vec![2], 6));
    }
}

#[test]
fn an_input_that_has_ended_far_ahead_closes_nothing_for_a_quiet_one() {
    let (t, quiet) = (topology(), Input::new(1));
    let file = timed_as("file", &t, Input::of(1, [500, 501]).source(), lag(0));
    let watch = Watch::new(
        timed(&t, quiet.source(), lag(0)).merge("both", [file]),
        tens(),
    );
    let run = start(t);
    run.advance(60 * SECOND);
    deliver(&run, quiet, [1, 2, 11]);
    run.advance(SECOND);
    assert_eq!(
        (watch.closed(), watch.late()),
        (vec![(0..10, vec![1, 2])], vec![])
    );
}

#[test]
fn a_partition_with_a_backlog_does_not_run_far_ahead_of_another() {
    const EACH: u32 = 200_000;
    for guarantee in [
        rainband::Guarantee::ExactlyOnce,
        rainband::Guarantee::AtMostOnce,
    ] {
        // Partition 1 covers ten times the time of partition 0, in as many tuples.
        let (t, input) = (
            under(guarantee),
            Input::of(2, (0..EACH).flat_map(|n| [2 * n, 20 * n + 1])),
        );
        let times = timed(&t, input.source(), lag(0));
        let read = times.collect("read");
        Watch::new(times, rainband::Windows::tumbling(ms(100_000)));
        complete(t);

        let read = read.take();
        let last_dense = read.iter().rposition(|n| n % 2 == 0).unwrap();
        let ahead = read[..last_dense].iter().filter(|&&n| n > 2 * EACH).count();
        assert_eq!(read.len(), 2 * EACH as usize);
        assert!(ahead < 50_000, "{guarantee:?}: {ahead}");
    }
}
