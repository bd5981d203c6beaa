//! The bolt of a step that keeps no state.

use rainband_core::{Bolt, Failure, Output, Setup, Task};
use rainband_record::Record;

use crate::roll_call::RollCall;

pub(super) struct PlainStep<F> {
    pub roll_call: RollCall,
    pub step: F,
}

impl<F> Bolt for PlainStep<F>
where
    F: Fn(&mut Record, &mut Output<Record>) -> Result<(), Failure> + Send + Sync + 'static,
{
    type In = Record;
    type Out = Record;
    type State = ();

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        self.roll_call.start(setup);
        Ok(())
    }

    fn execute(&self, record: &Record, task: &mut Task<Self>) -> Result<(), Failure> {
        self.consume(&mut record.clone(), task)
    }

    #[inline(always)]
    fn consume(&self, record: &mut Record, task: &mut Task<Self>) -> Result<(), Failure> {
        self.roll_call.observe(record)?;
        (self.step)(record, &mut task.out)?;
        // Freed while it is in the cache, its memory serves the next.
        *record = Record::default();
        Ok(())
    }

    fn flush(&self, _: &mut Task<Self>) -> Result<(), Failure> {
        self.roll_call.refuse_slips()
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        self.roll_call.close(&task.out)
    }
}
