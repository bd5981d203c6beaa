//! Puts windows by time on a stream.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::bolt::WindowBolt;
use super::layout::Layout;
use super::panes::Panes;
use super::sessions::Sessions;
use super::spec::Cut;
use super::{Windows, WithLate};
use crate::aggregate::{Aggregator, Buffered, count};
use crate::topology::Timing;
use crate::{Grouped, Key, Output, Stream, Time, Tuple};

/// The result of one key's window.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Windowed<K, V> {
    /// The key; `()` for a window over all.
    pub key: K,
    /// The window's first millisecond.
    pub start: Time,
    /// The first millisecond after it.
    pub end: Time,
    /// What has been made of its tuples.
    pub value: V,
}

impl<K, V> Windowed<K, V> {
    /// The window's last millisecond. For a further window this is its time: it is never late.
    pub fn time(&self) -> Time {
        self.end.plus(-1)
    }
}

/// Gives a tuple its time.
pub trait Stamp<T>: Send + Sync + 'static {
    #[doc(hidden)]
    const BY_CLOCK: bool;

    /// The watermark of a bolt that goes by the clock is the date.
    #[doc(hidden)]
    fn time(&self, tuple: &T, watermark: Time) -> Time;
}

impl<T, W: Into<Time>, F: Fn(&T) -> W + Send + Sync + 'static> Stamp<T> for F {
    const BY_CLOCK: bool = false;

    #[inline(always)]
    fn time(&self, tuple: &T, _: Time) -> Time {
        self(tuple).into()
    }
}

pub struct Arrival;

impl<T> Stamp<T> for Arrival {
    const BY_CLOCK: bool = true;

    #[inline(always)]
    fn time(&self, _: &T, date: Time) -> Time {
        date
    }
}

pub(super) fn timing<T, S: Stamp<T>>() -> Timing {
    if S::BY_CLOCK {
        Timing::Arrival
    } else {
        Timing::Event
    }
}

/// Says what a window's bolt goes by, and what its state means or why it can have none.
pub(super) fn define<T>(
    stream: Stream<'_, T>,
    timing: Timing,
    definition: Result<String, String>,
) -> Stream<'_, T> {
    let by = if timing == Timing::Event {
        "in event time"
    } else {
        "by arrival"
    };
    stream.configure(|component| {
        component.timing = Some(timing);
        match definition {
            Ok(definition) => component.definition = Some(format!("{definition} {by}")),
            Err(flaw) => component.flaw = Some(flaw),
        }
    });
    stream
}

/// A keyed stream in windows by time, to be aggregated. A window without tuples gives nothing.
#[must_use = "aggregate it"]
pub struct Windowing<'t, T, K, S> {
    input: Grouped<'t, T, K>,
    windows: Windows,
    stamp: S,
    revises: Option<bool>,
}

impl<'t, T: Tuple, K: Key> Grouped<'t, T, K> {
    /// Windows in event time. Each closes when the watermark has reached its end. The sources need
    /// an [`event_time`](crate::SpoutHandle::event_time).
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use rainband::testing::{Feed, TestRun};
    /// use rainband::{Time, Topology, Windows};
    ///
    /// let (t, second) = (Topology::new(), Duration::from_secs(1));
    /// let counts = t
    ///     .spout("clicks", Feed::of([('a', 100), ('a', 1200), ('a', 900)]).spout())
    ///     .event_time(|click| click.1, second)
    ///     .key_by(|click| &click.0)
    ///     .window(Windows::tumbling(second), |click| click.1)
    ///     .count("per-second")
    ///     .map("brief", |window| (window.start, window.value))
    ///     .collect("counts");
    /// TestRun::start(t)?.finish()?;
    /// assert_eq!(counts.take(), [(Time(0), 2), (Time(1000), 1)]);
    /// # Ok::<(), rainband::Error>(())
    /// ```
    pub fn window<W: Into<Time>, F>(self, windows: Windows, time: F) -> Windowing<'t, T, K, F>
    where
        F: Fn(&T) -> W + Send + Sync + 'static,
    {
        Windowing {
            input: self,
            windows,
            stamp: time,
            revises: None,
        }
    }

    /// Windows in processing time: by the clock, as each tuple arrives.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use rainband::Windows;
    /// use rainband::testing::BoltTest;
    ///
    /// let minute = Duration::from_secs(60);
    /// let mut test = BoltTest::with(|clicks| {
    ///     *clicks.over_all().clock_window(Windows::tumbling(minute)).count("per-minute")
    /// });
    /// test.send('a');
    /// test.advance(minute);
    /// assert_eq!(test.emitted()[0].value, 1);
    /// ```
    pub fn clock_window(self, windows: Windows) -> Windowing<'t, T, K, Arrival> {
        Windowing {
            input: self,
            windows,
            stamp: Arrival,
            revises: None,
        }
    }
}

impl<'t, T: Tuple, K: Key, S: Stamp<T>> Windowing<'t, T, K, S> {
    /// As [`Stream::revise`]. In event time, a run that would fail for lack of this choice goes on
    /// if the late tuples are read. And before a sink with a key, a tuple that would move a
    /// session's start is late by default.
    pub fn revise(self, revises: bool) -> Self {
        Self {
            revises: Some(revises),
            ..self
        }
    }

    /// Emits the number of tuples in each window.
    pub fn count(self, name: &str) -> WithLate<'t, Windowed<K, u64>, T> {
        self.aggregate(name, count())
    }

    /// Emits the aggregate of each window.
    pub fn aggregate<A: Aggregator<T>>(
        self,
        name: &str,
        aggregator: A,
    ) -> WithLate<'t, Windowed<K, A::Out>, T> {
        self.process(name, aggregator, |result, out| out.emit(result))
    }

    /// Gives the aggregate of each window to a function, which can emit any number of tuples.
    pub fn process<A: Aggregator<T>, U: Tuple>(
        self,
        name: &str,
        aggregator: A,
        emit: impl Fn(Windowed<K, A::Out>, &mut Output<U>) + Send + Sync + 'static,
    ) -> WithLate<'t, U, T> {
        let definition = self
            .windows
            .0
            .as_ref()
            .map(Cut::definition)
            .map_err(String::clone);
        let revises = self.revises;
        // What stands in for wrong windows never runs.
        let results = match self.windows.0.clone().unwrap_or(Cut::Sessions(1)) {
            Cut::Grid(grid) if A::COMBINES || !grid.overlaps() => {
                self.add(name, Panes { grid, aggregator }, emit)
            }
            Cut::Grid(grid) => self.add(
                name,
                Panes {
                    grid,
                    aggregator: Buffered(aggregator),
                },
                emit,
            ),
            Cut::Sessions(gap) if A::COMBINES => self.add(name, Sessions { gap, aggregator }, emit),
            Cut::Sessions(gap) => self.add(
                name,
                Sessions {
                    gap,
                    aggregator: Buffered(aggregator),
                },
                emit,
            ),
        };
        results.configure(|it| (it.is_aggregate, it.revises) = (!A::JOINS, revises));
        WithLate::new(define(results, timing::<T, S>(), definition))
    }

    fn add<L: Layout<T>, U: Tuple>(
        self,
        name: &str,
        layout: L,
        emit: impl Fn(Windowed<K, L::Out>, &mut Output<U>) + Send + Sync + 'static,
    ) -> Stream<'t, U> {
        let Self { input, stamp, .. } = self;
        input.then(
            name,
            WindowBolt {
                layout,
                stamp,
                emit,
                types: PhantomData,
            },
        )
    }
}
