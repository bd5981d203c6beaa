//! The bolt of every incremental window by time.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::builder::Stamp;
use super::layout::{Closed, Layout, Place};
use super::shown::Shown;
use super::{Span, Windowed, admit, refuse_late};
use crate::state::{Alarms, Headed, Series};
use crate::{Bolt, Failure, Key, Output, State, Task, Time, Timeline, Tuple};

pub(super) struct WindowBolt<T, K, U, L, S, E> {
    pub layout: L,
    pub stamp: S,
    pub emit: E,
    /// See `Windowing::revise`.
    pub revises: Option<bool>,
    pub types: PhantomData<fn(T, K, U)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Head<F: Default> {
    shown: Shown,
    #[serde(skip)]
    folds: F,
    /// Whether the key has had two windows open. To remove and add it for each would cost more than
    /// all its tuples.
    #[serde(skip)]
    recurs: bool,
}

/// The window that the task has worked out last.
#[derive(Default)]
pub(super) struct Memo(Span);

impl State for Memo {
    type Key = ();
}

impl<T: Tuple, K: Key, U: Tuple, L: Layout<T>, S: Stamp<T>, E> WindowBolt<T, K, U, L, S, E>
where
    E: Fn(Windowed<K, L::Out>, &mut Output<U>) + Send + Sync + 'static,
{
    #[inline(always)]
    fn emit(&self, key: &K, (window, value): Closed<L::Out>, out: &mut Output<U>) {
        let emit = |out: &mut _| {
            let result = Windowed {
                key: key.clone(),
                start: window.start,
                end: window.end,
                value: value?,
            };
            (self.emit)(result, out);
            Ok(())
        };
        out.complete("a window", || window.letter(key), emit);
    }

    /// State further on would take a window's second result for more, not for its replacement.
    fn revises(&self, out: &Output<U>) -> bool {
        self.revises
            .unwrap_or_else(|| !out.component().outlook.stored_state)
    }
}

impl<T: Tuple, K: Key, U: Tuple, L: Layout<T>, S: Stamp<T>, E> Bolt for WindowBolt<T, K, U, L, S, E>
where
    E: Fn(Windowed<K, L::Out>, &mut Output<U>) + Send + Sync + 'static,
{
    type In = T;
    type Out = U;
    type State = (Timeline<K, Headed<Head<L::Folds>, Series<L::Item>>>, Memo);

    #[inline(always)]
    fn execute(&self, tuple: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        let Task {
            state: (keys, Memo(memo)),
            out,
        } = task;
        let watermark = keys.watermark();
        let time = admit(self.stamp.time(tuple, watermark), out)?;
        let known = keys.get();
        let is_shown = |span| known.is_some_and(|open| open.head.shown.touches(span));
        let (span, due) =
            match self
                .layout
                .place(time, watermark, known.map(|open| &open.body), memo)
            {
                Place::In(span, due) if !is_shown(span) || self.revises(out) => (span, due),
                Place::Nowhere => return Ok(()),
                _ => return refuse_late(tuple, time, watermark, out),
            };
        let open = keys.value();
        open.head
            .shown
            .cut(self.layout.add(&mut open.body, span, tuple));
        keys.wake_at(due);
        out.keep(keys.key(), time);
        Ok(())
    }

    #[inline(always)]
    fn alarm(&self, end: Time, task: &mut Task<Self>) -> Result<(), Failure> {
        let Task {
            state: (keys, Memo(memo)),
            out,
        } = task;
        let Headed { head, body } = keys.value();
        let (result, next) = self.layout.close(body, &mut head.folds, end, memo);
        let needed = body.first_time().unwrap_or(Time::MAX);
        head.recurs |= next.is_some();
        let closed = result.as_ref().filter(|_| head.recurs);
        let next = next.or_else(|| self.layout.lingers_until(closed?.0));
        head.shown.cut(Span {
            start: Time::MIN,
            end: result
                .as_ref()
                .map_or(Time::MIN, |(window, _)| window.start),
        });
        if let Some(result) = result.filter(|(window, _)| !head.shown.covers(*window)) {
            self.emit(keys.key(), result, out);
        }
        out.let_go(keys.key(), needed);
        match next {
            Some(next) => keys.wake_at(next),
            None => drop(keys.remove()),
        }
        Ok(())
    }

    /// Emits the windows that are open. If a later run may get more of their tuples, they also
    /// stay.
    fn end(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let Task {
            state: (keys, Memo(memo)),
            out,
        } = task;
        let (mut next, stays) = (keys.alarm(), !S::BY_CLOCK && out.keeps_state());
        let open = if stays {
            keys.get().cloned()
        } else {
            keys.remove()
        };
        let Headed { mut head, mut body } = open.expect("the key has a value");
        let (mut shown, mut is_news) = (Shown::default(), false);
        while let Some(end) = next {
            let result;
            (result, next) = self.layout.close(&mut body, &mut head.folds, end, memo);
            let Some(result) = result else { continue };
            if stays {
                shown.push(result.0);
            }
            if !head.shown.covers(result.0) {
                self.emit(keys.key(), result, out);
                is_news = true;
            }
        }
        if stays && is_news {
            keys.value().head.shown = shown;
        }
        Ok(())
    }
}
