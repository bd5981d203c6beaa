//! State as entries of JSON: the export and the import.
//!
//! Both go through the component's own types, which fold patches in, and find each key's task.

mod export;
mod import;
mod typed;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::state::Kind;
use crate::{Topology, TopologyError};

/// One value in a component's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StateEntry {
    /// The component's name.
    pub component: String,
    /// The part of its state. The default is `keyed`.
    #[serde(default = "keyed", skip_serializing_if = "is_keyed")]
    pub part: String,
    /// In a part that has a value for each task: the task's index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<usize>,
    /// In any other part: the key.
    #[serde(deserialize_with = "Value::deserialize")]
    pub key: Value,
    /// Its value.
    #[serde(deserialize_with = "Value::deserialize")]
    pub value: Value,
    /// For a key that expires: when it last changed, in milliseconds since 1970. The default is now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<u64>,
}

fn keyed() -> String {
    Kind::Keyed.name().into()
}

fn is_keyed(part: &str) -> bool {
    part == Kind::Keyed.name()
}

impl Topology {
    /// Where it keeps its state. It is an error if that is in memory.
    pub fn state_directory(&self) -> Result<PathBuf, TopologyError> {
        let problem =
            "the topology keeps no state on disk, unless it is given a directory: `--state DIR`";
        self.outline()?.state.ok_or(TopologyError::Setting(problem))
    }
}
