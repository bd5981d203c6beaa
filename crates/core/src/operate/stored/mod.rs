//! The state directory from outside a run. Reading it works beside a running topology too.

mod copy;
mod entries;
pub(super) mod json;
mod report;

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

pub use copy::{copy_state, replace_state};
pub use entries::StateEntry;
pub use report::{PartReport, StateReport, inspect_state};

use crate::Error;
use crate::state::Problem;
use crate::txn::store::{Directory, Store};

/// A running topology removes the files that it has outgrown, perhaps under a reader.
const TRIES_WHILE_RUNNING: u32 = 20;

/// Gives `read` the store in a directory, and whether a topology is running on it.
fn read_store<R>(
    path: &Path,
    mut read: impl FnMut(&Store, bool) -> Result<R, Problem>,
) -> Result<R, Error> {
    let refuse = |cause: &dyn std::fmt::Display| Error::state(Some(path), cause);
    let disk = Arc::new(Directory::unlocked(path));
    match Store::is_on(&*disk) {
        Ok(true) => {}
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(refuse(&error)),
        _ => return Err(refuse(&"there is none")),
    }
    let mut tries = 0;
    loop {
        // A backup on a medium that is read-only cannot be locked, and need not be.
        let lock = Directory::open(path);
        let is_running = lock
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        let store = Store::open(disk.clone()).map_err(|error| error.to_string());
        tries += 1;
        match store.and_then(|store| read(&store, is_running)) {
            Err(_) if is_running && tries < TRIES_WHILE_RUNNING => {}
            Err(problem) if is_running => {
                return Err(refuse(&format_args!(
                    "stop the topology that runs on it first: {problem}"
                )));
            }
            result => return result.map_err(|problem| refuse(&problem)),
        }
    }
}
