//! What spouts' and bolts' tasks have in common as units of the scheduler.

use std::sync::Arc;

use super::Generation;
use super::scheduler::{Resume, Turn, Unit};
use crate::clock::Moment;
use crate::topology::{Error, Fault, TaskId};

/// The engine's side of one task.
pub(crate) trait Worker: Send {
    /// Works for about a turn. `moment` is the latest reading of the clock, going in and out.
    fn work(&mut self, moment: &mut Moment) -> Resume;
    fn is_slow(&self) -> bool;

    /// Roughly the memory that its state holds.
    fn weigh(&mut self) -> usize {
        0
    }
}

/// Sees a worker out of the run, however it ends.
pub(super) struct TaskUnit {
    generation: Arc<Generation>,
    task: TaskId,
    worker: Option<Box<dyn Worker>>,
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
        })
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
        let next = self.guard(|worker| worker.as_mut().map(|w| w.work(&mut moment)));
        let next = next.flatten().unwrap_or(Resume::Never);
        if next == Resume::Never {
            let run = self.generation.run.clone();
            if run.memory.is_exceeded() {
                let bytes = self.guard(|worker| worker.as_mut().map_or(0, |w| w.weigh()));
                run.memory
                    .add_weight(self.task.component, bytes.unwrap_or(0));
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
