//! What adding a component returns: its default stream, with the settings of its kind.

use std::any::{Any, TypeId};
use std::ops::Deref;
use std::time::Duration;

use super::plan::BoltPlan;
use super::{Grouped, Stream};
use crate::runtime::bolt::Bolt;
use crate::runtime::exchange::Grouping;
use crate::state::GroupedBy;
use crate::topology::Subscription;

/// A spout or a source in a topology. It dereferences to its default [`Stream`].
pub struct SpoutHandle<'t, T>(pub(super) Stream<'t, T>);

impl<T> SpoutHandle<'_, T> {
    /// Sets its number of tasks.
    pub fn parallelism(self, tasks: usize) -> Self {
        Self(self.0.parallelism(tasks))
    }

    /// Sets the most tuple trees that each task has pending. The default is 100,000.
    ///
    /// Below this limit, the engine keeps as many pending as finish well inside the timeout.
    pub fn max_pending(self, trees: usize) -> Self {
        self.0.configure(|component| component.max_pending = trees);
        self
    }
}

impl<'t, T> Deref for SpoutHandle<'t, T> {
    type Target = Stream<'t, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// A bolt in a topology. It dereferences to its default [`Stream`].
pub struct BoltHandle<'t, B: Bolt>(pub(super) Stream<'t, B::Out>);

impl<'t, B: Bolt> BoltHandle<'t, B> {
    /// Sets its number of tasks.
    pub fn parallelism(self, tasks: usize) -> Self {
        Self(self.0.parallelism(tasks))
    }

    /// Calls each task's `tick` at this period.
    pub fn tick_every(self, period: Duration) -> Self {
        self.0.configure(|component| component.tick = Some(period));
        self
    }

    /// Adds an input. A bolt can have any number.
    #[track_caller]
    pub fn input<K>(self, input: Grouped<'t, B::In, K>) -> Self
    where
        B::State: GroupedBy<K>,
    {
        let (topology, from) = (self.0.topology, input.stream);
        assert!(
            std::ptr::eq(topology, from.topology),
            "the stream belongs to another topology"
        );
        self.0.configure(|component| {
            component.inputs.push(Subscription {
                from: from.component,
                stream: from.id.name,
                tuple: TypeId::of::<B::In>(),
                direct: matches!(input.grouping, Grouping::Direct),
            });
        });
        let plan: &mut dyn Any = &mut *topology.plans.borrow_mut()[self.0.component];
        let plan: &mut BoltPlan<B> = plan.downcast_mut().expect("the handle was made with it");
        plan.add_input(from.id.name, input.grouping, input.key);
        self
    }
}

impl<'t, B: Bolt> Deref for BoltHandle<'t, B> {
    type Target = Stream<'t, B::Out>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
