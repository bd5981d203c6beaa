//! Tuple trees through a bolt that folds many inputs into each result, such as a window.
//!
//! To fail those inputs for a failed result would not help: their window has closed. So the task
//! makes each result the root of a tree of its own, and emits it again until that is complete. An
//! input is acked when it is needed no more, and all results up to then have arrived.

use std::collections::{BTreeSet, VecDeque};

use super::{Edge, Event, Notices, Outbox, Outcome, Post, Tracker};
use crate::clock::{NEVER, Nanos, after};
use crate::metrics::Latencies;
use crate::time::Time;
use crate::topology::Backoff;

/// Behind a trait, so that it is compiled only for the bolts that keep inputs.
pub(crate) trait Custody<T>: Send {
    fn keep(&mut self, key: u64, time: Time, input: Edge, outbox: &mut Outbox);
    fn let_go(&mut self, key: u64, before: Time);
    fn let_all_go(&mut self);
    /// Gives a tree to each of `results` that has none.
    fn end_round(&mut self, results: &[T], edges: &mut [Edge], outbox: &mut Outbox);
    /// Acks what can be, and gives `emit` the results to try again. Returns when more will be due.
    fn review(
        &mut self,
        post: &Post,
        outbox: &mut Outbox,
        now: Nanos,
        emit: &mut dyn FnMut(T, Edge),
    ) -> Nanos;
    /// Whether a result that has failed is still to be emitted again.
    fn has_failed(&self) -> bool;
}

pub(crate) struct Custodian<T> {
    owner: usize,
    /// By the hash of their key, and their time.
    kept: BTreeSet<(u64, Time, Edge)>,
    /// Let go of since the last round ended.
    loose: Vec<Edge>,
    rounds: VecDeque<Round>,
    first_round: u64,
    results: Tracker<Unconfirmed<T>>,
    /// Each with the time of its next try.
    failed: Vec<(Nanos, Unconfirmed<T>)>,
    notices: Notices,
}

/// Results that left together, and the inputs that were let go of with them.
struct Round {
    inputs: Vec<Edge>,
    unconfirmed: usize,
}

struct Unconfirmed<T> {
    tuple: T,
    round: u64,
    failures: u32,
}

impl<T> Custodian<T> {
    pub(crate) fn new(owner: usize) -> Self {
        Self {
            owner,
            kept: BTreeSet::new(),
            loose: Vec::new(),
            rounds: VecDeque::new(),
            first_round: 0,
            // Nothing is lost inside a process without a fail.
            results: Tracker::new(owner, NEVER, 1),
            failed: Vec::new(),
            notices: Notices::default(),
        }
    }
}

impl<T: Clone + Send> Custody<T> for Custodian<T> {
    fn keep(&mut self, key: u64, time: Time, input: Edge, outbox: &mut Outbox) {
        outbox.report(Event::Hold, input.bare());
        self.kept.insert((key, time, input));
    }

    fn let_go(&mut self, key: u64, before: Time) {
        let range = (key, Time::MIN, Edge::LEAST)..(key, before, Edge::LEAST);
        let inputs = self.kept.extract_if(range, |_| true);
        self.loose.extend(inputs.map(|(.., edge)| edge));
    }

    fn let_all_go(&mut self) {
        let inputs = std::mem::take(&mut self.kept).into_iter();
        self.loose.extend(inputs.map(|(.., edge)| edge));
    }

    fn end_round(&mut self, results: &[T], edges: &mut [Edge], outbox: &mut Outbox) {
        let (round, mut unconfirmed) = (self.first_round + self.rounds.len() as u64, 0);
        for (tuple, edge) in results
            .iter()
            .zip(edges)
            .filter(|(_, edge)| !edge.is_tracked())
        {
            let result = Unconfirmed {
                tuple: tuple.clone(),
                round,
                failures: 0,
            };
            *edge = self.results.open(result, 0, &mut outbox.rng);
            unconfirmed += 1;
        }
        if unconfirmed > 0 || !self.loose.is_empty() {
            let inputs = std::mem::take(&mut self.loose);
            self.rounds.push_back(Round {
                inputs,
                unconfirmed,
            });
        }
    }

    fn review(
        &mut self,
        post: &Post,
        outbox: &mut Outbox,
        now: Nanos,
        emit: &mut dyn FnMut(T, Edge),
    ) -> Nanos {
        self.end_round(&[], &mut [], outbox);
        post.collect(self.owner, &mut self.notices);
        if !self.notices.is_empty() {
            let settle = |mut result: Unconfirmed<T>, outcome| {
                if outcome == Outcome::Acked {
                    return self.rounds[(result.round - self.first_round) as usize].unconfirmed -=
                        1;
                }
                result.failures = result.failures.saturating_add(1);
                self.failed.push((
                    after(now, Backoff::default().after(result.failures)),
                    result,
                ));
            };
            self.results
                .apply(&mut self.notices, 0, 0, &mut Latencies::default(), settle);
        }
        for (_, result) in self.failed.extract_if(.., |(due, _)| *due <= now) {
            emit(
                result.tuple.clone(),
                self.results.open(result, 0, &mut outbox.rng),
            );
        }
        while let Some(round) = self.rounds.pop_front_if(|round| round.unconfirmed == 0) {
            self.first_round += 1;
            round
                .inputs
                .into_iter()
                .for_each(|edge| outbox.report(Event::Release, edge));
        }
        self.failed
            .iter()
            .map(|(due, _)| *due)
            .min()
            .unwrap_or(NEVER)
    }

    fn has_failed(&self) -> bool {
        !self.failed.is_empty()
    }
}
