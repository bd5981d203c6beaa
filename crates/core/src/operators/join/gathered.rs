//! Joins that gather a key's tuples over a batch or a window, and pair them at its end.

use smallvec::SmallVec;

use super::sides::time_of_either;
use super::{Join, JoinKind, Side};
use crate::aggregate::Aggregator;
use crate::{Key, Output, Stream, Time, Tuple, Windowed, Windows, WithLate};

/// Most keys have few tuples, which then lie in their pane and are prefetched with it.
type Gathered<T> = SmallVec<T, 3>;

struct Gather;

impl<T: Tuple> Aggregator<T> for Gather {
    type Partial = Gathered<T>;
    type Out = Gathered<T>;
    const COMBINES: bool = true;
    const GROWS: bool = true;

    #[inline(always)]
    fn start(&self, tuple: &T) -> Gathered<T> {
        SmallVec::from([tuple.clone()])
    }

    #[inline(always)]
    fn add(&self, all: &mut Gathered<T>, tuple: &T) {
        all.push(tuple.clone());
    }

    fn merge(&self, all: &mut Gathered<T>, later: &Gathered<T>) {
        all.extend(later.iter().cloned());
    }

    #[inline(always)]
    fn finish(&self, all: Gathered<T>) -> Gathered<T> {
        all
    }
}

/// Gives `emit` what the join makes of one key's tuples.
#[inline(always)]
fn pair_up<L, R, J: JoinKind<L, R>>(tuples: &mut [Side<L, R>], mut emit: impl FnMut(J::Out)) {
    tuples.sort_by_key(|tuple| matches!(tuple, Side::Right(_)));
    let (lefts, rights) =
        tuples.split_at(tuples.partition_point(|tuple| matches!(tuple, Side::Left(_))));
    if lefts.is_empty() || rights.is_empty() {
        let alone = |tuple: &Side<L, R>| match tuple {
            Side::Left(left) => J::left_alone(left),
            Side::Right(right) => J::right_alone(right),
        };
        return tuples.iter().filter_map(alone).for_each(emit);
    }
    for left in lefts {
        for right in rights {
            if let (Side::Left(left), Side::Right(right)) = (left, right) {
                emit(J::pair(left, right));
            }
        }
    }
}

fn pair_window<L: Tuple, R: Tuple, K: Key, J: JoinKind<L, R>>(
    Windowed {
        key,
        start,
        end,
        mut value,
    }: Windowed<K, Gathered<Side<L, R>>>,
    out: &mut Output<Windowed<K, J::Out>>,
) {
    pair_up::<L, R, J>(&mut value, |value| {
        out.emit(Windowed {
            key: key.clone(),
            start,
            end,
            value,
        })
    });
}

fn pair_group<L: Tuple, R: Tuple, K, J: JoinKind<L, R>>(
    _: &K,
    mut tuples: Gathered<Side<L, R>>,
    out: &mut Output<J::Out>,
) {
    pair_up::<L, R, J>(&mut tuples, |pair| out.emit(pair));
}

impl<'t, L: Tuple, R: Tuple, K: Key, J: JoinKind<L, R>> Join<'t, L, R, K, J> {
    /// Tuples meet if they are in the same batch, as in Trident.
    pub fn in_batch(self, name: &str) -> Stream<'t, J::Out> {
        self.sides(name)
            .aggregate_batch(name, Gather, pair_group::<L, R, K, J>)
    }

    /// Tuples meet in each window of event time that both are in, when it closes.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use rainband::testing::{Feed, TestRun};
    /// use rainband::{Topology, Windows};
    ///
    /// let (t, second) = (Topology::new(), Duration::from_secs(1));
    /// let [orders, payments] = [("orders", 100), ("payments", 900)].map(|(name, time)| {
    ///     let events = t.spout(name, Feed::of([('a', time)]).spout());
    ///     events.event_time(|event| event.1, second).key_by(|event| &event.0)
    /// });
    /// let paid = orders
    ///     .join(payments)
    ///     .in_windows("paid", Windows::tumbling(second), |order| order.1, |payment| payment.1);
    /// let paid = paid.map("pairs", |window| window.value).collect("out");
    /// TestRun::start(t)?.finish()?;
    /// assert_eq!(paid.take(), [(('a', 100), ('a', 900))]);
    /// # Ok::<(), rainband::Error>(())
    /// ```
    pub fn in_windows<V: Into<Time>, W: Into<Time>>(
        self,
        name: &str,
        windows: Windows,
        left_time: impl Fn(&L) -> V + Send + Sync + 'static,
        right_time: impl Fn(&R) -> W + Send + Sync + 'static,
    ) -> WithLate<'t, Windowed<K, J::Out>, Side<L, R>> {
        let windows = self
            .sides(name)
            .window(windows, time_of_either(left_time, right_time));
        // A second result would repeat the pairs of the first.
        windows
            .revise(false)
            .process(name, Gather, pair_window::<L, R, K, J>)
    }

    /// Tuples meet in each window of processing time that both arrive in.
    pub fn in_clock_windows(self, name: &str, windows: Windows) -> Stream<'t, Windowed<K, J::Out>> {
        *self
            .sides(name)
            .clock_window(windows)
            .process(name, Gather, pair_window::<L, R, K, J>)
    }

    /// Tuples meet in each window by count, of a key's tuples from both streams, that both are in.
    pub fn in_count_windows(self, name: &str, length: u32, slide: u32) -> Stream<'t, J::Out> {
        self.sides(name)
            .count_window(length, slide)
            .process(name, Gather, pair_group::<L, R, K, J>)
    }
}
