//! PostgreSQL. Most values travel as text, which the server reads as each column's own type, and so
//! checks as strictly as it would a literal.

mod address;
mod binary;
mod link;
mod password_file;
mod plan;
mod session;
mod text;

use std::error::Error as _;

use address::Address;
use link::Link;
use rainband_core::Failure;
use rainband_kit::{Pool, Secret};
use session::Session;
use tokio_postgres::error::{DbError, SqlState};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::driver::{Access, BROKEN_REFERENCE, Call, Driver};

pub(crate) struct Postgres {
    url: Secret,
    password: Option<Secret>,
    name: String,
    pool: Pool<Session>,
}

impl Postgres {
    pub(crate) fn new(
        url: &Secret,
        password: &Option<Secret>,
        connections: usize,
    ) -> Result<Self, Failure> {
        Ok(Self {
            name: Address::parse(&url.reveal()?, &environment)?.to_string(),
            url: url.clone(),
            password: password.clone(),
            pool: Pool::new(connections),
        })
    }

    /// Secrets and certificates are read anew, and may be missing while they are being replaced.
    fn connect(&self) -> Result<Session, Failure> {
        let connect = || {
            let password = self.password.as_ref().map(Secret::reveal).transpose()?;
            let address = Address::parse(&self.url.reveal()?, &environment)?;
            let (config, tls) = address.settings(password)?;
            Link::open(config, tls)
        };
        connect().map(Session::new).map_err(Failure::retry)
    }
}

/// For a connection of one's own with `tokio-postgres`: a URL and the environment, read as this
/// connector reads them. Secrets and certificates are read now, so call it for each connection.
pub fn postgres_settings(
    url: &Secret,
) -> Result<(tokio_postgres::Config, MakeRustlsConnect), Failure> {
    Address::parse(&url.reveal()?, &environment)?.settings(None)
}

fn environment(variable: &str) -> Option<String> {
    std::env::var(variable)
        .ok()
        .filter(|value| !value.is_empty())
}

impl Driver for Postgres {
    fn name(&self) -> &str {
        &self.name
    }

    fn with(&self, _: Access, call: Call<'_>) -> Result<(), Failure> {
        self.pool.with(|| self.connect(), |session| call(session))
    }
}

fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(db), _) if let Some(detail) = db.detail() => format!("{}: {detail}", db.message()),
        (Some(db), _) => db.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

fn trouble(error: tokio_postgres::Error) -> Failure {
    Failure::retry(describe(&error))
}

/// The classes of SQLSTATE that say nothing of the rows: connections, transactions, log-in, the
/// schema, resources, locks, the operator and the system. A trigger can raise any other.
const NOT_THE_ROWS: [&str; 17] = [
    "08", "0A", "25", "26", "28", "3D", "3F", "40", "42", "53", "55", "57", "58", "72", "F0", "HV",
    "XX",
];

/// For a statement that was given rows.
fn blame(error: tokio_postgres::Error) -> Failure {
    match error
        .as_db_error()
        .filter(|db| is_refusal(db))
        .map(DbError::code)
    {
        Some(code) if *code == SqlState::FOREIGN_KEY_VIOLATION => {
            Failure::reject(format_args!("{BROKEN_REFERENCE}: {}", describe(&error)))
        }
        Some(_) => Failure::reject(describe(&error)),
        None => trouble(error),
    }
}

fn is_refusal(error: &DbError) -> bool {
    // A row that row-level security refuses has the code of a missing privilege.
    let is_by_policy = error.routine() == Some("ExecWithCheckOptions");
    // Types such as `tsquery` and `geometry` refuse a text with these. The statement itself has
    // passed at the start.
    let is_by_type = [SqlState::SYNTAX_ERROR, SqlState::INTERNAL_ERROR].contains(error.code());
    let is_in = |class: &&str| error.code().code().starts_with(class);
    is_by_policy || is_by_type || !NOT_THE_ROWS.iter().any(is_in)
}
