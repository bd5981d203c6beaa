//! How a component from another crate has its topology refused.

use crate::builder::Stream;

impl<T> Stream<'_, T> {
    /// Has the topology refused, for this reason, if it would run exactly once. It is for a
    /// component with state that the engine cannot roll back.
    pub fn refuse_exactly_once(self, reason: &'static str) {
        self.configure(|component| component.objection = Some(reason));
    }

    /// Has the topology refused, as the component that emits this stream is set up wrongly.
    pub fn refuse(self, problem: String) {
        self.configure(|component| component.flaw = Some(problem));
    }
}
