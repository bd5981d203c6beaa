//! A core's queue of units, and the loop of the thread that serves it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::{Condvar, Mutex};

use super::courtesy::Courtesy;
use super::{Job, Scheduler};
use crate::clock::{MICROSECOND, Nanos};

/// An idle thread takes another seat's work after this long. Sooner would move a unit away from
/// its cache just as its own work arrives.
const STEAL_AFTER: Nanos = 5 * MICROSECOND;
/// It parks after this long, which is about what parking and waking cost.
const PARK_AFTER: Nanos = 30 * MICROSECOND;
/// If it lingers, after this long: the time in which a client nearby makes its next call.
const LINGER_FOR: Nanos = 150 * MICROSECOND;
/// After a sleep this long and a single turn, no more work is likely, and it parks at once.
const QUIET_AFTER: Nanos = 10_000 * MICROSECOND;
/// A seat that has had a queue for this long wakes a parked one to help.
const HELP_AFTER: Nanos = 100 * MICROSECOND;

#[derive(Default)]
pub(super) struct Seat {
    queue: Mutex<VecDeque<usize>>,
    /// The queue's length, to be read without its lock.
    waiting: AtomicUsize,
    /// Changed only under the queue's lock.
    parked: AtomicBool,
    roused: Condvar,
    /// Zero between turns; else a serial number above the id of the unit, plus one.
    occupant: AtomicU64,
}

impl Seat {
    /// Returns whether this woke the seat's thread.
    pub(super) fn push(&self, id: usize) -> bool {
        let mut queue = self.queue.lock();
        queue.push_back(id);
        self.waiting.store(queue.len(), Relaxed);
        self.unpark()
    }

    /// Returns whether the seat's thread was parked.
    pub(super) fn rouse(&self) -> bool {
        let _queue = self.queue.lock();
        self.unpark()
    }

    fn unpark(&self) -> bool {
        let parked = self.is_parked();
        if parked {
            self.parked.store(false, SeqCst);
            self.roused.notify_one();
        }
        parked
    }

    fn pop(&self) -> Option<usize> {
        if self.waiting.load(Relaxed) == 0 {
            return None;
        }
        let mut queue = self.queue.lock();
        let id = queue.pop_front();
        self.waiting.store(queue.len(), Relaxed);
        id
    }

    pub(super) fn is_parked(&self) -> bool {
        self.parked.load(SeqCst)
    }

    pub(super) fn occupant(&self) -> u64 {
        self.occupant.load(SeqCst)
    }

    /// Ends `occupant`'s hold on the seat. Whoever does so first serves the seat from then on.
    fn claim_from(&self, occupant: u64) -> bool {
        let swapped = self.occupant.compare_exchange(occupant, 0, SeqCst, SeqCst);
        swapped.is_ok()
    }
}

impl Scheduler {
    /// Serves a seat until the scheduler closes, or the seat is given to another thread.
    pub(super) fn serve(self: &Arc<Self>, index: usize) {
        let seat = &self.seats[index];
        let mut backlog: Nanos = 0;
        let mut serial = fastrand::u32(..);
        let (mut slept, mut courtesy) = (0, Courtesy::default());
        while let Some(id) = self.next_unit(index, &mut slept, &mut courtesy) {
            serial = serial.wrapping_add(1);
            let occupant = u64::from(serial) << 32 | (id as u64 + 1);
            seat.occupant.store(occupant, SeqCst);
            let (took, again) = self.run(id);
            let others_wait = seat.waiting.load(Relaxed) > 0;
            let still_seated = seat.claim_from(occupant);
            if again {
                self.enqueue(id);
            }
            if !still_seated {
                return self.monitor.leave_aside();
            }
            backlog = if others_wait { backlog + took } else { 0 };
            if backlog > HELP_AFTER {
                backlog = 0;
                self.seats
                    .iter()
                    .any(|seat| seat.is_parked() && seat.rouse());
            }
        }
    }

    /// `slept` is how long it was parked before the unit that it returns.
    fn next_unit(&self, index: usize, slept: &mut Nanos, courtesy: &mut Courtesy) -> Option<usize> {
        let is_quiet = std::mem::take(slept) > QUIET_AFTER;
        let seat = &self.seats[index];
        let mut idle_since = None;
        let patience = if self.lingers.load(Relaxed) {
            LINGER_FOR
        } else {
            PARK_AFTER
        };
        while !self.is_closed() {
            courtesy.give_way();
            if let Some(id) = seat.pop() {
                return Some(id);
            }
            let now = self.clock.read().real;
            let idle = now - *idle_since.get_or_insert(now);
            if idle > STEAL_AFTER {
                let (before, after) = self.seats.split_at(index);
                let mut others = after.iter().chain(before);
                if let Some(id) = others.find_map(|other| other.pop()) {
                    return Some(id);
                }
            }
            if idle > patience || is_quiet && *slept == 0 {
                let mut queue = seat.queue.lock();
                if queue.is_empty() && !self.is_closed() {
                    seat.parked.store(true, SeqCst);
                    seat.roused.wait_while(&mut queue, |_| seat.is_parked());
                }
                drop(queue);
                (idle_since, *slept) = (None, (self.clock.read().real - now).max(1));
            }
            std::hint::spin_loop();
        }
        None
    }

    /// For a simulation: gives a turn to any unit that waits for one. Returns whether one did.
    #[cfg(test)]
    pub(crate) fn run_any(self: &Arc<Self>) -> bool {
        let mut queue = self.seats[0].queue.lock();
        let at = fastrand::usize(..queue.len().max(1));
        let id = queue.remove(at).filter(|_| !self.is_closed());
        drop(queue);
        id.into_iter()
            .filter(|&id| self.run(id).1)
            .for_each(|id| self.enqueue(id));
        id.is_some()
    }

    /// Gives a seat to a spare thread, if `occupant` is still in it.
    pub(super) fn evict(self: &Arc<Self>, index: usize, occupant: u64) {
        self.monitor.step_aside();
        if self.seats[index].claim_from(occupant) {
            self.delegate(Job::Seat(index));
        } else {
            self.monitor.leave_aside();
        }
    }

    pub(super) fn vacate_seat_of(self: &Arc<Self>, id: usize) {
        for (index, seat) in self.seats.iter().enumerate() {
            let occupant = seat.occupant();
            if occupant as u32 as usize == id + 1 {
                self.evict(index, occupant);
            }
        }
    }
}
