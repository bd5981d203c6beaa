//! Finds what has work and does not move, and follows it to its cause.

use std::time::Duration;

use rainband_core::Role;
use rainband_core::operate::{
    AttemptStep, ComponentView, Observation, Phase, TaskView, TransactionsView, Trouble,
};

use super::Recent;
use super::diagnosis::finding;
use super::words::{because, span, titled};
use crate::model::{Finding, Health};

/// A shorter wait is no stall.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn find(recent: Recent<'_>) -> Vec<Finding> {
    let now = recent.now();
    let transactions = now.transactions.as_ref();
    let mut stalls = Vec::from_iter(transactions.and_then(|all| of_transactions(recent, all)));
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

/// Trouble with transactions that has not lasted long enough to be a stall, or comes and goes.
pub(super) fn setbacks(recent: Recent<'_>) -> Option<Finding> {
    let (now, then) = (
        recent.now().transactions.as_ref()?,
        recent.then().transactions.as_ref()?,
    );
    let (what, component, cause) = match (&now.storing, &now.applying) {
        (Some(trouble), _) | (_, Some(trouble)) => (
            "a commit is being tried again",
            trouble.component.clone(),
            trouble.to_string(),
        ),
        _ if now.summary.rollbacks > then.summary.rollbacks => {
            let rolled_back = now
                .attempts
                .iter()
                .find(|attempt| attempt.step == AttemptStep::RolledBack)?;
            let cause = rolled_back.cause.clone()?;
            let mut names = recent.now().components.iter().map(|view| &view.node.name);
            let component = names.find(|name| cause.starts_with(&format!("`{name}`: ")));
            (
                "transactions are being rolled back",
                component.cloned(),
                cause,
            )
        }
        _ => return None,
    };
    Some(Finding {
        health: Health::Failing,
        component,
        message: format!("{what}{}", because(Some(&cause))),
    })
}

/// Something that a transaction waits for.
struct Obstacle<'a> {
    component: Option<&'a ComponentView>,
    cause: Option<String>,
}

fn of_transactions(recent: Recent<'_>, all: &TransactionsView) -> Option<Finding> {
    let now = recent.now();
    let oldest = all.attempts.iter().rfind(|attempt| attempt.ended.is_none());
    let (subject, since, obstacle) = match (oldest, &all.rolled_back) {
        (Some(oldest), _) if oldest.step == AttemptStep::Applying => {
            (Some(oldest.id), oldest.closed, in_sinks(now, all)?)
        }
        (Some(oldest), _) if oldest.step == AttemptStep::Storing => {
            let cause = all.storing.as_ref().map(|trouble| trouble.cause.clone());
            (
                Some(oldest.id),
                oldest.closed,
                Obstacle {
                    component: None,
                    cause,
                },
            )
        }
        (_, Some(trouble)) => (
            Some(all.summary.last + 1),
            trouble.since,
            of_trouble(now, trouble),
        ),
        (Some(oldest), _) => (Some(oldest.id), oldest.closed, in_tasks(recent, oldest.id)?),
        (None, None) if now.phase == Phase::Starting => (None, Duration::ZERO, in_sinks(now, all)?),
        (None, None) => return None,
    };
    let waited = now.elapsed.saturating_sub(since);
    (waited >= PATIENCE).then(|| Finding {
        health: Health::Stalled,
        component: obstacle.component.map(|view| view.node.name.clone()),
        message: format!(
            "{} has waited {} for {}{}",
            subject.map_or("the start".into(), |id| format!("transaction {id}")),
            span(waited),
            obstacle.component.map_or("the disk".into(), titled),
            because(obstacle.cause.as_deref())
        ),
    })
}

fn of_trouble<'a>(now: &'a Observation, trouble: &Trouble) -> Obstacle<'a> {
    Obstacle {
        component: now
            .components
            .iter()
            .find(|view| trouble.component.as_ref() == Some(&view.node.name)),
        cause: Some(trouble.cause.clone()),
    }
}

/// Sinks that are only slow have a backlog too, but each of their commits ends.
fn in_sinks<'a>(now: &'a Observation, all: &TransactionsView) -> Option<Obstacle<'a>> {
    if let Some(trouble) = &all.applying {
        return Some(of_trouble(now, trouble));
    }
    let is_hung = |view: &&ComponentView| view.tasks.iter().any(|task| task.in_commit >= PATIENCE);
    Some(Obstacle {
        component: Some(now.components.iter().find(is_hung)?),
        cause: Some("it does not answer".into()),
    })
}

/// Of the tasks that are still in a transaction, one that is stuck, and not just behind another.
fn in_tasks(recent: Recent<'_>, id: u64) -> Option<Obstacle<'_>> {
    let stuck = |(at, view)| {
        let behind = tasks(recent, at).filter(|(now, _)| (1..=id).contains(&now.transaction));
        let causes = behind.filter_map(|(now, then)| stuck_for(recent.now(), now, then));
        Some(Obstacle {
            component: Some(view),
            cause: Some(causes.min()?.1),
        })
    };
    recent.now().components.iter().enumerate().find_map(stuck)
}

/// Each task of a component, as it is now and as it was.
fn tasks(recent: Recent<'_>, at: usize) -> impl Iterator<Item = (&TaskView, &TaskView)> {
    recent.now().components[at]
        .tasks
        .iter()
        .zip(&recent.then().components[at].tasks)
}

/// Since when a task has got nowhere, and why, if it is failing or hung.
fn stuck_for(seen: &Observation, now: &TaskView, then: &TaskView) -> Option<(Duration, String)> {
    let done = |task: &TaskView| {
        task.counts.acked + task.counts.emitted.saturating_sub(task.counts.replayed)
    };
    let stuck = match &now.trouble {
        Some(trouble) if done(now) <= done(then) => (trouble.since, trouble.cause.clone()),
        _ => (
            seen.elapsed.saturating_sub(now.in_call),
            "one call has not returned".into(),
        ),
    };
    (stuck.0 + PATIENCE <= seen.elapsed).then_some(stuck)
}

fn of_component(recent: Recent<'_>, at: usize) -> Option<Finding> {
    let (seen, view) = (recent.now(), &recent.now().components[at]);
    // A spout may block for as long as it has nothing.
    let has_work = |(now, _): &(&TaskView, &TaskView)| {
        view.node.role == Role::Bolt || now.trouble.is_some() && seen.phase != Phase::Inactive
    };
    let stuck = tasks(recent, at)
        .filter(has_work)
        .filter_map(|(now, then)| stuck_for(seen, now, then));
    let (since, cause) = stuck.min()?;
    let message = format!(
        "{} has got nowhere for {}{}",
        titled(view),
        span(seen.elapsed - since),
        because(Some(&cause))
    );
    Some(finding(Health::Stalled, view, message))
}
