//! `web`.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use crate::commands::scope::Scope;
use crate::commands::serve::{FrontOptions, announce};
use crate::commands::signals::Stop;
use crate::gateway::Addresses;
use crate::master::Master;
use crate::records;

const REFRESH_EVERY: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct Options {
    /// The port at which devices reach the gateways' balancer, which the pages tell their users
    #[arg(long, value_name = "PORT", default_value_t = 5027)]
    teltonika_port: u16,
    /// The same for JT/T 808
    #[arg(long, value_name = "PORT", default_value_t = 5015)]
    jt808_port: u16,
    /// And for OsmAnd
    #[arg(long, value_name = "PORT", default_value_t = 5055)]
    osmand_port: u16,
    #[command(flatten)]
    front: FrontOptions,
}

impl Options {
    pub fn run(self, Scope { home, .. }: &Scope) -> Result<()> {
        rainband::log_to_stderr();
        ensure!(
            home.database.is_some(),
            "give `--database`; without one, `fleet serve --http` has the pages"
        );
        if home.raw_log.is_none() {
            log::warn!("without `--raw-log`, this process cleans no raw log when it is elected");
        }
        let at = |port| SocketAddr::from((Ipv4Addr::UNSPECIFIED, port));
        let devices = Addresses {
            teltonika: at(self.teltonika_port),
            jt808: at(self.jt808_port),
            osmand: at(self.osmand_port),
        };
        rlimit::increase_nofile_limit(u64::MAX)?;
        let (front, stop) = (self.front.open()?, Stop::on_signals()?);
        let master = Master::open(home)?;
        records::open(home)?;
        let (web, _candidate) = front.start(home, &master, devices)?;
        announce(None, web.as_ref())?;
        while !stop.wait_for(REFRESH_EVERY) {
            // No topology does it here, and the chores go by it. Whatever needs the database says when it is away.
            _ = master.refresh();
        }
        Ok(())
    }
}
