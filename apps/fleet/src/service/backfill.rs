//! Fixes that come from a file, and not from a device.

use anyhow::{Context, Result, ensure};
use fleet_protocols::Fix;

use super::stand_in::{is_local, note_sinks_if_idle, work_until};
use crate::analysis::Reading;
use crate::home::Home;
use crate::master::{Id, NOBODY, Store, Vehicle};
use crate::pipeline;
use crate::raw_log::Import;
use crate::records::{History, Period};
use crate::time::now;

/// Fixes whose times can be right, in order, each once.
pub struct Backfill {
    readings: Vec<Reading>,
    /// Says which were left out, and why.
    pub note: Option<String>,
}

impl Backfill {
    pub fn new(fixes: impl IntoIterator<Item = Fix>) -> Result<Self> {
        let now = now();
        let vet = |fix: Fix| {
            let fix = Fix {
                time: pipeline::vet_time(fix.time, now)?,
                ..fix
            };
            anyhow::Ok(Reading { fix, is_late: true })
        };
        let (mut readings, mut wrong) = (Vec::new(), None);
        for reading in fixes.into_iter().map(vet) {
            match reading {
                Ok(reading) => readings.push(reading),
                Err(cause) => wrong.get_or_insert((0, cause)).0 += 1,
            }
        }
        // A receiver's first fixes may be from before it knew the date. More than a few are a wrong option.
        let note = match wrong {
            Some((count, first)) if 10 * count > readings.len() => return Err(first),
            wrong => {
                wrong.map(|(count, first)| format!("{first} Left out for their dates: {count}"))
            }
        };
        Reading::sort_and_dedup(&mut readings);
        Ok(Self { readings, note })
    }

    pub fn count(&self) -> usize {
        self.readings.len()
    }

    /// Leaves out those that are no newer than what retention has taken from a vehicle, and says so.
    pub fn leave_out_pruned(&mut self, home: &Home, vehicle: Id) -> Result<Option<String>> {
        let company = Store::open(home)?.view().company_of::<Vehicle>(vehicle)?;
        let history = History::open(home)?;
        let first_kept = (history.of(company.unwrap_or(NOBODY))?).first_kept_period(vehicle)?;
        let is_pruned = |it: &mut Reading| Period::of(vehicle, it.fix.time) < first_kept;
        let count = self.readings.extract_if(.., is_pruned).count();
        Ok((count > 0).then(|| format!("Left out, as retention has removed their days: {count}")))
    }

    /// Returns when the records are written.
    pub fn send(&self, home: &Home, vehicle: Id) -> Result<()> {
        require_log(home)?;
        send(home, vehicle, &[], &self.readings)
    }
}

/// Fails unless the raw log that this process would use is the service's.
pub(super) fn require_log(home: &Home) -> Result<()> {
    ensure!(
        home.raw_log.is_some() || is_local(home)?,
        "the service's raw log is not in {}; give its `--raw-log`, or the `--data` of `fleet serve`",
        home.data.display()
    );
    Ok(())
}

pub(super) fn send(home: &Home, vehicle: Id, wrong: &[Reading], right: &[Reading]) -> Result<()> {
    let store = Store::open(home)?;
    let company = (store.view().company_of::<Vehicle>(vehicle)?).unwrap_or(NOBODY);
    if store.view().lacks_sink(company)? {
        note_sinks_if_idle(home)?;
        store.view().require_sink(company)?;
    }
    let import =
        Import::replace(home, vehicle, wrong, right).context("the fixes cannot be stored")?;
    let is_removed = || anyhow::Ok(store.view().describe(vehicle)?.is_none());
    work_until(home, |history| {
        Ok(history.has_settled(import.id)? || is_removed()?)
    })
    .context("the fixes are stored, and the service will take them up")?;
    ensure!(!is_removed()?, "the vehicle's company has been removed");
    Ok(())
}
