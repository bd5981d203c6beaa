//! Windows by count: panes, with each tuple's number in place of its time.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Span;
use super::builder::define;
use super::grid::{Even, Grid};
use super::layout::{Layout, Place};
use super::panes::{Folds, Panes};
use super::revision::revises;
use super::shown::Shown;
use crate::aggregate::{Aggregator, Buffered};
use crate::runtime::to_json;
use crate::state::{Headed, Series};
use crate::topology::Timing;
use crate::{Bolt, Failure, Grouped, Key, Output, Stream, Task, Time, Timeline, Tuple};

/// A keyed stream in windows by count, to be aggregated.
#[must_use = "aggregate it"]
pub struct CountWindowing<'t, T, K> {
    input: Grouped<'t, T, K>,
    length: u32,
    slide: u32,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
struct Head<P> {
    /// The number of the key's next tuple. It is negated while the window that is being filled has
    /// been emitted as it is, at the end of an input.
    next: Time,
    #[serde(skip)]
    folds: Folds<P>,
}

type Open<P> = Headed<Head<P>, Series<P>>;

impl<P> Head<P> {
    #[inline(always)]
    fn is_shown(&self) -> bool {
        self.next.0 < 0
    }
}

impl<P> Default for Head<P> {
    fn default() -> Self {
        Self {
            next: Time(0),
            folds: Folds::default(),
        }
    }
}

struct CountWindow<T, K, U, A, E> {
    panes: Panes<A>,
    slide: i64,
    emit: E,
    types: PhantomData<fn(T, K, U)>,
}

impl<T: Tuple, K: Key, U: Tuple, A: Aggregator<T>, E> CountWindow<T, K, U, A, E>
where
    E: Fn(&K, A::Out, &mut Output<U>) + Send + Sync + 'static,
{
    /// Closes the current key's window, or that of a `copy` of its value. Returns whether any of
    /// its tuples is in a later one.
    fn close(
        &self,
        end: Time,
        copy: Option<&mut Open<A::Partial>>,
        Task { state, out }: &mut Task<Self>,
    ) -> bool {
        let Headed { head, body } = match copy {
            Some(copy) => copy,
            None => state.value(),
        };
        let parts = super::copy_parts(body, end, out);
        let (result, next) = self
            .panes
            .close(body, &mut head.folds, end, &mut Span::default());
        // A join's tuples meet anew in each window.
        for place in (0..body.len()).take_while(|_| A::JOINS) {
            if let Some(unmarked) = self.panes.aggregator.unmarked(&body[place].1) {
                body.change(place).1 = unmarked;
            }
        }
        let needed = body.first_time().unwrap_or(Time::MAX);
        if let Some((_, value)) = result {
            let emit = |out: &mut _| value.map(|value| (self.emit)(state.key(), value, out));
            let letter = || json!({ "key": to_json(state.key()), "parts": to_json(&parts) });
            out.complete_window(letter, emit);
        }
        out.let_go(state.key(), needed);
        next.is_some()
    }

    #[cold]
    fn reopen(Task { state, out }: &mut Task<Self>) -> Result<(), Failure> {
        if revises(None, out)? {
            let next = &mut state.value().head.next;
            next.0 = next.0.saturating_neg();
        } else {
            state.remove();
        }
        Ok(())
    }
}

