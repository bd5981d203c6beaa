//! The gateway: takes devices' messages into the raw log, and answers them once they are durable.

mod door;
pub mod health;
mod http;
mod places;
#[cfg(feature = "scale")]
mod presence;
mod tcp;
mod udp;
mod vitals;

use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use door::Door;
use fleet_protocols::{jt808, teltonika};
use places::Places;
#[cfg(feature = "scale")]
pub use presence::Presence;
use rainband::kit::server::Server;
use serde::Serialize;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;
pub use vitals::{Trouble, Vitals};

use crate::master::Master;
use crate::raw_log::Intake;

/// The databases, the log and the pages must be able to open files, however many devices connect.
/// They get a sixteenth, or at least this.
const SPARE_FILES: usize = 256;
/// All devices may connect at once. The system cuts this to its own limit.
const BACKLOG: u32 = 65_535;
/// A device that is not answered so long after a stop sends its messages again.
const STOP_PATIENCE: Duration = Duration::from_secs(3);

/// Where devices are listened for.
#[derive(Clone, Copy, Args, Serialize)]
#[command(about = None, long_about = None)]
pub struct Addresses {
    /// For Teltonika devices, over TCP and UDP
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:5027")]
    pub teltonika: SocketAddr,
    /// For JT/T 808 devices
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:5015")]
    pub jt808: SocketAddr,
    /// For phones, and others that speak OsmAnd's protocol
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:5055")]
    pub osmand: SocketAddr,
}

/// Listens until it is dropped.
pub struct Gateway {
    /// With the ports that it has got.
    pub addresses: Addresses,
    pub vitals: Arc<Vitals>,
    door: Arc<Door>,
    _runtime: Runtime,
    http: Server,
}

impl Gateway {
    pub fn start(wanted: Addresses, intake: &Arc<Intake>, master: &Arc<Master>) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads((cores / 2).max(1))
            .thread_name("gateway")
            .enable_all()
            .build()?;
        let inside = runtime.enter();
        let refusal =
            |name: &str, address| format!("cannot listen on {address}; `--{name}` names another");
        let (teltonika, datagrams) = listen_twice(wanted.teltonika)
            .with_context(|| refusal("teltonika", wanted.teltonika))?;
        let jt808 = listen(wanted.jt808).with_context(|| refusal("jt808", wanted.jt808))?;
        let osmand = listen(wanted.osmand).with_context(|| refusal("osmand", wanted.osmand))?;
        let addresses = Addresses {
            teltonika: teltonika.local_addr()?,
            jt808: jt808.local_addr()?,
            osmand: osmand.local_addr()?,
        };

        let door = Arc::new(Door::new(intake, master));
        let files = rlimit::increase_nofile_limit(u64::MAX)? as usize;
        let files = files.saturating_sub((files / 16).max(SPARE_FILES));
        let for_http = (files / 4).clamp(1, 1 << 20);
        let places = Arc::new(Places::new(files.saturating_sub(for_http).max(1)));
        runtime.spawn(tcp::serve::<teltonika::Session>(
            teltonika,
            door.clone(),
            places.clone(),
        ));
        runtime.spawn(tcp::serve::<jt808::Session>(
            jt808,
            door.clone(),
            places.clone(),
        ));
        runtime.spawn(udp::serve(udp::prepare(datagrams)?, door.clone()));
        drop(inside);
        let http = http::serve(osmand.into_std()?, door.clone(), for_http)?;
        Ok(Self {
            addresses,
            vitals: Arc::new(Vitals::new(intake.clone(), places)),
            door,
            _runtime: runtime,
            http,
        })
    }

    /// Unlike dropping it, this first answers what it has taken.
    pub fn stop(self) {
        drop(self.http);
        self.door.shut(STOP_PATIENCE);
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// On one port for TCP and UDP. One that the system picks as free for the first may not be for the second.
fn listen_twice(address: SocketAddr) -> std::io::Result<(TcpListener, UdpSocket)> {
    let attempt = || {
        let listener = listen(address)?;
        UdpSocket::bind(listener.local_addr()?).map(|datagrams| (listener, datagrams))
    };
    (0..if address.port() == 0 { 10 } else { 0 })
        .fold(attempt(), |last, _| last.or_else(|_| attempt()))
}
