//! Several aggregators over the same tuples.

use super::Aggregator;

macro_rules! chained {
    ($($member:ident $at:tt),*) => {
        impl<T, $($member: Aggregator<T>),*> Aggregator<T> for ($($member,)*) {
            type Partial = ($($member::Partial,)*);
            type Out = ($($member::Out,)*);
            const COMBINES: bool = $($member::COMBINES)&*;
            const GROWS: bool = $($member::GROWS)|*;

            #[inline(always)]
            fn start(&self, tuple: &T) -> Self::Partial {
                ($(self.$at.start(tuple),)*)
            }

            #[inline(always)]
            fn add(&self, partial: &mut Self::Partial, tuple: &T) {
                $(self.$at.add(&mut partial.$at, tuple);)*
            }

            #[inline(always)]
            fn merge(&self, partial: &mut Self::Partial, later: &Self::Partial) {
                $(self.$at.merge(&mut partial.$at, &later.$at);)*
            }

            #[inline(always)]
            fn finish(&self, partial: Self::Partial) -> Self::Out {
                ($(self.$at.finish(partial.$at),)*)
            }
        }
    };
}

chained!(A 0, B 1);
chained!(A 0, B 1, C 2);
chained!(A 0, B 1, C 2, D 3);
chained!(A 0, B 1, C 2, D 3, E 4);
chained!(A 0, B 1, C 2, D 3, E 4, F 5);
