//! What a node's routes and their clients share: paths, and the answers that are not the cluster's
//! own types.

use std::collections::BTreeMap;

use rainband_cluster::model::Log;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::link::encoded;

/// How far logs have been read: the `end` of each, by node and worker.
pub type Positions = BTreeMap<String, BTreeMap<usize, u64>>;

/// What a topology's workers have written, on all nodes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Logs {
    /// By worker, and then by node.
    pub logs: Vec<Log>,
    /// The nodes that have not given theirs, each with the cause.
    pub missing: BTreeMap<String, String>,
}

/// What `drain` has done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drained {
    /// The node.
    pub node: String,
    /// Whether it is to have no workers now.
    pub is_drained: bool,
    /// What follows from that, a sentence each.
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Stored {
    /// The package's digest.
    pub(crate) code: String,
}

pub(crate) fn route(topology: &str, action: &str) -> String {
    format!("/api/topologies/{}/{action}", encoded(topology))
}

pub(crate) fn logs_route(topology: &str, lines: usize, after: &Positions) -> String {
    let after = json!(after).to_string();
    route(
        topology,
        &format!("logs?lines={lines}&after={}", encoded(&after)),
    )
}
