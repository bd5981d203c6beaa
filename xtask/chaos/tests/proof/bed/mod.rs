//! The test bed: three nodes with credentials, each on a host of its own, and their servers.

mod client;
mod processes;
mod report;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub use client::{Client, Printed};
pub use processes::{children, signal};
use rainband::cluster::model::ClusterView;
use rainband_services::Process;
use rainband_services::network::{Network, Place};
use rainband_services::seaweedfs::{BUCKET, SeaweedFs};
use rainband_services::zookeeper::ZooKeeper;
use rustix::process::Signal;
use tempfile::TempDir;

use crate::wait::{wait_for, wait_until};

pub const NODES: [usize; 3] = [0, 1, 2];
pub const ZOOKEEPER_PORT: u16 = 23100;
const S3_PORT: u16 = 23120;
const NETWORK: u8 = 1;

/// Without its symbols, which are most of what each `submit` would send.
pub static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("subjects");
    _ = std::fs::remove_file(&copy);
    let mut strip = Command::new("strip");
    Printed::by(
        strip
            .arg(env!("CARGO_BIN_EXE_subjects"))
            .arg("-o")
            .arg(&copy),
    )
    .unwrap();
    copy
});

#[derive(PartialEq)]
pub enum Store {
    S3,
    Directory,
}

/// A panic in a node or a worker fails its test. Then, as on any failure, it prints the logs and
/// leaves its directory.
pub struct Bed {
    nodes: [Option<Process>; NODES.len()],
    pub zookeeper: ZooKeeper,
    s3: Option<SeaweedFs>,
    pub network: Network,
    directory: TempDir,
}

impl Bed {
    pub fn start(store: Store) -> Self {
        let mut bed = Self::without_nodes(store);
        bed.start_nodes(NODES);
        bed.settle();
        bed
    }

