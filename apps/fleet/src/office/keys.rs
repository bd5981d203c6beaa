//! Keys, with which a company's programs call the API.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::secrets::{random_token, token_hash};
use super::{Office, Role};
use crate::database::{params, word};
use crate::master::Id;
use crate::refusal::{Code, checked_name};
use crate::time::{Moment, now};

const COLUMNS: &str = "id, name, role, start_time, seen_time";

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub id: u32,
    pub name: String,
    pub role: Role,
    pub start_time: Moment,
    pub seen_time: Option<Moment>,
}

impl Office {
    pub fn keys(&self, company: Id) -> Result<Vec<Key>> {
        self.0.select(
            &format!("SELECT {COLUMNS} FROM keys WHERE company = ? ORDER BY id"),
            [company],
        )
    }

    /// Returns its secret too, which cannot be had again.
    pub fn add_key(&self, company: Id, name: &str, role: Role) -> Result<(Key, String)> {
        role.check_for(company)?;
        let (name, secret) = (
            checked_name("a key's name", name)?,
            format!("fleet_{}", random_token::<24>()?),
        );
        let insert = format!(
            "INSERT INTO keys (company, name, role, token_hash, start_time) VALUES (?, ?, ?, ?, ?) RETURNING {COLUMNS}"
        );
        let key = self.0.select_one(
            &insert,
            params![company, name, word(role), token_hash(&secret), now()],
        )?;
        Ok((key.context("the new key is gone")?, secret))
    }

    pub fn remove_key(&self, id: Id) -> Result<Key> {
        self.0
            .select_one(
                &format!("DELETE FROM keys WHERE id = ? RETURNING {COLUMNS}"),
                [id],
            )?
            .ok_or_else(|| Code::NotFound.because("there is no such key"))
    }
}
