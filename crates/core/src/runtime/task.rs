//! What spouts' and bolts' tasks have in common as units of the scheduler.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Generation;
use super::remote::Message;
use super::scheduler::{Resume, Turn, Unit};
use crate::clock::{Moment, Nanos};
use crate::metrics::Survey;
use crate::time::Time;
use crate::topology::{Error, Fault, TaskId};

/// For an observer, the size of state is reckoned from so many values; and if they are huge, so
/// seldom that it takes no more than one part in so many of the time.
const SURVEYED_VALUES: usize = 64;
const SURVEY_SHARE: u64 = 500;

/// The engine's side of one task.
pub(crate) trait Worker: Send {
    /// Works for about a turn. `moment` is the latest reading of the clock, going in and out.
    fn work(&mut self, moment: &mut Moment) -> Resume;
    fn is_slow(&self) -> bool;

    /// `sample` is about how many values of its state it may read for this.
    fn survey(&mut self, _sample: usize) -> Survey {
        Survey::default()
    }
}

/// Sees a worker out of the run, however it ends.
pub(super) struct TaskUnit {
    generation: Arc<Generation>,
    task: TaskId,
    worker: Option<Box<dyn Worker>>,
    next_survey: Nanos,
    /// As other workers last heard it.
    rear: Time,
}

impl TaskUnit {
    pub(super) fn boxed(
        generation: Arc<Generation>,
        task: TaskId,
        worker: Box<dyn Worker>,
    ) -> Box<dyn Unit> {
        let worker = Some(worker);
        Box::new(Self {
            generation,
            task,
            worker,
            next_survey: 0,
            rear: Time::MAX,
        })
    }

    /// To be looked at must not end a run, so a panic here only leaves the old figures.
    #[cold]
    fn survey(&mut self, started: Nanos) {
        let (run, worker) = (&self.generation.run, &mut self.worker);
        run.probe(self.task).survey_wanted.store(false, Relaxed);
        let survey = Fault::catch(|| Ok(worker.as_mut().map(|w| w.survey(SURVEYED_VALUES))));
        if let Ok(Some(survey)) = survey {
            run.metrics(self.task).lock().survey = survey;
        }
        self.next_survey = started + SURVEY_SHARE * (run.clock.read().real - started);
    }

    /// Workers deal with panics in a component's hooks. One that gets here came from somewhere
    /// that cannot be tried again, such as a tuple's `Clone` or `Drop`.
    fn guard<R>(&mut self, call: impl FnOnce(&mut Option<Box<dyn Worker>>) -> R) -> Option<R> {
        let result = Fault::catch(|| Ok(call(&mut self.worker)));
        let fail = |fault: Fault| {
            self.generation.run.fail(Error::Component {
                component: self.generation.run.graph.name(self.task.component).into(),
                cause: fault.to_string(),
            });
        };
        result.map_err(fail).ok()
    }
}

impl Unit for TaskUnit {
    fn turn(&mut self) -> Turn {
        let mut moment = self.generation.run.clock.read();
        let started = moment.real;
        self.generation.run.probe(self.task).turns.start(started);
        let next = self.guard(|worker| worker.as_mut().map(|w| w.work(&mut moment)));
        let next = next.flatten().unwrap_or(Resume::Never);
        let probe = self.generation.run.probe(self.task);
        probe.turns.stop(moment.real);
        if let Some(remote) = &self.generation.run.remote
            && self.generation.run.is_here(self.task)
            && let rear = self.generation.member(self.task).rear.get()
            && std::mem::replace(&mut self.rear, rear) != rear
        {
            let unit = self.generation.run.unit(self.task);
            remote.broadcast(&Message::Rear(self.generation.number(), unit, rear), &[]);
        }
        if probe.survey_wanted.load(Relaxed) && moment.real >= self.next_survey {
            self.survey(moment.real);
        }
        if next == Resume::Never {
            let run = self.generation.run.clone();
            if run.memory.is_exceeded() {
                let bytes = self.guard(|worker| worker.as_mut()?.survey(usize::MAX).state_bytes);
                run.memory
                    .add_weight(self.task.component, bytes.flatten().unwrap_or(0));
            }
            self.guard(|worker| drop(worker.take()));
            self.generation.finish(self.task);
        }
        Turn {
            next,
            took: moment.real - started,
            slow: self.worker.as_ref().is_some_and(|worker| worker.is_slow()),
        }
    }
}
