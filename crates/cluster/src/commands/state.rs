//! State that a topology brings with it, from a run in one process.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use crate::Error;
use crate::node::Local;
use crate::records::{decision_path, topology_path};
use crate::store::{Content, code_key, state_folder};
use crate::worker::TRANSACTION;

const MANIFEST: &str = "manifest";

/// A package that is a state directory. Dropping this removes it, as its data must not outlast a purge.
pub(super) struct BroughtState<'a> {
    local: &'a Local,
    digest: String,
    directory: PathBuf,
    pub manifest: Vec<u8>,
}

impl<'a> BroughtState<'a> {
    pub(super) fn open(local: &'a Local, digest: String) -> Result<Self, Error> {
        let directory = local.shelf.open(&digest)?;
        let manifest = fs::read(directory.join(MANIFEST))
            .map_err(|error| Error::Invalid(format!("the state has no manifest: {error}")))?;
        Ok(Self {
            local,
            digest,
            directory,
            manifest,
        })
    }

    /// Puts its transactions into the store. They count for nothing until its manifest is the
    /// topology's decision.
    pub(super) fn store_as(&self, name: &str) -> Result<(), Error> {
        for path in [topology_path(name), decision_path(name)] {
            if self.local.keeper.read(&path)?.is_some() {
                return Err(Error::Conflict(format!(
                    "the cluster has `{name}` already, or state under that name. `kill --purge` \
                     deletes that, after a `submit` if it is not listed"
                )));
            }
        }
        let stored = self.store_transactions(&state_folder(name));
        stored.map_err(Error::at(self.local.store.url()))
    }

    fn store_transactions(&self, folder: &str) -> io::Result<()> {
        for entry in fs::read_dir(&self.directory)? {
            let entry = entry?;
            let key = format!("{folder}/{}", entry.file_name().display());
            if key.ends_with(TRANSACTION) {
                let file = File::open(entry.path())?;
                self.local.store.put(&key, Content::File(&file))?;
            }
        }
        Ok(())
    }
}

impl Drop for BroughtState<'_> {
    fn drop(&mut self) {
        _ = self.local.store.remove(&code_key(&self.digest));
        _ = fs::remove_dir_all(&self.directory);
    }
}
