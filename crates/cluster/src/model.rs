//! What commands send to a cluster, and what they are told.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The whole cluster, as one node sees it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClusterView {
    /// The node that has answered.
    pub node: String,
    /// Whether that node reaches ZooKeeper. If not, the rest is what it last saw.
    pub is_current: bool,
    /// The node that schedules, if there is one.
    pub leader: Option<String>,
    /// The live nodes, by name.
    pub nodes: Vec<NodeView>,
    /// By name.
    pub topologies: Vec<TopologyView>,
    /// The live members of applications' groups, by group and then by name.
    #[serde(default)]
    pub members: Vec<MemberView>,
}

/// One process of an application.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemberView {
    /// The group that it has joined.
    pub group: String,
    /// Its name there.
    pub name: String,
    /// What it last published, if anything.
    pub status: Option<MemberStatus>,
}

/// What a member of a group says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemberStatus {
    /// Why it cannot do its work. A healthy member has none.
    pub trouble: Option<String>,
    /// Titles with their values, such as `("connections", "120")`.
    pub facts: Vec<(String, String)>,
}

/// One live node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeView {
    /// Its name.
    pub name: String,
    /// Where it takes commands, such as `https://10.0.0.1:7250`.
    pub url: String,
    /// Its cores.
    pub cores: usize,
    /// How many workers are assigned to it.
    pub workers: usize,
    /// Whether it is to have none.
    pub is_drained: bool,
}

/// One topology.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TopologyView {
    /// Its name in the cluster.
    pub name: String,
    /// In sum.
    pub status: Status,
    /// Why it does not run, or why its last upgrade was taken back.
    pub trouble: Option<String>,
    /// The digest of its package.
    pub code: String,
    /// Whether it runs exactly once.
    pub is_transactional: bool,
    /// It rises each time that all workers start their tasks anew.
    pub round: u64,
    /// The names of its functions.
    pub functions: Vec<String>,
    /// The number of tasks of each component.
    pub parallelism: BTreeMap<String, usize>,
    /// The first also commits, answers functions, and has the console.
    pub workers: Vec<WorkerView>,
}

/// How a topology is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Some worker has no node, or does not run its tasks yet.
    Starting,
    /// All workers run.
    Active,
    /// All workers run, and the spouts are not asked for tuples.
    Inactive,
    /// New code is starting. If it cannot, the old comes back.
    Upgrading,
    /// Some worker cannot run. It is tried again, with back-off.
    Failed,
    /// Its input has ended, and it has no workers.
    Finished,
    /// It has been killed, and drains.
    Stopping,
}

/// One worker process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerView {
    /// Its node, if it has one.
    pub node: Option<String>,
    /// Its process there, if that is up.
    pub pid: Option<u32>,
    /// The indices of its tasks, by component.
    pub tasks: BTreeMap<String, Vec<usize>>,
}

/// How to run a package.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// The digest that [`Cluster::store_package`](crate::Cluster::store_package) has returned.
    pub code: String,
    /// The name of the program, or of the topology file, at the top of the package.
    pub entry: String,
    /// Whether that is a topology file, which the node's own program runs.
    pub is_file: bool,
    /// What follows it on the command line.
    pub arguments: Vec<String>,
}

/// A new topology.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Submission {
    /// Its code.
    pub launch: Launch,
    /// The default is the topology's own name, or else that of the entry.
    pub name: Option<String>,
    /// The default is one.
    pub workers: Option<usize>,
    /// Numbers of tasks, in place of the code's.
    pub parallelism: BTreeMap<String, usize>,
    /// The node for sources and sinks that exist on one machine only.
    pub node: Option<String>,
    /// The digest of a package that is a state directory, from which it goes on.
    pub state: Option<String>,
}

/// A change to how a topology is spread. What it leaves out stays, and is spread by measured load.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rebalance {
    /// The number of workers.
    pub workers: Option<usize>,
    /// Numbers of tasks.
    pub parallelism: BTreeMap<String, usize>,
    /// Whether the other components get as many tasks as their measured cost calls for.
    pub auto: bool,
    /// Whether only to say what would be done.
    pub dry_run: bool,
}

/// What a command has done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// The topology afterwards.
    pub topology: TopologyView,
    /// The choices that were made, a sentence each.
    pub notes: Vec<String>,
}

/// The end of what one worker has written on one node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Log {
    /// The node.
    pub node: String,
    /// The worker's index.
    pub worker: usize,
    /// Whole lines.
    pub text: String,
    /// Give this back to get only what follows.
    pub end: u64,
}
