//! What a running topology serves: pages, a JSON API, metrics, its state by key and its functions.
//!
//! A `monitor` looks at the run once a second, and says what is wrong with it. The `api` answers
//! from what that has seen, so no number of requests slows the tasks down.
#![warn(missing_docs)]

mod api;
mod client;
#[cfg(feature = "cluster")]
pub mod cluster;
mod link;
pub mod model;
mod monitor;
#[cfg(feature = "cluster")]
mod node_protocol;
mod settings;

use std::net::TcpListener;

pub use client::{Client, ClientError};
use monitor::Monitor;
use rainband_core::Control;
use rainband_kit::server::{Rules, Server};
pub use settings::{DEFAULT_PORT, OpenError, Settings};

/// A console that has its port, and serves nothing yet. Open it before the topology starts, so that a
/// wrong setting stops a run that has done nothing.
///
/// `rainband::main` does all of this by itself.
///
/// ```
/// use rainband::console::Settings;
/// use rainband::testing::Feed;
///
/// let t = rainband::Topology::new();
/// t.spout("numbers", Feed::of([1, 2, 3]).spout()).print("print");
/// let console = Settings::default().open()?;
/// let running = t.start()?;
/// let _serving = console.serve(&running);
/// running.wait()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Console(Option<Listener>);

struct Listener {
    socket: TcpListener,
    url: String,
    rules: Rules,
    token: Option<String>,
}

/// A console at work. Dropping it ends that, and frees its port.
#[must_use = "dropping it ends the console"]
pub struct Serving {
    server: Option<(Server, String)>,
    _monitor: Monitor,
}

impl Console {
    /// Serves a run, and logs its address. With or without a port, it explains stalls in the log.
    pub fn serve(self, run: &Control) -> Serving {
        let monitor = Monitor::start(run);
        let server = self.0.and_then(
            |Listener {
                 socket,
                 url,
                 rules,
                 token,
             }| {
                let site = api::site(run.clone(), monitor.board.clone(), token);
                let server = Server::start(socket, rules, site);
                let server = server
                    .inspect_err(|error| log::warn!("there is no console: {error}"))
                    .ok()?;
                server.serve();
                log::info!("console at {url}");
                Some((server, url))
            },
        );
        Serving {
            server,
            _monitor: monitor,
        }
    }
}

impl Serving {
    /// Such as `http://127.0.0.1:7246`, unless it has no port.
    pub fn url(&self) -> Option<&str> {
        self.server.as_ref().map(|(_, url)| &**url)
    }
}
