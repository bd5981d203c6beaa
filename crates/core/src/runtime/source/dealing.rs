//! Gives each partition to a task, and on a cluster has all workers agree on that.

use std::cmp::Reverse;
use std::sync::Arc;

use super::Source;
use super::listing::Listed;
use super::positions::key_of;
use crate::runtime::Context;
use crate::state::{decode, encode};
use crate::topology::{Failure, TaskId};

type Dealt<S> = Vec<(<S as Source>::Partition, usize)>;

/// In turn, unless their costs have been measured.
pub(super) fn deal<S: Source>(
    partitions: Vec<S::Partition>,
    context: &Context,
) -> Result<Dealt<S>, Failure> {
    let (tasks, source) = (context.parallelism(), context.task_id().component);
    let measured = context
        .run
        .remote
        .as_ref()
        .map(|remote| &remote.loads.expected[source]);
    let Some(measured) = measured.filter(|measured| !measured.is_empty()) else {
        return Ok(partitions.into_iter().zip((0..tasks).cycle()).collect());
    };
    // Only the heaviest are measured, so another is no heavier than any of those.
    let least = measured.values().min().unwrap_or(&0);
    let cost = |partition| Ok(1 + measured.get(&*key_of::<S>(partition)?).unwrap_or(least));
    let costs = partitions
        .iter()
        .map(cost)
        .collect::<Result<Vec<u64>, String>>();
    Ok(partitions
        .into_iter()
        .zip(heaviest_first(&costs.map_err(Failure::stop)?, tasks))
        .collect())
}

/// The task for each cost: the heaviest that is left goes to the task that has least.
fn heaviest_first(costs: &[u64], tasks: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..costs.len());
    order.sort_by_key(|&at| Reverse(costs[at]));
    let (mut totals, mut owners) = (vec![0; tasks], vec![0; costs.len()]);
    for at in order {
        owners[at] = (0..tasks).min_by_key(|&task| totals[task]).unwrap_or(0);
        totals[owners[at]] += costs[at];
    }
    owners
}

pub(super) fn publish<S: Source>(listed: &Listed<S>, context: &Context) -> Result<(), Failure> {
    if let Some(remote) = &context.run.remote {
        let mut list = Vec::new();
        listed
            .iter()
            .try_for_each(|entry| encode(entry, &mut list))
            .map_err(Failure::stop)?;
        remote.publish_listing(context.task_id().component, &list);
    }
    Ok(())
}

/// The list of the worker that has the source's first task, unless that is this one.
pub(super) fn listed_elsewhere<S: Source>(context: &Context) -> Option<Result<Listed<S>, Failure>> {
    let (run, first) = (
        &context.run,
        TaskId {
            index: 0,
            ..context.task_id()
        },
    );
    let remote = run.remote.as_ref().filter(|_| !run.is_here(first))?;
    let is_wanted = || {
        context.handle.show_progress();
        !context.generation.is_discarded() && run.clock.now() < run.deadline()
    };
    let read = |list: Arc<[u8]>| {
        let mut rest = &list[..];
        let entries = std::iter::from_fn(|| (!rest.is_empty()).then(|| decode(&mut rest)));
        entries
            .collect::<Result<_, _>>()
            .map(Arc::new)
            .map_err(Failure::stop)
    };
    let list = remote.listings.read(first.component, is_wanted);
    Some(list.map_or(
        Err(Failure::retry("its partitions have not been listed")),
        read,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_partition_gets_a_task_to_itself() {
        assert_eq!(heaviest_first(&[1, 9, 2, 3, 2], 2), [1, 0, 1, 1, 1]);
    }
}
