//! A bolt's task in time: it rings its alarms, and passes the progress of its input on.
//!
//! Progress must not overtake what the inputs before it give rise to. So it waits for the alarms
//! that it makes due, and for the flush of a bolt that may have buffered something.

use std::ops::ControlFlow::Continue;

use super::{BoltWorker, Hook, Step};
use crate::clock::{MILLISECOND, Moment, Nanos};
use crate::runtime::bolt::{Bolt, Task};
use crate::state::{Alarms, Due, State, parts_of};
use crate::time::{Flow, Progress, Time};
use crate::topology::{Failure, Timing};
use crate::tuple::key_hash;

/// Without transactions, a bolt is flushed at most this often for the sake of time.
const FLUSH_EVERY: Nanos = 100 * MILLISECOND;
/// A component with this much state has its sources look ahead for a watermark, if it has none.
const CROWDED_BYTES: usize = 64 << 20;
/// Its state is weighed after this many inputs and a quarter more than before, by so many keys.
const WEIGH_EVERY: usize = 1024;
const WEIGHED_KEYS: usize = 64;

pub(super) struct Timekeeping {
    /// Of the input, and whether that is still to be passed on.
    heard: Progress,
    is_news: bool,
    /// To be sent at the end of the turn.
    ready: Option<Progress>,
    /// Whether the bolt may have buffered something since it was last flushed.
    pub has_buffered: bool,
    /// Set from such a flush until the bolt has no work under way.
    pub is_draining: bool,
    next_flush: Nanos,
    ending: Ending,
    inputs: usize,
    next_weighing: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    /// There has been input, and no end since.
    Open,
    Due,
    UnderWay,
    Done,
}

impl Timekeeping {
    pub(super) const START: Self = Self {
        heard: Progress::START,
        is_news: false,
        ready: None,
        has_buffered: false,
        is_draining: false,
        next_flush: 0,
        ending: Ending::Open,
        inputs: 0,
        next_weighing: WEIGH_EVERY,
    };

    pub(super) fn note_input(&mut self, may_buffer: bool) {
        self.has_buffered |= may_buffer;
        self.ending = Ending::Open;
    }

    /// Also for when the task closes, as other bolts' `close` may have emitted after the end.
    pub(super) fn review_end(&mut self) {
        if self.heard.flow == Flow::Ended && self.ending == Ending::Open {
            self.ending = Ending::Due;
        }
    }
}

impl<B: Bolt> BoltWorker<B> {
    pub(super) fn hear(&mut self, progress: Progress) {
        (self.time.heard, self.time.is_news) = (progress, true);
        let context = &self.task.out.context;
        // The last marker is then about to come, after all that other bolts' `close` emits.
        let ends_at_marker = progress.flow == Flow::Ended
            && context.generation.is_transactional()
            && (context.run.graph).is_last_to_end(context.task_id().component);
        if !ends_at_marker {
            self.time.review_end();
        }
    }

    /// For a task with an empty stage. Returns whether it did something.
    #[inline]
    pub(super) fn keep_time(&mut self, moment: &mut Moment) -> Step<bool> {
        let next_try = self.task.out.review_custody(moment.now);
        self.next_date = self.next_date.min(next_try);
        if !self.task.out.outputs.stage.is_empty() || B::State::TIMED && self.ring(moment)? {
            return Continue(true);
        }
        let (time, context) = (&mut self.time, &self.task.out.context);
        if !time.has_buffered {
            self.settle_progress();
        } else if !context.generation.is_transactional()
            && !time.is_draining
            && (time.is_news && context.component().outlook.windows
                || context.component().timing == Some(Timing::Batch))
        {
            if moment.now >= time.next_flush || time.heard.flow == Flow::Ended {
                time.next_flush = moment.now + FLUSH_EVERY;
                (time.is_draining, self.flush_due) = (true, true);
            } else {
                self.next_date = self.next_date.min(time.next_flush);
            }
        }
        Continue(false)
    }

    /// For a timed bolt that has executed so many more inputs.
    pub(super) fn review_size(&mut self, inputs: usize) {
        let (time, Task { state, out }) = (&mut self.time, &mut self.task);
        time.inputs = time.inputs.saturating_add(inputs);
        if time.inputs < time.next_weighing || time.heard.watermark > Time::MIN {
            return;
        }
        time.next_weighing = time.inputs.saturating_add(time.inputs / 4 + WEIGH_EVERY);
        let parts = parts_of(state);
        let bytes: usize = parts.iter().map(|part| part.weigh(WEIGHED_KEYS)).sum();
        if bytes > CROWDED_BYTES / out.parallelism() {
            out.generation.note_crowded();
        }
    }

    /// All that came before the latest progress has been dealt with, and has left the stage.
    pub(super) fn settle_progress(&mut self) {
        if self.time.is_news && !self.task.out.has_failed_results() {
            let Progress { watermark, flow } = self.time.heard;
            let watermark = watermark - self.task.component().delay;
            (self.time.ready, self.time.is_news) = (Some(Progress { watermark, flow }), false);
        }
    }

    /// For after the task's batches have been sent.
    pub(super) fn pass_progress_on(&mut self) {
        if let Some(progress) = self.time.ready.take() {
            self.task.send_progress(progress);
        }
    }

    /// Makes a run of the calls that are due, if any is.
    fn ring(&mut self, moment: &mut Moment) -> Step<bool> {
        let date = (self.task.component().timing == Some(Timing::Arrival))
            .then(|| Time::from(self.task.now()));
        let alarms = self.task.state.alarms().expect("it is timed");
        alarms.advance(date.unwrap_or(self.time.heard.watermark));

        if alarms.first() > alarms.watermark() {
            if let Some(date) = date {
                let wait = alarms.first().0.saturating_sub(date.0) as Nanos;
                self.next_date = self
                    .next_date
                    .min(moment.now.saturating_add(wait.saturating_mul(MILLISECOND)));
            }
            self.time.ending = match self.time.ending {
                Ending::Due => {
                    alarms.begin_end();
                    Ending::UnderWay
                }
                Ending::UnderWay => {
                    self.task.out.let_all_go();
                    Ending::Done
                }
                Ending::Open | Ending::Done => return Continue(false),
            };
        } else if let Some(hook) = due_hook(&mut self.task) {
            self.call(hook, moment)?;
            self.time.has_buffered |= B::State::HAS_TRANSIENT;
        }
        self.task.state.deselect();
        Continue(true)
    }
}

/// Selects the next key that is due, and names its call.
pub(super) fn due_hook<B: Bolt>(task: &mut Task<B>) -> Option<Hook> {
    let alarms = task.state.alarms()?;
    let due = alarms.select_due()?;
    Some(Hook::Alarm(due, key_hash(alarms.due_key())))
}

/// Makes up to `calls` of those that are due. On an error or a panic, its key is still the next.
#[inline(never)]
pub(super) fn run_alarms<B: Bolt>(
    bolt: &B,
    task: &mut Task<B>,
    calls: usize,
) -> Result<(), Failure> {
    for _ in 0..calls {
        let Some(due) = task.state.alarms().and_then(Alarms::select_due) else {
            break;
        };
        task.out.begin();
        task.state.begin_call();
        match due {
            Due::Alarm(time) => bolt.alarm(time, task)?,
            Due::End => bolt.end(task)?,
        }
        task.out.succeed(false);
        task.state.alarms().into_iter().for_each(Alarms::pass);
        if task.out.outputs.stage.is_full() {
            break;
        }
    }
    Ok(())
}
