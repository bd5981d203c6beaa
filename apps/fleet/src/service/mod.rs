//! The parts that write the records, put together in one process.

mod backfill;
mod lease;

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
pub use backfill::Backfill;
pub use lease::{Lease, Right};
use rainband::Running;

use crate::database::is_away;
use crate::gateway::{Addresses, Gateway};
use crate::home::Home;
use crate::master::Master;
use crate::pipeline::{self, Feed};
use crate::raw_log::{self, Forwarder, Keeper, RawLog, Retention};
use crate::records::{self, History};
use crate::upkeep;

/// Within the data directory, if that has no raw log to lock.
const LOCK: &str = "lock";
const REMIND_AFTER: Duration = Duration::from_secs(15);

/// The one process that runs the topology from a data directory has this.
pub struct Service {
    log: Log,
    pub master: Arc<Master>,
    home: Home,
    _lease: Option<Lease>,
}

enum Log {
    Own(Keeper),
    Shared {
        forwarder: Option<Forwarder>,
        _lock: File,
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

fn lock(data: &Path) -> Result<Option<File>> {
    rainband::create_directory(data)?;
    let file = File::create(data.join(LOCK))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        locked => Ok(locked.map(|()| Some(file))?),
    }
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
            _lease: lease,
        }))
    }

    pub fn start(&self) -> Result<Running> {
        let feed = match &self.log {
            Log::Own(keeper) => Feed::Journal(keeper.log.clone()),
            Log::Shared { .. } => Feed::shared(&self.home)?,
        };
        Ok(pipeline::topology(&self.home, &feed, &self.master)?.start()?)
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

/// How long to rest between two looks at what the topology has done.
pub fn pause(home: &Home) -> Duration {
    let has_server = home.database.is_some() || home.raw_log.is_some();
    Duration::from_millis(if has_server { 200 } else { 10 })
}

/// Waits for the topology. If none is running and its state is in the directory, it runs in this process.
pub fn work_until(home: &Home, is_done: impl Fn(&History) -> Result<bool>) -> Result<()> {
    let (history, mut own) = (History::open(home)?, None::<(Running, Service)>);
    let is_done = || is_done(&history).or_else(|it| is_away(&it).then_some(false).ok_or(it));
    // With both, it may well be a cluster's.
    let may_run = home.database.is_none() || home.raw_log.is_none();
    let mut reminder = (home.database.as_ref()).map(|_| Instant::now() + REMIND_AFTER);
    while !is_done()? {
        match &own {
            Some((running, _)) if running.control().is_finished() => break,
            None if may_run => {
                let start = |service: Service| anyhow::Ok((service.start()?, service));
                own = Service::open(home, Retention::KEEP_ALL)?
                    .map(start)
                    .transpose()?;
            }
            _ => {}
        }
        if own.is_none() && reminder.take_if(|due| *due < Instant::now()).is_some() {
            eprintln!("note: still waiting for the topology; does it run, on this raw log?");
        }
        std::thread::sleep(pause(home));
    }
    if let Some((running, _service)) = own {
        running.control().stop();
        running.wait()?;
    }
    ensure!(is_done()?, "the topology has stopped");
    Ok(())
}
