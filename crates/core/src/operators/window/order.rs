//! Puts each key's tuples in order of time.

use std::marker::PhantomData;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{WithLate, admit, refuse_late};
use crate::state::{Headed, Series};
use crate::time::Sorting;
use crate::tuple::key_hash;
use crate::{Bolt, Failure, Grouped, Key, Task, Time, Timeline, Tuple};

/// A tuple that would overtake more than this many is appended, and sorted with the rest.
const MOST_OVERTAKEN: usize = 4096;

struct Order<T, K, F, G> {
    time: F,
    /// Says which tuples go ahead of others with their time, and are never late.
    is_urgent: G,
    types: PhantomData<fn(T, K)>,
}

/// Each tuple with whether it is urgent.
type Waiting<T> = Headed<Head, Series<(bool, T)>>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Head {
    /// The time of the last tuple that the end of an input has let out early.
    let_out: Option<Time>,
    #[serde(skip)]
    is_sorted: bool,
}

fn rank<T>(&(time, (is_urgent, _)): &(Time, (bool, T))) -> (Time, bool) {
    (time, !is_urgent)
}

#[inline(always)]
fn sort<T>(Headed { head, body }: &mut Waiting<T>) {
    if !std::mem::replace(&mut head.is_sorted, true) {
        body.sort_by_key(rank);
    }
}

impl<T: Tuple, K: Key, F, G> Order<T, K, F, G>
where
    F: Fn(&T) -> Time + Send + Sync + 'static,
    G: Fn(&T) -> bool + Send + Sync + 'static,
{
    fn emit_before(limit: Time, Task { state, out }: &mut Task<Self>) {
        let all = state.value();
        sort(all);
        let (let_out, waiting) = (&mut all.head.let_out, &mut all.body);
        while waiting.first_time().is_some_and(|first| first < limit)
            && let Some((time, (_, tuple))) = waiting.pop_first()
        {
            out.emit(tuple);
            if limit == Time::MAX {
                *let_out = Some(time).max(*let_out);
            }
        }
        let (first, let_out) = (waiting.first_time(), *let_out);
        match first.or(let_out.filter(|&time| time >= state.watermark())) {
            Some(time) => state.wake_at(time.plus(1)),
            None => drop(state.remove()),
        }
        out.let_go(state.key(), limit);
    }
}

impl<T: Tuple, K: Key, F, G> Bolt for Order<T, K, F, G>
where
    F: Fn(&T) -> Time + Send + Sync + 'static,
    G: Fn(&T) -> bool + Send + Sync + 'static,
{
    type In = T;
    type Out = T;
    type State = Timeline<K, Waiting<T>>;

    fn execute(&self, tuple: &T, Task { state, out }: &mut Task<Self>) -> Result<(), Failure> {
        let (time, is_urgent) = (admit((self.time)(tuple), out)?, (self.is_urgent)(tuple));
        let is_overtaken = state
            .get()
            .is_some_and(|waiting| Some(time) < waiting.head.let_out);
        if (time < state.watermark() || is_overtaken) && !is_urgent {
            return refuse_late(tuple, time, state.watermark(), out);
        }
        let waiting = state.value();
        // Each commit stores again all that follows a tuple that is put in its place, and in files
        // that are out of order few alarms ring. So until one does, tuples are only appended.
        let length = waiting.body.len();
        let place = (waiting.head.is_sorted)
            .then(|| (waiting.body).partition_point(|other| rank(other) <= (time, !is_urgent)))
            .filter(|place| length - place <= MOST_OVERTAKEN);
        waiting.head.is_sorted = place.is_some();
        let place = place.unwrap_or(length);
        waiting.body.insert(place, time, (is_urgent, tuple.clone()));
        state.wake_at(time.plus(1));
        out.keep(state.key(), time);
        Ok(())
    }

    fn alarm(&self, _: Time, task: &mut Task<Self>) -> Result<(), Failure> {
        Self::emit_before(task.state.watermark(), task);
        Ok(())
    }

    fn end(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        Self::emit_before(Time::MAX, task);
        Ok(())
    }
}

impl<'t, T: Tuple, K: Key> Grouped<'t, T, K> {
    /// Holds each tuple until the watermark has passed it, so that each key's come out in order of
    /// time. Those with the same time keep the order in which they came.
    ///
    /// ```
    /// use rainband::testing::{Feed, TestRun};
    ///
    /// let t = rainband::Topology::new();
    /// let sorted = t
    ///     .spout("times", Feed::of([30, 10, 20]).spout())
    ///     .event_time(|time| *time, std::time::Duration::from_secs(1))
    ///     .over_all()
    ///     .in_time_order("sort", |time| *time)
    ///     .collect("sorted");
    /// TestRun::start(t)?.finish()?;
    /// assert_eq!(sorted.take(), [10, 20, 30]);
    /// # Ok::<(), rainband::Error>(())
    /// ```
    pub fn in_time_order<W: Into<Time>>(
        self,
        name: &str,
        time: impl Fn(&T) -> W + Send + Sync + 'static,
    ) -> WithLate<'t, T, T> {
        let (key, time) = (self.key_fn(), Arc::new(time));
        let for_order = time.clone();
        let sorting = Sorting {
            key_hash: Box::new(move |tuple: &T| key.with(tuple, key_hash)),
            time: Box::new(move |tuple: &T| time(tuple).into()),
        };
        let sorted = self.order(name, move |tuple| for_order(tuple).into(), |_| false);
        sorted.configure(|component| component.sorting = Some(Arc::new(sorting)));
        sorted
    }

    pub(crate) fn order(
        self,
        name: &str,
        time: impl Fn(&T) -> Time + Send + Sync + 'static,
        is_urgent: impl Fn(&T) -> bool + Send + Sync + 'static,
    ) -> WithLate<'t, T, T> {
        WithLate::new(self.then(
            name,
            Order {
                time,
                is_urgent,
                types: PhantomData,
            },
        ))
    }
}
