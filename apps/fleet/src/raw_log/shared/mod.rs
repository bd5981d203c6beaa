//! The raw log on Kafka or on MongoDB.

mod cleaner;
mod forwarder;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use cleaner::Cleaner;
use fleet_logs::{Entry, Shared};
pub use forwarder::Forwarder;
use rainband::Failure;

use crate::home::Home;
use crate::master::{Id, Store};
use crate::time::{Millis, now};

const RETRY_EVERY: Duration = Duration::from_millis(200);
/// An import waits this long for a server that has gone away.
const IMPORT_PATIENCE: Duration = Duration::from_secs(60);
const IMPORT_ENTRIES_IN_A_WRITE: usize = 32;

/// It reads the master data, and does not connect to the log.
pub fn locate(home: &Home) -> Result<Shared> {
    let url = home.raw_log.as_deref().context("this needs `--raw-log`")?;
    Ok(Shared::at(url, &Store::open(home)?.installation()?)?)
}

/// Whether the topology has committed all of the log. It connects each time.
pub fn is_all_processed(home: &Home) -> Result<bool> {
    let shards = locate(home)?.log().shards()?;
    Ok(shards.iter().all(|shard| shard.unprocessed.is_none()))
}

pub(super) fn read_back(
    home: &Home,
    vehicles: &[Id],
    since: Millis,
    visit: &mut dyn FnMut(&[u8]),
) -> Result<()> {
    Ok(locate(home)?.read_back(vehicles, since, visit)?)
}

/// The end is written only when the rest is durable, so it is read after that.
pub(super) fn import(home: &Home, vehicle: Id, parts: &[Vec<u8>], end: &[u8]) -> Result<()> {
    let (mut writer, received) = (locate(home)?.log().writer()?, now());
    let entry = |items| Entry {
        vehicle,
        received,
        items,
    };
    let parts = Vec::from_iter(parts.iter().map(|part| entry(part.as_slice())));
    let end = [entry(end)];
    for entries in parts.chunks(IMPORT_ENTRIES_IN_A_WRITE).chain([&end[..]]) {
        let started = Instant::now();
        while let Err(failure) = writer.write(entries) {
            if !matches!(failure, Failure::Retry(_)) || started.elapsed() > IMPORT_PATIENCE {
                return Err(failure.into());
            }
            std::thread::sleep(RETRY_EVERY);
        }
    }
    Ok(())
}
