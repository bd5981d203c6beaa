//! Tests of bolts and topologies: on the real engine, with a clock that only the test moves.
//!
//! ```
//! use rainband::testing::{Feed, TestRun, inject};
//! use rainband::{Failure, Topology};
//!
//! let t = Topology::new();
//! let feed = Feed::of([1, 2, 3]);
//! let doubled = t.spout("numbers", feed.spout()).map("double", |n| n * 2).collect("out");
//! inject(&t, "double", |call| match call {
//!     2 => Err(Failure::retry("the database is down")),
//!     _ => Ok(()),
//! });
//!
//! TestRun::start(t)?.finish()?;
//! assert_eq!(doubled.take(), [2, 6]);
//! assert_eq!(feed.failed(), [2]);
//! # Ok::<(), rainband::Error>(())
//! ```

mod bolt_test;
mod feed;
mod rehearsal;
mod test_run;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use bolt_test::{BoltTest, Verdict};
pub use feed::{Feed, FeedSpout};
pub use rehearsal::{Outcome, Rehearsal};
pub use test_run::TestRun;

use crate::{Failure, Topology};

/// Runs `fault` before each call to a bolt's `execute`, with the call's number, from 1, over all
/// of the bolt's tasks. If it fails or panics, that takes the place of the call.
///
/// # Panics
///
/// If the topology has no bolt of this name.
#[track_caller]
pub fn inject(
    topology: &Topology,
    bolt: &str,
    fault: impl Fn(u64) -> Result<(), Failure> + Send + Sync + 'static,
) {
    let calls = AtomicU64::new(1);
    let injection = Arc::new(move || fault(calls.fetch_add(1, Ordering::SeqCst)));
    assert!(
        topology.inject(bolt, injection),
        "the topology has no bolt named `{bolt}`"
    );
}
