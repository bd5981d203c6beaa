//! Operators that look at one tuple at a time. After a grouping, they repartition first.
//!
//! ```
//! use rainband::testing::BoltTest;
//!
//! let mut test = BoltTest::with(|numbers| {
//!     numbers.filter("odd", |n: &u32| n % 2 == 1).shuffle().map("square", |n| n * n)
//! });
//! test.send(2);
//! test.send(3);
//! assert_eq!(test.emitted(), [9]);
//! ```

use std::marker::PhantomData;

use crate::{Bolt, Failure, Grouped, Output, Stream, Task, Tuple};

struct Process<F, T, U>(F, PhantomData<fn(T) -> U>);

impl<F, T: Tuple, U: Tuple> Bolt for Process<F, T, U>
where
    F: Fn(&T, &mut Output<U>) -> Result<(), Failure> + Send + Sync + 'static,
{
    type In = T;
    type Out = U;
    type State = ();

    #[inline(always)]
    fn execute(&self, input: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        (self.0)(input, &mut task.out)
    }
}

macro_rules! operators {
    () => {
        /// Calls a function that can emit any number of tuples, and can fail.
        pub fn process<U: Tuple>(
            self,
            name: &str,
            process: impl Fn(&T, &mut Output<U>) -> Result<(), Failure> + Send + Sync + 'static,
        ) -> Stream<'t, U> {
            self.then(name, Process(process, PhantomData))
        }

        /// Replaces each tuple with any number of others.
        pub fn flat_map<U: Tuple>(
            self,
            name: &str,
            expand: impl Fn(&T, &mut Output<U>) + Send + Sync + 'static,
        ) -> Stream<'t, U> {
            self.process(name, move |input, out| {
                expand(input, out);
                Ok(())
            })
        }

        /// Replaces each tuple with another, such as some of its fields.
        pub fn map<U: Tuple>(
            self,
            name: &str,
            map: impl Fn(&T) -> U + Send + Sync + 'static,
        ) -> Stream<'t, U> {
            self.flat_map(name, move |input, out| out.emit(map(input)))
        }

        /// Keeps the tuples for which `keep` is true.
        pub fn filter(
            self,
            name: &str,
            keep: impl Fn(&T) -> bool + Send + Sync + 'static,
        ) -> Stream<'t, T> {
            self.flat_map(name, move |input, out| {
                if keep(input) {
                    out.emit(input.clone());
                }
            })
        }

        /// Shows each tuple to a function, and passes it on. A replay shows it again.
        pub fn peek(self, name: &str, look: impl Fn(&T) + Send + Sync + 'static) -> Stream<'t, T> {
            self.map(name, move |input| {
                look(input);
                input.clone()
            })
        }
    };
}

impl<'t, T: Tuple> Stream<'t, T> {
    operators!();
}

impl<'t, T: Tuple, K> Grouped<'t, T, K> {
    operators!();
}
