//! Gives the protocol its events and the time, and carries out its actions.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::applier::Applier;
use super::lane::{Job, Lane, Setback};
use super::{Gate, Opened, Watchman};
use crate::clock::{NEVER, Nanos, after, nanos};
use crate::metrics::{AttemptStep, Hitch, TransactionStats};
use crate::runtime::remote::{Message, Order};
use crate::runtime::run::Service;
use crate::runtime::scheduler::{Resume, Turn, Unit};
use crate::runtime::{Build, Generation, Run};
use crate::topology::{Error, Role, TaskId};
use crate::txn::store::{BETWEEN_DECISIONS, Disk, Layout, Store};
use crate::txn::{Action, Event, Limits, Protocol, Restart, Signal, Work, adjust_quota};

/// The store of a run that is under way.
pub(in crate::runtime) struct Decided {
    pub store: Mutex<Store>,
    /// What may be loaded, until a transaction of this run is decided.
    kept: (u64, Layout),
}

impl Decided {
    /// A copy of the locked store, without the parts that are not to be loaded.
    pub(in crate::runtime) fn loadable(&self, store: &Store) -> Store {
        let mut store = store.clone();
        if store.manifest.decided == self.kept.0 {
            store.manifest.layout = self.kept.1.clone();
        }
        store
    }
}

struct Coordinator {
    run: Arc<Run>,
    protocol: Protocol,
    build: Build,
    generation: Option<Arc<Generation>>,
    decided: Arc<Decided>,
    disk: Arc<dyn Disk>,
    reapplied: Arc<Mutex<BTreeSet<String>>>,
    storing: Job,
    applying: Job,
    watchman: Watchman,
    /// How many workers have said that their tasks of the generation are gone.
    gone: usize,
}

/// The units of `Service`, from the coordinator on.
pub(in crate::runtime) fn services(
    run: &Arc<Run>,
    build: Build,
    opened: Opened,
) -> [Box<dyn Unit>; 3] {
    let Opened {
        store,
        layout,
        kept,
        sinks,
    } = opened;
    let is_source = |task: &TaskId| run.graph.components[task.component].role == Role::Spout;
    let limits = Limits {
        tasks: run.graph.tasks().count(),
        sources: run
            .graph
            .tasks()
            .filter(is_source)
            .map(|task| run.unit(task))
            .collect(),
        in_flight: run.settings.transactions_in_flight as u64,
        shortest: match run.remote {
            Some(_) => nanos(BETWEEN_DECISIONS.max(run.settings.transaction_spacing)),
            // A test should not have to move its clock to see a commit.
            None if run.clock.is_fake() => 0,
            None => nanos(run.settings.transaction_spacing),
        },
        hands_over: run.remote.is_some(),
        longest: nanos(run.settings.transaction_length),
        least_sweep_bytes: run.settings.least_sweep_bytes,
    };
    let manifest = &store.manifest;
    *run.transactions.lock() = Some(TransactionStats::new(
        store.disk.path(),
        manifest.decided,
        manifest.rejected,
    ));
    let limits_of_sinks = sinks.iter().flatten().map(|sink| sink.transaction_limit());
    run.quota
        .store(limits_of_sinks.min().unwrap_or(usize::MAX), Relaxed);
    let mut applier = Applier::new(run.clone(), sinks, store.clone(), kept.clone());
    let coordinator = Coordinator {
        run: run.clone(),
        protocol: Protocol::new(limits, manifest, manifest.layout != layout),
        build,
        generation: None,
        disk: store.disk.clone(),
        reapplied: applier.reapplied.clone(),
        decided: Arc::new(Decided {
            kept: (manifest.decided, kept),
            store: Mutex::new(store),
        }),
        storing: Job::default(),
        applying: Job::default(),
        watchman: Watchman::new(run),
        gone: 0,
    };
    let (decided, for_store) = (coordinator.decided.clone(), run.clone());
    *run.decided.lock() = Arc::downgrade(&decided);
    let confirmed = applier.confirmed.clone();
    let storing = Lane::boxed(run, Service::Storing, &coordinator.storing, move |work| {
        let mut store = decided.store.lock();
        store.manifest.confirmed.clone_from(&confirmed.lock());
        write(&for_store, &mut store, &layout, work).map(|()| 0)
    });
    let applying = Lane::boxed(run, Service::Applying, &coordinator.applying, move |work| {
        applier.run(work)
    });
    [Box::new(coordinator), storing, applying]
}

