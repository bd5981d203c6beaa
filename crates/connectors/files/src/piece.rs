//! The partitions of a file. A plain file has a piece for each stretch of a fixed size, which owns
//! the lines that start in it. Anything else is one piece.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::decoder::{Bookmark, Decoder};
use crate::disk::{FileId, Status};
use crate::format::csv::Header;
use crate::input::{self, Input};
use crate::pipe::Pipe;
use crate::progress::Progress;
use crate::splitter::{Place, Splitter};
use crate::stamp::{SAMPLE_BYTES, Stamp};

pub(crate) const PIECE_BYTES: u64 = 8 << 20;
pub(crate) const STANDARD_INPUT: &str = "-";

/// A part of a file that one task reads. Its serde form is what a later run knows it by.
#[derive(Clone, Serialize, Deserialize)]
pub struct Piece {
    pub(crate) identity: Identity,
    pub(crate) index: usize,
    #[serde(skip)]
    file: Arc<Listed>,
    /// Whether it will be read again, so that this reading is no progress.
    #[serde(skip)]
    is_ahead: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// Where the file was first read: the full path, without links.
    pub path: String,
    /// Tells apart the files that have had this path, and the times that one was named.
    pub serial: usize,
}

impl Identity {
    pub(crate) fn all_at(path: &str) -> RangeInclusive<Self> {
        let at = |serial| Self {
            path: path.into(),
            serial,
        };
        at(0)..=at(usize::MAX)
    }
}

/// What a file keeps when it is moved, apart from its content.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Traits {
    pub id: FileId,
    pub modified: u64,
}

/// A file as it was when the run began.
#[derive(Default)]
struct Listed {
    name: PathBuf,
    kind: Kind,
    stamp: Stamp,
    traits: Traits,
    progress: Progress,
    /// For each piece: how many of its bytes have been read, and its lines once they are known.
    pieces: Vec<(Arc<AtomicU64>, OnceLock<u64>)>,
}

#[derive(Default)]
enum Kind {
    /// With the size of its pieces.
    Plain(u64),
    /// It has to be decoded from its start.
    #[default]
    Whole,
    /// It has been gzipped since a run read it in pieces of this size, or whole if that is zero.
    /// It keeps the pieces that it had, and the last takes all the rest.
    Repacked {
        piece_bytes: u64,
        content: Stamp,
    },
    Pipe(Arc<Pipe>),
}

/// How far a piece has been read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Position {
    place: Place,
    pub(crate) stamp: Stamp,
    /// Zero unless the file is plain.
    piece_bytes: u64,
    /// Whether that was all that the file had.
    is_end: bool,
    #[serde(default)]
    pub(crate) header: Option<Header>,
    /// The file as stored, if it has been gzipped since it was first read. `stamp` is then of
    /// its content.
    #[serde(default)]
    pub(crate) repacked: Option<Stamp>,
    /// Of a file that is too small to be told by its content.
    #[serde(default)]
    pub(crate) traits: Option<Traits>,
}

