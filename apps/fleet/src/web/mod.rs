//! The open API, and the pages that use it. It knows the rest of the service only by its databases.
//!
//! A request passes through `site`, and then through `guard`, which finds who is calling and
//! whether they may. A route runs on a thread that may block, and learns its company and the
//! things that the request names only from its `Tenant`.

mod answer;
mod app;
mod catalogue;
mod feed;
mod guard;
mod options;
mod pages;
mod paging;
mod routes;
mod site;
mod tenant;
mod visitor;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use app::App;
pub use options::{Listener, WebOptions};
use rainband::kit::server::Server;
use serde::Serialize;

use crate::alerts::Couriers;
use crate::gateway::Addresses;
use crate::home::Home;
use crate::master::Master;
use crate::office::Office;
use crate::time::DAY;

/// The OpenAPI document.
pub fn document() -> serde_json::Value {
    routes::all().finish().document
}

/// For whoever has started the service.
#[derive(Clone, Serialize)]
pub struct Entrances {
    /// The URL of the socket that it has got.
    pub http: String,
    /// Makes the first operator, while there is no user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
}

/// Serves until it is dropped.
pub struct Web {
    pub entrances: Entrances,
    app: Arc<App>,
    /// It ends the streams, for which the server would wait.
    _feed: feed::Feeder,
    _server: Server,
}

impl Drop for Web {
    fn drop(&mut self) {
        self.app.is_stopping.store(true, Relaxed);
    }
}

impl Web {
    pub fn start(
        listener: Listener,
        home: &Home,
        master: &Arc<Master>,
        gateway: Addresses,
        couriers: Couriers,
    ) -> Result<Self> {
        let Listener {
            socket,
            rules,
            setting,
        } = listener;
        let office = Office::open(home)?;
        let setup = (!office.has_users()?)
            .then(|| office.make_link(None, None, DAY))
            .transpose()?;
        let entrances = Entrances {
            http: setting.own_url.clone(),
            setup: setup.map(|link| setting.link(&format!("setup/{}", link.token))),
        };
        let (feeder, feed) = feed::start(home)?;
        let app = App::new(home, master.clone(), setting, gateway, couriers, feed);
        let site = site::Site::new(app.clone(), routes::all().finish());
        let server = Server::start(socket, rules, site)?;
        server.serve();
        Ok(Self {
            entrances,
            app,
            _feed: feeder,
            _server: server,
        })
    }
}
