//! The source itself.

use std::collections::HashSet;
use std::fmt::Display;
use std::io;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use rainband_core::{Failure, Next, Records, Source, Text, Tuple};

use crate::history::History;
use crate::piece::{self, PIECE_BYTES, Piece, Position};
use crate::reader::Reader;
use crate::{Line, Parse, Progress};

/// A source of every line of these files, as [`Text`]. The path `-` is standard input.
///
/// A large file is read by several tasks at once; give the source one task to keep the lines in
/// order. Gzipped files are unpacked, whatever their names. A line ends in LF, CRLF or CR, and one
/// of more than 16 MiB is rejected. Text is UTF-8, or UTF-16 with a byte-order mark.
///
/// A run that resumes reads only what has been added to a file, also if that has been renamed. A
/// pipe is read from its start in each run.
pub fn lines(paths: impl IntoIterator<Item: Into<PathBuf>>) -> Lines<impl Parse<Out = Text>> {
    Lines {
        paths: paths.into_iter().map(Into::into).collect(),
        parse: |line: Line<'_>| Ok::<_, &str>(Some(Text::from(line.text()))),
        piece_bytes: PIECE_BYTES,
        progress: Progress::default(),
    }
}

/// See [`lines`].
pub struct Lines<P> {
    paths: Vec<PathBuf>,
    parse: P,
    piece_bytes: u64,
    progress: Progress,
}

impl<P> Lines<P> {
    /// Makes a record of each line, straight from the read buffer. `None` skips the line. An error
    /// or a panic makes it a dead letter, with its file and line number.
    pub fn parse<F, T: Tuple, E: Display>(self, parse: F) -> Lines<F>
    where
        F: Fn(Line<'_>) -> Result<Option<T>, E> + Send + Sync + 'static,
    {
        Lines {
            paths: self.paths,
            parse,
            piece_bytes: self.piece_bytes,
            progress: self.progress,
        }
    }

    /// Sets the size of the pieces in which tasks share a file. The default is 8 MiB.
    #[must_use]
    pub fn piece_bytes(mut self, bytes: NonZeroU64) -> Self {
        self.piece_bytes = bytes.get();
        self
    }

    /// A view of how far the reading has got.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }
}

fn cannot_read(name: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| {
        Failure::stop(format_args!(
            "cannot read {}: {error}",
            piece::display(name)
        ))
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
        if self.paths.is_empty() {
            return Err(Failure::stop("no file was named; `-` reads standard input"));
        }
        let (mut history, mut files, mut pipes) =
            (History::new(stored), Vec::new(), HashSet::new());
        for name in &self.paths {
            let pieces =
                piece::list(name, self.piece_bytes, &self.progress).map_err(cannot_read(name))?;
            // Two readers of one pipe would each get parts of its lines.
            if pieces[0].pipe().is_none() || pipes.insert(pieces[0].identity.path.clone()) {
                files.push((
                    history.recognise(&pieces[0]).map_err(cannot_read(name))?,
                    pieces,
                ));
            }
        }
        self.progress
            .set_total(files.iter().map(|(_, pieces)| pieces[0].file_size()).sum());
        let mut all = Vec::new();
        for (known, mut pieces) in files {
            let identity = known
                .map_or_else(|| history.admit(&pieces[0]), Ok)
                .map_err(cannot_read(pieces[0].name()))?;
            pieces
                .iter_mut()
                .for_each(|piece| piece.identity = identity.clone());
            all.append(&mut pieces);
        }
        Ok(all)
    }

    fn open(&self, piece: &Piece, from: Option<Position>) -> Result<Reader, Failure> {
        Reader::open(piece, from).map_err(cannot_read(piece.name()))
    }

    fn read(&self, reader: &mut Reader, records: &mut Records<P::Out>) -> Result<Next, Failure> {
        reader
            .read(&self.parse, records)
            .map_err(|error| cannot_read(reader.piece.name())(error))
    }

    fn position(&self, reader: &Reader) -> Position {
        reader.position()
    }

    fn committed(&self, piece: &Piece, position: Position) {
        piece.release(&position);
    }

    fn is_finite(&self) -> bool {
        true
    }

    fn is_bounded(&self, piece: &Piece) -> bool {
        piece.pipe().is_none()
    }
}
