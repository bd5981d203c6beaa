//! Follows the log of changes, starts each subscriber's next message, and notes what came of it.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::letter::Letter;
use super::parcel::{Couriers, Parcel};
use super::{batch, digest, lanes};
use crate::master::Store;
use crate::office::{Channel, Deliveries, Episode, Subscriber};
use crate::records::{Reports, Turn};
use crate::time::{MINUTE, Millis, SECOND};

/// For new changes, which costs one row's reading.
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// For those whose pause is over.
const SURVEY_EVERY: Duration = Duration::from_secs(1);
const AFTER_A_FAULT: Duration = Duration::from_secs(5);
/// What takes longer is sent again after the next start.
const STOP_PATIENCE: Duration = Duration::from_secs(2);
const SLOW_FROM: Duration = Duration::from_secs(2);
const BETWEEN_MAILS: Millis = MINUTE;
const LONGEST_PAUSE: Millis = 10 * MINUTE;

struct Flight {
    turn: Turn,
    to: Arc<Subscriber>,
    through: i64,
    mailed: Vec<Episode>,
    started: Instant,
    thread: JoinHandle<Result<()>>,
}

pub struct Runner {
    reports: Reports,
    store: Store,
    deliveries: Deliveries,
    couriers: Couriers,
    public_url: Option<String>,
    flights: Vec<Flight>,
    /// When all subscribers were last looked at, and the latest serial then.
    surveyed: Option<(Instant, i64)>,
}

impl Runner {
    pub fn open(data: &Path, couriers: Couriers, public_url: Option<String>) -> Result<Self> {
        let (store, deliveries) = (Store::open(data)?, Deliveries::open(data)?);
        // The options that they failed under may have been mended.
        deliveries.retry_all_now()?;
        let reports = Reports::open(data)?;
        Ok(Self {
            reports,
            store,
            deliveries,
            couriers,
            public_url,
            flights: Vec::new(),
            surveyed: None,
        })
    }

    pub fn run(mut self, stop: &Receiver<()>) {
        let mut rest = Duration::ZERO;
        while stop.recv_timeout(rest) == Err(RecvTimeoutError::Timeout) {
            let outcome = self.land().and_then(|()| self.survey());
            let outcome = outcome.inspect_err(|error| log::warn!("alerts have to wait: {error:#}"));
            rest = outcome.map_or(AFTER_A_FAULT, |()| LOOK_EVERY);
        }
        let stopped = Instant::now();
        while self.land().is_ok() && !self.flights.is_empty() && stopped.elapsed() < STOP_PATIENCE {
            std::thread::sleep(LOOK_EVERY);
        }
    }

    fn survey(&mut self) -> Result<()> {
        let latest = self.reports.latest_serial()?;
        if self
            .surveyed
            .is_some_and(|(time, serial)| serial == latest && time.elapsed() < SURVEY_EVERY)
        {
            return Ok(());
        }
        self.surveyed = Some((Instant::now(), latest));
        for turn in self.reports.turns()? {
            if lanes::has_room(&turn, self.flights.iter().map(|it| &it.turn))
                && let Some(to) = self.deliveries.0.find_subscriber(turn.id)?.map(Arc::new)
                && let Err(error) = self.launch(turn, &to, latest)
            {
                log::error!(
                    "an alert for subscriber {} cannot be made: {error:#}",
                    to.id
                );
                self.fail(&to, &anyhow!("the service has failed; its log says why"))?;
            }
        }
        Ok(())
    }

    fn launch(&mut self, turn: Turn, to: &Arc<Subscriber>, latest: i64) -> Result<()> {
        let (
            missed,
            Parcel {
                message,
                through,
                mailed,
            },
        ) = self
            .reports
            .at_once(|| Ok((self.reports.last_missed(to.id)?, self.pack(to, latest)?)))?;
        if let Some(serial) = missed {
            self.deliveries.note_missed(to.id, serial)?;
        }
        let Some(message) = message else {
            return self.deliveries.advance(to.id, through);
        };
        self.deliveries.end_batch_at(to.id, through)?;
        let (couriers, shared) = (self.couriers.clone(), to.clone());
        let thread = std::thread::Builder::new().name("alert".into());
        let thread = thread.spawn(move || couriers.send(&shared, &message))?;
        self.flights.push(Flight {
            turn,
            to: to.clone(),
            through,
            mailed,
            started: Instant::now(),
            thread,
        });
        Ok(())
    }

    fn pack(&self, to: &Subscriber, latest: i64) -> Result<Parcel> {
        if to.channel == Channel::Webhook {
            return batch::pack(&self.reports, to, latest);
        }
        let master = self.store.view();
        let letter = Letter {
            company: to.company,
            company_name: master.name_of(to.company)?.unwrap_or_default(),
            calendar: master.calendar(to.company)?,
            language: to.subscription.language,
            public_url: self.public_url.as_deref(),
        };
        digest::pack(&self.reports, to, latest, &letter)
    }

    fn land(&mut self) -> Result<()> {
        while let Some(at) = self.flights.iter().position(|it| it.thread.is_finished()) {
            let Flight {
                to,
                through,
                mailed,
                started,
                thread,
                ..
            } = self.flights.swap_remove(at);
            self.surveyed = None;
            let pause = if to.channel == Channel::Mail {
                BETWEEN_MAILS
            } else {
                0
            };
            let is_slow = started.elapsed() > SLOW_FROM;
            match thread
                .join()
                .unwrap_or_else(|_| Err(anyhow!("the sender has crashed")))
            {
                Ok(()) => self
                    .deliveries
                    .note_delivery(to.id, through, &mailed, pause, is_slow)?,
                Err(error) => self.fail(&to, &error)?,
            }
        }
        Ok(())
    }

    fn fail(&self, to: &Subscriber, error: &anyhow::Error) -> Result<()> {
        if to.failures == 0 {
            log::warn!(
                "subscriber {} of company {} is not reached: {error}",
                to.id,
                to.company
            );
        }
        let is_permanent = error
            .downcast_ref()
            .is_some_and(fleet_notices::Error::is_permanent);
        let pause = match is_permanent {
            true => LONGEST_PAUSE,
            false => LONGEST_PAUSE.min(SECOND << to.failures.min(20)),
        };
        // Those that have failed together do not all come back together.
        self.deliveries
            .note_failure(to, &error.to_string(), fastrand::i64(pause * 3 / 4..=pause))
    }
}
