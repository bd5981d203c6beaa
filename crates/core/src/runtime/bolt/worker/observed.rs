//! What a bolt's task shows to the outside: samples of its input, and its state for a replica.

use super::BoltWorker;
use crate::clock::{MILLISECOND, Moment, Nanos};
use crate::metrics::Excerpt;
use crate::runtime::bolt::Bolt;
use crate::runtime::replicas::guarded;
use crate::runtime::scheduler::Resume;
use crate::state::{Sweep, parts_of};
use crate::topology::Fault;

/// Without transactions a replica is fed this often, unless that would take more than a share of
/// the time.
const FEED_EVERY: Nanos = 10 * MILLISECOND;
const FEEDING_SHARE: u64 = 20;

#[derive(Default)]
pub(super) struct Observed {
    /// Inputs to pass over before the next key is sampled.
    skip: usize,
    /// Of the replica that it feeds; zero if it feeds none.
    pub epoch: u64,
    next_feed: Nanos,
}

impl<B: Bolt> BoltWorker<B> {
    /// For a batch that has just been taken in hand.
    #[inline]
    pub(super) fn sample_input(&mut self, now: Nanos) {
        let Some(in_hand) = &self.in_hand else { return };
        let (tuples, input) = (
            &in_hand.batch.tuples,
            &self.shared.inputs[in_hand.batch.input],
        );
        let (run, task) = (&self.task.run, self.task.task_id());
        let (keys, tap) = (&run.probe(task).keys, &run.taps[task.component].received);
        if let Some(show) = input.show_key.as_ref().filter(|_| keys.is_on()) {
            let key_at = |at: usize| Fault::catch(|| Ok(show(&tuples[at]))).ok();
            keys.offer(&mut self.observed.skip, tuples.len(), &key_at);
        }
        if tap.is_on(now) {
            for (input, run) in in_hand.batch.runs(0..tuples.len()) {
                let (stream, tuples) = (self.shared.inputs[input].stream, &tuples[run]);
                let tuple_at = |at: usize| Excerpt::of(&tuples[at]);
                tap.offer((task.index, stream), tuples.len(), &tuple_at, now);
            }
        }
    }

    /// For the end of a turn without transactions. The task comes back for what it has put off.
    pub(super) fn feed_replica(&mut self, resume: Resume, moment: &mut Moment) -> Resume {
        let (run, component) = (&self.task.run, self.task.task_id().component);
        let epoch = run.replicas[component]
            .as_ref()
            .map_or(0, |it| it.0.epoch());
        if epoch == 0 && self.observed.epoch == 0 {
            return resume;
        }
        let is_new = std::mem::replace(&mut self.observed.epoch, epoch) != epoch;
        let due = self.observed.next_feed;
        match resume {
            _ if is_new => self.configure_state(),
            Resume::WhenWokenOr(time) if moment.now < due => {
                return Resume::WhenWokenOr(time.min(due));
            }
            Resume::Soon if moment.now < due => return resume,
            _ => {}
        }
        let keyed = parts_of(&mut self.task.state).swap_remove(0);
        if epoch == 0 || !is_new && !keyed.is_changed() {
            return resume;
        }
        let (run, mut saving) = (&self.task.out.run, Vec::new());
        let sweep = if is_new {
            Sweep::EVERYTHING
        } else {
            Sweep::NOTHING
        };
        let saved = guarded(|| keyed.save(sweep, &mut saving));
        run.feed_replica(component, epoch, saved.map(|_| &saving[..]), is_new);
        let took = self.lap(moment) * u64::from(!is_new);
        // A test should not have to move its clock to see a change.
        if !run.clock.is_fake() {
            self.observed.next_feed = moment.now + FEED_EVERY.max(FEEDING_SHARE * took);
        }
        resume
    }
}
