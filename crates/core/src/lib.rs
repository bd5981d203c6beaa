//! Rainband's engine. Programs depend on the `rainband` crate, which re-exports it.
//!
//! Each module imports only from those above it in this list.
#![warn(missing_docs)]

mod clock;
mod directory;

mod tuple;

mod topology;

mod time;

mod metrics;

mod state;

mod ack;

mod txn;

mod runtime;

mod builder;

mod operators;

pub mod operate;

pub mod testing;

#[cfg(test)]
mod simulation;

pub use ack::Token;
pub use builder::{BoltHandle, Grouped, SinkHandle, SpoutHandle, Stream, Topology};
pub use directory::{FileLock, create_directory, sync_directory};
pub use metrics::{ComponentSummary, Counts, Lag, Latency, Metrics, Summary, TransactionSummary};
pub use operators::{
    AggregateStore, Aggregates, CallOutput, Calls, Collected, CountWindowing, Extent, Inner, Join,
    JoinKind, Left, Lookup, Outer, Period, Queryable, Side, StoredAggregates, WindowView, Windowed,
    Windowing, Windows, WithLate, aggregate,
};
#[cfg(feature = "async")]
pub use operators::{Async, AsyncBolt};
pub use runtime::bolt::{Anchors, Bolt, Origin, Output, Task, Workload};
pub use runtime::sink::{Commit, Head, Sink};
pub use runtime::source::{BatchSource, Batches, Headway, Mapped, Records, Source};
pub use runtime::spout::{Next, Replay, ReplayPolicy, Spout, SpoutOutput};
pub use runtime::{
    CallError, Context, Control, DeadLetter, Held, Memo, PendingCall, Running, Setup,
};
pub use state::{
    GroupedBy, Headed, List, Map, NoKey, PerKey, PerTask, State, Timeline, Transient, Value,
};
pub use time::{Time, WatermarkPolicy};
pub use topology::{
    Backoff, Error, Failure, Guarantee, Locality, Role, StreamId, TaskId, TopologyError,
    catch_panics,
};
pub use tuple::{Key, Local, Text, Tuple, key_hash};
pub use txn::Transaction;
