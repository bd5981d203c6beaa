//! Tells the windows after a spout how far its task has got.

use std::iter::once;

use crate::clock::{NEVER, Nanos};
use crate::runtime::Context;
use crate::time::{Flow, Progress, Watermarks};

/// What is still to reach the windows, of all that the spout has emitted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Backlog {
    None,
    /// Tuples that are ahead of any progress, unless they fail.
    Queued,
    /// Tuples that have failed, and wait to be replayed.
    Replays,
}

pub(super) struct Herald<T> {
    /// For a spout with event time, as one partition. A source keeps its own.
    watermarks: Option<Watermarks<T>>,
    of_source: Progress,
    /// Set while the spout is done, or stopped.
    pub is_ending: bool,
    sent: Progress,
}

impl<T: 'static> Herald<T> {
    pub(super) fn new(context: &Context) -> Self {
        Self {
            watermarks: match context.component().resumes {
                true => None,
                false => context.watermarks(once(false)),
            },
            of_source: Progress::START,
            is_ending: false,
            sent: Progress::START,
        }
    }

    pub(super) fn follow(&mut self, source: Progress) {
        self.of_source = source;
    }

    pub(super) fn observe(&mut self, tuples: &[T], context: &Context) {
        if !tuples.is_empty() {
            // Whatever is emitted after the end needs another.
            self.sent.flow = self.sent.flow.min(Flow::Idle);
            if let Some(watermarks) = &mut self.watermarks {
                context.observe(watermarks, 0, tuples);
            }
        }
    }

    /// The spout has emitted nothing new. That counts only if it could have.
    pub(super) fn note_silence(&mut self, has_room: bool, context: &Context, now: Nanos) {
        let Some(watermarks) = &mut self.watermarks else {
            return;
        };
        match has_room && context.run.is_active() && context.metrics().lock().trouble.is_none() {
            true => watermarks.note_quiet(0, now),
            false => watermarks.note_unasked(0),
        }
    }

    pub(super) fn next_look(&self, now: Nanos) -> Nanos {
        self.watermarks
            .as_ref()
            .map_or(NEVER, |marks| marks.next_look(now))
    }

    /// For after the task's batches have been sent.
    pub(super) fn send(&mut self, backlog: Backlog, context: &Context, now: Nanos) {
        if !context.component().outlook.windows {
            return;
        }
        let own = self.watermarks.as_ref().map(|marks| marks.progress(now));
        let progress = own.unwrap_or(self.of_source);
        let progress = match (self.is_ending || progress.flow == Flow::Ended, backlog) {
            (true, Backlog::None) if !context.run.has_failed() => progress.with(Flow::Ended),
            (true, _) if own.is_some() && backlog == Backlog::Queued => progress,
            // A source's last watermark may leap over all of its input.
            (true, _) | (_, Backlog::Replays) => return,
            (false, _) => progress,
        };
        if std::mem::replace(&mut self.sent, progress) != progress {
            context.send_progress(progress);
        }
    }
}
