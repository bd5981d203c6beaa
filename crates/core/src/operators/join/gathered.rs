//! Joins that gather a key's tuples over a batch or a window, and pair them at its end.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::sides::time_of_either;
use super::{Join, JoinKind, Side};
use crate::aggregate::Aggregator;
use crate::{Key, Output, Stream, Time, Tuple, Windowed, Windows, WithLate};

/// A tuple that waits for the end of its window or batch.
#[derive(Clone, Serialize, Deserialize)]
enum Kept<L, R> {
    Left(L),
    Right(R),
    /// The end of an earlier input has emitted it: with all that have the same mark, or alone.
    Shown(Box<(Time, Side<L, R>)>),
}

impl<L: Tuple, R: Tuple> Kept<L, R> {
    #[inline(always)]
    fn new(tuple: &Side<L, R>) -> Self {
        match tuple {
            Side::Left(left) => Self::Left(left.clone()),
            Side::Right(right) => Self::Right(right.clone()),
        }
    }

    #[inline(always)]
    fn side(&self) -> Side<&L, &R> {
        match self {
            Self::Left(left) => Side::Left(left),
            Self::Right(right) => Side::Right(right),
            Self::Shown(shown) => match &shown.1 {
                Side::Left(left) => Side::Left(left),
                Side::Right(right) => Side::Right(right),
            },
        }
    }

    #[inline(always)]
    fn mark(&self) -> Option<Time> {
        match self {
            Self::Shown(shown) => Some(shown.0),
            _ => None,
        }
    }

    fn with_mark(&self, mark: Time) -> Self {
        let tuple = match self.side() {
            Side::Left(left) => Side::Left(left.clone()),
            Side::Right(right) => Side::Right(right.clone()),
        };
        Self::Shown(Box::new((mark, tuple)))
    }
}

/// Most keys have few tuples, which then lie in their pane and are prefetched with it.
type Gathered<L, R> = SmallVec<Kept<L, R>, 3>;

struct Gather;

impl<L: Tuple, R: Tuple> Aggregator<Side<L, R>> for Gather {
    type Partial = Gathered<L, R>;
    type Out = Gathered<L, R>;
    const COMBINES: bool = true;
    const GROWS: bool = true;
    const JOINS: bool = true;

    #[inline(always)]
    fn start(&self, tuple: &Side<L, R>) -> Gathered<L, R> {
        SmallVec::from([Kept::new(tuple)])
    }

    #[inline(always)]
    fn add(&self, all: &mut Gathered<L, R>, tuple: &Side<L, R>) {
        all.push(Kept::new(tuple));
    }

    fn merge(&self, all: &mut Gathered<L, R>, later: &Gathered<L, R>) {
        all.extend(later.iter().cloned());
    }

    #[inline(always)]
    fn finish(&self, all: Gathered<L, R>) -> Gathered<L, R> {
        all
    }

    fn marked(&self, all: &Gathered<L, R>, mark: Time) -> Option<Gathered<L, R>> {
        // Whatever has come since the last marking is at the back.
        (all.last()?.mark() != Some(mark))
            .then(|| all.iter().map(|tuple| tuple.with_mark(mark)).collect())
    }

    fn unmarked(&self, all: &Gathered<L, R>) -> Option<Gathered<L, R>> {
        let unmarked = |tuple: &Kept<L, R>| match tuple {
            Kept::Shown(shown) => Kept::new(&shown.1),
            other => other.clone(),
        };
        (all.first()?.mark().is_some()).then(|| all.iter().map(unmarked).collect())
    }
}

/// Gives `emit` what the join makes of one key's tuples, and has not emitted before.
#[inline(always)]
fn pair_up<L: Tuple, R: Tuple, J: JoinKind<L, R>>(
    tuples: &mut [Kept<L, R>],
    mut emit: impl FnMut(J::Out),
) {
    let is_left = |tuple: &Kept<L, R>| matches!(tuple.side(), Side::Left(_));
    tuples.sort_by_key(|tuple| !is_left(tuple));
    let (lefts, rights) = tuples.split_at(tuples.partition_point(is_left));
    if lefts.is_empty() || rights.is_empty() {
        let alone = |tuple: &Kept<L, R>| match tuple {
            Kept::Left(left) => J::left_alone(left),
            Kept::Right(right) => J::right_alone(right),
            Kept::Shown(_) => None,
        };
        return tuples.iter().filter_map(alone).for_each(emit);
    }
    for left in lefts {
        for right in rights {
            let has_met = left.mark().is_some() && left.mark() == right.mark();
            if !has_met && let (Side::Left(left), Side::Right(right)) = (left.side(), right.side())
            {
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
    }: Windowed<K, Gathered<L, R>>,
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
    mut tuples: Gathered<L, R>,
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
        // A second result has only what the first lacked.
        windows
            .revise(true)
            .process(name, Gather, pair_window::<L, R, K, J>)
    }

    /// Tuples meet in each window of processing time that both arrive in.
    pub fn in_clock_windows(self, name: &str, windows: Windows) -> Stream<'t, Windowed<K, J::Out>> {
        *self.sides(name).clock_window(windows).revise(true).process(
            name,
            Gather,
            pair_window::<L, R, K, J>,
        )
    }

    /// Tuples meet in each window by count, of a key's tuples from both streams, that both are in.
    pub fn in_count_windows(self, name: &str, length: u32, slide: u32) -> Stream<'t, J::Out> {
        self.sides(name)
            .count_window(length, slide)
            .process(name, Gather, pair_group::<L, R, K, J>)
            .revise(true)
    }
}
