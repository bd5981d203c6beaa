//! The pool that all working threads come from. It grows to what blocking units need, and shrinks.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Scheduler;

const IDLE_LIFE: Duration = Duration::from_secs(10);

pub(super) enum Job {
    /// Serve this seat.
    Seat(usize),
    /// Run this slow unit while it has work.
    Unit(usize),
}

#[derive(Default)]
pub(super) struct Spares {
    pool: Mutex<Pool>,
    job_arrived: Condvar,
}

#[derive(Default)]
struct Pool {
    jobs: VecDeque<Job>,
    idle: usize,
    closed: bool,
}

impl Spares {
    pub(super) fn close(&self) {
        self.pool.lock().closed = true;
        self.job_arrived.notify_all();
    }

    fn next_job(&self) -> Option<Job> {
        let mut pool = self.pool.lock();
        pool.idle += 1;
        let nothing_to_do = |pool: &mut Pool| pool.jobs.is_empty() && !pool.closed;
        self.job_arrived
            .wait_while_for(&mut pool, nothing_to_do, IDLE_LIFE);
        pool.idle -= 1;
        pool.jobs.pop_front()
    }
}

impl Scheduler {
    pub(super) fn delegate(self: &Arc<Self>, job: Job) {
        let mut pool = self.spares.pool.lock();
        pool.jobs.push_back(job);
        if pool.jobs.len() <= pool.idle {
            self.spares.job_arrived.notify_one();
            return;
        }
        drop(pool);
        let scheduler = self.clone();
        let thread = std::thread::Builder::new().name("rainband".into());
        if let Err(error) = thread.spawn(move || scheduler.work()) {
            log::warn!("cannot start a thread, so a task waits for a busy one: {error}");
        }
    }

    fn work(self: &Arc<Self>) {
        while let Some(job) = self.spares.next_job() {
            match job {
                Job::Seat(index) => self.serve(index),
                Job::Unit(id) => self.run_aside(id),
            }
        }
    }

    fn run_aside(self: &Arc<Self>, id: usize) {
        self.monitor.step_aside();
        while self.run(id).1 {
            if !self.cells[id].slow.load(SeqCst) {
                self.enqueue(id);
                break;
            }
        }
        self.monitor.leave_aside();
    }
}
