//! All the streams that leave one task.

use std::any::{Any, type_name};
use std::sync::Arc;

use super::stage::{AnyTuple, LOT_TUPLES, Placed};
use super::{Batch, Route, Stage, Tally};
use crate::ack::{Edge, Outbox};
use crate::clock::Nanos;
use crate::metrics::Excerpt;
use crate::runtime::probe::Tap;
use crate::runtime::{Context, Rejector};
use crate::topology::{StreamId, TaskId};
use crate::tuple::Tuple;

/// How much a task may emit before it looks again.
#[derive(Clone, Copy)]
pub(crate) enum Room {
    For(usize),
    /// The task is woken when there is room. It should also look again at this time.
    NoneUntil(Nanos),
}

impl Room {
    fn least(self, other: impl FnOnce() -> Self) -> Self {
        let Self::For(tuples) = self else { return self };
        match other() {
            Self::For(other) => Self::For(tuples.min(other)),
            none => none,
        }
    }
}

/// One stream, and a route for each of its readers.
pub(crate) struct OutStream<T> {
    name: &'static str,
    routes: Vec<Route<T>>,
    /// Tuples that came one at a time, and wait to be routed together.
    gathered: Batch<T>,
    copies: Batch<T>,
}

impl<T: Tuple> OutStream<T> {
    pub(crate) fn new(name: &'static str) -> Self {
        Self {
            name,
            routes: Vec::new(),
            gathered: Batch::default(),
            copies: Batch::default(),
        }
    }

    pub(crate) fn add(&mut self, route: Route<T>) {
        self.routes.push(route);
    }

    fn deliver(&mut self, lot: &mut Batch<T>, outbox: &mut Outbox, now: Nanos) {
        lot.seal();
        let Some((last, others)) = self.routes.split_last_mut() else {
            return lot.ack_all(outbox);
        };
        for route in others {
            route.deliver_copy(lot, &mut self.copies, outbox, now);
        }
        last.deliver(lot, outbox, now);
    }

    fn gather(&mut self, tuple: T, edge: Edge, bytes: usize) {
        self.gathered.push(tuple, edge);
        self.gathered.bytes += bytes;
    }
}

/// An [`OutStream`] of any type.
pub(crate) trait AnyStream: Any + Send {
    fn name(&self) -> &'static str;
    fn room(&mut self, now: Nanos) -> Room;
    /// Takes an extra, or gives its tuple back with the reason why not.
    fn accept(&mut self, placed: Placed, now: Nanos) -> Result<(), (serde_json::Value, String)>;
    fn route_gathered(&mut self, outbox: &mut Outbox, now: Nanos);
    fn send(&mut self, now: Nanos);
    fn tally(&self, tally: &mut Tally);
}

