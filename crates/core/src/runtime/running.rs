//! The handle by which a program steers a run, and waits for it.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use super::signals::Signals;
use super::source::Headway;
use super::txn::Opened;
use super::{Build, Generation, Run};
use crate::metrics::Summary;
use crate::topology::Error;

/// How often the waiting thread looks for a signal or a stuck task.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Steers a running topology, from any thread.
#[derive(Clone)]
pub struct Control(pub(crate) Arc<Run>);

impl Control {
    /// Stops asking the spouts for tuples. They still hear acks and fails.
    pub fn deactivate(&self) {
        self.0.set_active(false);
    }

    /// Undoes [`deactivate`](Self::deactivate).
    pub fn activate(&self) {
        self.0.set_active(true);
    }

    /// Stops the spouts, lets what they have emitted drain, and closes each task.
    ///
    /// What is still pending after the topology's timeout fails, or is left uncommitted.
    pub fn stop(&self) {
        self.0.stop(self.0.settings.timeout);
    }

    /// Whether the run was told to stop, and so may not have read all of its input.
    pub fn was_stopped(&self) -> bool {
        self.0.is_stopping()
    }

    /// Whether every task has closed.
    pub fn is_finished(&self) -> bool {
        self.0.ending.lock().at.is_some()
    }

    /// How far the sources have read, if all of them can tell.
    pub fn headway(&self) -> Option<Headway> {
        let each = Vec::from_iter(self.0.gauges.lock().iter().map(|gauge| gauge()));
        let sum = each.into_iter().reduce(|a, b| {
            let (a, b) = a.zip(b)?;
            let total = a.total.zip(b.total).map(|(a, b)| a + b);
            Some(Headway {
                read: a.read + b.read,
                total,
            })
        });
        sum.flatten()
    }

    /// The metrics so far.
    pub fn summary(&self) -> Summary {
        self.0.summary()
    }
}

/// A topology that has started. Dropping it stops the run without a drain, and does not wait.
#[must_use = "dropping it stops the run"]
pub struct Running {
    control: Control,
    signals: Option<Signals>,
}

impl Running {
    pub(crate) fn start(
        run: Arc<Run>,
        build: Build,
        state: Option<Opened>,
        hears_signals: bool,
    ) -> Result<Self, Error> {
        let signals = hears_signals.then(Signals::listen).transpose();
        let signals = signals.map_err(Error::Signals)?;
        run.start(build, state);
        let control = Control(run);
        Ok(Self { control, signals })
    }

    /// A handle for other threads.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Waits until the input has ended or the run has been stopped, and every task has closed.
    pub fn wait(self) -> Result<Summary, Error> {
        self.wait_with(|_| {})
    }

    /// As [`wait`](Self::wait), calling `watch` about 20 times a second, say to show progress.
    pub fn wait_with(mut self, mut watch: impl FnMut(&Control)) -> Result<Summary, Error> {
        let run = self.control.0.clone();
        loop {
            let mut ending = run.ending.lock();
            run.ended
                .wait_while_for(&mut ending, |ending| ending.at.is_none(), LOOK_EVERY);
            if ending.at.is_some() {
                let error = ending.error.take();
                drop(ending);
                return error.map_or_else(|| Ok(run.summary()), Err);
            }
            drop(ending);
            self.heed_signal();
            if let Some(generation) = run.generation().filter(|_| run.is_stopping()) {
                leave_stuck_tasks(&generation);
            }
            watch(&self.control);
        }
    }

    fn heed_signal(&mut self) {
        if self.signals.as_ref().is_some_and(Signals::received) && !self.was_stopped() {
            log::info!("stopping; a second signal ends the process at once");
            self.stop();
        }
    }
}

/// A thread cannot be ended from outside, but the run can end without it.
fn leave_stuck_tasks(generation: &Generation) {
    let (run, waited) = (&generation.run, generation.run.settings.timeout);
    for task in generation.stuck_tasks(waited) {
        let component = run.graph.name(task.component).into();
        run.fail(Error::Stuck { component, waited });
        generation.finish(task);
    }
}

impl Deref for Running {
    type Target = Control;

    fn deref(&self) -> &Control {
        &self.control
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.is_finished() {
            self.control.0.stop(Duration::ZERO);
        }
    }
}
