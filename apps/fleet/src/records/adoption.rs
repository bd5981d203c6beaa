//! The one migration that reaches across two files: an older `office.db` has the acknowledgements.

use anyhow::Result;

use crate::database::{Db, Param};
use crate::home::Home;
use crate::office::Office;

/// Each step can be done again after a crash.
pub(super) fn adopt_acknowledgements(home: &Home, records: &Db) -> Result<()> {
    let has = |db: &Db, name: &str| db.exists("SELECT 1 FROM sqlite_schema WHERE name = ?", [name]);
    if records.is_postgres() || !has(records, "has_yet_to_adopt")? {
        return Ok(());
    }
    let office = Office::open(home)?.0;
    office.write(|| {
        if !has(&office, "acknowledgements")? {
            return Ok(());
        }
        let insert = "INSERT OR IGNORE INTO acknowledgements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        records.write(|| {
            office.each("SELECT * FROM acknowledgements", (), |row| {
                let cells = (0..row.names().len()).map(|at| row.cell(at));
                let cells = cells.collect::<Result<Vec<_>>>()?;
                let values = Vec::from_iter(cells.iter().map(|it| it as &dyn Param));
                records.execute(insert, &values[..]).map(drop)
            })
        })?;
        office.batch("DROP TABLE acknowledgements")
    })?;
    records.write(|| records.batch("DROP VIEW IF EXISTS has_yet_to_adopt"))
}
