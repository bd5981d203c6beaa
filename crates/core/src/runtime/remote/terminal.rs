//! Where a transport hands in what it has got, and how a worker steers its part of a run.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::{HEAD, Load, Message, Remote};
use crate::ack::Notices;
use crate::runtime::run::Service;
use crate::runtime::{Control, Run, txn};
use crate::topology::{Error, Failure, Fault};
use crate::txn::Event;

/// One worker's part of a run, as its transport and its process see it.
#[derive(Clone)]
pub struct Terminal(pub(crate) Arc<Run>);

impl Terminal {
    /// Takes a frame from another worker. It never waits for a task.
    pub fn receive(&self, peer: usize, mut frame: &[u8]) {
        // A message that names a task which there is not panics.
        let heard = Fault::catch(|| {
            let message = rmp_serde::from_read(&mut frame).map_err(Failure::stop)?;
            self.hear(message, frame);
            Ok(())
        });
        if let Err(fault) = heard {
            self.interrupt(format!("worker {peer} cannot be understood: {fault}"));
        }
    }

    /// The link to a worker has broken. The run fails, unless tuple trees can make up for that.
    pub fn lose(&self, peer: usize) {
        let (run, remote) = (&self.0, self.remote());
        match self.is_transactional() {
            // Those that have had the head's last order leave at once.
            true if run.is_stopping() && ![peer, remote.worker].contains(&HEAD) => {}
            true if peer == HEAD && txn::has_last_order(remote) => {}
            false if run.is_stopping() => remote.switchboard.each_end(|end| {
                if end.peer() == peer {
                    end.sever();
                }
            }),
            false if self.can_mend() => {}
            _ => self.interrupt(format!("it has lost worker {peer}")),
        }
    }

    /// Whether a lost link may be replaced. Replayed tuples would come too late for a window, so
    /// those topologies start again as a whole, as do transactional ones.
    pub fn can_mend(&self) -> bool {
        !self.is_transactional() && self.0.graph.components.iter().all(|it| it.timing.is_none())
    }

    /// A new link has taken a lost one's place. What was sent before this call may be lost.
    pub fn mend(&self, peer: usize) {
        let (run, remote) = (&self.0, self.remote());
        remote.switchboard.each_end(|end| {
            if end.peer() == peer {
                end.resume();
            }
        });
        for first in run
            .graph
            .tasks()
            .filter(|&task| task.index == 0 && run.is_here(task))
        {
            remote.repeat_listing(first.component, peer);
        }
        remote.broadcast(&Message::Losses, &[]);
        self.fail_pending_trees();
    }

    /// Whether this part has failed. It can, after its own tasks have ended.
    pub fn is_broken(&self) -> bool {
        self.remote().is_severed()
    }

    /// Whether its tasks have been built; and for the head, whether they have committed anything.
    pub fn progress(&self) -> (bool, bool) {
        let transactions = self.0.transactions.lock();
        let has_decided = (transactions.as_ref()).is_some_and(|all| all.summary().decided > 0);
        let has_none = !self.0.graph.tasks().any(|task| self.0.is_here(task));
        let are_built = has_decided || has_none || self.0.generation().is_some();
        (are_built, has_decided)
    }

    /// Ends this part so that another run can take over. Under exactly once no task is closed, and
    /// what is not prepared is replayed. Otherwise it drains, for `grace` at most.
    pub fn retire(&self, grace: Duration) {
        match self.is_transactional() {
            true => self.interrupt("the topology's record has changed".into()),
            false => Control(self.0.clone()).stop_within(grace),
        }
    }

    /// Ends this part at once, with [`Error::Interrupted`].
    pub fn interrupt(&self, cause: String) {
        self.0.fail(Error::Interrupted(cause));
    }

    /// Sends the figures of its tasks to the head. Call it about twice a second.
    pub fn report(&self) {
        let run = &self.0;
        if run.is_follower() {
            let own = run.graph.tasks().filter(|&task| run.is_here(task));
            own.for_each(|task| self.remote().report(run, task));
            run.generation().inspect(|tasks| tasks.wake_all());
        }
    }

    /// What its tasks have cost so far.
    pub fn load(&self) -> Load {
        self.remote().loads.read(&self.0)
    }

    fn remote(&self) -> &Arc<Remote> {
        self.0.remote.as_ref().expect("it was started as a share")
    }

    fn is_transactional(&self) -> bool {
        self.0.transactions.lock().is_some()
    }

    fn hear(&self, message: Message, tail: &[u8]) {
        let (run, remote) = (&self.0, self.remote());
        match message {
            Message::Channel(generation, channel, passage) => {
                (remote.switchboard).put_through(generation, channel, passage, tail);
            }
            Message::Notices(owner, events) => {
                if let Some(generation) = run.generation() {
                    generation
                        .post
                        .take_in(owner, Notices::from_wire(events, tail));
                }
            }
            Message::Flush(unit) => {
                _ = run
                    .generation()
                    .inspect(|tasks| tasks.ask_for_flush(run.task_of(unit)))
            }
            Message::Rear(generation, unit, time) => {
                if let Some(tasks) = run
                    .generation()
                    .filter(|tasks| tasks.number() == generation)
                {
                    tasks.member(run.task_of(unit)).rear.set(time);
                }
            }
            Message::Crowded(generation) => {
                if let Some(tasks) = run.generation().filter(|it| it.number() == generation) {
                    tasks.note_crowded();
                }
            }
            Message::Losses => self.fail_pending_trees(),
            Message::Listing(component) => {
                if !remote.listings.post(component, tail) {
                    let name = run.graph.name(component);
                    self.interrupt(format!("`{name}` now lists other partitions"));
                }
            }
            Message::Report(unit, report) => {
                remote.reports.take_in(run, run.task_of(unit), *report)
            }
            Message::Order(order) => {
                remote.orders.lock().push(order);
                run.services.wake(Service::Coordinator as usize);
            }
            Message::Told {
                generation,
                task,
                id,
                what,
            } => run.mailbox.post(Event::Task {
                signal: txn::signal_of(run, run.task_of(task), id, what, tail),
                generation,
                task,
                id,
            }),
            Message::Gone(generation) => run.mailbox.post(Event::Gone(generation)),
        }
    }

    fn fail_pending_trees(&self) {
        self.remote().losses.fetch_add(1, SeqCst);
        self.0.generation().inspect(|tasks| tasks.wake_all());
    }
}