impl<T: Tuple, K: Key, U: Tuple, A: Aggregator<T>, E> Bolt for CountWindow<T, K, U, A, E>
where
    E: Fn(&K, A::Out, &mut Output<U>) + Send + Sync + 'static,
{
    type In = T;
    type Out = U;
    type State = Timeline<K, Open<A::Partial>>;

    #[inline(always)]
    fn execute(&self, tuple: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        if task.state.get().is_some_and(|open| open.head.is_shown()) {
            Self::reopen(task)?;
        }
        let Headed { head, body } = task.state.value();
        let number = head.next;
        let place = self
            .panes
            .place(number, Time::MIN, None, &mut Span::default());
        if let Place::In(pane, _) = place {
            self.panes.add(body, pane, tuple);
        }
        head.next = number.plus(1);
        task.out.keep(task.state.key(), number);
        if matches!(place, Place::In(_, end) if end == number.plus(1))
            && !self.close(number.plus(1), None, task)
        {
            task.state.remove();
        }
        Ok(())
    }

    /// Emits a window that is not full. If a later run may fill it, it also stays.
    fn end(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let Headed { head, body } = task.state.get().expect("the key has a value");
        let next = head.next.0;
        let is_news = !head.is_shown() && next % self.slide != 0 && body.first_time().is_some();
        let end = Time(next - next % self.slide).plus(self.slide);
        if !task.out.keeps_state() {
            if is_news {
                self.close(end, None, task);
            }
            task.state.remove();
        } else if is_news {
            let mut copy = task.state.get().cloned();
            self.close(end, copy.as_mut(), task);
            let (open, mut shown) = (task.state.value(), Shown::default());
            let start = Time::MIN;
            shown.push(Span { start, end });
            Layout::<T>::mark_shown(&self.panes, &mut open.body, &shown);
            open.head.next = Time(-next);
        }
        Ok(())
    }
}

impl<'t, T: Tuple, K: Key> Grouped<'t, T, K> {
    /// After every `slide` tuples of a key, a window of its last `length`, or of all if there have
    /// been fewer. The end of input emits a window that is not full, which a later run may
    /// [revise](Stream::revise).
    ///
    /// ```
    /// use rainband::aggregate::collect;
    /// use rainband::testing::BoltTest;
    ///
    /// let mut test = BoltTest::with(|numbers| {
    ///     numbers.over_all().count_window(3, 2).aggregate("last", collect())
    /// });
    /// for n in 1..=4 {
    ///     test.send(n);
    /// }
    /// assert_eq!(test.emitted(), [((), vec![1, 2]), ((), vec![2, 3, 4])]);
    /// ```
    pub fn count_window(self, length: u32, slide: u32) -> CountWindowing<'t, T, K> {
        CountWindowing {
            input: self,
            length,
            slide,
        }
    }
}

impl<'t, T: Tuple, K: Key> CountWindowing<'t, T, K> {
    /// Emits the key and the aggregate of each window.
    pub fn aggregate<A: Aggregator<T>>(self, name: &str, aggregator: A) -> Stream<'t, (K, A::Out)> {
        self.process(name, aggregator, |key, value, out| {
            out.emit((key.clone(), value))
        })
    }

    /// Gives the key and the aggregate of each window to a function, which can emit any number of
    /// tuples.
    pub fn process<A: Aggregator<T>, U: Tuple>(
        self,
        name: &str,
        aggregator: A,
        emit: impl Fn(&K, A::Out, &mut Output<U>) + Send + Sync + 'static,
    ) -> Stream<'t, U> {
        match A::COMBINES || self.length <= self.slide {
            true => self.add(name, aggregator, emit),
            false => self.add(name, Buffered(aggregator), emit),
        }
    }

    fn add<A: Aggregator<T>, U: Tuple>(
        self,
        name: &str,
        aggregator: A,
        emit: impl Fn(&K, A::Out, &mut Output<U>) + Send + Sync + 'static,
    ) -> Stream<'t, U> {
        let slide = self.slide.max(1).into();
        let even = Even::new(self.length.into(), slide);
        let definition = match self.length.min(self.slide) {
            0 => Err("its windows' length and slide must be one or more tuples".into()),
            _ => Ok(even.definition("tuples")),
        };
        let panes = Panes {
            grid: Grid::Even(even),
            aggregator,
        };
        define(
            self.input.then(
                name,
                CountWindow {
                    panes,
                    slide,
                    emit,
                    types: PhantomData,
                },
            ),
            Timing::Arrival,
            definition,
        )
    }
}
