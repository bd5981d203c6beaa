//! `move`.
//!
//! The state and the records go over as they are, with the same identity and the same transaction,
//! so to the topology this is a restart. Until the cluster has taken the topology, nothing has
//! happened that a repeat would not replace.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::deploy::{Submit, own_topology};
use super::worker::Settings;
use crate::commands::scope::Scope;
use crate::commands::serve::take_over;
use crate::home::Home;
use crate::master::Store;
use crate::pipeline::STATE;
use crate::raw_log::{self, Import, Retention};
use crate::service::{self, Lease, Right, Service};
use crate::upkeep;

const NEXT: &str = "With the same `--database` and `--raw-log`, start `fleet gateway` where the \
    devices send to, and `fleet web --http ADDRESS`";

#[derive(Args)]
pub struct Move {
    #[command(flatten)]
    submit: Submit,
}

impl Move {
    pub fn run(self, scope: &Scope) -> Result<()> {
        rainband::log_to_stderr();
        let (from, to) = (Home::embedded(&scope.home.data), &scope.home);
        let data = from.data.display();
        Settings::urls(to)?;
        ensure!(Store::exists(&from), "{data} has no data; give `--data`");
        // It stays locked until the cluster has its state.
        let service = take_over(&from, Retention::KEEP_ALL).context("stop the service first")?;
        ensure!(
            own_topology(&self.submit.cluster.view(to)?).is_none(),
            "the cluster has this topology already. If an earlier `fleet move` has sent it, that is done. {NEXT}"
        );
        raw_log::is_all_processed(to).context("the raw log cannot be used")?;
        let lease = Lease::apply(to, Right::Topology)?.filter(Lease::is_held);
        let lease = lease.context("a topology is running on this database")?;

        log::info!("working in what {data} has received");
        drain(&service, &from)?;
        log::info!("copying the databases");
        upkeep::copy_databases(&from, to)?;
        drop(lease);
        self.submit.send(Some(&from.data.join(STATE)), scope)?;
        eprintln!(
            "Moved. {NEXT}.\n`fleet serve --data {data}`, without those two, is the way back; \
             it will lack all that comes from now on."
        );
        Ok(())
    }
}

fn drain(service: &Service, home: &Home) -> Result<()> {
    let running = service.start()?;
    let run = running.control();
    let is_drained =
        || anyhow::Ok(!Import::is_any_waiting(&home.data)? && service.has_caught_up()?);
    while !run.is_finished() && !is_drained()? {
        std::thread::sleep(service::pause(home));
    }
    run.stop();
    running.wait()?;
    ensure!(is_drained()?, "the topology has stopped");
    Ok(())
}
