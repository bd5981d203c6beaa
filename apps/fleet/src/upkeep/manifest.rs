//! The list of a backup's files. It is written last, so only a whole backup has it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

pub(super) const FILE: &str = "backup.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    /// All that was acknowledged before this is in it.
    pub time: Timestamp,
    pub files: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub bytes: u64,
    xxh3: String,
}

impl Entry {
    pub(super) fn of(directory: &Path, name: &str) -> io::Result<Self> {
        let mut file = File::open(directory.join(name))?;
        let (mut hash, mut bytes, mut buffer) = (Xxh3::new(), 0, vec![0; 1 << 18]);
        while let length @ 1.. = file.read(&mut buffer)? {
            hash.update(&buffer[..length]);
            bytes += length as u64;
        }
        Ok(Self {
            name: name.into(),
            bytes,
            xxh3: format!("{:032x}", hash.digest128()),
        })
    }

    fn problem_in(&self, directory: &Path) -> Option<String> {
        let problem = match Self::of(directory, &self.name) {
            Err(error) if error.kind() == ErrorKind::NotFound => "is missing".into(),
            Err(error) => format!("cannot be read: {error}"),
            Ok(found) if found.bytes != self.bytes => {
                format!("has {} bytes, and not {}", found.bytes, self.bytes)
            }
            Ok(found) if found.xxh3 != self.xxh3 => "does not match its checksum".into(),
            Ok(_) => return None,
        };
        Some(format!("`{}` {problem}", self.name))
    }
}

impl Manifest {
    pub(super) fn new(time: Timestamp, files: Vec<Entry>) -> Self {
        Self {
            version: VERSION,
            time,
            files,
        }
    }

    pub(super) fn read(backup: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let json = match fs::read(backup.join(FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("it has no `{FILE}`, so it is no backup, or one that was not finished")
            }
            json => json.context(FILE)?,
        };
        let damaged = || format!("`{FILE}` is damaged");
        let Versioned { version } = serde_json::from_slice(&json).with_context(damaged)?;
        ensure!(
            version == VERSION,
            "it has version {version}, and this build reads {VERSION}"
        );
        let manifest: Self = serde_json::from_slice(&json).with_context(damaged)?;
        for Entry { name, .. } in &manifest.files {
            let mut parts = Path::new(name).components();
            ensure!(
                parts.all(|part| matches!(part, Component::Normal(_))),
                "`{FILE}` names `{name}`, which is outside the backup"
            );
        }
        Ok(manifest)
    }

    /// Names every file in a directory that is not as listed.
    pub(super) fn check(&self, directory: &Path) -> Result<()> {
        let problems = Vec::from_iter(self.files.iter().filter_map(|it| it.problem_in(directory)));
        ensure!(
            problems.is_empty(),
            "it is damaged: {}",
            problems.join("; ")
        );
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }
}
