//! Joins of two streams by key: in a batch, in windows, within an interval, or to a table.

mod gathered;
mod interval;
mod kinds;
mod sides;
mod table;

use std::marker::PhantomData;

pub use kinds::{Inner, JoinKind, Left, Outer};
pub use sides::Side;

use crate::{Grouped, Key, Tuple};

/// Two keyed streams and the kind `J` of their join. Its methods say which tuples can meet.
///
/// Each adds the components `NAME.left` and `NAME.right` before `NAME`.
#[must_use = "say which tuples can meet"]
pub struct Join<'t, L, R, K, J> {
    left: Grouped<'t, L, K>,
    right: Grouped<'t, R, K>,
    kind: PhantomData<J>,
}

impl<'t, L: Tuple, K: Key> Grouped<'t, L, K> {
    /// An inner join: `(L, R)` for each pair that meets.
    pub fn join<R: Tuple>(self, right: Grouped<'t, R, K>) -> Join<'t, L, R, K, Inner> {
        Join {
            left: self,
            right,
            kind: PhantomData,
        }
    }

    /// A left join: `(L, Option<R>)`, for each pair and for each left tuple that meets none.
    pub fn left_join<R: Tuple>(self, right: Grouped<'t, R, K>) -> Join<'t, L, R, K, Left> {
        Join {
            left: self,
            right,
            kind: PhantomData,
        }
    }

    /// An outer join: `(Option<L>, Option<R>)`, for each pair and for each tuple that meets none.
    pub fn outer_join<R: Tuple>(self, right: Grouped<'t, R, K>) -> Join<'t, L, R, K, Outer> {
        Join {
            left: self,
            right,
            kind: PhantomData,
        }
    }
}

impl<'t, L: Tuple, R: Tuple, K: Key, J> Join<'t, L, R, K, J> {
    fn sides(self, name: &str) -> Grouped<'t, Side<L, R>, K> {
        self.left.cogroup(name, self.right)
    }
}
