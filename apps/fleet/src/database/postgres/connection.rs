//! One connection, with its prepared statements.
//!
//! A thread of its own serves all sockets, and callers only wait for it. The blocking client would
//! start a runtime on the caller's thread, which is not allowed where the API's routes run.

use std::error::Error as _;
use std::pin::pin;
use std::sync::{Arc, LazyLock, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use foldhash::HashMap;
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row, Statement};

use super::dialect::numbered;
use super::values::{Argument, type_of};
use crate::database::params::Kind;
use crate::database::{Away, Bound};

pub(super) static SOCKETS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1).thread_name("postgres");
    builder.enable_all().build().expect("a thread can start")
});

/// Nothing is answered for before it is on disk. Compiling a query takes longer than any of ours.
/// Each is written for an index, and a plan that is made while a table is small must not scan it later.
/// Nor may a page be made by gathering all rows in a bitmap and sorting them.
/// Our schemas come first, so that somebody's `users` or `vehicles` is not taken for ours.
const SETTINGS: &str = "SET statement_timeout = '60s'; SET lock_timeout = '30s'; \
    SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off; \
    SELECT set_config('search_path', 'fleet_master, fleet_office, ' || current_setting('search_path'), false); \
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
/// For a server that is frozen, and so does not keep its own time-out.
const PATIENCE: Duration = Duration::from_secs(70);
const PATIENCE_TO_CONNECT: Duration = Duration::from_secs(30);
/// A failure to connect that takes so long, and is not the server's word, counts as silence.
const SILENT_FROM: Duration = Duration::from_secs(1);
const SILENCE: &str = "PostgreSQL does not answer";
const MOST_STATEMENTS: usize = 256;
/// The classes of SQLSTATE for connections, resources, locks and the operator's doings, and the code
/// for a transaction that was idle for too long.
const PASSING_TROUBLES: [&str; 5] = ["08", "53", "55", "57", "25P03"];

struct Prepared {
    /// With numbered placeholders, and their names.
    sql: String,
    names: Vec<Option<String>>,
    statements: Vec<(Vec<Kind>, Statement)>,
}

pub(super) struct Connection {
    link: Link,
    prepared: HashMap<String, Prepared>,
}

struct Link {
    client: Client,
    socket: AbortHandle,
    is_given_up: std::cell::Cell<bool>,
    has_timed_out: std::cell::Cell<bool>,
}

impl Connection {
    pub(super) fn open(url: &str) -> Result<Self> {
        let (config, tls) = rainband::sql::postgres_settings(&url.into())?;
        let ((sender, receiver), started) = (mpsc::channel(), Instant::now());
        let serve = async move {
            match config.connect(tls).await {
                Ok((client, socket)) => {
                    _ = sender.send(Ok(client));
                    _ = socket.await;
                }
                Err(error) => _ = sender.send(Err(error)),
            }
        };
        let socket = SOCKETS.spawn(serve).abort_handle();
        let client = receiver.recv_timeout(PATIENCE_TO_CONNECT).map_err(|_| {
            socket.abort();
            silence()
        })?;
        let client = client.map_err(|error| {
            match error.code().is_none() && is_fatal(&error) && started.elapsed() >= SILENT_FROM {
                true => silence().context(explain(error).to_string()),
                false => explain(error),
            }
        })?;
        let link = Link {
            client,
            socket,
            is_given_up: false.into(),
            has_timed_out: false.into(),
        };
        link.wait(link.client.batch_execute(SETTINGS), PATIENCE_TO_CONNECT)?;
        Ok(Self {
            link,
            prepared: HashMap::default(),
        })
    }

    pub(super) fn is_open(&self) -> bool {
        !self.link.is_given_up.get() && !self.link.client.is_closed()
    }

    pub(super) fn has_timed_out(&self) -> bool {
        self.link.has_timed_out.get()
    }

    pub(super) fn batch(&mut self, sql: &str) -> Result<()> {
        self.batch_within(sql, PATIENCE)
    }

    pub(super) fn batch_within(&mut self, sql: &str, patience: Duration) -> Result<()> {
        self.link
            .wait(self.link.client.batch_execute(sql), patience)
    }

