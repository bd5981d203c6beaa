//! `submit` and `upgrade`: from a package to a release.

use std::collections::BTreeMap;
use std::path::Path;

use rainband_core::operate::share::{KEY_GROUPS, Profile};

use super::state::BroughtState;
use super::{Cluster, PATIENCE};
use crate::Error;
use crate::keeper::{Change, Tree};
use crate::model::{Launch, Outcome, Submission};
use crate::placement::{Costs, lay_out, set_parallelism};
use crate::records::{
    FORMAT_VERSION, Layout, Record, Release, Stage, check_name, decision_path, topology_path,
};

/// Each two workers of a topology have a connection, and each end of that has two threads.
const MOST_WORKERS: usize = 256;

impl Cluster {
    /// Records a new topology. It starts as soon as the leader has seen it.
    pub fn submit(
        &self,
        Submission {
            launch,
            name,
            workers,
            parallelism,
            node,
            state,
        }: Submission,
    ) -> Result<Outcome, Error> {
        let state = (state.map(|it| BroughtState::open(&self.0, it))).transpose()?;
        let (keeper, workers) = (&self.0.keeper, check_workers(workers.unwrap_or(1))?);
        let tree = keeper.current_tree()?;
        if let Some(node) = node
            .as_ref()
            .filter(|&node| !tree.nodes().contains_key(node))
        {
            return Err(super::no_node(node));
        }
        let default_tasks = cores_for(&tree, workers);
        let profile = self.0.describe(&launch, default_tasks)?;
        let stem = || Some(Path::new(&launch.entry).file_stem()?.to_str()?.to_owned());
        let name = name
            .or(profile.name.clone())
            .or_else(stem)
            .unwrap_or_default();
        check_name("topology", &name)
            .map_err(|error| Error::Invalid(format!("{error}; `--name` gives another")))?;

        let (layout, notes) = plan(
            &profile,
            &parallelism,
            workers,
            node.as_deref(),
            &Layout::new(),
        )?;
        check_functions(&tree, &name, &profile)?;
        let record = Record {
            version: FORMAT_VERSION,
            id: fastrand::u64(1..1 << 53),
            release: Release {
                number: 1,
                has_committed: false,
                launch,
                default_tasks,
                profile,
                layout,
            },
            fallback: None,
            setback: None,
            pinned: node,
            shunned: BTreeMap::new(),
            is_active: true,
            halt: None,
            stage: Stage::Running,
            round: 1,
            seats: vec![None; workers],
            is_emptied: false,
            epoch: 0,
        };
        let (path, encoded, decision) =
            (topology_path(&name), record.encode()?, decision_path(&name));
        let mut changes = vec![Change::Create(&path, &encoded)];
        if let Some(state) = &state {
            state.store_as(&name)?;
            changes.push(Change::Create(&decision, &state.manifest));
        }
        match keeper.write(&changes)? {
            true => Ok(self.outcome(&name, &record, notes)),
            false => Err(Error::Conflict(format!(
                "a topology is named `{name}` already; `upgrade` or `kill` it, or give another `--name`"
            ))),
        }
    }

    /// Swaps in other code, with the state that there is, and waits until that runs. If it cannot
    /// start, the old code comes back, and this fails with the cause.
    pub fn upgrade(&self, name: &str, launch: Launch) -> Result<Outcome, Error> {
        let keeper = &self.0.keeper;
        let default_tasks = Record::fetch(keeper, name)?.0.release.default_tasks;
        let (profile, mut notes) = (self.0.describe(&launch, default_tasks)?, Vec::new());
        check_functions(&keeper.tree(), name, &profile)?;
        let record = Record::update(keeper, name, |record| {
            let (old, layout) = (&record.release, &record.release.layout);
            if record.is_dying() {
                return Err(Error::Conflict(format!("`{name}` is stopping")));
            } else if old.profile.is_transactional && !profile.is_transactional {
                return Err(Error::invalid(
                    "the new code does not run exactly once, and so would drop the state; `kill` and `submit` instead",
                ));
            }
            // What an operator has set goes on, and what the code has set follows the code.
            let set = old
                .profile
                .components
                .iter()
                .map(|it| (it, layout[&it.name].workers.len()));
            let set = set.filter(|(it, tasks)| {
                it.tasks != *tasks && profile.components.iter().any(|new| new.name == it.name)
            });
            let set = set.map(|(it, tasks)| (it.name.clone(), tasks)).collect();
            let (layout, said) = plan(
                &profile,
                &set,
                record.seats.len(),
                record.pinned.as_deref(),
                layout,
            )?;
            notes = said;

            let new = Release {
                number: old.number + 1,
                has_committed: false,
                launch: launch.clone(),
                default_tasks,
                profile: profile.clone(),
                layout,
            };
            let old = std::mem::replace(&mut record.release, new);
            record.fallback.get_or_insert(old);
            (record.setback, record.stage, record.round) = (None, Stage::Running, record.round + 1);
            Ok(true)
        })?;

        let is_decided = |it: &Record| {
            it.release.number >= record.release.number && it.fallback.is_none() || it.is_dying()
        };
        match keeper.wait_for(PATIENCE, |tree| tree.topology(name).filter(is_decided)) {
            None => Err(Error::Unavailable(format!(
                "the new code of `{name}` has not started yet; `list` shows how that goes on"
            ))),
            Some(Record {
                setback: Some(cause),
                ..
            }) => Err(Error::Conflict(format!(
                "the new code cannot start, so the old runs again: {cause}"
            ))),
            Some(record) => Ok(self.outcome(name, &record, notes)),
        }
    }
}