    pub fn without_nodes(store: Store) -> Self {
        let network = Network::create(NETWORK, NODES.len()).unwrap();
        let directory = TempDir::with_prefix("rainband-chaos-").unwrap();
        let (outside, path) = (network.address(Place::Outside), |name| {
            directory.path().join(name)
        });

        std::fs::create_dir(path("store")).unwrap();
        let mut credentials = Command::new(&*PROGRAM);
        credentials.arg("credentials").arg(path("credentials"));
        credentials
            .args(NODES.map(|node| format!("--host={}", network.address(Place::Host(node)))));
        Printed::by(&mut credentials).unwrap();

        let (zookeeper, s3) = std::thread::scope(|scope| {
            let s3 = scope.spawn(|| {
                (store == Store::S3)
                    .then(|| SeaweedFs::start(&path("s3"), outside, S3_PORT).unwrap())
            });
            let zookeeper = ZooKeeper::start(&path("zookeeper"), outside, ZOOKEEPER_PORT);
            (zookeeper.unwrap(), s3.join().unwrap())
        });
        Self {
            nodes: Default::default(),
            zookeeper,
            s3,
            network,
            directory,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn s3(&mut self) -> &mut SeaweedFs {
        self.s3.as_mut().expect("this bed's store is a directory")
    }

    pub fn client(&self, node: usize) -> Client {
        Client {
            address: format!("{}:7250", self.network.address(Place::Host(node))),
            credentials: self.path("credentials"),
        }
    }

    /// The command of a node, as yet without credentials.
    pub fn node_command(&self, node: usize) -> Command {
        let mut command = self.network.command(node, &*PROGRAM);
        command.args([
            "node",
            "--name",
            &name(node),
            "--zookeeper",
            &self.zookeeper.hosts(),
        ]);
        command.args(["--listen", &self.client(node).address]);
        command.arg("--data").arg(self.path(&name(node)));
        match &self.s3 {
            Some(s3) => command
                .envs(s3.environment())
                .arg(format!("--store=s3://{BUCKET}/tests")),
            None => command.arg("--store").arg(self.path("store")),
        };
        command
    }

    /// Starts those that do not run, and does not wait for them.
    pub fn start_nodes(&mut self, nodes: impl IntoIterator<Item = usize>) {
        for node in nodes {
            if self.nodes[node].is_none() {
                let mut command = self.node_command(node);
                command.arg("--credentials").arg(self.path("credentials"));
                let log = self.path(&format!("{}.log", name(node)));
                self.nodes[node] = Some(Process::start(command, &log).unwrap());
            }
        }
    }

    pub fn process(&self, node: usize) -> u32 {
        self.nodes[node].as_ref().expect("the node was killed").id()
    }

    /// Ends the node's own process, as a crash would. Its workers must end by themselves.
    pub fn kill_node(&mut self, node: usize) {
        let workers = children(self.process(node));
        self.nodes[node] = None;
        wait_until("the workers of a dead node to end", || {
            !workers.iter().any(|&id| processes::runs(id))
        });
    }

    /// Ends these nodes and their workers, as a loss of power would.
    pub fn switch_off(&mut self, nodes: &[usize]) {
        // So that none sees another go, or starts a worker that we would miss.
        nodes
            .iter()
            .for_each(|&node| self.signal_host(node, Signal::STOP));
        for &node in nodes {
            children(self.process(node))
                .into_iter()
                .for_each(|id| signal(id, Signal::KILL));
            self.kill_node(node);
        }
    }

    /// Signals a node, and then its workers.
    pub fn signal_host(&self, node: usize, sent: Signal) {
        signal(self.process(node), sent);
        children(self.process(node))
            .into_iter()
            .for_each(|id| signal(id, sent));
    }

    /// Signals a worker, if it still runs.
    pub fn signal_worker(&self, id: u32, sent: Signal) {
        if self
            .nodes
            .iter()
            .flatten()
            .any(|node| children(node.id()).contains(&id))
        {
            signal(id, sent);
        }
    }

    pub fn wipe_disk(&self, node: usize) {
        let data = self.path(&name(node));
        report::keep_logs(&data, &self.path(&format!("{}-wiped.log", name(node))));
        std::fs::remove_dir_all(data).unwrap();
    }

    /// Waits until each node that runs knows just the others that do, and all name one leader.
    #[track_caller]
    pub fn settle(&mut self) -> ClusterView {
        let live = Vec::from_iter(NODES.into_iter().filter(|&node| self.nodes[node].is_some()));
        wait_for("the nodes to agree", || {
            let has_ended = self.nodes.iter_mut().flatten().any(Process::has_ended);
            assert!(!has_ended, "a node has ended by itself");
            let views = live.iter().map(|&node| self.client(node).view());
            let views = views.collect::<Result<Vec<_>, _>>()?;
            let agrees = |view: &ClusterView| {
                let known = view.nodes.iter().map(|node| index(&node.name));
                (view.is_current && known.eq(live.iter().copied()))
                    && (view.leader.is_some() && view.leader == views[0].leader)
            };
            views
                .iter()
                .all(agrees)
                .ok_or_else(|| format!("{views:?}"))?;
            Ok(views[0].clone())
        })
    }

    #[track_caller]
    pub fn leader(&mut self) -> usize {
        index(&self.settle().leader.unwrap())
    }
}

impl Drop for Bed {
    fn drop(&mut self) {
        let panics = report::panics(self.directory.path());
        if std::thread::panicking() || !panics.is_empty() {
            self.directory.disable_cleanup(true);
            report::print(self.directory.path());
        }
        for node in self.nodes.iter().flatten() {
            signal(node.id(), Signal::STOP);
            children(node.id())
                .into_iter()
                .for_each(|id| signal(id, Signal::KILL));
        }
        assert!(std::thread::panicking() || panics.is_empty(), "{panics:#?}");
    }
}

pub fn name(node: usize) -> String {
    format!("node{node}")
}

pub fn index(name: &str) -> usize {
    name.strip_prefix("node").unwrap().parse().unwrap()
}
