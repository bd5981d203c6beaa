//! Who has changed what, or tried to.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Office;
use crate::database::params;
use crate::master::Id;
use crate::time::{Moment, now};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Deed {
    /// A user's address, or a key's name.
    pub actor: String,
    pub address: String,
    /// The id of the route's operation.
    pub action: String,
    pub path: String,
    /// What was sent, without passwords.
    #[serde(alias = "details_json")]
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub details: Option<Value>,
    pub is_refused: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: i64,
    pub time: Moment,
    pub company_id: Option<u32>,
    #[serde(flatten)]
    pub deed: Deed,
}

impl Office {
    pub fn note_deed(&self, company: Id, deed: &Deed) -> Result<()> {
        let insert = "INSERT INTO audit (company, time, actor, address, action, path, details, is_refused) \
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        let details = deed.details.as_ref().map(Value::to_string);
        self.0.execute(
            insert,
            params![
                company,
                now(),
                deed.actor,
                deed.address,
                deed.action,
                deed.path,
                details,
                deed.is_refused
            ],
        )?;
        Ok(())
    }

    /// The newest first: one company's, or all.
    pub fn audit(
        &self,
        company: Option<Id>,
        before: Option<i64>,
        most: usize,
    ) -> Result<Vec<AuditEntry>> {
        let query = format!(
            "SELECT id, time, nullif(company, 0) AS company_id, actor, address, action, path, details AS details_json, \
             is_refused FROM audit WHERE {} AND id < ?2 ORDER BY id DESC LIMIT ?3",
            if company.is_some() {
                "company = ?1"
            } else {
                "?1 IS NULL"
            }
        );
        self.0
            .select(&query, params![company, before.unwrap_or(i64::MAX), most])
    }
}
