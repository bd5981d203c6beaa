//! What the API says, for its server and its clients.
//!
//! Rates are per second, over the last few seconds. Durations are in seconds, and times in
//! milliseconds since 1970. Shares go from 0 to 1.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// The whole topology, as of the latest look.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Status {
    /// The topology's name.
    pub name: String,
    /// Of Rainband.
    pub version: String,
    /// `exactly once`, `at least once` or `at most once`.
    pub guarantee: String,
    /// When the run started.
    pub started: i64,
    /// How long it has run.
    pub uptime: f64,
    /// The threads that share the work.
    pub threads: usize,
    /// Where it is in its life.
    pub phase: Phase,
    /// The worst of the findings.
    pub health: Health,
    /// What is wrong or worth knowing, the worst first.
    pub findings: Vec<Finding>,
    /// The component that holds the others back, if one does.
    pub bottleneck: Option<String>,
    /// In the order in which they were added.
    pub components: Vec<Component>,
    /// One for each input of each bolt, and for each state that a function queries.
    pub edges: Vec<Edge>,
    /// Set under exactly once.
    pub transactions: Option<Transactions>,
    /// The functions that `/drpc` calls.
    pub functions: Vec<String>,
}

/// Where a run is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// It recovers its state and its sinks.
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

/// How well a topology or a component is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    /// Nothing is wrong.
    Healthy,
    /// Input waits for it.
    Slow,
    /// It moves, but tuples fail, time out or are rejected.
    Failing,
    /// It has work, and does not move.
    Stalled,
}

/// One thing that an operator should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// How bad it is.
    pub health: Health,
    /// The component at fault, if one is.
    pub component: Option<String>,
    /// A sentence, with names between backticks.
    pub message: String,
}

/// What a component is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A spout or a source.
    Spout,
    /// A bolt or an operator.
    Bolt,
    /// A sink.
    Sink,
    /// Where the calls of a function come in.
    Function,
}

/// One component, over all of its tasks.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Component {
    /// Its name.
    pub name: String,
    /// What it is.
    pub kind: Kind,
    /// Its parallelism.
    pub tasks: usize,
    /// The worst of the findings about it.
    pub health: Health,
    /// Whether its state can be read by key.
    pub is_queryable: bool,
    /// The busiest task's throughput over the mean. It needs several tasks, and traffic.
    pub skew: Option<f64>,
    /// Of a source that can tell.
    pub lag: Option<Lag>,
    /// Sums over the tasks; but the highest `busy` and `queue_fill`, and the lowest `watermark`.
    pub figures: Figures,
}

/// How much of a source's input is there and not read yet.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Lag {
    /// In `unit`.
    pub amount: u64,
    /// `records` or `bytes`.
    pub unit: String,
}

/// The figures of a task or a component.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Figures {
    /// The rate of a spout's emits, a bolt's inputs or a function's calls.
    pub throughput: f64,
    /// Per second.
    pub rates: Tuples<f64>,
    /// Since the start.
    pub totals: Tuples<u64>,
    /// The share of the time that is spent in its code.
    pub busy: f64,
    /// The inputs that wait for it.
    pub queued: u64,
    /// How full its fullest queue has been of late.
    pub queue_fill: f64,
    /// Over the last 10 to 20 seconds: a spout's from emit to ack, and a bolt's per input.
    pub latency: Option<Latency>,
    /// Set if it has stored state.
    pub state: Option<StateSize>,
    /// Set if it goes by event time, or feeds something that does.
    pub watermark: Option<i64>,
    /// Why it is trying again, if it is.
    pub trouble: Option<String>,
}

/// What became of tuples.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Tuples<N: ToSchema> {
    /// Inputs that a bolt has dealt with.
    pub executed: N,
    /// Tuples emitted, replays included.
    pub emitted: N,
    /// A spout's completed trees; a bolt's acked inputs.
    pub acked: N,
    /// A spout's failed trees, timeouts included; a bolt's failed inputs.
    pub failed: N,
    /// A spout's trees that ran out of time.
    pub timed_out: N,
    /// Tuples that were emitted again.
    pub replayed: N,
    /// Calls that were tried again in place.
    pub retried: N,
    /// Records that went to the dead letters.
    pub rejected: N,
    /// Panics that were caught.
    pub panics: N,
}

/// Percentiles of a duration.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Latency {
    /// The median.
    pub p50: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The longest.
    pub max: f64,
}

/// The size of state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct StateSize {
    /// Keys that have a value.
    pub keys: u64,
    /// Roughly, in memory.
    pub bytes: u64,
}

