//! Windows and batches with tuple trees.

use std::time::SystemTime;

use rainband::aggregate::count;
use rainband::testing::{BoltTest, Feed, Verdict, inject};
use rainband::{Guarantee, Time, Token, Windows};

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

/// Puts a bolt after the windows that leaves the token of each result to the test.
fn hold_results(times: rainband::Stream<'_, u32>, windows: Windows) -> &'static Log<Token> {
    let (tokens, results) = (shared(), gather(windowed(times, windows)));
    results
        .map("ends", |window| window.end.0 as u32)
        .then("hold", holder(tokens));
    tokens
}

#[test]
fn a_tuple_is_acked_when_the_result_of_its_last_window_is() {
    let (t, feed) = (topology(), Feed::new());
    let tokens = hold_results(fed(&t, &feed), Windows::sliding(ms(20), ms(10)));
    let run = start(t);
    feed.send([1, 2, 11]);
    run.settle();
    assert_eq!(tokens.take().into_iter().map(Token::ack).count(), 1);
    feed.send([21]);
    run.advance(SECOND);
    assert_eq!((feed.acked(), tokens.len()), (vec![], 1));
    tokens.take().into_iter().for_each(Token::ack);
    run.settle();
    assert_eq!((sorted(feed.acked()), feed.failed()), (vec![1, 2], vec![]));
}

#[test]
fn a_result_that_fails_is_emitted_again_and_its_tuples_are_not() {
    let (t, feed) = (topology(), Feed::new());
    let tokens = hold_results(fed(&t, &feed), tens());
    let run = start(t);
    feed.send([1, 2, 11]);
    for _ in 0..3 {
        run.advance(20 * SECOND);
        assert_eq!(tokens.take().into_iter().map(Token::fail).count(), 1);
    }
    run.advance(20 * SECOND);
    assert_eq!((feed.acked(), feed.failed()), (vec![], vec![]));
    tokens.take().into_iter().for_each(Token::ack);
    run.settle();
    assert_eq!(sorted(feed.acked()), [1, 2]);
}

#[test]
fn a_result_that_fails_is_still_on_time_for_a_further_window() {
    let (t, feed) = (topology(), Feed::of(0..40));
    let times = fed(&t, &feed).over_all().in_time_order("sort", OWN_TIME);
    let watch = Watch::new(times.map("flaky", u32::clone), tens());
    inject(&t, "flaky", |call| retry_if(call % 7 == 0));
    complete(t);
    assert_eq!(
        Vec::from_iter(watch.closed().into_iter().flat_map(|w| w.1)),
        all(0..40)
    );
    assert_eq!(sorted(feed.acked()), all(0..40));
}

#[test]
fn held_tuples_do_not_time_out_or_count_against_max_pending() {
    let (t, feed) = (topology(), Feed::new());
    let times = t
        .spout("times", feed.spout())
        .max_pending(10)
        .event_time(OWN_TIME, lag(0));
    let watch = Watch::new(*times, Windows::tumbling(SECOND));
    let run = start(t);
    feed.send(0..1000);
    run.advance(600 * SECOND);
    assert_eq!(run.summary()["windows"].counts.executed, 1000);
    assert_eq!((feed.acked(), feed.failed()), (vec![], vec![]));
    feed.send([1000]);
    run.advance(SECOND);
    assert_eq!(watch.closed(), [(0..1000, all(0..1000))]);
    assert_eq!(sorted(feed.acked()), all(0..1000));
}

#[test]
fn a_retry_before_a_window_is_made_in_place_for_as_long_as_it_takes() {
    let (t, feed, gate) = (topology(), Feed::of(0..20), shared::<Gate>());
    let watch = Watch::new(fed(&t, &feed).map("flaky", u32::clone), tens());
    inject(&t, "flaky", |call| {
        if call > 4 {
            gate.retry_while_shut()
        } else {
            Ok(())
        }
    });
    let mut run = start(t);
    run.advance(20 * SECOND);
    gate.open();
    run.finish().unwrap();
    assert_eq!(watch.closed(), [(0..10, all(0..10)), (10..20, all(10..20))]);
    assert_eq!((sorted(feed.acked()), feed.failed()), (all(0..20), vec![]));
}

/// Those behind the failing tuple time out meanwhile, and their spout replays them.
#[test]
fn an_outage_before_a_window_that_outlasts_the_timeout_loses_nothing() {
    let (t, input, gate) = (
        under(Guarantee::AtLeastOnce),
        Input::of(1, 0..20),
        shared::<Gate>(),
    );
    let watch = Watch::new(
        timed(&t, input.source(), lag(0)).map("flaky", u32::clone),
        tens(),
    );
    inject(&t, "flaky", |call| {
        if call > 4 {
            gate.retry_while_shut()
        } else {
            Ok(())
        }
    });
    let mut run = start(t);
    run.advance(100 * SECOND);
    gate.open();
    run.finish().unwrap();
    let mut inside = sorted(watch.closed().into_iter().flat_map(|(_, numbers)| numbers));
    inside.dedup();
    assert_eq!(inside, all(0..20));
}

#[test]
fn a_finite_source_ends_with_every_window_and_position_under_any_guarantee() {
    for guarantee in GUARANTEES {
        let (t, input) = (under(guarantee), Input::of(2, (0..30).rev()));
        let watch = Watch::new(bounded(&t, input.source(), OWN_TIME), tens());
        complete(t);
        let expected = [
            (0..10, all(0..10)),
            (10..20, all(10..20)),
            (20..30, all(20..30)),
        ];
        assert_eq!(watch.closed(), expected, "{guarantee:?}");
        let notices = input.notices.take();
        assert!(
            (0..2).all(|p| notices.contains(&Notice::Committed(p, 15))),
            "{notices:?}"
        );
    }
}

#[test]
fn a_source_commits_no_position_past_a_tuple_in_an_open_window() {
    let (t, input) = (under(Guarantee::AtLeastOnce), Input::new(1));
    Watch::new(timed(&t, input.source(), lag(0)), tens());
    let run = start(t);
    deliver(&run, input, [1, 2]);
    assert_eq!(input.notices.take(), []);
    deliver(&run, input, [11]);
    assert_eq!(input.notices.take(), [Notice::Committed(0, 2)]);
}

#[test]
fn a_stop_acks_what_the_windows_hold() {
    let (t, feed) = (topology(), Feed::new());
    let watch = Watch::new(fed(&t, &feed), tens());
    let mut run = start(t);
    feed.send([1, 2, 3]);
    run.settle();
    run.stop();
    run.finish().unwrap();
    assert_eq!(watch.closed(), [(0..10, vec![1, 2, 3])]);
    assert_eq!(
        (sorted(feed.acked()), feed.failed()),
        (vec![1, 2, 3], vec![])
    );
}

#[test]
fn a_tuple_more_than_a_day_ahead_is_a_dead_letter() {
    let (directory, now) = (tempfile::tempdir().unwrap(), Time::from(SystemTime::now()));
    let time = times_of(&[0, 23, 25].map(|hours| (now + hours * 3600 * SECOND).0));
    let (t, feed) = (topology(), Feed::of(0..3));
    t.dead_letters(directory.path().join("letters"));
    let times = t.spout("times", feed.spout()).event_time(time, lag(0));
    let watch = Watch::of(times.over_all().window(tens(), time));
    assert_eq!(finish(t.start().unwrap()).unwrap().dead_letters(), 1);
    assert_eq!(
        Vec::from_iter(watch.closed().into_iter().flat_map(|w| w.1)),
        [0, 1]
    );
    assert_eq!(sorted(feed.acked()), [0, 1, 2]);
}

#[test]
fn a_window_by_count_holds_a_tuple_until_it_has_left() {
    let mut test = BoltTest::with(|n| n.over_all().count_window(3, 1).aggregate("last", count()));
    (0..4_u32).for_each(|n| _ = test.send(n));
    let (acked, pending) = (Verdict::Acked, Verdict::Pending);
    assert_eq!(test.verdicts(), [acked, acked, pending, pending]);
    test.finish().unwrap();
    assert_eq!(test.verdicts(), [acked; 4]);
}

#[test]
fn an_input_of_a_batch_is_acked_when_the_batchs_result_is() {
    let (t, feed, tokens) = (topology(), Feed::new(), shared::<Log<Token>>());
    let counts = fed(&t, &feed).aggregate("count", count());
    counts
        .map("small", |count| *count as u32)
        .then("hold", holder(tokens));
    let run = start(t);
    feed.send([1, 2, 3]);
    run.advance(SECOND);
    assert_eq!(feed.acked(), NO_NUMBERS);
    tokens.take().into_iter().for_each(Token::ack);
    run.settle();
    assert_eq!(sorted(feed.acked()), [1, 2, 3]);
}
