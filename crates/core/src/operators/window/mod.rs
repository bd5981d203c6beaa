//! Windows: by event time, by the clock or by count.
//!
//! A window by time keeps a partial result for each *pane*, a stretch that no window begins or ends
//! in, or for each session. [`bolt`] is common to both, which are its [`Layout`](layout::Layout)s.

mod bolt;
mod buffered;
mod builder;
mod calendar;
mod count;
mod grid;
mod late;
mod layout;
mod order;
mod panes;
mod revision;
mod sessions;
mod shown;
mod spec;

pub use buffered::{Extent, WindowView};
pub use builder::{Windowed, Windowing};
pub use calendar::Period;
pub use count::CountWindowing;
pub use late::WithLate;
pub(super) use late::{admit, refuse_late};
pub use spec::Windows;

use serde::Serialize;
use serde_json::json;

use crate::runtime::to_json;
use crate::state::Series;
use crate::{Key, Output, Time, Tuple};

/// From `start`, up to but without `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Span {
    start: Time,
    end: Time,
}

impl Span {
    /// The content of the dead letter for a key's window, with the tuples or the partial results
    /// that it was made of.
    #[cold]
    fn letter(self, key: &impl Key, parts: &impl Serialize) -> serde_json::Value {
        json!({ "key": to_json(key), "start": self.start, "end": self.end, "parts": to_json(parts) })
    }
}

/// A copy of what the window up to `end` is about to use up, if its task keeps such copies.
#[inline(always)]
fn copy_parts<P: Clone, U: Tuple>(
    open: &Series<P>,
    end: Time,
    out: &Output<U>,
) -> Option<Vec<(Time, P)>> {
    out.copies_windows()
        .then(|| open.range(0..open.count_before(end)).cloned().collect())
}
