use crate::state::{
    Description, History, Kind, Mode, Part, Problem, Saved, Shape, Stored, Sweep, decode, encode,
};
use crate::time::Time;

/// A task's watermark. It is stored, so that no later run opens a window that is closed.
pub(super) struct Watermark {
    time: Time,
    stored: Time,
}

impl Watermark {
    #[inline(always)]
    pub(super) fn time(&self) -> Time {
        self.time
    }

    pub(super) fn advance(&mut self, time: Time) {
        self.time = self.time.max(time);
    }
}

impl Default for Watermark {
    fn default() -> Self {
        Self {
            time: Time::MIN,
            stored: Time::MIN,
        }
    }
}

impl Part for Watermark {
    fn kind(&self) -> Kind {
        Kind::Watermark
    }

    fn describe(&self) -> Description {
        Description {
            kind: self.kind(),
            key: Shape::Unit,
            value: Shape::of::<Time>(),
        }
    }

    fn configure(&mut self, _: Mode) {}

    /// A move that rings no alarm is not worth a transaction.
    fn is_changed(&self) -> bool {
        false
    }

    fn save(&mut self, sweep: Sweep, out: &mut Vec<u8>) -> Result<Saved, Problem> {
        if std::mem::replace(&mut self.stored, self.time) != self.time || sweep.begins_cycle {
            encode(&self.time, out)?;
        }
        Ok(Saved::default())
    }

    fn check(&self, _: &Stored<'_>) -> Result<(), Problem> {
        Ok(())
    }

    /// Its keys may have been with any task.
    fn restore(&mut self, _: &Stored<'_>, history: &dyn History) -> Result<(), Problem> {
        history.replay(&|_| true, &mut |mut saving| {
            decode(&mut saving.bytes).map(|time| self.advance(time))
        })
    }

    fn undo(&mut self) -> bool {
        true
    }

    fn weigh(&self, _: usize) -> usize {
        0
    }
}