pub(super) fn check_workers(workers: usize) -> Result<usize, Error> {
    let wrong = || {
        Error::Invalid(format!(
            "a topology can have from 1 to {MOST_WORKERS} workers"
        ))
    };
    Some(workers)
        .filter(|workers| (1..=MOST_WORKERS).contains(workers))
        .ok_or_else(wrong)
}

/// How many cores so many workers can count on, and one for each at least.
pub(super) fn cores_for(tree: &Tree, workers: usize) -> usize {
    let open = tree
        .nodes()
        .into_iter()
        .filter(|(name, _)| !tree.is_drained(name));
    let mut cores = Vec::from_iter(open.map(|(_, node)| node.cores));
    cores.sort_unstable();
    cores
        .iter()
        .take(workers)
        .sum::<usize>()
        .clamp(workers, KEY_GROUPS)
}

/// A call names only its function, so no two topologies can have the same.
fn check_functions(tree: &Tree, own: &str, profile: &Profile) -> Result<(), Error> {
    for (other, record) in tree.topologies().filter(|(other, _)| *other != own) {
        if let Some(function) = record
            .release
            .profile
            .functions
            .iter()
            .find(|it| profile.functions.contains(it))
        {
            return Err(Error::Conflict(format!(
                "the topology `{other}` has a function named `{function}` already"
            )));
        }
    }
    Ok(())
}

/// A layout with nothing measured anew, and what its operator should know of it.
fn plan(
    profile: &Profile,
    wanted: &BTreeMap<String, usize>,
    workers: usize,
    node: Option<&str>,
    old: &Layout,
) -> Result<(Layout, Vec<String>), Error> {
    let mut counts = Vec::from_iter(profile.components.iter().map(|it| it.tasks));
    let mut notes = set_parallelism(profile, &mut counts, wanted)?;
    for (at, sketch) in profile.components.iter().enumerate() {
        let name = &sketch.name;
        match (sketch.is_of_one_machine, node) {
            (true, Some(node)) => notes.push(format!("`{name}` uses the files of `{node}`, so the topology runs only while that node does.")),
            (true, None) => {
                return Err(Error::Invalid(format!(
                    "`{name}` uses the files of one machine, and would be lost with it. Use a connector that all nodes \
                     reach, or pin it at `submit` with `--node NODE`"
                )));
            }
            (false, _) if workers > 1 => {
                let others = sketch.stays_with.iter().filter(|&&other| other != at);
                notes.extend(others.map(|&other| format!("`{name}` shares one worker with `{}`, as what passes between them cannot leave a process.", profile.components[other].name)));
            }
            (false, _) => {}
        }
    }
    let layout = lay_out(profile, &counts, workers, old, &Costs::default());
    notes.extend(idle_workers(&layout, workers));
    Ok((layout, notes))
}

pub(super) fn idle_workers(layout: &Layout, workers: usize) -> Option<String> {
    let idle = (1..workers)
        .filter(|worker| {
            layout
                .values()
                .all(|spread| !spread.workers.contains(worker))
        })
        .count();
    (idle > 0).then(|| {
        format!("{idle} of the workers will have no task; `--parallelism` gives a component more.")
    })
}
