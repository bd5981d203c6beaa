//! Tumbling, sliding and calendar windows: a partial result for each pane.
//!
//! A sliding window's result takes a few merges, however many panes it has. Its older panes are
//! merged from the back, once, so that each can leave at the front; its newer ones as they come.

use super::Span;
use super::grid::Grid;
use super::layout::{Closed, Layout, Place};
use super::shown::Shown;
use crate::aggregate::{Aggregator, absorb};
use crate::state::Series;
use crate::{Failure, Time, catch_panics};

pub(super) struct Panes<A> {
    pub grid: Grid,
    pub aggregator: A,
}

/// Covers a key's first panes: those of windows that have closed, which therefore cannot change.
#[derive(Clone)]
pub(super) struct Folds<P> {
    /// For each of the older panes, the first last: it and the older panes after it. Then all the
    /// newer panes, if there are any.
    merged: Vec<P>,
    older: u32,
    panes: u32,
}

impl<P> Default for Folds<P> {
    fn default() -> Self {
        Self {
            merged: Vec::new(),
            older: 0,
            panes: 0,
        }
    }
}

impl<P> Folds<P> {
    /// A merge that panics leaves them half made, so they then start afresh.
    #[inline(always)]
    fn change<R>(&mut self, change: impl FnOnce(&mut Self) -> R) -> Result<R, Failure> {
        catch_panics(|| Ok(change(self))).inspect_err(|_| *self = Self::default())
    }
}

impl<A> Panes<A> {
    /// Of the panes before `end`, of which there is at least one.
    #[inline(always)]
    fn merged<T>(
        &self,
        open: &Series<A::Partial>,
        folds: &mut Folds<A::Partial>,
        end: Time,
    ) -> A::Partial
    where
        A: Aggregator<T>,
    {
        let (mut all, older) = (None, folds.older as usize);
        let unfolded = open.range(folds.panes as usize..open.len());
        for (_, pane) in unfolded.take_while(|pane| pane.0 < end) {
            if A::GROWS {
                absorb(&self.aggregator, &mut all, pane);
                continue;
            }
            match folds.merged.get_mut(older) {
                Some(newer) => self.aggregator.merge(newer, pane),
                None => folds.merged.push(pane.clone()),
            }
            folds.panes += 1;
        }
        for part in &folds.merged[older.saturating_sub(1)..] {
            absorb(&self.aggregator, &mut all, part);
        }
        all.expect("the window has a pane")
    }

    #[inline(always)]
    fn drop_first<T>(&self, open: &mut Series<A::Partial>, folds: &mut Folds<A::Partial>)
    where
        A: Aggregator<T>,
    {
        open.pop_first();
        let Some(left) = folds.panes.checked_sub(1) else {
            return;
        };
        folds.panes = left;
        if let Some(older) = folds.older.checked_sub(1) {
            folds.older = older;
            return drop(folds.merged.swap_remove(older as usize));
        }
        // If these panes cannot be merged, each window that has them finds that out for itself.
        _ = folds.change(|folds| {
            folds.merged.clear();
            for (_, pane) in open.range(0..left as usize).rev() {
                let mut from_here = pane.clone();
                if let Some(later) = folds.merged.last() {
                    self.aggregator.merge(&mut from_here, later);
                }
                folds.merged.push(from_here);
            }
            folds.older = left;
        });
    }
}

impl<T, A: Aggregator<T>> Layout<T> for Panes<A> {
    type Item = A::Partial;
    type Folds = Folds<A::Partial>;
    type Out = A::Out;

    #[inline(always)]
    fn place(
        &self,
        time: Time,
        watermark: Time,
        _: Option<&Series<A::Partial>>,
        memo: &mut Span,
    ) -> Place {
        match self.grid.window_after(time, memo) {
            first if time < first.start => Place::Nowhere,
            first if first.end <= watermark => Place::Late,
            first => Place::In(self.grid.pane_of(time, first), first.end),
        }
    }

    #[inline(always)]
    fn add(&self, open: &mut Series<A::Partial>, pane: Span, tuple: &T) -> Span {
        let place = open.count_before(pane.start);
        match open.get(place) {
            Some(&(start, _)) if start == pane.start => {
                self.aggregator.add(&mut open.change(place).1, tuple)
            }
            _ => {
                // A key's next pane mostly starts before its first has closed.
                open.make_room(2);
                open.insert(place, pane.start, self.aggregator.start(tuple));
            }
        }
        pane
    }

    /// All that share a window have met in it, so one mark does for all.
    fn mark_shown(&self, open: &mut Series<A::Partial>, shown: &Shown) {
        for place in (0..open.len()).take_while(|_| A::JOINS) {
            let (start, end) = (open[place].0, open[place].0.plus(1));
            if shown.covers(Span { start, end })
                && let Some(marked) = self.aggregator.marked(&open[place].1, Time::MIN)
            {
                open.change(place).1 = marked;
            }
        }
    }

    #[inline(always)]
    fn close(
        &self,
        open: &mut Series<A::Partial>,
        folds: &mut Self::Folds,
        end: Time,
        memo: &mut Span,
    ) -> (Option<Closed<A::Out>>, Option<Time>) {
        let window = self.grid.window_after(end.plus(-1), memo);
        let partial = match open.first_time() {
            Some(first) if first >= end => None,
            Some(_) if self.grid.overlaps() => {
                Some(folds.change(|folds| self.merged(open, folds, end)))
            }
            _ => open.pop_first().map(|(_, partial)| Ok(partial)),
        };
        let finish = |partial| catch_panics(|| Ok(self.aggregator.finish(partial)));
        let result = partial.map(|partial| (window, partial.and_then(finish)));

        let next_start = self.grid.start_after(window);
        while open.first_time().is_some_and(|first| first < next_start) {
            self.drop_first(open, folds);
        }
        let next = open
            .first_time()
            .map(|first| self.grid.window_after(first.max(end), memo).end);
        (result, next)
    }

    #[inline(always)]
    fn lingers_until(&self, window: Span) -> Option<Time> {
        self.grid.next_tumbling_end(window)
    }
}
