//! Links that set a password once: invitations, resets, and the first operator's.

use anyhow::Result;

use super::secrets::{random_token, token_hash};
use super::{Caller, NewUser, Office, PasswordHash, User};
use crate::database::params;
use crate::master::Id;
use crate::refusal::{Code, insist};
use crate::time::{Millis, now};

pub struct LinkToken {
    pub token: String,
    pub end: Millis,
}

fn bad_link() -> anyhow::Error {
    Code::BadLink.because("this link has been used, or has expired")
}

impl Office {
    /// With no user, it is for making the first one.
    pub fn make_link(
        &self,
        user: Option<Id>,
        maker: Option<&Caller>,
        lifetime: Millis,
    ) -> Result<LinkToken> {
        let link = LinkToken {
            token: random_token::<24>()?,
            end: now() + lifetime,
        };
        self.0
            .execute("DELETE FROM links WHERE end_time <= ?", [now()])?;
        self.0.execute(
            "INSERT INTO links VALUES (?, ?, ?, ?, ?)",
            params![
                token_hash(&link.token),
                user,
                link.end,
                maker.and_then(|it| it.user),
                maker.and_then(Caller::key)
            ],
        )?;
        Ok(link)
    }

    fn user_of_link(&self, token: &str) -> Result<Option<Id>> {
        let find = "SELECT \"user\" FROM links WHERE token_hash = ? AND end_time > ?";
        let found = self.0.value(find, params![token_hash(token), now()])?;
        found.ok_or_else(bad_link)
    }

    /// The link is checked before the costly hash is made, and again when it is used up.
    fn use_up(
        &self,
        token: &str,
        password: &str,
        user: impl FnOnce(Option<Id>) -> Result<Id>,
    ) -> Result<User> {
        self.user_of_link(token)?;
        let hash = PasswordHash::new(password)?;
        self.atomically(|| {
            let user = user(self.user_of_link(token)?)?;
            self.set_password(user, &hash, None)?;
            self.user(user)
        })
    }

    pub fn use_link(&self, token: &str, password: &str) -> Result<User> {
        self.use_up(token, password, |user| user.ok_or_else(bad_link))
    }

    pub fn add_first_user(&self, token: &str, new: &NewUser<'_>, password: &str) -> Result<User> {
        self.use_up(token, password, |_| {
            insist!(
                !self.has_users()?,
                BadLink,
                "the service has been set up already"
            );
            self.0.execute("DELETE FROM links", ())?;
            Ok(self.add_user(new)?.id)
        })
    }
}
