//! The records, as people want to see them.

use super::Cluster;
use crate::keeper::Tree;
use crate::model::{ClusterView, MemberView, NodeView, Status, TopologyView, WorkerView};
use crate::records::{GROUPS, LEADER, Phase, Record, Stage};

impl Cluster {
    /// The whole cluster. It does not block.
    pub fn view(&self) -> ClusterView {
        let tree = self.0.keeper.tree();
        let topologies = Vec::from_iter(
            tree.topologies()
                .map(|(name, record)| topology(&tree, name, &record)),
        );
        let workers = || topologies.iter().flat_map(|topology| &topology.workers);
        let nodes = tree.nodes().into_iter().map(|(name, node)| NodeView {
            workers: workers()
                .filter(|worker| worker.node.as_ref() == Some(&name))
                .count(),
            is_drained: tree.is_drained(&name),
            url: node.url,
            cores: node.cores,
            name,
        });
        ClusterView {
            node: self.0.name.clone(),
            is_current: tree.session.is_some(),
            leader: tree
                .get(LEADER)
                .and_then(|entry| Some(entry.parse::<(String, u64)>()?.0)),
            nodes: nodes.collect(),
            topologies,
            members: members(&self.0.groups.tree()),
        }
    }

    /// The URL of a topology's own console, if that is up. It does not block.
    pub fn console_of(&self, topology: &str) -> Option<String> {
        let tree = self.0.keeper.tree();
        tree.presence(topology, tree.topology(topology)?.seat(0))?
            .console
    }
}

fn members(tree: &Tree) -> Vec<MemberView> {
    let of_group = |(group, _): (&str, _)| {
        let members = tree.children(&format!("{GROUPS}/{group}"));
        Vec::from_iter(members.map(|(name, entry)| MemberView {
            group: group.into(),
            name: name.into(),
            status: entry.parse(),
        }))
    };
    tree.children(GROUPS).flat_map(of_group).collect()
}

pub(super) fn topology(tree: &Tree, name: &str, record: &Record) -> TopologyView {
    let (layout, trouble) = (&record.release.layout, tree.trouble(name, record));
    let status = match record.stage {
        Stage::Killed | Stage::Purged => Status::Stopping,
        Stage::Finished => Status::Finished,
        Stage::Running if record.fallback.is_some() => Status::Upgrading,
        Stage::Running if trouble.is_some() => Status::Failed,
        Stage::Running if tree.phase(name, record) == Phase::Starting => Status::Starting,
        Stage::Running if record.is_active => Status::Active,
        Stage::Running => Status::Inactive,
    };
    let absent = record
        .pinned
        .as_ref()
        .filter(|_| status == Status::Starting && record.seat(0).is_none());
    let absent = absent.map(|node| format!("it is pinned to `{node}`, and waits for that node"));
    let setback = record
        .setback
        .as_ref()
        .map(|cause| format!("its last upgrade was taken back: {cause}"));
    let worker = |(worker, seat): (usize, &Option<_>)| WorkerView {
        pid: tree.presence(name, seat.as_ref()).map(|it| it.pid),
        node: seat.as_ref().map(|seat| seat.node.clone()),
        tasks: (layout.iter())
            .map(|(name, spread)| {
                (
                    name.clone(),
                    Vec::from_iter(
                        (0..spread.workers.len()).filter(|&task| spread.workers[task] == worker),
                    ),
                )
            })
            .filter(|(_, tasks)| !tasks.is_empty())
            .collect(),
    };
    TopologyView {
        name: name.into(),
        status,
        trouble: trouble
            .map(|it| it.cause)
            .or(record.halt.clone())
            .or(absent)
            .or(setback),
        code: record.release.launch.code.clone(),
        is_transactional: record.release.profile.is_transactional,
        round: record.round,
        functions: record.release.profile.functions.clone(),
        parallelism: layout
            .iter()
            .map(|(name, spread)| (name.clone(), spread.workers.len()))
            .collect(),
        workers: record.seats.iter().enumerate().map(worker).collect(),
    }
}
