//! Where a run keeps its dead letters.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use super::{DeadLetter, file, json_lines};
use crate::runtime::remote::Remote;
use crate::topology::{Error, Settings};
use crate::tuple::fingerprint;
use crate::txn::store::Vault;

pub(in crate::runtime) enum Destination {
    Memory(Vec<DeadLetter>),
    /// It is opened for the first letter, so that a clean run leaves none.
    File(PathBuf, Option<File>),
    Vault(Arc<dyn Vault>),
}

impl Destination {
    pub(in crate::runtime) fn of(settings: &Settings, remote: Option<&Remote>) -> Self {
        match (remote, &settings.dead_letters) {
            (Some(remote), _) => Self::Vault(remote.vault.clone()),
            (None, Some(path)) => Self::File(path.clone(), None),
            (None, None) => Self::Memory(Vec::new()),
        }
    }

    /// Drops the letters that it has already, and returns whether it could tell. A vault cannot,
    /// and its readers pass over an id that they have seen.
    pub(super) fn leave_out_kept(&self, letters: &mut Vec<DeadLetter>) -> bool {
        match self {
            Self::Memory(kept) => letters.retain(|new| kept.iter().all(|old| old.id != new.id)),
            Self::File(path, _) => file::leave_out_written(path, letters),
            Self::Vault(_) => return false,
        }
        true
    }

    /// Returns when the letters are durable.
    pub(super) fn keep(&mut self, letters: &[DeadLetter]) -> Result<(), Error> {
        let (kept, path) = match self {
            Self::Memory(kept) => {
                kept.extend_from_slice(letters);
                return Ok(());
            }
            Self::File(path, open) => {
                (file::append(open, path, &json_lines(letters)), path.clone())
            }
            Self::Vault(vault) => (
                vault.keep_letters(&name_of(letters), &json_lines(letters)),
                vault.place().into(),
            ),
        };
        kept.map_err(|cause| Error::DeadLetters { path, cause })
    }
}

/// It rests on every id: a late write of a failed commit must not replace one with more letters.
fn name_of(letters: &[DeadLetter]) -> String {
    let ids = letters.iter().map(|letter| letter.id.as_deref());
    match ids.collect::<Option<Vec<_>>>() {
        Some(ids) => format!("{:x}", fingerprint(&ids)),
        None => format!("{:x}", fastrand::u128(..)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_same_letters_take_the_same_name() {
        let letter = |id: Option<&str>| -> DeadLetter {
            let letter = json!({
                "version": 1, "time": "", "component": "", "task": 0, "cause": "", "content": 0, "id": id
            });
            serde_json::from_value(letter).unwrap()
        };
        let (both, unnamed) = ([Some("a"), Some("b")].map(letter), [letter(None)]);
        assert_eq!(name_of(&both), name_of(&both));
        assert_ne!(name_of(&both), name_of(&both[..1]));
        assert_ne!(name_of(&unnamed), name_of(&unnamed));
    }
}
