//! Windows as Storm's windowed bolts have them: the tuples themselves, with a length and a slide
//! that are each a count or a duration. The bolt gets each key's tuples in order of time.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::builder::{Arrival, Stamp, define, timing};
use super::revision::revises;
use super::spec::whole_millis;
use super::{Span, WithLate};
use crate::state::{Alarms, Headed};
use crate::time::span_millis;
use crate::{Bolt, Failure, Grouped, Key, List, Output, Stream, Task, Time, Timeline, Tuple};

/// A length or a slide. A number of tuples and a `Duration` convert to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// So many tuples.
    Tuples(usize),
    /// So much time.
    Time(Duration),
}

impl From<usize> for Extent {
    fn from(tuples: usize) -> Self {
        Self::Tuples(tuples)
    }
}

impl From<Duration> for Extent {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl Extent {
    fn definition(self, what: &str) -> Result<String, String> {
        match self {
            Self::Tuples(0) => Err(format!("its windows' {what} must be one or more tuples")),
            Self::Tuples(tuples) => Ok(format!("{tuples} tuples")),
            Self::Time(time) => whole_millis(what, time).map(|millis| format!("{millis} ms")),
        }
    }
}

/// One key's window, with each tuple's time.
#[derive(Debug)]
#[non_exhaustive]
pub struct WindowView<'a, K, T> {
    /// The key.
    pub key: &'a K,
    /// The window's first millisecond; for a length by count, the time of its first tuple.
    pub start: Time,
    /// The first millisecond after it; for a slide by count, after its last tuple.
    pub end: Time,
    /// All that are in it, the oldest first. It is empty when the last have just expired.
    pub tuples: &'a [(Time, T)],
    /// Those of them that were in no window before.
    pub new: &'a [(Time, T)],
    /// Those that were in the window before, and are not in this one.
    pub expired: &'a [(Time, T)],
}

struct Buffer<T, K, U, S, F> {
    length: Extent,
    slide: Extent,
    stamp: S,
    process: F,
    types: PhantomData<fn(T, K, U)>,
}

type Recent<T> = Headed<Head, List<(Time, T)>>;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "StoredHead", into = "StoredHead")]
struct Head {
    /// How many of the tuples were in no window yet.
    new: usize,
    /// The end of the next window by time.
    next: Option<Time>,
    /// Whether the end of an input has emitted the windows that are to come, as they now are.
    is_shown: bool,
}

/// The number has `is_shown` in one of its bits.
type StoredHead = (u64, Option<Time>);
const SHOWN: u64 = 1 << 52;

impl From<StoredHead> for Head {
    fn from((number, next): StoredHead) -> Self {
        Self {
            new: (number & !SHOWN) as usize,
            next,
            is_shown: number & SHOWN != 0,
        }
    }
}

impl From<Head> for StoredHead {
    fn from(head: Head) -> Self {
        let shown = if head.is_shown { SHOWN } else { 0 };
        (head.new as u64 | shown, head.next)
    }
}

