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

use serde_json::json;

use crate::runtime::to_json;
use crate::{Key, Time};

/// From `start`, up to but without `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Span {
    start: Time,
    end: Time,
}

impl Span {
    /// The content of the dead letter for a key's window.
    #[cold]
    fn letter(self, key: &impl Key) -> serde_json::Value {
        json!({ "key": to_json(key), "start": self.start, "end": self.end })
    }
}
