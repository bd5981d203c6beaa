//! Follows the log of changes, starts each subscriber's next message, and notes what came of it.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::letter::Letter;
use super::parcel::{Couriers, Parcel};
use super::{batch, digest, lanes};
use crate::home::Home;
use crate::master::Store;
use crate::office::{Channel, Deliveries, Episode, Subscriber};
use crate::records::{Reports, Turn};
use crate::time::{MINUTE, Millis, SECOND};

/// For new changes, which costs one row's reading.
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// For those whose pause is over, and for changes in private databases.
const SURVEY_EVERY: Duration = Duration::from_secs(1);
const AFTER_A_FAULT: Duration = Duration::from_secs(1);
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
    thread: Option<JoinHandle<Result<()>>>,
    /// Once the thread has ended: what came of it, and whether it was slow.
    outcome: Option<(Result<()>, bool)>,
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
    pub fn open(home: &Home, couriers: Couriers, public_url: Option<String>) -> Result<Self> {
        let (store, deliveries) = (Store::open(home)?, Deliveries::open(home)?);
        // The options that they failed under may have been mended.
        deliveries.retry_all_now()?;
        let reports = Reports::open(home)?;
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
            if let Err(error) = &outcome
                && rest != AFTER_A_FAULT
            {
                log::warn!("alerts have to wait: {error:#}");
            }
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
        for (turn, latest) in self.reports.turns(&self.deliveries.0)? {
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
        let reports = self.reports.of(to.company)?;
        let read = || Ok((reports.last_missed(to)?, self.pack(&reports, to, latest)?));
        let (
            missed,
            Parcel {
                message,
                through,
                mailed,
            },
        ) = reports.at_once(read)?;
        drop(reports);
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
            thread: Some(thread),
            outcome: None,
        });
        Ok(())
    }

    fn pack(&self, reports: &Reports, to: &Subscriber, latest: i64) -> Result<Parcel> {
        if to.channel == Channel::Webhook {
            return batch::pack(reports, to, latest);
        }
        let master = self.store.view();
        let letter = Letter {
            company: to.company,
            company_name: master.name_of(to.company)?.unwrap_or_default(),
            calendar: master.calendar(to.company)?,
            language: to.subscription.language,
            public_url: self.public_url.as_deref(),
        };
        digest::pack(reports, &self.deliveries.0, to, latest, &letter)
    }

    /// A flight stays until its outcome is stored, or an outage of the database would have it sent again.
    fn land(&mut self) -> Result<()> {
        for flight in &mut self.flights {
            if let Some(thread) = flight.thread.take_if(|it| it.is_finished()) {
                let sent =
                    (thread.join()).unwrap_or_else(|_| Err(anyhow!("the sender has crashed")));
                flight.outcome = Some((sent, flight.started.elapsed() > SLOW_FROM));
            }
        }
        while let Some(at) = self.flights.iter().position(|it| it.outcome.is_some()) {
            let Flight {
                to,
                through,
                mailed,
                outcome,
                ..
            } = &self.flights[at];
            let pause = match to.channel {
                Channel::Mail => BETWEEN_MAILS,
                Channel::Webhook => 0,
            };
            match outcome {
                Some((Ok(()), is_slow)) => {
                    (self.deliveries).note_delivery(to.id, *through, mailed, pause, *is_slow)?;
                }
                Some((Err(error), _)) => self.fail(to, error)?,
                None => {}
            }
            self.flights.swap_remove(at);
            self.surveyed = None;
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
