//! State that a topology brings with it, from a run in one process.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::Cluster;
use crate::Error;
use crate::records::{decision_path, topology_path};
use crate::store::{Content, code_key, state_folder};
use crate::worker::TRANSACTION;

const MANIFEST: &str = "manifest";

impl Cluster {
    /// Puts a package's transactions into the store, and returns its manifest. They count for nothing
    /// until that is the topology's decision.
    pub(super) fn take_in_state(&self, name: &str, package: &str) -> Result<Vec<u8>, Error> {
        let (keeper, store) = (&self.0.keeper, &self.0.store);
        let directory = self.0.shelf.open(package)?;
        let manifest = fs::read(directory.join(MANIFEST))
            .map_err(|error| Error::Invalid(format!("the state has no manifest: {error}")))?;
        let take_in = || {
            for path in [topology_path(name), decision_path(name)] {
                if keeper.read(&path)?.is_some() {
                    return Err(Error::Conflict(format!(
                        "the cluster has `{name}` already, or state under that name; give another \
                         `--name`, or delete that with `kill --purge`, after a `submit` if it is not listed"
                    )));
                }
            }
            (self.store_transactions(name, &directory)).map_err(Error::at(store.url()))?;
            Ok(manifest)
        };
        let taken = take_in();
        // Unlike code, it holds data, which must not outlast a purge.
        _ = store.remove(&code_key(package));
        _ = fs::remove_dir_all(&directory);
        taken
    }

    fn store_transactions(&self, name: &str, directory: &Path) -> io::Result<()> {
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            let key = format!("{}/{}", state_folder(name), entry.file_name().display());
            if key.ends_with(TRANSACTION) {
                let file = File::open(entry.path())?;
                self.0.store.put(&key, Content::File(&file))?;
            }
        }
        Ok(())
    }
}
