//! Which companies have a database of their own for their records.
//!
//! This is a thing of the operators, named by the company's id. So no route of the company's can
//! read or change it, its export lacks it, and it outlasts its removal.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Edit, Entity, Id, NOBODY, Snapshot};
use crate::refusal::insist;
use crate::time::ALWAYS;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PrivateDatabase {
    pub company: Id,
    pub url: String,
    /// The topology that runs, and any that starts later, writes to it.
    #[serde(default)]
    pub has_sink: bool,
    /// Its company has been removed, and the records erased.
    pub is_given_up: bool,
}

impl Entity for PrivateDatabase {
    const KIND: &str = "database";

    fn check(&self) -> Result<()> {
        Ok(())
    }
}

impl Edit<'_> {
    pub fn private_database(&self, company: Id) -> Result<Option<PrivateDatabase>> {
        let id = self.find::<PrivateDatabase>(NOBODY, &company.to_string())?;
        id.map_or(Ok(None), |id| self.version(id, ALWAYS))
    }

    /// A company's first must be stored together with the company, so that whoever knows of that
    /// knows where its records are.
    pub fn set_private_database(&self, new: &PrivateDatabase) -> Result<()> {
        let change = |it: &mut PrivateDatabase| {
            it.clone_from(new);
            Ok(())
        };
        self.set(NOBODY, &new.company.to_string(), Some(ALWAYS), change)
            .map(drop)
    }

    /// Notes that the topology writes to these companies' databases.
    pub fn note_sinks(&self, companies: &[Id]) -> Result<()> {
        for &company in companies {
            if let Some(old) = self.private_database(company)? {
                self.set_private_database(&PrivateDatabase {
                    has_sink: true,
                    ..old
                })?;
            }
        }
        Ok(())
    }

    pub fn lacks_sink(&self, company: Id) -> Result<bool> {
        Ok(self
            .private_database(company)?
            .is_some_and(|it| !it.has_sink))
    }

    /// For whatever lets a company's fixes in, as the topology would stop at the first, for all companies.
    pub fn require_sink(&self, company: Id) -> Result<()> {
        insist!(
            !self.lacks_sink(company)?,
            Invalid,
            "the service does not write to this company's own database yet; \
             the operator has to start `fleet serve` again, or run `fleet upgrade`"
        );
        Ok(())
    }
}

impl Snapshot {
    pub fn private_database(&self, company: Id) -> Option<&PrivateDatabase> {
        self.databases.get(&company)
    }

    /// Those that have been given up too.
    pub fn private_databases(&self) -> impl Iterator<Item = &PrivateDatabase> {
        self.databases.values()
    }

    /// The companies whose own databases a topology has to write to.
    pub fn private_companies(&self) -> Vec<Id> {
        let in_use = self.private_databases().filter(|it| !it.is_given_up);
        in_use.map(|it| it.company).collect()
    }
}
