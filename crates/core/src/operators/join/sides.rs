//! Two streams of different types as one input.

use serde::{Deserialize, Serialize};

use crate::runtime::exchange::KeyFn;
use crate::{Grouped, Key, Stream, Time, Tuple};

/// A tuple from one of two streams.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Side<L, R> {
    /// From the first.
    Left(L),
    /// From the second.
    Right(R),
}

impl<'t, L: Tuple, K: Key> Grouped<'t, L, K> {
    /// Both streams under their common key, for any keyed operator or bolt. It adds the components
    /// `NAME.left` and `NAME.right`.
    ///
    /// ```
    /// use rainband::testing::BoltTest;
    ///
    /// let mut test = BoltTest::with(|letters| {
    ///     let texts = letters.map("text", |letter: &char| (*letter, letter.to_string()));
    ///     let both = letters.key_by(|letter| letter).cogroup("both", texts.key_by(|text| &text.0));
    ///     both.count("count")
    /// });
    /// test.send('a');
    /// assert_eq!(test.emitted(), [('a', 1), ('a', 2)]);
    /// ```
    pub fn cogroup<R: Tuple>(
        self,
        name: &str,
        right: Grouped<'t, R, K>,
    ) -> Grouped<'t, Side<L, R>, K> {
        let key = key_of_either(self.key_fn(), right.key_fn());
        let left = self.ungrouped_map(&format!("{name}.left"), |left| Side::Left(left.clone()));
        let right =
            right.ungrouped_map(&format!("{name}.right"), |right| Side::Right(right.clone()));
        let mut both = left.fields_by(key.clone());
        both.twin = Some(Box::new(right.fields_by(key)));
        both
    }

    fn ungrouped_map<U: Tuple>(
        self,
        name: &str,
        map: impl Fn(&L) -> U + Send + Sync + 'static,
    ) -> Stream<'t, U> {
        match self.twin {
            Some(_) => self.map(name, map),
            None => self.stream.map(name, map),
        }
    }
}

fn key_of_either<L: Tuple, R: Tuple, K: Key>(
    left: KeyFn<L, K>,
    right: KeyFn<R, K>,
) -> KeyFn<Side<L, R>, K> {
    match (left, right) {
        (KeyFn::Borrowed(left), KeyFn::Borrowed(right)) => {
            let key = KeyFn::borrowed(move |side| match side {
                Side::Left(tuple) => left(tuple),
                Side::Right(tuple) => right(tuple),
            });
            key.0
        }
        (left, right) => {
            let key = KeyFn::computed(move |side| match side {
                Side::Left(tuple) => left.with(tuple, K::clone),
                Side::Right(tuple) => right.with(tuple, K::clone),
            });
            key.0
        }
    }
}

pub(super) fn time_of_either<L, R, V: Into<Time>, W: Into<Time>>(
    left: impl Fn(&L) -> V + Send + Sync + 'static,
    right: impl Fn(&R) -> W + Send + Sync + 'static,
) -> impl Fn(&Side<L, R>) -> Time + Send + Sync + 'static {
    move |side| match side {
        Side::Left(tuple) => left(tuple).into(),
        Side::Right(tuple) => right(tuple).into(),
    }
}
