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
}

#[derive(Default)]
struct Pool {
    jobs: VecDeque<Job>,
    /// What each idle thread waits on. The latest is woken first: in turns, a trickle of jobs would
    /// keep every thread that a burst had once needed.
    idle: Vec<Arc<Condvar>>,
    closed: bool,
}

impl Spares {
    pub(super) fn close(&self) {
        let mut pool = self.pool.lock();
        pool.closed = true;
        pool.idle.iter().for_each(|bell| _ = bell.notify_one());
    }

    /// Returns whether a thread was idle for it.
    fn offer(&self, job: Job) -> bool {
        let mut pool = self.pool.lock();
        pool.jobs.push_back(job);
        let bell = pool.idle.pop();
        bell.inspect(|bell| _ = bell.notify_one()).is_some()
    }

    fn next_job(&self, bell: &Arc<Condvar>) -> Option<Job> {
        let mut pool = self.pool.lock();
        let mut has_timed_out = false;
        while pool.jobs.is_empty() && !pool.closed && !has_timed_out {
            pool.idle.push(bell.clone());
            has_timed_out = bell.wait_for(&mut pool, IDLE_LIFE).timed_out();
            pool.idle.retain(|other| !Arc::ptr_eq(other, bell));
        }
        pool.jobs.pop_front()
    }
}

impl Scheduler {
    pub(super) fn delegate(self: &Arc<Self>, job: Job) {
        if self.spares.offer(job) {
            return;
        }
        let scheduler = self.clone();
        let thread = std::thread::Builder::new().name("rainband".into());
        if let Err(error) = thread.spawn(move || scheduler.work()) {
            log::warn!("cannot start a thread, so a task waits for a busy one: {error}");
        }
    }

    fn work(self: &Arc<Self>) {
        let bell = Arc::default();
        while let Some(job) = self.spares.next_job(&bell) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_goes_to_the_thread_that_became_idle_last() {
        let spares = Spares::default();
        let bells = [(); 2].map(|()| Arc::new(Condvar::new()));
        spares.pool.lock().idle.extend(bells.clone());
        assert!(spares.offer(Job::Unit(1)));
        assert!(matches!(&spares.pool.lock().idle[..], [left] if Arc::ptr_eq(left, &bells[0])));
        assert!(matches!(spares.next_job(&bells[1]), Some(Job::Unit(1))));
    }
}
