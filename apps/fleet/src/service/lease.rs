//! A right among the processes that share a PostgreSQL database, as one of its advisory locks.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;

use crate::database::Db;
use crate::home::Home;

const RENEW_EVERY: Duration = Duration::from_secs(1);
/// The locks' first key: `flet`.
const FAMILY: i32 = 0x666c_6574;
/// The server ends a session that has been silent for so long, as that of a lost machine is.
const LAPSE: &str = "15s";

#[derive(Clone, Copy)]
pub enum Right {
    /// To run the whole topology.
    Topology,
    /// To be one of a cluster's workers.
    Worker,
    /// To do the work that only one process may do.
    Duties,
}

impl Right {
    fn request(self) -> String {
        let (kind, key) = match self {
            Self::Topology => ("", 1),
            Self::Worker => ("_shared", 1),
            Self::Duties => ("", 2),
        };
        format!(
            "SELECT pg_try_advisory_lock{kind}({FAMILY}, {key}), \
             set_config('idle_session_timeout', '{LAPSE}', false)"
        )
    }
}

/// Until it is dropped it keeps the right, or goes on asking for it.
pub struct Lease {
    is_held: Arc<AtomicBool>,
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Lease {
    /// Returns when it has asked once. `None` if the database is not shared.
    pub fn apply(home: &Home, right: Right) -> Result<Option<Self>> {
        let Some(url) = &home.database else {
            return Ok(None);
        };
        let (url, request) = (url.clone(), right.request());
        let mut session = None;
        let mut ask = move || {
            let db = session.take().map_or_else(|| Db::dedicated(&url), Ok)?;
            let is_held = db.value(&request, ())? == Some(true);
            session = Some(db);
            anyhow::Ok(is_held)
        };
        let is_held = Arc::new(AtomicBool::new(ask()?));
        let ((stop, stopped), shown) = (mpsc::channel(), is_held.clone());
        let renew = move || {
            while stopped.recv_timeout(RENEW_EVERY) == Err(RecvTimeoutError::Timeout) {
                shown.store(ask().unwrap_or(false), Relaxed);
            }
        };
        let thread = std::thread::Builder::new().name("lease".into());
        Ok(Some(Self {
            is_held,
            stop,
            thread: Some(thread.spawn(renew)?),
        }))
    }

    /// Whether a cluster's workers run on this database. Only they share a lock.
    pub(super) fn has_workers(db: &Db) -> Result<bool> {
        let held = format!(
            "SELECT 1 FROM pg_locks JOIN pg_database ON pg_database.oid = database \
             WHERE datname = current_database() AND locktype = 'advisory' \
             AND classid = {FAMILY} AND mode = 'ShareLock'"
        );
        db.exists(&held, ())
    }

    pub fn is_held(&self) -> bool {
        self.is_held.load(Relaxed)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        _ = self.stop.send(());
        _ = self.thread.take().map(JoinHandle::join);
    }
}
