//! Shares a few threads among many units of work, and keeps a unit that blocks from holding up
//! the others.
//!
//! There is a *seat* for each core: a queue of units, and the thread that serves it. When that
//! thread is stuck in one unit, the [`monitor`] gives the seat to a spare thread. A unit that is
//! known to be slow runs on a spare thread from the start.

mod courtesy;
mod idle;
mod monitor;
mod pace;
mod seat;
mod spares;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::task::{Wake, Waker};

use crossbeam_utils::CachePadded;
use parking_lot::{Condvar, Mutex};

pub(crate) use courtesy::note_query;
pub(crate) use idle::{Idleness, Nudge};
use monitor::Monitor;
pub(crate) use pace::{Pace, Step, take_turn};
use seat::Seat;
use spares::{Job, Spares};

use crate::clock::{Clock, NEVER, Nanos};

/// Something that works in short turns, and owns its buffers.
pub(crate) trait Unit: Send {
    fn turn(&mut self) -> Turn;
}

/// How a turn ended.
pub(crate) struct Turn {
    pub next: Resume,
    /// Real time used.
    pub took: Nanos,
    /// Whether the next turn should have a thread of its own.
    pub slow: bool,
}

impl Turn {
    /// Of a unit that blocks as a rule.
    pub(crate) fn aside(next: Resume) -> Self {
        Self {
            next,
            took: 0,
            slow: true,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Resume {
    /// After the others have had their turn.
    Soon,
    /// When woken, and at this time at the latest.
    WhenWokenOr(Nanos),
    Never,
}

/// Queued, running or finished: a wake-up must not queue it again.
const SCHEDULED: u8 = 1;
/// Woken since its turn began.
const WOKEN: u8 = 2;
/// Inside its turn, waiting to be woken.
const WAITING: u8 = 4;

/// Called by the monitor while a unit is stuck in one turn. Returns whether it found work.
pub(crate) type Rescue = Box<dyn Fn() -> bool + Send + Sync>;

#[derive(Default)]
struct Cell {
    state: AtomicU8,
    home: usize,
    slow: AtomicBool,
    unit: Mutex<Option<Box<dyn Unit>>>,
    /// Odd during a turn, and different in each.
    pulse: AtomicU64,
    /// The time of its timer, if that is set.
    alarm: AtomicU64,
    rescue: OnceLock<Rescue>,
    waiting: (Mutex<()>, Condvar),
}

pub(crate) struct Scheduler {
    clock: Arc<Clock>,
    cells: Vec<CachePadded<Cell>>,
    seats: Vec<CachePadded<Seat>>,
    spares: Spares,
    monitor: Monitor,
    closed: AtomicBool,
    /// Set where the next piece of work is likely to follow the answer to the last.
    pub lingers: AtomicBool,
}

impl Scheduler {
    /// `homes` gives each unit's usual seat, modulo `threads`.
    pub(crate) fn new(
        clock: Arc<Clock>,
        threads: usize,
        homes: impl Iterator<Item = usize>,
    ) -> Arc<Self> {
        let cell = |home| Cell {
            home: home % threads,
            alarm: AtomicU64::new(NEVER),
            ..Cell::default()
        };
        Arc::new(Self {
            clock,
            cells: homes.map(|home| cell(home).into()).collect(),
            seats: (0..threads).map(|_| Default::default()).collect(),
            spares: Spares::default(),
            monitor: Monitor::default(),
            closed: AtomicBool::new(false),
            lingers: AtomicBool::new(false),
        })
    }

    pub(crate) fn handle(self: &Arc<Self>, id: usize) -> Handle {
        Handle {
            scheduler: self.clone(),
            id,
        }
    }

    /// Takes the units, in the order of their ids.
    pub(crate) fn install(&self, units: impl Iterator<Item = Box<dyn Unit>>) {
        for (cell, unit) in self.cells.iter().zip(units) {
            *cell.unit.lock() = Some(unit);
        }
    }

    /// Gives each unit a first turn.
    pub(crate) fn start(self: &Arc<Self>) {
        (0..self.cells.len()).for_each(|id| self.wake(id));
        #[cfg(test)]
        if self.clock.is_simulated() {
            return;
        }
        (0..self.seats.len()).for_each(|seat| self.delegate(Job::Seat(seat)));
        self.start_monitor();
    }

    /// Ends the threads as they come free, and drops the units that are not in a turn.
    pub(crate) fn close(&self) {
        self.closed.store(true, SeqCst);
        for seat in &self.seats {
            seat.rouse();
        }
        self.spares.close();
        self.monitor.alert();
        for cell in &self.cells {
            drop(cell.unit.try_lock().and_then(|mut unit| unit.take()));
        }
    }

    fn is_closed(&self) -> bool {
        self.closed.load(SeqCst)
    }

    pub(crate) fn wake(self: &Arc<Self>, id: usize) {
        let cell = &self.cells[id];
        // Counted first, so that the count is never zero while a wake-up is on its way.
        self.clock.count_busy(1);
        let before = cell.state.fetch_or(SCHEDULED | WOKEN, SeqCst);
        if before & SCHEDULED == 0 {
            return self.enqueue(id);
        }
        if before & WAITING != 0 && before & WOKEN == 0 {
            let _registered = cell.waiting.0.lock();
            cell.waiting.1.notify_one();
        } else {
            self.clock.count_busy(-1);
        }
    }

    fn enqueue(self: &Arc<Self>, id: usize) {
        let cell = &self.cells[id];
        #[cfg(test)]
        if self.clock.is_simulated() {
            self.seats[0].push(id);
            return;
        }
        if cell.slow.load(SeqCst) {
            self.delegate(Job::Unit(id));
        } else if self.seats[cell.home].push(id) {
            self.monitor.notice_work();
        }
    }

    /// Gives a unit one turn. Returns the time that it took, and whether it needs another.
    fn run(&self, id: usize) -> (Nanos, bool) {
        let cell = &self.cells[id];
        let mut unit = cell.unit.lock();
        cell.state.fetch_and(!WOKEN, SeqCst);
        cell.pulse.fetch_add(1, SeqCst);
        let turn = unit.as_mut().map(|unit| unit.turn());
        cell.pulse.fetch_add(1, SeqCst);
        let Some(turn) = turn.filter(|turn| turn.next != Resume::Never && !self.is_closed()) else {
            *unit = None;
            self.clock.count_busy(-1);
            return (0, false);
        };
        drop(unit);
        // `close` may have found it locked.
        if self.is_closed() {
            drop(cell.unit.lock().take());
        }
        cell.slow.store(turn.slow, SeqCst);
        let Resume::WhenWokenOr(time) = turn.next else {
            return (turn.took, true);
        };
        self.set_alarm(id, time);
        let rests = cell.state.compare_exchange(SCHEDULED, 0, SeqCst, SeqCst);
        if rests.is_ok() {
            self.clock.count_busy(-1);
        }
        (turn.took, rests.is_err())
    }

    /// Names the turn that a unit is in, if it is in one.
    pub(crate) fn current_turn(&self, id: usize) -> Option<u64> {
        Some(self.cells[id].pulse.load(SeqCst)).filter(|pulse| pulse % 2 == 1)
    }
}

/// One unit's access to the scheduler.
#[derive(Clone)]
pub(crate) struct Handle {
    scheduler: Arc<Scheduler>,
    id: usize,
}

impl Handle {
    pub(crate) fn wake_up(&self) {
        self.scheduler.wake(self.id);
    }

    pub(crate) fn waker(&self) -> Waker {
        Arc::new(self.clone()).into()
    }

    /// From inside the unit's turn: shows that it is not stuck, however long the turn is.
    pub(crate) fn show_progress(&self) {
        self.scheduler.cells[self.id].pulse.fetch_add(2, SeqCst);
    }

    pub(crate) fn set_rescue(&self, rescue: Rescue) {
        let _ = self.scheduler.cells[self.id].rescue.set(rescue);
    }

    /// Marks work that goes on outside any turn, so that a test waits for it.
    pub(crate) fn busy(&self) -> Busy {
        self.scheduler.clock.count_busy(1);
        Busy(self.scheduler.clone())
    }

    /// From inside the unit's turn: blocks until `ready` gives no time to look again by.
    ///
    /// The seat goes to another thread first.
    pub(crate) fn wait_until(&self, mut ready: impl FnMut() -> Option<Nanos>) {
        let Self { scheduler, id } = self;
        let cell = &scheduler.cells[*id];
        loop {
            cell.state.fetch_and(!WOKEN, SeqCst);
            let Some(time) = ready() else { break };
            scheduler.vacate_seat_of(*id);
            scheduler.set_alarm(*id, time);
            // Waiting on others is not being stuck.
            cell.pulse.fetch_add(1, SeqCst);
            let mut registered = cell.waiting.0.lock();
            if cell.state.fetch_or(WAITING, SeqCst) & WOKEN == 0 {
                scheduler.clock.count_busy(-1);
                while cell.state.load(SeqCst) & WOKEN == 0 {
                    cell.waiting.1.wait(&mut registered);
                }
            }
            cell.state.fetch_and(!WAITING, SeqCst);
            cell.pulse.fetch_add(1, SeqCst);
        }
        // A wake-up used here may have been meant for something else.
        cell.state.fetch_or(WOKEN, SeqCst);
    }
}

impl Wake for Handle {
    fn wake(self: Arc<Self>) {
        self.wake_up();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.wake_up();
    }
}

/// See [`Handle::busy`].
pub(crate) struct Busy(Arc<Scheduler>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.clock.count_busy(-1);
    }
}
