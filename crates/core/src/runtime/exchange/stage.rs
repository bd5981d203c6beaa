//! Where a task's emits wait until the call that made them has succeeded.

use std::any::Any;
use std::mem::{ManuallyDrop, needs_drop};

use super::{Batch, push};
use crate::ack::{Edge, Event, Outbox};
use crate::metrics::Excerpt;
use crate::topology::{StreamId, TaskId};
use crate::tuple::{Scale, Tuple};

/// Between calls, a lot is released at this size, which keeps it in the cache. It is a little
/// under a power of two, so that an even share of it fits a buffer of that kind.
pub(super) const LOT_TUPLES: usize = 3840;
const LOT_BYTES: usize = 192 << 10;
/// One call can stage this much. Then its emits are released as it goes, and wait for room.
const MOST_TUPLES: usize = LOT_TUPLES + 8192;
const MOST_BYTES: usize = LOT_BYTES + (2 << 20);

pub(crate) struct Stage<T> {
    /// Emits on the default stream. Those of the call in progress may have no edge yet.
    pub(super) main: Batch<T>,
    pub(super) extras: Vec<Placed>,
    /// Earlier emits that are done with. One is dropped after each new one, so that the allocator
    /// has a block at hand for the next; freeing a batch at once would overflow its cache.
    spent: Vec<T>,
    scale: Scale,
    /// Extras are sampled apart, as they may be few and of other types.
    extras_scale: Scale,
    /// The stage is full at this many tuples.
    capacity: usize,
}

/// An emit on a named stream, or to a named task.
pub(crate) struct Extra {
    pub(super) stream: &'static str,
    pub(super) task: Option<TaskId>,
    pub(super) tuple: Box<dyn AnyTuple>,
}

/// An extra, and how many tuples of the default stream were emitted before it.
pub(crate) struct Placed {
    pub extra: Extra,
    pub after: usize,
    pub edge: Edge,
    /// An estimate.
    pub bytes: usize,
}

pub(super) trait AnyTuple: Any + Send {
    fn duplicate(&self) -> Box<dyn AnyTuple>;
    fn weigh(&self) -> usize;
    fn to_json(&self) -> serde_json::Value;
    fn excerpt(&self) -> Excerpt;
}

impl<T: Tuple> AnyTuple for T {
    fn duplicate(&self) -> Box<dyn AnyTuple> {
        Box::new(self.clone())
    }

    fn weigh(&self) -> usize {
        Scale::weigh(self)
    }

    fn to_json(&self) -> serde_json::Value {
        crate::runtime::dead_letters::to_json(self)
    }

    fn excerpt(&self) -> Excerpt {
        Excerpt::of(self)
    }
}

impl Extra {
    pub(crate) fn new<U: Tuple>(stream: StreamId<U>, tuple: U) -> Self {
        Self {
            stream: stream.name,
            task: stream.task,
            tuple: Box::new(tuple),
        }
    }

    pub(crate) fn weigh(&self) -> usize {
        self.tuple.weigh()
    }

    pub(crate) fn to_json(&self) -> serde_json::Value {
        self.tuple.to_json()
    }
}

impl Clone for Extra {
    fn clone(&self) -> Self {
        Self {
            tuple: self.tuple.duplicate(),
            ..*self
        }
    }
}

/// How much was staged when a call began.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    main: usize,
    extras: usize,
}

