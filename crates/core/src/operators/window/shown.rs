//! The windows of a key that were emitted only because an earlier run's input ended.

use serde::{Deserialize, Serialize};

use super::Span;
use crate::Time;

/// The stretches that those windows cover, less what has changed since; apart, and in order.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Shown(Vec<(Time, Time)>);

impl Shown {
    /// Whether this window has been emitted as it now is.
    #[inline(always)]
    pub(super) fn covers(&self, window: Span) -> bool {
        !self.0.is_empty()
            && self.0[self.reaching(window)]
                .iter()
                .any(|&(start, end)| start <= window.start && window.end <= end)
    }

    #[inline(always)]
    pub(super) fn touches(&self, span: Span) -> bool {
        !self.0.is_empty() && !self.reaching(span).is_empty()
    }

    /// Windows must come in order.
    pub(super) fn push(&mut self, window: Span) {
        match self.0.last_mut() {
            Some((_, end)) if window.start <= *end => *end = window.end,
            _ => self.0.push((window.start, window.end)),
        }
    }

    #[inline(always)]
    pub(super) fn cut(&mut self, span: Span) {
        if self.touches(span) {
            let places = self.reaching(span);
            let rests = [
                (self.0[places.start].0, span.start),
                (span.end, self.0[places.end - 1].1),
            ];
            self.0
                .splice(places, rests.into_iter().filter(|(start, end)| start < end));
        }
    }

    /// The places of the stretches that reach into `span`.
    fn reaching(&self, span: Span) -> std::ops::Range<usize> {
        let first = self.0.partition_point(|&(_, end)| end <= span.start);
        first..first + self.0[first..].partition_point(|&(start, _)| start < span.end)
    }
}
