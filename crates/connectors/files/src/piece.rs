//! The partitions of a file. A plain file has a piece for each stretch of a fixed size, which owns
//! the lines that start in it. Anything else is one piece.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use serde::{Deserialize, Serialize};

use crate::Progress;
use crate::input::{self, Input};
use crate::pipe::Pipe;
use crate::splitter::{Position, Splitter};

pub(crate) const PIECE_BYTES: u64 = 8 << 20;
const STANDARD_INPUT: &str = "-";

/// A part of a file that one task reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Piece {
    pub(crate) path: PathBuf,
    pub(crate) extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Extent {
    Bytes {
        start: u64,
        end: u64,
    },
    /// A file that has to be decoded from its start.
    Whole,
    Pipe,
}

/// A file's pieces, and its size if it has one.
pub(crate) fn list(path: &Path, piece_bytes: u64) -> io::Result<(Vec<Piece>, Option<u64>)> {
    let piece = |extent| Piece {
        path: path.into(),
        extent,
    };
    let metadata = (path != STANDARD_INPUT)
        .then(|| fs::metadata(path))
        .transpose()?;
    let size = match metadata {
        Some(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(metadata) if metadata.is_file() => metadata.len(),
        _ => return Ok((vec![piece(Extent::Pipe)], None)),
    };
    // Files such as those in /proc have content but no size.
    if size == 0 || !input::is_plain(&input::head(&mut File::open(path)?)?) {
        return Ok((vec![piece(Extent::Whole)], Some(size)));
    }
    let starts = (0..size.div_ceil(piece_bytes)).map(|index| index * piece_bytes);
    let pieces = starts.map(|start| {
        piece(Extent::Bytes {
            start,
            end: start + piece_bytes,
        })
    });
    Ok((pieces.collect(), Some(size)))
}

pub(crate) fn display(path: &Path) -> String {
    match path == STANDARD_INPUT {
        true => "standard input".into(),
        false => path.display().to_string(),
    }
}

impl Piece {
    /// The pieces of the same file that come before this one.
    pub(crate) fn predecessors(&self) -> impl Iterator<Item = Self> {
        let (count, size) = match self.extent {
            Extent::Bytes { start, end } => (start / (end - start), end - start),
            Extent::Whole | Extent::Pipe => (0, 0),
        };
        (0..count).map(move |index| Self {
            path: self.path.clone(),
            extent: Extent::Bytes {
                start: index * size,
                end: (index + 1) * size,
            },
        })
    }

    pub(crate) fn open(
        &self,
        from: Option<Position>,
        progress: &Progress,
        waker: &Arc<OnceLock<Waker>>,
    ) -> io::Result<Splitter> {
        let position = from.unwrap_or_default();
        let input = match self.extent {
            Extent::Bytes { start, end } => return self.open_bytes(start, end, from, progress),
            Extent::Whole => {
                let mut input = input::decode(progress.meter(File::open(&self.path)?, u64::MAX))?;
                io::copy(&mut (&mut input).take(position.offset), &mut io::sink())?;
                input
            }
            Extent::Pipe if from.is_some() => {
                return Err(io::Error::other("a pipe cannot be read again"));
            }
            Extent::Pipe => {
                let (path, progress) = (self.path.clone(), progress.clone());
                let open = move || {
                    let raw: Input = match path == Path::new(STANDARD_INPUT) {
                        true => Box::new(io::stdin()),
                        false => Box::new(File::open(path)?),
                    };
                    input::decode(progress.meter(raw, u64::MAX))
                };
                Box::new(Pipe::spawn(open, waker.clone())?)
            }
        };
        Ok(Splitter::new(input, position, u64::MAX, u64::MAX))
    }

    fn open_bytes(
        &self,
        start: u64,
        end: u64,
        from: Option<Position>,
        progress: &Progress,
    ) -> io::Result<Splitter> {
        // Only the byte before a piece tells whether a line starts with it.
        let offset = start.saturating_sub(1);
        let position = from.unwrap_or(Position {
            offset,
            ..Position::default()
        });
        let mut file = File::open(&self.path)?;
        let left = file.metadata()?.len().saturating_sub(position.offset);
        file.seek(SeekFrom::Start(position.offset))?;
        let own = (end.min(position.offset + left)).saturating_sub(position.offset.max(start));
        let input = Box::new(progress.meter(file, own));
        let mut splitter = Splitter::new(input, position, end, left);
        if from.is_none() && start > 0 {
            splitter.skip_to_first_line()?;
        }
        Ok(splitter)
    }
}
