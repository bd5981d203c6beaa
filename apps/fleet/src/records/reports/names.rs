//! Gives rows the names that the master data has for their ids.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::Reports;
use crate::database::Object;

/// The column of each id, and that which gets its name.
const COLUMNS: [(&str, &str); 5] = [
    ("vehicle_id", "vehicle"),
    ("driver_id", "driver"),
    ("zone_id", "zone"),
    ("device_id", "device"),
    ("id", "name"),
];

impl Reports {
    pub(super) fn named<T: DeserializeOwned>(&self, rows: Vec<Object>) -> Result<Vec<T>> {
        let ids = (rows.iter()).flat_map(|row| COLUMNS.map(|(id, _)| row.get(id)?.as_i64()));
        let names = self.names(ids.flatten())?;
        let name = |mut row: Object| {
            for (id, column) in COLUMNS {
                if let Some(id) = row.get(id).filter(|it| !it.is_string()) {
                    let name = id.as_i64().and_then(|id| names.get(&id));
                    row.insert(column.into(), name.map(String::as_str).into());
                }
            }
            Ok(serde_json::from_value(row.into())?)
        };
        rows.into_iter().map(name).collect()
    }

    fn names(&self, ids: impl Iterator<Item = i64>) -> Result<HashMap<i64, String>> {
        let keys = Vec::from_iter(BTreeSet::from_iter(ids.map(|id| [id])));
        let select = "SELECT id, name FROM entities WHERE id = ?1";
        let found =
            (self.store.0).rows_for_each(select, &keys, |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(found.into_iter().flatten().collect())
    }
}
