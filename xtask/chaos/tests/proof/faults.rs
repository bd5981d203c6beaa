//! What can go wrong with a cluster, and how it is put right.

use fastrand::Rng;
use rainband::cluster::model::TopologyView;
use rainband_services::network::Place;
use rainband_services::zookeeper::SERVERS;
use rustix::process::Signal;

use crate::bed::{Bed, NODES, index, name};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillFirstWorker,
    KillOtherWorker,
    KillNodeAndDisk,
    KillLeader,
    KillZooKeeperLeader,
    KillEverything,
    PauseWorker,
    PauseNode,
    /// A node hears the others and the servers, but they do not hear it.
    CutNodeOneWay,
    CutNode,
    /// Two nodes reach the servers, but one does not reach the other.
    CutPairOneWay,
    CutPair,
    StopStore,
}

/// Where a fault strikes.
#[derive(Debug)]
pub struct Target {
    node: usize,
    /// Another node, for the other end of a link.
    peer: usize,
    /// The third, which is left to take commands.
    pub bystander: usize,
    /// For each topology a worker, by its index and its process.
    workers: Vec<(usize, u32)>,
}

impl Fault {
    pub const ALL: [Self; 13] = [
        Self::KillFirstWorker,
        Self::KillOtherWorker,
        Self::KillNodeAndDisk,
        Self::KillLeader,
        Self::KillZooKeeperLeader,
        Self::KillEverything,
        Self::PauseWorker,
        Self::PauseNode,
        Self::CutNodeOneWay,
        Self::CutNode,
        Self::CutPairOneWay,
        Self::CutPair,
        Self::StopStore,
    ];

    /// It aims where workers run, and more often than not at the first, which commits.
    pub fn aim(self, bed: &mut Bed, topologies: &[TopologyView], rng: &mut Rng) -> Target {
        let mut choose = |topology: &TopologyView| match self {
            Self::KillFirstWorker => 0,
            Self::KillOtherWorker => rng.usize(1..topology.workers.len()),
            _ if rng.bool() => 0,
            _ => rng.usize(..topology.workers.len()),
        };
        let chosen = Vec::from_iter(topologies.iter().map(|it| (choose(it), &it.workers)));
        let (worker, workers) = chosen[0];
        let node = match self {
            Self::KillLeader => bed.leader(),
            _ => index(workers[worker].node.as_ref().unwrap()),
        };
        let mut others = NODES
            .into_iter()
            .filter(|&other| other != node)
            .collect::<Vec<_>>();
        rng.shuffle(&mut others);
        others.sort_by_key(|&other| !workers.iter().any(|it| it.node == Some(name(other))));
        Target {
            node,
            peer: others[0],
            bystander: others[1],
            workers: (chosen.iter())
                .map(|&(index, all)| (index, all[index].pid.unwrap()))
                .collect(),
        }
    }

    pub fn inject(self, bed: &mut Bed, target: &Target) {
        let [node, peer, bystander] = [target.node, target.peer, target.bystander].map(Place::Host);
        match self {
            Self::KillFirstWorker | Self::KillOtherWorker => {
                target.signal_workers(bed, Signal::KILL)
            }
            Self::KillNodeAndDisk => {
                bed.switch_off(&[target.node]);
                bed.wipe_disk(target.node);
            }
            Self::KillLeader => bed.kill_node(target.node),
            Self::KillZooKeeperLeader => bed.zookeeper.kill(bed.zookeeper.leader().unwrap()),
            Self::KillEverything => {
                bed.switch_off(&NODES);
                (0..SERVERS).for_each(|server| bed.zookeeper.kill(server));
                bed.s3().kill();
            }
            Self::PauseWorker => target.signal_workers(bed, Signal::STOP),
            Self::PauseNode => bed.signal_host(target.node, Signal::STOP),
            Self::CutNodeOneWay | Self::CutNode => {
                self.cut(bed, node, &[peer, bystander, Place::Outside])
            }
            Self::CutPairOneWay | Self::CutPair => self.cut(bed, node, &[peer]),
            Self::StopStore => bed.s3().kill(),
        }
    }

    /// Whether work must resume while it lasts.
    pub fn can_be_outlived(self) -> bool {
        !matches!(self, Self::KillEverything | Self::StopStore)
    }

    /// Whether it must last longer than a session of ZooKeeper.
    pub fn lingers(self) -> bool {
        use Fault::*;
        matches!(
            self,
            PauseWorker | PauseNode | CutNodeOneWay | CutNode | CutPairOneWay | CutPair | StopStore
        )
    }

    /// Brings back machines, links and servers. The rest is for the cluster to do.
    pub fn end(self, bed: &mut Bed, target: &Target) {
        match self {
            Self::PauseWorker => target.signal_workers(bed, Signal::CONT),
            Self::PauseNode => bed.signal_host(target.node, Signal::CONT),
            _ => {}
        }
        bed.network.mend().unwrap();
        // The nodes come first, so they have to wait for their servers.
        bed.start_nodes(NODES);
        bed.zookeeper.revive().unwrap();
        bed.s3().revive().unwrap();
    }

    fn cut(self, bed: &mut Bed, from: Place, others: &[Place]) {
        for &other in others {
            bed.network.cut(from, other).unwrap();
            if matches!(self, Self::CutNode | Self::CutPair) {
                bed.network.cut(other, from).unwrap();
            }
        }
    }
}

impl Target {
    fn signal_workers(&self, bed: &Bed, signal: Signal) {
        self.workers
            .iter()
            .for_each(|&(_, id)| bed.signal_worker(id, signal));
    }
}
