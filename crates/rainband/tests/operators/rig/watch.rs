//! Windows over numbers that are their own times, which an example can feed and watch.

use std::ops::Range;

use rainband::aggregate::collect;
use rainband::testing::{Feed, TestRun};
use rainband::{
    Collected, Guarantee, Stream, Topology, WatermarkPolicy, Windowed, Windowing, Windows, WithLate,
};

use super::ms;
use crate::kit::{Finite, Input, Numbers};
use crate::support::*;

pub type Gathered = Windowed<(), Vec<u32>>;
/// One type for all, so that the window's bolts are compiled once.
pub type Stamp = &'static (dyn Fn(&u32) -> i64 + Send + Sync);

pub const OWN_TIME: Stamp = &|n| (*n).into();
pub const NO_NUMBERS: [u32; 0] = [];
pub const NO_WINDOWS: [(Range<i64>, Vec<u32>); 0] = [];

pub fn tens() -> Windows {
    Windows::tumbling(ms(10))
}

pub fn lag(millis: i64) -> WatermarkPolicy {
    WatermarkPolicy::lag(ms(millis))
}

/// The source `times`, with one task.
pub fn timed(t: &Topology, numbers: Numbers, policy: WatermarkPolicy) -> Stream<'_, u32> {
    timed_as("times", t, numbers, policy)
}

pub fn timed_as<'t>(
    name: &str,
    t: &'t Topology,
    numbers: Numbers,
    policy: WatermarkPolicy,
) -> Stream<'t, u32> {
    *t.source(name, Finite(numbers, false))
        .parallelism(1)
        .event_time(OWN_TIME, policy)
}

/// The source `times`, of which all is there.
pub fn bounded(t: &Topology, numbers: Numbers, time: Stamp) -> Stream<'_, u32> {
    *t.source("times", Finite(numbers, true))
        .event_time(time, lag(0))
}

/// Gives each number the time at that place.
pub fn times_of(times: &[i64]) -> Stamp {
    let times = times.to_vec();
    Box::leak(Box::new(move |place: &u32| times[*place as usize]))
}

/// The spout `times`, with tuple trees and no lag.
pub fn fed<'t>(t: &'t Topology, feed: &Feed<u32>) -> Stream<'t, u32> {
    *t.spout("times", feed.spout()).event_time(OWN_TIME, lag(0))
}

pub fn windowed(times: Stream<'_, u32>, windows: Windows) -> Windowing<'_, u32, (), Stamp> {
    times.over_all().window(windows, OWN_TIME)
}

/// The component `windows`, which emits each window's numbers.
pub fn gather(windowing: Windowing<'_, u32, (), Stamp>) -> WithLate<'_, Gathered, u32> {
    windowing.aggregate("windows", collect())
}

pub fn brief(windows: Vec<Gathered>) -> Vec<(Range<i64>, Vec<u32>)> {
    let brief = |window: Gathered| (window.start.0..window.end.0, sorted(window.value));
    windows.into_iter().map(brief).collect()
}

pub struct Watch {
    results: Collected<Gathered>,
    late: Collected<u32>,
}

impl Watch {
    pub fn new(times: Stream<'_, u32>, windows: Windows) -> Self {
        Self::of(windowed(times, windows))
    }

    pub fn of(windowing: Windowing<'_, u32, (), Stamp>) -> Self {
        let results = gather(windowing);
        Self {
            results: results.collect("results"),
            late: results.late().collect("late"),
        }
    }

    /// The windows that have closed since the last call.
    pub fn closed(&self) -> Vec<(Range<i64>, Vec<u32>)> {
        brief(self.results.take())
    }

    pub fn late(&self) -> Vec<u32> {
        sorted(self.late.take())
    }
}

/// Sends numbers, and gives what they cause the time to commit.
pub fn deliver(run: &TestRun, input: &Input, numbers: impl IntoIterator<Item = u32>) {
    input.send(numbers);
    run.advance(ms(200));
}

/// Starts windows over an input that stays open.
pub fn watch(
    partitions: usize,
    policy: WatermarkPolicy,
    windows: Windows,
) -> (TestRun, &'static Input, Watch) {
    let (t, input) = (topology(), Input::new(partitions));
    let watch = Watch::new(timed(&t, input.source(), policy), windows);
    (start(t), input, watch)
}

pub const GUARANTEES: [Guarantee; 3] = [
    Guarantee::ExactlyOnce,
    Guarantee::AtLeastOnce,
    Guarantee::AtMostOnce,
];

pub fn under(guarantee: Guarantee) -> Topology {
    let t = topology();
    t.guarantee(guarantee);
    t
}
