//! The other end of the API, for commands.

use std::path::PathBuf;

use axum::body::{Body, to_bytes};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{AUTHORIZATION, HOST};
use hyper::{Request, Uri};
use hyper_util::rt::TokioIo;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::runtime::{self, Runtime};

use crate::model::{Refusal, Sample, Status};
use crate::settings::{CLIENT_TIMEOUT, with_host};

const MOST_BYTES: usize = 256 << 20;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Asks a console, and waits for each answer.
pub struct Client {
    url: Uri,
    token: Option<String>,
    #[cfg_attr(not(feature = "tls"), expect(dead_code))]
    ca: Option<PathBuf>,
    runtime: Runtime,
}

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ClientError {
    #[error("no console answers at {address}: {cause}")]
    Unreachable { address: String, cause: Cause },
    #[error("{0}")]
    Refused(String),
}

impl Client {
    /// `address` is a URL, `HOST:PORT` or a port. `ca` takes the place of the system's authorities.
    pub fn new(
        address: &str,
        token: Option<String>,
        ca: Option<PathBuf>,
    ) -> Result<Self, ClientError> {
        let url = match address.contains("://") {
            true => address.into(),
            false => format!("http://{}", with_host(address)),
        };
        let unreachable = |cause: Cause| ClientError::Unreachable {
            address: address.into(),
            cause,
        };
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self {
            url: Uri::try_from(url).map_err(|error| unreachable(error.into()))?,
            runtime: runtime.map_err(|error| unreachable(error.into()))?,
            token,
            ca,
        })
    }

    /// The whole topology.
    pub fn status(&self) -> Result<Status, ClientError> {
        self.get("status")
    }

    /// A component's tuples. `query` has the names and values of the route's parameters.
    pub fn sample(&self, component: &str, query: &[(&str, String)]) -> Result<Sample, ClientError> {
        let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
        let query = query
            .iter()
            .map(|(name, value)| format!("{name}={}", encoded(value)));
        let query = Vec::from_iter(query).join("&");
        self.get(&format!("components/{}/sample?{query}", encoded(component)))
    }

    fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, ClientError> {
        let exchange = async { tokio::time::timeout(CLIENT_TIMEOUT, self.exchange(route)).await? };
        let answer = self
            .runtime
            .block_on(exchange)
            .map_err(|cause| ClientError::Unreachable {
                address: self.url.to_string(),
                cause,
            })?;
        answer.map_err(|refusal| ClientError::Refused(refusal.error_message))
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        route: &str,
    ) -> Result<Result<T, Refusal>, Cause> {
        let authority = self.url.authority().ok_or("it names no host")?;
        let mut request = Request::get(format!(
            "{}/api/{route}",
            self.url.path().trim_end_matches('/')
        ))
        .header(HOST, authority.as_str());
        if let Some(token) = &self.token {
            request = request.header(AUTHORIZATION, format!("Bearer {token}"));
        }
        let host = authority.host().trim_matches(['[', ']']);
        let mut sender = self.connect(host, authority.port_u16()).await?;
        let (head, body) = sender
            .send_request(request.body(Body::empty())?)
            .await?
            .into_parts();
        let body = to_bytes(Body::new(body), MOST_BYTES).await?;
        let answer = match head.status.is_success() {
            true => serde_json::from_slice(&body).map(Ok),
            false => serde_json::from_slice(&body).map(Err),
        };
        answer.map_err(|_| {
            format!(
                "what is there says {}, and not in a console's words",
                head.status
            )
            .into()
        })
    }

    async fn connect(&self, host: &str, port: Option<u16>) -> Result<SendRequest<Body>, Cause> {
        if self.url.scheme_str() != Some("https") {
            let stream = TcpStream::connect((host, port.unwrap_or(80))).await?;
            if self.token.is_some() && !stream.peer_addr()?.ip().is_loopback() {
                return Err(
                    "the token would travel in the clear; give its https:// address".into(),
                );
            }
            return converse(stream).await;
        }
        #[cfg(feature = "tls")]
        {
            let tls = rainband_kit::Tls {
                ca: self.ca.clone(),
                ..Default::default()
            };
            let connector =
                tokio_rustls::TlsConnector::from(std::sync::Arc::new(tls.client_config()?));
            let stream = TcpStream::connect((host, port.unwrap_or(443))).await?;
            converse(
                connector
                    .connect(host.to_owned().try_into()?, stream)
                    .await?,
            )
            .await
        }
        #[cfg(not(feature = "tls"))]
        Err(format!("the client {}", crate::settings::NO_TLS).into())
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> Result<SendRequest<Body>, Cause> {
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}
