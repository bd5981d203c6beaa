//! A sliding window, session windows and a windowed join.

use rainband::aggregate::sum;
use rainband::{Grouped, Windowed, Windows};
use workloads::queries::readings::{
    DISORDER_MS, JOIN_WINDOW_MS, Reading, Readings, SESSION_GAP_MS, SLIDING_SIZE_MS,
    SLIDING_STEP_MS, join_sides,
};
use workloads::queries::{self, Match, Tally};

use crate::{Bench, millis};

fn by_key<'t>(bench: Bench<'t>, name: &str, readings: Readings) -> Grouped<'t, Reading, u64> {
    bench
        .source(name, move || move |number| readings.event(number))
        .event_time(time, millis(DISORDER_MS))
        .key_by(|reading| &reading.key)
}

fn time(reading: &Reading) -> i64 {
    reading.time
}

pub fn record(window: &Windowed<u64, u64>, tally: &mut Tally) {
    tally.record(&queries::Windowed {
        key: window.key,
        start: window.start.0,
        end: window.end.0,
        value: window.value,
    });
}

pub fn sliding(bench: Bench<'_>) {
    let sums = by_key(bench, "readings", Readings::SLIDING)
        .window(
            Windows::sliding(millis(SLIDING_SIZE_MS), millis(SLIDING_STEP_MS)),
            time,
        )
        .aggregate("sums", sum(|reading: &Reading| reading.value));
    bench.drain_with(*sums, record);
}

pub fn sessions(bench: Bench<'_>) {
    let sessions = by_key(bench, "readings", Readings::SESSIONS)
        .window(Windows::sessions(millis(SESSION_GAP_MS)), time)
        .count("sessions");
    bench.drain_with(*sessions, record);
}

pub fn join(bench: Bench<'_>) {
    let (lefts, rights) = join_sides(bench.events);
    let left = by_key(
        Bench {
            events: lefts,
            ..bench
        },
        "left",
        Readings::LEFT,
    );
    let right = by_key(
        Bench {
            events: rights,
            ..bench
        },
        "right",
        Readings::RIGHT,
    );
    let pairs = left.join(right).in_windows(
        "pairs",
        Windows::tumbling(millis(JOIN_WINDOW_MS)),
        time,
        time,
    );
    bench.drain_with(*pairs, |pair, tally| {
        let (left, right) = pair.value;
        tally.record(&Match {
            key: left.key,
            left_value: left.value,
            left_time: left.time,
            right_value: right.value,
            right_time: right.time,
        });
    });
}
