//! A process's idle connections to each database.
//!
//! Nobody waits for one, so no order of transactions can deadlock here. There are as many as threads
//! have lately used at once, and it is those threads that are bounded.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::connection::{Connection, SOCKETS, is_silence, silence};
use crate::database::Part;

const LONGEST_IDLE: Duration = Duration::from_secs(30);

static POOLS: Mutex<BTreeMap<String, Arc<Pool>>> = Mutex::new(BTreeMap::new());

pub(super) struct Pool {
    url: String,
    /// The most recently used is last, so that spare ones grow old.
    idle: Mutex<Vec<(Instant, Connection)>>,
    prepared: Mutex<Vec<Part>>,
    /// While it is, only one thread of the pool's own tries to connect. Otherwise one company's dead
    /// server would hold up the threads that serve all.
    is_silent: AtomicBool,
}

impl Pool {
    pub(super) fn at(url: &str) -> Arc<Self> {
        static CLOSER: Once = Once::new();
        CLOSER.call_once(|| drop(SOCKETS.spawn(close_idle_connections())));
        let new = || Self {
            url: url.into(),
            idle: Mutex::default(),
            prepared: Mutex::default(),
            is_silent: false.into(),
        };
        let mut pools = POOLS.lock();
        Arc::clone(pools.entry(url.into()).or_insert_with(|| new().into()))
    }

    /// Does nothing once it has worked for this part. Several threads may run it at the same time.
    pub(super) fn once_for(
        self: &Arc<Self>,
        part: Part,
        prepare: impl FnOnce(&mut Connection) -> Result<()>,
    ) -> Result<()> {
        if !self.prepared.lock().contains(&part) {
            let mut connection = self.take()?;
            // If it fails, closing the connection ends what it has begun.
            prepare(&mut connection)?;
            self.give_back(connection);
            self.prepared.lock().push(part);
        }
        Ok(())
    }

    pub(super) fn with<R>(
        self: &Arc<Self>,
        call: impl FnOnce(&mut Connection) -> Result<R>,
    ) -> Result<R> {
        let mut connection = self.take()?;
        let result = call(&mut connection);
        self.give_back(connection);
        result
    }

    pub(super) fn take(self: &Arc<Self>) -> Result<Connection> {
        if self.is_silent.load(Relaxed) {
            return Err(silence());
        }
        let is_open = |(_, connection): &(Instant, Connection)| connection.is_open();
        let idle = std::iter::from_fn(|| self.idle.lock().pop()).find(is_open);
        if let Some((_, connection)) = idle {
            return Ok(connection);
        }
        let connection = Connection::open(&self.url);
        if connection.as_ref().is_err_and(is_silence) {
            self.note_silence();
        }
        connection
    }

    fn note_silence(self: &Arc<Self>) {
        if !self.is_silent.swap(true, Relaxed) {
            let (pool, thread) = (self.clone(), std::thread::Builder::new());
            let watch = move || {
                while Connection::open(&pool.url).as_ref().is_err_and(is_silence) {}
                pool.is_silent.store(false, Relaxed);
            };
            if thread.name("postgres".into()).spawn(watch).is_err() {
                self.is_silent.store(false, Relaxed);
            }
        }
    }

    pub(super) fn give_back(self: &Arc<Self>, connection: Connection) {
        if connection.has_timed_out() {
            self.note_silence();
        }
        let mut idle = self.idle.lock();
        match connection.is_open() {
            true => idle.push((Instant::now(), connection)),
            // They probably lead to the same lost server.
            false => idle.clear(),
        }
    }
}

async fn close_idle_connections() {
    loop {
        tokio::time::sleep(LONGEST_IDLE / 4).await;
        for pool in POOLS.lock().values() {
            let mut idle = pool.idle.lock();
            idle.retain(|(since, _)| since.elapsed() < LONGEST_IDLE);
        }
    }
}
