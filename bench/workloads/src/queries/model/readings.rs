//! The models of `sliding`, `sessions` and `join`.

use std::collections::HashMap;

use super::{group, sliding_starts, tumbling_start};
use crate::queries::readings::{
    JOIN_WINDOW_MS, Reading, Readings, SESSION_GAP_MS, SLIDING_SIZE_MS, SLIDING_STEP_MS, join_sides,
};
use crate::queries::{Match, Totals, Windowed};

fn first(events: u64, stream: Readings) -> impl Iterator<Item = Reading> {
    (0..events).map(move |number| stream.event(number))
}

pub fn sliding(events: u64) -> Totals {
    let by_key = group(first(events, Readings::SLIDING).map(|reading| (reading.key, reading)));
    let windows = by_key.into_iter().flat_map(|(key, readings)| {
        let mut sums = HashMap::<i64, u64>::new();
        for reading in readings {
            for start in sliding_starts(reading.time, SLIDING_SIZE_MS, SLIDING_STEP_MS) {
                *sums.entry(start).or_default() += reading.value;
            }
        }
        sums.into_iter().map(move |(start, value)| Windowed {
            key,
            start,
            end: start + SLIDING_SIZE_MS,
            value,
        })
    });
    windows.collect()
}

pub fn sessions(events: u64) -> Totals {
    let readings = first(events, Readings::SESSIONS);
    let mut sessions = Vec::new();
    for (key, mut times) in group(readings.map(|reading| (reading.key, reading.time))) {
        times.sort_unstable();
        for session in times.chunk_by(|earlier, later| later - earlier < SESSION_GAP_MS) {
            sessions.push(Windowed {
                key,
                start: session[0],
                end: session[session.len() - 1] + SESSION_GAP_MS,
                value: session.len() as u64,
            });
        }
    }
    sessions.into_iter().collect()
}

pub fn join(events: u64) -> Totals {
    let place = |reading: Reading| (reading.key, tumbling_start(reading.time, JOIN_WINDOW_MS));
    let (lefts, rights) = join_sides(events);
    let rights = group(first(rights, Readings::RIGHT).map(|right| (place(right), right)));
    let matches = first(lefts, Readings::LEFT).flat_map(|left| {
        let partners = rights.get(&place(left)).into_iter().flatten();
        partners.map(move |right| Match {
            key: left.key,
            left_value: left.value,
            left_time: left.time,
            right_value: right.value,
            right_time: right.time,
        })
    });
    matches.collect()
}
