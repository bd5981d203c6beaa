//! What all requests share.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::feed::Feed;
use super::options::Setting;
use crate::alerts::Couriers;
use crate::gateway::Addresses;
use crate::home::Home;
use crate::master::{Id, Master, Snapshot, Store};
use crate::office::Office;
use crate::records::{History, Reports};
use crate::refusal::Code;

const MOST_IDLE_DESKS: usize = 8;
const LANE_WIDTH: usize = 4;
/// How many requests of all companies run at once. Each has a thread and a desk; in PostgreSQL it
/// uses a connection, of which a server has few.
const COMPANIES_WIDTH: usize = 64;
const COMPANIES_WIDTH_IN_POSTGRES: usize = 16;
/// In the units of [`App::queue_up`].
const QUEUE_LENGTH: usize = 512;

/// Only a few requests of each run at once, so that no company's can crowd out another's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    /// Finding out who is calling.
    Door,
    /// Those who have not logged in. Each password takes 19 MB to check.
    Guests,
    Mail,
    Company(Id),
}

pub struct App {
    pub home: Home,
    pub setting: Setting,
    pub gateway: Addresses,
    pub couriers: Couriers,
    pub feed: Feed,
    /// The companies whose export is under way.
    pub exporting: Mutex<HashSet<Id>>,
    /// Calls off long work, for which the server would wait.
    pub is_stopping: AtomicBool,
    master: Arc<Master>,
    idle_desks: Mutex<Vec<Desk>>,
    lanes: Mutex<HashMap<Lane, Arc<Semaphore>>>,
    companies: Arc<Semaphore>,
    queues: Mutex<HashMap<Id, Arc<Semaphore>>>,
}

/// A handle on each database, for one request at a time.
pub struct Desk {
    pub store: Store,
    pub office: Office,
    pub reports: Reports,
    pub history: History,
}

/// Gives its desk back when it is dropped.
pub struct Lease(Option<Desk>, Arc<App>);

impl App {
    pub fn new(
        home: &Home,
        master: Arc<Master>,
        setting: Setting,
        gateway: Addresses,
        couriers: Couriers,
        feed: Feed,
    ) -> Arc<Self> {
        let width = match home.database {
            Some(_) => COMPANIES_WIDTH_IN_POSTGRES,
            None => COMPANIES_WIDTH,
        };
        Arc::new(Self {
            home: home.clone(),
            setting,
            gateway,
            couriers,
            feed,
            master,
            exporting: Mutex::default(),
            is_stopping: AtomicBool::new(false),
            idle_desks: Mutex::default(),
            lanes: Mutex::default(),
            companies: Semaphore::new(width).into(),
            queues: Mutex::default(),
        })
    }

    pub fn desk(self: &Arc<Self>) -> Result<Lease> {
        let idle = self.idle_desks.lock().pop();
        let open = || {
            anyhow::Ok(Desk {
                store: Store::open(&self.home)?,
                office: Office::open(&self.home)?,
                reports: Reports::open(&self.home)?,
                history: History::open(&self.home)?,
            })
        };
        Ok(Lease(Some(idle.map_or_else(open, Ok)?), self.clone()))
    }

    /// Looks at the master data in memory, with all changes so far. The topology may have to wait for this.
    pub fn master<R>(&self, look: impl FnOnce(&Snapshot) -> R) -> Result<R> {
        self.master.refresh()?;
        Ok(look(&self.master.read()))
    }

    /// Bounds how many of a company's requests wait, and the memory that their bodies take.
    pub fn queue_up(&self, company: Id, most_bytes: usize) -> Result<OwnedSemaphorePermit> {
        let new = || Arc::new(Semaphore::new(QUEUE_LENGTH));
        let queue = self
            .queues
            .lock()
            .entry(company)
            .or_insert_with(new)
            .clone();
        let place = queue.try_acquire_many_owned((most_bytes >> 18).max(1) as u32);
        place.map_err(|_| {
            Code::Busy.because("your company has too many requests under way; try again")
        })
    }

    /// Runs `work` on a thread that may block, when its lane has room. Work must not wait for a lane.
    pub async fn in_lane<R: Send + 'static>(
        &self,
        lane: Lane,
        work: impl FnOnce() -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let new = || Arc::new(Semaphore::new(LANE_WIDTH));
        let own = self.lanes.lock().entry(lane).or_insert_with(new).clone();
        let own = own.acquire_owned().await?;
        // This queue is fair, and no company has more places in it than its lane is wide.
        let shared = match lane {
            Lane::Company(_) => Some(self.companies.clone().acquire_owned().await?),
            _ => None,
        };
        // The places go with the work, which goes on if its client leaves.
        tokio::task::spawn_blocking(move || (work(), own, shared).0).await?
    }
}

impl Deref for Lease {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        self.0.as_ref().expect("it is only taken in `drop`")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut idle = self.1.idle_desks.lock();
        if idle.len() < MOST_IDLE_DESKS {
            idle.extend(self.0.take());
        }
    }
}
