//! Where transactions are kept: a file for each, and a manifest that says which of them count.

mod disk;
mod frame;
mod history;
mod manifest;
mod object;
mod vault;

use std::collections::{HashSet, VecDeque};
use std::io::{self, ErrorKind};
use std::sync::Arc;

pub(crate) use disk::{Directory, Disk, Memory};
pub(crate) use history::PartHistory;
pub(crate) use manifest::{Confirmed, Layout, Manifest, StoredComponent};
use object::Name;
pub(crate) use object::Object;
use serde::{Deserialize, Serialize};
pub use vault::Vault;
pub(crate) use vault::{BETWEEN_DECISIONS, VaultDisk};

use super::{Complete, OUTPUT};

/// How many files of a remote store are opened at once.
const OPENERS: usize = 8;
/// A damaged manifest may name any number of files, so the first that is missing has to end it.
const NAMES_AT_ONCE: usize = 1024;

const MANIFEST: &str = "manifest";
const NEXT_MANIFEST: &str = "manifest.next";

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error("`{file}`: {error}")]
    Io { file: String, error: io::Error },
    #[error(
        "`{file}` is damaged: {what}; restore the directory from a copy, or delete it to start afresh"
    )]
    Damaged { file: String, what: String },
    #[error(
        "`{file}` has format version {version}, and this build reads {}",
        frame::VERSION
    )]
    Version { file: String, version: u64 },
    #[error("another process has taken it over")]
    TakenOver,
}

impl StoreError {
    fn damaged(file: &str, what: &str) -> Self {
        Self::Damaged {
            file: file.into(),
            what: what.into(),
        }
    }

    /// For reading a file that has to be there.
    fn at(file: &str) -> impl Fn(io::Error) -> Self {
        move |error| match error.kind() {
            ErrorKind::NotFound => Self::damaged(file, "it is missing"),
            _ => Self::Io {
                file: file.into(),
                error,
            },
        }
    }

    pub(crate) fn may_pass(&self) -> bool {
        matches!(self, Self::Io { error, .. } if may_pass(error))
    }
}

/// Whether a write is worth trying again, as on a full disk, and not a wrong set-up.
pub(crate) fn may_pass(error: &io::Error) -> bool {
    use ErrorKind::{
        AlreadyExists, InvalidFilename, IsADirectory, NotADirectory, NotFound, PermissionDenied,
    };
    !matches!(
        error.kind(),
        AlreadyExists
            | InvalidFilename
            | IsADirectory
            | NotADirectory
            | NotFound
            | PermissionDenied
    )
}

/// All that is decided. A clone stays as it was.
#[derive(Clone)]
pub(crate) struct Store {
    pub disk: Arc<dyn Disk>,
    pub manifest: Manifest,
    /// The oldest first.
    pub objects: VecDeque<Arc<Object>>,
}

/// All that another worker needs to read a store.
#[derive(Serialize, Deserialize)]
pub(crate) struct Image(Manifest, VecDeque<Arc<Object>>);

impl Store {
    pub(crate) fn image(&self) -> Image {
        Image(self.manifest.clone(), self.objects.clone())
    }

    pub(crate) fn from_image(disk: Arc<dyn Disk>, Image(manifest, objects): Image) -> Self {
        Self {
            disk,
            manifest,
            objects,
        }
    }

