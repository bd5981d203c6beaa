//! Backs state up, and restores it. A copy gets its name only when it is whole and checked.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::read_store;
use crate::Error;
use crate::directory::{create_directory, sync_directory};
use crate::runtime::COMPONENTS;
use crate::txn::store::Directory;

/// Copies state to a directory that is new or empty, and returns its last transaction.
///
/// A topology may be running on it, unless a component has files of its own there, such as a journal.
pub fn copy_state(from: &Path, to: &Path) -> Result<u64, Error> {
    if fs::read_dir(to).map_or(to.exists(), |mut entries| entries.next().is_some()) {
        return Err(Error::file(
            to,
            "it is there already, and is not an empty directory",
        ));
    }
    let (draft, transaction) = draft_copy(from, to)?;
    publish(&draft, to).map_err(|error| Error::file(to, error))?;
    Ok(transaction)
}

/// As [`copy_state`], over other state. That is kept, under the name that this also returns.
pub fn replace_state(from: &Path, to: &Path) -> Result<(u64, PathBuf), Error> {
    let (draft, transaction) = draft_copy(from, to)?;
    let names = (1..).map(|number| to.with_added_extension(format!("replaced-{number}")));
    let aside = { names }
        .find(|name| !name.exists())
        .expect("there is no end of numbers");
    let swap = || {
        let _lock = Directory::open(to)?;
        fs::rename(to, &aside)?;
        publish(&draft, to)
    };
    swap().map_err(|error| {
        let _ = fs::remove_dir_all(&draft);
        Error::state(Some(to), error)
    })?;
    Ok((transaction, aside))
}

fn draft_copy(from: &Path, to: &Path) -> Result<(PathBuf, u64), Error> {
    if to.file_name().is_none() {
        return Err(Error::file(
            to,
            "give the directory by its own name, and not as `.` or `..`",
        ));
    }
    let draft = to.with_added_extension(format!("partial-{}", std::process::id()));
    let own_files = from.join(COMPONENTS);
    let copied = read_store(from, |store, is_running| {
        if is_running && own_files.exists() {
            return Err("a component has files of its own there, which may be changing".into());
        }
        let unwritable = |error| format!("cannot copy it to {}: {error}", to.display());
        let _ = fs::remove_dir_all(&draft);
        create_directory(&draft).map_err(unwritable)?;
        if own_files.exists() {
            copy_tree(&own_files, &draft.join(COMPONENTS)).map_err(unwritable)?;
        }
        (store.copy_to(&Directory::unlocked(&draft))).map_err(|error| error.to_string())?;
        Ok(store.manifest.decided)
    });
    if copied.is_err() {
        let _ = fs::remove_dir_all(&draft);
    }
    Ok((draft, copied?))
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        fs::copy(from, to)?;
        return File::open(to)?.sync_all();
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy_tree(&entry.path(), &to.join(entry.file_name()))?;
    }
    sync_directory(to)
}

fn publish(draft: &Path, to: &Path) -> io::Result<()> {
    fs::rename(draft, to)?;
    sync_directory(&std::path::absolute(draft)?.with_file_name(""))
}
