//! Gives key groups to tasks, and tasks to workers.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::repeat_n;

use rainband_core::operate::share::{HEAD, KEY_GROUPS, Profile, Sketch, Spread, owner_of_group};

use super::Groups;
use super::costs::{Cost, Costs};
use crate::records::Layout;

/// With fewer tuples than this, their spread may be chance.
const LEAST_SAMPLE: u64 = 200;
/// The record of a topology keeps the costs of so many of a source's partitions.
const HEAVIEST_PARTITIONS: usize = 256;
/// In cores: what a task counts for at least, so that idle ones are spread too.
const LEAST_COST: f64 = 0.001;

/// `counts` has each component's number of tasks. `old` is the layout that `costs` were measured in.
pub(crate) fn lay_out(
    profile: &Profile,
    counts: &[usize],
    workers: usize,
    old: &Layout,
    costs: &Costs,
) -> Layout {
    let (mut spreads, mut weights) = (Vec::new(), Vec::new());
    for (sketch, &count) in profile.components.iter().zip(counts) {
        let (cost, old) = (costs.0.get(&sketch.name), old.get(&sketch.name));
        let spread = divide(sketch, count, old, cost);
        weights.extend(weigh(&spread, count, cost));
        spreads.push(spread);
    }

    // Tasks are numbered in the graph's order, after one that stands for the head.
    let firsts = Vec::from_iter(counts.iter().scan(1, |next, count| {
        Some(std::mem::replace(next, *next + count))
    }));
    let groups = group(profile, counts, &firsts);
    let mut parties = BTreeMap::from([(0, Party::default())]);
    let components = (0..counts.len()).flat_map(|at| repeat_n(at, counts[at]));
    for ((task, weight), component) in (1..).zip(weights).zip(components) {
        let party = parties.entry(groups.first(task)).or_default();
        party.weight += weight.max(LEAST_COST);
        party.is_busy |= weight > LEAST_COST;
        party.components.push(component);
    }
    let homes = house(parties, workers);

    for ((spread, &first), count) in spreads.iter_mut().zip(&firsts).zip(counts) {
        spread.workers = (first..first + count)
            .map(|task| homes[&groups.first(task)])
            .collect();
    }
    profile
        .components
        .iter()
        .map(|it| it.name.clone())
        .zip(spreads)
        .collect()
}

/// Tasks that go to one worker.
#[derive(Default)]
struct Party {
    weight: f64,
    /// Whether any of them has been measured at work.
    is_busy: bool,
    /// That of each task.
    components: Vec<usize>,
}

/// The worker of each party, by its first task. The head's comes first, and then the heaviest.
fn house(parties: BTreeMap<usize, Party>, workers: usize) -> BTreeMap<usize, usize> {
    let mut order = Vec::from_iter(parties);
    order[1..].sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight));
    let (mut loads, mut homes) = (vec![0.0_f64; workers], BTreeMap::new());
    let mut tasks = BTreeMap::<usize, Vec<usize>>::new();
    for (first, party) in order {
        // Nothing says how one idle component compares with another, so each is spread by itself.
        let own = party.components.first().filter(|_| !party.is_busy);
        let own = own.and_then(|component| tasks.get(component));
        let siblings = |worker: usize| own.map_or(0, |by_worker| by_worker[worker]);
        let best = (0..workers)
            .min_by(|&a, &b| (siblings(a).cmp(&siblings(b))).then(loads[a].total_cmp(&loads[b])));
        let home = best.filter(|_| first != 0).unwrap_or(HEAD);
        loads[home] += party.weight;
        for component in party.components {
            tasks.entry(component).or_insert_with(|| vec![0; workers])[home] += 1;
        }
        homes.insert(first, home);
    }
    homes
}

/// What each worker would have to do under a layout, in cores. `is_measured` says that it is the one
/// that the costs are from.
pub(crate) fn worker_loads(
    layout: &Layout,
    workers: usize,
    costs: &Costs,
    is_measured: bool,
) -> Vec<f64> {
    let mut loads = vec![0.0; workers];
    for (name, spread) in layout {
        let weights = match costs.0.get(name) {
            Some(cost) if is_measured => cost.tasks.clone(),
            cost => weigh(spread, spread.workers.len(), cost),
        };
        for (&worker, weight) in spread.workers.iter().zip(weights) {
            loads[worker] += weight;
        }
    }
    loads
}

