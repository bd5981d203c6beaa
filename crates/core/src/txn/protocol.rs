//! The steps of a transaction, as a state machine: events go in, and actions come out.
//!
//! Events may come late, twice, or from a generation of tasks that has been discarded.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pacing::Pacing;
use super::store::Manifest;
use super::{Compaction, Complete, Marker, Prepared};
use crate::clock::{NEVER, Nanos, after};
use crate::topology::Backoff;

/// After this many rollbacks with nothing prepared between them, each replay is half as long.
const EXACT_REPLAYS: u32 = 3;

pub(crate) struct Limits {
    pub tasks: usize,
    /// Those of the tasks that read sources.
    pub sources: BTreeSet<usize>,
    pub in_flight: u64,
    pub shortest: Nanos,
    pub longest: Nanos,
    pub least_sweep_bytes: u64,
    /// Whether a run that is aborted records what it has applied, as other code may take over.
    pub hands_over: bool,
}

#[derive(Clone)]
pub(crate) enum Event {
    /// From a task of a generation, about a transaction.
    Task {
        generation: u64,
        task: usize,
        id: u64,
        signal: Signal,
    },
    /// No task of this generation runs any more, or those that do have been given up on.
    Gone(u64),
    /// The job with this serial is done. After `Recover`, ids go on from above `taken`.
    Done {
        serial: u64,
        taken: u64,
    },
    Retry {
        serial: u64,
    },
    Stop,
    /// End without committing anything more than what has been prepared.
    Abort,
}

#[derive(Clone)]
pub(crate) enum Signal {
    HasWork,
    /// It has work, and the transaction should end now.
    IsDue,
    CaughtUp,
    InputEnded,
    Prepared(Arc<Prepared>),
    Failed,
}

pub(crate) enum Action {
    Start(Restart),
    /// Tasks may work on transactions up to this one.
    Admit(u64),
    Decided(u64),
    Close(Marker),
    Discard,
    Run {
        serial: u64,
        work: Work,
    },
    End {
        is_committed: bool,
    },
}

/// A job that may block. The first two are for the store, and the others for sinks and sources.
#[derive(Clone)]
pub(crate) enum Work {
    /// Steps 3 and 4, with the last transaction that is known to be applied.
    Decide(Arc<Complete>, u64),
    /// Records that all up to this one are applied.
    Settle(u64),
    /// Checks the sinks' heads, and applies what an earlier run left.
    Recover,
    /// Steps 5 and 6.
    Apply(Arc<Complete>),
}

/// Where a generation of tasks starts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Restart {
    pub generation: u64,
    pub first: u64,
    /// Of the transactions that have been tried before.
    pub attempts: BTreeMap<u64, u32>,
    /// If set, sources read less than last time; if not, the same where they can.
    pub halves: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Recovering,
    Running,
    /// The last marker has left.
    Closing,
    /// Waits for the old generation to go, and then for this time.
    RollingBack(Nanos),
    Aborting,
    Ended,
}

struct Preparing {
    marker: Marker,
    compaction: Compaction,
    parts: BTreeMap<usize, Arc<Prepared>>,
}

/// Jobs that run one at a time, in order, each until it succeeds.
#[derive(Default)]
struct Lane {
    jobs: VecDeque<Work>,
    running: Option<u64>,
    failures: u32,
    not_before: Nanos,
}

pub(crate) struct Protocol {
    limits: Limits,
    phase: Phase,
    restart: Restart,
    tasks_run: bool,
    stopping: bool,
    /// Rollbacks since a transaction was last prepared, and since one with input or output was.
    failures: u32,
    setbacks: u32,
    open: u64,
    admitted: u64,
    pacing: Pacing,
    ended: BTreeSet<usize>,
    preparing: VecDeque<Preparing>,
    /// As of the last marker, and of the last transaction that is prepared.
    planned: Compaction,
    compaction: Compaction,
    /// Whether the store is in another build's layout, until a transaction has rewritten it.
    must_rewrite: bool,
    is_closed: bool,
    is_committed: bool,
    applied: u64,
    storing: Lane,
    applying: Lane,
    serial: u64,
}

impl Protocol {
    pub(crate) fn new(limits: Limits, manifest: &Manifest, must_rewrite: bool) -> Self {
        Self {
            phase: Phase::Recovering,
            // Numbers start from the epoch, so that no earlier head has used them.
            restart: Restart {
                generation: manifest.epoch << 32,
                ..Restart::default()
            },
            tasks_run: false,
            stopping: false,
            failures: 0,
            setbacks: 0,
            open: manifest.decided + 1,
            admitted: 0,
            pacing: Pacing::new(&limits),
            ended: BTreeSet::new(),
            preparing: VecDeque::new(),
            planned: manifest.compaction,
            compaction: manifest.compaction,
            must_rewrite,
            is_closed: manifest.is_closed,
            is_committed: false,
            applied: manifest.applied,
            storing: Lane::default(),
            applying: Lane {
                jobs: [Work::Recover].into(),
                ..Lane::default()
            },
            serial: 0,
            limits,
        }
    }

