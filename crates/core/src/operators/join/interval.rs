//! The interval join: tuples meet if their times are near enough.

use std::marker::PhantomData;
use std::time::Duration;

use super::sides::time_of_either;
use super::{Join, JoinKind, Side};
use crate::operators::window::{admit, refuse_late};
use crate::state::{Series, TwoSeries};
use crate::time::span_millis;
use crate::{Bolt, Failure, Key, Output, Task, Time, Timeline, Tuple, WithLate};

/// A tuple, and whether it is still to be emitted alone unless it meets another.
type Row<T> = (T, bool);

struct Interval<L, R, K, J, F> {
    /// How long a tuple of each side waits for the other's, in milliseconds.
    left_waits: i64,
    right_waits: i64,
    time: F,
    types: PhantomData<fn(L, R, K, J)>,
}

/// Adds a tuple to its own side, and gives `meet` each row of the other from `before` its time to
/// `after` it. Returns the last time that it can meet.
#[inline(always)]
fn arrive<T, O>(
    (own, others): (&mut Series<Row<T>>, &mut Series<Row<O>>),
    (time, (tuple, may_be_lone)): (Time, Row<T>),
    [before, after]: [i64; 2],
    mut meet: impl FnMut(&T, &O),
) -> Time {
    let last = time.plus(after);
    let places = others.count_before(time.plus(-before))..others.count_before(last.plus(1));
    for place in places.clone() {
        if others[place].1.1 {
            others.change(place).1.1 = false;
        }
        meet(&tuple, &others[place].1.0);
    }
    own.insert(
        own.count_before(time.plus(1)),
        time,
        (tuple, may_be_lone && places.is_empty()),
    );
    last
}

/// Drops the rows before `limit`, and emits what `alone` makes of those that have met none.
#[inline(always)]
fn expire<T, U: Tuple>(
    rows: &mut Series<Row<T>>,
    limit: Time,
    alone: impl Fn(&T) -> Option<U>,
    out: &mut Output<U>,
) {
    while rows.first_time().is_some_and(|first| first < limit) {
        if let Some((_, (tuple, true))) = rows.pop_first()
            && let Some(lone) = alone(&tuple)
        {
            out.emit(lone);
        }
    }
}

/// Emits what `alone` makes of the rows that have met none, and keeps them for a later run to meet.
fn give_up<T, U: Tuple>(
    rows: &mut Series<Row<T>>,
    alone: impl Fn(&T) -> Option<U>,
    out: &mut Output<U>,
) {
    for place in 0..rows.len() {
        if rows[place].1.1 {
            rows.change(place).1.1 = false;
            alone(&rows[place].1.0)
                .into_iter()
                .for_each(|lone| out.emit(lone));
        }
    }
}

impl<L: Tuple, R: Tuple, K: Key, J: JoinKind<L, R>, F> Bolt for Interval<L, R, K, J, F>
where
    F: Fn(&Side<L, R>) -> Time + Send + Sync + 'static,
{
    type In = Side<L, R>;
    type Out = J::Out;
    type State = Timeline<K, TwoSeries<Row<L>, Row<R>>>;

    #[inline(always)]
    fn execute(
        &self,
        tuple: &Side<L, R>,
        Task { state, out }: &mut Task<Self>,
    ) -> Result<(), Failure> {
        let time = admit((self.time)(tuple), out)?;
        if time < state.watermark() {
            return refuse_late(tuple, time, state.watermark(), out);
        }
        let TwoSeries(lefts, rights) = state.value();
        let last = match tuple {
            Side::Left(left) => arrive(
                (lefts, rights),
                (time, (left.clone(), J::KEEPS_LONE)),
                [self.right_waits, self.left_waits],
                |left, right| out.emit(J::pair(left, right)),
            ),
            Side::Right(right) => arrive(
                (rights, lefts),
                (time, (right.clone(), J::KEEPS_LONE)),
                [self.left_waits, self.right_waits],
                |right, left| out.emit(J::pair(left, right)),
            ),
        };
        if last.is_in_calendar() {
            state.wake_at(last.plus(1));
        }
        out.keep(state.key(), last);
        Ok(())
    }

    fn alarm(&self, _: Time, Task { state, out }: &mut Task<Self>) -> Result<(), Failure> {
        let watermark = state.watermark();
        let TwoSeries(lefts, rights) = state.value();
        expire(lefts, watermark.plus(-self.left_waits), J::left_alone, out);
        expire(
            rights,
            watermark.plus(-self.right_waits),
            J::right_alone,
            out,
        );
        let lasts = [
            (lefts.first_time(), self.left_waits),
            (rights.first_time(), self.right_waits),
        ];
        match lasts
            .into_iter()
            .filter_map(|(first, waits)| Some(first?.plus(waits)))
            .min()
        {
            Some(last) => state.wake_at(last.plus(1)),
            None => drop(state.remove()),
        }
        out.let_go(state.key(), watermark);
        Ok(())
    }

    fn end(&self, Task { state, out }: &mut Task<Self>) -> Result<(), Failure> {
        let has_lone = |TwoSeries(lefts, rights): &TwoSeries<Row<L>, Row<R>>| {
            lefts.iter().any(|row| row.1.1) || rights.iter().any(|row| row.1.1)
        };
        if J::KEEPS_LONE && state.get().is_some_and(has_lone) {
            let TwoSeries(lefts, rights) = state.value();
            give_up(lefts, J::left_alone, out);
            give_up(rights, J::right_alone, out);
        }
        Ok(())
    }
}

impl<'t, L: Tuple, R: Tuple, K: Key, J: JoinKind<L, R>> Join<'t, L, R, K, J> {
    /// A left tuple meets each right one from `before` its time to `after` it, both included. A
    /// pair is emitted at once, and a tuple that meets none when no more can come.
    ///
    /// The watermark after it is behind by the longer of the two, so either time of a pair can
    /// be used further on. `Duration::MAX` sets no limit, and keeps those tuples for ever.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use rainband::testing::{Feed, TestRun};
    ///
    /// let (t, second) = (rainband::Topology::new(), Duration::from_secs(1));
    /// let [orders, payments] = [("orders", 100), ("payments", 5000)].map(|(name, time)| {
    ///     let events = t.spout(name, Feed::of([('a', time)]).spout());
    ///     events.event_time(|event| event.1, second).key_by(|event| &event.0)
    /// });
    /// let paid = orders
    ///     .left_join(payments)
    ///     .within("paid", Duration::ZERO, second, |order| order.1, |payment| payment.1)
    ///     .collect("out");
    /// TestRun::start(t)?.finish()?;
    /// assert_eq!(paid.take(), [(('a', 100), None)]);
    /// # Ok::<(), rainband::Error>(())
    /// ```
    pub fn within<V: Into<Time>, W: Into<Time>>(
        self,
        name: &str,
        before: Duration,
        after: Duration,
        left_time: impl Fn(&L) -> V + Send + Sync + 'static,
        right_time: impl Fn(&R) -> W + Send + Sync + 'static,
    ) -> WithLate<'t, J::Out, Side<L, R>> {
        let bolt = Interval::<L, R, K, J, _> {
            left_waits: span_millis(after),
            right_waits: span_millis(before),
            time: time_of_either(left_time, right_time),
            types: PhantomData,
        };
        let pairs = self.sides(name).then(name, bolt);
        pairs.configure(|component| component.delay = before.max(after));
        WithLate::new(pairs)
    }
}
