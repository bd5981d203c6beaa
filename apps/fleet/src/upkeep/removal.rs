//! Removes a company. One change to the master data decides it; all else follows from that, and
//! can be done again after a crash or a restore.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use rusqlite::params;

use super::eraser::Eraser;
use crate::master::{Id, Master, Removal, Store};
use crate::office::Office;
use crate::records::{self, History};
use crate::time::{HOUR, MINUTE, Millis, NEVER, now};

/// Those of the office's tables that may be long, and give no access.
const LOGS: [&str; 2] = ["audit", "acknowledgements"];
/// A request or a device's message that was under way may still add a row, so for a while the
/// remains are erased again.
const WATCHED_FOR: Millis = HOUR;
const AGAIN_AFTER: Millis = 5 * MINUTE;

/// When this returns, the company has no master data, and nobody has access to it.
pub fn remove_company(data: &Path, company: Id) -> Result<Removal> {
    let removal = Store::open(data)?.edit(|store| store.remove_company(company))?;
    let never = AtomicBool::new(false);
    dismiss(&mut Eraser::new(Office::open(data)?.0, &never), company)?;
    Ok(removal)
}

fn dismiss(office: &mut Eraser<'_>, company: Id) -> Result<()> {
    let of_its_users = "email IN (SELECT email FROM users WHERE company = ?1)";
    office.erase("attempts", of_its_users, params![company])?;
    for table in office.tables_with("company")? {
        if !LOGS.contains(&&*table) {
            office.erase(&table, "company = ?1", params![company])?;
        }
    }
    Ok(())
}

fn is_recent(removal: &Removal) -> bool {
    now() < removal.time + WATCHED_FOR
}

/// For when the topology [has forgotten](History::has_forgotten) the company.
pub fn erase_remains(data: &Path, removal: &Removal, must_stop: &AtomicBool) -> Result<()> {
    let company = params![removal.company];
    let mut office = Eraser::new(Office::open(data)?.0, must_stop);
    for table in LOGS {
        office.erase(table, "company = ?1", company)?;
    }
    let mut records = Eraser::new(records::open(data)?, must_stop);
    let by_company = records.tables_with("company")?;
    for table in &by_company {
        records.erase(table, "company = ?1", company)?;
    }
    for (column, ids) in [("vehicle", &removal.vehicles), ("device", &removal.devices)] {
        let mut tables = records.tables_with(column)?;
        // An unknown device has a name, and no id.
        tables.retain(|table| !by_company.contains(table) && table != "unknown_devices");
        for table in tables {
            for id in ids {
                records.erase(&table, &format!("{column} = ?1"), params![id])?;
            }
        }
    }
    // Each start of the service comes here for every removal that there has been.
    if !is_recent(removal) && records.db.total_changes() == 0 {
        return Ok(());
    }
    let master = Eraser::new(Store::open(data)?.0, must_stop);
    [master, office, records]
        .into_iter()
        .try_for_each(Eraser::empty_log)
}

/// Finishes each removal, as far as it can be.
pub(super) struct Sweeper {
    data: PathBuf,
    master: Arc<Master>,
    /// When each company is to be looked at again.
    turns: HashMap<Id, Millis>,
}

impl Sweeper {
    pub(super) fn new(data: &Path, master: &Arc<Master>) -> Self {
        Self {
            data: data.into(),
            master: master.clone(),
            turns: HashMap::new(),
        }
    }

    pub(super) fn sweep(&mut self, must_stop: &AtomicBool) -> Result<()> {
        let removals = self.master.read().removals(0..);
        let mut removals = Vec::from_iter(removals.into_iter().map(|(_, it)| it));
        removals.retain(|it| {
            self.turns
                .get(&it.company)
                .is_none_or(|&turn| turn <= now())
        });
        // For all of them first, as one company's remains may take long.
        for removal in &removals {
            let office = Office::open(&self.data)?.0;
            dismiss(&mut Eraser::new(office, must_stop), removal.company)?;
        }
        for removal in removals {
            if History::open(&self.data)?.has_forgotten(removal.company)? {
                let is_recent = is_recent(&removal);
                erase_remains(&self.data, &removal, must_stop)?;
                let turn = if is_recent {
                    now() + AGAIN_AFTER
                } else {
                    NEVER
                };
                self.turns.insert(removal.company, turn);
            }
        }
        Ok(())
    }
}