fn write(run: &Run, store: &mut Store, layout: &Layout, work: &Work) -> Result<(), Setback> {
    let started = run.clock.read().real;
    let written = match work {
        Work::Decide(complete, applied) => store.decide(complete, *applied, layout).map(Some),
        Work::Settle(applied) => store.settle(*applied).map(|()| None),
        Work::Recover | Work::Apply(_) => unreachable!("they are for the other lane"),
    };
    match written {
        Ok(None) => Ok(()),
        Ok(Some(bytes)) => {
            let (manifest, took) = (&store.manifest, run.clock.read().real - started);
            run.note(|stats| stats.decided(manifest.decided, manifest.rejected, bytes, took));
            if let Work::Decide(complete, _) = work {
                run.feed_replicas(complete);
            }
            Ok(())
        }
        Err(error) => {
            let named = Error::state(store.disk.path(), &error);
            Err(if error.may_pass() {
                Setback::Retry(None, named.to_string())
            } else {
                Setback::Fatal(named)
            })
        }
    }
}

/// Reports that a task has failed its transaction.
pub(super) fn roll_back(generation: &Generation, task: TaskId, id: u64, cause: &str) {
    let run = &generation.run;
    let Some(gate) = generation
        .gate
        .as_ref()
        .filter(|_| !generation.is_discarded())
    else {
        return;
    };
    let component = run.graph.name(task.component);
    log::warn!("rolling back to replay: `{component}`: {cause}");
    run.metrics(task).report_error(cause);
    let now = run.clock.now();
    run.note(|stats| stats.rolled_back(component, cause, now));
    // The tasks stop here and now, so that this is said once.
    generation.discard();
    gate.signal(run.unit(task), id, Signal::Failed);
}

impl Run {
    pub(super) fn note(&self, change: impl FnOnce(&mut TransactionStats)) {
        if let Some(stats) = &mut *self.transactions.lock() {
            change(stats);
        }
    }
}

impl Coordinator {
    fn act(&mut self, action: Action, now: Nanos) -> bool {
        self.record(&action, now);
        match action {
            Action::Start(restart) => self.start(restart),
            Action::Admit(id) => self.order(Order::Admit(id)),
            Action::Decided(id) => self.order(Order::Decided(id)),
            Action::Close(marker) => self.order(Order::Close(marker)),
            Action::Discard => self.order(Order::Discard),
            Action::Run { serial, work } => {
                if let Work::Decide(complete, _) = &work {
                    let quota = &self.run.quota;
                    quota.store(adjust_quota(quota.load(Relaxed), complete), Relaxed);
                    self.order(Order::Quota(quota.load(Relaxed)));
                }
                let (job, service) = match work {
                    Work::Decide(..) | Work::Settle(_) => (&self.storing, Service::Storing),
                    Work::Recover | Work::Apply(_) => (&self.applying, Service::Applying),
                };
                *job.lock() = Some((serial, work));
                self.run.services.wake(service as usize);
            }
            Action::End { is_committed } => {
                self.end(is_committed);
                return true;
            }
        }
        false
    }

    /// For the tasks here, and those of any other workers.
    fn order(&self, order: Order) {
        self.generation.iter().for_each(|tasks| tasks.obey(&order));
        if let Some(remote) = &self.run.remote {
            remote.broadcast(&Message::Order(order), &[]);
        }
    }

    /// Holds back the news that tasks are gone until those of every worker are. After a failure
    /// only this one's count, as the others may be lost.
    fn gather(&mut self, mut events: Vec<Event>) -> Vec<Event> {
        let (Some(remote), Some(generation)) = (&self.run.remote, &self.generation) else {
            return events;
        };
        let is_gone = |event: &mut Event| matches!(event, Event::Gone(_));
        self.gone += events.extract_if(.., is_gone).count();
        if self.gone == remote.workers || remote.is_severed() && generation.is_over() {
            events.push(Event::Gone(generation.number()));
        }
        events
    }

