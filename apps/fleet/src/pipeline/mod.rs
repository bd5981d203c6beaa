//! The topology.
//!
//! ```text
//! fetch ── decode ──┬─ analyse ── drivers ─┬─ write
//! master ───────────┘     └────────────────┘
//! ```
//!
//! `analyse` is keyed by vehicle and `drivers` by driver. Both read back what `write` has
//! committed when the past changes, so their state holds only the present.

mod archive;
mod decode;
mod drivers;
mod fetch;
mod refold;
mod revisions;
mod track;
mod tuples;
mod vehicles;
mod write;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use decode::vet_time;
use rainband::{Key, PerKey, Topology, Value};

use crate::master::Master;
use crate::raw_log::RawLog;
use crate::records;
use tuples::{ROWS, TRIPS};

/// Within the data directory.
pub const STATE: &str = "state";
pub const DEAD_LETTERS: &str = "dead-letters.jsonl";

/// For one call, which may be folding years of a vehicle's history.
const LONGEST_CALL: Duration = Duration::from_secs(600);
/// What arrives under load waits up to this long for its transaction to end. A commit writes a page
/// for nearly each of its vehicles, so shorter ones would cost much more.
const TRANSACTION: Duration = Duration::from_millis(60);

/// Drops the current key, with its timers.
fn forget<K: Key, V: Value>(state: &mut PerKey<K, V>) {
    for time in state.timers() {
        state.cancel_timer(time);
    }
    state.remove();
}

pub fn topology(data: &Path, log: &Arc<RawLog>, master: &Arc<Master>) -> Topology {
    let t = Topology::new();
    t.name("fleet")
        .state(data.join(STATE))
        .dead_letters(data.join(DEAD_LETTERS))
        .timeout(LONGEST_CALL)
        .transaction_length(TRANSACTION)
        .transaction_spacing(TRANSACTION);

    let uploads = t.source("fetch", fetch::Fetch(log.clone())).parallelism(1);
    let revisions = t
        .source("master", revisions::Revisions(master.clone()))
        .parallelism(1);
    let decoded = (t.bolt("decode", decode::Decode(master.clone())))
        .input(uploads.fields(|upload| &upload.subject));
    let analysed = (t.bolt("analyse", vehicles::Analyse::new(data, master)))
        .input(decoded.fields(|message| &message.vehicle))
        .input(revisions.fields(|message| &message.vehicle));
    let judged = (t.bolt("drivers", drivers::Judge::new(data, master)))
        .input(analysed.stream(TRIPS).fields(|message| &message.crew));
    // One writer, so that one head says how much of the records can be read.
    (t.sink(records::SINK, write::sink(&records::file(data))))
        .parallelism(1)
        .input(decoded.stream(ROWS).global())
        .input(analysed.global())
        .input(judged.global());
    t
}