/// The way from one component to another.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Edge {
    /// The sender.
    pub from: String,
    /// The reader.
    pub to: String,
    /// The name of the sender's stream; usually `default`.
    pub stream: String,
    /// Such as `fields`; or `query`, where `to` reads the state of `from`.
    pub grouping: String,
    /// Of the tuples that the reader takes from it.
    pub rate: f64,
}

/// One component, with each of its tasks.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ComponentDetail {
    /// As in the status.
    pub component: Component,
    /// In the order of their indices.
    pub tasks: Vec<Figures>,
    /// From a sample of about the last half minute, the hottest first. It needs a grouping by key.
    pub hot_keys: Vec<HotKey>,
    /// The names of the streams that it is known to emit on.
    pub streams: Vec<String>,
    /// Its own counters and gauges.
    pub metrics: BTreeMap<String, f64>,
}

/// A key that many of a bolt's inputs have.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HotKey {
    /// As JSON text, which is cut short if it is long.
    pub key: String,
    /// Of all the bolt's inputs.
    pub share: f64,
    /// The task that got it last.
    pub task: usize,
}

/// The transactions of this run, in sum.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Transactions {
    /// The id of the last that is decided.
    pub last: u64,
    /// How many this run has decided.
    pub decided: u64,
    /// How many it decides a second.
    pub rate: f64,
    /// How often its tasks were rolled back.
    pub rollbacks: u64,
    /// What it has written to the state.
    pub stored_bytes: u64,
    /// To store and decide one, since the start.
    pub store_latency: Latency,
}

/// One attempt at a transaction.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    /// The transaction's id.
    pub id: u64,
    /// From 0.
    pub attempt: u32,
    /// `processing`, `storing`, `applying`, `committed` or `rolled back`.
    pub step: String,
    /// When its input was closed.
    pub time: i64,
    /// From then until its end, or until now.
    pub took: f64,
    /// What its sources read. It is known once it is processed.
    pub records: u64,
    /// How often its storing or its commit was tried again.
    pub retries: u32,
    /// Why it was rolled back, or last tried again.
    pub cause: Option<String>,
}

/// An error that the run has lived through.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Incident {
    /// When it last happened.
    pub time: i64,
    /// Whose it is.
    pub component: String,
    /// The index of the task.
    pub task: usize,
    /// What went wrong.
    pub message: String,
    /// How often in a row.
    pub times: u64,
}

/// A record that was rejected.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DeadLetter {
    /// When it was stored.
    pub time: i64,
    /// The component that rejected it.
    pub component: String,
    /// The index of the task.
    pub task: usize,
    /// Why.
    pub cause: String,
    /// The record as JSON text, which is cut short if it is long.
    pub content: String,
}

/// The course of a component, or of the whole topology.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct History {
    /// The oldest first: a second apart in the last five minutes, and 15 before.
    pub points: Vec<Point>,
}

/// One stretch of a [`History`]. The whole topology's has its spouts' throughput, the highest
/// `busy` and latencies, and sums of the rest.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Point {
    /// Its end.
    pub time: i64,
    /// The rate of a spout's emits, a bolt's inputs or a function's calls.
    pub throughput: f64,
    /// The rate of fails, retries, rejections and panics.
    pub failures: f64,
    /// The mean over the tasks.
    pub busy: f64,
    /// The inputs that waited.
    pub queued: u64,
    /// The median latency.
    pub p50: Option<f64>,
    /// Its 99th percentile.
    pub p99: Option<f64>,
    /// A source's lag, in its unit.
    pub lag: Option<u64>,
    /// The size of the state.
    pub state_bytes: Option<u64>,
}

/// Some of the tuples that have passed since the last request.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Sample {
    /// The oldest first.
    pub tuples: Vec<SampledTuple>,
    /// The next request's `after`.
    pub next: u64,
}

/// One tuple of a [`Sample`].
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SampledTuple {
    /// When it passed.
    pub time: i64,
    /// The index of the task.
    pub task: usize,
    /// The stream that it was emitted on, or came on.
    pub stream: String,
    /// As JSON text.
    pub tuple: String,
    /// Whether that is only its beginning.
    pub is_cut: bool,
}

/// What a key has in a component's state.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StateValue {
    /// The key, as it was understood.
    pub key: Value,
    /// In the form that `state export` gives.
    pub value: Value,
    /// Under exactly once: it has all that was committed up to this transaction.
    pub transaction: Option<u64>,
}

/// The body of every answer that is not a success. It has Storm's shape.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Refusal {
    /// The kind of error.
    pub error: String,
    /// Its cause, in words.
    pub error_message: String,
}
