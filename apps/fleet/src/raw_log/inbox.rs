//! How another process gets fixes into the journal: as a file of items, which the writer takes over.
//! After a crash it may take one twice, which is harmless, as repeats count once.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const EXTENSION: &str = "import";

pub(super) fn directory(data: &Path) -> PathBuf {
    data.join(super::INBOX)
}

/// It is durable when this returns.
pub(super) fn leave<'a>(
    data: &Path,
    id: i64,
    entries: impl Iterator<Item = &'a Vec<u8>>,
) -> io::Result<()> {
    let inbox = directory(data);
    rainband::create_directory(&inbox)?;
    let mut file = BufWriter::new(NamedTempFile::new_in(&inbox)?);
    for entry in entries {
        file.write_all(&(entry.len() as u32).to_le_bytes())?;
        file.write_all(entry)?;
    }
    let file = file.into_inner()?;
    file.as_file().sync_data()?;
    file.persist(inbox.join(format!("{id}.{EXTENSION}")))?;
    rainband::sync_directory(&inbox)
}

/// A file that is being taken over, an entry at a time.
pub(super) struct Arrival {
    path: PathBuf,
    file: BufReader<File>,
}

impl Arrival {
    pub(super) fn next(inbox: &Path) -> io::Result<Option<Self>> {
        let mut entries = match fs::read_dir(inbox) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            entries => entries?.flatten().map(|entry| entry.path()),
        };
        let path = entries.find(|path| path.extension().is_some_and(|it| it == EXTENSION));
        path.map(|path| {
            Ok(Self {
                file: BufReader::new(File::open(&path)?),
                path,
            })
        })
        .transpose()
    }

    /// At the end it removes the file, so what it gave before must be durable by then.
    pub(super) fn take_entry(&mut self) -> io::Result<Option<Vec<u8>>> {
        if self.file.fill_buf()?.is_empty() {
            return fs::remove_file(&self.path).map(|()| None);
        }
        let mut length = [0; 4];
        self.file.read_exact(&mut length)?;
        let mut entry = vec![0; u32::from_le_bytes(length) as usize];
        self.file.read_exact(&mut entry).map(|()| Some(entry))
    }
}