impl<T: Tuple, K: Key, U: Tuple, S: Stamp<T>, F> Buffer<T, K, U, S, F>
where
    F: Fn(&WindowView<'_, K, T>, &mut Output<U>) + Send + Sync + 'static,
{
    fn close(&self, end: Time, Task { state, out }: &mut Task<Self>) {
        let Headed { head, body: all } = state.get().expect("it has tuples");
        let Head { new, is_shown, .. } = *head;
        // The end of input closes a window by count that lacks its last tuples.
        let lacking = match self.slide {
            Extent::Tuples(slide) => slide - new,
            Extent::Time(_) => 0,
        };
        let first = match self.length {
            Extent::Tuples(length) => all.len().saturating_sub(length.saturating_sub(lacking)),
            Extent::Time(length) => all.partition_point(|tuple| tuple.0 < end - length),
        };
        let (seen, tuples) = (all.len() - new, &all[first..]);
        let needed = tuples.first().map_or(Time::MAX, |tuple| tuple.0);
        let start = if let Extent::Time(length) = self.length {
            end - length
        } else {
            needed.min(end)
        };
        let (new, expired) = (&all[first.max(seen)..], &all[..first.min(seen)]);
        if !(is_shown || tuples.is_empty() && expired.is_empty()) {
            let view = WindowView {
                key: state.key(),
                start,
                end,
                tuples,
                new,
                expired,
            };
            let process = |out: &mut _| {
                (self.process)(&view, out);
                Ok(())
            };
            out.complete(
                "a window",
                || Span { start, end }.letter(view.key, &tuples),
                process,
            );
        }

        // Time alone changes only a window whose length is a time.
        let next = match (self.length, self.slide) {
            (Extent::Time(_), Extent::Time(slide)) => Some(end + slide),
            _ => None,
        };
        let Headed { head, body: all } = state.value();
        all.drain_front(first).for_each(drop);
        *head = Head {
            new: 0,
            next,
            is_shown: is_shown && next.is_some(),
        };
        if all.is_empty() {
            state.remove();
        }
        out.let_go(state.key(), needed);
    }

    /// Closes the windows by time that end by then, and sets the alarm for the next.
    fn close_through(&self, time: Time, task: &mut Task<Self>) {
        while let Some(end) = task.state.get().and_then(|recent| recent.head.next) {
            if end > time {
                return task.state.wake_at(end);
            }
            self.close(end, task);
        }
    }
}

impl<T: Tuple, K: Key, U: Tuple, S: Stamp<T>, F> Bolt for Buffer<T, K, U, S, F>
where
    F: Fn(&WindowView<'_, K, T>, &mut Output<U>) + Send + Sync + 'static,
{
    type In = T;
    type Out = U;
    type State = Timeline<K, Recent<T>>;

    fn execute(&self, tuple: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        let time = self.stamp.time(tuple, task.state.watermark());
        self.close_through(time, task);
        if task.state.get().is_some_and(|recent| recent.head.is_shown) && !revises(None, &task.out)?
        {
            task.state.forget();
        }
        let Headed { head, body: all } = task.state.value();
        all.push((time, tuple.clone()));
        (head.new, head.is_shown) = (head.new + 1, false);
        let is_full = self.slide == Extent::Tuples(head.new);
        if let Extent::Time(slide) = self.slide {
            let slide = span_millis(slide);
            let end = *(head.next).get_or_insert(time.plus(slide - time.0.rem_euclid(slide)));
            task.state.wake_at(end);
        }
        task.out.keep(task.state.key(), time);
        if is_full {
            self.close(time.plus(1), task);
        }
        Ok(())
    }

    fn alarm(&self, time: Time, task: &mut Task<Self>) -> Result<(), Failure> {
        self.close_through(time, task);
        Ok(())
    }

    /// Emits the windows that are to come. If a later run may add to them, their tuples also stay.
    fn end(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let Headed { head, body } = task.state.get().expect("the key has a value");
        let (head, stays) = (*head, task.out.keeps_state());
        if stays && (head.is_shown || head.new == 0 && head.next.is_none()) {
            return Ok(());
        }
        let kept = stays.then(|| body.to_vec());
        self.close_through(Time::MAX, task);
        let unseen = task.state.get().filter(|recent| recent.head.new > 0);
        if let Some(&(last, _)) = unseen.and_then(|recent| recent.body.last()) {
            self.close(last.plus(1), task);
        }
        task.state.forget();
        if let Some(tuples) = kept {
            let (is_shown, body) = (true, tuples.into());
            let head = Head { is_shown, ..head };
            *task.state.value() = Headed { head, body };
            if let Some(end) = head.next {
                task.state.wake_at(end);
            }
        }
        Ok(())
    }
}

impl<'t, T: Tuple, K: Key> Grouped<'t, T, K> {
    /// Storm's windowed bolt, in processing time: at every `slide`, `process` gets the key's tuples
    /// of the last `length`. It keeps every tuple, so prefer an aggregator where one will do.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use rainband::testing::BoltTest;
    ///
    /// // With each tuple, how many there have been in the last minute.
    /// let minute = Duration::from_secs(60);
    /// let mut test = BoltTest::with(|clicks| {
    ///     clicks.over_all().buffered_clock_window("recent", minute, 1, |view, out| {
    ///         out.emit(view.tuples.len());
    ///     })
    /// });
    /// test.send('a');
    /// test.send('b');
    /// test.advance(minute);
    /// test.send('c');
    /// assert_eq!(test.emitted(), [1, 2, 1]);
    /// ```
    pub fn buffered_clock_window<U: Tuple>(
        self,
        name: &str,
        length: impl Into<Extent>,
        slide: impl Into<Extent>,
        process: impl Fn(&WindowView<'_, K, T>, &mut Output<U>) + Send + Sync + 'static,
    ) -> Stream<'t, U> {
        self.buffer(name, length.into(), slide.into(), Arrival, process)
    }

    /// As [`buffered_clock_window`](Self::buffered_clock_window), in event time. The component
    /// `NAME.order` puts the tuples [in order](Self::in_time_order) first.
    pub fn buffered_window<W: Into<Time>, U: Tuple>(
        self,
        name: &str,
        length: impl Into<Extent>,
        slide: impl Into<Extent>,
        time: impl Fn(&T) -> W + Send + Sync + 'static,
        process: impl Fn(&WindowView<'_, K, T>, &mut Output<U>) + Send + Sync + 'static,
    ) -> WithLate<'t, U, T> {
        let (key, time) = (self.key_fn(), Arc::new(time));
        let for_order = time.clone();
        self.in_time_order(&format!("{name}.order"), move |tuple| for_order(tuple))
            .then(|sorted| {
                sorted.fields_by(key).buffer(
                    name,
                    length.into(),
                    slide.into(),
                    move |tuple: &T| time(tuple),
                    process,
                )
            })
    }

    fn buffer<U: Tuple, S: Stamp<T>>(
        self,
        name: &str,
        length: Extent,
        slide: Extent,
        stamp: S,
        process: impl Fn(&WindowView<'_, K, T>, &mut Output<U>) + Send + Sync + 'static,
    ) -> Stream<'t, U> {
        let definition = || {
            Ok(format!(
                "the last {}, every {}",
                length.definition("length")?,
                slide.definition("slide")?
            ))
        };
        define(
            self.then(
                name,
                Buffer {
                    length,
                    slide,
                    stamp,
                    process,
                    types: PhantomData,
                },
            ),
            timing::<T, S>(),
            definition(),
        )
    }
}
