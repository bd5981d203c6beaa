//! From a session's or a key's token to who is calling.

use std::net::IpAddr;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::secrets::{random_token, token_hash};
use super::{Office, Role};
use crate::database::params;
use crate::master::Id;
use crate::time::{DAY, MINUTE, Millis, Moment, now};

pub const LONGEST_SESSION: Millis = 30 * DAY;
const LONGEST_IDLE: Millis = 7 * DAY;
/// A use is written down no more often than this.
const SEEN_EVERY: Millis = MINUTE;
const LONGEST_BROWSER: usize = 300;

#[derive(Clone)]
pub enum Credential {
    Session(String),
    Key(String),
}

#[derive(Clone, Deserialize)]
pub struct Caller {
    /// 0 for an operator.
    pub company: Id,
    pub role: Role,
    /// A key has neither.
    pub user: Option<Id>,
    pub session: Option<Id>,
    /// For the audit log.
    pub actor: String,
    /// For people.
    pub name: String,
    id: Id,
    seen: Option<Millis>,
}

impl Caller {
    pub(super) fn key(&self) -> Option<Id> {
        self.user.is_none().then_some(self.id)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Session {
    pub id: u32,
    pub start_time: Moment,
    pub seen_time: Moment,
    pub address: String,
    pub browser: String,
    pub is_current: bool,
}

fn is_open() -> String {
    format!("s.start_time > ?1 - {LONGEST_SESSION} AND s.seen_time > ?1 - {LONGEST_IDLE}")
}

impl Office {
    /// Returns its token.
    pub fn start_session(&self, user: Id, address: IpAddr, browser: &str) -> Result<String> {
        let (token, browser) = (
            random_token::<32>()?,
            &browser[..browser.floor_char_boundary(LONGEST_BROWSER)],
        );
        self.atomically(|| {
            self.0.execute(&format!("DELETE FROM sessions AS s WHERE NOT ({})", is_open()), [now()])?;
            self.0.execute(
                "INSERT INTO sessions (\"user\", token_hash, start_time, seen_time, address, browser) VALUES (?1, ?2, ?3, ?3, ?4, ?5)",
                params![user, token_hash(&token), now(), address.to_string(), browser],
            )?;
            self.note_seen("users", user)
        })?;
        Ok(token)
    }

    /// Nothing of this is remembered, so a revocation or a new role holds at once.
    pub fn identify(&self, credential: &Credential) -> Result<Option<Caller>> {
        let (table, caller): (_, Option<Caller>) = match credential {
            Credential::Session(token) => {
                let query = format!(
                    "SELECT company, role, \"user\", s.id AS session, email AS actor, name, s.id, s.seen_time AS seen \
                     FROM sessions AS s JOIN users ON users.id = \"user\" WHERE {} AND token_hash = ?2",
                    is_open()
                );
                (
                    "sessions",
                    self.0
                        .select_one(&query, params![now(), token_hash(token)])?,
                )
            }
            Credential::Key(token) => {
                let query = "SELECT company, role, concat('key ', id, ': ', name) AS actor, name, id, seen_time AS seen \
                    FROM keys WHERE token_hash = ?";
                ("keys", self.0.select_one(query, [token_hash(token)])?)
            }
        };
        if let Some(caller) = caller
            .as_ref()
            .filter(|it| it.seen.is_none_or(|seen| now() - seen > SEEN_EVERY))
        {
            let users = || {
                caller
                    .user
                    .map_or(Ok(()), |user| self.note_seen("users", user))
            };
            // A full disk is no reason to lock out those who come to look.
            if let Err(error) =
                self.atomically(|| self.note_seen(table, caller.id).and_then(|()| users()))
            {
                log::warn!("cannot note the use of a log-in: {error:#}");
            }
        }
        Ok(caller)
    }

    fn note_seen(&self, table: &'static str, id: Id) -> Result<()> {
        self.0.execute(
            &format!("UPDATE {table} SET seen_time = ? WHERE id = ?"),
            params![now(), id],
        )?;
        Ok(())
    }

    pub fn sessions(&self, user: Id, current: Id) -> Result<Vec<Session>> {
        let query = format!(
            "SELECT id, start_time, seen_time, address, browser, id = ?3 AS is_current \
             FROM sessions AS s WHERE {} AND \"user\" = ?2 ORDER BY id",
            is_open()
        );
        self.0.select(&query, params![now(), user, current])
    }

    /// Returns whether the user had it.
    pub fn end_session(&self, user: Id, session: Id) -> Result<bool> {
        Ok(self.0.execute(
            "DELETE FROM sessions WHERE \"user\" = ? AND id = ?",
            [user, session],
        )? > 0)
    }

    /// And the user's links, each of which could start another.
    pub fn end_sessions(&self, user: Id, kept: Option<Id>) -> Result<()> {
        self.atomically(|| {
            self.0.execute(
                "DELETE FROM sessions WHERE \"user\" = ? AND id IS DISTINCT FROM ?",
                params![user, kept],
            )?;
            self.0
                .execute("DELETE FROM links WHERE \"user\" = ?", [user])?;
            Ok(())
        })
    }
}
