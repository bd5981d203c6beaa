//! How many tasks each component has.

use std::collections::BTreeMap;

use rainband_core::operate::share::{KEY_GROUPS, Profile};

use super::{Costs, Groups};
use crate::Error;

/// A task should be at work for about this share of the time, which leaves room for peaks.
const TARGET_LOAD: f64 = 0.6;

/// Components whose tasks feed each other one to one keep their order only if they stay alike.
fn chains(profile: &Profile, counts: &[usize]) -> Vec<Vec<usize>> {
    let mut groups = Groups::new(counts.len());
    for (at, sketch) in profile.components.iter().enumerate() {
        let alike = sketch
            .follows
            .iter()
            .filter(|&&from| counts[from] == counts[at]);
        alike.for_each(|&from| groups.join(from, at));
    }
    let mut chains = BTreeMap::<usize, Vec<usize>>::new();
    (0..counts.len()).for_each(|at| chains.entry(groups.first(at)).or_default().push(at));
    chains.into_values().collect()
}

fn names(profile: &Profile, chain: &[usize]) -> String {
    Vec::from_iter(
        chain
            .iter()
            .map(|&at| format!("`{}`", profile.components[at].name)),
    )
    .join(", ")
}

/// A component whose senders would no longer each feed one of its tasks.
fn disordered(profile: &Profile, counts: &[usize]) -> Option<[usize; 2]> {
    let all = profile.components.iter().enumerate();
    let mut pairs = all.flat_map(|(at, sketch)| sketch.follows.iter().map(move |&from| [from, at]));
    pairs.find(|&[from, at]| !counts[from].is_multiple_of(counts[at]))
}

/// Sets the `wanted` numbers of tasks, and says what follows from that.
pub(crate) fn set_parallelism(
    profile: &Profile,
    counts: &mut [usize],
    wanted: &BTreeMap<String, usize>,
) -> Result<Vec<String>, Error> {
    for (name, tasks) in wanted {
        if profile.components.iter().all(|it| it.name != *name) {
            let all = names(profile, &Vec::from_iter(0..counts.len()));
            return Err(Error::Invalid(format!(
                "no component is named `{name}`; there are {all}"
            )));
        } else if !(1..=KEY_GROUPS).contains(tasks) {
            return Err(Error::Invalid(format!(
                "`{name}` can have from 1 to {KEY_GROUPS} tasks"
            )));
        }
    }
    let mut notes = Vec::new();
    for chain in chains(profile, counts) {
        let asked = |at: &usize| wanted.get(&profile.components[*at].name).copied();
        let Some(tasks) = chain.iter().find_map(asked) else {
            continue;
        };
        let others = Vec::from_iter(
            chain
                .iter()
                .copied()
                .filter(|at| asked(at).is_none() && counts[*at] != tasks),
        );
        if !others.is_empty() {
            notes.push(format!(
                "{}: {tasks} tasks too, so that tuples keep their order.",
                names(profile, &others)
            ));
        }
        chain
            .iter()
            .for_each(|at| counts[*at] = asked(at).unwrap_or(tasks));
    }
    match disordered(profile, counts) {
        None => Ok(notes),
        Some([from, to]) => Err(Error::Invalid(format!(
            "tuples would lose their order: the {} tasks of {} must be a multiple of the {} of {}",
            counts[from],
            names(profile, &[from]),
            counts[to],
            names(profile, &[to]),
        ))),
    }
}

/// Gives each chain that is not `fixed` as many tasks as its cost calls for, up to `most`, and says why.
pub(crate) fn derive_parallelism(
    profile: &Profile,
    counts: &mut [usize],
    fixed: &BTreeMap<String, usize>,
    costs: &Costs,
    most: usize,
) -> Vec<String> {
    let mut notes = Vec::new();
    for chain in chains(profile, counts) {
        let sketches = || chain.iter().map(|&at| &profile.components[at]);
        if sketches().any(|it| fixed.contains_key(&it.name)) {
            continue;
        }
        let measured = || sketches().filter_map(|it| costs.0.get(&it.name));
        let cost = measured().map(|cost| cost.total()).fold(0.0, f64::max);
        let partitions = measured()
            .map(|cost| cost.partitions.len())
            .find(|&count| count > 0);
        let (before, needed) = (
            counts[chain[0]],
            ((cost / TARGET_LOAD).ceil() as usize).max(1),
        );
        let (limit, reason) = match partitions.filter(|&partitions| partitions < most) {
            Some(partitions) => (partitions, "its partitions"),
            None => (most.clamp(1, KEY_GROUPS), "the workers' cores"),
        };

        let mut trial = counts.to_vec();
        chain.iter().for_each(|&at| trial[at] = needed.min(limit));
        let verdict = if !sketches().all(|it| it.is_elastic)
            || disordered(profile, &trial).is_some()
        {
            format!("stays at {before}, as its results or their order may depend on that")
        } else {
            counts.copy_from_slice(&trial);
            match needed > limit {
                true => format!("goes from {before} to {limit}, which is all that {reason} allow"),
                false => format!(
                    "goes from {before} to {needed}, to keep each under {:.0}% busy",
                    100.0 * TARGET_LOAD
                ),
            }
        };
        notes.push(format!(
            "{}: at work for {cost:.2} of a core; the number of tasks {verdict}.",
            names(profile, &chain)
        ));
    }
    notes
}
