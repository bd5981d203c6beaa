//! Turns the lines of one file, or of one piece of it, into records and dead letters.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::sync::OnceLock;

use rainband_core::{Failure, Records};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::format::Notes;
use crate::format::csv::Header;
use crate::piece::Piece;
use crate::splitter::{Cut, LONGEST_LINE, Place, Splitter};
use crate::{Line, Parse};

/// Where lines are from.
pub(crate) struct Origin {
    name: String,
    /// If other pieces may come before it.
    piece: Option<Piece>,
    lines_before: OnceLock<u64>,
}

impl Origin {
    pub(crate) fn new(name: String, piece: Option<Piece>) -> Self {
        Self {
            name,
            piece,
            lines_before: OnceLock::new(),
        }
    }

    #[inline]
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    #[inline]
    pub(crate) fn lines_before(&self) -> io::Result<u64> {
        match (&self.piece, self.lines_before.get()) {
            (None, _) => Ok(0),
            (_, Some(&lines)) => Ok(lines),
            (Some(piece), None) => {
                (piece.lines_before()).map(|lines| *self.lines_before.get_or_init(|| lines))
            }
        }
    }

    #[cold]
    fn reject<T: Serialize>(
        &self,
        (bytes, number): (&[u8], u64),
        cause: impl Display,
        notes: &Notes,
        records: &mut Records<T>,
    ) -> io::Result<()> {
        let (file, line) = (self.name(), self.lines_before()? + number);
        let bad = BadLine {
            file: file.into(),
            line,
            text: Line::new(bytes).text().into(),
            header: notes.header.as_ref().map(Header::text),
        };
        records.reject(&bad, format_args!("{file}:{line}: {cause}"));
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct BadLine {
    file: String,
    line: u64,
    text: String,
    /// Of CSV, without which the row could not be read again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    header: Option<String>,
}

/// For `Source::reread`. The texts are the lines of one file, and anything else is a dead letter's
/// line or a record.
pub(crate) fn reread<P: Parse>(
    parse: &P,
    items: &[Value],
    records: &mut Records<P::Out>,
) -> Result<(), Failure> {
    let read =
        |text: &str, number, origin: &Origin, notes: &mut Notes, records: &mut Records<_>| {
            let (bytes, origin) = (text.as_bytes(), Some(origin));
            match parse.parse(
                Line {
                    bytes,
                    number,
                    origin,
                },
                notes,
            ) {
                Ok(record) => record.into_iter().for_each(|record| records.push(record)),
                Err(stop @ Failure::Stop(_)) => return Err(stop),
                Err(cause) => records.reject(&text, cause),
            }
            Ok(())
        };
    let fresh = || Notes {
        is_at_start: false,
        header: None,
        table: None,
    };
    let (unnamed, mut notes) = (Origin::new(String::new(), None), fresh());
    for (number, item) in (1..).zip(items) {
        match (item, BadLine::deserialize(item)) {
            (Value::String(text), _) => read(text, number, &unnamed, &mut notes, records)?,
            (_, Ok(bad)) => {
                let (origin, mut notes) = (Origin::new(bad.file, None), fresh());
                if let Some(header) = &bad.header {
                    read(
                        header,
                        bad.line.saturating_sub(1),
                        &origin,
                        &mut notes,
                        records,
                    )?;
                }
                read(&bad.text, bad.line, &origin, &mut notes, records)?;
            }
            _ => records.push_json(item),
        }
    }
    Ok(())
}

/// All that is needed to go on in a file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Bookmark {
    pub place: Place,
    pub header: Option<Header>,
}

pub(crate) struct Decoder {
    pub splitter: Splitter,
    origin: Origin,
    notes: Notes,
    pub has_rejected: bool,
}

/// Whether the error lies in what a file holds, so that trying again would not help.
pub(crate) fn is_bad_content(error: &io::Error) -> bool {
    use ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    error.raw_os_error().is_none()
        && matches!(error.kind(), InvalidData | InvalidInput | UnexpectedEof)
}

fn bad_content(cause: impl Display) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause.to_string())
}

