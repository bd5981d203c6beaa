use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{ComponentView, Observation, Phase, TaskView, TransactionsView};
use crate::clock::Nanos;
use crate::metrics::{Hitch, Latencies, Standing, TransactionStats};
use crate::operate::Node;
use crate::runtime::{Generation, Run};
use crate::topology::Fault;
use crate::{Control, Guarantee, Lag, TaskId};

/// Recent latencies are those of this period so far, and of the one before.
const PERIOD: Duration = Duration::from_secs(10);

/// Looks at a run, about once a second. A run should have only one, as each look takes the sample
/// of keys away.
pub struct Observer {
    control: Control,
    next_period: Duration,
    marks: Vec<Marks>,
}

/// What earlier looks have seen of one task.
#[derive(Default)]
struct Marks {
    /// When the period before began, and when this one did.
    latencies: [Latencies; 2],
    /// Each with the moment at which it was first seen.
    turn: (Option<u64>, Nanos),
    finished: (u64, Nanos),
}

/// How long a value has been the same.
fn age<T: PartialEq>(mark: &mut (T, Nanos), value: T, now: Nanos) -> Nanos {
    if mark.0 != value {
        *mark = (value, now);
    }
    now - mark.1
}

impl Control {
    /// From its first look on, tasks sample their keys and tell the size of their state.
    pub fn observer(&self) -> Observer {
        let tasks = self.runs().flat_map(|run| run.graph.tasks());
        Observer {
            control: self.clone(),
            next_period: PERIOD,
            marks: tasks.map(|_| Default::default()).collect(),
        }
    }

    /// Where the run is in its life.
    pub fn phase(&self) -> Phase {
        let (run, functions) = (&self.0, self.0.functions.get().unwrap_or(&self.0));
        let is_recovering = |stats: &TransactionStats| {
            let summary = stats.summary();
            summary.decided + summary.rollbacks == 0 && run.generation().is_none()
        };
        match () {
            () if self.is_finished() => Phase::Finished,
            () if self.runs().any(|run| run.is_stopping()) => Phase::Stopping,
            () if !functions.is_active() => Phase::Inactive,
            () if run.has_ended() => Phase::Answering,
            () if run.transactions.lock().as_ref().is_some_and(is_recovering) => Phase::Starting,
            () => Phase::Active,
        }
    }
}

impl Observer {
    /// Reads every task's figures. No task waits for more than its own to be copied.
    pub fn look(&mut self) -> Observation {
        let main = &self.control.0;
        let elapsed = Duration::from_nanos(main.clock.now());
        let is_new_period = elapsed >= self.next_period;
        if is_new_period {
            self.next_period = elapsed + PERIOD;
        }
        let (mut marks, mut components) = (&mut self.marks[..], Vec::new());
        for run in self.control.runs() {
            let generation = run.generation();
            let look = Look {
                run,
                generation: generation.as_deref(),
                is_new_period,
            };
            for (at, node) in run.graph.outline().enumerate() {
                let marks = marks
                    .split_off_mut(..node.tasks)
                    .expect("each task has its own");
                components.push(look.component(at, node, marks));
            }
            generation.inspect(|tasks| tasks.wake_all());
        }
        let transactions = main
            .transactions
            .lock()
            .as_mut()
            .map(|stats| TransactionsView {
                summary: stats.summary(),
                attempts: stats.attempts.list(),
                rolled_back: stats.trouble(Hitch::Processing).clone(),
                storing: stats.trouble(Hitch::Storing).clone(),
                applying: stats.trouble(Hitch::Applying).clone(),
            });
        let settings = &main.settings;
        Observation {
            name: settings.name_or_program().to_string_lossy().into_owned(),
            guarantee: (settings.guarantee)
                .or(transactions.as_ref().map(|_| Guarantee::ExactlyOnce)),
            threads: settings.threads,
            timeout: settings.timeout,
            phase: self.control.phase(),
            elapsed,
            components,
            transactions,
        }
    }
}

struct Look<'a> {
    run: &'a Run,
    generation: Option<&'a Generation>,
    is_new_period: bool,
}

impl Look<'_> {
    fn component(&self, at: usize, node: Node, marks: &mut [Marks]) -> ComponentView {
        let (run, mut tasks) = (self.run, Vec::new());
        let (mut all, mut recent) = (Latencies::default(), Latencies::default());
        let (mut counters, mut gauges) = (BTreeMap::new(), BTreeMap::new());
        for (task, marks) in run.graph.tasks_of(at).zip(marks) {
            let mut view = self.task(task, marks);
            let marks = &mut marks.latencies;
            let stats = run.metrics(task).lock();
            stats.add_own_to(&mut counters, &mut gauges);
            let latencies = stats.latencies.clone();
            drop(stats);
            if self.is_new_period {
                marks[0] = std::mem::replace(&mut marks[1], latencies.trimmed());
            }
            let own = latencies.since(&marks[0]);
            view.latency = own.percentiles();
            recent.add(&own);
            all.add(&latencies);
            tasks.push(view);
        }
        let headway = Fault::catch(|| Ok(run.gauges.lock()[at]())).unwrap_or(None);
        let unread = headway.and_then(|it| Some(Lag::Bytes(it.total?.saturating_sub(it.read))));
        ComponentView {
            is_function: run.desks.iter().any(|desk| desk.name == node.name),
            is_queryable: run.replicas[at].is_some(),
            lag: unread.or(tasks
                .iter()
                .filter_map(|task| task.survey.lag)
                .reduce(|a, b| a + b)),
            latency: recent.percentiles(),
            latency_total: all.total(),
            node,
            counters,
            gauges,
            tasks,
        }
    }

    fn task(&self, task: TaskId, marks: &mut Marks) -> TaskView {
        let (probe, now) = (self.run.probe(task), self.run.clock.read().real);
        let (turns, commits) = (probe.turns.read(now), probe.commits.read(now));
        let turn = self.generation.and_then(|tasks| tasks.turn_of(task));
        let here = Standing {
            backlog: self
                .generation
                .map_or((0, 0.0), |tasks| tasks.backlog(task)),
            transaction: self
                .generation
                .map_or(0, |tasks| tasks.transaction_of(task)),
            in_call: age(&mut marks.turn, turn, now).min(turn.map_or(0, |_| turns.1)),
        };
        let keys = probe.keys.take();
        probe.survey_wanted.store(true, Relaxed);
        let stats = self.run.metrics(task).lock();
        let Standing {
            backlog: (queued, queue_fill),
            transaction,
            in_call,
        } = stats.standing.unwrap_or(here);
        let new_emits = stats.counts.emitted.saturating_sub(stats.counts.replayed);
        let finished = stats.counts.acked + stats.rejections + new_emits;
        TaskView {
            counts: stats.counts,
            received: stats.received.clone(),
            busy: Duration::from_nanos(turns.0 + commits.0),
            in_call: Duration::from_nanos(in_call),
            still_for: Duration::from_nanos(age(&mut marks.finished, finished, now)),
            rejections: stats.rejections.max(stats.counts.rejected),
            in_commit: Duration::from_nanos(commits.1),
            queued: queued as u64,
            queue_fill,
            latency: Default::default(),
            survey: stats.survey,
            watermark: stats.watermark,
            transaction,
            trouble: stats.trouble.clone(),
            errors: stats.errors.0.iter().cloned().collect(),
            dead_letters: stats.letters.0.iter().cloned().collect(),
            keys,
        }
    }
}
