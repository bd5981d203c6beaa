//! The source itself.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;
use rainband_core::{Failure, Next, Records, Source, Text, Tuple, catch_panics};
use serde::Serialize;

use crate::Progress;
use crate::piece::{self, Extent, PIECE_BYTES, Piece};
use crate::splitter::{Cut, LONGEST_LINE, Position, Splitter};

/// A source of every line of these files, as [`Text`]. The path `-` is standard input.
///
/// A large file is read by several tasks at once; give the source one task to keep the lines in
/// order. Gzipped files are unpacked, whatever their names. A line ends in LF, CRLF or CR, and one
/// of more than 16 MiB is rejected. Text is UTF-8, or UTF-16 with a byte-order mark.
pub fn lines(paths: impl IntoIterator<Item: Into<PathBuf>>) -> Lines<impl Parse<Out = Text>> {
    Lines {
        paths: paths.into_iter().map(Into::into).collect(),
        parse: |line: Line<'_>| Ok::<_, &str>(Some(Text::from(line.text()))),
        piece_bytes: PIECE_BYTES,
        progress: Progress::default(),
        line_counts: Mutex::default(),
    }
}

/// See [`lines`].
pub struct Lines<P> {
    paths: Vec<PathBuf>,
    parse: P,
    piece_bytes: u64,
    progress: Progress,
    /// Of the pieces that have been read to their end. A dead letter's line number needs them.
    line_counts: Mutex<HashMap<Piece, u64>>,
}

/// One line, without its ending.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a>(&'a [u8]);

impl<'a> Line<'a> {
    /// Its bytes, which need not be UTF-8.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// Its text, with U+FFFD for bytes that are not UTF-8.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        encoding_rs::UTF_8.decode_without_bom_handling(self.0).0
    }
}

/// A function from a [`Line`] to `Result<Option<Out>, impl Display>`.
pub trait Parse: Send + Sync + 'static {
    /// What a line becomes.
    type Out: Tuple;

    #[doc(hidden)]
    fn parse(&self, line: Line<'_>) -> Result<Option<Self::Out>, Failure>;
}

impl<F, T: Tuple, E: Display> Parse for F
where
    F: Fn(Line<'_>) -> Result<Option<T>, E> + Send + Sync + 'static,
{
    type Out = T;

    #[inline(always)]
    fn parse(&self, line: Line<'_>) -> Result<Option<T>, Failure> {
        catch_panics(|| self(line).map_err(Failure::reject))
    }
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
            line_counts: self.line_counts,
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

    /// Counts the pieces before this one that no task has finished yet.
    fn lines_before(&self, piece: &Piece) -> io::Result<u64> {
        let count = |earlier: Piece| {
            if let Some(&lines) = self.line_counts.lock().get(&earlier) {
                return Ok(lines);
            }
            let mut splitter = earlier.open(None, &Progress::default(), &Arc::default())?;
            while splitter.skip_line()? {}
            self.line_counts
                .lock()
                .insert(earlier, splitter.position.lines);
            Ok(splitter.position.lines)
        };
        piece.predecessors().map(count).sum()
    }
}

/// An open [`Piece`].
pub struct Reader {
    piece: Piece,
    splitter: Splitter,
    lines_before: Option<u64>,
    waker: Arc<OnceLock<Waker>>,
}

#[derive(Serialize)]
struct BadLine<'a> {
    file: &'a str,
    line: u64,
    text: String,
}

fn cannot_read(path: &Path, error: &io::Error) -> Failure {
    Failure::stop(format_args!(
        "cannot read {}: {error}",
        piece::display(path)
    ))
}

impl<P: Parse> Lines<P> {
    /// Reads until `records` is full or the buffer has been refilled once, which bounds its bytes.
    fn read_lines(&self, reader: &mut Reader, records: &mut Records<P::Out>) -> io::Result<Next> {
        let mut refilled = false;
        while !records.is_full() {
            let (line, cause) = match reader.splitter.cut() {
                Cut::Line(line) => match self.parse.parse(Line(line)) {
                    Ok(record) => {
                        record.into_iter().for_each(|record| records.push(record));
                        continue;
                    }
                    Err(cause) => (line, cause.to_string()),
                },
                Cut::TooLong(start) => (
                    start,
                    format!("the line is longer than {} MiB", LONGEST_LINE >> 20),
                ),
                Cut::Hungry if std::mem::replace(&mut refilled, true) => break,
                Cut::Hungry => {
                    reader.splitter.fill()?;
                    continue;
                }
                Cut::End => {
                    if let Extent::Bytes { .. } = reader.piece.extent {
                        self.line_counts
                            .lock()
                            .insert(reader.piece.clone(), reader.splitter.position.lines);
                    }
                    return Ok(Next::Done);
                }
            };
            let text = Line(line).text().into_owned();
            let before = match reader.lines_before {
                Some(lines) => lines,
                None => *reader
                    .lines_before
                    .insert(self.lines_before(&reader.piece)?),
            };
            let (file, line) = (
                &piece::display(&reader.piece.path),
                before + reader.splitter.position.lines,
            );
            records.reject(
                &BadLine { file, line, text },
                format_args!("{file}:{line}: {cause}"),
            );
        }
        Ok(Next::More)
    }
}

impl<P: Parse> Source for Lines<P> {
    type Out = P::Out;
    type Partition = Piece;
    type Position = Position;
    type Reader = Reader;

    fn partitions(&self) -> Result<Vec<Piece>, Failure> {
        if self.paths.is_empty() {
            return Err(Failure::stop("no file was named; `-` reads standard input"));
        }
        let (mut all, mut total) = (Vec::new(), Some(0));
        for path in &self.paths {
            let (pieces, size) =
                piece::list(path, self.piece_bytes).map_err(|e| cannot_read(path, &e))?;
            // Two readers of one pipe would each get parts of its lines.
            if size.is_some() || !all.contains(&pieces[0]) {
                all.extend(pieces);
            }
            total = total.zip(size).map(|(total, size)| total + size);
        }
        self.progress.set_total(total);
        Ok(all)
    }

    fn open(&self, piece: &Piece, from: Option<Position>) -> Result<Reader, Failure> {
        let waker = Arc::default();
        let splitter = piece.open(from, &self.progress, &waker);
        Ok(Reader {
            piece: piece.clone(),
            splitter: splitter.map_err(|error| cannot_read(&piece.path, &error))?,
            lines_before: None,
            waker,
        })
    }

    fn read(&self, reader: &mut Reader, records: &mut Records<P::Out>) -> Result<Next, Failure> {
        reader.waker.get_or_init(|| records.waker().clone());
        match self.read_lines(reader, records) {
            Err(error)
                if error.kind() == ErrorKind::WouldBlock && reader.piece.extent == Extent::Pipe =>
            {
                Ok(Next::After(Duration::MAX))
            }
            read => read.map_err(|error| cannot_read(&reader.piece.path, &error)),
        }
    }

    fn position(&self, reader: &Reader) -> Position {
        reader.splitter.position
    }

    fn is_finite(&self) -> bool {
        true
    }
}