    pub(super) fn query(&mut self, sql: &str, bound: Bound<'_>) -> Result<Vec<Row>> {
        let (statement, arguments) = self.prepare(sql, bound)?;
        let arguments = Vec::from_iter(arguments.iter().map(|it| it as &(dyn ToSql + Sync)));
        let rows = self.link.client.query(&statement, &arguments);
        self.link.wait(rows, PATIENCE)
    }

    pub(super) fn execute(&mut self, sql: &str, bound: Bound<'_>) -> Result<usize> {
        let (statement, arguments) = self.prepare(sql, bound)?;
        let changed = self.link.client.execute_raw(&statement, &arguments);
        Ok(self.link.wait(changed, PATIENCE)? as usize)
    }

    fn prepare<'a>(
        &mut self,
        sql: &str,
        bound: Bound<'a>,
    ) -> Result<(Statement, Vec<Argument<'a>>)> {
        if !self.prepared.contains_key(sql) {
            if self.prepared.len() == MOST_STATEMENTS {
                self.prepared.clear();
            }
            let (numbered, names) = numbered(sql);
            let prepared = Prepared {
                sql: numbered,
                names,
                statements: Vec::new(),
            };
            self.prepared.insert(sql.into(), prepared);
        }
        let prepared = self.prepared.get_mut(sql).expect("it has been added");
        let (mut kinds, mut arguments) = (Vec::new(), Vec::new());
        for (at, name) in prepared.names.iter().enumerate() {
            let param = bound.find(at, name.as_deref())?;
            kinds.push(param.kind());
            arguments.push(Argument(param.cell()));
        }
        if let Some((_, statement)) = prepared.statements.iter().find(|(it, _)| *it == kinds) {
            return Ok((statement.clone(), arguments));
        }
        let types = Vec::from_iter(kinds.iter().copied().map(type_of));
        let statement = self.link.client.prepare_typed(&prepared.sql, &types);
        let statement = self.link.wait(statement, PATIENCE)?;
        prepared.statements.push((kinds, statement.clone()));
        Ok((statement, arguments))
    }
}

struct Sleeper(Thread);

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Link {
    fn wait<T>(
        &self,
        call: impl Future<Output = Result<T, tokio_postgres::Error>>,
        patience: Duration,
    ) -> Result<T> {
        let waker = Waker::from(Arc::new(Sleeper(std::thread::current())));
        let (mut call, start) = (pin!(call), Instant::now());
        while !self.is_given_up.get() {
            if let Poll::Ready(result) = call.as_mut().poll(&mut Context::from_waker(&waker)) {
                self.is_given_up.set(result.as_ref().is_err_and(is_fatal));
                return result.map_err(explain);
            }
            match patience.checked_sub(start.elapsed()) {
                Some(rest) => std::thread::park_timeout(rest),
                None => {
                    self.is_given_up.set(true);
                    self.has_timed_out.set(true);
                    self.socket.abort();
                }
            }
        }
        Err(silence())
    }
}

/// Whether it has ended the connection.
fn is_fatal(error: &tokio_postgres::Error) -> bool {
    use tokio_postgres::error::Severity::{Fatal, Panic};
    match error.as_db_error() {
        Some(db) => matches!(db.parsed_severity(), Some(Fatal | Panic)),
        None => error.is_closed() || error.source().is_some_and(|it| it.is::<std::io::Error>()),
    }
}

pub(super) fn silence() -> anyhow::Error {
    Away(SILENCE.into()).into()
}

pub(super) fn is_silence(error: &anyhow::Error) -> bool {
    (error.downcast_ref::<Away>()).is_some_and(|it| it.0 == SILENCE)
}

/// Without the server's detail, which may quote a row.
fn explain(error: tokio_postgres::Error) -> anyhow::Error {
    let message = match (error.as_db_error(), error.source()) {
        (Some(db), _) => format!("PostgreSQL: {}", db.message()),
        (None, Some(cause)) => format!("PostgreSQL: {error}: {cause}"),
        (None, None) => format!("PostgreSQL: {error}"),
    };
    let is_passing = match error.code() {
        Some(state) => (PASSING_TROUBLES.iter()).any(|it| state.code().starts_with(it)),
        None => is_fatal(&error),
    };
    match is_passing {
        true => Away(message).into(),
        false => anyhow!(message),
    }
}
