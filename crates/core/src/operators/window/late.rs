//! What becomes of a tuple whose time is of no use.

use std::ops::Deref;

use crate::{Failure, Output, Stream, StreamId, Time, Tuple};

const LATE: &str = "late";

/// The results of an operator in event time, to which it dereferences, and its late tuples.
pub struct WithLate<'t, U, T> {
    results: Stream<'t, U>,
    late: Stream<'t, T>,
}

impl<'t, U, T> WithLate<'t, U, T> {
    pub(crate) fn new(results: Stream<'t, U>) -> Self {
        Self {
            results,
            late: results.stream(StreamId::new(LATE)),
        }
    }

    /// The same late tuples, with the results of a further step.
    pub(crate) fn then<V>(
        self,
        step: impl FnOnce(Stream<'t, U>) -> Stream<'t, V>,
    ) -> WithLate<'t, V, T> {
        WithLate {
            results: step(self.results),
            late: self.late,
        }
    }

    /// The tuples that came too late, unchanged. If nothing reads this, they are dead letters.
    pub fn late(&self) -> Stream<'t, T> {
        self.late
    }

    /// Sets the number of tasks that share the keys.
    #[must_use]
    pub fn parallelism(self, tasks: usize) -> Self {
        self.results.parallelism(tasks);
        self.late.parallelism(tasks);
        self
    }
}

impl<'t, U, T> Deref for WithLate<'t, U, T> {
    type Target = Stream<'t, U>;

    fn deref(&self) -> &Self::Target {
        &self.results
    }
}

/// Rejects a tuple whose time cannot be right.
#[inline(always)]
pub(crate) fn admit<U: Tuple>(time: Time, out: &Output<U>) -> Result<Time, Failure> {
    match time.is_in_calendar() && !out.is_input_tracked() {
        true => Ok(time),
        false => examine(time, out),
    }
}

#[inline(never)]
fn examine<U>(time: Time, out: &Output<U>) -> Result<Time, Failure> {
    if !time.is_in_calendar() {
        return Err(Failure::reject(format_args!(
            "its time, {time}, is outside the years -9999 to 9999; times are milliseconds since 1970"
        )));
    }
    // A tuple tree that is kept that long would hold up its spout's commits.
    match out.read_clocks().is_far_ahead(time) {
        true => Err(Failure::reject(format_args!(
            "its time, {time}, is more than a day ahead, and its tuple tree cannot wait for that"
        ))),
        false => Ok(time),
    }
}

pub(super) fn is_late_read<U>(out: &Output<U>) -> bool {
    out.run.graph.is_read(out.task_id().component, LATE)
}

/// Sends a tuple down the late stream, or rejects it if nothing reads that.
#[cold]
pub(crate) fn refuse_late<T: Tuple, U: Tuple>(
    tuple: &T,
    time: Time,
    watermark: Time,
    out: &mut Output<U>,
) -> Result<(), Failure> {
    out.metrics().count(LATE, 1);
    if is_late_read(out) {
        out.emit_to(StreamId::new(LATE), tuple.clone());
        return Ok(());
    }
    Err(Failure::reject(match time < watermark {
        true => format!("it is late: its time is {time}, and the watermark is at {watermark}"),
        false => format!(
            "it is late: its time is {time}, and the end of an earlier input has closed what \
             it belongs to"
        ),
    }))
}
