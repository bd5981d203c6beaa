use std::collections::BTreeMap;
use std::sync::Arc;

use super::channel::Received;
use super::{Batch, Channel};
use crate::clock::Nanos;
use crate::time::{Flow, Progress};
use crate::topology::TaskId;
use crate::tuple::Tuple;
use crate::txn::Marker;

/// A task's incoming channels, which it reads in turn.
pub(crate) struct Inbox<T> {
    /// Those that have not ended.
    channels: Vec<(TaskId, Arc<Channel<T>>)>,
    /// Those that have delivered the current marker. They are left unread until all have.
    aligned: Vec<(TaskId, Arc<Channel<T>>)>,
    /// The channel that was read last.
    current: usize,
    /// What each sender has reported, and all of that together.
    reports: BTreeMap<TaskId, Progress>,
    progress: Progress,
}

pub(crate) enum Arrival<T> {
    /// With its sender. It must go to `finish` before another is taken.
    Batch(TaskId, Batch<T>),
    /// From every channel.
    Marker(Marker),
    /// Of all the channels together.
    Progress(Progress),
    Nothing,
    End,
}

impl<T: Tuple> Inbox<T> {
    pub(crate) fn new(channels: Vec<(TaskId, Arc<Channel<T>>)>) -> Self {
        Self {
            reports: channels
                .iter()
                .map(|&(sender, _)| (sender, Progress::START))
                .collect(),
            progress: Progress::START,
            channels,
            aligned: Vec::new(),
            current: 0,
        }
    }

    pub(crate) fn next(&mut self) -> Arrival<T> {
        let mut untried = self.channels.len();
        while untried > 0 {
            self.current = (self.current + 1) % self.channels.len();
            let (sender, channel) = &self.channels[self.current];
            match channel.receive() {
                Received::Batch(batch) => return Arrival::Batch(*sender, batch),
                Received::Nothing => untried -= 1,
                Received::Progress(report) => {
                    self.reports.insert(*sender, report);
                    let all = Progress::of_all(self.reports.values().copied());
                    // An end that is told again has come after a replay.
                    if std::mem::replace(&mut self.progress, all) != all || all.flow == Flow::Ended
                    {
                        return Arrival::Progress(all);
                    }
                    untried = self.channels.len();
                }
                Received::Marker(marker) => {
                    self.aligned.push(self.channels.swap_remove(self.current));
                    untried = self.channels.len();
                    if untried == 0 {
                        std::mem::swap(&mut self.channels, &mut self.aligned);
                        return Arrival::Marker(marker);
                    }
                }
                Received::End => {
                    self.channels.swap_remove(self.current);
                    untried = self.channels.len();
                }
            }
        }
        if self.channels.is_empty() {
            Arrival::End
        } else {
            Arrival::Nothing
        }
    }

    pub(crate) fn finish(&mut self, batch: Batch<T>, now: Nanos) {
        self.channels[self.current].1.finish(batch, now);
    }
}
