use super::custom::finished_combiner;
use super::{Aggregator, combiner};
use crate::Tuple;

/// A number that can be summed. Its sum has 64 bits, and does not wrap around.
pub trait Number: Copy + 'static {
    /// `u64`, `i64` or `f64`.
    type Sum: Tuple + Copy;

    #[doc(hidden)]
    fn widen(self) -> Self::Sum;
    #[doc(hidden)]
    fn plus(a: Self::Sum, b: Self::Sum) -> Self::Sum;
    #[doc(hidden)]
    fn to_float(self) -> f64;
}

macro_rules! numbers {
    ($($number:ty),* => $sum:ty, $plus:expr) => {$(
        impl Number for $number {
            type Sum = $sum;

            #[inline(always)]
            fn widen(self) -> $sum {
                self as $sum
            }

            #[inline(always)]
            fn plus(a: $sum, b: $sum) -> $sum {
                $plus(a, b).expect("the sum is too large for 64 bits")
            }

            #[inline(always)]
            fn to_float(self) -> f64 {
                self as f64
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, usize => u64, u64::checked_add);
numbers!(i8, i16, i32, i64, isize => i64, i64::checked_add);
numbers!(f32, f64 => f64, |a, b| Some(a + b));

/// The number of tuples.
pub fn count<T: 'static>() -> impl Aggregator<T, Partial = u64, Out = u64> {
    combiner(|_| 1, |count, more| *count += more)
}

/// The sum of a number in each tuple.
pub fn sum<T: 'static, N: Number>(
    number: impl Fn(&T) -> N + Send + Sync + 'static,
) -> impl Aggregator<T, Partial = N::Sum, Out = N::Sum> {
    combiner(
        move |tuple| number(tuple).widen(),
        |sum, more| *sum = N::plus(*sum, *more),
    )
}

/// The mean of a number in each tuple.
pub fn mean<T: 'static, N: Number>(
    number: impl Fn(&T) -> N + Send + Sync + 'static,
) -> impl Aggregator<T, Out = f64> {
    finished_combiner(
        move |tuple| (number(tuple).to_float(), 1u64),
        |(sum, count), more| (*sum, *count) = (*sum + more.0, *count + more.1),
        |(sum, count)| sum / count as f64,
    )
}
