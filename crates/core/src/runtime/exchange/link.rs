use std::sync::Arc;

use super::channel::Level;
use super::{Batch, Channel};
use crate::clock::Nanos;

/// A batch leaves when it has this many tuples or bytes, and at the end of its sender's turn.
const FULL_BATCH: usize = 384;
const FULL_BYTES: usize = 64 << 10;

/// A sender's end of a channel, with the batch that it is filling.
pub(super) struct Link<T> {
    pub open: Batch<T>,
    pub level: Level,
    channel: Arc<Channel<T>>,
}

impl<T> Link<T> {
    pub(super) fn new(channel: Arc<Channel<T>>, input: usize) -> Self {
        Self {
            open: Batch {
                input,
                ..Batch::default()
            },
            level: channel.level(),
            channel,
        }
    }

    /// How many tuples can be added at a time without overfilling the channel by much.
    pub(super) fn portion(&self) -> usize {
        self.level.limit.div_ceil(2)
    }

    /// Whether the channel is full. If so, the sender is woken when it is not.
    pub(super) fn is_full(&mut self) -> bool {
        if self.level.room == 0 {
            self.level = self.channel.level();
        }
        self.level.room == 0
    }

    pub(super) fn send_if_full(&mut self, now: Nanos) {
        if self.open.len() >= self.portion().min(FULL_BATCH) || self.open.bytes >= FULL_BYTES {
            self.send(now);
        }
    }

    pub(super) fn send(&mut self, now: Nanos) {
        if self.open.len() > 0 {
            self.level = self.channel.send(&mut self.open, now);
        }
    }
}
