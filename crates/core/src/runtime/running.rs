//! The handle by which a program steers a run, and waits for it.

use std::ops::Deref;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::run::Ending;
use super::scheduler::note_query;
use super::signals::Signals;
use super::source::Headway;
use super::txn::Opened;
use super::{Build, CallError, Generation, PendingCall, Run};
use crate::metrics::Summary;
use crate::topology::{Error, Role};

/// How often the waiting thread looks for a signal or a stuck task.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Steers a running topology, from any thread.
#[derive(Clone)]
pub struct Control(pub(crate) Arc<Run>);

impl Control {
    /// Stops asking the spouts for tuples. They still hear acks and fails.
    pub fn deactivate(&self) {
        self.runs().for_each(|run| run.set_active(false));
    }

    /// Undoes [`deactivate`](Self::deactivate).
    pub fn activate(&self) {
        self.runs().for_each(|run| run.set_active(true));
    }

    /// Stops the spouts, lets what they have emitted drain, and closes each task.
    ///
    /// What is still pending after the topology's timeout fails, or is left uncommitted.
    pub fn stop(&self) {
        self.stop_within(self.0.settings.timeout);
    }

    pub(super) fn stop_within(&self, grace: Duration) {
        self.runs()
            .filter(|run| !run.has_ended())
            .for_each(|run| run.stop(grace));
    }

    /// Whether the run was told to stop, and so may not have read all of its input.
    pub fn was_stopped(&self) -> bool {
        self.0.is_stopping()
    }

    /// Whether every task has closed.
    pub fn is_finished(&self) -> bool {
        self.runs().all(|run| run.has_ended())
    }

    /// How far the sources have read, if all of them can tell.
    pub fn headway(&self) -> Option<Headway> {
        let gauges = self.0.gauges.lock();
        let all = self.0.graph.components.iter().zip(&*gauges);
        let each = all
            .filter(|(component, _)| component.role == Role::Spout)
            .map(|(_, gauge)| gauge());
        let sum = each.reduce(|a, b| {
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
        let mut summary = self.0.summary();
        if let Some(functions) = self.0.functions.get().map(|run| run.summary()) {
            summary.elapsed = summary.elapsed.max(functions.elapsed);
            summary.components.extend(functions.components);
        }
        summary
    }

    /// Calls one of the topology's [functions](crate::Topology::function), and waits for its result.
    pub fn call(
        &self,
        function: &str,
        argument: &str,
        timeout: Duration,
    ) -> Result<String, CallError> {
        let (sender, answer) = mpsc::sync_channel(1);
        let _call = self.start_call(function, argument.into(), timeout, move |result| {
            _ = sender.send(result)
        })?;
        answer
            .recv_timeout(timeout)
            .unwrap_or(Err(CallError::TimedOut))
    }

    /// As [`call`](Self::call), without waiting: `answer` gets the result, on a thread that must not be
    /// held up. After `timeout` the call causes no more work, and the caller should drop it.
    pub fn start_call(
        &self,
        function: &str,
        argument: String,
        timeout: Duration,
        answer: impl FnOnce(Result<String, CallError>) + Send + 'static,
    ) -> Result<PendingCall, CallError> {
        note_query();
        let run = self.0.functions.get().unwrap_or(&self.0);
        match run.desks.iter().find(|desk| desk.name == function) {
            None => Err(CallError::Unknown(function.into())),
            Some(_) if run.is_stopping() => Err(CallError::ShutDown),
            Some(desk) => desk.call(argument, timeout, Box::new(answer)),
        }
    }

    /// The topology's own run, and that of its functions if they have one.
    pub(crate) fn runs(&self) -> impl Iterator<Item = &Arc<Run>> {
        std::iter::once(&self.0).chain(self.0.functions.get())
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
        run.start(build, state)?;
        let control = Control(run);
        Ok(Self { control, signals })
    }

    /// Starts the run of its functions.
    pub(crate) fn add_functions(&self, functions: Arc<Run>, build: Build) -> Result<(), Error> {
        functions.start(build, None)?;
        let functions = self.0.functions.get_or_init(|| functions);
        if self.0.has_failed() {
            functions.stop(Duration::ZERO);
        }
        Ok(())
    }

    /// A handle for other threads.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Waits until the input has ended or the run has been stopped, and every task has closed. A
    /// topology with functions goes on answering until it is stopped.
    pub fn wait(self) -> Result<Summary, Error> {
        self.wait_with(|_| {})
    }

    /// As [`wait`](Self::wait), calling `watch` about 20 times a second, say to show progress.
    pub fn wait_with(self, mut watch: impl FnMut(&Control)) -> Result<Summary, Error> {
        while let Some(run) = self.runs().find(|run| !run.has_ended()) {
            let is_running = |ending: &mut Ending| ending.at.is_none();
            if !run
                .ended
                .wait_while_for(&mut run.ending.lock(), is_running, LOOK_EVERY)
                .timed_out()
            {
                continue;
            }
            self.heed_signal();
            if self.runs().any(|run| run.has_failed()) {
                self.stop_within(Duration::ZERO);
            }
            if let Some(generation) = run.generation().filter(|_| run.is_stopping()) {
                leave_stuck_tasks(&generation);
            }
            watch(&self.control);
        }
        let error = self.runs().find_map(|run| run.ending.lock().error.take());
        error.map_or_else(|| Ok(self.summary()), Err)
    }

    fn heed_signal(&self) {
        let is_stopping = self.runs().any(|run| run.is_stopping());
        if self.signals.as_ref().is_some_and(Signals::received) && !is_stopping {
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
        self.stop_within(Duration::ZERO);
    }
}
