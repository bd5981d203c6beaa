//! Finds the end of a channel that a frame is for.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Passage;

/// This worker's end of a channel of any type.
pub(crate) trait FarEnd: Send + Sync {
    /// The worker that has the other end.
    fn peer(&self) -> usize;

    fn hear(&self, passage: Passage, tail: &[u8]);

    /// Its link has been replaced: what was under way is lost, and the peer may know nothing.
    fn resume(&self);

    /// Nothing more passes, and its task does not wait for it.
    fn sever(&self);
}

/// Those of a channel's sender and reader.
type Units = (usize, usize);

type Ends = HashMap<Units, Arc<dyn FarEnd>>;

#[derive(Default)]
pub(crate) struct Switchboard(Mutex<Board>);

#[derive(Default)]
struct Board {
    generation: Option<u64>,
    ends: Ends,
    /// Those of the generation that is being built.
    coming: Ends,
    /// A peer may start a generation before this worker does. Its channels' room bounds these.
    early: Vec<(u64, Units, Passage, Vec<u8>)>,
}

impl Switchboard {
    pub(crate) fn add(&self, channel: Units, end: Arc<dyn FarEnd>) {
        self.0.lock().coming.insert(channel, end);
    }

    /// For when all of a generation's ends have been added.
    pub(in crate::runtime) fn open(&self, generation: u64) {
        let board = &mut *self.0.lock();
        board.generation = Some(generation);
        board.ends = std::mem::take(&mut board.coming);
        for (generation, channel, passage, tail) in std::mem::take(&mut board.early) {
            board.put_through(generation, channel, passage, &tail);
        }
    }

    pub(super) fn put_through(
        &self,
        generation: u64,
        channel: Units,
        passage: Passage,
        tail: &[u8],
    ) {
        (self.0.lock()).put_through(generation, channel, passage, tail);
    }

    pub(super) fn each_end(&self, visit: impl FnMut(Arc<dyn FarEnd>)) {
        let ends = Vec::from_iter(self.0.lock().ends.values().cloned());
        ends.into_iter().for_each(visit);
    }
}

impl Board {
    fn put_through(&mut self, generation: u64, channel: Units, passage: Passage, tail: &[u8]) {
        if Some(generation) > self.generation {
            self.early.push((generation, channel, passage, tail.into()));
        } else if Some(generation) == self.generation
            && let Some(end) = self.ends.get(&channel)
        {
            end.hear(passage, tail);
        }
    }
}
