//! The other end of the API, for commands.

use std::path::PathBuf;
use std::time::Duration;

use hyper::{Method, Uri};
use serde::de::DeserializeOwned;
use tokio::runtime::{self, Runtime};

use crate::link::{Cause, Dialer, Question, encoded, understand};
use crate::model::{Sample, Status};
use crate::settings::{CLIENT_TIMEOUT, with_host};

/// Asks a console, and waits for each answer.
pub struct Client {
    /// What is expected at the address, for messages.
    peer: &'static str,
    url: Uri,
    dialer: Dialer,
    runtime: Runtime,
}

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ClientError {
    #[error("no {peer} answers at {address}: {cause}")]
    Unreachable {
        peer: &'static str,
        address: String,
        cause: Cause,
    },
    #[error("{message}")]
    Refused { status: u16, message: String },
    #[error("there is no token: {0}")]
    Token(String),
}

impl Client {
    /// `address` is a URL, `HOST:PORT` or a port. `ca` takes the place of the system's authorities.
    pub fn new(
        address: &str,
        token: Option<String>,
        #[cfg_attr(not(feature = "tls"), expect(unused_variables))] ca: Option<PathBuf>,
    ) -> Result<Self, ClientError> {
        let dialer = Dialer::with_token(token);
        #[cfg(feature = "tls")]
        let dialer = dialer.trusting(rainband_kit::Tls {
            ca,
            ..Default::default()
        });
        Self::of("console", &url_of(address, "http"), dialer)
    }

    pub(crate) fn of(peer: &'static str, url: &str, dialer: Dialer) -> Result<Self, ClientError> {
        let unreachable = |cause: Cause| ClientError::Unreachable {
            peer,
            address: url.into(),
            cause,
        };
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self {
            peer,
            url: Uri::try_from(url).map_err(|error| unreachable(error.into()))?,
            runtime: runtime.map_err(|error| unreachable(error.into()))?,
            dialer,
        })
    }

    /// The whole topology.
    pub fn status(&self) -> Result<Status, ClientError> {
        self.get("/api/status")
    }

    /// A component's tuples. `query` has the names and values of the route's parameters.
    pub fn sample(&self, component: &str, query: &[(&str, String)]) -> Result<Sample, ClientError> {
        let query = query
            .iter()
            .map(|(name, value)| format!("{name}={}", encoded(value)));
        let (component, query) = (encoded(component), Vec::from_iter(query).join("&"));
        self.get(&format!("/api/components/{component}/sample?{query}"))
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, ClientError> {
        self.ask(Question::new(Method::GET, route), CLIENT_TIMEOUT)
    }

    pub(crate) fn ask<T: DeserializeOwned>(
        &self,
        question: Question,
        patience: Duration,
    ) -> Result<T, ClientError> {
        let exchange = async {
            let link = tokio::time::timeout(CLIENT_TIMEOUT, self.dialer.dial(&self.url));
            let answer = tokio::time::timeout(patience, link.await??.ask(question)).await??;
            Ok((answer.status().as_u16(), understand(&answer)?))
        };
        let unreachable = |cause| ClientError::Unreachable {
            peer: self.peer,
            address: self.url.to_string(),
            cause,
        };
        let (status, answer) = self.runtime.block_on(exchange).map_err(unreachable)?;
        answer.map_err(|refusal| ClientError::Refused {
            status,
            message: refusal.error_message,
        })
    }
}

/// `scheme` is for an address that has none.
pub(crate) fn url_of(address: &str, scheme: &str) -> String {
    match address.contains("://") {
        true => address.into(),
        false => format!("{scheme}://{}", with_host(address)),
    }
}
