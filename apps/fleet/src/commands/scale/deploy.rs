//! `submit` and `upgrade`: Rainband's own commands, with this program and its settings.

use std::ffi::OsString;
use std::num::NonZero;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use rainband::cluster::Credentials;
use rainband::cluster::model::{ClusterView, Status, TopologyView};
use rainband::console::cluster::ClusterClient;

use super::cluster_command;
use super::worker::Settings;
use crate::commands::scope::Scope;
use crate::home::Home;
use crate::pipeline::STATE;
use crate::service::note_sinks;

const NAME: &str = "fleet";
const START_PATIENCE: Duration = Duration::from_secs(120);
const LOOK_EVERY: Duration = Duration::from_millis(100);

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Cluster {
    /// Any node of the cluster
    #[arg(
        long,
        value_name = "ADDRESS",
        env = "RAINBAND_CLUSTER",
        default_value = "127.0.0.1:7250"
    )]
    cluster: String,
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Submit {
    #[command(flatten)]
    pub cluster: Cluster,
    /// The number of worker processes [default: one for each node]
    #[arg(long, value_name = "N")]
    workers: Option<NonZero<usize>>,
    /// The number of tasks of `fetch`, `decode`, `analyse` or `drivers`, or of the writers `records` [default: one for each core]
    #[arg(long, value_name = "COMPONENT=N")]
    parallelism: Vec<String>,
}

pub fn own_topology(view: &ClusterView) -> Option<&TopologyView> {
    view.topologies.iter().find(|it| it.name == NAME)
}

impl Cluster {
    pub fn view(&self, home: &Home) -> Result<ClusterView> {
        let credentials = home.credentials.as_deref().map(Credentials::at);
        let view = ClusterClient::new(&self.cluster, credentials)?.view();
        view.context(
            "name any node with `--cluster`, and give `--credentials` if the cluster has them",
        )
    }

    pub fn upgrade(&self, scope: &Scope) -> Result<()> {
        let words = vec!["upgrade".into(), NAME.into()];
        let (settings, private) = Settings::words(&scope.home)?;
        self.send(words, settings, scope)?;
        note_sinks(&scope.home, &private)
    }

    fn send(&self, mut words: Vec<OsString>, settings: Vec<OsString>, scope: &Scope) -> Result<()> {
        words.push(format!("--cluster={}", self.cluster).into());
        if let Some(directory) = &scope.home.credentials {
            words.extend(["--credentials".into(), directory.into()]);
        }
        words.extend(scope.is_json.then(|| "--json".into()));
        words.push("--".into());
        let code = cluster_command(words.into_iter().chain(settings));
        ensure!(
            code == ExitCode::SUCCESS,
            "the cluster does not run this program"
        );
        Ok(())
    }

    fn wait_until_active(&self, home: &Home) -> Result<()> {
        let began = Instant::now();
        loop {
            let view = self.view(home)?;
            let topology = own_topology(&view).context("it has been killed")?;
            if topology.status == Status::Active {
                return Ok(());
            } else if topology.status == Status::Failed || began.elapsed() > START_PATIENCE {
                bail!(
                    "{}",
                    topology
                        .trouble
                        .as_deref()
                        .unwrap_or("it is still starting")
                );
            }
            std::thread::sleep(LOOK_EVERY);
        }
    }
}

impl Submit {
    pub fn run(&self, scope: &Scope) -> Result<()> {
        self.send(None, scope)
    }

    /// Returns when it runs. It goes on `from` the state of a `serve`.
    pub fn send(&self, from: Option<&Home>, scope: &Scope) -> Result<()> {
        let (mut settings, private) = Settings::words(&scope.home)?;
        let view = self.cluster.view(&scope.home)?;
        ensure!(view.is_current, "the node does not reach ZooKeeper");
        let nodes = view.nodes.iter().filter(|it| !it.is_drained).count();
        let workers = self.workers.map_or(nodes.max(1), NonZero::get);
        let mut words = vec!["submit".into(), format!("--workers={workers}").into()];
        words.extend((self.parallelism.iter()).map(|it| format!("--parallelism={it}").into()));
        if let Some(from) = from {
            let state = from.data.join(STATE);
            // A cluster takes no state with such files. This one is where Kafka's partitions began,
            // for those without a position, and the source looks that up again.
            let beginnings = state.join("components");
            if beginnings.exists() {
                std::fs::remove_dir_all(beginnings)?;
            }
            words.extend(["--state".into(), state.into()]);
            if from.raw_log.is_none() {
                // Its position is in the directory's raw log.
                settings.push("--discard-state=fetch".into());
            }
        }
        self.cluster.send(words, settings, scope)?;
        note_sinks(&scope.home, &private)?;
        (self.cluster.wait_until_active(&scope.home)).context(
            "it is submitted, and does not run yet; `fleet cluster list` shows how that goes on",
        )
    }
}
