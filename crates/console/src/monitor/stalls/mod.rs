//! Finds what has work and does not move, and follows it to its cause.

mod components;
mod transactions;

use std::time::Duration;

use rainband_core::operate::{ComponentView, Observation, TaskView, Trouble};
pub(super) use transactions::setbacks;

use super::Recent;
use super::diagnosis::readers;
use crate::model::Finding;

/// A shorter wait is no stall.
const PATIENCE: Duration = Duration::from_secs(5);
/// Failures that go on have lasted longer than the first, and are less far apart than the second.
const ONE_OFF: Duration = Duration::from_secs(1);
const FORGOTTEN: Duration = Duration::from_secs(40);
const NO_END: &str = "the work that it has under way does not end";

pub(super) fn find(recent: Recent<'_>) -> Vec<Finding> {
    let mut stalls = Vec::from_iter(transactions::stall(recent.now()));
    let blamed = stalls.first().and_then(|stall| stall.component.clone());
    for (at, view) in recent.now().components.iter().enumerate() {
        if blamed.as_ref() != Some(&view.node.name) {
            stalls.extend(components::stall(recent, at));
        }
    }
    stalls
}

/// Trouble is cleared by a success, so it stays on a task or a run that has been idle since.
pub(super) fn goes_on(now: &Observation, trouble: &Trouble) -> bool {
    trouble.last - trouble.since >= ONE_OFF && now.elapsed.saturating_sub(trouble.last) < FORGOTTEN
}

/// For how long a task has got nowhere, and why, if it is failing or hung.
fn stuck_for<'a>(now: &Observation, task: &'a TaskView) -> Option<(Duration, &'a str)> {
    let stuck = match &task.trouble {
        Some(trouble) if task.queued > 0 || goes_on(now, trouble) => {
            let failing_for = now.elapsed.saturating_sub(trouble.since);
            (failing_for.min(task.still_for), &*trouble.cause)
        }
        _ => (task.in_call, "one call has not returned"),
    };
    (stuck.0 >= PATIENCE).then_some(stuck)
}

fn is_full(task: &TaskView) -> bool {
    task.queue_fill >= 1.0
}

/// Whether a full queue after it may be what keeps it from working.
fn is_held_back(now: &Observation, view: &ComponentView) -> bool {
    readers(now, view).any(|reader| reader.tasks.iter().any(is_full))
}
