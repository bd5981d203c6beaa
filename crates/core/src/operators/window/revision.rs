//! What becomes of a window that the end of an input has emitted, when a later run adds to it.

use super::late::is_late_read;
use crate::{Failure, Output, Stream, Time};

impl<T> Stream<'_, T> {
    /// For a window that was emitted because the input ended, and that gets more tuples in a later
    /// run: whether the operator that emits this stream emits it again, whole. If not, a
    /// [`window`](crate::Grouped::window) takes those tuples for late, and the other kinds start
    /// their key afresh.
    ///
    /// The default is to emit it again. But where it would count twice, in a bolt with state or a
    /// sink that adds rows, that run fails until you choose.
    pub fn revise(self, revises: bool) -> Self {
        self.configure(|component| match component.has_windows() {
            true => component.revises = Some(revises),
            false => component.flaw = Some("it has no windows to `revise`".into()),
        });
        self
    }
}

/// Whether a tuple may change a window that has been emitted. `late_at` is its time, if it would
/// otherwise be late.
#[cold]
pub(super) fn revises<U>(late_at: Option<Time>, out: &Output<U>) -> Result<bool, Failure> {
    let component = out.component();
    let (at, otherwise) = match (component.revises, late_at) {
        (Some(revises), _) => return Ok(revises),
        // State would take a window's second result for more, not for its replacement.
        _ if !component.outlook.stored_state => return Ok(true),
        (_, Some(_)) if is_late_read(out) => return Ok(false),
        (_, Some(time)) => (format!(", at {time},"), "make dead letters of such input"),
        (_, None) => (String::new(), "start a new window with such input"),
    };
    Err(Failure::stop(format_args!(
        "there is more input{at} for a window that was emitted when the input ended. A sink \
         without a key, or state further on, would count that window twice. Give the sink a key; \
         or set the window's `revise` to true, to emit it again all the same, or to false, to \
         {otherwise}"
    )))
}
