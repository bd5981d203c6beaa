//! Limits on guessing passwords, and on having mail sent to somebody.

use std::net::IpAddr;

use anyhow::Result;
use ipnet::IpNet;

use super::Office;
use super::users::plain_email;
use crate::database::params;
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
        let (name, email, network) = (format!("{purpose:?}"), plain_email(email), network(from));
        let count = "SELECT count(*) FILTER (WHERE email = ?2 AND network = ?3), \
            count(*) FILTER (WHERE email = ?2), count(*) FILTER (WHERE network = ?3) \
            FROM attempts WHERE purpose = ?1 AND (email = ?2 OR network = ?3)";
        self.atomically(|| {
            self.0
                .execute("DELETE FROM attempts WHERE time < ?", [now() - WINDOW])?;
            let counts = self.0.row(count, [&name, &email, &network], |row| {
                Ok([row.get::<u32>(0)?, row.get(1)?, row.get(2)?])
            })?;
            let mut counts = counts.into_iter().flatten().zip(purpose.limits());
            insist!(
                counts.all(|(count, most)| count < most),
                TooManyAttempts,
                "there have been too many attempts; wait {} minutes",
                WINDOW / MINUTE
            );
            let insert = "INSERT INTO attempts VALUES (?, ?, ?, ?)";
            self.0
                .execute(insert, params![name, email, network, now()])?;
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