impl Decoder {
    pub(crate) fn new(splitter: Splitter, origin: Origin, header: Option<Header>) -> Self {
        Self {
            notes: Notes {
                is_at_start: splitter.place.is_start_of_file(),
                header,
                table: None,
            },
            splitter,
            origin,
            has_rejected: false,
        }
    }

    pub(crate) fn bookmark(&self) -> Bookmark {
        Bookmark {
            place: self.splitter.place,
            header: self.notes.header.clone(),
        }
    }

    /// Reads until `records` is full or the buffer has been refilled once, which bounds its bytes.
    /// Returns whether the input has ended.
    pub(crate) fn read<P: Parse>(
        &mut self,
        parse: &P,
        records: &mut Records<P::Out>,
    ) -> io::Result<bool> {
        let Self {
            splitter,
            origin,
            notes,
            has_rejected,
        } = self;
        let (origin, mut refilled) = (&*origin, false);
        while !records.is_full() {
            let line = |bytes, number| Line {
                bytes,
                number,
                origin: Some(origin),
            };
            let line = match splitter.cut(parse.delimiters(notes)) {
                Cut::Line(bytes, number) => line(bytes, number),
                Cut::Grown(bytes, number, seen) => {
                    match still_to_read(line(bytes, number), seen, parse, notes, records) {
                        Some(line) => line,
                        None => continue,
                    }
                }
                Cut::TooLong(start, number) => {
                    let cause = format!("the line is longer than {} MiB", LONGEST_LINE >> 20);
                    *has_rejected = true;
                    origin.reject((start, number), cause, notes, records)?;
                    continue;
                }
                Cut::Hungry if std::mem::replace(&mut refilled, true) => break,
                Cut::Hungry => {
                    splitter.fill()?;
                    continue;
                }
                Cut::End => return parse.finish(notes).map(|()| true).map_err(bad_content),
            };
            match parse.parse(line, notes) {
                Ok(record) => record.into_iter().for_each(|record| records.push(record)),
                Err(Failure::Stop(cause)) => {
                    return Err(bad_content(format_args!("line {}: {cause}", line.number)));
                }
                Err(cause) => {
                    *has_rejected = true;
                    origin.reject((line.bytes, line.number), cause, notes, records)?;
                }
            }
        }
        Ok(false)
    }

    /// Gets to where `read` would end, without giving anything out.
    pub(crate) fn skip_all(&mut self, parse: &impl Parse) -> io::Result<()> {
        loop {
            match self.splitter.cut(parse.delimiters(&self.notes)) {
                Cut::Line(bytes, number) | Cut::Grown(bytes, number, _) => {
                    let origin = Some(&self.origin);
                    match parse.parse(
                        Line {
                            bytes,
                            number,
                            origin,
                        },
                        &mut self.notes,
                    ) {
                        Err(Failure::Stop(cause)) => return Err(bad_content(cause)),
                        parsed => self.has_rejected |= parsed.is_err(),
                    }
                }
                Cut::TooLong(..) => self.has_rejected = true,
                Cut::Hungry => self.splitter.fill()?,
                Cut::End => return Ok(()),
            }
        }
    }
}

/// For a line that an earlier run met when only `seen` bytes of it were written. If that run made
/// a record that the whole line would not, the rest is a line of its own, so that nothing is lost.
#[cold]
fn still_to_read<'a, P: Parse>(
    line: Line<'a>,
    seen: usize,
    parse: &P,
    notes: &mut Notes,
    records: &mut Records<P::Out>,
) -> Option<Line<'a>> {
    let json = |record: &P::Out| serde_json::to_value(record).ok();
    let (start, rest) = line.bytes.split_at(seen);
    let part = |bytes| Line { bytes, ..line };
    match (parse.parse(part(start), notes), parse.parse(line, notes)) {
        _ if rest.is_empty() => None,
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
        (Ok(Some(_)), _) => Some(part(rest)),
    }
}
