//! Where the service is reached, and how.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use ipnet::IpNet;
use rainband::kit::Identity;
use rainband::kit::server::{self, Rules};
use url::Url;

use crate::master::Tiles;

/// Each open page keeps one for its stream.
const MOST_CONNECTIONS: usize = 4096;
const HEADER_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Args)]
#[command(about = None, long_about = None, next_help_heading = "Pages and API")]
pub struct WebOptions {
    /// Serve the pages and the API here, such as 127.0.0.1:8080
    #[arg(long, value_name = "ADDRESS")]
    http: Option<String>,
    /// Where users reach them, for links and cookies; needed unless that is on this machine alone
    #[arg(long, value_name = "URL")]
    public_url: Option<Url>,
    /// Speak HTTPS, with this PEM file of a certificate and its chain
    #[arg(long, value_name = "FILE", requires_all = ["http", "tls_key"])]
    tls_cert: Option<PathBuf>,
    /// And with this key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Believe X-Forwarded-For from these, such as 10.0.0.5/32 [default: this machine, if it has a public URL and no certificate]
    #[arg(long, value_name = "NETWORK", requires = "http")]
    trusted_proxy: Vec<IpNet>,
    /// The map of companies that have none of their own, with {z}, {x} and {y}
    #[arg(long, value_name = "URL", requires = "http")]
    tiles: Option<String>,
    /// The credit that its provider asks for
    #[arg(long, value_name = "TEXT", requires = "tiles")]
    tiles_attribution: Option<String>,
    /// It is shifted, as maps of mainland China are
    #[arg(long, requires = "tiles")]
    tiles_gcj02: bool,
}

/// A socket on which clients wait until the service has started.
pub struct Listener {
    pub(super) socket: TcpListener,
    pub(super) rules: Rules,
    pub(super) setting: Setting,
}

pub struct Setting {
    pub own_url: String,
    /// With no slash at its end. Links are never made from a request's `Host`, which its sender chooses.
    pub public_url: String,
    pub proxies: Vec<IpNet>,
    pub tiles: Option<Tiles>,
}

impl Setting {
    pub fn is_https(&self) -> bool {
        self.public_url.starts_with("https:")
    }

    pub fn link(&self, page: &str) -> String {
        format!("{}/#/{page}", self.public_url)
    }
}

impl WebOptions {
    /// With no slash at its end.
    pub fn public_url(&self) -> Option<String> {
        self.public_url
            .as_ref()
            .map(|url| url.as_str().trim_end_matches('/').into())
    }

    /// `None` without `--http`.
    pub fn listen(&self) -> Result<Option<Listener>> {
        let Some(address) = &self.http else {
            return Ok(None);
        };
        let bind = || server::bind(&Vec::from_iter(address.to_socket_addrs()?));
        let socket = bind()
            .with_context(|| format!("cannot listen on {address}; `--http` names another"))?;
        let mut rules = Rules::new(MOST_CONNECTIONS, HEADER_PATIENCE);
        if let Some((certificate, key)) = self.tls_cert.clone().zip(self.tls_key.clone()) {
            rules = rules
                .tls(&Identity { certificate, key })
                .map_err(|cause| anyhow::anyhow!("{cause}"))?;
        }
        let setting = self.setting(socket.local_addr()?)?;
        Ok(Some(Listener {
            socket,
            rules,
            setting,
        }))
    }

    fn setting(&self, bound: SocketAddr) -> Result<Setting> {
        ensure!(
            bound.ip().is_loopback() || self.public_url.is_some(),
            "other machines can reach {bound}, so give `--public-url https://…`, with `--tls-cert` or a proxy \
             that has one; only `--public-url http://…` lets passwords travel in clear text"
        );
        ensure!(
            self.public_url.as_ref().is_none_or(|url| {
                ["http", "https"].contains(&url.scheme())
                    && url.query().or(url.fragment()).is_none()
            }),
            "`--public-url` is such as https://fleet.example.com"
        );
        let scheme = if self.tls_cert.is_some() {
            "https"
        } else {
            "http"
        };
        let tiles = self.tiles.clone().map(|url| Tiles {
            url,
            attribution: self.tiles_attribution.clone().unwrap_or_default(),
            is_gcj02: self.tiles_gcj02,
        });
        tiles.iter().try_for_each(Tiles::check)?;
        let proxies = match (&self.trusted_proxy[..], &self.public_url, &self.tls_cert) {
            ([], Some(_), None) => vec!["127.0.0.0/8".parse()?, "::1/128".parse()?],
            (given, ..) => given.into(),
        };
        let own_url = format!("{scheme}://{bound}");
        Ok(Setting {
            public_url: self.public_url().unwrap_or_else(|| own_url.clone()),
            own_url,
            proxies,
            tiles,
        })
    }
}
