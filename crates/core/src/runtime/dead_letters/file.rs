//! The dead-letter file: a line of JSON for each letter, only ever added to.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::Deserialize;

use super::DeadLetter;
use crate::directory::sync_directory;

/// Returns when the lines are durable. `file` stays open from one call to the next.
pub(super) fn append(file: &mut Option<File>, path: &Path, lines: &str) -> io::Result<()> {
    let mut opened = file.take().map_or_else(|| open(path), Ok)?;
    opened.write_all(lines.as_bytes())?;
    match opened.sync_data() {
        // A pipe or a terminal has nothing to sync.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => {}
        synced => synced?,
    }
    *file = Some(opened);
    Ok(())
}

fn open(path: &Path) -> io::Result<File> {
    let directory = std::path::absolute(path)?.with_file_name("");
    fs::create_dir_all(&directory)?;
    let mut file = File::options().append(true).create(true).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        sync_directory(&directory)?;
    }
    // A crash or a full disk may have left half a line, which the next must not be joined to.
    if metadata.is_file() && metadata.len() > 0 {
        let (mut reader, mut last) = (File::open(path)?, [0]);
        reader.seek(SeekFrom::End(-1))?;
        reader.read_exact(&mut last)?;
        if last != *b"\n" {
            file.write_all(b"\n")?;
        }
    }
    Ok(file)
}

/// Drops the letters whose ids the file holds.
pub(super) fn leave_out_written(path: &Path, letters: &mut Vec<DeadLetter>) {
    #[derive(Deserialize)]
    struct Written {
        id: String,
    }
    let file = path.is_file().then(|| File::open(path).ok()).flatten();
    let mut missing: HashSet<_> = letters
        .iter()
        .filter_map(|letter| letter.id.clone())
        .collect();
    for line in file
        .into_iter()
        .flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok))
    {
        if let Ok(Written { id }) = serde_json::from_slice(&line) {
            missing.remove(&id);
        }
    }
    letters.retain(|letter| letter.id.as_ref().is_none_or(|id| missing.contains(id)));
}
