//! Session windows: a partial result for each session, under its start and with its end.

use super::Span;
use super::layout::{Closed, Layout, Place};
use super::shown::Shown;
use crate::aggregate::Aggregator;
use crate::state::Series;
use crate::{Time, catch_panics};

pub(super) struct Sessions<A> {
    pub gap: i64,
    pub aggregator: A,
}

/// The place of the last session that starts at or before `time` and has not ended by then, or else
/// the place for a new one.
#[inline(always)]
fn find<P>(open: &Series<(Time, P)>, time: Time) -> Result<usize, usize> {
    let after = open.count_before(time.plus(1));
    after
        .checked_sub(1)
        .filter(|&place| time < open[place].1.0)
        .ok_or(after)
}

impl<T, A: Aggregator<T>> Layout<T> for Sessions<A> {
    type Item = (Time, A::Partial);
    type Folds = ();
    type Out = A::Out;

    #[inline(always)]
    fn place(
        &self,
        time: Time,
        watermark: Time,
        open: Option<&Series<Self::Item>>,
        _: &mut Span,
    ) -> Place {
        // Outside the open sessions, it may belong to one that has closed.
        if time < watermark && open.is_none_or(|open| find(open, time).is_err()) {
            return Place::Late;
        }
        let end = time.plus(self.gap);
        Place::In(Span { start: time, end }, end.max(watermark.plus(1)))
    }

    #[inline(always)]
    fn add(&self, open: &mut Series<Self::Item>, span: Span, tuple: &T) -> Span {
        let reaches = |open: &Series<Self::Item>, place| {
            open.get(place)
                .is_some_and(|next: &(Time, _)| next.0 < span.end)
        };
        let place = match find(open, span.start) {
            Err(place) if !reaches(open, place) => {
                open.insert(place, span.start, (span.end, self.aggregator.start(tuple)));
                return span;
            }
            Ok(place) | Err(place) => place,
        };
        let (start, (end, partial)) = open.change(place);
        self.aggregator.add(partial, tuple);
        (*start, *end) = (span.start.min(*start), span.end.max(*end));
        if reaches(open, place + 1) {
            let (_, (later_end, later)) = open.remove(place + 1);
            let (_, (end, partial)) = open.change(place);
            *end = later_end;
            self.aggregator.merge(partial, &later);
        }
        // A start that has been shown stays so, as a sink may have it in a key.
        let (start, end) = (open[place].0, open[place].1.0);
        Span {
            start: start.plus(1).min(end.plus(-1)),
            end,
        }
    }

    /// Each has its own mark, as the tuples of two meet when they become one.
    fn mark_shown(&self, open: &mut Series<Self::Item>, shown: &Shown) {
        for place in (0..open.len()).take_while(|_| A::JOINS) {
            let (start, (end, ref partial)) = open[place];
            if shown.covers(Span { start, end })
                && let Some(marked) = self.aggregator.marked(partial, start)
            {
                open.change(place).1.1 = marked;
            }
        }
    }

    fn displaced_start(&self, open: &Series<Self::Item>, span: Span) -> Option<Time> {
        let (start, _) = open.get(open.count_before(span.start.plus(1)))?;
        Some(*start).filter(|&start| start < span.end)
    }

    #[inline(always)]
    fn close(
        &self,
        open: &mut Series<Self::Item>,
        (): &mut (),
        now: Time,
        _: &mut Span,
    ) -> (Option<Closed<A::Out>>, Option<Time>) {
        let first_end = |open: &Series<Self::Item>| open.get(0).map(|(_, (end, _))| *end);
        // A session that has grown leaves its alarm where it was.
        let over = first_end(open)
            .filter(|&end| end <= now)
            .and_then(|_| open.pop_first());
        let result = over.map(|(start, (end, partial))| {
            let value = catch_panics(|| Ok(self.aggregator.finish(partial)));
            (Span { start, end }, value)
        });
        (result, first_end(open))
    }
}
