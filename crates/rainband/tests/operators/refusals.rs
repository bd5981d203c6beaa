//! Topologies that could not work, and state that would be misread.

use std::time::Duration;

use rainband::aggregate::count;
use rainband::{Period, Stream, Windows};

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

#[track_caller]
fn assert_refused(parts: &[&str], add: &dyn Fn(Stream<'_, u32>)) {
    let t = topology();
    add(timed(&t, numbers(0..1), lag(0)));
    assert_says(&t.validate().unwrap_err().to_string(), parts);
}

#[test]
fn a_window_that_would_never_get_a_watermark_is_refused() {
    assert_refused(&["untimed", "windows", "event_time"], &|times| {
        let untimed = *times
            .topology()
            .source("untimed", Finite(numbers(0..1), false));
        Watch::new(times.merge("both", [untimed]), tens());
    });
    assert_refused(&["untimed", "within", "event_time"], &|times| {
        let untimed = times
            .topology()
            .source("untimed", Finite(numbers(0..1), false));
        times
            .over_all()
            .join(untimed.over_all())
            .within("within", SECOND, SECOND, OWN_TIME, OWN_TIME);
    });
    assert_refused(&["counted", "windows", "no event time"], &|times| {
        let counted = times
            .over_all()
            .count_window(2, 2)
            .aggregate("counted", count());
        Watch::new(counted.map("counts", |(_, count)| *count as u32), tens());
    });
}

#[test]
fn wrong_windows_are_refused_with_the_reason() {
    let wrong = [
        (Windows::tumbling(Duration::ZERO), "length"),
        (
            Windows::tumbling(Duration::from_micros(1500)),
            "whole milliseconds",
        ),
        (Windows::sliding(SECOND, Duration::ZERO), "slide"),
        (Windows::sessions(Duration::ZERO), "gap"),
        (Windows::sessions(SECOND).offset(SECOND), "offset"),
        (
            Windows::calendar(Period::Day, "UTC").offset(SECOND),
            "offset",
        ),
        (
            Windows::calendar(Period::Day, "Europe/Atlantis"),
            "Europe/Atlantis",
        ),
    ];
    for (windows, reason) in wrong {
        assert_refused(&["windows", reason], &|times| {
            drop(Watch::new(times, windows.clone()))
        });
    }
    for (length, slide) in [(0, 1), (1, 0)] {
        assert_refused(&["counted", "one or more"], &|times| {
            times
                .over_all()
                .count_window(length, slide)
                .aggregate("counted", count());
        });
        assert_refused(&["buffer", "one or more"], &|times| {
            let (length, slide) = (length as usize, ms(slide.into()));
            times
                .over_all()
                .buffered_clock_window::<()>("buffer", length, slide, |_, _| {});
        });
    }
}

#[test]
fn state_is_resumed_only_with_the_same_windows_unless_it_is_discarded() {
    let (directory, log) = (tempfile::tempdir().unwrap(), Input::of(1, [1, 2]));
    let build = |windows| {
        let t = stored_in(&directory);
        let watch = Watch::new(timed(&t, log.source(), lag(0)), windows);
        (t, watch)
    };
    complete(build(tens()).0);
    let others = [
        Windows::tumbling(ms(20)),
        Windows::sliding(ms(10), ms(5)),
        tens().offset(ms(1)),
        Windows::sessions(ms(10)),
        Windows::calendar(Period::Day, "UTC"),
    ];
    for windows in others {
        assert_says(&refusal(build(windows).0), &["windows", "discard_state"]);
    }

    log.send([3]);
    let (t, watch) = build(Windows::sliding(ms(10), ms(10)).offset(ms(10)));
    complete(t);
    assert_eq!(
        watch.closed(),
        [(0..10, vec![1, 2, 3])],
        "they are the same, and nothing is harmed"
    );

    // The option can stay in the code: it drops only state that does not fit.
    for (more, expected) in [(4, vec![4]), (5, vec![4, 5])] {
        log.send([more]);
        let (t, watch) = build(Windows::tumbling(ms(20)));
        t.discard_state("windows");
        complete(t);
        assert_eq!(watch.closed(), [(0..20, expected)]);
    }
}
