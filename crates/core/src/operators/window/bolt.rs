//! The bolt of every incremental window by time.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::builder::Stamp;
use super::layout::{Closed, Layout, Place};
use super::revision::revises;
use super::shown::Shown;
use super::{Span, Windowed, admit, copy_parts, refuse_late};
use crate::state::{Alarms, Headed, Series};
use crate::{Bolt, Failure, Key, Output, State, Task, Time, Timeline, Tuple};

pub(super) struct WindowBolt<T, K, U, L, S, E> {
    pub layout: L,
    pub stamp: S,
    pub emit: E,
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

type Open<F, P> = Headed<Head<F>, Series<P>>;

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
    fn emit(
        &self,
        key: &K,
        (window, value): Closed<L::Out>,
        parts: Option<Vec<(Time, L::Item)>>,
        out: &mut Output<U>,
    ) {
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
        out.complete_window(|| window.letter(key, &parts), emit);
    }

    /// Whether a tuple in `span` may change a window that has been emitted.
    #[cold]
    fn revises(
        &self,
        span: Span,
        open: &Open<L::Folds, L::Item>,
        out: &Output<U>,
    ) -> Result<bool, Failure> {
        let is_shown = |start: Time| {
            open.head.shown.touches(Span {
                start,
                end: start.plus(1),
            })
        };
        // The row under the old start would stay beside the new one.
        let leaves_row = out.component().revises.is_none()
            && out.component().outlook.keyed_rows
            && (self.layout.displaced_start(&open.body, span)).is_some_and(is_shown);
        Ok(revises((!S::BY_CLOCK).then_some(span.start), out)? && !leaves_row)
    }

    /// Emits the current key's windows ahead of their time, unless that has been done.
    fn emit_open(
        &self,
        keys: &mut Timeline<K, Open<L::Folds, L::Item>>,
        memo: &mut Span,
        stays: bool,
        out: &mut Output<U>,
    ) {
        let mut next = keys.alarm();
        let open = if stays {
            keys.get().cloned()
        } else {
            keys.remove()
        };
        let Headed { mut head, mut body } = open.expect("the key has a value");
        let (mut shown, mut is_news) = (Shown::default(), false);
        while let Some(end) = next {
            let parts = copy_parts(&body, end, out);
            let result;
            (result, next) = self.layout.close(&mut body, &mut head.folds, end, memo);
            let Some(result) = result else { continue };
            if stays {
                shown.push(result.0);
            }
            if !head.shown.covers(result.0) {
                self.emit(keys.key(), result, parts, out);
                is_news = true;
            }
        }
        if stays && is_news {
            keys.value().head.shown = shown;
        }
    }
}

impl<T: Tuple, K: Key, U: Tuple, L: Layout<T>, S: Stamp<T>, E> Bolt for WindowBolt<T, K, U, L, S, E>
where
    E: Fn(Windowed<K, L::Out>, &mut Output<U>) + Send + Sync + 'static,
{
    type In = T;
    type Out = U;
    type State = (Timeline<K, Open<L::Folds, L::Item>>, Memo);

    #[inline(always)]
    fn execute(&self, tuple: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        let Task {
            state: (keys, Memo(memo)),
            out,
        } = task;
        let watermark = keys.watermark();
        let time = admit(self.stamp.time(tuple, watermark), out)?;
        let known = keys.get();
        let admits = |span| match known {
            Some(open) if open.head.shown.touches(span) => self.revises(span, open, out),
            _ => Ok(true),
        };
        let (span, due) =
            match self
                .layout
                .place(time, watermark, known.map(|open| &open.body), memo)
            {
                Place::In(span, due) if admits(span)? => (span, due),
                Place::In(span, due) if S::BY_CLOCK => {
                    self.emit_open(keys, memo, false, out);
                    (span, due)
                }
                Place::Nowhere => return Ok(()),
                _ => return refuse_late(tuple, time, watermark, out),
            };
        let open = keys.value();
        if open.head.shown.touches(span) {
            self.layout.mark_shown(&mut open.body, &open.head.shown);
        }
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
        let parts = copy_parts(body, end, out);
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
            self.emit(keys.key(), result, parts, out);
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
        self.emit_open(keys, memo, out.keeps_state(), out);
        Ok(())
    }
}
