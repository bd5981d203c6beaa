//! The roots of one spout task.

use super::window::Window;
use super::{Edge, Event, Notices, Root};
use crate::clock::{NEVER, Nanos};
use crate::metrics::Latencies;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Acked,
    Failed,
    TimedOut,
}

/// A slot stays taken until its value is zero. A root that has failed has no payload, but its
/// tuples are still in the queues, and it counts against the window until they are gone.
struct Slot<P> {
    edge: Edge,
    payload: Option<P>,
    /// Tokens out. It can dip below zero, as a release may overtake its hold.
    holds: i32,
    emitted: Nanos,
    /// When it was emitted, or last let go of by a bolt.
    queued_since: Nanos,
    deadline: Nanos,
}

/// How many slots are in each condition.
#[derive(Default)]
struct Census {
    /// Pending, and in no bolt's hands.
    queued: usize,
    /// Pending, and held by a bolt on purpose.
    held: usize,
    /// Failed, with tuples still queued.
    draining: usize,
    /// Failed, and held.
    abandoned: usize,
}

impl Census {
    #[inline(always)]
    fn of<P>(&mut self, slot: &Slot<P>) -> &mut usize {
        match (slot.payload.is_some(), slot.holds > 0) {
            (true, false) => &mut self.queued,
            (true, true) => &mut self.held,
            (false, false) => &mut self.draining,
            (false, true) => &mut self.abandoned,
        }
    }
}

/// Gives each root exactly one outcome, along with the payload `P` that it was opened with.
pub(crate) struct Tracker<P> {
    owner: usize,
    slots: Vec<Slot<P>>,
    free: Vec<u32>,
    census: Census,
    window: Window,
    timeout: Nanos,
    next_expiry: Nanos,
    new_holds: bool,
    /// Set if there are windows ahead, which hold a root for as long as they need to.
    pub is_patient: bool,
}

impl<P> Tracker<P> {
    pub(crate) fn new(owner: usize, timeout: Nanos, window_floor: usize) -> Self {
        Self {
            owner,
            slots: Vec::new(),
            free: Vec::new(),
            census: Census::default(),
            window: Window::new(timeout, window_floor),
            timeout,
            next_expiry: NEVER,
            new_holds: false,
            is_patient: false,
        }
    }

    /// Roots that have no outcome yet.
    pub(crate) fn pending(&self) -> usize {
        self.census.queued + self.census.held
    }

    /// Pending roots that no bolt holds.
    pub(crate) fn queued(&self) -> usize {
        self.census.queued
    }

    /// How many more roots the window has room for.
    pub(crate) fn room(&self) -> usize {
        let used = self.census.queued + self.census.draining;
        self.window.size().saturating_sub(used)
    }

    /// Whether bolts have come to hold every pending root. It says so once for each new hold.
    pub(crate) fn take_all_held(&mut self) -> bool {
        self.census.queued == 0 && self.census.held > 0 && std::mem::take(&mut self.new_holds)
    }

    /// When `expire` next has work.
    pub(crate) fn next_expiry(&self) -> Nanos {
        match self.pending() {
            0 => NEVER,
            _ => self.next_expiry,
        }
    }

    #[inline(always)]
    pub(crate) fn open(&mut self, payload: P, now: Nanos, rng: &mut fastrand::Rng) -> Edge {
        let index = self.free.pop().map_or_else(|| self.grow(), |i| i as usize);
        let slot = &mut self.slots[index];
        slot.edge.share = rng.u64(..) | 1;
        slot.payload = Some(payload);
        (slot.holds, slot.emitted, slot.queued_since) = (0, now, now);
        slot.deadline = now.saturating_add(self.timeout);
        self.next_expiry = self.next_expiry.min(slot.deadline);
        self.census.queued += 1;
        slot.edge
    }

    #[cold]
    fn grow(&mut self) -> usize {
        let index = self.slots.len();
        assert!(
            index as u64 <= Root::FIELD,
            "too many tuples were never settled"
        );
        self.slots.push(Slot {
            edge: Edge {
                root: Root::new(self.owner, index),
                share: 0,
            },
            payload: None,
            holds: 0,
            emitted: 0,
            queued_since: 0,
            deadline: 0,
        });
        index
    }

