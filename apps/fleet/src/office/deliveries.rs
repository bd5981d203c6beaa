//! How far each subscriber has got.

use anyhow::Result;
use serde::Deserialize;

use super::{Office, Subscriber};
use crate::database::{Params, params};
use crate::home::Home;
use crate::master::Id;
use crate::time::{DAY, Millis, Moment, now};

/// Longer than a violation is worth a mail.
const MAILED_KEPT_FOR: Millis = 2 * DAY;

/// A violation's key and its end.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Episode {
    pub start_time: Moment,
    pub vehicle: Id,
    pub kind: String,
    pub zone: Id,
    pub driver: Id,
    pub end_time: Moment,
}

/// Its writes outlast the process, and in SQLite do not wait for the disk: what a power cut
/// takes back is sent again.
pub struct Deliveries(pub Office);

impl Deliveries {
    pub fn open(home: &Home) -> Result<Self> {
        let office = Office::open(home)?;
        if let Some(file) = office.0.sqlite() {
            file.pragma_update(None, "synchronous", "NORMAL")?;
        }
        Ok(Self(office))
    }

    fn run(&self, statement: &str, values: impl Params) -> Result<()> {
        self.0.0.execute(statement, values)?;
        Ok(())
    }

    pub fn retry_all_now(&self) -> Result<()> {
        self.run("UPDATE subscribers SET due_time = 0 WHERE failures > 0", ())
    }

    pub fn advance(&self, id: Id, cursor: i64) -> Result<()> {
        self.run(
            "UPDATE subscribers SET cursor = max(cursor, ?) WHERE id = ?",
            params![cursor, id],
        )
    }

    pub fn note_missed(&self, id: Id, through: i64) -> Result<()> {
        let update = "UPDATE subscribers SET cursor = max(cursor, ?), missed_time = ? WHERE id = ?";
        self.run(update, params![through, now(), id])
    }

    pub fn end_batch_at(&self, id: Id, serial: i64) -> Result<()> {
        self.run(
            "UPDATE subscribers SET batch_end = ? WHERE id = ?",
            params![serial, id],
        )
    }

    /// The next one waits for `pause`.
    pub fn note_delivery(
        &self,
        id: Id,
        through: i64,
        mailed: &[Episode],
        pause: Millis,
        is_slow: bool,
    ) -> Result<()> {
        self.0.atomically(|| {
            self.advance(id, through)?;
            self.run(
                "UPDATE subscribers SET delivered_time = ?1, due_time = ?1 + ?2, is_slow = ?3, \
                 failures = 0, failure_time = NULL, failure_cause = NULL WHERE id = ?4",
                params![now(), pause, is_slow, id],
            )?;
            self.run("DELETE FROM mailed WHERE end_time < ?", [now() - MAILED_KEPT_FOR])?;
            mailed.iter().try_for_each(|it| {
                self.run(
                    "INSERT INTO mailed SELECT company, id, ?, ?, ?, ?, ?, ? FROM subscribers WHERE id = ?",
                    params![it.vehicle, it.kind, it.zone, it.driver, it.start_time.millis(), it.end_time.millis(), id],
                )
            })
        })
    }

    /// It does not count against an address that has been set since.
    pub fn note_failure(&self, of: &Subscriber, cause: &str, pause: Millis) -> Result<()> {
        self.run(
            "UPDATE subscribers SET failure_time = ?1, due_time = ?1 + ?2, failure_cause = ?3, \
             failures = failures + 1, is_slow = true WHERE id = ?4 AND address = ?5",
            params![now(), pause, cause, of.id, of.subscription.address],
        )
    }
}
