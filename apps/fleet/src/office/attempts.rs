//! Limits on guessing passwords, and on having mail sent to somebody.

use std::net::IpAddr;

use anyhow::Result;
use ipnet::IpNet;
use rusqlite::params;

use super::Office;
use super::users::plain_email;
use crate::refusal::insist;
use crate::time::{MINUTE, Millis, now};

const WINDOW: Millis = 15 * MINUTE;
/// As long as an address can be.
const LONGEST_EMAIL: usize = 254;

#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Password,
    Reset,
    /// Here a company stands in the place of the account.
    Invitation,
}

impl Purpose {
    /// In the window: for an account from one network, for an account, and from a network. The
    /// first is the least, so that a stranger's few tries do not lock the owner out.
    fn limits(self) -> [u32; 3] {
        match self {
            Self::Password => [10, 50, 100],
            Self::Reset => [3, 5, 30],
            Self::Invitation => [100, 100, 300],
        }
    }
}

/// Whoever has one address of IPv6 has its whole /64.
fn network(address: IpAddr) -> String {
    let address = address.to_canonical();
    IpNet::new_assert(address, if address.is_ipv4() { 32 } else { 64 })
        .trunc()
        .to_string()
}

impl Office {
    /// Refuses one too many. It counts before it is checked, so that many at once gain nothing.
    pub fn note_attempt(&self, purpose: Purpose, email: &str, from: IpAddr) -> Result<()> {
        insist!(
            email.len() <= LONGEST_EMAIL,
            Invalid,
            "that is too long for a mail address"
        );
        let who = (format!("{purpose:?}"), plain_email(email), network(from));
        self.atomically(|| {
            self.0.execute("DELETE FROM attempts WHERE time < ?", [now() - WINDOW])?;
            let counts: (u32, u32, u32) = self.0.query_row(
                "SELECT count(*) FILTER (WHERE email = ?2 AND network = ?3), count(*) FILTER (WHERE email = ?2), \
                 count(*) FILTER (WHERE network = ?3) FROM attempts WHERE purpose = ?1 AND (email = ?2 OR network = ?3)",
                who.clone(),
                |row| row.try_into(),
            )?;
            let is_within = <[u32; 3]>::from(counts).into_iter().zip(purpose.limits()).all(|(count, most)| count < most);
            insist!(is_within, TooManyAttempts, "there have been too many attempts; wait {} minutes", WINDOW / MINUTE);
            self.0.execute("INSERT INTO attempts VALUES (?, ?, ?, ?)", params![who.0, who.1, who.2, now()])?;
            Ok(())
        })
    }

    pub(super) fn forget_attempts(&self, email: &str, from: IpAddr) -> Result<()> {
        self.0.execute(
            "DELETE FROM attempts WHERE email = ? AND network = ?",
            [email, &network(from)],
        )?;
        Ok(())
    }
}
