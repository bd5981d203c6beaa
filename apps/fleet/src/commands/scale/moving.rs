//! `move`.
//!
//! The state and the records go over as they are, with the same identity and the same transaction,
//! so to the topology this is a restart. Until the cluster has taken the topology, nothing has
//! happened that a repeat would not replace.

use anyhow::{Context, Result, bail, ensure};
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
        let to = &scope.home;
        Settings::urls(to)?;
        let from = origin(to)?;
        let data = from.data.display();
        if own_topology(&self.submit.cluster.view(to)?).is_some() {
            leave_log(&from, to)?;
            bail!(
                "the cluster has this topology already. If an earlier `fleet move` has sent it, that is done. {NEXT}"
            );
        }
        // It stays locked until the cluster has its state.
        let mut service =
            take_over(&from, Retention::KEEP_ALL).context("stop the service first")?;
        let log_owner = if from.raw_log.is_some() { &from } else { to };
        raw_log::is_all_processed(log_owner).context("the raw log cannot be used")?;
        let is_copied = from.database.is_none();
        let lease = match is_copied {
            true => Lease::apply(to, Right::Topology)?,
            false => None,
        };
        ensure!(
            lease.as_ref().is_none_or(Lease::is_held),
            "a topology is running on this database"
        );
        // What the cluster commits to a server would be ahead of the directory's state.
        let has_private = !service.master.read().private_companies().is_empty();
        let has_way_back = is_copied && from.raw_log.is_none() && !has_private;
        if !has_way_back {
            eprintln!(
                "note: once the cluster runs, {data} is no way back, as the cluster goes on in \
                 a database or a raw log that this service has used"
            );
        }

        log::info!("working in what {data} has received");
        drain(&service, &from)?;
        if is_copied {
            log::info!("copying the databases");
            upkeep::copy_databases(&from, to)?;
            if from.raw_log.is_some() {
                Store::open(to)?.succeed(&Store::open(&from)?)?;
            }
        }
        drop(lease);
        service.give_up_database();
        self.submit.send(Some(&from), scope)?;
        leave_log(&from, to)?;
        eprintln!("Moved. {NEXT}.");
        if has_way_back {
            eprintln!(
                "`fleet serve --data {data}`, without those two, is the way back; \
                 it will lack all that comes from now on."
            );
        }
        Ok(())
    }
}

/// The settings that the service has run with: what its directory lacks is on the servers already.
fn origin(to: &Home) -> Result<Home> {
    let (mut from, data) = (Home::embedded(&to.data), &to.data);
    if data.join(STATE).is_dir() && !service::has_own_records(data) {
        from.database.clone_from(&to.database);
    }
    ensure!(
        Store::exists(&from),
        "{} has no data; give `--data`",
        data.display()
    );
    if service::has_used_shared_log(data) {
        from.raw_log.clone_from(&to.raw_log);
    }
    Ok(from)
}

/// Only once the cluster has the topology, as a repeat needs the directory's shared log.
fn leave_log(from: &Home, to: &Home) -> Result<()> {
    match (&from.database, &from.raw_log) {
        (None, Some(_)) => Store::open(from)?.yield_to(&Store::open(to)?),
        _ => Ok(()),
    }
}

fn drain(service: &Service, home: &Home) -> Result<()> {
    let running = service.start()?;
    let run = running.control();
    // The cluster reads on in a shared log, to which gateways may be writing.
    let is_drained = || match home.raw_log {
        Some(_) => anyhow::Ok(true),
        None => Ok(!Import::is_any_waiting(&home.data)? && service.has_caught_up()?),
    };
    while !run.is_finished() && !is_drained()? {
        std::thread::sleep(service::pause(home));
    }
    // What closing leaves pending is in the state, and the cluster works it out.
    let has_stopped_early = run.is_finished();
    run.stop();
    running.wait()?;
    ensure!(!has_stopped_early, "the topology has stopped");
    Ok(())
}
