//! Finds what has work and does not move, and follows it to its cause.

use std::time::Duration;

use rainband_core::Role;
use rainband_core::operate::{
    AttemptStep, ComponentView, Observation, Phase, TaskView, TransactionsView, Trouble,
};

use super::Recent;
use super::diagnosis::{finding, readers};
use super::words::{because, span, titled};
use crate::model::{Finding, Health};

/// A shorter wait is no stall.
const PATIENCE: Duration = Duration::from_secs(5);
/// Failures that go on have lasted longer than the first, and are less far apart than the second.
const ONE_OFF: Duration = Duration::from_secs(1);
const FORGOTTEN: Duration = Duration::from_secs(40);
const NO_END: &str = "the work that it has under way does not end";

pub(super) fn find(recent: Recent<'_>) -> Vec<Finding> {
    let now = recent.now();
    let mut stalls = Vec::from_iter(
        now.transactions
            .as_ref()
            .and_then(|all| of_transactions(now, all)),
    );
    for (at, view) in now.components.iter().enumerate() {
        if stalls
            .iter()
            .all(|stall| stall.component.as_ref() != Some(&view.node.name))
        {
            stalls.extend(of_component(recent, at));
        }
    }
    stalls
}

/// Trouble is cleared by a success, so it stays on a task or a run that has been idle since.
pub(super) fn goes_on(now: &Observation, trouble: &Trouble) -> bool {
    trouble.last - trouble.since >= ONE_OFF && now.elapsed.saturating_sub(trouble.last) < FORGOTTEN
}

/// Trouble with transactions that has not lasted long enough to be a stall, or comes and goes.
pub(super) fn setbacks(recent: Recent<'_>) -> Option<Finding> {
    let (now, then) = (
        recent.now().transactions.as_ref()?,
        recent.then().transactions.as_ref()?,
    );
    let (what, trouble) = match (&now.storing, &now.applying) {
        (Some(trouble), _) | (_, Some(trouble)) => ("has to try a commit again", trouble),
        _ if now.summary.rollbacks > then.summary.rollbacks => {
            let last = now
                .attempts
                .iter()
                .find(|attempt| attempt.step == AttemptStep::RolledBack)?;
            ("has transactions rolled back", last.trouble.as_ref()?)
        }
        _ => return None,
    };
    Some(
        Obstacle::of(recent.now(), trouble).finding(Health::Failing, |who| format!("{who} {what}")),
    )
}

/// Something that a transaction waits for: a component, or else the disk.
struct Obstacle<'a> {
    component: Option<&'a ComponentView>,
    cause: &'a str,
}

