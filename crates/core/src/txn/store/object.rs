//! The immutable file of one transaction: a list of sections, and then their bytes.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Disk, StoreError, frame};
use crate::txn::{Label, Section};

const KIND: &str = "transaction";

/// The epoch keeps apart the files of two processes that both thought an id was theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Name {
    pub id: u64,
    pub epoch: u64,
}

impl Name {
    pub(super) fn file(self) -> String {
        format!("{:012}-{}.txn", self.id, self.epoch)
    }

    pub(super) fn parse(file: &str) -> Option<Self> {
        let (id, epoch) = file.strip_suffix(".txn")?.split_once('-')?;
        Some(Self {
            id: id.parse().ok()?,
            epoch: epoch.parse().ok()?,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Head {
    identity: u64,
    id: u64,
    sections: Vec<Listed>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    #[serde(flatten)]
    label: Label,
    len: u64,
    checksum: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Object {
    pub(super) name: Name,
    sections: Vec<Listed>,
    start: u64,
}

impl Object {
    /// Returns once its content is durable.
    pub(super) fn write<'a>(
        disk: &dyn Disk,
        identity: u64,
        name: Name,
        sections: impl Iterator<Item = &'a Section>,
    ) -> Result<Self, StoreError> {
        let listed = |Section { label, bytes, .. }: &'a Section| {
            let (label, len, checksum) = (label.clone(), bytes.len() as u64, xxh3_64(bytes));
            (
                Listed {
                    label,
                    len,
                    checksum,
                },
                &bytes[..],
            )
        };
        let (sections, mut pieces): (Vec<_>, Vec<_>) = sections.map(listed).unzip();
        let head = Head {
            identity,
            id: name.id,
            sections,
        };
        let (frame, file) = (frame::encode(KIND, &head), name.file());
        pieces.insert(0, &frame);
        if let Err(error) = disk.write(&file, &pieces).and_then(|()| disk.sync(&file)) {
            // On a full disk, half a file only takes the room that others need.
            // Elsewhere, the removal could arrive after the next try.
            if !disk.is_remote() {
                let _ = disk.remove(&file);
            }
            return Err(StoreError::Io { file, error });
        }
        Ok(Self {
            name,
            sections: head.sections,
            start: frame.len() as u64,
        })
    }

    pub(super) fn open(disk: &dyn Disk, identity: u64, name: Name) -> Result<Self, StoreError> {
        let file = name.file();
        let (head, start, size): (Head, _, _) = frame::read(disk, &file, KIND)?;
        let object = Self {
            name,
            sections: head.sections,
            start,
        };
        if (head.identity, head.id) != (identity, name.id) {
            Err(StoreError::damaged(&file, "it belongs to other state"))
        } else if size < object.size() {
            Err(StoreError::damaged(&file, "it is cut short"))
        } else {
            Ok(object)
        }
    }

    pub(crate) fn id(&self) -> u64 {
        self.name.id
    }

    pub(crate) fn labels(&self) -> impl Iterator<Item = &Label> {
        self.sections.iter().map(|section| &section.label)
    }

    pub(super) fn size(&self) -> u64 {
        let lens = self.sections.iter().map(|section| section.len);
        lens.fold(self.start, u64::saturating_add)
    }

    /// Reads and checks the sections that are `wanted`, one at a time.
    pub(crate) fn read<'a>(
        &'a self,
        disk: &'a dyn Disk,
        wanted: impl Fn(&Label) -> bool + 'a,
    ) -> impl Iterator<Item = Result<(&'a Label, Vec<u8>), StoreError>> {
        let placed = self.sections.iter().scan(self.start, |end, section| {
            Some((std::mem::replace(end, *end + section.len), section))
        });
        placed
            .filter(move |(_, section)| wanted(&section.label))
            .map(move |(offset, section)| {
                let (file, label) = (self.name.file(), &section.label);
                let bytes = disk
                    .read(&file, offset, section.len as usize)
                    .map_err(StoreError::at(&file))?;
                if xxh3_64(&bytes) != section.checksum {
                    let what = format!(
                        "what it holds for `{}` does not match its checksum",
                        label.component
                    );
                    return Err(StoreError::damaged(&file, &what));
                }
                Ok((label, bytes))
            })
    }
}
