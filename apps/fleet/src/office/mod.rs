//! Who may use the service, and what they have done: users, sessions, keys, subscribers and the
//! audit log. It is a file or a schema of its own, as only its owner may read it.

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

use anyhow::{Context, Result};
pub use attempts::Purpose;
pub use audit::{AuditEntry, Deed};
pub use deliveries::{Deliveries, Episode};
pub use keys::Key;
pub use links::LinkToken;
pub use secrets::{PasswordHash, random_token};
pub use sessions::{Caller, Credential, LONGEST_SESSION, Session};
pub use subscribers::{Channel, DeliveryFailure, Subscriber, Subscription};
pub use users::{NewUser, Role, User};

use crate::database::{Db, Part, Schema};
use crate::home::Home;
use crate::master::Id;

pub struct Office(pub(crate) Db);

impl Office {
    pub const FILE: &str = "office.db";
    pub const SCHEMA: Schema = Schema {
        part: Part::Office,
        file: Self::FILE,
        migrations: &[include_str!("schema.sql")],
    };

    pub fn open(home: &Home) -> Result<Self> {
        if home.database.is_none() {
            Self::make_file(home)?;
        }
        Db::open(home, &Self::SCHEMA).map(Self)
    }

    fn make_file(home: &Home) -> Result<()> {
        let path = home.data.join(Self::FILE);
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
        Ok(())
    }

    /// Stores all that `change` does, or if it fails, nothing. It may be nested.
    pub fn atomically<R>(&self, change: impl FnOnce() -> Result<R>) -> Result<R> {
        self.0.write(change)
    }

    /// The company of a row of a table.
    pub fn company_of(&self, table: &'static str, id: Id) -> Result<Option<Id>> {
        let find = format!("SELECT company FROM {table} WHERE id = ?");
        self.0.value(&find, [id])
    }
}
