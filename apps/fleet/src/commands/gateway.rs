//! `gateway`: takes devices' messages into a shared raw log, and keeps nothing itself.

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Weak};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::scope::Scope;
use super::signals::Stop;
use crate::gateway::{Addresses, Gateway, health};
use crate::master::Master;
use crate::raw_log::Forwarder;

const REFRESH_EVERY: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    addresses: Addresses,
    /// For a load balancer's checks: GET /readyz, and /livez
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:5056")]
    health: SocketAddr,
    /// After a signal to stop, it fails /readyz and goes on for so long, for the balancer to notice
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = humantime::parse_duration)]
    linger: Duration,
    /// What the cluster's console calls it. The default is this host's name, and the port of --health
    #[arg(long)]
    name: Option<String>,
}

/// The line that it prints when it is ready.
#[derive(Serialize)]
struct Ready {
    #[serde(flatten)]
    devices: Addresses,
    health: SocketAddr,
}

impl Options {
    pub fn run(self, scope: &Scope) -> Result<()> {
        rainband::log_to_stderr();
        let home = &scope.home;
        ensure!(
            home.database.is_some() && home.raw_log.is_some(),
            "a gateway keeps nothing itself, so it needs `--database` and `--raw-log`"
        );
        let checks = TcpListener::bind(self.health).with_context(|| {
            format!("cannot listen on {}; `--health` names another", self.health)
        })?;
        let master = Master::open(home)?;
        let forwarder = Forwarder::start(home, &master)?;
        let follower = Arc::downgrade(&master);
        std::thread::spawn(move || follow(&follower));

        let stop = Stop::on_signals()?;
        let gateway = Gateway::start(self.addresses, &forwarder.intake, &master)?;
        let ready = Ready {
            devices: gateway.addresses,
            health: checks.local_addr()?,
        };
        let _health = health::serve(checks, &gateway.vitals)?;
        let name = (self.name).unwrap_or_else(|| format!("{}:{}", host(), ready.health.port()));
        log::info!("the gateway {name} is ready");
        #[cfg(feature = "scale")]
        let _presence = crate::gateway::Presence::start(home, name, &gateway.vitals)?;
        writeln!(std::io::stdout(), "{}", json!(ready))?;

        stop.wait_for(Duration::MAX);
        gateway.vitals.announce_leaving();
        sleep(self.linger);
        gateway.stop();
        Ok(())
    }
}

/// Keeps the master data fresh, for as long as it is in use.
fn follow(master: &Weak<Master>) {
    let mut is_failing = false;
    while let Some(refreshed) = master.upgrade().map(|it| it.refresh()) {
        if let (Err(error), false) = (&refreshed, is_failing) {
            log::warn!("only the devices that are known already are let in: {error:#}");
        }
        is_failing = refreshed.is_err();
        sleep(REFRESH_EVERY);
    }
}

fn host() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname");
    name.map_or("gateway".into(), |it| it.trim().into())
}
