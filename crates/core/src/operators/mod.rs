//! Ready-made bolts, applied as methods of a stream.

pub mod aggregate;
#[cfg(feature = "async")]
mod async_bolt;
mod batch;
mod each;
mod function;
mod join;
mod keyed;
mod merge;
mod objections;
mod outside;
mod sinks;
mod window;

#[cfg(feature = "async")]
pub use async_bolt::{Async, AsyncBolt};
pub use batch::Aggregates;
pub use function::{CallOutput, Calls, Queryable};
pub use join::{Inner, Join, JoinKind, Left, Outer, Side};
pub use outside::{AggregateStore, Lookup, StoredAggregates};
pub use sinks::Collected;
pub use window::{
    CountWindowing, Extent, Period, WindowView, Windowed, Windowing, Windows, WithLate,
};

use crate::builder::Stream;
use crate::runtime::bolt::Bolt;
use crate::state::{GroupedBy, NoKey};
use crate::tuple::Tuple;

impl<'t, T: Tuple> Stream<'t, T> {
    /// Adds a bolt that reads this stream, with a task to follow each of its tasks.
    pub fn then<B>(self, name: &str, bolt: B) -> Stream<'t, B::Out>
    where
        B: Bolt<In = T, State: GroupedBy<NoKey>>,
    {
        let tasks = self.configure(|component| component.parallelism);
        *self
            .topology
            .bolt(name, bolt)
            .parallelism(tasks)
            .input(self.none())
    }

    /// Says that its component is an aggregate.
    fn of_aggregate(self) -> Self {
        self.configure(|component| component.is_aggregate = true);
        self
    }
}
