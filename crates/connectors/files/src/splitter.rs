//! Cuts bytes into lines, which end in LF, CRLF or CR, in a buffer of bounded size.

use std::io::{self, ErrorKind, Read};

use serde::{Deserialize, Serialize};

use crate::input::Input;

pub(crate) const LONGEST_LINE: usize = 16 << 20;
const BUFFER_BYTES: usize = 128 << 10;
/// How much of a line that is too long is kept, to show what it was.
const EXCERPT_BYTES: usize = 200;
/// Files that were joined with `cat` have one at the start of a line further in.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A place between two lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// In the bytes as decoded, from the start of the file.
    pub(crate) offset: u64,
    /// Lines since the start of the piece.
    pub(crate) lines: u64,
    /// The line before ended in CR, so an LF here belongs to it.
    pub(crate) after_cr: bool,
}

pub(crate) enum Cut<'a> {
    Line(&'a [u8]),
    /// The start of a line that is longer than `LONGEST_LINE`.
    TooLong(&'a [u8]),
    /// The buffer has no whole line. Call `fill`.
    Hungry,
    End,
}

pub(crate) struct Splitter {
    input: Input,
    buffer: Vec<u8>,
    /// `buffer[start..filled]` is unread, and has no line end before `scanned`.
    start: usize,
    scanned: usize,
    filled: usize,
    /// Bytes of the line in hand that were thrown away, as it is too long.
    dropped: u64,
    exhausted: bool,
    /// A line that starts here or later belongs to the next piece.
    end: u64,
    pub position: Position,
}

impl Splitter {
    /// `input` is at `position`, and has about `size` bytes left.
    pub(crate) fn new(input: Input, position: Position, end: u64, size: u64) -> Self {
        Self {
            input,
            buffer: vec![0; size.saturating_add(1).clamp(512, BUFFER_BYTES as u64) as usize],
            start: 0,
            scanned: 0,
            filled: 0,
            dropped: 0,
            exhausted: false,
            end,
            position,
        }
    }

    #[inline(always)]
    pub(crate) fn cut(&mut self) -> Cut<'_> {
        if self.position.after_cr && self.start < self.filled {
            self.position.after_cr = false;
            if self.buffer[self.start] == b'\n' {
                (self.start, self.scanned) = (self.start + 1, self.start + 1);
                self.position.offset += 1;
            }
        }
        if self.position.offset >= self.end {
            return Cut::End;
        }
        let unscanned = &self.buffer[self.scanned..self.filled];
        let (stop, next) = match memchr::memchr2(b'\n', b'\r', unscanned) {
            Some(at) => (self.scanned + at, self.scanned + at + 1),
            None if !self.exhausted => {
                self.scanned = self.filled;
                return Cut::Hungry;
            }
            None if matches!(&self.buffer[self.start..self.filled], [] | BYTE_ORDER_MARK) => {
                return Cut::End;
            }
            None => (self.filled, self.filled),
        };
        let (line, dropped) = (
            &self.buffer[self.start..stop],
            std::mem::take(&mut self.dropped),
        );
        self.position = Position {
            offset: self.position.offset + dropped + (next - self.start) as u64,
            lines: self.position.lines + 1,
            after_cr: self.buffer[next - 1] == b'\r',
        };
        (self.start, self.scanned) = (next, next);
        if dropped > 0 || line.len() > LONGEST_LINE {
            return Cut::TooLong(&line[..EXCERPT_BYTES]);
        }
        Cut::Line(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line))
    }

    /// Reads once. It is called when `cut` is hungry, so the buffer holds part of one line.
    pub(crate) fn fill(&mut self) -> io::Result<()> {
        self.buffer.copy_within(self.start..self.filled, 0);
        let mut kept = self.filled - self.start;
        if kept > LONGEST_LINE || self.dropped > 0 {
            self.dropped += (kept - EXCERPT_BYTES) as u64;
            kept = EXCERPT_BYTES;
        } else if 2 * kept > self.buffer.len() {
            self.buffer
                .resize((2 * self.buffer.len()).min(LONGEST_LINE + BUFFER_BYTES), 0);
        }
        (self.start, self.scanned, self.filled) = (0, kept, kept);
        let room = self.buffer.len().min(kept + BUFFER_BYTES);
        match self.input.read(&mut self.buffer[kept..room]) {
            Ok(read) => (self.filled, self.exhausted) = (kept + read, read == 0),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Moves from the last byte of the piece before to the first line of this one, if it has any.
    pub(crate) fn skip_to_first_line(&mut self) -> io::Result<()> {
        while let Cut::Hungry = self.cut() {
            if self.position.offset + self.dropped + (self.filled - self.start) as u64 >= self.end {
                // One line covers the whole piece. Following it would read it once for each piece.
                self.position.offset = self.end;
                break;
            }
            self.fill()?;
        }
        self.position.lines = 0;
        Ok(())
    }

    /// Passes over the next line. Returns whether there was one.
    pub(crate) fn skip_line(&mut self) -> io::Result<bool> {
        loop {
            match self.cut() {
                Cut::Hungry => self.fill()?,
                Cut::End => return Ok(false),
                Cut::Line(_) | Cut::TooLong(_) => return Ok(true),
            }
        }
    }
}