    /// Of the state on a disk, if there is any.
    pub(crate) fn identity_on(disk: &dyn Disk) -> Result<Option<u64>, StoreError> {
        match disk.size(MANIFEST) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            _ => Ok(Some(read_manifest(disk)?.identity)),
        }
    }

    /// Reads and checks what is there, and changes nothing.
    pub(crate) fn open(disk: Arc<dyn Disk>) -> Result<Self, StoreError> {
        // A manifest is written before the first transaction, so none of those can be without one.
        let manifest = match Self::is_on(&*disk).map_err(StoreError::at("."))? {
            true => read_manifest(&*disk)?,
            false => Manifest {
                identity: fastrand::u64(1..1 << 53),
                ..Manifest::default()
            },
        };
        let open = |name| Object::open(&*disk, manifest.identity, name).map(Arc::new);
        let open_all = |names: &[Name]| Vec::from_iter(names.iter().copied().map(open));
        let open_some = |names: &[Name]| match disk.is_remote() {
            false => open_all(names),
            true => std::thread::scope(|scope| {
                let shares = names.chunks(names.len().div_ceil(OPENERS).max(1));
                let openers = Vec::from_iter(shares.map(|names| scope.spawn(|| open_all(names))));
                openers
                    .into_iter()
                    .flat_map(|it| it.join().expect("it only reads"))
                    .collect()
            }),
        };
        let mut names = manifest.names();
        let some = move || Vec::from_iter(names.by_ref().take(NAMES_AT_ONCE));
        let objects = (std::iter::repeat_with(some).take_while(|names| !names.is_empty()))
            .flat_map(|names| open_some(&names))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            disk,
            manifest,
            objects,
        })
    }

    /// Whether a directory's files are those of a store.
    pub(crate) fn is_on(disk: &dyn Disk) -> io::Result<bool> {
        let is_ours = |file: &String| file == MANIFEST || Name::parse(file).is_some();
        Ok(disk.list()?.iter().any(is_ours))
    }

    /// Of the transactions' files.
    pub(crate) fn bytes(&self) -> u64 {
        self.objects.iter().map(|object| object.size()).sum()
    }

    /// Writes all that is decided to an empty disk, and checks every byte of it there.
    pub(crate) fn copy_to(&self, to: &dyn Disk) -> Result<(), StoreError> {
        let write = |file: &str, bytes: &[u8]| {
            let written = to.write(file, &[bytes]).and_then(|()| to.sync(file));
            written.map_err(|error| StoreError::Io {
                file: file.into(),
                error,
            })
        };
        for object in &self.objects {
            let file = object.name.file();
            let bytes = self.disk.read(&file, 0, object.size() as usize);
            write(&file, &bytes.map_err(StoreError::at(&file))?)?;
            object
                .read(to, |_| true)
                .try_for_each(|section| section.map(drop))?;
        }
        write(MANIFEST, &frame::encode(MANIFEST, &self.manifest))?;
        to.sync_names().map_err(StoreError::at("."))
    }

    pub(crate) fn has_unapplied_output(&self, sink: &str) -> bool {
        let unapplied = self
            .objects
            .iter()
            .filter(|object| object.id() > self.manifest.applied);
        unapplied
            .flat_map(|object| object.labels())
            .any(|label| label.component == sink && label.part == OUTPUT)
    }

    /// Shuts out every earlier process, and removes what those stored and never decided.
    pub(crate) fn take_over(&mut self) -> Result<(), StoreError> {
        self.replace_manifest(Manifest {
            epoch: self.manifest.epoch + 1,
            ..self.manifest.clone()
        })?;
        let decided: HashSet<_> = self.manifest.names().map(Name::file).collect();
        for file in self.disk.list().unwrap_or_default() {
            if Name::parse(&file).is_some_and(|name| name.epoch < self.manifest.epoch)
                && !decided.contains(&file)
            {
                let _ = self.disk.remove(&file);
            }
        }
        Ok(())
    }

    /// Stores a transaction and decides it, and returns the bytes stored. After an error the outcome
    /// is unknown, and the caller tries the same again.
    pub(crate) fn decide(
        &mut self,
        complete: &Complete,
        applied: u64,
        layout: &Layout,
    ) -> Result<u64, StoreError> {
        let name = Name {
            id: complete.id,
            epoch: self.manifest.epoch,
        };
        // A manifest on the disk may name it by now, so it is never written twice.
        if self.objects.back().is_none_or(|object| object.name != name) {
            let sections = complete.sections().filter(|section| section.is_stored);
            let object = Object::write(&*self.disk, self.manifest.identity, name, sections)?;
            self.disk.sync_names().map_err(|error| StoreError::Io {
                file: name.file(),
                error,
            })?;
            self.objects.push_back(Arc::new(object));
        }
        let size = self.objects.back().map_or(0, |object| object.size());
        let rejected = complete
            .parts
            .iter()
            .map(|part| part.rejected)
            .filter(|_| !complete.is_repeat);
        let mut manifest = Manifest {
            decided: complete.id,
            applied,
            is_closed: complete.is_closed,
            rejected: self.manifest.rejected.saturating_add_signed(rejected.sum()),
            compaction: complete.compaction,
            files: self.manifest.files.clone(),
            layout: layout.clone(),
            confirmed: self.manifest.confirmed.clone(),
            ..self.manifest
        };
        manifest.add_file(complete.id);
        self.replace_manifest(manifest).map(|()| size)
    }

    pub(crate) fn settle(&mut self, applied: u64) -> Result<(), StoreError> {
        self.replace_manifest(Manifest {
            applied,
            ..self.manifest.clone()
        })
    }

    /// The compare-and-set: it fails if the epoch on the disk is no longer this process's.
    fn replace_manifest(&mut self, mut next: Manifest) -> Result<(), StoreError> {
        let disk = &*self.disk;
        if self.manifest.epoch > 0 {
            let current = read_manifest(disk)?;
            // Where no lock keeps an earlier process out, it may have decided since this one looked.
            if (current.identity, current.epoch) != (self.manifest.identity, self.manifest.epoch)
                || current.decided > next.decided
            {
                return Err(StoreError::TakenOver);
            }
        }
        let first_kept = next.forget_old_files();
        let replace = || {
            disk.write(NEXT_MANIFEST, &[&frame::encode(MANIFEST, &next)])?;
            disk.sync(NEXT_MANIFEST)?;
            disk.rename(NEXT_MANIFEST, MANIFEST)?;
            disk.sync_names()
        };
        replace().map_err(|error| StoreError::Io {
            file: MANIFEST.into(),
            error,
        })?;
        self.manifest = next;
        while let Some(old) = self.objects.pop_front_if(|object| object.id() < first_kept) {
            // What stays behind goes at the next start.
            let _ = disk.remove(&old.name.file());
        }
        Ok(())
    }
}

fn read_manifest(disk: &dyn Disk) -> Result<Manifest, StoreError> {
    let (manifest, ..) = frame::read::<Manifest>(disk, MANIFEST, MANIFEST)?;
    match manifest.is_possible() {
        true => Ok(manifest),
        false => Err(StoreError::damaged(
            MANIFEST,
            "no run could have written it",
        )),
    }
}
