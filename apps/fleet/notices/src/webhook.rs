//! Signed requests to addresses that companies choose, and so cannot be trusted.

use std::io::{self, Read};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use ipnet::IpNet;
use ureq::Agent;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use url::{Host, Url};

use crate::reach::Reach;
use crate::{Error, SigningKey};

const TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Less than servers commonly keep an idle connection.
const IDLE_FOR: Duration = Duration::from_secs(2);
const LONGEST_URL: usize = 2000;
/// An answer that is read to its end leaves the connection fit for the next request.
const SKIPPED_BYTES: u64 = 4096;
const SKIP_TIMEOUT: Duration = Duration::from_millis(200);

#[derive(clap::Args, Clone, Default)]
#[command(about = None, long_about = None, next_help_heading = "Mail and webhooks")]
pub struct WebhookOptions {
    /// Lets every company's webhooks reach this private or local network, such as 10.1.0.0/16.
    /// May be repeated
    #[arg(long = "allow-webhook-network", value_name = "CIDR", value_parser = network)]
    pub allowed_networks: Vec<IpNet>,
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    (text.parse())
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "it must be an address, or a network such as 10.1.0.0/16")
}

impl WebhookOptions {
    pub fn open(&self) -> WebhookSender {
        WebhookSender::new(&self.allowed_networks, DefaultResolver::default())
    }
}

#[derive(Clone)]
pub struct WebhookSender {
    agent: Agent,
    allowed: Arc<[IpNet]>,
}

impl WebhookSender {
    fn new(allowed: &[IpNet], names: impl Resolver) -> Self {
        let roots = rustls_native_certs::load_native_certs().certs;
        let roots = (roots.iter()).map(|root| Certificate::from_der(root).to_owned());
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::Specific(Arc::new(roots.collect())))
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = Config::builder()
            .tls_config(tls.build())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_recv_body(Some(SKIP_TIMEOUT))
            .max_idle_age(IDLE_FOR)
            .max_idle_connections(64)
            .user_agent(concat!("fleet/", env!("CARGO_PKG_VERSION")));
        let allowed = Arc::<[IpNet]>::from(allowed);
        let guard = Guard {
            names,
            allowed: allowed.clone(),
        };
        Self {
            agent: Agent::with_parts(config.build(), DefaultConnector::new(), guard),
            allowed,
        }
    }

    /// Refuses what can be told from the URL alone. A name is judged each time it is looked up.
    pub fn check_url(&self, url: &str) -> Result<(), Error> {
        let address = match parse(url)?.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            Some(Host::Domain(name)) if is_localhost(name) => Ipv4Addr::LOCALHOST.into(),
            _ => return Ok(()),
        };
        match Reach::now(&self.allowed)?.includes(address) {
            true => Ok(()),
            false => Err(out_of_reach()),
        }
    }

    /// Posts JSON, and succeeds on a status of 2xx. `id` must be the same when this is a repeat.
    pub fn send(&self, url: &str, key: &SigningKey, id: &str, body: &[u8]) -> Result<(), Error> {
        let unix_s = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let answer = (self.agent.post(parse(url)?.as_str()))
            .content_type("application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", unix_s)
            .header("webhook-signature", key.sign(id, unix_s, body))
            .send(body)
            .map_err(explain)?;
        let status = answer.status().as_u16();
        let mut rest = answer.into_body().into_reader().take(SKIPPED_BYTES);
        _ = io::copy(&mut rest, &mut io::sink());
        let cause = format!("the receiver answered with status {status}");
        match status {
            200..300 => Ok(()),
            300..400 => Err(Error::permanent(cause + ", and redirects are not followed")),
            410 => Err(Error::permanent(cause)),
            _ => Err(Error::passing(cause)),
        }
    }
}

fn parse(text: &str) -> Result<Url, Error> {
    let refuse = |cause: &str| Error::permanent(format_args!("the URL {cause}"));
    if text.len() > LONGEST_URL {
        return Err(refuse(&format!("is longer than {LONGEST_URL} bytes")));
    }
    let mut url = (Url::parse(text).ok())
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| refuse("must look like https://example.com/path"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(refuse("must not hold a user or a password"));
    }
    url.set_fragment(None);
    match url.as_str().parse::<Uri>() {
        Ok(_) => Ok(url),
        Err(_) => Err(refuse("has a character that must be percent-encoded")),
    }
}

fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

fn out_of_reach() -> Error {
    Error::permanent(
        "the URL leads to a private address or to the server's own network, \
         which the operator has not allowed with --allow-webhook-network",
    )
}

/// Quotes nothing that the other end has sent.
fn explain(error: ureq::Error) -> Error {
    match error {
        ureq::Error::Other(error) => match error.downcast::<Error>() {
            Ok(own) => *own,
            Err(_) => Error::passing("the request failed"),
        },
        ureq::Error::Timeout(_) => Error::passing("the receiver did not answer in time"),
        ureq::Error::HostNotFound => Error::passing("the receiver's name was not found"),
        ureq::Error::Io(error) => Error::passing(format_args!("the connection failed: {error}")),
        ureq::Error::Rustls(error) => Error::passing(format_args!("TLS failed: {error}")),
        ureq::Error::Protocol(_) | ureq::Error::LargeResponseHeader(..) => {
            Error::passing("the receiver's answer is not HTTP, or its head is too long")
        }
        _ => Error::passing("the connection failed"),
    }
}

/// Judges the very addresses that are connected to, so a name cannot change after its check.
#[derive(Debug)]
struct Guard<R> {
    names: R,
    allowed: Arc<[IpNet]>,
}

impl<R: Resolver> Resolver for Guard<R> {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let wrap = |error: Error| ureq::Error::Other(error.into());
        let found = self.names.resolve(uri, config, timeout)?;
        let reach = Reach::now(&self.allowed).map_err(wrap)?;
        let mut kept = self.empty();
        (found.iter().filter(|address| reach.includes(address.ip())))
            .for_each(|address| kept.push(*address));
        match kept.is_empty() {
            true => Err(wrap(out_of_reach())),
            false => Ok(kept),
        }
    }
}

#[cfg(test)]
mod tests;
