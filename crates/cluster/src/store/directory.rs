//! A store in a directory.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use rainband_core::{create_directory, sync_directory};
use walkdir::WalkDir;

use super::{Content, Store};
use crate::Error;

/// Of a file that is still being written.
const UNFINISHED: &str = ".unfinished-";

pub(super) struct Directory(String);

impl Directory {
    /// It is not made, as a mount that is missing would then pass for an empty store.
    pub(super) fn open(path: &str) -> Result<Self, Error> {
        match fs::canonicalize(path).ok().filter(|path| path.is_dir()) {
            Some(path) => Ok(Self(path.to_string_lossy().into())),
            None => Err(Error::Invalid(format!(
                "the store `{path}` is no directory; make it first"
            ))),
        }
    }

    fn root(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl Store for Directory {
    fn url(&self) -> &str {
        &self.0
    }

    fn list(&self, folder: &str) -> io::Result<Vec<(String, u64)>> {
        let (folder, mut keys) = (self.root().join(folder), Vec::new());
        for entry in WalkDir::new(&folder) {
            match entry
                .and_then(|entry| Ok((entry.metadata()?, entry)))
                .map_err(io::Error::from)
            {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
                Ok((metadata, entry)) if metadata.is_file() => {
                    let key = entry.path().strip_prefix(&folder).expect("it is inside");
                    keys.push((key.to_string_lossy().into_owned(), metadata.len()));
                }
                Ok(_) => {}
            }
        }
        keys.retain(|(key, _)| !key.contains(UNFINISHED));
        Ok(keys)
    }

    fn size(&self, key: &str) -> io::Result<u64> {
        Ok(fs::metadata(self.root().join(key))?.len())
    }

    fn get(&self, key: &str, part: Option<Range<u64>>) -> io::Result<Box<dyn Read>> {
        let (mut file, part) = (
            File::open(self.root().join(key))?,
            part.unwrap_or(0..u64::MAX),
        );
        file.seek(SeekFrom::Start(part.start))?;
        Ok(Box::new(file.take(part.end - part.start)))
    }

    fn put(&self, key: &str, content: Content<'_>) -> io::Result<()> {
        let path = self.root().join(key);
        let folder = path.parent().expect("it is in the store");
        create_directory(folder)?;
        let mut file = tempfile::Builder::new()
            .prefix(UNFINISHED)
            .tempfile_in(folder)?;
        match content {
            Content::Pieces(pieces) => pieces.iter().try_for_each(|piece| file.write_all(piece))?,
            Content::File(mut from) => _ = io::copy(&mut from, &mut file)?,
        }
        file.as_file().sync_data()?;
        file.persist(&path)?;
        sync_directory(folder)
    }

    fn remove(&self, key: &str) -> io::Result<()> {
        fs::remove_file(self.root().join(key))
    }
}
