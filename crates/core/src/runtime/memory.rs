//! Ends a run whose state outgrows its budget, while it can still say whose state that is.
//!
//! It goes by the memory that the process really holds. Estimates of state only find the name.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::clock::{MILLISECOND, Nanos};
use crate::topology::Error;

const LOOK_EVERY: Nanos = 20 * MILLISECOND;
/// Of what the machine or the container has left at the start. The rest is room for a table to
/// grow and for a commit, between two looks.
const DEFAULT_SHARE: f64 = 0.75;

pub(super) struct MemoryWatch {
    /// `None` without a budget, or where the system does not tell.
    system: Mutex<Option<System>>,
    at_start: u64,
    budget: u64,
    next_look: AtomicU64,
    is_exceeded: AtomicBool,
    /// The size of each component's state, once the budget is exceeded.
    weights: Vec<AtomicU64>,
}

impl MemoryWatch {
    pub(super) fn new(budget: Option<u64>, components: usize) -> Self {
        let mut system = (budget != Some(u64::MAX))
            .then(|| System::new().ok())
            .flatten();
        let at_start = system.as_mut().map_or(0, resident);
        Self {
            budget: system.as_mut().map_or(u64::MAX, |system| {
                budget.unwrap_or_else(|| default_budget(system, at_start))
            }),
            system: Mutex::new(system),
            at_start,
            next_look: AtomicU64::new(LOOK_EVERY),
            is_exceeded: AtomicBool::new(false),
            weights: (0..components).map(|_| AtomicU64::new(0)).collect(),
        }
    }

    /// For a bolt's task after its turn. The error gets its component when the tasks have ended.
    ///
    /// `shed` frees what the run can do without, and returns whether there was any.
    pub(super) fn check(&self, real: Nanos, shed: &dyn Fn() -> bool) -> Result<(), Error> {
        if self.budget == u64::MAX
            || real < self.next_look.load(Relaxed)
            || real < self.next_look.swap(real + LOOK_EVERY, Relaxed)
        {
            return Ok(());
        }
        if self.has_room_for(0) || shed() || self.is_exceeded.swap(true, Relaxed) {
            return Ok(());
        }
        Err(Error::Memory {
            component: String::new(),
            budget: self.budget,
        })
    }

    pub(super) fn has_room_for(&self, bytes: u64) -> bool {
        let now = self.system.lock().as_mut().map_or(0, resident);
        now.saturating_sub(self.at_start).saturating_add(bytes) <= self.budget
    }

    pub(super) fn is_exceeded(&self) -> bool {
        self.is_exceeded.load(Relaxed)
    }

    pub(super) fn add_weight(&self, component: usize, bytes: u64) {
        self.weights[component].fetch_add(bytes, Relaxed);
    }

    pub(super) fn heaviest(&self) -> usize {
        let components = 0..self.weights.len();
        components
            .max_by_key(|&at| self.weights[at].load(Relaxed))
            .unwrap_or(0)
    }
}

fn resident(system: &mut System) -> u64 {
    let Ok(pid) = sysinfo::get_current_pid() else {
        return 0;
    };
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
    system.process(pid).map_or(0, |process| process.memory())
}

fn default_budget(system: &mut System, at_start: u64) -> u64 {
    system.refresh_memory();
    let own = sysinfo::get_current_pid()
        .ok()
        .and_then(|pid| system.process(pid)?.cgroup_limits());
    let limit = own.map_or(system.total_memory(), |limits| limits.total_memory);
    match limit.saturating_sub(at_start) {
        0 => u64::MAX,
        left => (left as f64 * DEFAULT_SHARE) as u64,
    }
}
