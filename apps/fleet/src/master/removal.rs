//! The removal of a company, which is the one change that takes revisions out of the log.

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Driver, Edit, Entity, Id, NOBODY, Vehicle};
use crate::time::{Millis, now};

/// All that stays of a company. It tells what has been removed from what has been lost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub company: Id,
    pub time: Millis,
    pub vehicles: Vec<Id>,
    pub drivers: Vec<Id>,
    /// Those that no other company has ever had.
    pub devices: Vec<Id>,
}

impl Entity for Removal {
    const KIND: &str = "removal";

    fn check(&self) -> Result<()> {
        Ok(())
    }
}

impl Edit<'_> {
    /// Those that a company has, or has had.
    pub fn ids<T: Entity>(&self, company: Id) -> Result<Vec<Id>> {
        let select = "SELECT id FROM entities WHERE kind = ? AND company = ? ORDER BY id";
        let mut select = self.0.prepare_cached(select)?;
        let ids = select.query_map(params![T::KIND, company], |row| row.get(0))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    /// Takes out all of its master data. Its records are left to the upkeep.
    pub fn remove_company(&self, company: Id) -> Result<Removal> {
        let (vehicles, drivers) = (self.ids::<Vehicle>(company)?, self.ids::<Driver>(company)?);
        let mut devices = self.unfit_devices(company)?;
        let mut is_shared =
            (self.0).prepare("SELECT 1 FROM revisions WHERE entity = ? AND body ->> 'vehicle'")?;
        for device in std::mem::take(&mut devices) {
            if !is_shared.exists([device])? {
                self.delete("id = ?1", device)?;
                devices.push(device);
            }
        }
        self.delete("id = ?1 OR company = ?1", company)?;
        let removal = Removal {
            company,
            time: now(),
            vehicles,
            drivers,
            devices,
        };
        self.set(NOBODY, &company.to_string(), None, |it: &mut Removal| {
            it.clone_from(&removal);
            Ok(())
        })?;
        Ok(removal)
    }

    /// Makes it as if each device had been in no vehicle while it was in one of the company's.
    fn unfit_devices(&self, company: Id) -> Result<Vec<Id>> {
        let mut unfit = self.0.prepare(
            "UPDATE revisions SET body = NULL \
             WHERE entity IN (SELECT id FROM entities WHERE kind = 'device') \
             AND body ->> 'vehicle' IN (SELECT id FROM vehicles WHERE company = ?) RETURNING entity",
        )?;
        let devices = unfit.query_map([company], |row| row.get(0))?;
        let mut devices: Vec<Id> = devices.collect::<Result<_, _>>()?;
        devices.sort_unstable();
        devices.dedup();
        Ok(devices)
    }

    fn delete(&self, entities: &str, id: Id) -> Result<()> {
        let entities = format!("FROM entities WHERE {entities}");
        let revisions = format!("DELETE FROM revisions WHERE entity IN (SELECT id {entities})");
        for delete in [revisions, format!("DELETE {entities}")] {
            self.0.prepare_cached(&delete)?.execute([id])?;
        }
        Ok(())
    }
}
