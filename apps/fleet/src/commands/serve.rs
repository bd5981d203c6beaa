//! `serve`, and what it shares with `web`.

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use fleet_notices::{MailOptions, WebhookOptions};
use rainband::ConsoleOptions;
use serde::Serialize;
use serde_json::json;

use super::scope::Scope;
use super::signals::Stop;
use crate::alerts::Couriers;
use crate::duties::{Candidate, Duties};
use crate::gateway::Addresses;
use crate::home::Home;
use crate::master::Master;
use crate::raw_log::Retention;
use crate::service::{self, Service};
use crate::web::{Entrances, Listener, Web, WebOptions};

/// A process that has just been killed may hold the directory for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
/// What is not worked in so long after a stop waits for the next start.
const DRAIN_PATIENCE: Duration = Duration::from_secs(10);
const POLL_EVERY: Duration = Duration::from_millis(50);

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    addresses: Addresses,
    #[command(flatten)]
    console: ConsoleOptions,
    #[command(flatten)]
    front: FrontOptions,
}

/// For all but the gateway and the topology.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct FrontOptions {
    #[command(flatten)]
    retention: Retention,
    #[command(flatten)]
    web: WebOptions,
    #[command(flatten)]
    mail: MailOptions,
    #[command(flatten)]
    webhooks: WebhookOptions,
}

/// Its options are checked, and clients wait on its socket.
pub struct Front {
    options: FrontOptions,
    listener: Option<Listener>,
    couriers: Couriers,
}

/// The line that is printed when all is ready.
#[derive(Serialize)]
struct Ready<'a> {
    #[serde(flatten)]
    gateway: Option<Addresses>,
    #[serde(flatten)]
    web: Option<&'a Entrances>,
}

impl FrontOptions {
    pub fn open(self) -> Result<Front> {
        Ok(Front {
            listener: self.web.listen()?,
            couriers: Couriers {
                webhooks: self.webhooks.open(),
                mailer: self.mail.open()?,
            },
            options: self,
        })
    }
}

impl Front {
    /// The pages tell users the ports of `devices`.
    pub fn start(
        self,
        home: &Home,
        master: &Arc<Master>,
        devices: Addresses,
    ) -> Result<(Option<Web>, Candidate)> {
        let duties = Duties {
            home: home.clone(),
            master: master.clone(),
            couriers: self.couriers.clone(),
            public_url: self.options.web.public_url(),
            retention: self.options.retention,
        };
        let candidate = duties.stand_for()?;
        let start = |listener| Web::start(listener, home, master, devices, self.couriers);
        Ok((self.listener.map(start).transpose()?, candidate))
    }
}

pub fn announce(gateway: Option<Addresses>, web: Option<&Web>) -> Result<()> {
    let web = web.map(|it| &it.entrances);
    writeln!(std::io::stdout(), "{}", json!(Ready { gateway, web }))?;
    if let Some(link) = web.and_then(|it| it.setup.as_ref()) {
        log::info!("there is no user yet; open {link} within a day");
    }
    Ok(())
}

pub fn take_over(home: &Home, retention: Retention) -> Result<Service> {
    let started = Instant::now();
    loop {
        if let Some(service) = Service::open(home, retention)? {
            return Ok(service);
        }
        let data = home.data.display();
        let elsewhere = (home.database.as_ref()).map_or(
            "",
            |_| "; or one of those, or a cluster, runs on this database",
        );
        ensure!(
            started.elapsed() < LOCK_PATIENCE,
            "another `fleet serve`, or an import, is using {data}{elsewhere}"
        );
        std::thread::sleep(service::pause(home));
    }
}

impl Serve {
    pub fn run(self, Scope { home, .. }: &Scope) -> Result<()> {
        rainband::log_to_stderr();
        let mut service = take_over(home, self.front.retention)?;
        let (console, front) = (self.console.open()?, self.front.open()?);
        let stop = Stop::on_signals()?;
        let running = service.start()?;
        let _console = console.serve(&running);
        let (gateway, run) = (service.listen(self.addresses)?, running.control());
        let (web, _candidate) = front.start(home, &service.master, gateway.addresses)?;
        announce(Some(gateway.addresses), web.as_ref())?;
        while !stop.wait_for(POLL_EVERY) && !run.is_finished() {}
        drop((gateway, web));
        let stopped = Instant::now();
        while !run.is_finished()
            && stopped.elapsed() < DRAIN_PATIENCE
            && !service.has_caught_up()?
        {
            std::thread::sleep(POLL_EVERY.max(service::pause(home)));
        }
        run.stop();
        running.wait()?;
        Ok(())
    }
}
