//! People, and their roles.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Office, PasswordHash};
use crate::database::{params, word};
use crate::language::Language;
use crate::master::{Id, NOBODY};
use crate::refusal::{Code, checked_name, insist};
use crate::time::Moment;

/// Each may do all that those before it may.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Sees a company's vehicles and records
    ReadOnly,
    /// Also acknowledges warnings, and changes shifts and zones
    Dispatcher,
    /// Also sets the company up
    Admin,
    /// Runs the service, and may act in any company
    Operator,
}

impl Role {
    pub(super) fn check_for(self, company: Id) -> Result<()> {
        let fits = (self == Self::Operator) == (company == NOBODY);
        insist!(
            fits,
            Invalid,
            "an operator belongs to no company, and all others belong to one"
        );
        Ok(())
    }
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub id: u32,
    pub email: String,
    pub name: String,
    pub role: Role,
    pub language: Language,
    pub company_id: Option<u32>,
    #[serde(alias = "is_with_password")]
    pub has_password: bool,
    pub seen_time: Option<Moment>,
}

pub struct NewUser<'a> {
    pub company: Id,
    pub email: &'a str,
    pub name: &'a str,
    pub role: Role,
    pub language: Language,
}

const USERS: &str = "SELECT id, email, name, role, language, nullif(company, 0) AS company_id, \
    password_hash IS NOT NULL AS is_with_password, seen_time FROM users";

/// The one spelling of an address.
pub(super) fn plain_email(email: &str) -> String {
    email.trim().to_lowercase()
}

impl Office {
    pub fn has_users(&self) -> Result<bool> {
        self.0.exists("SELECT 1 FROM users LIMIT 1", ())
    }

    /// Those of the company 0 are the operators.
    pub fn users(&self, company: Id) -> Result<Vec<User>> {
        self.0.select(
            &format!("{USERS} WHERE company = ? ORDER BY email"),
            [company],
        )
    }

    pub fn user(&self, id: Id) -> Result<User> {
        self.0
            .select_one(&format!("{USERS} WHERE id = ?"), [id])?
            .ok_or_else(|| Code::NotFound.because("there is no such user"))
    }

    pub fn find_user(&self, email: &str) -> Result<Option<User>> {
        self.0
            .select_one(&format!("{USERS} WHERE email = ?"), [plain_email(email)])
    }

    /// The user has no password yet.
    pub fn add_user(&self, new: &NewUser<'_>) -> Result<User> {
        let (email, name) = (
            plain_email(new.email),
            checked_name("a user's name", new.name)?,
        );
        fleet_notices::check_address(&email).map_err(|cause| Code::Invalid.because(cause))?;
        new.role.check_for(new.company)?;
        self.atomically(|| {
            insist!(
                self.find_user(&email)?.is_none(),
                EmailTaken,
                "{email} has an account already"
            );
            let insert =
                "INSERT INTO users (company, email, name, role, language) VALUES (?, ?, ?, ?, ?)";
            self.0.execute(
                insert,
                params![new.company, email, name, word(new.role), word(new.language)],
            )?;
            self.find_user(&email)?.context("the new user is gone")
        })
    }

    /// `change` may set the name, the role and the language.
    pub fn change_user(&self, id: Id, change: impl FnOnce(&mut User)) -> Result<User> {
        self.atomically(|| {
            let mut user = self.user(id)?;
            change(&mut user);
            user.role.check_for(user.company_id.unwrap_or(NOBODY))?;
            let name = checked_name("a user's name", &user.name)?;
            if user.role < Role::Admin {
                self.0.execute("DELETE FROM links WHERE maker = ?", [id])?;
            }
            let update = "UPDATE users SET name = ?, role = ?, language = ? WHERE id = ?";
            self.0.execute(
                update,
                params![name, word(user.role), word(user.language), id],
            )?;
            self.user(id)
        })
    }

    pub fn remove_user(&self, id: Id) -> Result<User> {
        self.atomically(|| {
            let user = self.user(id)?;
            let is_needed = user.role == Role::Operator && self.users(NOBODY)?.len() == 1;
            insist!(!is_needed, LastOperator, "add another operator first");
            self.0.execute("DELETE FROM users WHERE id = ?", [id])?;
            Ok(user)
        })
    }

    /// Ends the user's links and sessions, but for one that is to be `kept`, and any lock-out.
    pub fn set_password(&self, user: Id, hash: &PasswordHash, kept: Option<Id>) -> Result<()> {
        self.atomically(|| {
            self.0.execute(
                "UPDATE users SET password_hash = ? WHERE id = ?",
                params![hash.0, user],
            )?;
            self.0.execute(
                "DELETE FROM attempts WHERE email = (SELECT email FROM users WHERE id = ?)",
                [user],
            )?;
            self.end_sessions(user, kept)
        })
    }

    /// The user with this address and password. Tries are limited.
    pub fn check_password(
        &self,
        email: &str,
        password: &str,
        from: std::net::IpAddr,
    ) -> Result<User> {
        let email = plain_email(email);
        self.note_attempt(super::Purpose::Password, &email, from)?;
        let find = "SELECT id, password_hash FROM users WHERE email = ?";
        let found: Option<(Id, Option<String>)> = self
            .0
            .row(find, [&email], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let (id, hash) = found.unwrap_or_default();
        insist!(
            PasswordHash::verify(hash.as_deref(), password),
            WrongPassword,
            "the address or the password is wrong"
        );
        self.forget_attempts(&email, from)?;
        self.user(id)
    }
}
