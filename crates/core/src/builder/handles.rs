//! What adding a component returns: its default stream, with the settings of its kind.

use std::any::{Any, TypeId};
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use super::plan::BoltPlan;
use super::{Grouped, Stream};
use crate::runtime::bolt::Bolt;
use crate::runtime::exchange::Grouping;
use crate::runtime::sink::{Sink, SinkBolt};
use crate::state::{GroupedBy, State, Upgrades, Value};
use crate::time::{EventTime, Time, WatermarkPolicy};
use crate::topology::Subscription;

/// A spout or a source in a topology. It dereferences to its default [`Stream`].
pub struct SpoutHandle<'t, T>(pub(super) Stream<'t, T>);

impl<T: 'static> SpoutHandle<'_, T> {
    /// Sets its number of tasks.
    pub fn parallelism(self, tasks: usize) -> Self {
        Self(self.0.parallelism(tasks))
    }

    /// Says when each tuple of its default stream happened, so that it sends watermarks. Windows
    /// and joins in event time need those. `policy` is at least how far tuples may be out of order.
    pub fn event_time<W: Into<Time>>(
        self,
        time: impl Fn(&T) -> W + Send + Sync + 'static,
        policy: impl Into<WatermarkPolicy>,
    ) -> Self {
        let rule = Arc::new(EventTime::new(
            move |tuple| time(tuple).into(),
            policy.into(),
        ));
        self.0
            .configure(|component| component.event_time = Some(rule));
        self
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
                grouping: input.grouping.name(),
            });
        });
        let bolt = self.change_plan(|plan| {
            plan.add_input(from.id.name, input.grouping, input.key, input.show_key)
        });
        match input.twin {
            Some(twin) => bolt.input(*twin),
            None => bolt,
        }
    }

    /// Forgets a key of its [`PerKey`](crate::PerKey) state when its value has not been changed for
    /// this long, by the calendar.
    pub fn expire_after(self, life: Duration) -> Self {
        Self(self.0.expire_after(life))
    }

    /// Converts state that an earlier build stored as `Old`. It runs only on such state, so it can
    /// stay in the code, and a bolt can have one for each old type.
    pub fn migrate<Old: Value, New: Value>(
        self,
        migrate: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        let migrate = Arc::new(migrate);
        self.upgrade(|upgrades| {
            upgrades.add_migration::<<B::State as State>::Key, _, _>(move |old| migrate(old))
        })
    }

    /// Adds one task's [`PerTask`](crate::PerTask) value to another's, to resume with fewer tasks.
    pub fn merge_tasks<V: Value>(self, merge: impl Fn(&mut V, V) + Send + Sync + 'static) -> Self {
        self.upgrade(|upgrades| upgrades.add_merge(merge))
    }

    fn upgrade(self, add: impl FnOnce(&mut Upgrades)) -> Self {
        self.change_plan(|plan| add(Arc::get_mut(&mut plan.upgrades).expect("nothing runs yet")))
    }

    fn change_plan(self, change: impl FnOnce(&mut BoltPlan<B>)) -> Self {
        let plan: &mut dyn Any = &mut *self.0.topology.plans.borrow_mut()[self.0.component];
        change(plan.downcast_mut().expect("the handle was made with it"));
        self
    }
}

impl<'t, B: Bolt> Deref for BoltHandle<'t, B> {
    type Target = Stream<'t, B::Out>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// A sink in a topology.
pub struct SinkHandle<'t, S: Sink>(pub(super) BoltHandle<'t, SinkBolt<S>>);

impl<'t, S: Sink> SinkHandle<'t, S> {
    /// Sets its number of writers.
    pub fn parallelism(self, writers: usize) -> Self {
        Self(self.0.parallelism(writers))
    }

    /// Adds an input. A sink can have any number.
    #[track_caller]
    pub fn input<K>(self, input: Grouped<'t, S::In, K>) -> Self {
        Self(self.0.input(input))
    }

    /// Lets it start on output that this state does not know of, as after the state was lost. New
    /// output is added to that, so input that was read before counts again. It also lets a sink
    /// that has lost output go on without it.
    pub fn adopt(self) -> Self {
        self.0.configure(|component| component.adopts = true);
        self
    }

    pub(crate) fn component(&self) -> usize {
        self.0.component
    }
}
