mod folding;

use std::fmt::Display;
use std::ops::Deref;
use std::sync::Arc;

use serde::Serialize;

use crate::ack::{Custody, Edge, Event, Holder, Token, TransactionHooks};
use crate::clock::Nanos;
use crate::runtime::Context;
use crate::runtime::dead_letters::to_json;
use crate::runtime::exchange::{AnyStream, Extra, Mark, Outputs, Room, Tally};
use crate::runtime::txn::Participant;

use crate::topology::{StreamId, TaskId};
use crate::tuple::Tuple;
use crate::txn::Transaction;

/// Where a bolt's task emits. It dereferences to the task's [`Context`].
pub struct Output<T> {
    pub(super) outputs: Outputs<T>,
    /// What is left of the input's edge, in `execute`.
    input: Edge,
    mark: Mark,
    took_token: bool,
    /// Inputs that a token was taken for, since this was last reset.
    pub(super) held: u64,
    pub(super) wants_flush: bool,
    pub(super) origin: Option<(TaskId, &'static str)>,
    pub(super) holder: Arc<Holder>,
    /// Whether the latest call has let go of emits, which can then not be taken back.
    pub(super) has_spilled: bool,
    participant: Option<Participant>,
    copies_windows: bool,
    /// Set once an input in a tuple tree has been kept.
    custody: Option<Box<dyn Custody<T>>>,
    pub(super) context: Context,
}

/// The trees that an emitted tuple joins.
pub enum Anchors<'a> {
    /// That of the input in hand.
    Input,
    /// None: if it is lost, nothing is replayed.
    None,
    /// Those of these held inputs. If it fails, they all fail.
    Tokens(&'a mut [Token]),
}

/// Where an input came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin<'a> {
    /// The name of the component that emitted it.
    pub component: &'a str,
    /// The task that did.
    pub task: TaskId,
    /// The name of the stream.
    pub stream: &'static str,
}

impl<T: Tuple> Output<T> {
    /// Emits on the default stream, anchored to the input in hand, if there is one.
    ///
    /// When one call has emitted a great deal, this waits for the readers to catch up.
    #[inline(always)]
    pub fn emit(&mut self, tuple: T) {
        if self.outputs.stage.push(tuple) {
            self.spill();
        }
    }

    /// Emits on the default stream, outside every tree.
    pub fn emit_unanchored(&mut self, tuple: T) {
        self.emit_on_edge(Edge::NONE, tuple);
    }

    /// Emits on the default stream, anchored to held inputs and not to the one in hand.
    pub fn emit_anchored<'a>(
        &mut self,
        anchors: impl IntoIterator<Item = &'a mut Token>,
        tuple: T,
    ) {
        let edge = self.edge_under(anchors);
        self.emit_on_edge(edge, tuple);
    }

    /// Emits on a named stream or to a named task, anchored to the input in hand.
    ///
    /// A stream that nobody reads drops its tuples.
    pub fn emit_to<U: Tuple>(&mut self, stream: StreamId<U>, tuple: U) {
        self.emit_with(stream, Anchors::Input, tuple);
    }

    /// Emits on any stream, with any anchors.
    pub fn emit_with<U: Tuple>(&mut self, stream: StreamId<U>, anchors: Anchors<'_>, tuple: U) {
        let edge = match anchors {
            Anchors::Input => self.input.split(&mut self.outputs.outbox.rng),
            Anchors::None => Edge::NONE,
            Anchors::Tokens(tokens) => self.edge_under(tokens),
        };
        if self
            .outputs
            .stage
            .push_extra(Extra::new(stream, tuple), edge)
        {
            self.spill();
        }
    }

    /// Runs `emit`, and returns the tasks that its tuples have gone to.
    ///
    /// This is slow. All emits so far leave at once, and a failure of the call cannot discard them.
    pub fn trace(&mut self, emit: impl FnOnce(&mut Self)) -> Vec<TaskId> {
        let before = self.release_and_tally();
        emit(self);
        self.release_and_tally().since(&before)
    }

    fn release_and_tally(&mut self) -> Tally {
        self.anchor_to_input();
        self.release(self.context.run.clock.now());
        (self.mark, self.has_spilled) = (Mark::default(), true);
        self.outputs.stage.set_capacity(0);
        self.outputs.tally()
    }

    /// Whether a held input that cannot be dealt with now must be tried again by this task: in a
    /// transaction, or where a replay would come after the watermark. Otherwise fail its token.
    pub fn must_retry(&self, token: &Token) -> bool {
        self.participant.is_some() || token.is_tracked() && self.component().retries_in_place()
    }

    /// Keeps the input in hand pending after `execute` returns, until the token settles it.
    pub fn hold(&mut self) -> Token {
        (self.took_token, self.wants_flush) = (true, true);
        self.holder.token(self.outputs.outbox.hold(&mut self.input))
    }

    /// As [`Token::ack`], and cheaper for many: they reach their spout together, after this call.
    pub fn ack(&mut self, token: Token) {
        self.context.counts.acked += 1;
        self.outputs
            .outbox
            .report(Event::Release, token.into_held_edge());
    }

    /// Sends a held input to the dead letters, and acks it once it is there.
    pub fn reject(&mut self, token: Token, input: &impl Serialize, cause: impl Display) {
        let rejector = &self.context.rejector;
        rejector.reject(to_json(input), &format!("{cause:#}"), token.into_edge());
    }

    /// Starts the timeout of the input in hand again, for a call that takes long.
    pub fn renew(&self) {
        self.outputs.outbox.renew(self.input);
        self.context.handle.show_progress();
    }

    /// The transaction that the task is in, under exactly once.
    pub fn transaction(&self) -> Option<Transaction> {
        self.participant.as_ref().map(Participant::transaction)
    }

    /// Where the input in hand came from. Only `execute` has one.
    pub fn origin(&self) -> Option<Origin<'_>> {
        self.origin.map(|(task, stream)| Origin {
            component: self.context.run.graph.name(task.component),
            task,
            stream,
        })
    }

    /// Shows the task as unhealthy for this cause, or with `None` as healthy again.
    pub fn set_trouble(&mut self, cause: Option<&str>) {
        match cause {
            Some(cause) => drop(self.context.troubled(&cause, self.context.run.clock.now())),
            None => self.context.recovered(),
        }
    }

    #[cfg(feature = "async")]
    pub(crate) fn counts(&mut self) -> &mut crate::Counts {
        &mut self.context.counts
    }

    pub(in crate::runtime) fn input_edge(&self) -> Edge {
        self.input
    }

    fn edge_under<'a>(&mut self, anchors: impl IntoIterator<Item = &'a mut Token>) -> Edge {
        let outbox = &mut self.outputs.outbox;
        let mut parents = anchors
            .into_iter()
            .map(|token| token.split(&mut outbox.rng));
        let parents = match (parents.next(), parents.next()) {
            (Some(first), Some(second)) => [first, second].into_iter().chain(parents).collect(),
            (only, _) => return only.unwrap_or(Edge::NONE),
        };
        outbox.join(parents)
    }

    fn emit_on_edge(&mut self, edge: Edge, tuple: T) {
        if !edge.is_tracked() && !self.input.is_tracked() {
            return self.emit(tuple);
        }
        self.anchor_to_input();
        if self.outputs.stage.push_with_edge(tuple, edge) {
            self.spill();
        }
    }

    fn anchor_to_input(&mut self) {
        if self.input.is_tracked() {
            let Outputs { stage, outbox, .. } = &mut self.outputs;
            stage.anchor_since(self.mark, &mut self.input, outbox);
        }
    }

    /// Lets go of what the call has emitted so far, and waits for room for more.
    #[cold]
    #[inline(never)]
    fn spill(&mut self) {
        if self.participant.as_ref().is_some_and(|p| p.is_careful) {
            return;
        }
        self.anchor_to_input();
        let (handle, run) = (self.context.handle.clone(), self.context.run.clone());
        handle.wait_until(|| match self.outputs.room(run.clock.now()) {
            Room::For(_) => None,
            Room::NoneUntil(time) => Some(time),
        });
        self.release(run.clock.now());
        self.outputs.send(run.clock.now());
        self.context.publish(0);
        // With no capacity, the run of inputs ends with this one, and the flag is its own.
        self.outputs.stage.set_capacity(0);
        (self.mark, self.has_spilled) = (Mark::default(), true);
    }
}

