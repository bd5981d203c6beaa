//! Three nodes with credentials, on a real ZooKeeper and a real S3 server, all on loopback.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rainband::cluster::model::{ClusterView, Status, TopologyView};
use rainband_cluster_bench::Journal;
use rainband_services::Process;
use rainband_services::seaweedfs::{BUCKET, SeaweedFs};
use rainband_services::zookeeper::ZooKeeper;
use xshell::{Shell, cmd};

pub const NODES: usize = 3;

const ZOOKEEPER_PORTS: u16 = 29100;
const STORE_PORTS: u16 = 29110;
const NODE_PORTS: u16 = 29120;
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Cluster {
    /// By name, which is the address.
    nodes: BTreeMap<String, Process>,
    pub zookeeper: ZooKeeper,
    _store: SeaweedFs,
    shell: Shell,
    program: PathBuf,
}

impl Cluster {
    pub fn start(directory: &Path) -> Result<Self> {
        let host = Ipv4Addr::LOCALHOST;
        let zookeeper = ZooKeeper::start(&directory.join("zookeeper"), host, ZOOKEEPER_PORTS)?;
        let store = SeaweedFs::start(&directory.join("store"), host, STORE_PORTS)?;
        let program = std::env::current_exe()?.with_file_name("cluster-topology");
        let shell = Shell::new()?;
        shell.change_dir(directory);
        cmd!(shell, "{program} credentials credentials").output()?;

        let mut nodes = BTreeMap::new();
        for port in (NODE_PORTS..).take(NODES) {
            let address = format!("{host}:{port}");
            let mut node = Process::command(&program);
            node.args(["node", "--credentials", "credentials"])
                .args(["--zookeeper", &zookeeper.hosts()])
                .args(["--store", &format!("s3://{BUCKET}/bench")])
                .args(["--listen", &address, "--name", &address])
                .args(["--data", &port.to_string()])
                .envs(store.environment())
                .current_dir(directory);
            let log = directory.join(format!("{port}.log"));
            nodes.insert(address, Process::start(node, &log)?);
        }
        let cluster = Self {
            nodes,
            zookeeper,
            _store: store,
            shell,
            program,
        };
        until(|| {
            let view = cluster.view()?;
            ensure!(
                view.nodes.len() == NODES && view.leader.is_some(),
                "the nodes do not join: {view:?}"
            );
            Ok(())
        })?;
        Ok(cluster)
    }

    /// Runs a command, whose words have no spaces, on a live node.
    pub fn command(&self, line: &str) -> Result<String> {
        let node = self.nodes.keys().next().context("no node is left")?;
        let output = (self.shell.cmd(&self.program).args(line.split(' ')))
            .env("RAINBAND_CLUSTER", node)
            .env("RAINBAND_CREDENTIALS", "credentials")
            .ignore_status()
            .output()?;
        let said = [output.stdout, output.stderr].map(String::from_utf8_lossy_owned);
        ensure!(
            output.status.success(),
            "`{line}` failed: {}",
            said.concat()
        );
        let [stdout, _] = said;
        Ok(stdout)
    }

    pub fn view(&self) -> Result<ClusterView> {
        Ok(serde_json::from_str(&self.command("list --json")?)?)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.shell.current_dir().join(name)
    }

    pub fn journal(&self, topology: &str) -> Journal {
        Journal(self.file(&format!("{topology}.journal")))
    }

    /// What follows `--` in `submit` and `upgrade`.
    pub fn arguments(&self, topology: &str, workload: &str) -> String {
        format!(
            "{workload} --journal {}",
            self.journal(topology).0.display()
        )
    }

    /// Returns when all its workers run.
    pub fn submit(&self, name: &str, workers: usize, workload: &str) -> Result<TopologyView> {
        let arguments = self.arguments(name, workload);
        self.command(&format!(
            "submit --name {name} --workers {workers} -- {arguments}"
        ))?;
        until(|| self.active(name))
    }

    pub fn active(&self, name: &str) -> Result<TopologyView> {
        let view = self.view()?;
        (view.topologies.iter())
            .find(|topology| topology.name == name && topology.status == Status::Active)
            .cloned()
            .ok_or_else(|| anyhow!("{name} is not active: {view:?}"))
    }

    /// As a crash of its machine would end a node and its worker.
    pub fn kill_node(&mut self, name: &str, worker: u32) -> Result<()> {
        let node = self.nodes.remove(name).context("there is no such node")?;
        // The worker may have gone with its node already.
        _ = self.kill(&[node.id(), worker]);
        Ok(())
    }

    pub fn kill(&self, processes: &[u32]) -> Result<()> {
        let ids = processes.iter().map(u32::to_string);
        cmd!(self.shell, "sh -c 'kill -9 \"$@\"' sh {ids...}").output()?;
        Ok(())
    }
}

/// Tries until it succeeds, seldom enough to leave the cores to the cluster.
pub fn until<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(_) if began.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(250)),
            outcome => return outcome,
        }
    }
}
