//! The parts of the service, put together in one process.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fleet_protocols::Fix;
use rainband::{Running, Topology};

use crate::analysis::Reading;
use crate::gateway::{Addresses, Gateway};
use crate::master::{Id, Master, Store};
use crate::pipeline;
use crate::raw_log::{Import, Keeper, RawLog, Retention};
use crate::records::{self, History, Period};
use crate::time::now;
use crate::upkeep::{self, Chores};

/// The one process that writes to a data directory has this.
pub struct Service {
    keeper: Keeper,
    pub master: Arc<Master>,
    data: Box<Path>,
}

impl Service {
    /// `None` if another process has the directory.
    pub fn open(data: &Path, retention: Retention) -> Result<Option<Self>> {
        upkeep::refuse_half_restored(data)?;
        let keeper = match RawLog::open(data, retention) {
            Err(error) if error.kind() == ErrorKind::ResourceBusy => return Ok(None),
            opened => opened?,
        };
        let master = Master::open(data)?;
        records::open(data)?;
        Ok(Some(Self {
            keeper,
            master,
            data: data.into(),
        }))
    }

    pub fn topology(&self) -> Topology {
        pipeline::topology(&self.data, &self.keeper.log, &self.master)
    }

    /// Whether all that has been received is worked in.
    pub fn has_caught_up(&self) -> Result<bool> {
        Ok(self.keeper.log.is_all_committed() && !History::open(&self.data)?.has_pending()?)
    }

    pub fn start_chores(&self) -> Result<Chores> {
        Chores::start(&self.data, &self.master)
    }

    pub fn listen(&self, addresses: Addresses) -> Result<Gateway> {
        Gateway::start(addresses, &self.keeper.log, &self.master)
    }
}

/// Fixes whose times can be right, in order, each once.
pub struct Backfill {
    readings: Vec<Reading>,
    /// Says which were left out, and why.
    pub note: Option<String>,
}

impl Backfill {
    pub fn new(fixes: impl IntoIterator<Item = Fix>) -> Result<Self> {
        let now = now();
        let vet = |fix: Fix| {
            let fix = Fix {
                time: pipeline::vet_time(fix.time, now)?,
                ..fix
            };
            anyhow::Ok(Reading { fix, is_late: true })
        };
        let (mut readings, mut wrong) = (Vec::new(), None);
        for reading in fixes.into_iter().map(vet) {
            match reading {
                Ok(reading) => readings.push(reading),
                Err(cause) => wrong.get_or_insert((0, cause)).0 += 1,
            }
        }
        // A receiver's first fixes may be from before it knew the date. More than a few are a wrong option.
        let note = match wrong {
            Some((count, first)) if 10 * count > readings.len() => return Err(first),
            wrong => {
                wrong.map(|(count, first)| format!("{first} Left out for their dates: {count}"))
            }
        };
        Reading::sort_and_dedup(&mut readings);
        Ok(Self { readings, note })
    }

    pub fn count(&self) -> usize {
        self.readings.len()
    }

    /// Leaves out those that are no newer than what retention has taken from a vehicle, and says so.
    pub fn leave_out_pruned(&mut self, data: &Path, vehicle: Id) -> Result<Option<String>> {
        let first_kept = History::open(data)?.first_kept_period(vehicle)?;
        let is_pruned = |it: &mut Reading| Period::of(vehicle, it.fix.time) < first_kept;
        let count = self.readings.extract_if(.., is_pruned).count();
        Ok((count > 0).then(|| format!("Left out, as retention has removed their days: {count}")))
    }

    /// Returns when the records are written.
    pub fn send(&self, data: &Path, vehicle: Id) -> Result<()> {
        let store = Store::open(data)?;
        let import =
            Import::submit(data, vehicle, &self.readings).context("the fixes cannot be stored")?;
        let is_removed = || anyhow::Ok(store.view().describe(vehicle)?.is_none());
        work_until(data, |history| {
            Ok(history.has_settled(import.id)? || is_removed()?)
        })
        .context("the fixes are stored, and the service will take them up")?;
        ensure!(!is_removed()?, "the vehicle's company has been removed");
        Ok(())
    }
}

/// Waits for the topology: the service's if that is running, or else one in this process.
pub fn work_until(data: &Path, is_done: impl Fn(&History) -> Result<bool>) -> Result<()> {
    let (history, mut own) = (History::open(data)?, None::<(Running, Service)>);
    while !is_done(&history)? {
        match &own {
            Some((running, _)) if running.control().is_finished() => break,
            Some(_) => {}
            None => {
                let start = |service: Service| anyhow::Ok((service.topology().start()?, service));
                own = Service::open(data, Retention::KEEP_ALL)?
                    .map(start)
                    .transpose()?;
            }
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    if let Some((running, _service)) = own {
        running.control().stop();
        running.wait()?;
    }
    ensure!(is_done(&history)?, "the topology has stopped");
    Ok(())
}