    /// Follows each attempt, for an observer.
    fn record(&self, action: &Action, now: Nanos) {
        self.run.note(|stats| match action {
            Action::Close(marker) => {
                let attempt = self.protocol.attempt_at(marker.id);
                stats.attempts.close(marker.id, attempt, now);
            }
            Action::Run {
                work: Work::Decide(complete, _),
                ..
            } => {
                if let Some(attempt) =
                    stats
                        .attempts
                        .advance(complete.id, AttemptStep::Storing, now)
                {
                    attempt.records = complete.parts.iter().map(|part| part.records as u64).sum();
                }
            }
            &Action::Decided(id) => _ = stats.attempts.advance(id, AttemptStep::Applying, now),
            Action::Discard => {
                let (first, cause) = (
                    self.protocol.first_unprepared(),
                    stats.trouble(Hitch::Processing),
                );
                let cause = cause.clone();
                let failed = self.protocol.attempt_at(first).checked_sub(1);
                // It may have failed before its input was closed.
                if let Some(attempt) = failed.filter(|_| stats.attempts.in_flight(first).is_none())
                {
                    stats.attempts.close(first, attempt, now);
                }
                stats.attempts.roll_back(first, cause, now);
            }
            _ => {}
        });
    }

    fn start(&mut self, restart: Restart) {
        let store = self.decided.loadable(&self.decided.store.lock());
        let reapplied = self.reapplied.lock().clone();
        (self.generation, self.gone) = (None, 0);
        if self.run.remote.is_some() {
            self.order(Order::Quota(self.run.quota.load(Relaxed)));
            self.order(Order::Start(
                restart.clone(),
                store.image().into(),
                reapplied.clone(),
            ));
        }
        let gate = Gate::new(restart, store, reapplied, self.run.mailbox.clone());
        self.generation = Some(Generation::start(
            &self.run,
            Some(Arc::new(gate)),
            &self.build,
        ));
    }

    fn end(&mut self, is_committed: bool) {
        if !is_committed {
            let summary = self.run.summary();
            let of_tasks = summary
                .components
                .iter()
                .find_map(|c| Some(format!("`{}`: {}", c.name, c.trouble.as_ref()?)));
            let cause = summary.transactions.and_then(|t| t.trouble).or(of_tasks);
            self.run.fail(Error::Uncommitted {
                cause: cause.unwrap_or_else(|| "it ran out of time".into()),
            });
        }
        if !self.run.has_failed() {
            self.order(Order::End);
        }
        // What the user's components hold is let go of before the run is seen to end.
        self.build = Box::new(|_| Vec::new());
        self.disk.release();
        self.run.end();
    }

    /// Gives up on tasks that hang. Returns when to look again.
    fn watch(&mut self, now: Nanos) -> Nanos {
        let Some(generation) = self
            .generation
            .as_ref()
            .filter(|_| self.protocol.waits_for_tasks())
        else {
            return NEVER;
        };
        self.watchman.look(generation, now)
    }
}

impl Unit for Coordinator {
    fn turn(&mut self) -> Turn {
        let (now, deadline) = (self.run.clock.now(), self.run.deadline());
        let orders = [
            (self.run.is_stopping(), Event::Stop),
            (now >= deadline, Event::Abort),
        ];
        let orders = orders
            .into_iter()
            .filter_map(|(given, order)| given.then_some(order));
        let mut actions = Vec::new();
        // An abort comes first, so that a run that has failed starts and closes nothing more.
        for event in orders.rev().chain(self.gather(self.run.mailbox.take())) {
            self.protocol.handle(event, now, &mut actions);
        }
        let due = self.protocol.advance(now, &mut actions);
        // A sink or a disk that hangs cannot be waited for to the end of time.
        let last_moment = after(deadline, self.run.settings.timeout);
        if now >= last_moment {
            actions.push(Action::End {
                is_committed: false,
            });
        }
        if actions.into_iter().any(|action| self.act(action, now)) {
            return Turn::aside(Resume::Never);
        }
        let limit = if now < deadline {
            deadline
        } else {
            last_moment
        };
        let next = Resume::WhenWokenOr(due.min(self.watch(now)).min(limit));
        Turn {
            next,
            took: 0,
            slow: false,
        }
    }
}
