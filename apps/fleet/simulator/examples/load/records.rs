//! The service's records, as another program sees them.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use fleet_protocols::Millis;
use rusqlite::{Connection, OpenFlags};

const PROBES: usize = 200;

pub fn now() -> Millis {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since_1970.as_millis() as Millis
}

pub struct Database(Connection);

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let opened = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
        Ok(Self(opened.with_context(|| {
            format!("cannot open {}", path.display())
        })?))
    }

    pub fn number(&self, query: &str) -> Result<u64> {
        let number: Option<i64> =
            (self.0.query_row(query, [], |row| row.get(0))).context(query.to_owned())?;
        Ok(number.unwrap_or(0).try_into()?)
    }
}

/// A vehicle's live time, and when a reader first saw it.
#[derive(Clone, Copy)]
struct Sighting {
    time: Millis,
    seen: Millis,
}

/// Vehicles whose live rows are watched.
pub struct Probes {
    query: String,
    sightings: HashMap<i64, Vec<Sighting>>,
}

impl Probes {
    /// By chance, so that neither a company nor a task is preferred.
    pub fn choose(master: &Database) -> Result<Self> {
        let mut all = master.0.prepare("SELECT id FROM vehicles ORDER BY id")?;
        let mut ids: Vec<i64> = all
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        fastrand::Rng::with_seed(1).shuffle(&mut ids);
        ids.truncate(PROBES);
        let list = ids.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
        Ok(Self {
            query: format!("SELECT vehicle, time FROM live WHERE vehicle IN ({list})"),
            sightings: ids.into_iter().map(|id| (id, Vec::new())).collect(),
        })
    }

    pub fn look(&mut self, records: &Database) -> Result<()> {
        let mut query = records.0.prepare_cached(&self.query)?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let sightings = self.sightings.entry(row.get(0)?).or_default();
            if let Some(time) = row.get(1)?
                && sightings.last().is_none_or(|last| last.time < time)
            {
                sightings.push(Sighting { time, seen: now() });
            }
        }
        Ok(())
    }

    pub fn first_seen(&self) -> Option<Millis> {
        let firsts = self.sightings.values().filter_map(|all| all.first());
        firsts.map(|sighting| sighting.seen).min()
    }

    /// For each upload of each probe, in ascending order: from its scheduled time until its newest
    /// fix or a later one was seen. `None` if some probe's last upload was never seen.
    pub fn latencies(&self, run: Range<Millis>, upload_every: Millis) -> Option<Vec<Millis>> {
        let mut latencies = Vec::new();
        for sightings in self.sightings.values() {
            // The last fix of all bears the time of the last upload, and so gives away the others.
            let last = sightings.last()?.time;
            if last + upload_every < run.end {
                return None;
            }
            for upload in (run.start..=last).rev().step_by(upload_every as usize) {
                let first = sightings.partition_point(|sighting| sighting.time < upload);
                latencies.push(sightings[first].seen - upload);
            }
        }
        latencies.sort_unstable();
        Some(latencies)
    }
}
