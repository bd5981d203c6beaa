//! A node's slow work, which must not hold up scheduling.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::keeper::{Change, Tree};
use crate::node::Local;
use crate::records::{Record, Stage, decision_path, topology_path};
use crate::store::{letters_folder, state_folder};
use crate::{Cluster, Error};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const TIDY_EVERY: Duration = Duration::from_secs(600);

pub(super) fn run(local: &Arc<Local>) {
    let (mut tree, mut tidied, mut balanced) =
        (local.keeper.tree(), Instant::now(), Instant::now());
    // Each look measures one topology, for a few seconds.
    let mut unbalanced = Vec::new();
    while !local.is_leaving() {
        if local.leads(&tree) {
            for (name, record) in tree.topologies().filter(|(_, record)| record.is_dying()) {
                _ = bury(local, &tree, name, &record)
                    .inspect_err(|error| log::warn!("cannot remove `{name}` yet: {error}"));
            }
            let period = local.settings.balance_every;
            if !period.is_zero() && balanced.elapsed() >= period && unbalanced.is_empty() {
                unbalanced.extend(tree.topologies().map(|(name, _)| name.to_owned()));
                balanced = Instant::now();
            }
            if let Some(name) = unbalanced.pop() {
                _ = Cluster(local.clone())
                    .even_out(&name)
                    .inspect_err(|error| log::debug!("`{name}`: {error}"));
            }
        }
        if tree.session.is_some() && tidied.elapsed() >= TIDY_EVERY {
            let releases = Vec::from_iter(
                tree.topologies()
                    .flat_map(|(_, record)| record.fallback.into_iter().chain([record.release])),
            );
            local
                .shelf
                .tidy(|digest| releases.iter().any(|release| release.launch.code == digest));
            tidied = Instant::now();
        }
        tree = local.keeper.tree_after(tree.revision, LOOK_EVERY);
    }
}

/// Removes a topology that has been killed, once its workers have gone.
fn bury(local: &Local, tree: &Tree, name: &str, record: &Record) -> Result<(), Error> {
    let (path, decision) = (topology_path(name), decision_path(name));
    let (Some(entry), None) = (tree.get(&path), tree.children(&path).next()) else {
        return Ok(());
    };
    if record.stage == Stage::Purged {
        // The objects are listed before the check, so none can be of a later topology of this name.
        let mut keys = Vec::new();
        for folder in [state_folder(name), letters_folder(name)] {
            let names = local
                .store
                .list(&folder)
                .map_err(Error::at(local.store.url()))?;
            keys.extend(names.iter().map(|(name, _)| format!("{folder}/{name}")));
        }
        let decided = local.keeper.read(&decision)?;
        let deletion = decided.map(|decided| Change::Delete(&decision, decided.version));
        let changes = Vec::from_iter(
            [Change::Check(&path, entry.version)]
                .into_iter()
                .chain(deletion),
        );
        if Record::fetch(&local.keeper, name)?.0.id != record.id || !local.keeper.write(&changes)? {
            return Ok(());
        }
        keys.iter()
            .try_for_each(|key| local.store.remove(key))
            .map_err(Error::at(local.store.url()))?;
    }
    local
        .keeper
        .write(&[Change::Delete(&path, entry.version)])
        .map(drop)
}
