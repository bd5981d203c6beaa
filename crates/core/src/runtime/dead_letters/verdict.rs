//! Ends a run in which a component rejects nearly all that it gets.
//!
//! Those records are committed as dead letters, so a repeat of the run would find nothing to do, and
//! succeed. The verdict therefore stays in the state directory until it is answered.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::metrics::Counts;
use crate::runtime::{Memo, Run};
use crate::topology::{Error, Role};

/// How many rejections it takes to call a set-up wrong: while the run goes on, and at its end.
const EVIDENCE_WHILE_RUNNING: u64 = 1000;
const EVIDENCE_AT_END: u64 = 10;
const FILE: &str = "verdict";

#[derive(Default)]
pub(super) struct Judge {
    /// By component.
    latest_causes: BTreeMap<usize, String>,
    /// How many of its letters were an earlier run's, whose other records this one has not counted.
    inherited: BTreeMap<usize, u64>,
    verdict: Option<Verdict>,
}

#[derive(Serialize, Deserialize)]
struct Verdict {
    component: String,
    rejected: u64,
    total: u64,
    cause: String,
}

impl Judge {
    pub(super) fn hear(&mut self, component: usize, cause: &str) {
        self.latest_causes.insert(component, cause.into());
    }

    pub(super) fn excuse(&mut self, component: usize) {
        *self.inherited.entry(component).or_default() += 1;
    }

    pub(super) fn review(&mut self, run: &Run) {
        self.judge(run, EVIDENCE_WHILE_RUNNING);
    }

    pub(super) fn conclude(&mut self, run: &Run) {
        let transactions = run.summary().transactions.unwrap_or_default();
        let directory = transactions.directory.filter(|_| run.remote.is_none());
        let file = directory.map(|directory| directory.join(FILE));
        let earlier = file.as_deref().and_then(Verdict::load);
        // On a cluster this may be the end of a short round, and not of the input.
        let evidence = match transactions.resumed_after > 0 && run.remote.is_some() {
            true => EVIDENCE_WHILE_RUNNING,
            false => EVIDENCE_AT_END,
        };
        self.judge(run, evidence);
        let Some(file) = file else { return };
        let noted = match (&self.verdict, earlier) {
            (Some(verdict), _) => verdict.save(&file),
            (None, Some(earlier)) if earlier.stands(run) => return earlier.repeat(run),
            (None, Some(_)) => std::fs::remove_file(&file),
            (None, None) => return,
        };
        if let Err(error) = noted {
            log::warn!("{}: {error}", file.display());
        }
    }

    fn judge(&mut self, run: &Run, evidence: u64) {
        for (&component, cause) in &self.latest_causes {
            let inherited = self.inherited.get(&component).copied().unwrap_or(0);
            let (rejected, total) = tally(run, component, inherited);
            if self.verdict.is_none() && rejected >= evidence && is_over_limit(run, rejected, total)
            {
                let component = run.graph.name(component);
                run.fail(Error::MostlyRejected {
                    component: component.into(),
                    rejected,
                    total,
                    cause: cause.clone(),
                });
                self.verdict = Some(Verdict {
                    component: component.into(),
                    rejected,
                    total,
                    cause: cause.clone(),
                });
            }
        }
    }
}

impl Verdict {
    fn load(file: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    fn save(&self, file: &Path) -> std::io::Result<()> {
        Memo::in_file(file.into()).save(&serde_json::to_vec(self)?)
    }

    /// Until its component has taken a record, or the limit allows its share, as in a replay.
    fn stands(&self, run: &Run) -> bool {
        let tally = run.graph.find(&self.component).map(|at| tally(run, at, 0));
        tally.is_some_and(|(rejected, total)| rejected == total)
            && is_over_limit(run, self.rejected, self.total)
    }

    /// A run that was stopped may not have come to its input.
    fn repeat(self, run: &Run) {
        if !run.is_stopping() {
            run.fail(Error::Component {
                component: self.component,
                cause: format!(
                    "it rejected {} of {} records in an earlier run, and has taken none since. \
                     Mend the set-up and run `dead-letters replay`, or raise `reject_limit`; the \
                     latest: {}",
                    self.rejected, self.total, self.cause
                ),
            });
        }
    }
}

fn is_over_limit(run: &Run, rejected: u64, total: u64) -> bool {
    rejected as f64 > run.settings.reject_limit * total as f64
}

/// How many records a component has rejected in this run, and how many it has had.
fn tally(run: &Run, component: usize, inherited: u64) -> (u64, u64) {
    let (mut counts, mut records) = (Counts::default(), 0);
    for task in run.graph.tasks_of(component) {
        let stats = run.metrics(task).lock();
        counts += stats.counts;
        records += stats.records;
    }
    let total = match run.graph.components[component].role {
        Role::Spout => records,
        Role::Bolt => counts.executed.saturating_sub(counts.failed),
    };
    let rejected = counts.rejected.saturating_sub(inherited);
    (rejected, total.max(rejected))
}
