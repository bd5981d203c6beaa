//! Several streams as one.

use std::marker::PhantomData;

use crate::{Bolt, Failure, Stream, Task, Tuple};

struct Merge<T>(PhantomData<fn(T)>);

impl<T: Tuple> Bolt for Merge<T> {
    type In = T;
    type Out = T;
    type State = ();

    #[inline(always)]
    fn execute(&self, input: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        task.emit(input.clone());
        Ok(())
    }
}

impl<'t, T: Tuple> Stream<'t, T> {
    /// All the tuples of this stream and of others. Its watermark is that of the slowest.
    ///
    /// ```
    /// use rainband::testing::BoltTest;
    ///
    /// let mut test = BoltTest::with(|numbers| {
    ///     let doubled = numbers.map("double", |n: &u32| 2 * n);
    ///     numbers.merge("both", [doubled])
    /// });
    /// test.send(4);
    /// assert_eq!(test.emitted().iter().sum::<u32>(), 12);
    /// ```
    pub fn merge(self, name: &str, others: impl IntoIterator<Item = Self>) -> Self {
        let tasks = self.configure(|component| component.parallelism);
        let merge = self
            .topology
            .bolt(name, Merge(PhantomData))
            .parallelism(tasks);
        let streams = [self].into_iter().chain(others);
        *streams.fold(merge, |merge, stream| merge.input(stream.none()))
    }
}
