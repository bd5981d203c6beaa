//! Windows whose bounds do not depend on the tuples.

use super::Span;
use super::calendar::Calendar;
use crate::Time;

#[derive(Clone, Debug)]
pub(super) enum Grid {
    Even(Even),
    Calendar(Calendar),
}

/// Windows of one length. Their unit is milliseconds, or tuples.
#[derive(Clone, Copy, Debug)]
pub(super) struct Even {
    length: i64,
    slide: i64,
    offset: i64,
    /// How long before a window's end another starts, if they overlap and that is not a whole
    /// slide.
    split: i64,
}

impl Even {
    pub(super) fn new(length: i64, slide: i64) -> Self {
        Self {
            length,
            slide,
            offset: 0,
            split: if length > slide { length % slide } else { 0 },
        }
    }

    pub(super) fn moved_by(self, offset: i64) -> Self {
        Self {
            offset: offset % self.slide,
            ..self
        }
    }

    pub(super) fn definition(&self, unit: &str) -> String {
        let Self {
            length,
            slide,
            offset,
            ..
        } = self;
        format!("windows of {length} {unit}, every {slide} from {offset}")
    }
}

impl Grid {
    pub(super) fn overlaps(&self) -> bool {
        matches!(self, Self::Even(even) if even.length > even.slide)
    }

    /// The first window that ends after `time`. `memo` is any window, to save working it out again.
    #[inline(always)]
    pub(super) fn window_after(&self, time: Time, memo: &mut Span) -> Span {
        match self {
            Self::Even(Even {
                length,
                slide,
                offset,
                ..
            }) => {
                let end = time.0 - (time.0 - offset).rem_euclid(*slide) + slide;
                Span {
                    start: Time(end - length),
                    end: Time(end),
                }
            }
            Self::Calendar(calendar) => {
                if !(memo.start..memo.end).contains(&time) {
                    *memo = calendar.period_of(time);
                }
                *memo
            }
        }
    }

    /// Where the next window starts.
    #[inline(always)]
    pub(super) fn start_after(&self, window: Span) -> Time {
        match self {
            Self::Even(even) => window.start.plus(even.slide),
            Self::Calendar(_) => window.end,
        }
    }

    #[inline(always)]
    pub(super) fn next_tumbling_end(&self, window: Span) -> Option<Time> {
        match self {
            Self::Even(even) if even.length == even.slide => Some(window.end.plus(even.slide)),
            _ => None,
        }
    }

    /// The pane that `time` is in, from the first window that it is in.
    #[inline(always)]
    pub(super) fn pane_of(&self, time: Time, first: Span) -> Span {
        let Self::Even(even) = self else { return first };
        let (start, middle) = (
            first.end.0 - even.slide.min(even.length),
            first.end.0 - even.split,
        );
        match time.0 < middle {
            true => Span {
                start: Time(start),
                end: Time(middle),
            },
            false => Span {
                start: Time(middle),
                end: first.end,
            },
        }
    }
}