impl<T: Tuple> AnyStream for OutStream<T> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn room(&mut self, now: Nanos) -> Room {
        let routes = self.routes.iter_mut();
        routes.fold(Room::For(LOT_TUPLES), |room, route| {
            room.least(|| route.room(now))
        })
    }

    fn accept(&mut self, placed: Placed, now: Nanos) -> Result<(), (serde_json::Value, String)> {
        let Placed {
            extra, edge, bytes, ..
        } = placed;
        let refuse = |tuple: &dyn AnyTuple, why| {
            Err((tuple.to_json(), format!("stream `{}` {why}", self.name)))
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
            None => self.gather(tuple, edge, bytes),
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

pub(crate) struct Outputs<T> {
    pub stage: Stage<T>,
    pub outbox: Outbox,
    /// The default stream comes first.
    streams: Vec<Box<dyn AnyStream>>,
    /// Set if some bolt reads two of the streams. Their tuples then leave strictly in order.
    merged: bool,
    rejector: Rejector,
    /// Of its component, with the index of its task.
    tap: (Arc<Tap>, usize),
}

impl<T: Tuple> Outputs<T> {
    pub(crate) fn new(mut streams: Vec<Box<dyn AnyStream>>, context: &Context) -> Self {
        let default = StreamId::<T>::DEFAULT.name;
        let main = match streams.iter().position(|stream| stream.name() == default) {
            Some(at) => streams.remove(at),
            None => Box::new(OutStream::<T>::new(default)),
        };
        streams.insert(0, main);
        let task = context.task_id();
        Self {
            stage: Stage::new(),
            outbox: Outbox::new(context.generation.post.clone()),
            streams,
            merged: context.run.graph.has_merged_streams(task.component),
            rejector: context.rejector.clone(),
            tap: (context.run.taps[task.component].emitted.clone(), task.index),
        }
    }

    /// Looks at the channels, and sets the stage's capacity to what they can take.
    pub(crate) fn room(&mut self, now: Nanos) -> Room {
        let streams = self.streams.iter_mut();
        let room = streams.fold(Room::For(LOT_TUPLES), |room, s| room.least(|| s.room(now)));
        self.stage.set_capacity(match room {
            Room::For(tuples) => tuples,
            Room::NoneUntil(_) => 0,
        });
        room
    }

    /// Routes what is staged, whether there is room or not. Returns how many tuples that was.
    pub(crate) fn release(&mut self, now: Nanos) -> usize {
        let released = self.stage.len();
        self.outbox.flush();
        if released > 0 {
            if self.tap.0.is_on(now) {
                self.sample(now);
            }
            self.stage.main.bytes = self.stage.take_bytes();
            if self.stage.extras.is_empty() {
                let stream = default_stream(&mut self.streams);
                stream.deliver(&mut self.stage.main, &mut self.outbox, now);
                stream
                    .routes
                    .iter_mut()
                    .flat_map(Route::spent)
                    .for_each(|spent| self.stage.take_spent(spent));
            } else {
                self.release_with_extras(now);
            }
        }
        released
    }

    #[cold]
    fn sample(&self, now: Nanos) {
        let ((tap, task), tuples) = (&self.tap, &self.stage.main.tuples);
        let default = (*task, StreamId::<T>::DEFAULT.name);
        tap.offer(default, tuples.len(), &|at| Excerpt::of(&tuples[at]), now);
        for run in (self.stage.extras).chunk_by(|a, b| a.extra.stream == b.extra.stream) {
            let tuple_at = |at: usize| run[at].extra.tuple.excerpt();
            tap.offer((*task, run[0].extra.stream), run.len(), &tuple_at, now);
        }
    }

    fn release_with_extras(&mut self, now: Nanos) {
        let Self {
            stage,
            outbox,
            streams,
            merged,
            rejector,
            ..
        } = self;
        let bytes = stage.main.bytes / stage.len();
        let mut edges = stage.main.edges.drain(..);
        let mut tuples = stage.main.tuples.drain(..).enumerate().peekable();
        let mut previous = 0;
        let mut switch_to =
            |next: usize, streams: &mut [Box<dyn AnyStream>], outbox: &mut Outbox| {
                if *merged && next != previous {
                    streams[previous].route_gathered(outbox, now);
                    streams[previous].send(now);
                }
                previous = next;
            };
        for placed in stage.extras.drain(..).map(Some).chain([None]) {
            let after = placed.as_ref().map_or(usize::MAX, |placed| placed.after);
            while let Some((_, tuple)) = tuples.next_if(|&(at, _)| at < after) {
                switch_to(0, streams, outbox);
                default_stream(streams).gather(tuple, edges.next().unwrap_or(Edge::NONE), bytes);
            }
            let Some(placed) = placed else { break };
            let edge = placed.edge;
            match streams
                .iter()
                .position(|stream| stream.name() == placed.extra.stream)
            {
                Some(stream) => {
                    switch_to(stream, streams, outbox);
                    if let Err((tuple, cause)) = streams[stream].accept(placed, now) {
                        rejector.reject(tuple, &cause, edge);
                    }
                }
                None => outbox.ack(edge),
            }
        }
        switch_to(0, streams, outbox);
        streams
            .iter_mut()
            .for_each(|stream| stream.route_gathered(outbox, now));
    }

    /// Counts what has been released.
    pub(crate) fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        self.streams
            .iter()
            .for_each(|stream| stream.tally(&mut tally));
        tally
    }

    /// Sends every batch that has been started, and every notice.
    pub(crate) fn send(&mut self, now: Nanos) {
        self.streams.iter_mut().for_each(|stream| stream.send(now));
        self.outbox.flush();
    }
}

fn default_stream<T: Tuple>(streams: &mut [Box<dyn AnyStream>]) -> &mut OutStream<T> {
    let stream: &mut dyn Any = &mut *streams[0];
    stream.downcast_mut().expect("the graph was validated")
}
