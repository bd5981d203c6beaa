use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::Memo;
use crate::directory::create_directory;
use crate::topology::{Component, Failure};
use crate::txn::store::Vault;

/// The directory, in the state's, of the components' own files.
pub(crate) const COMPONENTS: &str = "components";
const HINT: &str = "hint";

/// What a component learns of its run before that begins.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub(crate) component: &'a Component,
    pub(crate) state: Option<u64>,
    pub(crate) state_directory: Option<&'a Path>,
    /// Takes the directory's place on a cluster.
    pub(crate) vault: Option<&'a Arc<dyn Vault>>,
    /// Set in a rehearsal, where nothing outside is reached: the rows that a look-up finds.
    pub(crate) stand_in: Option<&'a [(Value, Value)]>,
}

impl Setup<'_> {
    /// The component's name.
    pub fn name(&self) -> &str {
        &self.component.name
    }

    /// Its number of tasks.
    pub fn parallelism(&self) -> usize {
        self.component.parallelism
    }

    /// Under exactly once, the identity of the state, as in each [`Head`](crate::Head).
    pub fn state(&self) -> Option<u64> {
        self.state
    }

    /// Where the state is kept, if that is on disk, as on a cluster it is not. No other process runs on it.
    pub fn state_directory(&self) -> Option<&Path> {
        self.state_directory
    }

    /// A small file of the component's own that is kept with the state, on a cluster too. `None`
    /// if the state is in memory.
    pub fn memo(&self, name: &str) -> Result<Option<Memo>, Failure> {
        if let Some(memo) = self.memo_in_vault(name) {
            return Ok(Some(memo));
        }
        Ok(self
            .directory()?
            .map(|directory| Memo::in_file(directory.join(name))))
    }

    /// As a [`memo`](Self::memo), for what the component can do without. A backup leaves it out, and
    /// so can be made while the topology runs.
    pub fn hint(&self) -> Option<Memo> {
        let file = || format!("{HINT}-{}", file_name(self.name()));
        self.memo_in_vault(HINT)
            .or_else(|| Some(Memo::in_file(self.state_directory?.join(file()))))
    }

    /// Whether it runs on a test's input, with no source or sink.
    pub fn is_rehearsal(&self) -> bool {
        self.stand_in.is_some()
    }

    fn memo_in_vault(&self, name: &str) -> Option<Memo> {
        let object = format!("{COMPONENTS}/{}/{name}", file_name(self.name()));
        Some(Memo::in_vault(self.vault?.clone(), object))
    }

    /// Makes a directory of the component's own inside the state's, as for a journal.
    pub fn directory(&self) -> Result<Option<PathBuf>, Failure> {
        let Some(state) = self.state_directory else {
            return Ok(None);
        };
        let path = state.join(COMPONENTS).join(file_name(self.name()));
        match create_directory(&path) {
            Ok(()) => Ok(Some(path)),
            Err(error) => Err(Failure::stop(format_args!("{}: {error}", path.display()))),
        }
    }
}

/// Different for each name, also where the file system ignores case.
fn file_name(name: &str) -> String {
    let escape = |byte: u8| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => char::from(byte).to_string(),
        _ => format!("%{byte:02x}"),
    };
    name.bytes().map(escape).collect()
}