/// Joins the tasks that have to share a worker, and then those that had better.
fn group(profile: &Profile, counts: &[usize], firsts: &[usize]) -> Groups {
    let tasks = |component: usize| firsts[component]..firsts[component] + counts[component];
    let mut groups = Groups::new(1 + counts.iter().sum::<usize>());
    let mut is_bound = vec![false; counts.len()];
    for (at, sketch) in profile.components.iter().enumerate() {
        let anchor = if sketch.is_at_head { 0 } else { firsts[at] };
        if sketch.is_at_head || !sketch.stays_with.is_empty() {
            for &other in sketch.stays_with.iter().chain([&at]) {
                tasks(other).for_each(|task| groups.join(anchor, task));
                is_bound[other] = true;
            }
        }
    }
    // A tuple that is only passed on should not cross the network, unless its sender is held in one
    // worker, which would then get all the work.
    for (at, sketch) in profile.components.iter().enumerate() {
        for &from in sketch
            .follows
            .iter()
            .filter(|&&from| counts[from] == counts[at])
        {
            if counts[at] == 1 || !is_bound[from] && !is_bound[at] {
                tasks(from)
                    .zip(tasks(at))
                    .for_each(|(a, b)| groups.join(a, b));
            }
        }
    }
    groups
}

/// Shares out a component's keys or partitions. What has not been measured anew stays as it was.
fn divide(sketch: &Sketch, count: usize, old: Option<&Spread>, cost: Option<&Cost>) -> Spread {
    let (mut spread, nothing) = (old.cloned().unwrap_or_default(), Cost::default());
    let cost = cost.unwrap_or(&nothing);
    if !sketch.has_movable_keys || spread.workers.len() != count {
        spread.cuts.clear();
    }
    if sketch.has_movable_keys && cost.key_groups.iter().sum::<u64>() >= LEAST_SAMPLE {
        spread.cuts = cut(&cost.key_groups, count);
    }
    if cost.partitions.values().any(|&records| records > 0) {
        let mut partitions = Vec::from_iter(cost.partitions.clone());
        partitions.sort_by_key(|&(_, records)| Reverse(records));
        spread.partitions = partitions.into_iter().take(HEAVIEST_PARTITIONS).collect();
    }
    spread
}

/// Cuts the groups into runs, of which the heaviest is as light as can be.
pub(super) fn cut(sample: &[u64], tasks: usize) -> Vec<u16> {
    // A group in which nothing was seen may still have keys, so each counts for a little.
    let floor = sample.iter().sum::<u64>() / 16 + 1;
    let weights = Vec::from_iter(sample.iter().map(|count| count * KEY_GROUPS as u64 + floor));
    let cuts_within = |limit: u64| {
        let (mut cuts, mut run) = (Vec::new(), 0);
        for (group, weight) in weights.iter().enumerate() {
            let is_needed = KEY_GROUPS - group + cuts.len() < tasks;
            if group > 0 && (run + weight > limit || is_needed) {
                cuts.push(group as u16);
                run = 0;
            }
            run += weight;
        }
        cuts
    };
    let (mut low, mut high) = (0, weights.iter().sum::<u64>());
    while low < high {
        match (low + high) / 2 {
            limit if cuts_within(limit).len() < tasks => high = limit,
            limit => low = limit + 1,
        }
    }
    cuts_within(high)
}

/// What each task is expected to cost, in cores.
fn weigh(spread: &Spread, count: usize, cost: Option<&Cost>) -> Vec<f64> {
    let Some(cost) = cost else {
        return vec![0.0; count];
    };
    let sample = cost.key_groups.iter().sum::<u64>();
    if sample >= LEAST_SAMPLE {
        let mut weights = vec![0.0; count];
        for (group, &tuples) in cost.key_groups.iter().enumerate() {
            weights[owner_of_group(group, count, &spread.cuts)] +=
                cost.total() * tuples as f64 / sample as f64;
        }
        weights
    } else if cost.tasks.len() == count && cost.partitions.len() <= count {
        // Partitions are dealt out with the heaviest first.
        let mut weights = cost.tasks.clone();
        if !cost.partitions.is_empty() {
            weights.sort_by(|a, b| b.total_cmp(a));
        }
        weights
    } else {
        vec![cost.total() / count as f64; count]
    }
}
