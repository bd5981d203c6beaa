//! The course of each attempt at a transaction.

use std::collections::VecDeque;
use std::time::Duration;

use super::Trouble;
use crate::clock::Nanos;

/// Of those that are over: so many that went smoothly, and as many that did not.
const KEPT: usize = 25;

/// One attempt at a transaction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attempt {
    /// The transaction's id.
    pub id: u64,
    /// From 0.
    pub attempt: u32,
    /// How far it has got.
    pub step: AttemptStep,
    /// When its input was closed, since the start of the run.
    pub closed: Duration,
    /// When it came to its step.
    pub step_began: Duration,
    /// When it was committed or rolled back.
    pub ended: Option<Duration>,
    /// What its sources read, once it is processed.
    pub records: u64,
    /// How often its storing or its commit was tried again.
    pub retries: u32,
    /// Why it was rolled back, or last tried again.
    pub trouble: Option<Trouble>,
}

/// See [`Attempt::step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttemptStep {
    /// Its tuples and its marker go through the tasks.
    Processing,
    /// It is stored and decided.
    Storing,
    /// Its sinks commit.
    Applying,
    /// All is done.
    Committed,
    /// A task has failed it, or one before it.
    RolledBack,
}

#[derive(Default)]
pub(crate) struct Attempts {
    in_flight: VecDeque<Attempt>,
    smooth: VecDeque<Attempt>,
    troubled: VecDeque<Attempt>,
}

impl Attempts {
    pub(crate) fn close(&mut self, id: u64, attempt: u32, now: Nanos) {
        self.in_flight.push_back(Attempt {
            id,
            attempt,
            step: AttemptStep::Processing,
            closed: Duration::from_nanos(now),
            step_began: Duration::from_nanos(now),
            ended: None,
            records: 0,
            retries: 0,
            trouble: None,
        });
    }

    pub(crate) fn in_flight(&mut self, id: u64) -> Option<&mut Attempt> {
        self.in_flight.iter_mut().find(|attempt| attempt.id == id)
    }

    pub(crate) fn advance(
        &mut self,
        id: u64,
        step: AttemptStep,
        now: Nanos,
    ) -> Option<&mut Attempt> {
        let attempt = self.in_flight(id).filter(|attempt| attempt.step != step)?;
        (attempt.step, attempt.step_began) = (step, Duration::from_nanos(now));
        Some(attempt)
    }

    pub(crate) fn commit(&mut self, id: u64, now: Nanos) {
        while let Some(attempt) = self.in_flight.pop_front_if(|attempt| attempt.id <= id) {
            self.end(attempt, AttemptStep::Committed, now);
        }
    }

    /// Ends the attempts from `first` on.
    pub(crate) fn roll_back(&mut self, first: u64, trouble: Option<Trouble>, now: Nanos) {
        let kept = self.in_flight.partition_point(|attempt| attempt.id < first);
        for mut attempt in self.in_flight.split_off(kept) {
            attempt.trouble.clone_from(&trouble);
            self.end(attempt, AttemptStep::RolledBack, now);
        }
    }

    /// The newest first.
    pub(crate) fn list(&self) -> Vec<Attempt> {
        let all = [&self.in_flight, &self.smooth, &self.troubled];
        let mut all = Vec::from_iter(all.into_iter().flatten().cloned());
        all.sort_by_key(|attempt| std::cmp::Reverse((attempt.id, attempt.attempt)));
        all
    }

    fn end(&mut self, mut attempt: Attempt, step: AttemptStep, now: Nanos) {
        (attempt.step, attempt.ended) = (step, Some(Duration::from_nanos(now)));
        let list = match attempt.trouble.is_some() || attempt.attempt > 0 {
            true => &mut self.troubled,
            false => &mut self.smooth,
        };
        list.push_back(attempt);
        list.drain(..list.len().saturating_sub(KEPT));
    }
}
