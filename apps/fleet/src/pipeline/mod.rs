//! The topology.
//!
//! ```text
//! fetch ── decode ──┬─ analyse ── drivers ─┬─ write
//! master ───────────┘     └────────────────┘
//! ```
//!
//! `analyse` is keyed by vehicle and `drivers` by driver. Both read back what has been
//! committed when the past changes, so their state holds only the present.

mod archive;
mod decode;
mod drivers;
mod fetch;
mod refold;
mod reread;
mod revisions;
mod sinks;
mod track;
mod tuples;
mod vehicles;
mod write;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use decode::vet_time;
pub use fetch::Feed;
use rainband::{Failure, Key, PerKey, Topology, Value};
pub use reread::{Correction, Rereading};

use crate::home::Home;
use crate::master::{Id, Master};
use tuples::{NOTES, TRIPS};

/// Within the data directory.
pub const STATE: &str = "state";
pub const DEAD_LETTERS: &str = "dead-letters.jsonl";

/// For one call, which may be folding years of a vehicle's history.
const LONGEST_CALL: Duration = Duration::from_secs(600);
/// What arrives under load waits up to this long for its transaction to end. A commit writes a page
/// for nearly each of its vehicles, so shorter ones would cost much more.
const TRANSACTION: Duration = Duration::from_millis(60);

/// Drops the current key, which is a removed company's, with its timers. From then on this process
/// knows of the removal, so nothing makes the key again.
fn forget<K: Key, V: Value>(
    state: &mut PerKey<K, V>,
    company: Id,
    master: &Master,
) -> Result<(), Failure> {
    if !master.read().is_removed(company) {
        master.refresh().map_err(Failure::retry)?;
    }
    for time in state.timers() {
        state.cancel_timer(time);
    }
    state.remove();
    Ok(())
}

/// With its state in the data directory.
pub fn topology(home: &Home, feed: &Feed, master: &Arc<Master>) -> Result<Topology> {
    let (t, private) = (Topology::new(), master.read().private_companies());
    t.state(home.data.join(STATE))
        .dead_letters(home.data.join(DEAD_LETTERS));
    build(&t, home, feed, master, &private, 1)?;
    Ok(t)
}

/// `private` are the companies whose own databases it writes to. On a cluster, each worker must be
/// given the same. Each bolt has so many `tasks`.
pub fn build(
    t: &Topology,
    home: &Home,
    feed: &Feed,
    master: &Arc<Master>,
    private: &[Id],
    tasks: usize,
) -> Result<()> {
    t.name("fleet")
        .timeout(LONGEST_CALL)
        .transaction_length(TRANSACTION)
        .transaction_spacing(TRANSACTION);

    let uploads = feed.add_to(t);
    let revisions = t
        .source("master", revisions::Revisions(master.clone()))
        .parallelism(1);
    let decoded = (t.bolt("decode", decode::Decode(master.clone())))
        .parallelism(tasks)
        .input(uploads.fields(|upload| &upload.subject));
    let analysed = (t.bolt("analyse", vehicles::Analyse::new(home, master, private)))
        .parallelism(tasks)
        .input(decoded.fields(|message| &message.vehicle))
        .input(revisions.fields(|message| &message.vehicle));
    let judged = (t.bolt("drivers", drivers::Judge::new(home, master)))
        .parallelism(tasks)
        .input(analysed.stream(TRIPS).fields(|message| &message.crew));
    let outputs = sinks::Outputs {
        records: vec![*analysed, *judged],
        notes: vec![
            decoded.stream(NOTES),
            analysed.stream(NOTES),
            judged.stream(NOTES),
        ],
    };
    sinks::add(t, outputs, home, master, private, tasks)
}
