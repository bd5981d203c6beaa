//! A component that gets nowhere, whether or not a transaction waits for it.

use std::time::Duration;

use rainband_core::Role;
use rainband_core::operate::{Phase, TaskView};

use super::{NO_END, ONE_OFF, PATIENCE, is_held_back, stuck_for};
use crate::model::{Finding, Health};
use crate::monitor::Recent;
use crate::monitor::diagnosis::finding;
use crate::monitor::words::{because, span, titled};

pub(super) fn stall(recent: Recent<'_>, at: usize) -> Option<Finding> {
    let (now, view) = (recent.now(), &recent.now().components[at]);
    // A spout may block for as long as it has nothing.
    let has_work = |task: &&TaskView| {
        view.node.role == Role::Bolt || task.trouble.is_some() && now.phase != Phase::Inactive
    };
    let tasks = view.tasks.iter().filter(has_work);
    let stuck = tasks.filter_map(|task| stuck_for(now, task)).max();
    let (time, cause) = stuck.or_else(|| Some((deaf_for(recent, at)?, NO_END)))?;
    let (who, cause) = (titled(view), because(Some(cause)));
    let message = format!("{who} has got nowhere for {}{cause}", span(time));
    Some(finding(Health::Stalled, view, message))
}

/// For how long one of its tasks has left its input unread, with nothing in its way.
fn deaf_for(recent: Recent<'_>, at: usize) -> Option<Duration> {
    let (now, then) = (recent.now(), recent.then());
    let view = &now.components[at];
    // In a transaction a task may wait with input, for a marker or a commit.
    let may_wait = now.transactions.is_some() || is_held_back(now, view);
    if may_wait || now.elapsed - then.elapsed < PATIENCE {
        return None;
    }
    let is_deaf = |(task, then): &(&TaskView, &TaskView)| {
        then.queued > 0
            && task.queued > 0
            && task.counts == then.counts
            && task.busy.saturating_sub(then.busy) < ONE_OFF
    };
    let tasks = view.tasks.iter().zip(&then.components[at].tasks);
    let longest = tasks.filter(is_deaf).map(|(task, _)| task.still_for).max();
    longest.filter(|&time| time >= PATIENCE)
}
