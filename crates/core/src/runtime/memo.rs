use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::sync::Arc;

use crate::directory::sync_directory;
use crate::txn::store::Vault;

/// A few bytes that a component keeps beside the state, outside any transaction. It shows as its place.
pub struct Memo(Place);

enum Place {
    File(PathBuf),
    Object(Arc<dyn Vault>, String),
}

impl Memo {
    pub(super) fn in_file(path: PathBuf) -> Self {
        Self(Place::File(path))
    }

    pub(super) fn in_vault(vault: Arc<dyn Vault>, name: String) -> Self {
        Self(Place::Object(vault, name))
    }

    /// What was last saved, if anything was.
    pub fn load(&self) -> io::Result<Option<Vec<u8>>> {
        let loaded = match &self.0 {
            Place::File(path) => fs::read(path),
            Place::Object(vault, name) => vault
                .size(name)
                .and_then(|size| vault.read(name, 0, size as usize)),
        };
        match loaded {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    /// Replaces it, whole or not at all, and returns when that is durable.
    pub fn save(&self, bytes: &[u8]) -> io::Result<()> {
        match &self.0 {
            Place::Object(vault, name) => vault.write(name, &[bytes]),
            Place::File(path) => {
                let next = path.with_extension("next");
                let mut file = File::create(&next)?;
                file.write_all(bytes)?;
                file.sync_all()?;
                fs::rename(next, path)?;
                sync_directory(&path.with_file_name(""))
            }
        }
    }
}

impl fmt::Display for Memo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::File(path) => path.display().fmt(f),
            Place::Object(vault, name) => write!(f, "{}/{name}", vault.place()),
        }
    }
}
