//! What an observer sees. Moments are durations since the start of the run.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::operate::{Attempt, Excerpt, Incident, Node, Survey, Trouble};
use crate::{Counts, Guarantee, Lag, Latency, Time, TransactionSummary};

/// A run at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Observation {
    /// The topology's name, or else the program's.
    pub name: String,
    /// `None` if each spout chooses, by giving ids or not.
    pub guarantee: Option<Guarantee>,
    /// How many threads share the work.
    pub threads: usize,
    /// The topology's timeout.
    pub timeout: Duration,
    /// The moment.
    pub elapsed: Duration,
    /// Where the run is in its life.
    pub phase: Phase,
    /// In the order in which they were added, with those of functions last.
    pub components: Vec<ComponentView>,
    /// Set under exactly once.
    pub transactions: Option<TransactionsView>,
}

/// Where a run is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It recovers its sinks, and has no tasks yet.
    Starting,
    /// Its spouts are asked for tuples.
    Active,
    /// It has been deactivated.
    Inactive,
    /// Its input has ended, and its functions still answer.
    Answering,
    /// It drains.
    Stopping,
    /// Every task has closed.
    Finished,
}

/// One component of an [`Observation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComponentView {
    /// What it is, and what it reads.
    pub node: Node,
    /// Whether it takes the calls of the function of its name.
    pub is_function: bool,
    /// Whether its state can be read by key.
    pub is_queryable: bool,
    /// For a source, over all of its tasks.
    pub lag: Option<Lag>,
    /// Over all of its tasks, in the last 10 to 20 seconds.
    pub latency: Latency,
    /// Of all latencies since the start: how many, and their sum.
    pub latency_total: (u64, Duration),
    /// Its own counters, over all of its tasks.
    pub counters: BTreeMap<String, u64>,
    /// The sum of each task's latest value.
    pub gauges: BTreeMap<String, f64>,
    /// In the order of their indices.
    pub tasks: Vec<TaskView>,
}

/// One task of a [`ComponentView`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskView {
    /// Since the start.
    pub counts: Counts,
    /// Records that it has rejected, with those that are not, or never were, committed.
    pub rejections: u64,
    /// For how long it has finished nothing, as far as the looks can tell.
    pub still_for: Duration,
    /// What it has executed of each input. Those that have given nothing yet may be missing.
    pub received: Vec<u64>,
    /// Its time at work, with a sink's commits.
    pub busy: Duration,
    /// How long it has been in one call with no sign of life, if it is in one.
    pub in_call: Duration,
    /// The same, for a sink's commit.
    pub in_commit: Duration,
    /// The inputs that wait for it.
    pub queued: u64,
    /// The share of its room that the fullest of its queues takes.
    pub queue_fill: f64,
    /// In the last 10 to 20 seconds.
    pub latency: Latency,
    /// As of the observation before.
    pub survey: Survey,
    /// What it last passed on.
    pub watermark: Option<Time>,
    /// The id of the transaction that it is in; zero if it is in none.
    pub transaction: u64,
    /// Why it is trying again, if it is.
    pub trouble: Option<Trouble>,
    /// The last ten, the oldest first.
    pub errors: Vec<Incident>,
    /// The last ten, the oldest first.
    pub dead_letters: Vec<Incident>,
    /// A sample of its inputs' keys since the observation before, and how many each stands for.
    pub keys: (Vec<Excerpt>, u64),
}

/// The transactions of an [`Observation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TransactionsView {
    /// In sum.
    pub summary: TransactionSummary,
    /// The newest first: those in flight, the last that went smoothly, and the last that did not.
    pub attempts: Vec<Attempt>,
    /// Why the tasks were rolled back, unless a transaction has been decided since.
    pub rolled_back: Option<Trouble>,
    /// Why storing is being tried again, if it is.
    pub storing: Option<Trouble>,
    /// Why a commit is.
    pub applying: Option<Trouble>,
}
