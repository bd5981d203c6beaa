use std::sync::Arc;

use super::channel::Level;
use super::{Batch, Channel};
use crate::clock::Nanos;
use crate::tuple::{Tuple, owns_strings};

/// A batch leaves when it has this many tuples or bytes, and at the end of its sender's turn.
const FULL_BATCH: usize = 384;
const FULL_BYTES: usize = 64 << 10;

/// Allocators keep a few freed blocks of up to about this size at hand.
const SMALL_HEAP: usize = 256;

/// A sender's end of a channel, with the batch that it is filling.
pub(super) struct Link<T> {
    pub open: Batch<T>,
    pub level: Level,
    /// Tuples that have come home, for the [`Stage`](super::Stage) to drop.
    pub spent: Vec<T>,
    /// Shared strings are better dropped all at once. The first spent batch tells.
    owns_strings: Option<bool>,
    channel: Arc<Channel<T>>,
    sent: usize,
}

impl<T> Link<T> {
    pub(super) fn new(channel: Arc<Channel<T>>, input: usize) -> Self {
        Self {
            open: Batch {
                input,
                ..Batch::default()
            },
            level: channel.level(),
            spent: Vec::new(),
            owns_strings: None,
            channel,
            sent: 0,
        }
    }

    /// How many tuples it has been given so far.
    pub(super) fn given(&self) -> usize {
        self.sent + self.open.len()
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
}

impl<T: Tuple> Link<T> {
    pub(super) fn send_if_full(&mut self, now: Nanos) {
        if self.open.len() >= self.portion().min(FULL_BATCH) || self.open.bytes >= FULL_BYTES {
            self.send(now);
        }
    }

    pub(super) fn send(&mut self, now: Nanos) {
        if self.open.len() > 0 {
            self.sent += self.open.len();
            self.level = self.channel.send(&mut self.open, now);
            if (1..=SMALL_HEAP).contains(&self.open.owned_bytes())
                && self.spent.is_empty()
                && *self
                    .owns_strings
                    .get_or_insert_with(|| self.open.tuples.iter().take(8).any(owns_strings))
            {
                std::mem::swap(&mut self.spent, &mut self.open.tuples);
            }
            self.open.clear();
        }
    }
}