impl<T: Tuple> Stage<T> {
    pub(super) fn new() -> Self {
        Self {
            main: Batch::default(),
            extras: Vec::new(),
            spent: Vec::new(),
            scale: Scale::new(),
            extras_scale: Scale::new(),
            capacity: 0,
        }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.main.len() + self.extras.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub(crate) fn is_full(&self) -> bool {
        self.len() >= self.capacity
    }

    pub(crate) fn set_capacity(&mut self, tuples: usize) {
        self.capacity = tuples;
    }

    #[inline(always)]
    pub(crate) fn mark(&self) -> Mark {
        Mark {
            main: self.main.len(),
            extras: self.extras.len(),
        }
    }

    /// Adds a tuple whose edge is to come. Returns whether the stage must be released at once.
    #[inline(always)]
    #[must_use]
    pub(crate) fn push(&mut self, tuple: T) -> bool {
        push(&mut self.main.tuples, tuple);
        if needs_drop::<T>() {
            self.spent.pop();
        }
        self.scale.count() && self.sample()
    }

    /// As `push`, for a tuple with an edge. All before it must have theirs, unless untracked.
    #[inline(always)]
    #[must_use]
    pub(crate) fn push_with_edge(&mut self, tuple: T, edge: Edge) -> bool {
        let tuple = ManuallyDrop::new(tuple);
        self.main.fill_edges();
        self.main.edges.push(edge);
        self.push(ManuallyDrop::into_inner(tuple))
    }

    #[must_use]
    pub(crate) fn push_extra(&mut self, extra: Extra, edge: Edge) -> bool {
        let bytes = self.extras_scale.estimate(|| extra.weigh());
        self.scale.add(bytes);
        let after = self.main.len();
        self.extras.push(Placed {
            extra,
            after,
            edge,
            bytes,
        });
        self.check_size()
    }

    /// The emits on the default stream.
    pub(crate) fn tuples(&self) -> &[T] {
        &self.main.tuples
    }

    /// Those emits, each with an edge.
    pub(crate) fn with_edges(&mut self) -> (&[T], &mut [Edge]) {
        self.main.fill_edges();
        (&self.main.tuples, &mut self.main.edges)
    }

    /// Takes all of `tuples`, untracked, into an empty stage.
    pub(crate) fn adopt(&mut self, tuples: &mut Vec<T>, bytes: usize) {
        debug_assert!(self.is_empty());
        std::mem::swap(&mut self.main.tuples, tuples);
        self.scale.add(bytes);
    }

    #[inline(never)]
    fn sample(&mut self) -> bool {
        self.scale
            .sample(self.main.tuples.last().expect("just pushed"));
        self.check_size()
    }

    fn check_size(&mut self) -> bool {
        let bytes = self.scale.bytes();
        if bytes >= LOT_BYTES {
            self.capacity = 0;
        }
        bytes >= MOST_BYTES || self.len() >= MOST_TUPLES
    }

    pub(super) fn take_spent(&mut self, tuples: &mut Vec<T>) {
        if self.spent.len() < 2 * LOT_TUPLES {
            self.spent.append(tuples);
        }
        tuples.clear();
    }

    pub(super) fn take_bytes(&mut self) -> usize {
        self.scale.take()
    }

    /// Gives each tuple since `mark` that has no edge a part of `parent`.
    #[inline(always)]
    pub(crate) fn anchor_since(&mut self, mark: Mark, parent: &mut Edge, outbox: &mut Outbox) {
        self.anchor_range(mark, self.main.len(), parent, outbox);
    }

    /// As `anchor_since`, and settles `parent`: its last child inherits it, or else it is acked.
    #[inline(always)]
    pub(crate) fn bequeath(&mut self, mark: Mark, mut parent: Edge, outbox: &mut Outbox) {
        let (edges, tuples) = (self.main.edges.len(), self.main.len());
        if tuples == edges.max(mark.main) {
            return outbox.ack(parent);
        }
        if tuples > edges + 1 {
            self.anchor_range(mark, tuples - 1, &mut parent, outbox);
        }
        self.main.edges.push(parent);
    }

    #[inline(always)]
    fn anchor_range(&mut self, mark: Mark, end: usize, parent: &mut Edge, outbox: &mut Outbox) {
        let edges = &mut self.main.edges;
        if edges.len() < mark.main {
            edges.resize(mark.main, Edge::NONE);
        }
        edges.extend((edges.len()..end).map(|_| parent.split(&mut outbox.rng)));
    }

    /// Drops what a failed call emitted. Its parts of `parent` go back there. The trees of its
    /// other anchors fail, as the call may have acked them on the strength of these tuples.
    pub(crate) fn discard_since(&mut self, mark: Mark, parent: &mut Edge, outbox: &mut Outbox) {
        self.main.tuples.truncate(mark.main);
        let edges = self
            .main
            .edges
            .drain(mark.main.min(self.main.edges.len())..);
        for edge in edges.chain(self.extras.drain(mark.extras..).map(|placed| placed.edge)) {
            if !parent.absorb(edge) {
                outbox.report(Event::Fail, edge);
            }
        }
    }
}
