//! What each operator must give, worked out plainly.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat_n;

use super::events::Draw;
use super::{
    Events, JOIN_WINDOW_MS, Operator, Options, SESSION_GAP_MS, SLIDE_MS, STAGES, TASKS,
    WINDOW_EVENTS, WINDOW_MS, WITHIN_MS, step,
};
use crate::queries::Totals;

const DAY_MS: i64 = 86_400_000;

pub fn expected(options: Options) -> Totals {
    use Operator::*;
    let events = Events::new(options.shape);
    let draws = (0..options.events).map(|number| events.draw(number));
    let values = draws.clone().map(|draw| draw.value);
    match options.operator {
        Map | Async | Shuffle | Fields | PartialKey | Global | Custom => values.map(step).collect(),
        All => (values.flat_map(|value| repeat_n(step(value), TASKS))).collect(),
        Chain => (values.map(|value| (0..STAGES).fold(value, |value, _| step(value)))).collect(),
        Filter | Latest => values.filter(|value| value.is_multiple_of(2)).collect(),
        Route => values.collect(),
        Split => {
            let words = events.note.split(' ').count();
            values.flat_map(|value| repeat_n(value, words)).collect()
        }
        Sort => {
            let mut all = Vec::from_iter(draws);
            all.sort_unstable_by_key(|draw| draw.time);
            let mut last = 0;
            (all.iter())
                .map(|draw| draw.value ^ std::mem::replace(&mut last, draw.value))
                .collect()
        }
        keyed => {
            let mut all = Vec::from_iter(draws);
            all.sort_unstable_by_key(|draw| (draw.key, draw.time));
            let keys = all.chunk_by(|a, b| a.key == b.key);
            keys.flat_map(|draws| of_key(keyed, draws)).collect()
        }
    }
}

/// The events are in order of time.
fn of_key(operator: Operator, draws: &[Draw]) -> Vec<u64> {
    use Operator::*;
    let values = || BTreeSet::from_iter(draws.iter().map(|draw| draw.value));
    let greatest = |draws: &[Draw]| draws.iter().map(|draw| draw.value).max();
    let (lefts, rights): (Vec<&Draw>, Vec<&Draw>) =
        draws.iter().partition(|draw| draw.value.is_multiple_of(2));
    let before = |time: i64| rights.partition_point(|right| right.time < time);
    let meeting = |span: fn(i64) -> (i64, i64)| {
        let spans = lefts.iter().map(|left| span(left.time));
        let met = spans.flat_map(|(start, end)| &rights[before(start)..before(end)]);
        met.map(|right| right.value).collect()
    };
    match operator {
        Count => (1..=draws.len() as u64).collect(),
        Total | Batch | Changes => Vec::from_iter(greatest(draws)),
        Distinct => Vec::from_iter(values()),
        Uniques => vec![values().len() as u64],
        Tumbling | Buffered => in_windows(draws, WINDOW_MS, WINDOW_MS),
        Sliding => in_windows(draws, WINDOW_MS, SLIDE_MS),
        Calendar => in_windows(draws, DAY_MS, DAY_MS),
        Sessions => (draws.chunk_by(|a, b| b.time - a.time < SESSION_GAP_MS))
            .filter_map(greatest)
            .collect(),
        Counted => vec![WINDOW_EVENTS.into(); draws.len() / WINDOW_EVENTS as usize],
        Join => meeting(|time| {
            let start = time - time % JOIN_WINDOW_MS;
            (start, start + JOIN_WINDOW_MS)
        }),
        Within => meeting(|time| (time - WITHIN_MS, time + WITHIN_MS + 1)),
        AsOf => (lefts.iter())
            .filter_map(|left| Some(rights[..before(left.time)].last()?.value))
            .collect(),
        other => unreachable!("{other:?} has no key"),
    }
}

fn in_windows(draws: &[Draw], length: i64, slide: i64) -> Vec<u64> {
    let mut greatest = BTreeMap::new();
    for draw in draws {
        for back in 0..length / slide {
            let best = greatest.entry(draw.time / slide - back).or_default();
            *best = draw.value.max(*best);
        }
    }
    greatest.into_values().collect()
}
