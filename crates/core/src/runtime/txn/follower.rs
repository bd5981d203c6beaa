//! Stands in for the coordinator in each worker but the head: it carries out the head's orders,
//! and passes on what the tasks say.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::relay::tell_head;
use super::{Gate, Watchman};
use crate::clock::{NEVER, Nanos};
use crate::metrics::TransactionStats;
use crate::runtime::remote::{Call, HEAD, Message, Order, Remote};
use crate::runtime::scheduler::{Resume, Turn, Unit};
use crate::runtime::{Build, Generation, Run};
use crate::topology::{Error, Fault};
use crate::txn::store::{Disk, Store};
use crate::txn::{Event, Prepared, Signal};

pub(in crate::runtime) struct Follower {
    run: Arc<Run>,
    remote: Arc<Remote>,
    build: Build,
    disk: Arc<dyn Disk>,
    /// Until its tasks are gone.
    generation: Option<Arc<Generation>>,
    /// What sources have prepared, by transaction and task, until they have heard its outcome.
    noticed: BTreeMap<(u64, usize), Arc<Prepared>>,
    /// The last transactions that the head has closed, and decided.
    closed: u64,
    decided: u64,
    watchman: Watchman,
}

/// Whether the head has said that the run is over, and the follower is yet to read that.
pub(in crate::runtime) fn has_last_order(remote: &Remote) -> bool {
    matches!(remote.orders.lock().last(), Some(Order::End))
}

impl Follower {
    pub(in crate::runtime) fn boxed(
        run: &Arc<Run>,
        build: Build,
        disk: Arc<dyn Disk>,
    ) -> Box<dyn Unit> {
        *run.transactions.lock() = Some(TransactionStats::new(disk.path(), 0, 0));
        Box::new(Self {
            run: run.clone(),
            remote: run.remote.clone().expect("it has a head"),
            watchman: Watchman::new(run),
            generation: None,
            noticed: BTreeMap::new(),
            closed: 0,
            decided: 0,
            build,
            disk,
        })
    }

    fn pass_on(&mut self, event: Event) {
        match event {
            Event::Task {
                generation,
                task,
                id,
                signal,
            } => {
                if let Signal::Prepared(part) = &signal
                    && part.notice.is_some()
                {
                    self.noticed.insert((id, task), part.clone());
                }
                tell_head(&self.run, (generation, task, id), &signal);
            }
            Event::Gone(generation) => {
                self.generation = None;
                self.remote.send(HEAD, &Message::Gone(generation), &[]);
            }
            _ => unreachable!("it has no lanes"),
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Start(restart, image, reapplied) => {
                self.noticed.retain(|&(id, _), _| id < restart.first);
                (self.closed, self.decided) = (0, 0);
                let store = Store::from_image(self.disk.clone(), *image);
                let gate = Gate::new(restart, store, reapplied, self.run.mailbox.clone());
                let gate = Some(Arc::new(gate));
                self.generation = Some(Generation::start(&self.run, gate, &self.build));
            }
            Order::Quota(records) => self.run.quota.store(records, Relaxed),
            Order::Notify(task, id, call) => self.notify(task, id, call),
            order => {
                match order {
                    Order::Close(marker) => self.closed = marker.id,
                    Order::Decided(id) => self.decided = id,
                    _ => {}
                }
                self.generation.iter().for_each(|tasks| tasks.obey(&order));
            }
        }
    }

    fn notify(&mut self, task: usize, id: u64, call: Call) {
        self.noticed = self.noticed.split_off(&(id, 0));
        let part = self.noticed.get(&(id, task));
        let Some(notice) = part.and_then(|part| part.notice.as_deref()) else {
            return;
        };
        let told = Fault::catch(|| {
            match call {
                Call::Commit => notice.commit(id),
                Call::Committed => notice.committed(),
                Call::Success => notice.success(id),
            }
            Ok(())
        });
        if let Err(fault) = told {
            self.run.fail(Error::Component {
                component: self.run.graph.name(notice.source()).into(),
                cause: format!("in a notice: {fault}"),
            });
        }
    }

    fn watch(&mut self, now: Nanos) -> Nanos {
        match &self.generation {
            Some(tasks) if tasks.is_discarded() || self.closed > self.decided => {
                self.watchman.look(tasks, now)
            }
            _ => NEVER,
        }
    }

    fn end(&mut self) -> Turn {
        self.build = Box::new(|_| Vec::new());
        self.run.end();
        Turn::aside(Resume::Never)
    }
}

impl Unit for Follower {
    fn turn(&mut self) -> Turn {
        self.run
            .mailbox
            .take()
            .into_iter()
            .for_each(|event| self.pass_on(event));

        // The last order stays where it is, to show that the head's leaving is no loss.
        let mut waiting = self.remote.orders.lock();
        let last = waiting.pop_if(|order| matches!(order, Order::End));
        let is_over = last.is_some();
        let orders = std::mem::replace(&mut *waiting, last.into_iter().collect());
        drop(waiting);

        let (now, deadline) = (self.run.clock.now(), self.run.deadline());
        if now < deadline {
            orders.into_iter().for_each(|order| self.obey(order));
        } else {
            self.generation.iter().for_each(|tasks| tasks.discard());
        }
        if (is_over || now >= deadline) && self.generation.is_none() {
            return self.end();
        }
        let limit = if now < deadline { deadline } else { NEVER };
        Turn::aside(Resume::WhenWokenOr(self.watch(now).min(limit)))
    }
}
