//! The figures of the last day, thinner as they get older.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use rainband_core::operate::{ComponentView, Observation};
use rainband_core::{Counts, Lag, Latency, Role, Time};

use super::status::throughput_of;
use crate::model::Point;

/// How far apart the moments of each tier are at least, and how far back they go.
const TIERS: [(u64, u64); 3] = [(0, 300), (15, 3600), (600, 86_400)];

#[derive(Default)]
pub(crate) struct History {
    tiers: [VecDeque<Arc<Moment>>; TIERS.len()],
}

struct Moment {
    elapsed: Duration,
    components: Vec<Reading>,
}

/// One component's sums since the start, and its levels at one moment.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reading {
    pub counts: Counts,
    /// What other components have taken of its emits.
    pub transferred: u64,
    /// Of all its tasks together.
    pub busy: Duration,
    pub latency_total: (u64, Duration),
    latency: Latency,
    queued: u64,
    lag: Option<u64>,
    state_bytes: Option<u64>,
    pub watermark: Option<Time>,
}

impl Reading {
    fn of(component: &ComponentView) -> Self {
        let tasks = || component.tasks.iter();
        let mut counts = Counts::default();
        tasks().for_each(|task| counts += task.counts);
        Self {
            counts,
            transferred: 0,
            busy: tasks().map(|task| task.busy).sum(),
            latency_total: component.latency_total,
            latency: component.latency,
            queued: tasks().map(|task| task.queued).sum(),
            lag: component
                .lag
                .map(|(Lag::Records(amount) | Lag::Bytes(amount))| amount),
            state_bytes: tasks()
                .filter_map(|task| task.survey.state_bytes)
                .reduce(|a, b| a + b),
            watermark: tasks().filter_map(|task| task.watermark).min(),
        }
    }

    fn failures(&self) -> u64 {
        let counts = self.counts;
        counts.failed + counts.retried + counts.rejected + counts.panics
    }
}

impl History {
    pub(super) fn add(&mut self, seen: &Observation) {
        let mut components = Vec::from_iter(seen.components.iter().map(Reading::of));
        for reader in &seen.components {
            for (at, input) in reader.node.inputs.iter().enumerate() {
                let received = reader.tasks.iter().filter_map(|task| task.received.get(at));
                if let Some(from) = seen
                    .components
                    .iter()
                    .position(|it| it.node.name == input.from)
                {
                    components[from].transferred += received.sum::<u64>();
                }
            }
        }
        let elapsed = seen.elapsed;
        let moment = Arc::new(Moment {
            elapsed,
            components,
        });
        for (tier, (apart, back)) in self.tiers.iter_mut().zip(TIERS) {
            let age = |moment: &Moment| elapsed.saturating_sub(moment.elapsed).as_secs();
            if tier.back().is_none_or(|last| age(last) >= apart) {
                tier.push_back(moment.clone());
            }
            while tier
                .pop_front_if(|first| age(first) > back + apart)
                .is_some()
            {}
        }
    }

    /// The oldest first.
    fn moments(&self) -> impl Iterator<Item = &Moment> {
        (0..TIERS.len()).rev().flat_map(|tier| {
            let finer = tier
                .checked_sub(1)
                .and_then(|finer| self.tiers[finer].front());
            let until = finer.map_or(Duration::MAX, |first| first.elapsed);
            self.tiers[tier]
                .iter()
                .map(|moment| &**moment)
                .take_while(move |moment| moment.elapsed < until)
        })
    }

    /// A component's reading of about `ago`, and how long ago that really was. Before the start,
    /// all was zero.
    pub(crate) fn before(&self, component: usize, ago: Duration) -> (Reading, Duration) {
        let now = self.tiers[0]
            .back()
            .map_or(Duration::ZERO, |last| last.elapsed);
        let then = now
            .checked_sub(ago)
            .and_then(|then| self.moments().find(|it| it.elapsed >= then));
        then.map_or((Reading::default(), now), |then| {
            (then.components[component], now - then.elapsed)
        })
    }

    /// The last `span` of one component, or of them all.
    pub(crate) fn points(
        &self,
        seen: &Observation,
        component: Option<usize>,
        span: Duration,
        started: Time,
    ) -> Vec<Point> {
        let pairs = self.moments().zip(self.moments().skip(1));
        let point = |(from, to): (&Moment, &Moment)| {
            let seconds = (to.elapsed - from.elapsed).as_secs_f64();
            let mut point = Point {
                time: (started + to.elapsed).0,
                ..Point::default()
            };
            for at in component.map_or(0..seen.components.len(), |at| at..at + 1) {
                let (view, then, now) =
                    (&seen.components[at], from.components[at], to.components[at]);
                let moved = match component.is_some() || view.node.role == Role::Spout {
                    true => throughput_of(view)(now.counts) - throughput_of(view)(then.counts),
                    false => 0,
                };
                let busy =
                    now.busy.saturating_sub(then.busy).as_secs_f64() / view.node.tasks as f64;
                let add =
                    |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(|a, b| a + b);
                let higher = |so_far: Option<f64>, own: Duration| {
                    let own = (now.latency.count > 0).then_some(own.as_secs_f64());
                    so_far.into_iter().chain(own).reduce(f64::max)
                };
                point.throughput += moved as f64 / seconds;
                point.failures += (now.failures() - then.failures()) as f64 / seconds;
                point.busy = point.busy.max(busy / seconds).min(1.0);
                point.queued += now.queued;
                point.p50 = higher(point.p50, now.latency.p50);
                point.p99 = higher(point.p99, now.latency.p99);
                point.lag = add(
                    point.lag,
                    now.lag.filter(|_| component.is_some() || !view.is_function),
                );
                point.state_bytes = add(point.state_bytes, now.state_bytes);
            }
            point
        };
        pairs
            .filter(|(_, to)| seen.elapsed.saturating_sub(to.elapsed) < span)
            .map(point)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use rainband_core::Topology;
    use rainband_core::testing::{Feed, TestRun};

    use super::*;

    #[test]
    fn two_days_leave_a_bounded_history_with_the_last_hour_in_it() {
        let (t, mut history) = (Topology::new(), History::default());
        t.spout("numbers", Feed::<u8>::new().spout());
        let mut seen = TestRun::start(t).unwrap().observer().look();
        for second in 0..2 * 86_400 {
            seen.elapsed = Duration::from_secs(second);
            seen.components[0].tasks[0].counts.emitted = 7 * second;
            history.add(&seen);
        }
        assert!(history.moments().count() < 700);
        let hour = history.points(&seen, None, Duration::from_secs(3600), Time(0));
        assert!(hour.iter().all(|point| point.throughput == 7.0));
        assert!(hour.is_sorted_by(|a, b| (1000..=15_000).contains(&(b.time - a.time))));
        assert!(hour[hour.len() - 1].time - hour[0].time > 3_580_000);
        let (then, ago) = history.before(0, Duration::from_secs(10_800));
        assert!((10_200..=10_800).contains(&ago.as_secs()));
        assert_eq!(then.counts.emitted, 7 * (seen.elapsed - ago).as_secs());
    }
}
