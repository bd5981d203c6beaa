//! The source that reads files once.

use std::num::NonZeroU64;
use std::path::PathBuf;

use rainband_core::{Failure, Headway, Locality, Next, Records, Source, Text};
use serde_json::Value;

use crate::format::{self, choice_of_formats};
use crate::listing::{self, cannot_read};
use crate::piece::STANDARD_INPUT;
use crate::piece::{PIECE_BYTES, Piece, Position};
use crate::progress::Progress;
use crate::reader::Reader;
use crate::{Parse, decoder};

/// A source of every line of these files, as [`Text`]. A path may be a pattern such as
/// `logs/**/*.gz`, and `-` is standard input.
///
/// A large file is read by several tasks at once; give the source one task to keep the lines in
/// order. Gzipped files are unpacked, whatever their names. A line ends in LF, CRLF or CR, and one
/// of more than 16 MiB is rejected. Text is UTF-8, or UTF-16 with a byte-order mark.
///
/// A run that resumes reads only what has been added to a file, also if that has been renamed or
/// gzipped. A pipe is read from its start in each run.
pub fn lines(paths: impl IntoIterator<Item: Into<PathBuf>>) -> Lines<impl Parse<Out = Text>> {
    Lines {
        input: Files {
            paths: paths.into_iter().map(Into::into).collect(),
            piece_bytes: PIECE_BYTES,
            progress: Progress::default(),
        },
        parse: format::text(),
    }
}

/// See [`lines`].
pub struct Lines<P> {
    input: Files,
    parse: P,
}

struct Files {
    paths: Vec<PathBuf>,
    piece_bytes: u64,
    progress: Progress,
}

impl<P> Lines<P> {
    choice_of_formats!(Lines);

    /// Sets the size of the pieces in which tasks share a file. The default is 8 MiB. CSV is not
    /// shared, as only its start shows where a row begins.
    #[must_use]
    pub fn piece_bytes(mut self, bytes: NonZeroU64) -> Self {
        self.input.piece_bytes = bytes.get();
        self
    }
}

impl<P: Parse> Source for Lines<P> {
    type Out = P::Out;
    type Partition = Piece;
    type Position = Position;
    type Reader = Reader;

    fn partitions(&self) -> Result<Vec<Piece>, Failure> {
        self.resume(Vec::new())
    }

    fn resume(&self, stored: Vec<(Piece, Position)>) -> Result<Vec<Piece>, Failure> {
        let Files {
            paths,
            piece_bytes,
            progress,
        } = &self.input;
        let piece_bytes = if P::HAS_PIECES {
            *piece_bytes
        } else {
            u64::MAX
        };
        listing::list(paths, piece_bytes, progress, stored)
    }

    fn open(&self, piece: &Piece, from: Option<Position>) -> Result<Reader, Failure> {
        Reader::open(piece, from).map_err(cannot_read(piece.name()))
    }

    fn open_ahead(&self, piece: &Piece, from: Option<Position>) -> Result<Reader, Failure> {
        self.open(&piece.ahead(), from)
    }

    fn read(&self, reader: &mut Reader, records: &mut Records<P::Out>) -> Result<Next, Failure> {
        reader
            .read(&self.parse, records)
            .map_err(|error| cannot_read(reader.piece.name())(error))
    }

    fn reread(&self, items: &[Value], records: &mut Records<P::Out>) -> Result<(), Failure> {
        decoder::reread(&self.parse, items, records)
    }

    fn locality(&self) -> Locality {
        match self.input.paths.iter().any(|path| path == STANDARD_INPUT) {
            true => Locality::Nowhere("a worker has no standard input"),
            false => Locality::OneMachine,
        }
    }

    fn position(&self, reader: &Reader) -> Position {
        reader.position()
    }

    fn committed(&self, piece: &Piece, position: Position) {
        piece.release(&position);
    }

    fn headway(&self) -> Option<Headway> {
        let progress = &self.input.progress;
        Some(Headway {
            read: progress.read(),
            total: progress.total(),
        })
    }

    fn is_finite(&self) -> bool {
        true
    }

    fn is_bounded(&self, piece: &Piece) -> bool {
        piece.pipe().is_none()
    }
}
