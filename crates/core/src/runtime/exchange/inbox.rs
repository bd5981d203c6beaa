use std::sync::Arc;

use super::channel::Received;
use super::{Batch, Channel};
use crate::clock::Nanos;
use crate::topology::TaskId;

/// A task's incoming channels, which it reads in turn.
pub(crate) struct Inbox<T> {
    /// Those that have not ended.
    channels: Vec<(TaskId, Arc<Channel<T>>)>,
    /// The channel that was read last.
    current: usize,
}

impl<T> Inbox<T> {
    pub(crate) fn new(channels: Vec<(TaskId, Arc<Channel<T>>)>) -> Self {
        Self {
            channels,
            current: 0,
        }
    }

    /// The next batch and its sender. It must go to `finish` before another is taken.
    pub(crate) fn next(&mut self) -> Option<(TaskId, Batch<T>)> {
        let mut untried = self.channels.len();
        while untried > 0 {
            self.current = (self.current + 1) % self.channels.len();
            let (sender, channel) = &self.channels[self.current];
            match channel.receive() {
                Received::Batch(batch) => return Some((*sender, batch)),
                Received::Nothing => untried -= 1,
                Received::End => {
                    self.channels.swap_remove(self.current);
                    untried = self.channels.len();
                }
            }
        }
        None
    }

    pub(crate) fn finish(&mut self, batch: Batch<T>, now: Nanos) {
        self.channels[self.current].1.finish(batch, now);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.channels.is_empty()
    }
}