    /// Whether it waits for tasks, and so for ever if one of them hangs.
    pub(crate) fn waits_for_tasks(&self) -> bool {
        self.tasks_run && (self.phase != Phase::Running || !self.preparing.is_empty())
    }

    /// The attempt that a transaction is in, or will be next.
    pub(crate) fn attempt_at(&self, id: u64) -> u32 {
        self.restart.attempts.get(&id).copied().unwrap_or(0)
    }

    pub(crate) fn first_unprepared(&self) -> u64 {
        self.preparing.front().map_or(self.open, |p| p.marker.id)
    }

    pub(crate) fn handle(&mut self, event: Event, now: Nanos, actions: &mut Vec<Action>) {
        match event {
            _ if self.phase == Phase::Ended => {}
            Event::Task {
                generation,
                task,
                id,
                signal,
            } => {
                if generation == self.restart.generation
                    && matches!(self.phase, Phase::Running | Phase::Closing)
                {
                    self.hear(task, id, signal, now, actions);
                }
            }
            Event::Gone(generation) => self.tasks_run &= generation != self.restart.generation,
            Event::Done { serial, taken } => self.finish_job(serial, taken, actions),
            Event::Retry { serial } => {
                if let Some(lane) = self.take_lane(serial) {
                    lane.failures = lane.failures.saturating_add(1);
                    lane.not_before = after(now, Backoff::default().after(lane.failures));
                }
            }
            Event::Stop => self.stopping = true,
            Event::Abort if self.phase == Phase::Aborting => {}
            Event::Abort => {
                self.phase = Phase::Aborting;
                actions.push(Action::Discard);
            }
        }
    }

    /// Does what is due, and returns when something next will be.
    pub(crate) fn advance(&mut self, now: Nanos, actions: &mut Vec<Action>) -> Nanos {
        let mut next = NEVER;
        if let Phase::RollingBack(time) = self.phase {
            // New tasks load what is decided, so that has to be all that is prepared.
            match now >= time {
                true if !self.tasks_run && self.storing.jobs.is_empty() => self.start(actions),
                true => {}
                false => next = time,
            }
        }
        if self.phase == Phase::Running {
            next = self.admit_and_close(now, actions);
        }
        let is_idle = self.storing.jobs.is_empty() && self.applying.jobs.is_empty();
        if self.phase == Phase::Aborting && is_idle && std::mem::take(&mut self.limits.hands_over) {
            self.storing.jobs.push_back(Work::Settle(self.applied));
        }
        let mut is_quiet = !self.tasks_run;
        for lane in [&mut self.storing, &mut self.applying] {
            if let (Some(work), None) = (lane.jobs.front(), lane.running) {
                if lane.failures > 0 && self.phase == Phase::Aborting {
                    continue;
                } else if now < lane.not_before {
                    next = next.min(lane.not_before);
                } else {
                    self.serial += 1;
                    lane.running = Some(self.serial);
                    actions.push(Action::Run {
                        serial: self.serial,
                        work: work.clone(),
                    });
                }
            }
            is_quiet &= lane.jobs.is_empty();
        }
        if is_quiet
            && self.phase != Phase::Ended
            && (self.is_committed || self.phase == Phase::Aborting)
        {
            self.phase = Phase::Ended;
            actions.push(Action::End {
                is_committed: self.is_committed,
            });
        }
        next
    }

    fn start(&mut self, actions: &mut Vec<Action>) {
        self.restart.generation += 1;
        self.restart.first = self.open;
        self.restart.halves = self.failures > EXACT_REPLAYS;
        (self.phase, self.tasks_run, self.admitted) = (Phase::Running, true, 0);
        actions.push(Action::Start(self.restart.clone()));
    }

    fn admit_and_close(&mut self, now: Nanos, actions: &mut Vec<Action>) -> Nanos {
        let admitted = self.applied + self.limits.in_flight;
        if std::mem::replace(&mut self.admitted, admitted) < admitted {
            actions.push(Action::Admit(admitted));
        }
        if self.open > admitted {
            return NEVER;
        }
        let is_last = self.stopping || self.ended.len() == self.limits.sources.len();
        let reading = self.limits.sources.difference(&self.ended).copied();
        let others = !self.preparing.is_empty() || !self.storing.jobs.is_empty();
        let due = self.pacing.due(reading, others);
        if !is_last && now < due {
            return due;
        }
        let everything = self.must_rewrite && self.preparing.is_empty();
        let sweep = self
            .planned
            .advance(self.open, everything, self.limits.least_sweep_bytes);
        let marker = Marker {
            id: self.open,
            sweep,
            is_last,
        };
        self.preparing.push_back(Preparing {
            marker,
            compaction: self.planned,
            parts: BTreeMap::new(),
        });
        self.pacing.close(now);
        self.open += 1;
        if is_last {
            self.phase = Phase::Closing;
        }
        actions.push(Action::Close(marker));
        NEVER
    }