/// The engine's side: the bracket around each call to the bolt.
impl<T: Tuple> Output<T> {
    pub(super) fn new(context: Context, streams: Vec<Box<dyn AnyStream>>) -> Self {
        let participant = Participant::new(&context.generation, context.task_id());
        let hooks = participant.as_ref().map(|participant| TransactionHooks {
            roll_back: Box::new(participant.rollback_for()),
            task: context.handle.waker(),
        });
        Self {
            outputs: Outputs::new(streams, &context),
            input: Edge::NONE,
            mark: Mark::default(),
            took_token: false,
            held: 0,
            wants_flush: false,
            origin: None,
            holder: Holder::new(
                context.generation.post.clone(),
                context.metrics().clone(),
                hooks,
            ),
            has_spilled: false,
            copies_windows: participant
                .as_ref()
                .is_some_and(|it| it.suspicion().has_failed_window),
            participant,
            custody: None,
            context,
        }
    }

    pub(in crate::runtime) fn participant(&mut self) -> Option<&mut Participant> {
        self.participant.as_mut()
    }

    #[inline(always)]
    pub(super) fn begin(&mut self) {
        self.mark = self.outputs.stage.mark();
    }

    #[inline(always)]
    pub(super) fn set_input(&mut self, edge: Edge) {
        self.input = edge;
    }

    /// Ends a call that returned `Ok`.
    #[inline(always)]
    pub(super) fn succeed(&mut self, tracked: bool) {
        if self.took_token {
            self.fail_dropped_tokens();
        }
        if tracked {
            let Outputs { stage, outbox, .. } = &mut self.outputs;
            stage.bequeath(self.mark, self.input, outbox);
        }
    }

    #[inline(never)]
    fn fail_dropped_tokens(&mut self) {
        self.took_token = false;
        self.held += 1;
        for edge in self.holder.end_call() {
            self.context.counts.failed += 1;
            self.holder.report_failure();
            self.outputs.outbox.report(Event::Fail, edge);
        }
    }

    /// Ends a call that failed, and returns its input's edge for the caller to settle.
    pub(super) fn discard(&mut self) -> Edge {
        let Outputs { stage, outbox, .. } = &mut self.outputs;
        stage.discard_since(self.mark, &mut self.input, outbox);
        if std::mem::take(&mut self.took_token) {
            for edge in self.holder.end_call() {
                self.input.absorb(edge);
                outbox.report(Event::Release, edge.bare());
            }
        }
        std::mem::replace(&mut self.input, Edge::NONE)
    }

    pub(super) fn release(&mut self, now: Nanos) {
        if let Some(custody) = &mut self.custody {
            let (results, edges) = self.outputs.stage.with_edges();
            custody.end_round(results, edges, &mut self.outputs.outbox);
        }
        self.context.counts.emitted += self.outputs.release(now) as u64;
    }
}

impl<T> Deref for Output<T> {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
