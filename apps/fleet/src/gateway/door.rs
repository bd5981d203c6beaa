//! What all protocols go through: who is let in, and the way to the raw log.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use fleet_protocols::{Format, Gate, Protocol};
use parking_lot::Mutex;

use crate::master::{Device, Id, Master, NOBODY};
use crate::raw_log::{Appender, Content, Intake, Item, Ticket};
use crate::time::{MINUTE, Millis, now};

/// Each is noted once in a minute, and no more than so many of them, so that they cannot fill the log.
const STRANGERS_A_MINUTE: usize = 1000;

pub(super) struct Door {
    intake: Arc<Intake>,
    master: Arc<Master>,
    /// The minute, and those that have been noted in it.
    strangers: Mutex<(Millis, HashSet<String>)>,
    is_shut: AtomicBool,
    /// Each [`Outcome`] shares it.
    owed: Arc<()>,
}

/// What one call of a dialogue has done.
pub(super) struct Visit<'a> {
    door: &'a Door,
    address: Option<IpAddr>,
    now: Millis,
    /// Held from the first item on, so that an upload's items lie side by side.
    appender: Option<Appender<'a>>,
    outcome: Outcome,
}

/// It is held until the reply is sent.
pub(super) struct Outcome {
    /// What must be durable before the reply.
    pub ticket: Option<Ticket>,
    pub device: Option<Id>,
    _owed: Arc<()>,
}

impl Door {
    pub(super) fn new(intake: &Arc<Intake>, master: &Arc<Master>) -> Self {
        Self {
            intake: intake.clone(),
            master: master.clone(),
            strangers: Mutex::default(),
            is_shut: AtomicBool::new(false),
            owed: Arc::default(),
        }
    }

    /// Runs `hear` once the log has room.
    pub(super) async fn let_in<R>(
        &self,
        address: Option<IpAddr>,
        hear: impl FnOnce(&mut Visit<'_>) -> R,
    ) -> (R, Outcome) {
        self.intake.room().await;
        if self.is_shut.load(SeqCst) {
            std::future::pending::<()>().await;
        }
        let mut visit = Visit {
            door: self,
            address,
            now: now(),
            appender: None,
            outcome: Outcome {
                ticket: None,
                device: None,
                _owed: self.owed.clone(),
            },
        };
        (hear(&mut visit), visit.outcome)
    }

    /// Returns when it is safe to reply.
    pub(super) async fn settle(&self, outcome: &Outcome) {
        if let Some(ticket) = outcome.ticket {
            self.intake.durable(ticket).await;
        }
    }

    /// Lets nothing more in, and waits a while for the replies to what is.
    pub(super) fn shut(&self, patience: Duration) {
        self.is_shut.store(true, SeqCst);
        let started = Instant::now();
        while Arc::strong_count(&self.owed) > 1 && started.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Visit<'_> {
    fn append(&mut self, content: Content, subject: Id, payload: &[u8]) -> Ticket {
        let appender = self
            .appender
            .get_or_insert_with(|| self.door.intake.appender());
        appender.append(&Item {
            content,
            subject,
            received: self.now,
            payload,
        })
    }

    fn note_stranger(&mut self, name: String) {
        let address = self.address.map(|it| it.to_string()).unwrap_or_default();
        let payload = format!("{address} {name}");
        let mut strangers = self.door.strangers.lock();
        let (minute, noted) = &mut *strangers;
        if std::mem::replace(minute, self.now / MINUTE) != *minute {
            noted.clear();
        }
        let is_news = noted.len() < STRANGERS_A_MINUTE && noted.insert(name);
        drop(strangers);
        if is_news {
            self.append(Content::Stranger, NOBODY, payload.as_bytes());
        }
    }
}

impl Gate for Visit<'_> {
    type Device = Id;

    fn admit(&mut self, protocol: Protocol, identity: &str) -> Option<Id> {
        let name = Device::name(protocol, identity);
        let device = self.door.master.read().find_device(&name, self.now);
        match device {
            Some(_) => self.outcome.device = device,
            None => self.note_stranger(name),
        }
        device
    }

    fn keep(&mut self, device: Id, format: Format, payload: &[u8]) {
        self.outcome.ticket = Some(self.append(Content::Message(format), device, payload));
    }
}
