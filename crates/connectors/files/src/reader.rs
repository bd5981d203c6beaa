//! Turns the lines of one piece into records and dead letters.

use std::io::{self, ErrorKind};
use std::time::Duration;

use rainband_core::{Failure, Next, Records};
use serde::Serialize;

use crate::piece::{self, Piece, Position};
use crate::splitter::{Cut, LONGEST_LINE, Splitter};
use crate::{Line, Parse};

/// A transaction takes about this much from a pipe at most, since all of it is held in memory.
const PIPE_BYTES_PER_TRANSACTION: u64 = 8 << 20;

/// An open [`Piece`].
pub struct Reader {
    pub(crate) piece: Piece,
    splitter: Splitter,
    lines_before: Option<u64>,
    /// The latest transaction, and the offset at which it began.
    began: (u64, u64),
}

#[derive(Serialize)]
struct BadLine<'a> {
    file: &'a str,
    line: u64,
    text: String,
}

impl Reader {
    pub(crate) fn open(piece: &Piece, from: Option<Position>) -> io::Result<Self> {
        Ok(Self {
            piece: piece.clone(),
            splitter: piece.open(from)?,
            lines_before: None,
            began: (0, 0),
        })
    }

    pub(crate) fn position(&self) -> Position {
        self.piece.position(&self.splitter)
    }

    pub(crate) fn read<P: Parse>(
        &mut self,
        parse: &P,
        records: &mut Records<P::Out>,
    ) -> io::Result<Next> {
        let (Some(pipe), offset) = (self.piece.pipe(), self.splitter.place.offset) else {
            return self.read_lines(parse, records);
        };
        pipe.wake_on_input(records.waker());
        match records.transaction() {
            None => pipe.release(offset),
            Some(transaction) if transaction.id != self.began.0 => {
                self.began = (transaction.id, offset)
            }
            Some(_) if offset - self.began.1 >= PIPE_BYTES_PER_TRANSACTION => {
                records.end_transaction()
            }
            Some(_) => {}
        }
        match self.read_lines(parse, records) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Next::After(Duration::MAX)),
            read => read,
        }
    }

    /// Reads until `records` is full or the buffer has been refilled once, which bounds its bytes.
    fn read_lines<P: Parse>(
        &mut self,
        parse: &P,
        records: &mut Records<P::Out>,
    ) -> io::Result<Next> {
        let mut refilled = false;
        while !records.is_full() {
            let line = match self.splitter.cut() {
                Cut::Line(line) => line,
                Cut::Grown(line, seen) => match still_to_read(line, seen, parse, records) {
                    Some(line) => line,
                    None => continue,
                },
                Cut::TooLong(start) => {
                    let cause = format!("the line is longer than {} MiB", LONGEST_LINE >> 20);
                    let text = Line(start).text().into();
                    self.reject(text, &Failure::reject(cause), records)?;
                    continue;
                }
                Cut::Hungry if std::mem::replace(&mut refilled, true) => break,
                Cut::Hungry => {
                    self.splitter.fill()?;
                    continue;
                }
                Cut::End => {
                    self.piece
                        .note_line_count(self.splitter.place.line_number());
                    return Ok(Next::Done);
                }
            };
            match parse.parse(Line(line)) {
                Ok(record) => record.into_iter().for_each(|record| records.push(record)),
                Err(cause) => {
                    let text = Line(line).text().into();
                    self.reject(text, &cause, records)?;
                }
            }
        }
        Ok(Next::More)
    }

    #[cold]
    fn reject<T: Serialize>(
        &mut self,
        text: String,
        cause: &Failure,
        records: &mut Records<T>,
    ) -> io::Result<()> {
        let before = match self.lines_before {
            Some(lines) => lines,
            None => *self.lines_before.insert(self.piece.lines_before()?),
        };
        let (file, line) = (
            &piece::display(self.piece.name()),
            before + self.splitter.place.line_number(),
        );
        records.reject(
            &BadLine { file, line, text },
            format_args!("{file}:{line}: {cause}"),
        );
        Ok(())
    }
}

/// For a line that an earlier run met when only `seen` bytes of it were written. If that run made
/// a record that the whole line would not, the rest is a line of its own, so that nothing is lost.
#[cold]
fn still_to_read<'a, P: Parse>(
    line: &'a [u8],
    seen: usize,
    parse: &P,
    records: &mut Records<P::Out>,
) -> Option<&'a [u8]> {
    let json = |record: &P::Out| serde_json::to_value(record).ok();
    match (parse.parse(Line(&line[..seen])), parse.parse(Line(line))) {
        _ if seen == line.len() => None,
        (Err(_), Err(_)) => None,
        (Err(_), Ok(_)) => {
            records.withdraw_rejection();
            Some(line)
        }
        (Ok(None), _) => Some(line),
        (Ok(Some(then)), Ok(Some(now)))
            if json(&then).is_some_and(|then| Some(then) == json(&now)) =>
        {
            None
        }
        (Ok(Some(_)), _) => Some(&line[seen..]),
    }
}
