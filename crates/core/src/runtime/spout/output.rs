use std::fmt::Display;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;
use serde::Serialize;

use super::outlet::{Aligned, Emit, Outlet, Payload, Quota};
use crate::runtime::Context;
use crate::runtime::dead_letters::to_json;
use crate::runtime::exchange::{AnyStream, Extra};
use crate::runtime::scheduler::Nudge;
use crate::time::Progress;
use crate::topology::{StreamId, TaskId};
use crate::tuple::{Scale, Tuple};

const RING_TUPLES: usize = 1024;
const RING_BYTES: usize = 1 << 20;

/// Where a spout's task emits. It dereferences to the task's [`Context`].
///
/// If a call emits more than the topology has room for, `emit` waits.
pub struct SpoutOutput<T, Id> {
    ring: rtrb::Producer<Emit<T, Id>>,
    scale: Scale,
    /// What is left of the room that there was when the outlet was last worked.
    pub(super) quota: Quota,
    /// Set for a spout that is likely to block after it emits: its tuples leave at once.
    pub(super) eager: bool,
    pub(super) outlet: Arc<Mutex<Outlet<T, Id>>>,
    pub(super) nudge: Arc<Nudge>,
    /// From a source, which has partitions: how far the emits so far have got.
    pub(in crate::runtime) progress: Option<Progress>,
    pub(crate) context: Context,
}

impl<T: Tuple, Id: Send + 'static> SpoutOutput<T, Id> {
    /// Emits on the default stream, untracked: at most once.
    #[inline(always)]
    pub fn emit(&mut self, tuple: T) {
        self.emit_main(tuple, None);
    }

    /// Emits on the default stream, as the root of a tree. The spout will hear exactly one `ack`
    /// or `fail` with this id.
    #[inline(always)]
    pub fn emit_with_id(&mut self, tuple: T, id: Id) {
        self.emit_main(tuple, Some(id));
    }

    /// Emits on a named stream or to a named task, tracked if it has an id.
    pub fn emit_to<U: Tuple>(&mut self, stream: StreamId<U>, tuple: U, id: Option<Id>) {
        let extra = Extra::new(stream, tuple);
        self.scale.add(extra.weigh());
        self.push(Payload::Extra(Box::new(extra)), id);
        self.after_weighing();
    }

    /// Runs `emit`, and returns the tasks that its tuples have gone to. This is slow, and waits
    /// until there is room for them.
    pub fn trace(&mut self, emit: impl FnOnce(&mut Self)) -> Vec<TaskId> {
        self.wait_for_ring();
        let before = self.outlet.lock().tally();
        emit(self);
        self.wait_for_ring();
        self.outlet.lock().tally().since(&before)
    }

    /// Sends a record to the dead letters. With an id, the spout hears `ack` once it is there.
    pub fn reject(&mut self, content: &impl Serialize, cause: impl Display, id: Option<Id>) {
        let letter = (to_json(content), format!("{cause:#}"));
        self.scale.add(Scale::weigh(&letter));
        self.push(Payload::Letter(Box::new(letter)), id);
        self.after_weighing();
    }

    /// How many more tuples this call can emit without waiting; at least one.
    #[inline(always)]
    pub fn room(&self) -> usize {
        self.quota.tuples.min(self.quota.roots).max(1) as usize
    }

    /// Makes `next` run soon, from any thread, as when input has arrived.
    pub fn waker(&self) -> Waker {
        self.nudge.clone().into()
    }

    /// Has the bolts further on settle the tuples that they hold.
    pub(in crate::runtime) fn ask_for_flush(&self) {
        self.outlet.lock().ask_for_flush();
    }

    pub(super) fn new(context: Context, streams: Vec<Box<dyn AnyStream>>) -> Self {
        let (ring, consumer) = rtrb::RingBuffer::new(RING_TUPLES);
        let own_context = Context::new(&context.generation, context.task_id());
        let outlet = Arc::new(Mutex::new(Outlet::new(consumer, own_context, streams)));
        let stranded = Arc::downgrade(&outlet);
        context.handle.set_rescue(Box::new(move || {
            let outlet = stranded.upgrade();
            outlet.is_some_and(|outlet| outlet.try_lock().is_some_and(|mut o| o.rescue()))
        }));
        Self {
            ring,
            scale: Scale::new(),
            quota: Quota::default(),
            eager: false,
            outlet,
            progress: None,
            nudge: Nudge::new(context.handle.clone()),
            context,
        }
    }

    /// Starts a chunk of calls, with an empty ring.
    pub(super) fn begin(&mut self, quota: Quota, eager: bool) {
        (self.quota, self.eager) = (quota, eager);
        self.scale.take();
        if eager {
            self.scale.sample_next();
        }
    }

    #[inline(always)]
    fn emit_main(&mut self, tuple: T, id: Option<Id>) {
        if self.scale.count() {
            return self.emit_sample(tuple, id);
        }
        self.push(Payload::Main(Aligned(tuple)), id);
    }

    #[inline(never)]
    fn emit_sample(&mut self, tuple: T, id: Option<Id>) {
        self.scale.sample(&tuple);
        self.push(Payload::Main(Aligned(tuple)), id);
        self.after_weighing();
    }

    fn after_weighing(&mut self) {
        if self.scale.bytes() >= RING_BYTES {
            self.wait_for_ring();
        } else if self.eager {
            self.outlet.lock().rescue();
        }
        if self.eager {
            self.scale.sample_next();
        }
    }

    #[inline(always)]
    fn push(&mut self, payload: Payload<T>, id: Option<Id>) {
        // With nothing to drop on the way, the emit stays in registers; see `exchange::push`.
        self.quota.tuples -= 1;
        self.quota.roots -= isize::from(id.is_some());
        let emit = ManuallyDrop::new(Emit { payload, id });
        if self.ring.is_full() {
            self.wait_for_ring();
        }
        let pushed = ManuallyDrop::new(self.ring.push(ManuallyDrop::into_inner(emit)));
        assert!(pushed.is_ok(), "only this task fills the ring");
    }

    /// Works the outlet until the ring is empty.
    #[cold]
    #[inline(never)]
    fn wait_for_ring(&mut self) {
        self.context
            .handle
            .wait_until(|| self.outlet.lock().drain_ring());
        self.scale.take();
    }
}

impl<T, Id> Deref for SpoutOutput<T, Id> {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
