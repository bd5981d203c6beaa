//! Where the calls of one function wait to be taken, and then for their answers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::clock::nanos;
use crate::metrics::Metrics;

/// The most calls of one function that are unanswered, and the most bytes of those not yet taken.
const MOST_CALLS: usize = 10_000;
const MOST_BYTES: usize = 64 << 20;
/// A longer timeout could not be added to the time.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// Why a call has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum CallError {
    #[error("the topology has no function named `{0}`")]
    Unknown(String),
    #[error("{0}")]
    Failed(String),
    #[error("the call has timed out")]
    TimedOut,
    #[error("the topology is shutting down")]
    ShutDown,
    #[error("too many calls wait for this function")]
    Busy,
}

type Answer = Box<dyn FnOnce(Result<String, CallError>) + Send>;

pub(crate) struct Desk {
    /// Of the function, and of the spout that takes its calls.
    pub name: String,
    calls: Mutex<Calls>,
}

#[derive(Default)]
struct Calls {
    last_id: u64,
    /// Arguments that have not been taken.
    queued: BTreeMap<u64, String>,
    queued_bytes: usize,
    unanswered: BTreeMap<u64, Unanswered>,
    is_closed: bool,
    /// Of the spout's task.
    clerk: Option<(Waker, Metrics)>,
}

struct Unanswered {
    made: Instant,
    deadline: Instant,
    answer: Answer,
}

/// A call that may not have been answered yet. Dropping it gives the call up.
#[must_use = "dropping it gives the call up"]
pub struct PendingCall {
    desk: Arc<Desk>,
    id: u64,
}

impl Drop for PendingCall {
    fn drop(&mut self) {
        self.desk.answer(self.id, Err(CallError::TimedOut));
    }
}

impl Desk {
    pub(crate) fn new(name: &str) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            calls: Mutex::default(),
        })
    }

    pub(super) fn call(
        self: &Arc<Self>,
        argument: String,
        timeout: Duration,
        answer: Answer,
    ) -> Result<PendingCall, CallError> {
        let (made, mut calls) = (Instant::now(), self.calls.lock());
        if calls.is_closed {
            return Err(CallError::ShutDown);
        } else if calls.unanswered.len() >= MOST_CALLS || calls.queued_bytes >= MOST_BYTES {
            return Err(CallError::Busy);
        }
        calls.last_id += 1;
        calls.queued_bytes += argument.len();
        let (id, deadline) = (calls.last_id, made + timeout.min(LONGEST));
        calls.queued.insert(id, argument);
        calls.unanswered.insert(
            id,
            Unanswered {
                made,
                deadline,
                answer,
            },
        );
        let clerk = calls.clerk.as_ref().map(|(waker, _)| waker.clone());
        drop(calls);
        clerk.into_iter().for_each(Waker::wake);
        Ok(PendingCall {
            desk: self.clone(),
            id,
        })
    }

    pub(crate) fn open(&self, waker: Waker, metrics: Metrics) {
        self.calls.lock().clerk = Some((waker, metrics));
    }

    /// The oldest call that is queued: its id, its argument, and the time that it has left.
    pub(crate) fn take(&self) -> Option<(u64, String, Duration)> {
        let mut calls = self.calls.lock();
        let (id, argument) = calls.queued.pop_first()?;
        calls.queued_bytes -= argument.len();
        let deadline = calls.unanswered[&id].deadline;
        Some((
            id,
            argument,
            deadline.saturating_duration_since(Instant::now()),
        ))
    }

    pub(crate) fn queued(&self) -> usize {
        self.calls.lock().queued.len()
    }

    /// Only a call's first answer counts.
    pub(crate) fn answer(&self, id: u64, result: Result<String, CallError>) {
        let mut calls = self.calls.lock();
        let Some(call) = calls.unanswered.remove(&id) else {
            return;
        };
        calls.queued_bytes -= calls
            .queued
            .remove(&id)
            .map_or(0, |argument| argument.len());
        if let Some((_, metrics)) = &calls.clerk {
            let mut stats = metrics.lock();
            stats.counts.acked += u64::from(result.is_ok());
            stats.counts.failed += u64::from(result.is_err());
            stats.counts.timed_out += u64::from(result == Err(CallError::TimedOut));
            stats.latencies.record(nanos(call.made.elapsed()), 1);
        }
        drop(calls);
        (call.answer)(result);
    }

    pub(super) fn close(&self) {
        let mut calls = self.calls.lock();
        let closed = Calls {
            is_closed: true,
            ..Calls::default()
        };
        let unanswered = std::mem::replace(&mut *calls, closed).unanswered;
        drop(calls);
        for call in unanswered.into_values() {
            (call.answer)(Err(CallError::ShutDown));
        }
    }
}
