//! Removes a company. One change to the master data decides it; all else follows from that, and
//! can be done again after a crash or a restore.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::eraser::Eraser;
use crate::database::params;
use crate::home::Home;
use crate::master::{Id, Master, PrivateDatabase, Removal, Store};
use crate::office::Office;
use crate::records::{self, History};
use crate::time::{HOUR, MINUTE, Millis, NEVER, now};

/// The one of the office's tables that may be long, and gives no access.
const LOG: &str = "audit";
/// A request or a device's message that was under way may still add a row, so for a while the
/// remains are erased again.
const WATCHED_FOR: Millis = HOUR;
const AGAIN_AFTER: Millis = 5 * MINUTE;
const AFTER_A_FAILURE: Millis = MINUTE;

/// When this returns, the company has no master data, and nobody has access to it.
pub fn remove_company(home: &Home, company: Id) -> Result<Removal> {
    let removal = Store::open(home)?.edit(|store| store.remove_company(company))?;
    let never = AtomicBool::new(false);
    dismiss(&mut Eraser::new(Office::open(home)?.0, &never), company)?;
    Ok(removal)
}

fn dismiss(office: &mut Eraser<'_>, company: Id) -> Result<()> {
    let of_its_users = "email IN (SELECT email FROM users WHERE company = ?1)";
    office.erase("attempts", of_its_users, params![company])?;
    for table in office.tables_with("company")? {
        if table != LOG {
            office.erase(&table, "company = ?1", params![company])?;
        }
    }
    Ok(())
}

fn is_recent(removal: &Removal) -> bool {
    now() < removal.time + WATCHED_FOR
}

/// For when the topology [has forgotten](History::has_forgotten) the company.
pub fn erase_remains(home: &Home, removal: &Removal, must_stop: &AtomicBool) -> Result<()> {
    let mut office = Eraser::new(Office::open(home)?.0, must_stop);
    office.erase(LOG, "company = ?1", params![removal.company])?;
    let (store, mut records) = (
        Store::open(home)?,
        Eraser::new(records::open(home)?, must_stop),
    );
    erase_records(&mut records, removal)?;
    let private = store.view().private_database(removal.company)?;
    if let Some(private) = private.filter(|it| !it.is_given_up) {
        let mut own = Eraser::new(records::open_private(&private.url)?, must_stop);
        let forget = "INSERT INTO forgotten VALUES (?) ON CONFLICT DO NOTHING";
        own.db.execute(forget, [removal.company])?;
        erase_records(&mut own, removal)?;
        let given_up = PrivateDatabase {
            is_given_up: true,
            ..private
        };
        store.edit(|it| it.set_private_database(&given_up))?;
    }
    // Each start of the service comes here for every removal that there has been.
    if !is_recent(removal) && !records.has_erased {
        return Ok(());
    }
    [Eraser::new(store.0, must_stop), office, records]
        .into_iter()
        .try_for_each(Eraser::empty_log)
}

fn erase_records(records: &mut Eraser<'_>, removal: &Removal) -> Result<()> {
    let by_company = records.tables_with("company")?;
    // Backwards, as nothing can be acknowledged once the violations are gone.
    for table in by_company.iter().rev() {
        records.erase(table, "company = ?1", params![removal.company])?;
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
    Ok(())
}

/// Finishes each removal, as far as it can be.
pub(super) struct Sweeper {
    home: Home,
    master: Arc<Master>,
    /// When each company is to be looked at again.
    turns: HashMap<Id, Millis>,
}

impl Sweeper {
    pub(super) fn new(home: &Home, master: &Arc<Master>) -> Self {
        Self {
            home: home.clone(),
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
            let office = Office::open(&self.home)?.0;
            dismiss(&mut Eraser::new(office, must_stop), removal.company)?;
        }
        for removal in removals {
            if History::open(&self.home)?.has_forgotten(removal.company)? {
                let (company, is_recent) = (removal.company, is_recent(&removal));
                let turn = match erase_remains(&self.home, &removal, must_stop) {
                    Ok(()) if is_recent => now() + AGAIN_AFTER,
                    Ok(()) => NEVER,
                    Err(error) if must_stop.load(Relaxed) => return Err(error),
                    // Its own database may be away for good, and the others are not to wait for it.
                    Err(error) => {
                        log::warn!("the removal of company {company} has to wait: {error:#}");
                        now() + AFTER_A_FAILURE
                    }
                };
                self.turns.insert(company, turn);
            }
        }
        Ok(())
    }
}