    /// Reads and empties `notices`. `parked` is how many roots wait elsewhere for their replay.
    pub(crate) fn apply(
        &mut self,
        notices: &mut Notices,
        now: Nanos,
        parked: usize,
        latencies: &mut Latencies,
        mut settled: impl FnMut(P, Outcome),
    ) {
        let used = self.census.queued + self.census.draining + parked;
        for (event, edge) in notices.events.drain(..) {
            if let Some(payload) = self.note(event, edge, now) {
                settled(payload, Outcome::Failed);
            }
            notices.acks.push(edge);
        }
        // Roots that left together mostly come back together, and are measured together.
        let (mut times, mut count) = ((0, 0), 0);
        let mut measure = |(emitted, queued_since): (Nanos, Nanos), count: usize| {
            if count > 0 {
                latencies.record(now.saturating_sub(emitted), count as u64);
                self.window.acked(count, queued_since, now, used);
            }
        };
        for edge in notices.acks.drain(..) {
            let index = edge.root.slot();
            let Some(slot) = self.slots.get_mut(index) else {
                continue;
            };
            if !slot.edge.absorb(edge) || slot.edge.share != 0 {
                continue;
            }
            *self.census.of(slot) -= 1;
            slot.edge.root = slot.edge.root.successor();
            self.free.push(index as u32);
            if let Some(payload) = slot.payload.take() {
                if times != (slot.emitted, slot.queued_since) {
                    measure(times, std::mem::take(&mut count));
                    times = (slot.emitted, slot.queued_since);
                }
                count += 1;
                settled(payload, Outcome::Acked);
            }
        }
        measure(times, count);
    }

    /// Applies all of an event but its share. Returns the payload of a root that it fails.
    fn note(&mut self, event: Event, edge: Edge, now: Nanos) -> Option<P> {
        let slot = self.slots.get_mut(edge.root.slot())?;
        if slot.edge.root != edge.root {
            return None;
        }
        *self.census.of(slot) -= 1;
        let mut failed = None;
        match event {
            Event::Fail => failed = slot.payload.take(),
            Event::Renew => slot.deadline = now.saturating_add(self.timeout),
            Event::Hold => (slot.holds, self.new_holds) = (slot.holds + 1, true),
            Event::Release => {
                (slot.holds, slot.queued_since) = (slot.holds - 1, now);
                if self.is_patient {
                    slot.deadline = now.saturating_add(self.timeout);
                    self.next_expiry = self.next_expiry.min(slot.deadline);
                }
            }
        }
        *self.census.of(slot) += 1;
        failed
    }

    /// Fails every pending root, and waits for the tuples of none, as any may have been lost.
    pub(crate) fn forget_all(&mut self, mut settled: impl FnMut(P, Outcome)) {
        for slot in &mut self.slots {
            slot.edge.root = slot.edge.root.successor();
            slot.payload
                .take()
                .into_iter()
                .for_each(|p| settled(p, Outcome::Failed));
        }
        self.free = (0..self.slots.len() as u32).rev().collect();
        self.census = Census::default();
    }

    /// Times out the roots whose deadline is at or before `now`; with `NEVER`, all of them.
    pub(crate) fn expire(&mut self, now: Nanos, mut settled: impl FnMut(P, Outcome)) {
        if now < self.next_expiry() || self.pending() == 0 {
            return;
        }
        let used = self.census.queued + self.census.draining;
        let mut earliest = NEVER;
        for slot in self.slots.iter_mut().filter(|slot| slot.payload.is_some()) {
            if self.is_patient && slot.holds > 0 && now != NEVER {
                continue;
            } else if slot.deadline > now {
                earliest = earliest.min(slot.deadline);
                continue;
            }
            if slot.holds <= 0 {
                self.window.timed_out(slot.queued_since, now, used);
            }
            *self.census.of(slot) -= 1;
            slot.payload
                .take()
                .into_iter()
                .for_each(|p| settled(p, Outcome::TimedOut));
            *self.census.of(slot) += 1;
        }
        // Each pass reads every slot, so passes are spaced out, at the price of a 2% later timeout.
        self.next_expiry = earliest.max(now.saturating_add(self.timeout / 50));
    }
}
