use super::{Next, Spout, SpoutOutput};
use crate::metrics::Lag;
use crate::topology::{Backoff, Failure};

/// How the engine replays a spout's failed tuples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplayPolicy {
    /// The waits between one tuple's attempts.
    pub backoff: Backoff,
    /// After this many attempts a tuple goes to the dead letters. `None` never gives up.
    pub attempts: Option<u32>,
}

/// Wraps a spout, so that the tuples that it emits with an id are replayed until they are acked.
///
/// The spout still hears once about each emit: `ack`, or `fail` if the attempts ran out or the
/// run was stopped first.
pub struct Replay<S> {
    spout: S,
    policy: ReplayPolicy,
}

impl<S: Spout> Replay<S> {
    /// Replays without limit, with the default [`Backoff`].
    pub fn new(spout: S) -> Self {
        let policy = ReplayPolicy::default();
        Self { spout, policy }
    }

    /// Sets the waits between attempts.
    #[must_use]
    pub fn backoff(mut self, backoff: Backoff) -> Self {
        self.policy.backoff = backoff;
        self
    }

    /// Sends a tuple to the dead letters when it has failed this many times.
    #[must_use]
    pub fn attempts(mut self, attempts: u32) -> Self {
        self.policy.attempts = Some(attempts);
        self
    }
}

impl<S: Spout> Spout for Replay<S> {
    type Out = S::Out;
    type Id = S::Id;

    #[inline]
    fn next(&mut self, out: &mut SpoutOutput<S::Out, S::Id>) -> Result<Next, Failure> {
        self.spout.next(out)
    }

    #[inline]
    fn ack(&mut self, id: S::Id, out: &mut SpoutOutput<S::Out, S::Id>) {
        self.spout.ack(id, out);
    }

    fn fail(&mut self, id: S::Id, out: &mut SpoutOutput<S::Out, S::Id>) {
        self.spout.fail(id, out);
    }

    fn open(&mut self, out: &mut SpoutOutput<S::Out, S::Id>) -> Result<(), Failure> {
        self.spout.open(out)
    }

    fn activate(&mut self) {
        self.spout.activate();
    }

    fn deactivate(&mut self) {
        self.spout.deactivate();
    }

    fn close(&mut self) -> Result<(), Failure> {
        self.spout.close()
    }

    fn lag(&self) -> Option<Lag> {
        self.spout.lag()
    }

    fn replay_policy(&self) -> Option<ReplayPolicy> {
        Some(self.policy)
    }
}
