//! The handle that makes sources, look-ups and stores.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rainband_core::Failure;
use rainband_kit::{Identity, Pool, Secret, read_credentials};
use redis::{
    Client, ClientTlsConfig, Connection, ConnectionAddr, ConnectionInfo, ErrorKind,
    IntoConnectionInfo, RedisError, RedisResult, TlsCertificates, pipe,
};

const DEFAULT_CONNECTIONS: usize = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Shorter than the engine's patience, so that a silent server shows as trouble and costs no replay.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);

/// A server. Its clones, and all that they make, share one pool of connections. Nothing connects
/// until a topology starts.
#[derive(Clone)]
pub struct Server {
    url: Secret,
    password: Option<Secret>,
    ca: Option<PathBuf>,
    identity: Option<Identity>,
    pool: Arc<Pool<Connection>>,
}

/// The server at `redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE]`, or with TLS at `rediss://`. The
/// URL can be a [`Secret`].
pub fn server(url: impl Into<Secret>) -> Server {
    Server {
        url: url.into(),
        password: None,
        ca: None,
        identity: None,
        pool: Arc::new(Pool::new(DEFAULT_CONNECTIONS)),
    }
}

/// The driver's own text lists each command of a pipeline, or spreads its types over several lines.
fn explain(error: RedisError) -> String {
    if error.is_timeout() {
        return "it does not answer".into();
    }
    match (
        error.clone().into_server_errors().as_deref(),
        error.detail(),
    ) {
        (Some([(_, first), ..]), _) => {
            format!("{} {}", first.code(), first.details().unwrap_or_default())
        }
        (_, Some(detail)) if matches!(error.kind(), ErrorKind::Server(_)) => detail.into(),
        _ => error.to_string(),
    }
}

impl Server {
    /// Sets the password, in place of the URL's.
    #[must_use]
    pub fn password(self, password: Secret) -> Self {
        Self {
            password: Some(password),
            ..self.apart()
        }
    }

    /// Trusts only the authorities in this PEM file, and not the system's.
    #[must_use]
    pub fn ca(self, path: impl Into<PathBuf>) -> Self {
        Self {
            ca: Some(path.into()),
            ..self.apart()
        }
    }

    /// Sets the certificate to show. By default, Redis with TLS asks for one.
    #[must_use]
    pub fn identity(self, identity: Identity) -> Self {
        Self {
            identity: Some(identity),
            ..self.apart()
        }
    }

    /// Sets the most connections. The default is 8.
    #[must_use]
    pub fn connections(self, connections: usize) -> Self {
        Self {
            pool: Arc::new(Pool::new(connections)),
            ..self
        }
    }

    /// A clone that logs in otherwise must not use the same connections.
    fn apart(self) -> Self {
        let connections = self.pool.size();
        self.connections(connections)
    }

    /// Any error is `Retry`: a full, loading or read-only server can recover, and a password can be
    /// mended under a running topology. At the start, any failure ends the run.
    pub(crate) fn call<R>(
        &self,
        call: impl FnOnce(&mut Connection) -> RedisResult<R>,
    ) -> Result<R, Failure> {
        let called = self.pool.with(
            || self.connect(),
            |connection| call(connection).map_err(|error| Failure::retry(explain(error))),
        );
        called.map_err(|cause| match self.address() {
            Ok(address) => Failure::retry(format_args!("Redis at {}: {cause}", address.addr())),
            Err(cause) => Failure::retry(cause),
        })
    }

    fn address(&self) -> Result<ConnectionInfo, Failure> {
        // The driver's message may quote a part of the URL.
        let address = self.url.reveal()?.into_connection_info();
        address.map_err(|_| {
            Failure::stop(
                "the URL is not of the form `redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE]`",
            )
        })
    }

    fn connect(&self) -> Result<Connection, Failure> {
        let mut address = self.address()?;
        if let Some(password) = &self.password {
            let login = address.redis_settings().clone();
            address = address.set_redis_settings(login.set_password(password.reveal()?));
        }
        let other_scheme = match address.addr() {
            ConnectionAddr::TcpTls { .. } => "if that port has no TLS, use `redis://`",
            _ => "if that port has TLS, use `rediss://`",
        };
        let client = match address.addr() {
            ConnectionAddr::TcpTls { .. } => Client::build_with_tls(address, self.certificates()?),
            _ if self.ca.is_some() || self.identity.is_some() => {
                return Err(Failure::stop(
                    "certificates need a URL that starts with `rediss://`",
                ));
            }
            _ => Client::open(address),
        };
        let connect = || {
            let mut connection = client?.get_connection_with_timeout(CONNECT_TIMEOUT)?;
            connection.set_read_timeout(Some(ANSWER_TIMEOUT))?;
            connection.set_write_timeout(Some(ANSWER_TIMEOUT))?;
            // If `MULTI` were refused later, the commands after it would run one by one.
            pipe().cmd("MULTI").cmd("DISCARD").exec(&mut connection)?;
            RedisResult::Ok(connection)
        };
        connect().map_err(|error| {
            let is_unanswered = error.is_timeout() || error.is_connection_dropped();
            match is_unanswered && !error.is_connection_refusal() {
                true => Failure::retry(format_args!("{}; {other_scheme}", explain(error))),
                false => Failure::retry(explain(error)),
            }
        })
    }

    fn certificates(&self) -> Result<TlsCertificates, Failure> {
        let read = |path: &Path| {
            let unreadable = |error| format!("cannot read {}: {error}", path.display());
            read_credentials(path)
                .map_err(unreadable)
                .map_err(Failure::stop)
        };
        let own = |identity: &Identity| {
            Ok(ClientTlsConfig {
                client_cert: read(&identity.certificate)?,
                client_key: read(&identity.key)?,
            })
        };
        Ok(TlsCertificates {
            client_tls: self.identity.as_ref().map(own).transpose()?,
            root_cert: self.ca.as_deref().map(read).transpose()?,
        })
    }
}
