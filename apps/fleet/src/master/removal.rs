//! The removal of a company, which is the one change that takes revisions out of the log.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Device, Driver, Edit, Entity, Id, NOBODY, Vehicle};
use crate::database::params;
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
        self.0.values(select, params![T::KIND, company])
    }

    /// Takes out all of its master data. Its records are left to the upkeep.
    pub fn remove_company(&self, company: Id) -> Result<Removal> {
        let (vehicles, drivers) = (self.ids::<Vehicle>(company)?, self.ids::<Driver>(company)?);
        let devices = self.unfit_devices(&vehicles)?;
        for &device in &devices {
            self.delete("id = ?1", device)?;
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

    /// Makes it as if each device had been in no vehicle while it was in one of these, which are in
    /// order. Returns the devices that have been in no other.
    fn unfit_devices(&self, vehicles: &[Id]) -> Result<Vec<Id>> {
        let select = "SELECT serial, id, body FROM entities JOIN revisions ON entity = id \
            WHERE kind = ? AND body IS NOT NULL";
        let fittings: Vec<(i64, Id, Id)> = self.0.rows(select, [Device::KIND], |row| {
            let device: Device = serde_json::from_str(row.cell(2)?.as_str()?)?;
            Ok((row.get(0)?, row.get(1)?, device.vehicle))
        })?;
        let (mut own, mut shared) = (BTreeSet::new(), BTreeSet::new());
        for (serial, device, vehicle) in fittings {
            if vehicles.binary_search(&vehicle).is_ok() {
                let unfit = "UPDATE revisions SET body = NULL WHERE serial = ?";
                self.0.execute(unfit, [serial])?;
                own.insert(device);
            } else if vehicle != NOBODY {
                shared.insert(device);
            }
        }
        Ok(own.difference(&shared).copied().collect())
    }

    fn delete(&self, entities: &str, id: Id) -> Result<()> {
        let entities = format!("FROM entities WHERE {entities}");
        let revisions = format!("DELETE FROM revisions WHERE entity IN (SELECT id {entities})");
        for delete in [revisions, format!("DELETE {entities}")] {
            self.0.execute(&delete, [id])?;
        }
        Ok(())
    }
}
