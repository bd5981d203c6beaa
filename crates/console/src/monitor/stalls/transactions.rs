//! What the oldest transaction waits for.

use std::time::Duration;

use rainband_core::Role;
use rainband_core::operate::{
    AttemptStep, ComponentView, Observation, Phase, TaskView, TransactionsView, Trouble,
};

use super::{NO_END, PATIENCE, goes_on, is_full, is_held_back, stuck_for};
use crate::model::{Finding, Health};
use crate::monitor::Recent;
use crate::monitor::diagnosis::readers;
use crate::monitor::words::{because, span, titled};

const NO_ANSWER: &str = "it does not answer";

/// Something that a transaction waits for: a component, or else the disk.
struct Obstacle<'a> {
    component: Option<&'a ComponentView>,
    cause: &'a str,
}

impl<'a> Obstacle<'a> {
    fn at(component: &'a ComponentView, cause: &'a str) -> Self {
        Self {
            component: Some(component),
            cause,
        }
    }

    fn of(now: &'a Observation, trouble: &'a Trouble) -> Self {
        Self {
            component: (now.components.iter())
                .find(|view| trouble.component.as_ref() == Some(&view.node.name)),
            cause: &trouble.cause,
        }
    }

    fn finding(self, health: Health, say: impl FnOnce(String) -> String) -> Finding {
        Finding {
            health,
            component: self.component.map(|view| view.node.name.clone()),
            message: say(self.component.map_or("the disk".into(), titled))
                + &because(Some(self.cause)),
        }
    }
}

/// Trouble with transactions that has not lasted long enough to be a stall, or comes and goes.
pub(in crate::monitor) fn setbacks(recent: Recent<'_>) -> Option<Finding> {
    let now = recent.now().transactions.as_ref()?;
    let then = recent.then().transactions.as_ref()?;
    let (what, trouble) = match (&now.storing, &now.applying) {
        (Some(trouble), _) | (_, Some(trouble)) => ("has to try a commit again", trouble),
        _ if now.summary.rollbacks > then.summary.rollbacks => {
            let last = (now.attempts.iter()).find(|it| it.step == AttemptStep::RolledBack)?;
            ("has transactions rolled back", last.trouble.as_ref()?)
        }
        _ => return None,
    };
    let obstacle = Obstacle::of(recent.now(), trouble);
    Some(obstacle.finding(Health::Failing, |who| format!("{who} {what}")))
}

pub(super) fn stall(now: &Observation) -> Option<Finding> {
    let all = now.transactions.as_ref()?;
    let oldest = all.attempts.iter().rfind(|attempt| attempt.ended.is_none());
    let rollbacks = all.rolled_back.as_ref().filter(|it| goes_on(now, it));
    let (id, since, obstacle) = match (oldest, rollbacks) {
        (Some(oldest), _) if oldest.step == AttemptStep::Applying => {
            (Some(oldest.id), oldest.step_began, in_sinks(now, all)?)
        }
        (Some(oldest), _) if oldest.step == AttemptStep::Storing => {
            (Some(oldest.id), oldest.step_began, in_store(all))
        }
        (_, Some(trouble)) => {
            let next = all.summary.last + 1;
            (Some(next), trouble.since, Obstacle::of(now, trouble))
        }
        (Some(oldest), _) => (Some(oldest.id), oldest.closed, in_tasks(now, oldest.id)?),
        (None, None) if now.phase == Phase::Starting => (None, Duration::ZERO, in_sinks(now, all)?),
        (None, None) => return None,
    };
    let subject = id.map_or("the start".into(), |id| format!("transaction {id}"));
    let waited = now.elapsed.saturating_sub(since);
    let say = |who| format!("{subject} has waited {} for {who}", span(waited));
    (waited >= PATIENCE).then(|| obstacle.finding(Health::Stalled, say))
}

fn in_store(all: &TransactionsView) -> Obstacle<'_> {
    Obstacle {
        component: None,
        cause: all.storing.as_ref().map_or(NO_ANSWER, |it| &it.cause),
    }
}

/// Sinks that are only slow have a backlog too, but each of their commits ends.
fn in_sinks<'a>(now: &'a Observation, all: &'a TransactionsView) -> Option<Obstacle<'a>> {
    if let Some(trouble) = &all.applying {
        return Some(Obstacle::of(now, trouble));
    }
    let is_hung = |view: &&ComponentView| view.tasks.iter().any(|task| task.in_commit >= PATIENCE);
    let hung = now.components.iter().find(is_hung)?;
    Some(Obstacle::at(hung, NO_ANSWER))
}

/// Of the tasks that are still in a transaction, one that is stuck, and not just behind another.
fn in_tasks(now: &Observation, id: u64) -> Option<Obstacle<'_>> {
    let mut behind: Vec<(&ComponentView, &TaskView)> = Vec::new();
    for view in &now.components {
        let tasks = view.tasks.iter().map(|task| (view, task));
        behind.extend(tasks.filter(|(_, task)| (1..=id).contains(&task.transaction)));
    }
    let behind = || behind.iter().copied();
    let stuck = behind().find_map(|(view, task)| Some(Obstacle::at(view, stuck_for(now, task)?.1)));
    let is_still = |task: &TaskView| task.still_for >= PATIENCE && task.in_call.is_zero();
    if stuck.is_some() || !behind().all(|(_, task)| is_still(task)) {
        return stuck;
    }
    // Nothing moves. It is the last with a full queue, or else the first that waits for no other.
    let waits_for_input = |view: &ComponentView| {
        let mut fed = behind().flat_map(|(sender, _)| readers(now, sender));
        fed.any(|reader| reader.node.name == view.node.name)
    };
    let blocked = behind().rfind(|(view, task)| is_full(task) && !is_held_back(now, view));
    let (view, _) = blocked.or_else(|| behind().find(|(view, _)| !waits_for_input(view)))?;
    (view.node.role == Role::Bolt).then(|| Obstacle::at(view, NO_END))
}
