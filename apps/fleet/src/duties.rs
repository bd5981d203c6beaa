//! What only one process may do at a time: alerts, chores, and cleaning a shared raw log.
//!
//! A runner that was paused may overlap with its successor for a moment. At worst that sends an
//! alert twice, as a crash does.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;

use crate::alerts::{Alerts, Couriers};
use crate::home::Home;
use crate::master::Master;
use crate::raw_log::{self, Retention};
use crate::service::{Lease, Right};
use crate::upkeep::Chores;

const LOOK_EVERY: Duration = Duration::from_millis(200);
const AFTER_A_FAILURE: Duration = Duration::from_secs(5);

pub struct Duties {
    pub home: Home,
    pub master: Arc<Master>,
    pub couriers: Couriers,
    pub public_url: Option<String>,
    pub retention: Retention,
}

/// Says whether this process is the runner.
type Election = Box<dyn Fn() -> bool + Send>;

/// Until it is dropped, it does the duties whenever it is elected.
pub struct Candidate {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Duties {
    pub fn stand_for(self) -> Result<Candidate> {
        let (is_elected, (stop, stopped)) = (election(&self.home)?, mpsc::channel());
        let at_work = is_elected().then(|| self.take_up()).transpose()?;
        let thread = std::thread::Builder::new().name("duties".into());
        let thread = thread.spawn(move || self.follow(&is_elected, at_work, &stopped))?;
        let thread = Some(thread);
        Ok(Candidate { stop, thread })
    }

    /// They go on until the result is dropped.
    fn take_up(&self) -> Result<Box<dyn Send>> {
        let Self { home, master, .. } = self;
        let alerts = Alerts::start(home, self.couriers.clone(), self.public_url.clone())?;
        let cleaner = raw_log::Cleaner::start(home, self.retention)?;
        let chores = Chores::start(home, master)?;
        if home.database.is_some() {
            log::info!("this process sends the alerts, and does the chores");
        }
        Ok(Box::new((alerts, cleaner, chores)))
    }

    fn follow(
        &self,
        is_elected: &Election,
        mut at_work: Option<Box<dyn Send>>,
        stop: &Receiver<()>,
    ) {
        let mut rest = LOOK_EVERY;
        while stop.recv_timeout(rest) == Err(RecvTimeoutError::Timeout) {
            rest = LOOK_EVERY;
            if !is_elected() {
                if at_work.take().is_some() {
                    log::info!("this process no longer sends the alerts");
                }
            } else if at_work.is_none() {
                let failed = |error| {
                    log::warn!("alerts and chores have to wait: {error:#}");
                    rest = AFTER_A_FAILURE;
                };
                at_work = self.take_up().map_err(failed).ok();
            }
        }
    }
}

fn election(home: &Home) -> Result<Election> {
    if let (Some(zookeeper), Some(_)) = (&home.zookeeper, &home.database) {
        return election_in(zookeeper, home);
    }
    // Without a shared database, the directory's lock has shut out all others.
    let lease = Lease::apply(home, Right::Duties)?;
    Ok(Box::new(move || lease.as_ref().is_none_or(Lease::is_held)))
}

#[cfg(feature = "scale")]
fn election_in(zookeeper: &str, home: &Home) -> Result<Election> {
    use rainband::cluster::{Coordination, Credentials};

    let credentials = home.credentials.as_deref().map(Credentials::at);
    let name = format!("{}-{:08x}", std::process::id(), fastrand::u32(..));
    let group =
        Coordination::connect(zookeeper, credentials.as_ref())?.join("fleet-duties", &name)?;
    Ok(Box::new(move || group.lead().is_some()))
}

#[cfg(not(feature = "scale"))]
fn election_in(_: &str, _: &Home) -> Result<Election> {
    anyhow::bail!("`--zookeeper` needs a build with the feature `scale`")
}

impl Drop for Candidate {
    fn drop(&mut self) {
        _ = self.stop.send(());
        _ = self.thread.take().map(JoinHandle::join);
    }
}
