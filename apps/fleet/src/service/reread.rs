//! Brings the records in line with a change to a device's past, as far as the raw log reaches.

use anyhow::Result;

use super::backfill::{require_log, send};
use crate::home::Home;
use crate::master::{Device, Id, Master, SEEN_AFTER, Store};
use crate::pipeline::{Correction, Rereading};
use crate::raw_log::read_back;
use crate::time::Millis;

/// Returns when the records are written: with how many messages it has read, and when the first of
/// them was received.
pub fn reread(home: &Home, device: Id, from: Millis) -> Result<(usize, Option<Millis>)> {
    require_log(home)?;
    // By then the log has all that the topology reads in the old way.
    std::thread::sleep(SEEN_AFTER);
    let master = Master::open(home)?;
    let versions = Store::open(home)?.view().every_version::<Device>(device)?;
    let snapshot = master.read();
    let mut rereading = Rereading::new(device, &versions, from, &snapshot);
    let vehicles = Vec::from_iter(rereading.vehicles.iter().copied());
    read_back(home, &vehicles, rereading.since, |item| rereading.add(item))?;
    for (vehicle, Correction { wrong, right }) in rereading.corrections() {
        // A retraction takes another way than a message, and must not overtake its fix.
        send(home, vehicle, &[], &[])?;
        send(home, vehicle, &wrong, &right)?;
    }
    Ok((rereading.messages, rereading.first))
}
