//! A directory for an engine's durable state.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::Cmd;

/// Starts empty, and is removed when dropped. Not a temporary directory, which may be in memory.
pub struct StateDirectory(PathBuf);

impl StateDirectory {
    pub fn create(path: PathBuf) -> Result<Self> {
        // An interrupted series leaves its directories behind.
        if path.exists() {
            fs::remove_dir_all(&path)
                .with_context(|| format!("cannot remove {}", path.display()))?;
        }
        fs::create_dir(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self(path))
    }

    pub fn pass_to<'a>(&self, command: Cmd<'a>) -> Cmd<'a> {
        command.arg("--state").arg(&self.0)
    }
}

impl Drop for StateDirectory {
    fn drop(&mut self) {
        if let Err(error) = fs::remove_dir_all(&self.0) {
            eprintln!("cannot remove {}: {error}", self.0.display());
        }
    }
}
