//! The commands, which any node takes. Each changes a record; the leader and the nodes do the rest.

mod letters;
mod rebalance;
mod release;
mod state;
mod view;

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use crate::Error;
use crate::keeper::{Change, SESSION};
use crate::model::{Log, Outcome};
use crate::node::Local;
use crate::records::{DRAINED, Record, Stage, check_name};

/// How long a command waits for the cluster to do what it has recorded.
const PATIENCE: Duration = Duration::from_secs(110);

/// A cluster, through one of its nodes. A method that does not say otherwise may block.
#[derive(Clone)]
pub struct Cluster(pub(crate) Arc<Local>);

impl Cluster {
    /// Keeps a package that [`pack`](crate::pack) has made, and returns its digest.
    pub fn store_package(&self, package: impl Read) -> Result<String, Error> {
        self.0.shelf.add(package)
    }

    /// Has a topology's spouts be asked for tuples, or not.
    pub fn set_active(&self, name: &str, active: bool) -> Result<Outcome, Error> {
        let record = Record::update(&self.0.keeper, name, |record| {
            record.halt.take_if(|_| active);
            Ok(std::mem::replace(&mut record.is_active, active) != active)
        })?;
        Ok(self.outcome(name, &record, Vec::new()))
    }

    /// Has a topology drain and close its tasks, and waits until it is gone. Unless it is purged,
    /// its state is there for the next of its name.
    pub fn kill(&self, name: &str, purge: bool) -> Result<(), Error> {
        let Record { id, .. } = Record::update(&self.0.keeper, name, |record| {
            record.stage = if purge || record.stage == Stage::Purged {
                Stage::Purged
            } else {
                Stage::Killed
            };
            Ok(true)
        })?;
        let is_gone =
            |record: Option<Record>| record.is_none_or(|record| record.id != id).then_some(());
        let gone = self.0.keeper.wait_for(PATIENCE, |tree| {
            tree.session.and_then(|_| is_gone(tree.topology(name)))
        });
        gone.ok_or_else(|| {
            Error::Unavailable(format!(
                "`{name}` is still stopping; `list` shows when it is gone"
            ))
        })
    }

    /// Has a node's workers move to others, and waits for that; or lets it have workers again.
    pub fn drain(&self, node: &str, drained: bool) -> Result<Vec<String>, Error> {
        check_name("node", node)?;
        let (keeper, path) = (&self.0.keeper, format!("{DRAINED}/{node}"));
        let (tree, mark) = (keeper.current_tree()?, keeper.read(&path)?);
        let nodes = tree.nodes();
        match (mark, drained) {
            (None, _) if !nodes.contains_key(node) => return Err(no_node(node)),
            (None, true)
                if nodes
                    .keys()
                    .all(|other| other == node || tree.is_drained(other)) =>
            {
                return Err(Error::Conflict(format!(
                    "no other node could take the workers of `{node}`"
                )));
            }
            (None, true) => _ = keeper.write(&[Change::Create(&path, &[])])?,
            (Some(mark), false) => _ = keeper.write(&[Change::Delete(&path, mark.version)])?,
            _ => {}
        }

        let done = keeper.wait_for(PATIENCE, |tree| {
            let mut notes = Vec::new();
            for (name, record) in tree
                .topologies()
                .filter(|(_, record)| drained && record.stage == Stage::Running)
            {
                let is_pinned = record.pinned.as_deref() == Some(node);
                notes.extend(is_pinned.then(|| {
                    format!("The first worker of `{name}` stays, as it is pinned to this node.")
                }));
                if record
                    .seats
                    .iter()
                    .skip(is_pinned.into())
                    .flatten()
                    .any(|seat| seat.node == node)
                {
                    return None;
                }
            }
            (tree.is_drained(node) == drained).then_some(notes)
        });
        done.ok_or_else(|| {
            Error::Unavailable(format!(
                "`{node}` still has workers; `nodes` shows when it has none"
            ))
        })
    }

    /// The logs that this node has of a topology's workers. `after` has earlier answers' ends, by worker.
    pub fn local_logs(
        &self,
        topology: &str,
        lines: usize,
        after: &BTreeMap<usize, u64>,
    ) -> Result<Vec<Log>, Error> {
        self.0.logs(topology, lines, after)
    }

    /// Waits until this node's copy has the record, so that its next answer is not older.
    fn outcome(&self, name: &str, record: &Record, notes: Vec<String>) -> Outcome {
        let written = |it: &Record| {
            (it.id, it.is_active) == (record.id, record.is_active) && it.round >= record.round
        };
        self.0
            .keeper
            .wait_for(SESSION, |tree| tree.topology(name).filter(written));
        Outcome {
            topology: view::topology(&self.0.keeper.tree(), name, record),
            notes,
        }
    }
}

fn no_node(name: &str) -> Error {
    Error::Unknown(format!(
        "no node is named `{name}`; `nodes` shows those that there are"
    ))
}
