use std::path::Path;

use serde::Serialize;

use super::read_store;
use crate::Error;
use crate::state::{History, Kind, Shape};
use crate::txn::store::PartHistory;

/// What a state directory holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StateReport {
    /// Whether a topology is running on it.
    pub is_running: bool,
    /// The last transaction that is decided.
    pub transaction: u64,
    /// The last that is known to have reached its sinks.
    pub applied: u64,
    /// The records that were rejected in all runs.
    pub rejected: u64,
    /// The size of the transactions' files.
    pub bytes: u64,
    /// In the order of their components' names.
    pub parts: Vec<PartReport>,
}

/// One part of one component's state.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PartReport {
    /// The component's name.
    pub component: String,
    /// Its number of tasks.
    pub tasks: usize,
    /// The part's name, such as "keyed" or "positions".
    pub part: String,
    /// How many keys it has, if it is by key.
    pub keys: Option<u64>,
    /// What it holds: the words of its definition, or else its types.
    pub holds: String,
}

/// Describes the state in a directory, without reading all of it.
pub fn inspect_state(directory: &Path) -> Result<StateReport, Error> {
    read_store(directory, |store, is_running| {
        let (manifest, mut parts) = (&store.manifest, Vec::new());
        for (component, stored) in &manifest.layout {
            let definition = stored.parts.get(Kind::Definition.name());
            for (part, description) in &stored.parts {
                let (key, value) = (&description.key, &description.value);
                let history = PartHistory {
                    store,
                    component,
                    part,
                    after_each: &|| {},
                };
                let holds = match (description.kind, definition.map(|words| &words.value)) {
                    (Kind::Output | Kind::Definition, _) => continue,
                    (Kind::Keyed, Some(Shape::Enum(words))) => words.keys().cloned().collect(),
                    (Kind::Positions, _) => "how far each partition is read".into(),
                    (Kind::Times, _) => "each partition's latest time".into(),
                    (Kind::Timers, _) => format!("timers by {key}"),
                    (Kind::Keyed, _) => format!("{value} by {key}"),
                    (Kind::Watermark, _) => "a time for each task".into(),
                    (Kind::Task, _) => format!("{value} for each task"),
                };
                parts.push(PartReport {
                    component: component.clone(),
                    tasks: stored.tasks,
                    part: part.clone(),
                    keys: description.kind.is_by_key().then(|| history.keys()),
                    holds,
                });
            }
        }
        Ok(StateReport {
            is_running,
            transaction: manifest.decided,
            applied: manifest.applied,
            rejected: manifest.rejected,
            bytes: store.bytes(),
            parts,
        })
    })
}
