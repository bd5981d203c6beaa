//! A stream that leaves one task, and a route for each of its readers.
//!
//! A bolt that reads several streams of one sender gets their tuples in the order of their emits.
//! If it groups them alike and by no key, they travel as one *braid*, whose batches say which input
//! each tuple is. Otherwise they are *merged*: each change of stream ends a batch, which is slow.

use std::any::{Any, type_name};

use super::stage::{AnyTuple, LOT_TUPLES};
use super::{Batch, Extra, Room, Route, Tally};
use crate::ack::{Edge, Outbox};
use crate::clock::Nanos;
use crate::topology::TaskId;
use crate::tuple::Tuple;

/// A stream's name, and in a braid which of the reader's inputs it is.
pub(crate) type Strand = (&'static str, Option<u32>);

/// A tuple that cannot go where it was sent, and why.
type Refusal = (serde_json::Value, String);

pub(crate) struct OutStream<T> {
    strands: Vec<Strand>,
    pub(super) routes: Vec<Route<T>>,
    is_merged: bool,
    /// Tuples that came one at a time, and wait to be routed together.
    gathered: Batch<T>,
    copies: Batch<T>,
}

impl<T: Tuple> OutStream<T> {
    pub(crate) fn new(name: &'static str) -> Self {
        Self::of(vec![(name, None)])
    }

    pub(crate) fn of(strands: Vec<Strand>) -> Self {
        Self {
            strands,
            routes: Vec::new(),
            is_merged: false,
            gathered: Batch::default(),
            copies: Batch::default(),
        }
    }

    pub(crate) fn add(&mut self, route: Route<T>, is_merged: bool) {
        self.routes.push(route);
        self.is_merged |= is_merged;
    }

    pub(super) fn deliver(&mut self, lot: &mut Batch<T>, outbox: &mut Outbox, now: Nanos) {
        lot.seal();
        let Some((last, others)) = self.routes.split_last_mut() else {
            return lot.ack_all(outbox);
        };
        for route in others {
            route.deliver_copy(lot, &mut self.copies, outbox, now);
        }
        last.deliver(lot, outbox, now);
    }

    #[inline(always)]
    pub(super) fn gather(&mut self, input: Option<u32>, tuple: T, edge: Edge, bytes: usize) {
        self.gathered.push(tuple, edge);
        self.gathered.inputs.extend(input);
        self.gathered.bytes += bytes;
    }
}

/// An [`OutStream`] of any type.
pub(crate) trait AnyStream: Any + Send {
    fn strands(&self) -> &[Strand];
    fn is_read(&self) -> bool;
    fn is_merged(&self) -> bool;
    fn room(&mut self, now: Nanos) -> Room;
    fn accept(
        &mut self,
        input: Option<u32>,
        extra: Extra,
        edge: Edge,
        bytes: usize,
        now: Nanos,
    ) -> Result<(), Refusal>;
    fn route_gathered(&mut self, outbox: &mut Outbox, now: Nanos);
    fn send(&mut self, now: Nanos);
    fn tally(&self, tally: &mut Tally);

    /// False of a braid.
    fn is_named(&self, name: &'static str) -> bool {
        self.strands() == [(name, None)]
    }
}

impl<T: Tuple> AnyStream for OutStream<T> {
    fn strands(&self) -> &[Strand] {
        &self.strands
    }

    fn is_read(&self) -> bool {
        !self.routes.is_empty()
    }

    fn is_merged(&self) -> bool {
        self.is_merged
    }

    fn room(&mut self, now: Nanos) -> Room {
        let routes = self.routes.iter_mut();
        routes.fold(Room::For(LOT_TUPLES), |room, route| {
            room.least(|| route.room(now))
        })
    }

    fn accept(
        &mut self,
        input: Option<u32>,
        extra: Extra,
        edge: Edge,
        bytes: usize,
        now: Nanos,
    ) -> Result<(), Refusal> {
        let refuse = |tuple: &dyn AnyTuple, why| {
            Err((tuple.to_json(), format!("stream `{}` {why}", extra.stream)))
        };
        if !(&*extra.tuple as &dyn Any).is::<T>() {
            return refuse(
                &*extra.tuple,
                format!("carries `{}`, not this type", type_name::<T>()),
            );
        }
        let direct = |task: TaskId| self.routes.iter().position(|r| r.leads_directly_to(task));
        let route = match extra.task.map(direct) {
            Some(None) => return refuse(&*extra.tuple, "is not read directly by that task".into()),
            route => route.flatten(),
        };
        let tuple = *(extra.tuple as Box<dyn Any>)
            .downcast()
            .expect("checked above");
        match route.zip(extra.task) {
            Some((route, task)) => self.routes[route].deliver_to(task, tuple, edge, bytes, now),
            None => self.gather(input, tuple, edge, bytes),
        }
        Ok(())
    }

    fn route_gathered(&mut self, outbox: &mut Outbox, now: Nanos) {
        if self.gathered.len() > 0 {
            let mut lot = std::mem::take(&mut self.gathered);
            self.deliver(&mut lot, outbox, now);
            self.gathered = lot;
        }
    }

    fn send(&mut self, now: Nanos) {
        self.routes.iter_mut().for_each(|route| route.send(now));
    }

    fn tally(&self, tally: &mut Tally) {
        self.routes.iter().for_each(|route| route.tally(tally));
    }
}
