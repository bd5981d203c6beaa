//! Runs the jobs of one of the protocol's lanes, away from the coordinator.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::clock::{NEVER, Nanos, after};
use crate::metrics::{Hitch, Trouble};
use crate::runtime::Run;
use crate::runtime::run::Service;
use crate::runtime::scheduler::{Resume, Turn, Unit};
use crate::topology::{Error, Failure, TaskId};
use crate::txn::{Event, Work};

/// A job that keeps failing says so in the log this often.
const WARN_EVERY: Duration = Duration::from_secs(10);

pub(super) type Job = Arc<Mutex<Option<(u64, Work)>>>;

/// Why a job did not succeed.
pub(super) enum Setback {
    /// With the component that is at fault, if one is.
    Retry(Option<String>, String),
    Fatal(Error),
}

impl Setback {
    pub(super) fn of(component: &str, failure: Failure) -> Self {
        match failure {
            Failure::Retry(cause) => Self::Retry(Some(component.into()), cause.into()),
            other => Self::Fatal(Error::Component {
                component: component.into(),
                cause: other.to_string(),
            }),
        }
    }
}

pub(super) struct Lane<F> {
    run: Arc<Run>,
    service: Service,
    job: Job,
    perform: F,
    quiet_until: Nanos,
}

impl<F: FnMut(&Work) -> Result<u64, Setback> + Send + 'static> Lane<F> {
    pub(super) fn boxed(run: &Arc<Run>, service: Service, job: &Job, perform: F) -> Box<dyn Unit> {
        Box::new(Self {
            run: run.clone(),
            service,
            job: job.clone(),
            perform,
            quiet_until: 0,
        })
    }
}

impl<F: FnMut(&Work) -> Result<u64, Setback> + Send> Unit for Lane<F> {
    fn turn(&mut self) -> Turn {
        let job = self.job.lock().take();
        if let Some((serial, work)) = job {
            let (result, now) = ((self.perform)(&work), self.run.clock.now());
            let event = match &result {
                &Ok(taken) => Event::Done { serial, taken },
                Err(_) => Event::Retry { serial },
            };
            match result {
                Ok(_) => self.note_success(&work, now),
                Err(Setback::Retry(component, cause)) => {
                    self.note_retry(&work, component.as_deref(), &cause, now);
                }
                Err(Setback::Fatal(error)) => {
                    self.run.fail(error);
                    self.run.note(|stats| *stats.trouble(self.hitch()) = None);
                }
            }
            self.run.mailbox.post(event);
        }
        Turn::aside(Resume::WhenWokenOr(NEVER))
    }
}

impl<F> Lane<F> {
    fn hitch(&self) -> Hitch {
        match self.service {
            Service::Applying => Hitch::Applying,
            _ => Hitch::Storing,
        }
    }

    fn note_success(&self, work: &Work, now: Nanos) {
        self.run.note(|stats| {
            *stats.trouble(self.hitch()) = None;
            if let Work::Apply(complete) = work {
                stats.attempts.commit(complete.id, now);
            }
        });
    }

    fn note_retry(&mut self, work: &Work, component: Option<&str>, cause: &str, now: Nanos) {
        let (run, mut noted) = (&self.run, None);
        if let Some(component) = component.and_then(|name| run.graph.find(name)) {
            let metrics = run.metrics(TaskId {
                component,
                index: 0,
            });
            metrics.lock().counts.retried += 1;
            metrics.report_error(cause);
        }
        run.note(|stats| {
            let trouble = stats.trouble(self.hitch());
            Trouble::note(trouble, component, cause, now);
            noted.clone_from(trouble);
            if let Work::Decide(complete, _) | Work::Apply(complete) = work
                && let Some(attempt) = stats.attempts.in_flight(complete.id)
            {
                attempt.retries = attempt.retries.saturating_add(1);
                attempt.trouble.clone_from(&noted);
            }
        });
        if let Some(trouble) = noted.filter(|_| now >= self.quiet_until) {
            log::warn!("a commit will be tried again: {trouble}");
            self.quiet_until = after(now, WARN_EVERY);
        }
    }
}