    fn hear(
        &mut self,
        task: usize,
        id: u64,
        signal: Signal,
        now: Nanos,
        actions: &mut Vec<Action>,
    ) {
        match signal {
            Signal::HasWork | Signal::IsDue if id == self.open => {
                self.pacing.note_work(matches!(signal, Signal::IsDue), now);
            }
            Signal::CaughtUp if id == self.open => self.pacing.note_caught_up(task),
            Signal::HasWork | Signal::IsDue | Signal::CaughtUp => {}
            Signal::InputEnded => _ = self.ended.insert(task),
            Signal::Prepared(part) => {
                if let Some(preparing) = self.preparing.iter_mut().find(|p| p.marker.id == id) {
                    preparing.parts.insert(task, part);
                }
                let tasks = self.limits.tasks;
                while let Some(prepared) = self.preparing.pop_front_if(|p| p.parts.len() == tasks) {
                    self.complete(prepared);
                }
            }
            Signal::Failed => self.roll_back(id, now, actions),
        }
    }

    fn complete(
        &mut self,
        Preparing {
            marker,
            compaction,
            parts,
        }: Preparing,
    ) {
        let parts: Vec<_> = parts.into_values().collect();
        let sections = parts.iter().flat_map(|part| &part.sections);
        let output = sections
            .filter(|s| s.label.is_applied())
            .map(|s| s.bytes.len() as u64)
            .sum();
        self.pacing.note_output(output);
        // Output is stored beside state, and stays until the sweep has passed it.
        self.planned.debt += output + parts.iter().map(|part| part.saved.changed).sum::<u64>();
        self.planned.live_bytes = parts.iter().map(|part| part.saved.live).sum();
        let Compaction {
            debt, live_bytes, ..
        } = self.planned;
        self.compaction = Compaction {
            debt,
            live_bytes,
            ..compaction
        };

        let stays_closed = self.is_closed && !parts.iter().any(|part| part.was_active);
        self.is_closed = stays_closed || marker.is_last;
        (self.must_rewrite, self.failures) = (false, 0);
        // One with neither may only have come before the alarm whose results keep failing.
        if output > 0 || parts.iter().any(|part| part.records > 0) {
            self.setbacks = 0;
        }
        self.restart.attempts.remove(&marker.id);
        let complete = Complete {
            id: marker.id,
            parts,
            compaction: self.compaction,
            is_closed: self.is_closed,
            is_last: marker.is_last,
            is_repeat: stays_closed && marker.is_last,
        };
        self.storing
            .jobs
            .push_back(Work::Decide(Arc::new(complete), self.applied));
    }

    fn roll_back(&mut self, failed: u64, now: Nanos, actions: &mut Vec<Action>) {
        let first = self.first_unprepared();
        if self.phase == Phase::Closing && self.preparing.is_empty() {
            return;
        }
        let tried = if self.pacing.has_work() {
            self.open
        } else {
            self.open - 1
        };
        for id in first..=tried.max(failed) {
            *self.restart.attempts.entry(id).or_default() += 1;
        }
        self.failures = self.failures.saturating_add(1);
        self.setbacks = self.setbacks.saturating_add(1);
        self.phase = Phase::RollingBack(match self.setbacks {
            1 => now,
            setbacks => after(now, Backoff::default().after(setbacks - 1)),
        });
        (self.open, self.planned) = (first, self.compaction);
        self.preparing.clear();
        self.ended.clear();
        self.pacing.reopen();
        actions.push(Action::Discard);
    }

    /// The lane that runs this job, if one does, which then runs it no longer.
    fn take_lane(&mut self, serial: u64) -> Option<&mut Lane> {
        let mut lanes = [&mut self.storing, &mut self.applying].into_iter();
        let lane = lanes.find(|lane| lane.running == Some(serial))?;
        lane.running = None;
        Some(lane)
    }

    fn finish_job(&mut self, serial: u64, taken: u64, actions: &mut Vec<Action>) {
        let Some(lane) = self.take_lane(serial) else {
            return;
        };
        lane.failures = 0;
        match lane.jobs.pop_front().expect("it was running") {
            Work::Recover => {
                self.open = self.open.max(taken + 1);
                self.applied = self.open - 1;
                if self.phase == Phase::Recovering {
                    self.phase = Phase::RollingBack(0);
                }
            }
            Work::Decide(complete, _) => {
                actions.push(Action::Decided(complete.id));
                self.applying.jobs.push_back(Work::Apply(complete));
            }
            Work::Apply(complete) => {
                self.applied = complete.id;
                if self.phase == Phase::Closing && complete.id + 1 == self.open {
                    self.storing.jobs.push_back(Work::Settle(complete.id));
                }
            }
            Work::Settle(_) => self.is_committed = true,
        }
    }
}
