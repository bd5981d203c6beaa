//! The source of POSTed records.
//!
//! The kit's server takes connections, `handler` checks and decodes each request, `intake` journals it, and
//! `source` reads the journal.

mod decode;
mod handler;
mod inbox;
mod intake;
mod keys;
mod mark;
mod refusal;

mod source;

use std::fmt::Display;
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rainband_core::Tuple;
use rainband_kit::{Identity, Secret};

use crate::credentials::Credentials;
pub use decode::{Decode, Json, JsonLines, Lines, WholeText};

/// A source that listens at an address such as `127.0.0.1:8080`. By default each POST's body is one
/// record, of text.
///
/// A request is answered only once it is durable in a journal. With an `Idempotency-Key` header, a
/// client can repeat it until it hears so, and it still counts once.
pub fn listen(address: impl ToString) -> Listener {
    Listener::of(
        WholeText,
        Settings {
            address: address.to_string(),
            bound: Address::default(),
            path: None,
            credentials: None,
            is_public: false,
            identity: None,
            journal: None,
            body_limit: 2 << 20,
            backlog_limit: 1 << 30,
            connection_limit: 512,
            timeout: Duration::from_secs(30),
            key_life: Duration::from_secs(24 * 60 * 60),
            most_keys: 1_000_000,
        },
    )
}

/// What [`listen`] returns.
pub struct Listener<D: Decode = WholeText> {
    format: Arc<D>,
    settings: Settings,
    started: Option<source::Started<D::Out>>,
}

#[derive(Clone)]
struct Settings {
    address: String,
    bound: Address,
    path: Option<String>,
    credentials: Option<Credentials>,
    is_public: bool,
    identity: Option<Identity>,
    journal: Option<PathBuf>,
    body_limit: usize,
    backlog_limit: u64,
    connection_limit: usize,
    timeout: Duration,
    key_life: Duration,
    most_keys: usize,
}

/// Where a [`Listener`] listens, which for port 0 the system chooses.
#[derive(Clone, Debug, Default)]
pub struct Address(Arc<OnceLock<SocketAddr>>);

impl Address {
    /// The address, once the topology has started.
    pub fn get(&self) -> Option<SocketAddr> {
        self.0.get().copied()
    }
}

impl<D: Decode> Listener<D> {
    fn of(format: D, settings: Settings) -> Self {
        Self {
            format: Arc::new(format),
            settings,
            started: None,
        }
    }

    /// Makes a record of each line of a body that is not empty.
    pub fn lines(self) -> Listener<Lines> {
        Listener::of(Lines, self.settings)
    }

    /// Reads a body as JSON: one record, an array of them, or several in a row, as in NDJSON.
    pub fn json<T: Tuple>(self) -> Listener<Json<T>> {
        Listener::of(Json(PhantomData), self.settings)
    }

    /// As [`json`](Self::json), but an array is one record. It is for records such as tuples.
    pub fn json_lines<T: Tuple>(self) -> Listener<JsonLines<T>> {
        Listener::of(JsonLines(PhantomData), self.settings)
    }

    /// Makes records of a body with this function. Its error is the client's answer, under 400.
    ///
    /// It may be given a body again, as after a restart, and must then give the same records.
    pub fn parse<T: Tuple, E: Display, F>(self, parse: F) -> Listener<F>
    where
        F: Fn(&[u8]) -> Result<Vec<T>, E> + Send + Sync + 'static,
    {
        Listener::of(parse, self.settings)
    }

    /// A handle by which to learn where it listens.
    pub fn address(&self) -> Address {
        self.settings.bound.clone()
    }

    /// Takes requests only for this path, such as `/events`, and not for any.
    pub fn path(mut self, path: &str) -> Self {
        self.settings.path = Some(format!("/{}", path.trim_start_matches('/')));
        self
    }

    /// Asks for `Authorization: Bearer` with this token.
    pub fn bearer(mut self, token: Secret) -> Self {
        self.settings.credentials = Some(Credentials::Bearer(token));
        self
    }

    /// Asks for basic authentication with this user and password.
    pub fn basic(mut self, user: &str, password: Secret) -> Self {
        let user = user.into();
        self.settings.credentials = Some(Credentials::Basic { user, password });
        self
    }

    /// Lets anyone post. Without this or credentials, it listens only on loopback, and takes nothing
    /// from web pages.
    pub fn public(mut self) -> Self {
        self.settings.is_public = true;
        self
    }

    /// Speaks HTTPS, with this certificate.
    pub fn tls(mut self, identity: Identity) -> Self {
        self.settings.identity = Some(identity);
        self
    }

    /// Keeps the journal here, and not in the state directory. A run without one needs this.
    pub fn journal(mut self, directory: impl Into<PathBuf>) -> Self {
        self.settings.journal = Some(directory.into());
        self
    }

    /// Refuses a longer body, before or after gzip. The default is 2 MiB, and the most is 1 GiB.
    pub fn body_limit(mut self, bytes: usize) -> Self {
        self.settings.body_limit = bytes.min(1 << 30);
        self
    }

    /// Refuses requests while this much of the journal is not committed. The default is 1 GiB.
    pub fn backlog_limit(mut self, bytes: u64) -> Self {
        self.settings.backlog_limit = bytes.max(1);
        self
    }

    /// Refuses further connections while this many are open. The default is 512.
    pub fn connection_limit(mut self, connections: usize) -> Self {
        self.settings.connection_limit = connections.clamp(1, 1 << 24);
        self
    }

    /// How long a client has for its handshake, for each request's headers, counted from the last
    /// answer, and for its body. The default is 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// Remembers an idempotency key for this long, or until this many others have come. The
    /// defaults are 24 hours and a million.
    pub fn remember_keys(mut self, life: Duration, most: usize) -> Self {
        (self.settings.key_life, self.settings.most_keys) = (life, most);
        self
    }
}
