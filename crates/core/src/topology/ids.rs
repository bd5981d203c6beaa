use std::fmt;
use std::marker::PhantomData;

/// One task: one of the parallel instances of a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TaskId {
    pub(crate) component: usize,
    pub(crate) index: usize,
}

impl TaskId {
    /// Its place among the tasks of its component, from 0.
    pub fn index(self) -> usize {
        self.index
    }
}

/// Names an output stream, and fixes the type of its tuples.
///
/// ```
/// const REFUNDS: rainband::StreamId<u64> = rainband::StreamId::new("refunds");
/// ```
pub struct StreamId<T> {
    pub(crate) name: &'static str,
    pub(crate) task: Option<TaskId>,
    tuple: PhantomData<fn(T) -> T>,
}

impl<T> StreamId<T> {
    /// The stream that plain `emit` sends on.
    pub const DEFAULT: Self = Self::new("default");

    /// The stream of this name.
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            task: None,
            tuple: PhantomData,
        }
    }

    /// Addresses one task, whose component reads this stream with the direct grouping.
    #[must_use]
    pub fn direct(self, task: TaskId) -> Self {
        Self {
            task: Some(task),
            ..self
        }
    }
}

impl<T> Clone for StreamId<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for StreamId<T> {}

impl<T> fmt::Debug for StreamId<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
