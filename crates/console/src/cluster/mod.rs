//! What a node of a cluster serves, and the other end of that.

mod client;

use std::io;
use std::net::SocketAddr;

pub use client::ClusterClient;
use rainband_cluster::{Cluster, Credentials};
use rainband_kit::server::Server;

use crate::link::Dialer;
pub use crate::node_protocol::{Drained, Logs, Positions};
use crate::{Listener, OpenError, Settings, api};

/// Where a node takes commands, unless it is told otherwise.
pub const DEFAULT_PORT: u16 = 7250;

/// A node's site that has its port, and serves nothing yet.
pub struct NodeSite {
    listener: Listener,
    address: SocketAddr,
    dialer: Dialer,
}

impl NodeSite {
    /// Takes the port, by the rules of a console's [`Settings`].
    pub fn open(address: &str, credentials: Option<&Credentials>) -> Result<Self, OpenError> {
        let mut settings = Settings::default().address(address);
        if let Some(credentials) = credentials {
            let identity = credentials.identity();
            settings =
                (settings.token(credentials.token())).tls(identity.certificate, identity.key);
        }
        let failure = |cause| OpenError::Listen {
            address: address.into(),
            cause,
        };
        let listener = settings.open()?.0;
        let listener = listener.ok_or_else(|| failure(io::Error::other("it is no address")))?;
        Ok(Self {
            address: listener.socket.local_addr().map_err(failure)?,
            dialer: dialer(listener.token.clone(), credentials),
            listener,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Such as `http://127.0.0.1:7250`.
    pub fn url(&self) -> &str {
        &self.listener.url
    }

    /// Serves until the result is dropped.
    pub fn serve(self, cluster: Cluster) -> io::Result<Server> {
        let site = api::cluster::site(cluster, self.listener.token, self.dialer);
        let server = Server::start(self.listener.socket, self.listener.rules, site)?;
        server.serve();
        Ok(server)
    }
}

fn dialer(token: Option<String>, credentials: Option<&Credentials>) -> Dialer {
    Dialer::with_token(token).trusting(credentials.map(Credentials::trust).unwrap_or_default())
}
