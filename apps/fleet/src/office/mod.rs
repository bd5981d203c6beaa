//! Who may use the service, and what they have done: users, sessions, keys, the audit log and
//! acknowledgements. It is a file of its own, as only its owner may read it.

mod attempts;
mod audit;
mod deliveries;
mod keys;
mod links;
mod secrets;
mod sessions;
mod subscribers;
mod users;

use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};
pub use attempts::Purpose;
pub use audit::{AuditEntry, Deed};
pub use deliveries::{Deliveries, Episode};
pub use keys::Key;
pub use links::LinkToken;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
pub use secrets::{PasswordHash, random_token};
pub use sessions::{Caller, Credential, LONGEST_SESSION, Session};
pub use subscribers::{Channel, DeliveryFailure, Subscriber, Subscription};
pub use users::{NewUser, Role, User};

use crate::database;
use crate::master::Id;
use crate::time::{Millis, now};

const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];

pub struct Office(pub(crate) Connection);

impl Office {
    pub const FILE: &str = "office.db";

    pub fn open(data: &Path) -> Result<Self> {
        let path = data.join(Self::FILE);
        // To close a file that SQLite has open would drop its locks, so only a new one is touched.
        match OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&path)
        {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => drop(made.with_context(|| path.display().to_string())?),
        }
        let db = database::open(&path, MIGRATIONS)?;
        db.pragma_update(None, "foreign_keys", true)?;
        Ok(Self(db))
    }

    /// Stores all that `change` does, or if it fails, nothing. It may be nested.
    pub fn atomically<R>(&self, change: impl FnOnce() -> Result<R>) -> Result<R> {
        let begin = || Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate);
        let transaction = self.0.is_autocommit().then(begin).transpose()?;
        let result = change()?;
        transaction.map_or(Ok(()), Transaction::commit)?;
        Ok(result)
    }

    /// The company of a row of a table.
    pub fn company_of(&self, table: &'static str, id: Id) -> Result<Option<Id>> {
        let mut find = self
            .0
            .prepare_cached(&format!("SELECT company FROM {table} WHERE id = ?"))?;
        Ok(find.query_row([id], |row| row.get(0)).optional()?)
    }

    /// Takes the parts of a violation's key. The first acknowledgement stays.
    pub fn acknowledge(
        &self,
        company: Id,
        (vehicle, start, kind, zone, driver): (Id, Millis, &str, Id, Id),
        actor: &str,
        note: Option<&str>,
    ) -> Result<()> {
        let mut insert = self.0.prepare_cached(
            "INSERT OR IGNORE INTO acknowledgements (company, vehicle, start_time, kind, zone, driver, time, actor, note) \
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        insert.execute(params![
            company,
            vehicle,
            start,
            kind,
            zone,
            driver,
            now(),
            actor,
            note
        ])?;
        Ok(())
    }
}
