//! Deals tuples out evenly, but gives a task that lags no more than it has room for.

use super::link::Link;
use super::{Batch, Room};
use crate::clock::{MILLISECOND, NEVER, Nanos};

/// A full channel is worth waiting for, to keep the deal even, unless its batches take this long.
const LAG: Nanos = 10 * MILLISECOND;

#[derive(Default)]
pub(super) struct Shuffle {
    /// The task that gets the next odd tuple.
    next: usize,
    shares: Vec<usize>,
}

/// When a link counts as lagging, if its reader finishes nothing before then.
fn lags_from<T>(link: &Link<T>) -> Nanos {
    match link.level.transit {
        LAG.. => 0,
        _ if link.level.room == 0 => link.level.moved + LAG,
        _ => NEVER,
    }
}

impl Shuffle {
    pub(super) fn starting_at(next: usize) -> Self {
        Self {
            next,
            ..Self::default()
        }
    }

    pub(super) fn room<T>(links: &mut [Link<T>], now: Nanos) -> Room {
        let (mut prompt, mut portion, mut spare) = (0, usize::MAX, 0);
        for link in links {
            let (full, lags_from) = (link.is_full(), lags_from(link));
            if lags_from <= now {
                spare += link.level.room;
            } else if full {
                return Room::NoneUntil(lags_from);
            } else {
                (prompt, portion) = (prompt + 1, portion.min(link.portion()));
            }
        }
        match prompt * portion + spare {
            0 => Room::NoneUntil(NEVER),
            tuples => Room::For(tuples),
        }
    }

    pub(super) fn deal<T>(&mut self, lot: &mut Batch<T>, links: &mut [Link<T>], now: Nanos) {
        self.shares.clear();
        self.shares.resize(links.len(), 0);
        let fits = |task: usize| match &links[task] {
            link if lags_from(link) <= now => link.level.room.saturating_sub(link.open.len()),
            _ => usize::MAX,
        };
        let mut left = lot.len();
        while left > 0 {
            let takers = (0..links.len()).filter(|&task| self.shares[task] < fits(task));
            // With every task at its limit, the rest is dealt to all of them.
            let (takers, overflow) = match takers.count() {
                0 => (links.len(), true),
                takers => (takers, false),
            };
            let each = (left / takers).max(1);
            for _ in 0..links.len() {
                let task = self.next % links.len();
                let most = if overflow { usize::MAX } else { fits(task) };
                let share = each.min(left).min(most.saturating_sub(self.shares[task]));
                (self.shares[task], left) = (self.shares[task] + share, left - share);
                self.next = task + 1;
                if left == 0 {
                    break;
                }
            }
        }
        for (link, &share) in links.iter_mut().zip(&self.shares).rev() {
            if share > 0 {
                link.open.take_tail(lot, share);
            }
        }
    }
}
