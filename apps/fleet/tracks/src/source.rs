//! A file as UTF-8 text. Readers keep offsets in that text, and lines are counted only for a message.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::outcome::Skipped;
use crate::{Error, FileFormat};

const MOST_FILE_BYTES: u64 = 2 << 30;
const HEAD_BYTES: u64 = 64 << 10;

pub struct Source<'a> {
    path: &'a Path,
    encoding: &'static Encoding,
    /// The start of the text.
    pub head: String,
}

impl<'a> Source<'a> {
    pub fn new(path: &'a Path, encoding: Option<&'static Encoding>) -> Result<Self, Error> {
        let mut source = Self {
            path,
            encoding: encoding.unwrap_or(UTF_8),
            head: String::new(),
        };
        let metadata = fs::metadata(path).map_err(|error| source.error(error))?;
        if !metadata.is_file() {
            return Err(source.error("this is a directory, a pipe or a device, and not a file"));
        } else if metadata.len() > MOST_FILE_BYTES {
            return Err(source.error("the file is larger than 2 GiB; import it in parts"));
        }
        let mut head = Vec::new();
        let read = source.open()?.take(HEAD_BYTES).read_to_end(&mut head);
        read.map_err(|error| source.error(error))?;
        if head.trim_ascii().is_empty() {
            return Err(source.error("the file is empty"));
        }
        source.head = String::from_utf8_lossy(&head).into_owned();
        Ok(source)
    }

    /// The text from its start. Bytes that are not of the encoding become U+FFFD.
    pub fn open(&self) -> Result<impl BufRead + use<>, Error> {
        let file = File::open(self.path).map_err(|error| self.error(error))?;
        let text = DecodeReaderBytesBuilder::new()
            .encoding(Some(self.encoding))
            .bom_override(true)
            .build(file);
        Ok(BufReader::with_capacity(64 << 10, text))
    }

    pub fn format(&self) -> Result<FileFormat, Error> {
        let extension = self
            .path
            .extension()
            .unwrap_or_default()
            .to_ascii_lowercase();
        let has_sentence = || {
            let mut kinds = self.head.split('$').skip(1).map(|rest| rest.get(2..6));
            kinds.any(|kind| matches!(kind, Some("RMC," | "GGA,")))
        };
        Ok(match extension.to_str() {
            Some("gpx") => FileFormat::Gpx,
            Some("nmea" | "nma") => FileFormat::Nmea,
            Some("csv" | "tsv") => FileFormat::Csv,
            _ if self.head.trim_start().starts_with('<') && self.head.contains("gpx") => {
                FileFormat::Gpx
            }
            _ if has_sentence() => FileFormat::Nmea,
            _ if self.head.trim_start().starts_with(['<', '{']) => {
                return Err(self.error("this is not GPX, NMEA or CSV; if it is, give --format"));
            }
            _ => FileFormat::Csv,
        })
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error {
            path: self.path.to_owned(),
            line: None,
            cause: cause.to_string(),
        }
    }

    pub fn error_at(&self, offset: u64, cause: impl Display) -> Error {
        Error {
            line: self.line_at(offset),
            ..self.error(cause)
        }
    }

    /// For a file in which nothing is recognised, the first cause may be that it is not such text.
    pub fn unrecognised(&self, cause: impl Display) -> Error {
        if self.head.contains('\0') {
            self.error(
                "this is not plain text; unpack an archive, save a spreadsheet as CSV, \
                 and for UTF-16 with no byte-order mark give --encoding utf-16le or utf-16be",
            )
        } else if self.head.trim_end_matches('\u{fffd}').contains('\u{fffd}') {
            self.error(format_args!(
                "{cause}. The file is not in {}: give its --encoding",
                self.encoding.name()
            ))
        } else {
            self.error(cause)
        }
    }

    /// Such as "skipped 2 points with no time, the first on line 7".
    pub fn note(&self, skipped: &Skipped, thing: &str, reason: &str) -> Option<String> {
        let count = Some(skipped.count).filter(|&count| count > 0)?;
        let (plural, which) = if count == 1 {
            ("", "")
        } else {
            ("s", " the first")
        };
        let place = self
            .line_at(skipped.first)
            .map(|line| format!(",{which} on line {line}"));
        Some(format!(
            "skipped {count} {thing}{plural} {reason}{}",
            place.unwrap_or_default()
        ))
    }

    /// The line of the first byte from `offset` on that is no line end.
    fn line_at(&self, offset: u64) -> Option<u64> {
        let (mut line, mut previous) = (1, 0);
        for (at, byte) in (0..).zip(self.open().ok()?.bytes()) {
            let byte = byte.ok()?;
            match byte {
                b'\n' if previous == b'\r' => {}
                b'\n' | b'\r' => line += 1,
                _ if at >= offset => break,
                _ => {}
            }
            previous = byte;
        }
        Some(line)
    }
}
