//! The one thread that runs no units: it rings their alarms, and watches for those that block.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;

use super::Scheduler;
use crate::clock::{MILLISECOND, NEVER, Nanos};

/// A turn that is seen at two looks in a row is taken to be blocked.
const LOOK_EVERY: Nanos = 3 * MILLISECOND;
/// While only blocked units are running, and need no help, the looks slow down to this.
const LOOK_AT_LEAST_EVERY: Nanos = 24 * MILLISECOND;

#[derive(Default)]
pub(super) struct Monitor {
    thread: OnceLock<Thread>,
    alarms: Mutex<BTreeSet<(Nanos, usize)>>,
    /// Set while it sleeps for longer than `LOOK_EVERY`.
    dozing: AtomicBool,
    /// How many units are running outside the seats.
    aside: AtomicUsize,
}

impl Monitor {
    pub(super) fn alert(&self) {
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }

    pub(super) fn notice_work(&self) {
        if self.dozing.load(SeqCst) && self.dozing.swap(false, SeqCst) {
            self.alert();
        }
    }

    pub(super) fn step_aside(&self) {
        if self.aside.fetch_add(1, SeqCst) == 0 {
            self.notice_work();
        }
    }

    pub(super) fn leave_aside(&self) {
        self.aside.fetch_sub(1, SeqCst);
    }
}

/// What the previous look saw.
struct Look {
    at: Nanos,
    occupants: Vec<u64>,
    turns: Vec<Option<u64>>,
    patience: Nanos,
}

impl Scheduler {
    pub(super) fn start_monitor(self: &Arc<Self>) {
        let scheduler = self.clone();
        let thread = thread::Builder::new().name("rainband-monitor".into());
        thread
            .spawn(move || scheduler.watch())
            .expect("a thread can be started");
    }

    /// Wakes a unit by `time`. A unit has one alarm, the earliest; it sets it again when woken.
    pub(super) fn set_alarm(&self, id: usize, time: Nanos) {
        let alarm = &self.cells[id].alarm;
        if time >= alarm.load(SeqCst) {
            return;
        }
        let mut alarms = self.monitor.alarms.lock();
        alarms.remove(&(alarm.swap(time, SeqCst), id));
        alarms.insert((time, id));
        if alarms.first() == Some(&(time, id)) {
            drop(alarms);
            self.monitor.alert();
        }
    }

    /// Wakes the units whose time has come. Returns whether there were any, and the next alarm.
    pub(crate) fn ring_alarms(self: &Arc<Self>, now: Nanos) -> (bool, Nanos) {
        let (mut alarms, mut rang) = (self.monitor.alarms.lock(), false);
        while let Some(&(time, id)) = alarms.first() {
            if time > now {
                return (rang, time);
            }
            alarms.pop_first();
            self.cells[id].alarm.store(NEVER, SeqCst);
            self.wake(id);
            rang = true;
        }
        (rang, NEVER)
    }

    fn watch(self: &Arc<Self>) {
        let monitor = &self.monitor;
        monitor.thread.get_or_init(thread::current);
        let mut last = Look {
            at: 0,
            occupants: vec![0; self.seats.len()],
            turns: vec![None; self.cells.len()],
            patience: LOOK_EVERY,
        };
        while !self.is_closed() {
            monitor.dozing.store(false, SeqCst);
            let moment = self.clock.read();
            // Whoever moves a fake clock rings its alarms, and so knows when all is settled.
            let alarm = if self.clock.is_fake() {
                NEVER
            } else {
                self.ring_alarms(moment.now).1
            };
            if moment.real >= last.at + LOOK_EVERY {
                last.at = moment.real;
                self.look(&mut last);
            }
            monitor.dozing.store(true, SeqCst);
            let sleep = if !self.seats.iter().all(|seat| seat.is_parked()) {
                monitor.dozing.store(false, SeqCst);
                last.at + LOOK_EVERY - moment.real
            } else if monitor.aside.load(SeqCst) > 0 {
                last.patience
            } else {
                NEVER
            };
            thread::park_timeout(Duration::from_nanos(sleep.min(alarm - moment.now)));
        }
    }

    fn look(self: &Arc<Self>, last: &mut Look) {
        for (index, seen) in last.occupants.iter_mut().enumerate() {
            let occupant = self.seats[index].occupant();
            if occupant != 0 && occupant == std::mem::replace(seen, occupant) {
                self.evict(index, occupant);
            }
        }
        if self.monitor.aside.load(SeqCst) == 0 {
            last.patience = LOOK_EVERY;
            return;
        }
        last.patience = (2 * last.patience).min(LOOK_AT_LEAST_EVERY);
        for (id, seen) in last.turns.iter_mut().enumerate() {
            let Some(rescue) = self.cells[id].rescue.get() else {
                continue;
            };
            let turn = self.current_turn(id);
            if turn == std::mem::replace(seen, turn) && turn.is_some() && rescue() {
                last.patience = LOOK_EVERY;
            }
        }
    }
}
