//! The wrapper that emits failed tuples again.

use rainband::testing::{Feed, FeedSpout};
use rainband::{Backoff, Error, Failure, PerTask, Replay, Stream, Topology};

use crate::support::*;

type Replaying = Replay<FeedSpout<u32>>;

fn replaying<'t>(
    t: &'t Topology,
    feed: &Feed<u32>,
    tune: fn(Replaying) -> Replaying,
) -> Stream<'t, u32> {
    let spout = feed.spout();
    *t.spout("in", move || tune(Replay::new(spout())))
}

#[test]
fn waits_double_up_to_the_longest_and_the_spout_hears_only_the_ack() {
    let (t, feed, times) = (topology(), Feed::of([1]), shared::<Log<_>>());
    let numbers = replaying(&t, &feed, |replay| {
        let (first, longest) = (SECOND, 5 * SECOND);
        replay.backoff(Backoff { first, longest })
    });
    numbers.process::<()>("store", move |_, out| {
        times.push(out.uptime().as_secs());
        match times.len() {
            ..6 => Err(Failure::retry("down")),
            _ => Ok(()),
        }
    });
    let counts = start(t).finish().unwrap()["in"].counts;
    assert_eq!(times.take(), [0, 1, 3, 7, 12, 17]);
    assert_eq!((feed.acked(), feed.failed()), (vec![1], vec![]));
    assert_eq!((counts.emitted, counts.replayed, counts.failed), (6, 5, 5));
}

#[test]
fn a_tuple_that_runs_out_of_attempts_is_a_dead_letter_and_fails_once() {
    let (t, feed) = (topology(), Feed::of([1, 2, 3]));
    replaying(&t, &feed, |replay| replay.attempts(3)).for_each("store", |&n| match n {
        2 => Err(Failure::retry("never")),
        _ => Ok(()),
    });
    let mut run = start(t);
    assert_eq!(run.finish().unwrap()["store"].counts.failed, 3);
    assert_eq!((feed.acked(), feed.failed()), (vec![1, 3], vec![2]));
    let [letter] = run.dead_letters().try_into().unwrap();
    assert_eq!(letter.cause, "given up after 3 attempts");
    assert_eq!((letter.component, letter.content), ("in".into(), 2.into()));
}

#[test]
fn a_run_that_gives_up_on_everything_is_a_wrong_set_up() {
    let t = topology();
    replaying(&t, &Feed::of(0..50), |replay| replay.attempts(2))
        .for_each("store", |_| Err(Failure::retry("wrong password")));
    match start(t).finish() {
        Err(Error::MostlyRejected {
            rejected, total, ..
        }) => assert_eq!((rejected, total), (50, 50)),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_tuple_that_times_out_is_replayed() {
    let (t, feed, tokens) = (topology(), Feed::of([1]), shared());
    replaying(&t, &feed, |replay| replay).then("hold", holder(tokens));
    let mut run = start(t);
    run.advance(31 * SECOND);
    let [_lost, replayed] = tokens.take().try_into().unwrap();
    replayed.ack();
    run.finish().unwrap();
    assert_eq!((feed.acked(), feed.failed()), (vec![1], vec![]));
}

#[test]
fn an_outage_pauses_the_spout_and_loses_nothing() {
    let (t, feed, database) = (topology(), Feed::of(0..10_000), shared::<Gate>());
    replaying(&t, &feed, |replay| replay).for_each("store", move |_| database.retry_while_shut());
    let mut run = start(t);
    run.advance(20 * SECOND);
    let counts = run.summary()["in"].counts;
    assert!(counts.emitted - counts.replayed < 1000, "{counts:?}");
    database.open();
    run.finish().unwrap();
    assert_eq!(sorted(feed.acked()), sorted(0..10_000));
}

#[test]
fn a_stop_fails_what_is_still_being_replayed() {
    let (t, feed) = (topology(), Feed::of([1]));
    replaying(&t, &feed, |replay| replay).for_each("store", |_| Err(Failure::retry("down")));
    let mut run = start(t);
    run.stop();
    assert_eq!(run.finish().unwrap().elapsed, 30 * SECOND);
    assert_eq!((feed.acked(), feed.failed()), (vec![], vec![1]));
}

// In Storm, tuples that only queued behind a slow bolt timed out, and their replays made it worse:
// https://github.com/apache/storm/pull/8787
#[test]
fn a_slow_bolt_does_not_start_a_storm_of_replays() {
    let (t, feed) = (topology(), Feed::of(0..300));
    t.timeout(2 * SECOND);
    // A call cannot take fake time. So each tuple follows an untracked `None`, which is tried in
    // place until 100 ms have passed since the tuple before.
    let paced = replaying(&t, &feed, |replay| replay).flat_map("pace", |&n, out| {
        out.emit_unanchored(None);
        out.emit(Some(n));
    });
    let slow = bolt_with::<_, (), _>(|hook, free_at: &mut PerTask<_>, out| {
        match hook {
            Hook::Execute(None) if out.uptime() < **free_at => return Err(Failure::retry("busy")),
            Hook::Execute(Some(_)) => **free_at = out.uptime() + 100 * MILLISECOND,
            _ => {}
        }
        Ok(())
    });
    paced.then("slow", slow);
    let summary = start(t).finish().unwrap();
    assert_eq!(sorted(feed.acked()), sorted(0..300));
    assert!(summary.elapsed > 29 * SECOND, "{summary}");
    assert!(summary["in"].counts.replayed < 30, "{summary}");
}

#[test]
fn a_failed_tuple_that_nothing_would_replay_ends_the_run() {
    let once = || {
        spout(|calls, out| {
            if calls == 0 {
                out.emit_with_id(1u32, ());
            }
            more_if(false)
        })
    };
    let failing = |numbers: Stream<'_, u32>| {
        numbers.for_each("store", |_| Err(Failure::retry("down")));
    };
    let t = topology();
    failing(*t.spout("in", once()));
    let error = start(t).finish().unwrap_err().to_string();
    assert!(
        error.contains("`in`: one of its tuples has failed"),
        "{error}"
    );

    let (t, new) = (topology(), once());
    failing(*t.spout("in", move || Replay::new(new()).attempts(2)));
    assert_eq!(start(t).finish().unwrap().dead_letters(), 1);
}
