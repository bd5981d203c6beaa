//! All the streams that leave one task.

use std::any::Any;
use std::sync::Arc;

use super::stage::{LOT_TUPLES, Placed};
use super::{AnyStream, OutStream, Route, Stage, Tally};
use crate::ack::{Edge, Outbox};
use crate::clock::Nanos;
use crate::metrics::Excerpt;
use crate::runtime::probe::Tap;
use crate::runtime::{Context, Rejector};
use crate::topology::StreamId;
use crate::tuple::Tuple;

/// How much a task may emit before it looks again.
#[derive(Clone, Copy)]
pub(crate) enum Room {
    For(usize),
    /// The task is woken when there is room. It should also look again at this time.
    NoneUntil(Nanos),
}

impl Room {
    pub(super) fn least(self, other: impl FnOnce() -> Self) -> Self {
        let Self::For(tuples) = self else { return self };
        match other() {
            Self::For(other) => Self::For(tuples.min(other)),
            none => none,
        }
    }
}

/// One of the [`OutStream`]s that get a stream's tuples: its own, and then any braids.
#[derive(Clone, Copy)]
struct Taker {
    at: usize,
    /// Set for a braid.
    input: Option<u32>,
    is_merged: bool,
}

pub(crate) struct Outputs<T> {
    pub stage: Stage<T>,
    pub outbox: Outbox,
    /// The default stream comes first.
    streams: Vec<Box<dyn AnyStream>>,
    /// For each stream's name, with the default first.
    takers: Vec<(&'static str, Vec<Taker>)>,
    rejector: Rejector,
    /// Of its component, with the index of its task.
    tap: (Arc<Tap>, usize),
}

impl<T: Tuple> Outputs<T> {
    pub(crate) fn new(mut streams: Vec<Box<dyn AnyStream>>, context: &Context) -> Self {
        let default = StreamId::<T>::DEFAULT.name;
        let main = match streams.iter().position(|stream| stream.is_named(default)) {
            Some(at) => streams.remove(at),
            None => Box::new(OutStream::<T>::new(default)),
        };
        streams.insert(0, main);
        let task = context.task_id();
        Self {
            stage: Stage::new(),
            outbox: Outbox::new(context.generation.post.clone()),
            takers: takers(&streams),
            streams,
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
            if self.stage.extras.is_empty() && self.takers[0].1.iter().all(|it| it.at == 0) {
                let stream = typed(&mut *self.streams[0]);
                stream.deliver(&mut self.stage.main, &mut self.outbox, now);
                stream
                    .routes
                    .iter_mut()
                    .flat_map(Route::spent)
                    .for_each(|spent| self.stage.take_spent(spent));
            } else {
                self.release_one_by_one(now);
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

    fn release_one_by_one(&mut self, now: Nanos) {
        let Self {
            stage,
            outbox,
            streams,
            takers,
            rejector,
            ..
        } = self;
        let bytes = stage.main.bytes / stage.len();
        let mut edges = stage.main.edges.drain(..);
        let mut tuples = stage.main.tuples.drain(..);
        let mut dealer = Dealer {
            streams,
            outbox,
            last_merged: 0,
            now,
        };
        let mut deal_default = |dealer: &mut Dealer<'_>, count: usize| {
            for tuple in tuples.by_ref().take(count) {
                let edge = edges.next().unwrap_or(Edge::NONE);
                dealer.deal(&takers[0].1, tuple, edge, |stream, input, tuple, edge| {
                    typed(stream).gather(input, tuple, edge, bytes);
                    true
                });
            }
        };
        let mut dealt = 0;
        for placed in stage.extras.drain(..) {
            let Placed {
                extra,
                after,
                edge,
                bytes,
            } = placed;
            deal_default(&mut dealer, after - std::mem::replace(&mut dealt, after));
            let found = takers.iter().find(|(name, _)| is_same(name, extra.stream));
            let all = found.map_or(&[][..], |(_, all)| all);
            // No braid is read directly.
            let all = extra.task.and(all.get(..1)).unwrap_or(all);
            dealer.deal(all, extra, edge, |stream, input, extra, edge| {
                (stream.accept(input, extra, edge, bytes, now))
                    .map_err(|(tuple, cause)| rejector.reject(tuple, &cause, edge))
                    .is_ok()
            });
        }
        deal_default(&mut dealer, usize::MAX);
        dealer.switch_to(0);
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

/// Gives tuples to their streams, one at a time.
struct Dealer<'a> {
    streams: &'a mut [Box<dyn AnyStream>],
    outbox: &'a mut Outbox,
    /// The stream whose tuples have to leave before those of any other that is merged.
    last_merged: usize,
    now: Nanos,
}

impl Dealer<'_> {
    /// `give` returns whether the tuple was taken. If not, it is a dead letter, and goes no further.
    #[inline(always)]
    fn deal<U: Clone>(
        &mut self,
        takers: &[Taker],
        tuple: U,
        mut edge: Edge,
        mut give: impl FnMut(&mut dyn AnyStream, Option<u32>, U, Edge) -> bool,
    ) {
        let Some((&last, others)) = takers.split_last() else {
            return self.outbox.ack(edge);
        };
        for &taker in others {
            let part = edge.split(&mut self.outbox.rng);
            if !give(self.stream(taker), taker.input, tuple.clone(), part) {
                return self.outbox.ack(edge);
            }
        }
        give(self.stream(last), last.input, tuple, edge);
    }

    #[inline(always)]
    fn stream(&mut self, taker: Taker) -> &mut dyn AnyStream {
        if taker.is_merged {
            self.switch_to(taker.at);
        }
        &mut *self.streams[taker.at]
    }

    fn switch_to(&mut self, next: usize) {
        let last = std::mem::replace(&mut self.last_merged, next);
        if last != next {
            self.streams[last].route_gathered(self.outbox, self.now);
            self.streams[last].send(self.now);
        }
    }
}

fn takers(streams: &[Box<dyn AnyStream>]) -> Vec<(&'static str, Vec<Taker>)> {
    let mut all = Vec::<(_, Vec<Taker>)>::new();
    for (at, stream) in streams.iter().enumerate() {
        for &(name, input) in stream.strands() {
            let place = all.iter().position(|known| known.0 == name);
            let place = place.unwrap_or_else(|| {
                all.push((name, Vec::new()));
                all.len() - 1
            });
            let is_merged = stream.is_merged();
            let takers = &mut all[place].1;
            // The default stream is there even if only a braid has its tuples.
            takers.retain(|taker| streams[taker.at].is_read());
            takers.push(Taker {
                at,
                input,
                is_merged,
            });
            takers.sort_by_key(|taker| taker.input.is_some());
        }
    }
    all
}

/// A stream's name is nearly always one constant.
#[inline(always)]
fn is_same(a: &str, b: &str) -> bool {
    std::ptr::eq(a, b) || a == b
}

fn typed<T: Tuple>(stream: &mut dyn AnyStream) -> &mut OutStream<T> {
    let stream: &mut dyn Any = stream;
    stream.downcast_mut().expect("the graph was validated")
}
