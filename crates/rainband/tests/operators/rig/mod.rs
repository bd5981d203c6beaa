//! What these tests share: random cases for the properties, and small windows for the examples.

mod case;
mod facts;
mod table;
mod watch;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

pub use case::{Case, Plan};
pub use facts::{Order, combining, facts, reducing};
pub use fastrand::Rng;
use rainband::{Grouped, Stream, Time, Windowed, Windows};
use serde::{Deserialize, Serialize};
pub use table::Table;
pub use watch::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Event {
    pub time: i64,
    pub id: u32,
    pub key: u8,
    pub value: i8,
    /// Which source it comes from.
    pub side: usize,
}

pub fn time(event: &Event) -> i64 {
    event.time
}

pub fn keyed(events: Stream<'_, Event>) -> Grouped<'_, Event, u8> {
    events.key_by(|event| &event.key)
}

pub fn ms(millis: i64) -> Duration {
    Duration::from_millis(millis.try_into().unwrap())
}

/// Checks a property for so many seeds, or for those of `RAINBAND_SEEDS`.
pub fn for_seeds(seeds: u64, property: impl Fn(&mut Rng)) {
    let seeds = std::env::var("RAINBAND_SEEDS").map_or(0..seeds, |range| {
        let (first, end) = range.split_once("..").expect("FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    for seed in seeds {
        let check = AssertUnwindSafe(|| property(&mut Rng::with_seed(seed)));
        assert!(catch_unwind(check).is_ok(), "seed {seed} fails");
    }
}

/// Compares without regard to order, and shows only what differs.
#[track_caller]
pub fn assert_same<T: Ord + std::fmt::Debug>(
    got: impl IntoIterator<Item = T>,
    expected: impl IntoIterator<Item = T>,
) {
    let mut surplus = BTreeMap::<T, i32>::new();
    let counted = got.into_iter().map(|item| (item, 1));
    for (item, count) in counted.chain(expected.into_iter().map(|item| (item, -1))) {
        *surplus.entry(item).or_default() += count;
    }
    surplus.retain(|_, count| *count != 0);
    let first = Vec::from_iter(surplus.iter().take(6));
    assert!(first.is_empty(), "too many (+) or too few (-): {first:?}");
}

/// Each key's events, in the order in which they are given.
pub fn groups(events: &[Event]) -> BTreeMap<u8, Vec<Event>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for event in events {
        groups.entry(event.key).or_default().push(*event);
    }
    groups
}

/// Windows by time, in a form that a model can read.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    Even {
        length: i64,
        slide: i64,
        offset: i64,
    },
    Sessions {
        gap: i64,
    },
}

impl Cut {
    pub fn random(rng: &mut Rng) -> Self {
        let (slide, offset) = (rng.i64(1..40), rng.i64(-50..100).max(0));
        let length = match rng.u8(..6) {
            0 => slide,
            1 => slide * rng.i64(2..8),
            2 => rng.i64(1..=slide),
            3 => rng.i64(slide..8 * slide),
            _ => return Self::Sessions { gap: slide },
        };
        Self::Even {
            length,
            slide,
            offset,
        }
    }

    pub fn windows(self) -> Windows {
        match self {
            Self::Even {
                length,
                slide,
                offset,
            } => Windows::sliding(ms(length), ms(slide)).offset(ms(offset)),
            Self::Sessions { gap } => Windows::sessions(ms(gap)),
        }
    }

    /// Every window that has events, with those in order of time.
    pub fn apply(self, events: &[Event]) -> Vec<Windowed<u8, Vec<Event>>> {
        let mut windows = Vec::new();
        for (key, mut events) in groups(events) {
            events.sort();
            for (start, end) in self.bounds(&events) {
                let inside = events.iter().filter(|e| (start..end).contains(&e.time));
                let (start, end, value) = (Time(start), Time(end), inside.copied().collect());
                windows.push(Windowed {
                    key,
                    start,
                    end,
                    value,
                });
            }
        }
        windows.retain(|window: &Windowed<_, Vec<_>>| !window.value.is_empty());
        windows
    }

    fn bounds(self, sorted: &[Event]) -> Vec<(i64, i64)> {
        match self {
            Self::Even {
                length,
                slide,
                offset,
            } => (sorted[0].time..=sorted[sorted.len() - 1].time + length)
                .filter(|end| (end - offset) % slide == 0)
                .map(|end| (end - length, end))
                .collect(),
            Self::Sessions { gap } => sorted
                .chunk_by(|a, b| b.time - a.time < gap)
                .map(|run| (run[0].time, run[run.len() - 1].time + gap))
                .collect(),
        }
    }
}

/// The same window with another value.
pub fn with_value<V, W>(window: &Windowed<u8, V>, value: W) -> Windowed<u8, W> {
    let Windowed {
        key, start, end, ..
    } = *window;
    Windowed {
        key,
        start,
        end,
        value,
    }
}

/// The model of windows by count: after every `slide` items the last `length`, and at the end the
/// part that is there of the next window.
pub fn by_count<T: Clone>(items: &[T], length: u32, slide: u32) -> Vec<Vec<T>> {
    let (length, slide) = (length as usize, slide as usize);
    (1..=items.len().div_ceil(slide))
        .map(|n| (n * slide).saturating_sub(length)..items.len().min(n * slide))
        .filter(|places| !places.is_empty())
        .map(|places| items[places].to_vec())
        .collect()
}
