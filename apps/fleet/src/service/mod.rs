//! The parts that write the records, put together in one process.

mod backfill;
mod lease;
mod reread;
mod stand_in;

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
pub use backfill::Backfill;
pub use lease::{Lease, Right};
use rainband::{FileLock, Running};
pub use reread::reread;
pub use stand_in::{note_sinks_if_idle, work_until};

use crate::gateway::{Addresses, Gateway};
use crate::home::Home;
use crate::master::{Id, Master, Store};
use crate::pipeline::{self, Feed};
use crate::raw_log::{self, Forwarder, Keeper, RawLog, Retention};
use crate::records::{self, History};
use crate::upkeep;

/// Within the data directory, if that has no raw log to lock.
const LOCK: &str = "lock";

/// The one process that runs the topology from a data directory has this.
pub struct Service {
    log: Log,
    pub master: Arc<Master>,
    home: Home,
    lease: Option<Lease>,
}

enum Log {
    Own(Keeper),
    Shared {
        forwarder: Option<Forwarder>,
        _lock: FileLock,
    },
}

impl Log {
    fn open(home: &Home, retention: Retention) -> Result<Option<Self>> {
        if home.raw_log.is_some() {
            let lock = lock(&home.data).with_context(|| home.data.display().to_string())?;
            let forwarder = None;
            return Ok(lock.map(|_lock| Self::Shared { forwarder, _lock }));
        }
        match RawLog::open(&home.data, retention) {
            Err(error) if error.kind() == ErrorKind::ResourceBusy => Ok(None),
            opened => Ok(Some(Self::Own(opened?))),
        }
    }
}

fn lock(data: &Path) -> Result<Option<FileLock>> {
    rainband::create_directory(data)?;
    Ok(FileLock::try_take(&data.join(LOCK))?)
}

impl Service {
    /// `None` if another process has the directory, or runs a topology on the database.
    pub fn open(home: &Home, retention: Retention) -> Result<Option<Self>> {
        upkeep::refuse_half_restored(&home.data)?;
        let lease = Lease::apply(home, Right::Topology)?;
        if lease.as_ref().is_some_and(|it| !it.is_held()) {
            return Ok(None);
        }
        let Some(log) = Log::open(home, retention)? else {
            return Ok(None);
        };
        let master = Master::open(home)?;
        records::open(home)?;
        Ok(Some(Self {
            log,
            master,
            home: home.clone(),
            lease,
        }))
    }

    pub fn start(&self) -> Result<Running> {
        let feed = match &self.log {
            Log::Own(keeper) => Feed::Journal(keeper.log.clone()),
            Log::Shared { .. } => Feed::shared(&self.home)?,
        };
        let private = self.master.read().private_companies();
        let running = pipeline::topology(&self.home, &feed, &self.master)?.start()?;
        note_sinks(&self.home, &private)?;
        Ok(running)
    }

    /// Lets another topology run on the database. The directory stays locked.
    pub fn give_up_database(&mut self) {
        self.lease = None;
    }

    /// Whether all that has been received is worked in.
    pub fn has_caught_up(&self) -> Result<bool> {
        let is_all_read = match &self.log {
            Log::Own(keeper) => keeper.log.is_all_committed(),
            Log::Shared { .. } => raw_log::is_all_processed(&self.home)?,
        };
        Ok(is_all_read && !History::open(&self.home)?.has_pending()?)
    }

    pub fn listen(&mut self, addresses: Addresses) -> Result<Gateway> {
        let intake = match &mut self.log {
            Log::Own(keeper) => &keeper.log.intake,
            Log::Shared { forwarder, .. } => {
                let started = Forwarder::start(&self.home, &self.master)?;
                &forwarder.insert(started).intake
            }
        };
        Gateway::start(addresses, intake, &self.master)
    }
}

/// From now on these companies, which have databases of their own, can get devices and imports.
pub fn note_sinks(home: &Home, companies: &[Id]) -> Result<()> {
    match companies {
        [] => Ok(()),
        _ => Store::open(home)?.edit(|it| it.note_sinks(companies)),
    }
}

/// Whether the directory is that of a service without `--database`.
pub fn has_own_records(data: &Path) -> bool {
    records::file(data).exists()
}

/// Whether the directory is that of a `serve` with a shared raw log.
pub fn has_used_shared_log(data: &Path) -> bool {
    data.join(LOCK).exists() && !data.join(raw_log::DIRECTORY).exists()
}

/// How long to rest between two looks at what the topology has done.
pub fn pause(home: &Home) -> Duration {
    let has_server = home.database.is_some() || home.raw_log.is_some();
    Duration::from_millis(if has_server { 200 } else { 10 })
}
