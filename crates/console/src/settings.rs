//! Where a console listens, and for whom.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use rainband_kit::Secret;
use rainband_kit::server::{self, Rules};

use crate::{Console, Listener};

/// The first port that a console tries, on loopback.
pub const DEFAULT_PORT: u16 = 7246;
/// If so many from there on are taken, the system chooses one.
const DEFAULT_PORTS: u16 = 10;
const SHORTEST_TOKEN: usize = 16;
const MOST_CONNECTIONS: usize = 1024;
pub(crate) const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);

/// Where a console listens, and for whom. The default is loopback, for anyone on this machine.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    address: Option<String>,
    token: Option<Secret>,
    /// The certificate, and its key.
    tls: Option<(PathBuf, PathBuf)>,
}

/// Why a console was not opened.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum OpenError {
    #[error("the console {0}")]
    Setting(String),
    #[error(
        "the console shows tuples and can stop the run, so it does not listen on {address} without {lacks}"
    )]
    Exposed {
        address: String,
        lacks: &'static str,
    },
    #[error("the console cannot listen on {address}: {cause}")]
    Listen { address: String, cause: io::Error },
}

impl Settings {
    /// `HOST:PORT`, a port on loopback, or `off`. Off loopback it needs a token and TLS.
    #[must_use]
    pub fn address(mut self, address: impl ToString) -> Self {
        self.address = Some(address.to_string());
        self
    }

    /// Asks for `Authorization: Bearer` with this token, of at least 16 characters.
    #[must_use]
    pub fn token(mut self, token: Secret) -> Self {
        self.token = Some(token);
        self
    }

    /// Speaks HTTPS, with these PEM files. It needs the feature `tls`.
    #[must_use]
    pub fn tls(mut self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.tls = Some((certificate.into(), key.into()));
        self
    }

    /// Checks the settings, and takes the port. Without an address, having none is no error.
    pub fn open(&self) -> Result<Console, OpenError> {
        if self.address.as_deref() == Some("off") {
            return Ok(Console(None));
        }
        let (token, rules) = (self.read_token()?, self.rules()?);
        let socket = match &self.address {
            Some(address) => Ok(self.bind(address)?),
            None => bind_default(),
        };
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let listener = socket.and_then(|socket| {
            let url = format!("{scheme}://{}", socket.local_addr()?);
            Ok(Listener {
                socket,
                url,
                rules,
                token,
            })
        });
        let listener = listener.inspect_err(|error| log::warn!("there is no console: {error}"));
        Ok(Console(listener.ok()))
    }

    fn bind(&self, address: &str) -> Result<TcpListener, OpenError> {
        let addresses = with_host(address).to_socket_addrs().map_err(|error| {
            OpenError::Setting(format!(
                "cannot use `{address}`, which should be HOST:PORT, a port or `off`: {error}"
            ))
        })?;
        let addresses = Vec::from_iter(addresses);
        let lacks = match (&self.token, &self.tls) {
            _ if addresses.iter().all(|address| address.ip().is_loopback()) => None,
            (None, None) => Some("a token and a TLS certificate"),
            (None, Some(_)) => Some("a token"),
            (Some(_), None) => Some("a TLS certificate"),
            (Some(_), Some(_)) => None,
        };
        if let Some(lacks) = lacks {
            let address = address.into();
            return Err(OpenError::Exposed { address, lacks });
        }
        server::bind(&addresses).map_err(|cause| OpenError::Listen {
            address: address.into(),
            cause,
        })
    }

    fn read_token(&self) -> Result<Option<String>, OpenError> {
        let token = self.token.as_ref().map(Secret::reveal).transpose();
        match token.map_err(|failure| OpenError::Setting(format!("has no token: {failure}")))? {
            Some(token)
                if token.len() < SHORTEST_TOKEN || !token.bytes().all(|b| b.is_ascii_graphic()) =>
            {
                Err(OpenError::Setting(format!(
                    "needs a token of at least {SHORTEST_TOKEN} ASCII characters, with no spaces"
                )))
            }
            token => Ok(token),
        }
    }

    fn rules(&self) -> Result<Rules, OpenError> {
        let rules = Rules::new(MOST_CONNECTIONS, CLIENT_TIMEOUT);
        match self.tls.clone() {
            None => Ok(rules),
            #[cfg(feature = "tls")]
            Some((certificate, key)) => (rules.tls(&rainband_kit::Identity { certificate, key }))
                .map_err(|failure| OpenError::Setting(failure.to_string())),
            #[cfg(not(feature = "tls"))]
            Some(_) => Err(OpenError::Setting(NO_TLS.into())),
        }
    }
}

#[cfg(not(feature = "tls"))]
pub(crate) const NO_TLS: &str =
    "has no TLS in this program: build it with the feature `tls` of `rainband`";

/// A port alone is on loopback.
pub(crate) fn with_host(address: &str) -> String {
    match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) if !address.starts_with("::") => format!("{}:{port}", Ipv4Addr::LOCALHOST),
        _ => address.into(),
    }
}

fn bind_default() -> io::Result<TcpListener> {
    let ports = (DEFAULT_PORT..DEFAULT_PORT + DEFAULT_PORTS).chain([0]);
    let addresses = ports.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    TcpListener::bind(&*Vec::from_iter(addresses))
}
