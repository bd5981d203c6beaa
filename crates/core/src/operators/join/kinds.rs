use crate::Tuple;

/// What a join makes of a pair, and of a tuple that meets none.
pub trait JoinKind<L, R>: 'static {
    /// What it emits.
    type Out: Tuple;

    #[doc(hidden)]
    fn pair(left: &L, right: &R) -> Self::Out;

    #[doc(hidden)]
    fn left_alone(_left: &L) -> Option<Self::Out> {
        None
    }

    #[doc(hidden)]
    fn right_alone(_right: &R) -> Option<Self::Out> {
        None
    }

    /// Whether it emits any tuple alone.
    #[doc(hidden)]
    const KEEPS_LONE: bool = true;
}

/// A join that can be to a table, whose rows never come out alone.
#[diagnostic::on_unimplemented(message = "a join to a table is inner or left")]
pub trait ToTable {}

/// See [`Grouped::join`](crate::Grouped::join).
pub enum Inner {}
/// See [`Grouped::left_join`](crate::Grouped::left_join).
pub enum Left {}
/// See [`Grouped::outer_join`](crate::Grouped::outer_join).
pub enum Outer {}

impl ToTable for Inner {}
impl ToTable for Left {}

impl<L: Tuple, R: Tuple> JoinKind<L, R> for Inner {
    type Out = (L, R);
    const KEEPS_LONE: bool = false;

    #[inline(always)]
    fn pair(left: &L, right: &R) -> Self::Out {
        (left.clone(), right.clone())
    }
}

impl<L: Tuple, R: Tuple> JoinKind<L, R> for Left {
    type Out = (L, Option<R>);

    #[inline(always)]
    fn pair(left: &L, right: &R) -> Self::Out {
        (left.clone(), Some(right.clone()))
    }

    fn left_alone(left: &L) -> Option<Self::Out> {
        Some((left.clone(), None))
    }
}

impl<L: Tuple, R: Tuple> JoinKind<L, R> for Outer {
    type Out = (Option<L>, Option<R>);

    #[inline(always)]
    fn pair(left: &L, right: &R) -> Self::Out {
        (Some(left.clone()), Some(right.clone()))
    }

    fn left_alone(left: &L) -> Option<Self::Out> {
        Some((Some(left.clone()), None))
    }

    fn right_alone(right: &R) -> Option<Self::Out> {
        Some((None, Some(right.clone())))
    }
}
