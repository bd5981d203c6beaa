//! Connections to a console or a node, on which the token never leaves the machine in the clear.

use std::fmt::Display;

use axum::body::{Body, Bytes, to_bytes};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderValue};
use hyper::{Method, Request, Response, Uri};
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use crate::model::Refusal;

const MOST_BYTES: usize = 256 << 20;

pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Makes connections. By default it trusts the system's authorities.
pub(crate) struct Dialer {
    token: Option<String>,
    #[cfg(feature = "tls")]
    trust: rainband_kit::Tls,
    /// Made for the first connection that needs it.
    #[cfg(feature = "tls")]
    connector: tokio::sync::OnceCell<tokio_rustls::TlsConnector>,
}

impl Dialer {
    pub(crate) fn with_token(token: Option<String>) -> Self {
        Self {
            token,
            #[cfg(feature = "tls")]
            trust: Default::default(),
            #[cfg(feature = "tls")]
            connector: Default::default(),
        }
    }

    #[cfg(feature = "tls")]
    pub(crate) fn trusting(self, trust: rainband_kit::Tls) -> Self {
        Self { trust, ..self }
    }

    pub(crate) async fn dial(&self, url: &Uri) -> Result<Link, Cause> {
        let authority = url.authority().ok_or("it names no host")?;
        let host = authority.host().trim_matches(['[', ']']);
        let is_secure = url.scheme_str() == Some("https");
        let port = (authority.port_u16()).unwrap_or(if is_secure { 443 } else { 80 });
        let stream = TcpStream::connect((host, port)).await?;
        stream.set_nodelay(true)?;
        let sender = if is_secure {
            self.secure(host, stream).await?
        } else if self.token.is_none() || stream.peer_addr()?.ip().is_loopback() {
            converse(stream).await?
        } else {
            return Err("the token would travel in the clear; give its https:// address".into());
        };
        let bearer = self.token.as_ref().map(|token| format!("Bearer {token}"));
        Ok(Link {
            sender,
            prefix: url.path().trim_end_matches('/').into(),
            host: authority.as_str().try_into()?,
            bearer: bearer.map(HeaderValue::try_from).transpose()?,
        })
    }

    #[cfg(feature = "tls")]
    async fn secure(&self, host: &str, stream: TcpStream) -> Result<SendRequest<Body>, Cause> {
        let make = async || Ok::<_, Cause>(std::sync::Arc::new(self.trust.client_config()?).into());
        let connector = self.connector.get_or_try_init(make).await?;
        let name = host.to_owned().try_into()?;
        converse(connector.connect(name, stream).await?).await
    }

    #[cfg(not(feature = "tls"))]
    async fn secure(&self, _: &str, _: TcpStream) -> Result<SendRequest<Body>, Cause> {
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

/// A request.
pub(crate) struct Question {
    pub(crate) method: Method,
    /// The path under the address, and the query.
    pub(crate) route: String,
    pub(crate) content_type: Option<HeaderValue>,
    pub(crate) body: Bytes,
}

impl Question {
    pub(crate) fn new(method: Method, route: impl Into<String>) -> Self {
        Self {
            method,
            route: route.into(),
            content_type: None,
            body: Bytes::new(),
        }
    }
}

/// One connection. To drop it during a request closes it.
pub(crate) struct Link {
    pub(crate) sender: SendRequest<Body>,
    prefix: String,
    host: HeaderValue,
    bearer: Option<HeaderValue>,
}

impl Link {
    pub(crate) async fn ask(&mut self, question: Question) -> Result<Response<Bytes>, Cause> {
        let mut request = Request::builder()
            .method(question.method)
            .uri(format!("{}{}", self.prefix, question.route))
            .header(HOST, &self.host)
            .body(Body::from(question.body))?;
        let headers = request.headers_mut();
        headers.extend(self.bearer.clone().map(|it| (AUTHORIZATION, it)));
        headers.extend(question.content_type.map(|it| (CONTENT_TYPE, it)));
        self.sender.ready().await?;
        let (head, body) = self.sender.send_request(request).await?.into_parts();
        let body = to_bytes(Body::new(body), MOST_BYTES).await?;
        Ok(Response::from_parts(head, body))
    }
}

/// An answer as JSON, or else why it was refused.
pub(crate) fn understand<T: DeserializeOwned>(
    answer: &Response<Bytes>,
) -> Result<Result<T, Refusal>, Cause> {
    let (status, body) = (answer.status(), answer.body());
    let understood = match status.is_success() {
        true => serde_json::from_slice(body).map(Ok),
        false => serde_json::from_slice(body).map(Err),
    };
    understood.map_err(|_| format!("what is there says {status}, and not in its words").into())
}

/// For a part of a path, or a value in a query.
pub(crate) fn encoded(text: &str) -> impl Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}
