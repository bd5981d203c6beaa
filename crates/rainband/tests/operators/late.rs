//! Which tuples are late, and where they go.

use rainband::testing::Feed;
use rainband::{Side, Windows};

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

#[test]
fn a_tuple_is_late_exactly_when_the_manual_says() {
    for_seeds(20, |rng| {
        let (cut, delay) = (Cut::random(rng), rng.i64(0..20));
        let (mut run, input, watch) = watch(1, lag(delay), cut.windows());
        let event = |n: u32| Event {
            time: n.into(),
            id: n,
            key: 0,
            value: 0,
            side: 0,
        };
        // The first tuple alone sets no watermark.
        deliver(&run, input, [100, 100]);
        let (mut on_time, mut latest, mut results) = (vec![event(100); 2], 100, Vec::new());
        let model = |events: &[Event], until: i64| {
            let due = cut
                .apply(events)
                .into_iter()
                .filter(|window| window.end.0 <= until);
            let ids = |events: Vec<Event>| Vec::from_iter(events.iter().map(|event| event.id));
            Vec::from_iter(due.map(|w| (w.start.0..w.end.0, ids(w.value))))
        };
        for _ in 0..25 {
            let (n, watermark) = (latest + rng.i64(-60..40), latest - delay);
            let is_late = match cut {
                Cut::Even { .. } => !model(&[event(n as u32)], watermark).is_empty(),
                Cut::Sessions { .. } => {
                    let mut sessions = model(&on_time, i64::MAX).into_iter();
                    n < watermark && !sessions.any(|(s, _)| s.end > watermark && s.contains(&n))
                }
            };
            deliver(&run, input, [n as u32]);
            on_time.extend((!is_late).then(|| event(n as u32)));
            latest = latest.max(n);
            results.extend(watch.closed());
            assert_eq!(
                watch.late(),
                Vec::from_iter(is_late.then_some(n as u32)),
                "{cut:?}"
            );
            assert_eq!(results, model(&on_time, latest - delay), "{cut:?}");
        }
        input.end();
        run.finish().unwrap();
        results.extend(watch.closed());
        assert_eq!(results, model(&on_time, i64::MAX), "{cut:?}");
    });
}

/// Storm's issue 5642: late tuples were never acked, and were replayed without end.
#[test]
fn a_late_tuple_is_acked_once_and_is_a_dead_letter_in_no_window() {
    let (t, feed) = (topology(), Feed::new());
    let windows = gather(windowed(fed(&t, &feed), Windows::tumbling(10 * SECOND))).collect("out");
    let mut run = start(t);
    feed.send([20_000, 20_000]);
    run.advance(SECOND);
    feed.send([5000]);
    run.advance(120 * SECOND);
    assert_eq!((feed.acked(), feed.failed()), (vec![5000], vec![]));
    assert_eq!(rejected(&run), [5000]);
    assert_says(&causes(&run)[0], &["late", "00:00:05", "00:00:20"]);
    feed.end();
    assert_eq!(run.finish().unwrap()["windows"].counters["late"], 1);
    assert_eq!(brief(windows.take()), [(20_000..30_000, vec![20_000; 2])]);
}

/// Storm's issue 7782: the late stream could not be serialized.
#[test]
fn the_late_stream_has_the_tuples_unchanged_and_they_are_no_dead_letters() {
    for guarantee in GUARANTEES {
        let (t, input, db) = (under(guarantee), Input::new(1), db());
        let windows = gather(windowed(timed(&t, input.source(), lag(0)), tens()));
        windows.late().shuffle().sink("late", db).parallelism(2);
        let run = start(t);
        deliver(&run, input, [20, 20]);
        deliver(&run, input, [5, 19, 20]);
        assert_eq!(db.rows(), [5, 19]);
        let summary = run.summary();
        assert_eq!(
            (summary["windows"].counters["late"], summary.dead_letters()),
            (2, 0)
        );
    }
}

#[test]
fn sorting_and_joins_take_all_that_is_behind_the_watermark_for_late() {
    let (t, lefts, rights) = (topology(), Input::new(1), Input::new(1));
    let left = timed(&t, lefts.source(), lag(0));
    let right = timed_as("rights", &t, rights.source(), lag(0));
    let join = || left.over_all().join(right.over_all());
    let sorted = left
        .over_all()
        .in_time_order("sort", OWN_TIME)
        .late()
        .collect("of sort");
    let buffered = left
        .over_all()
        .buffered_window::<_, ()>("buffer", 2, 1, OWN_TIME, |_, _| {});
    let buffered = buffered.late().collect("of buffer");
    let within = join().within("within", SECOND, SECOND, OWN_TIME, OWN_TIME);
    let within = within.late().collect("of within");
    let table = join().to_table("table", OWN_TIME, OWN_TIME, |_| false);
    let (pairs, table) = (table.collect("pairs"), table.late().collect("of table"));

    let mut run = start(t);
    rights.send([60, 60]);
    deliver(&run, lefts, [55, 55]);
    deliver(&run, rights, [53]);
    deliver(&run, rights, [52]);
    deliver(&run, lefts, [54, 55]);
    [lefts, rights].iter().for_each(|input| input.end());
    run.finish().unwrap();
    assert_eq!((sorted.take(), buffered.take()), (vec![54], vec![54]));
    assert_same(
        within.take(),
        [Side::Left(54), Side::Right(52), Side::Right(53)],
    );
    assert_eq!(table.take(), [Side::Left(54)], "a row is never late");
    assert_eq!(
        pairs.take(),
        [(55, 53); 3],
        "and does not replace a newer one"
    );
}

#[test]
fn a_time_outside_the_calendar_is_a_dead_letter_and_moves_no_watermark() {
    let microseconds = 1_800_000_000_000_000;
    let time = times_of(&[1, 2, microseconds, microseconds, i64::MAX, i64::MIN, 3]);
    let (t, input) = (topology(), Input::new(1));
    let times = t.source("times", input.source()).event_time(time, lag(0));
    let watch = Watch::of(times.over_all().window(tens(), time));
    let mut run = start(t);
    (0..7).for_each(|place| deliver(&run, input, [place]));
    input.end();
    run.finish().unwrap();
    assert_eq!(watch.closed(), [(0..10, vec![0, 1, 6])]);
    assert_eq!(rejected(&run), [2, 3, 4, 5]);
    assert_says(&causes(&run)[0], &["milliseconds"]);
}