/// A file's pieces, of which there is at least one.
pub(crate) fn list(name: &Path, piece_bytes: u64, progress: &Progress) -> io::Result<Vec<Piece>> {
    let metadata = (name != STANDARD_INPUT).then(|| fs::metadata(name));
    let metadata = metadata.transpose()?;
    let Status { id, modified, .. } = metadata.clone().map(Status::from).unwrap_or_default();
    let (path, kind, stamp) = match metadata {
        Some(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(metadata) if metadata.is_file() => {
            let mut file = File::open(name)?;
            let (head, size) = (input::head(&mut file)?, file.metadata()?.len());
            // Files such as those in /proc have content but no size.
            let is_plain = input::is_plain(&head) && size >= head.len() as u64;
            let kind = if is_plain {
                Kind::Plain(piece_bytes)
            } else {
                Kind::Whole
            };
            (fs::canonicalize(name)?, kind, Stamp::of(&file, size)?)
        }
        // No other run's position in a pipe has this stamp.
        _ => (
            if name == "/dev/stdin" {
                STANDARD_INPUT.into()
            } else {
                name.into()
            },
            Kind::Pipe(Arc::default()),
            Stamp {
                size: 0,
                head: fastrand::u64(..),
                tail: 0,
            },
        ),
    };
    let count = match kind {
        Kind::Plain(bytes) => stamp.size.div_ceil(bytes).max(1) as usize,
        _ => 1,
    };
    let pieces = (0..count).map(|_| Default::default()).collect();
    let file = Arc::new(Listed {
        name: name.into(),
        kind,
        stamp,
        traits: Traits { id, modified },
        progress: progress.clone(),
        pieces,
    });
    let escaped = || {
        path.as_os_str()
            .as_encoded_bytes()
            .escape_ascii()
            .to_string()
    };
    let path = path.to_str().map_or_else(escaped, String::from);
    let piece = |index| Piece {
        identity: Identity {
            path: path.clone(),
            serial: 0,
        },
        index,
        file: file.clone(),
        is_ahead: false,
    };
    Ok((0..count).map(piece).collect())
}

pub(crate) fn display(name: &Path) -> String {
    match name == STANDARD_INPUT {
        true => "standard input".into(),
        false => name.display().to_string(),
    }
}

impl Piece {
    /// The file, as the user named it.
    pub(crate) fn name(&self) -> &Path {
        &self.file.name
    }

    pub(crate) fn file_size(&self) -> Option<u64> {
        self.pipe().is_none().then_some(self.file.stamp.size)
    }

    pub(crate) fn pipe(&self) -> Option<&Pipe> {
        match &self.file.kind {
            Kind::Pipe(pipe) => Some(pipe),
            _ => None,
        }
    }

    pub(crate) fn ahead(&self) -> Self {
        Self {
            is_ahead: true,
            ..self.clone()
        }
    }

    pub(crate) fn needs_decoding(&self) -> bool {
        matches!(self.file.kind, Kind::Whole)
    }

    /// This file's pieces, if it is the gzipped form of one that had `count`, and was at `stored`.
    pub(crate) fn repacked(&self, content: Stamp, stored: &Position, count: usize) -> Vec<Self> {
        let piece_bytes = stored.piece_bytes;
        let file = Arc::new(Listed {
            name: self.file.name.clone(),
            kind: Kind::Repacked {
                piece_bytes,
                content,
            },
            stamp: self.file.stamp,
            traits: self.file.traits,
            progress: self.file.progress.clone(),
            pieces: (0..count).map(|_| Default::default()).collect(),
        });
        let piece = |index| Self {
            identity: self.identity.clone(),
            index,
            file: file.clone(),
            is_ahead: false,
        };
        (0..count).map(piece).collect()
    }

    pub(crate) fn position(&self, decoder: &Decoder) -> Position {
        let Bookmark { place, header } = decoder.bookmark();
        let (stamp, repacked) = match self.file.kind {
            Kind::Repacked { content, .. } => (content, Some(self.file.stamp)),
            _ => (self.file.stamp, None),
        };
        Position {
            place,
            stamp,
            piece_bytes: self.piece_bytes(),
            is_end: decoder.splitter.is_at_end(),
            header,
            repacked,
            traits: (1..SAMPLE_BYTES)
                .contains(&stamp.size)
                .then_some(self.file.traits),
        }
    }

    /// Lets a pipe forget what lies before this position.
    pub(crate) fn release(&self, position: &Position) {
        if let Some(pipe) = self.pipe().filter(|_| position.stamp == self.file.stamp) {
            pipe.release(position.place.offset);
        }
    }

    pub(crate) fn note_line_count(&self, lines: u64) {
        let _ = self.file.pieces[self.index].1.set(lines);
    }

    /// Of the pieces before this one. It reads those that no task has finished yet.
    pub(crate) fn lines_before(&self) -> io::Result<u64> {
        let count = |index: usize| {
            let known = &self.file.pieces[index].1;
            if let Some(&lines) = known.get() {
                return Ok(lines);
            }
            let mut splitter = Self {
                index,
                ..self.clone()
            }
            .open(None)?;
            while splitter.skip_line()? {}
            Ok(*known.get_or_init(|| splitter.place.line_number()))
        };
        (0..self.index).map(count).sum()
    }

    pub(crate) fn stamp(&self) -> Stamp {
        self.file.stamp
    }

    pub(crate) fn traits(&self) -> Traits {
        self.file.traits
    }

    pub(crate) fn check_size_of_pieces(&self, stored: &Position) -> io::Result<()> {
        match (stored.piece_bytes, self.piece_bytes()) {
            (then @ 1.., now @ 1..) if then != now => Err(io::Error::other(format!(
                "it was first read in pieces of {then} bytes, and can be resumed only with those"
            ))),
            _ => Ok(()),
        }
    }

    pub(crate) fn open(&self, from: Option<&Position>) -> io::Result<Splitter> {
        let Listed {
            name,
            kind,
            stamp,
            progress,
            pieces,
            ..
        } = &*self.file;
        let (progress, reached): &(Progress, Arc<AtomicU64>) = &match self.is_ahead {
            true => Default::default(),
            false => (progress.clone(), pieces[self.index].0.clone()),
        };
        // What is added meanwhile is left for the next run, as the stamp does not cover it.
        let open = |offset: u64| {
            let mut file = File::open(name)?;
            if !stamp.fits(&file)? {
                return Err(io::Error::other(
                    "it has been replaced or cut short during the run",
                ));
            }
            file.seek(SeekFrom::Start(offset))?;
            let has_no_size = stamp.size == 0 && matches!(kind, Kind::Whole);
            Ok(file.take(if has_no_size {
                u64::MAX
            } else {
                stamp.size.saturating_sub(offset)
            }))
        };
        let (start, is_last) = (
            self.index as u64 * self.piece_bytes(),
            self.index + 1 == pieces.len(),
        );
        let place = from.map_or(Place::start_of_piece(start), |from| from.place);
        let end = match kind {
            Kind::Repacked { .. } if is_last => u64::MAX,
            Kind::Whole | Kind::Pipe(_) => u64::MAX,
            _ => start.saturating_add(self.piece_bytes()),
        };
        // Of the pieces that are unpacked from the file's start, only one counts as progress.
        let all = 0..if is_last { stamp.size } else { 0 };
        let has_ended =
            |from: &Position| from.is_end && from.repacked.unwrap_or(from.stamp) == *stamp;
        let input: Input = match kind {
            Kind::Plain(_) => {
                let input = progress.meter(
                    open(place.offset)?,
                    reached,
                    place.offset,
                    start..end.min(stamp.size),
                );
                let size = stamp.size.saturating_sub(place.offset);
                return Ok(Splitter::new(Box::new(input), place, end, size));
            }
            Kind::Whole | Kind::Repacked { .. }
                if place.offset >= end || from.is_some_and(has_ended) =>
            {
                Box::new(progress.meter(io::empty(), reached, stamp.size, all))
            }
            Kind::Whole | Kind::Repacked { .. } => {
                let raw = progress.meter(open(0)?, reached, 0, all);
                // Offsets in a file that was plain include its byte-order mark.
                let input = match self.piece_bytes() {
                    0 => input::decode(raw)?,
                    _ => input::unpack(raw)?,
                };
                input::skip(input, place.offset)?
            }
            Kind::Pipe(pipe) => {
                let (name, progress, reached) = (name.clone(), progress.clone(), reached.clone());
                Box::new(pipe.read_from(place.offset, move || {
                    let raw: Input = match name == Path::new(STANDARD_INPUT) {
                        true => Box::new(io::stdin()),
                        false => Box::new(File::open(name)?),
                    };
                    input::decode(progress.meter(raw, &reached, 0, 0..u64::MAX))
                })?)
            }
        };
        Ok(Splitter::new(input, place, end, u64::MAX))
    }

    fn piece_bytes(&self) -> u64 {
        match self.file.kind {
            Kind::Plain(piece_bytes) | Kind::Repacked { piece_bytes, .. } => piece_bytes,
            Kind::Whole | Kind::Pipe(_) => 0,
        }
    }
}