impl<'a> Obstacle<'a> {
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

fn of_transactions(now: &Observation, all: &TransactionsView) -> Option<Finding> {
    let oldest = all.attempts.iter().rfind(|attempt| attempt.ended.is_none());
    let (id, since, obstacle) = match (
        oldest,
        all.rolled_back.as_ref().filter(|it| goes_on(now, it)),
    ) {
        (Some(oldest), _) if oldest.step == AttemptStep::Applying => {
            (Some(oldest.id), oldest.step_began, in_sinks(now, all)?)
        }
        (Some(oldest), _) if oldest.step == AttemptStep::Storing => {
            let cause = all
                .storing
                .as_ref()
                .map_or("it does not answer", |trouble| &trouble.cause);
            (
                Some(oldest.id),
                oldest.step_began,
                Obstacle {
                    component: None,
                    cause,
                },
            )
        }
        (_, Some(trouble)) => (
            Some(all.summary.last + 1),
            trouble.since,
            Obstacle::of(now, trouble),
        ),
        (Some(oldest), _) => (Some(oldest.id), oldest.closed, in_tasks(now, oldest.id)?),
        (None, None) if now.phase == Phase::Starting => (None, Duration::ZERO, in_sinks(now, all)?),
        (None, None) => return None,
    };
    let (subject, waited) = (
        id.map_or("the start".into(), |id| format!("transaction {id}")),
        now.elapsed.saturating_sub(since),
    );
    (waited >= PATIENCE).then(|| {
        obstacle.finding(Health::Stalled, |who| {
            format!("{subject} has waited {} for {who}", span(waited))
        })
    })
}

/// Sinks that are only slow have a backlog too, but each of their commits ends.
fn in_sinks<'a>(now: &'a Observation, all: &'a TransactionsView) -> Option<Obstacle<'a>> {
    if let Some(trouble) = &all.applying {
        return Some(Obstacle::of(now, trouble));
    }
    let is_hung = |view: &&ComponentView| view.tasks.iter().any(|task| task.in_commit >= PATIENCE);
    Some(Obstacle {
        component: Some(now.components.iter().find(is_hung)?),
        cause: "it does not answer",
    })
}

/// Of the tasks that are still in a transaction, one that is stuck, and not just behind another.
fn in_tasks(now: &Observation, id: u64) -> Option<Obstacle<'_>> {
    let is_in = |task: &&TaskView| (1..=id).contains(&task.transaction);
    let all = || {
        now.components.iter().flat_map(|view| {
            view.tasks
                .iter()
                .filter(is_in)
                .map(move |task| (view, task))
        })
    };
    let stuck = all().find_map(|(view, task)| Some((view, stuck_for(now, task)?.1)));
    let (view, cause) = stuck.or_else(|| {
        // With nothing moving, it is the first whose own input is not held up by another's.
        let is_first = |view: &ComponentView| {
            all().all(|(before, _)| {
                readers(now, before).all(|reader| reader.node.name != view.node.name)
            })
        };
        let waits = |view: &ComponentView| {
            readers(now, view).any(|reader| reader.tasks.iter().any(is_full))
        };
        let is_still = all().all(|(_, task)| task.still_for >= PATIENCE && task.in_call.is_zero());
        let blocked = all().rfind(|(view, task)| is_full(task) && !waits(view));
        let (view, _) = blocked
            .or_else(|| all().find(|(view, _)| is_first(view)))
            .filter(|_| is_still)?;
        (view.node.role == Role::Bolt).then_some((view, NO_END))
    })?;
    Some(Obstacle {
        component: Some(view),
        cause,
    })
}

fn is_full(task: &TaskView) -> bool {
    task.queue_fill >= 1.0
}

/// For how long a task has got nowhere, and why, if it is failing or hung.
fn stuck_for<'a>(now: &Observation, task: &'a TaskView) -> Option<(Duration, &'a str)> {
    let stuck = match &task.trouble {
        Some(trouble) if task.queued > 0 || goes_on(now, trouble) => (
            now.elapsed
                .saturating_sub(trouble.since)
                .min(task.still_for),
            &*trouble.cause,
        ),
        _ => (task.in_call, "one call has not returned"),
    };
    (stuck.0 >= PATIENCE).then_some(stuck)
}

fn of_component(recent: Recent<'_>, at: usize) -> Option<Finding> {
    let (now, view) = (recent.now(), &recent.now().components[at]);
    // A spout may block for as long as it has nothing.
    let has_work = |task: &&TaskView| {
        view.node.role == Role::Bolt || task.trouble.is_some() && now.phase != Phase::Inactive
    };
    let stuck = view
        .tasks
        .iter()
        .filter(has_work)
        .filter_map(|task| stuck_for(now, task));
    // In a transaction a task may wait with input, for a marker or a commit.
    let is_free = now.transactions.is_none()
        && readers(now, view).all(|reader| !reader.tasks.iter().any(is_full));
    let deaf = view
        .tasks
        .iter()
        .zip(&recent.then().components[at].tasks)
        .filter(|(task, then)| {
            is_free
                && then.queued > 0
                && task.queued > 0
                && task.counts == then.counts
                && task.busy - then.busy.min(task.busy) < ONE_OFF
        });
    let deaf = deaf
        .map(|(task, _)| (task.still_for, NO_END))
        .filter(|&(time, _)| time >= PATIENCE);
    let (time, cause) = stuck.max().or_else(|| {
        deaf.max()
            .filter(|_| now.elapsed - recent.then().elapsed >= PATIENCE)
    })?;
    let message = format!(
        "{} has got nowhere for {}{}",
        titled(view),
        span(time),
        because(Some(cause))
    );
    Some(finding(Health::Stalled, view, message))
}
