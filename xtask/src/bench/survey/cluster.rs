//! Two nodes of the `rainband` command with credentials, on a real ZooKeeper and a shared directory.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rainband_services::Process;
use rainband_services::zookeeper::ZooKeeper;
use serde_json::Value;
use xshell::{Shell, cmd};

use super::topologies;
use crate::bench::program::Program;

/// The first has the files.
const NODES: [&str; 2] = ["127.0.0.1:29130", "127.0.0.1:29131"];
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Cluster {
    /// In its directory.
    shell: Shell,
    rainband: PathBuf,
    _nodes: Vec<Process>,
    _zookeeper: ZooKeeper,
}

impl Cluster {
    pub fn start(outer: &Shell, directory: &Path) -> Result<Self> {
        let (shell, rainband) = (outer.clone(), Program::Command.path(outer));
        shell.change_dir(shell.create_dir(directory)?);
        shell.set_var("RAINBAND_CLUSTER", NODES[0]);
        shell.set_var("RAINBAND_CREDENTIALS", "credentials");
        cmd!(shell, "{rainband} credentials credentials").output()?;
        let zookeeper = ZooKeeper::on_free_ports(&directory.join("zookeeper"))?;
        let store = shell.create_dir("store")?;
        let nodes = NODES.iter().enumerate().map(|(number, address)| {
            let mut node = Process::command(&rainband);
            node.args(["node", "--credentials", "credentials", "--listen", address])
                .args(["--zookeeper", &zookeeper.hosts()])
                .args(["--data", &number.to_string(), "--store"])
                .arg(&store)
                .current_dir(directory);
            Process::start(node, &directory.join(format!("{number}.log")))
        });
        let cluster = Self {
            _nodes: nodes.collect::<Result<_>>()?,
            _zookeeper: zookeeper,
            shell,
            rainband,
        };
        cluster.wait_for_view(|view| view["leader"].is_string() && view["nodes"][1].is_object())?;
        Ok(cluster)
    }

    /// Runs the steps with a worker on each node. Returns the report, and the seconds from the
    /// submission until that is committed.
    pub fn run(&self, input: &Path, steps: &str) -> Result<(String, f64)> {
        let (shell, node) = (&self.shell, NODES[0]);
        shell.remove_path("out")?;
        let out = shell.create_dir("out")?;
        let sink = format!("files: {{directory: {out:?}, format: json}}");
        // A worker has its node's variables.
        let text = topologies::tallied(steps, &sink).replace("${INPUT}", &input.to_string_lossy());
        shell.write_file("topology.yaml", text)?;
        let reports = || {
            let mut files = shell.read_dir(&out).unwrap_or_default();
            files.retain(|file| file.extension().is_some_and(|it| it == "jsonl"));
            files
        };

        let started = Instant::now();
        self.command(&format!("submit --name survey --workers 2 --node {node}"))?;
        // To ask the cluster would take a share of the cores.
        while reports().is_empty() && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(5));
        }
        let seconds = started.elapsed().as_secs_f64();

        self.wait_for_view(|view| view["topologies"][0]["status"] == "finished")?;
        self.command("kill survey --purge")?;
        self.wait_for_view(|view| view["topologies"][0].is_null())?;
        let report = reports().into_iter().map(|file| shell.read_file(file));
        Ok((report.collect::<Result<_, _>>()?, seconds))
    }

    fn wait_for_view(&self, is_so: impl Fn(&Value) -> bool) -> Result<()> {
        let started = Instant::now();
        loop {
            let view = self.command("list --json");
            if let Ok(view) = &view
                && is_so(&serde_json::from_str(view)?)
            {
                return Ok(());
            }
            ensure!(
                started.elapsed() < PATIENCE,
                "the cluster is stuck: {}",
                view?
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn command(&self, line: &str) -> Result<String> {
        let command = self.shell.cmd(&self.rainband).args(line.split(' '));
        let output = command.ignore_status().output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{line}` failed: {said}");
        Ok(String::from_utf8(output.stdout)?)
    }
}
