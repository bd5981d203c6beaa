//! A bolt that is a child process. Its task sends inputs ahead, and takes answers as they come.

mod flow;
mod input;
mod session;
mod strikes;
mod supervisor;
mod watcher;

use std::sync::atomic::AtomicBool;
use std::task::Waker;

use rainband_core::{Bolt, Failure, Task, Transient, Workload};
use rainband_record::Record;
use strikes::Strikes;
use supervisor::Supervisor;

use crate::Shell;

/// The bolt that [`Shell::bolt`] adds.
pub struct ShellBolt {
    shell: Shell,
    strikes: Strikes,
    /// Whether a child has ever set itself up. Until then, a failure is a wrong set-up.
    has_worked: AtomicBool,
}

impl ShellBolt {
    pub(crate) fn new(shell: Shell) -> Self {
        Self {
            shell,
            strikes: Strikes::default(),
            has_worked: AtomicBool::new(false),
        }
    }
}

impl Bolt for ShellBolt {
    type In = Record;
    type Out = Record;
    type State = Transient<Supervisor>;

    fn execute(&self, record: &Record, task: &mut Task<Self>) -> Result<(), Failure> {
        task.state.execute(self, record, &mut task.out);
        Ok(())
    }

    fn tick(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        if let Some(session) = &mut task.state.session {
            session.tick(self.shell.tick.unwrap_or_default());
        }
        Ok(())
    }

    fn flush(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        task.state
            .session
            .iter_mut()
            .for_each(|session| session.flush());
        Ok(())
    }

    fn workload(&self, state: &Self::State) -> Workload {
        state.workload()
    }

    fn poll(&self, task: &mut Task<Self>, waker: &Waker) -> Result<(), Failure> {
        task.state.poll(self, &mut task.out, waker)
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        task.state.stop();
        Ok(())
    }
}
