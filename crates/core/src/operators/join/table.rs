//! The join to a table: the right stream sets each key's row, and left tuples look it up.

use std::sync::Arc;

use super::kinds::ToTable;
use super::sides::time_of_either;
use super::{Join, JoinKind, Side};
use crate::{Grouped, Key, PerKey, Stream, Time, Tuple, WithLate};

/// A row replaces another unless it is older. Without a time it is always the newer.
fn look_up<'t, L: Tuple, R: Tuple, K: Key, J: JoinKind<L, R>>(
    sides: Grouped<'t, Side<L, R>, K>,
    name: &str,
    time: impl Fn(&Side<L, R>) -> Option<Time> + Send + Sync + 'static,
    removes: impl Fn(&R) -> bool + Send + Sync + 'static,
) -> Stream<'t, J::Out> {
    sides.stateful(
        name,
        move |tuple, table: &mut PerKey<K, (Option<Time>, Option<R>)>, out| {
            match (tuple, table.get()) {
                (Side::Left(left), Some((_, Some(row)))) => out.emit(J::pair(left, row)),
                (Side::Left(left), _) => J::left_alone(left)
                    .into_iter()
                    .for_each(|lone| out.emit(lone)),
                (Side::Right(_), Some((since, _))) if time(tuple) < *since => {}
                (Side::Right(row), _) => {
                    match (time(tuple), (!removes(row)).then(|| row.clone())) {
                        (None, None) => _ = table.remove(),
                        // A removal with a time stays, or an older row that is late would come
                        // back.
                        version => _ = table.set(version),
                    }
                }
            }
            // A second look-up, for a result that has failed, might find a newer row.
            out.keep(&(), Time::MIN);
            out.let_go(&(), Time::MAX);
            Ok(())
        },
    )
}

impl<'t, L: Tuple, R: Tuple, K: Key, J: JoinKind<L, R> + ToTable> Join<'t, L, R, K, J> {
    /// A left tuple meets the row that its key had at its time: the latest right tuple up to then,
    /// unless that `removes` the row. It waits for the watermark, in the component `NAME.order`.
    ///
    /// A right tuple is never late. It counts from when it comes, unless the row is newer.
    ///
    /// ```
    /// use rainband::testing::{Feed, TestRun};
    ///
    /// let (t, lag) = (rainband::Topology::new(), std::time::Duration::from_secs(1));
    /// let sales = t.spout("sales", Feed::of([('a', 15)]).spout()).event_time(|sale| sale.1, lag);
    /// let prices = Feed::of([('a', 10, 1.5), ('a', 20, 2.0)]);
    /// let prices = t.spout("prices", prices.spout()).event_time(|price| price.1, lag);
    /// let charged = sales
    ///     .key_by(|sale| &sale.0)
    ///     .join(prices.key_by(|price| &price.0))
    ///     .to_table("priced", |sale| sale.1, |price| price.1, |_| false)
    ///     .map("charge", |(_, price)| price.2)
    ///     .collect("out");
    /// TestRun::start(t)?.finish()?;
    /// assert_eq!(charged.take(), [1.5]);
    /// # Ok::<(), rainband::Error>(())
    /// ```
    pub fn to_table<V: Into<Time>, W: Into<Time>>(
        self,
        name: &str,
        left_time: impl Fn(&L) -> V + Send + Sync + 'static,
        right_time: impl Fn(&R) -> W + Send + Sync + 'static,
        removes: impl Fn(&R) -> bool + Send + Sync + 'static,
    ) -> WithLate<'t, J::Out, Side<L, R>> {
        let (sides, time) = (
            self.sides(name),
            Arc::new(time_of_either(left_time, right_time)),
        );
        let (key, for_order) = (sides.key_fn(), time.clone());
        let is_row = |side: &Side<L, R>| matches!(side, Side::Right(_));
        let sorted = sides.order(
            &format!("{name}.order"),
            move |side| for_order(side),
            is_row,
        );
        sorted.then(|sorted| {
            look_up::<L, R, K, J>(
                sorted.fields_by(key),
                name,
                move |side| Some(time(side)),
                removes,
            )
        })
    }

    /// As [`to_table`](Self::to_table), without times: a left tuple meets whatever row has arrived
    /// by then. Under exactly once, if the right stream's sources end, they are read first.
    pub fn to_latest(
        self,
        name: &str,
        removes: impl Fn(&R) -> bool + Send + Sync + 'static,
    ) -> Stream<'t, J::Out> {
        let (left, right) = (self.left.stream, self.right.stream);
        left.topology.fill_first(right.component, left.component);
        let sides = self.sides(name);
        let asked_by = Some(sides.stream.component);
        let pairs = look_up::<L, R, K, J>(sides, name, |_| None, removes);
        pairs
            .configure(|component| (component.keeps_latest, component.asked_by) = (true, asked_by));
        pairs
    }
}
