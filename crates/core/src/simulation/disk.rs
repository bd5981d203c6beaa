//! A disk that fills up, and that after a loss of power is sure only of what was synced.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::world::Life;
use crate::txn::store::Disk;

#[derive(Default)]
pub(super) struct Files {
    contents: Vec<Content>,
    /// Indices into `contents`.
    names: BTreeMap<String, usize>,
    synced_names: BTreeMap<String, usize>,
}

#[derive(Clone, Default)]
struct Content {
    bytes: Vec<u8>,
    is_synced: bool,
}

impl Files {
    /// Each name that has changed may or may not have reached the disk, whatever the others did.
    pub(super) fn lose_power(&mut self) {
        let all: Vec<_> = self
            .names
            .keys()
            .chain(self.synced_names.keys())
            .cloned()
            .collect();
        for name in all.into_iter().filter(|_| fastrand::bool()) {
            match self.synced_names.get(&name) {
                Some(&content) => self.names.insert(name, content),
                None => self.names.remove(&name),
            };
        }
        for content in self.names.values_mut() {
            let Content {
                mut bytes,
                is_synced,
            } = self.contents[*content].clone();
            let kept = fastrand::usize(..=bytes.len());
            match fastrand::u8(..3) {
                0 if !is_synced => bytes.truncate(kept),
                1 if !is_synced => bytes[kept..].fill(0),
                _ => {}
            }
            *content = self.contents.len();
            self.contents.push(Content {
                bytes,
                is_synced: true,
            });
        }
        self.synced_names = self.names.clone();
    }

    fn content(&mut self, name: &str) -> io::Result<&mut Content> {
        Ok(&mut self.contents[*self.names.get(name).ok_or(ErrorKind::NotFound)?])
    }
}

impl Life {
    fn look<R>(&self, look: impl FnOnce(&mut Files) -> io::Result<R>) -> io::Result<R> {
        match self.is_alive() {
            true => look(&mut self.world.files.lock()),
            false => Err(io::Error::other("killed")),
        }
    }

    /// A change can fail before it is made, or after.
    fn change(&self, change: impl FnOnce(&mut Files) -> io::Result<()>) -> io::Result<()> {
        let pass = || match self.survives() && !self.finds_disk_full() {
            true => Ok(()),
            false => Err(io::Error::from(ErrorKind::StorageFull)),
        };
        pass()?;
        self.look(change)?;
        pass()
    }
}

impl Disk for Life {
    fn path(&self) -> Option<&Path> {
        Some(Path::new("simulation"))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        self.look(|files| Ok(files.names.keys().cloned().collect()))
    }

    fn size(&self, name: &str) -> io::Result<u64> {
        self.look(|files| Ok(files.content(name)?.bytes.len() as u64))
    }

    fn read(&self, name: &str, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let range = offset as usize..offset as usize + len;
        self.look(|files| {
            Ok(files
                .content(name)?
                .bytes
                .get(range)
                .ok_or(ErrorKind::UnexpectedEof)?
                .into())
        })
    }

    fn write(&self, name: &str, pieces: &[&[u8]]) -> io::Result<()> {
        self.change(|files| {
            if !files.names.contains_key(name) {
                files.names.insert(name.into(), files.contents.len());
                files.contents.push(Content::default());
            }
            files
                .content(name)
                .map(|content| *content = Content::default())
        })?;
        self.change(|files| {
            files
                .content(name)
                .map(|content| content.bytes = pieces.concat())
        })
    }

    fn sync(&self, name: &str) -> io::Result<()> {
        self.change(|files| files.content(name).map(|content| content.is_synced = true))
    }

    fn sync_names(&self) -> io::Result<()> {
        self.change(|files| {
            files.synced_names = files.names.clone();
            Ok(())
        })
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change(|files| {
            let content = files.names.remove(from).ok_or(ErrorKind::NotFound)?;
            files.names.insert(to.into(), content);
            Ok(())
        })
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.change(|files| {
            files
                .names
                .remove(name)
                .map(drop)
                .ok_or(ErrorKind::NotFound.into())
        })
    }
}
