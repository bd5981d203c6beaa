//! A service with one process for each of its own tiers.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fleet_simulator::Summary;
use rainband_services::zookeeper::ZooKeeper;
use rainband_services::{Process, Scratch, cpu_seconds, postgres};
use serde_json::Value;
use tempfile::TempDir;

pub const TIERS: [&str; 4] = ["Gateway", "Raw log", "Worker", "PostgreSQL"];

const LOAD: &str = "--protocol teltonika-8e --fix-every 125ms --upload-every 500ms \
    --packet-bytes 1000 --patience 120s";
const UPLOAD_EVERY_MS: i64 = 500;
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Plant {
    gateway: Process,
    /// The gateway's address.
    teltonika: String,
    /// The option that names the node.
    cluster: String,
    _node: Process,
    _zookeeper: ZooKeeper,
    settings: Settings,
}

struct Settings {
    fleet: PathBuf,
    database: Scratch,
    log: Scratch,
    directory: TempDir,
}

impl Settings {
    fn command(&self, line: &str) -> Command {
        let mut command = Process::command(&self.fleet);
        command
            .args(line.split_whitespace())
            .current_dir(&self.directory);
        command.env("FLEET_DATABASE", &self.database.url);
        command.env("FLEET_RAW_LOG", &self.log.url);
        command.env_remove("FLEET_ZOOKEEPER");
        command
    }

    fn run(&self, line: &str) -> Result<Value> {
        let mut command = self.command(line);
        let output = command.arg("--json").stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "`fleet {line}` has failed");
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// With one field of the line that it prints.
    fn start(&self, line: &str, field: &str) -> Result<(Process, String)> {
        let log = self.directory.path().join(format!("{field}.log"));
        let (process, ready) = Process::start_until_ready(self.command(line), &log)?;
        let ready: Value = serde_json::from_str(&ready)?;
        Ok((process, ready[field].as_str().context("no address")?.into()))
    }
}

impl Plant {
    pub fn start(fleet: &Path, log: Scratch) -> Result<Self> {
        let settings = Settings {
            fleet: fleet.canonicalize()?,
            database: Scratch::postgres()?,
            log,
            directory: tempfile::tempdir()?,
        };
        let directory = settings.directory.path();
        let zookeeper = ZooKeeper::on_free_ports(&directory.join("zookeeper"))?;
        std::fs::create_dir(directory.join("store"))?;
        let (any, hosts) = ("127.0.0.1:0", zookeeper.hosts());
        let node = format!("cluster node --zookeeper {hosts} --store store --listen {any} --json");
        let (node, url) = settings.start(&node, "url")?;
        let ports = format!("--teltonika {any} --jt808 {any} --osmand {any} --health {any}");
        let (gateway, teltonika) = settings.start(&format!("gateway {ports}"), "teltonika")?;
        let cluster = format!("--cluster {url}");
        settings.run(&format!("submit {cluster}"))?;
        Ok(Self {
            gateway,
            teltonika,
            cluster,
            _node: node,
            _zookeeper: zookeeper,
            settings,
        })
    }

    /// Returns when each vehicle's last message is live, and how long after the last answer that was.
    pub fn drive(&self, vehicles: u32, seconds: u32) -> Result<(Summary, Duration)> {
        let (to, companies) = (&self.teltonika, vehicles.div_ceil(17));
        let who = format!("--vehicles {vehicles} --companies {companies}");
        let line = format!("simulate {who} {LOAD} --for {seconds}s --teltonika {to}");
        let summary: Summary = serde_json::from_value(self.settings.run(&line)?)?;
        let last_round = summary.start_ms + i64::from(seconds) * 1000 - UPLOAD_EVERY_MS;
        let up_to_date = format!("SELECT count(*) FROM live WHERE time >= {last_round}");
        let ended = Instant::now();
        while self.number(&up_to_date)? < vehicles.into() {
            ensure!(ended.elapsed() < PATIENCE, "the records do not catch up");
            std::thread::sleep(Duration::from_millis(250));
        }
        Ok((summary, ended.elapsed()))
    }

    /// So far, for each of [`TIERS`].
    pub fn cpu_seconds(&self) -> Result<[f64; TIERS.len()]> {
        let view = self
            .settings
            .run(&format!("cluster list {}", self.cluster))?;
        let worker = view["topologies"][0]["workers"][0]["pid"].as_u64();
        Ok([
            cpu_seconds(self.gateway.id())?,
            self.settings.log.service.cpu_seconds()?,
            cpu_seconds(worker.context("no worker runs")?.try_into()?)?,
            self.settings.database.service.cpu_seconds()?,
        ])
    }

    /// Has the topology write all that it has, and returns the number of fixes in the records.
    pub fn close(&self) -> Result<u64> {
        self.settings
            .run(&format!("cluster kill fleet {}", self.cluster))?;
        self.number("SELECT sum(fixes) FROM work_sheets")
    }

    fn number(&self, query: &str) -> Result<u64> {
        Ok(postgres::query(&self.settings.database.url, query)?.parse()?)
    }
}
