//! The source that follows logs.
//!
//! A partition is a log's path. The files that have had that path are its *generations*, which its
//! position knows by inode and by content, wherever a rotation has put them.

mod followed;
mod found;
mod generation;
mod logs;
mod reader;
mod scan;
mod tail;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rainband_core::{Failure, Lag, Locality, Next, Records, Source, Text};
use serde_json::Value;

use crate::Parse;
use crate::decoder::{self, is_bad_content};
use crate::format::{self, choice_of_formats};
use crate::listing::cannot_read;
use generation::Position;
use logs::Logs;
use reader::Reader;

/// How many looks at the known files there are for each look at their directories.
const POLLS_PER_LISTING: u32 = 10;

/// A source that follows these logs for ever, and gives each line as [`Text`]. A path may be a
/// pattern, and logs that match it later are followed too.
///
/// Each log is read in order from its start, through any rotation: by renaming, copying,
/// truncating or deleting, with or without gzip, and also while the topology is not running.
/// Rotated files are found beside the log, and a pattern that matches them does not read them
/// again. A last line waits for its ending, until its file has been rotated away.
///
/// ```no_run
/// use rainband::{Topology, files};
///
/// let t = Topology::new();
/// t.source("logs", files::follow(["/var/log/nginx/*.log"])).print("print");
/// ```
pub fn follow(paths: impl IntoIterator<Item: Into<PathBuf>>) -> Follow<impl Parse<Out = Text>> {
    Follow {
        input: Logs::new(paths.into_iter().map(Into::into).collect()),
        parse: format::text(),
    }
}

/// See [`follow`].
pub struct Follow<P> {
    input: Logs,
    parse: P,
}

impl<P> Follow<P> {
    choice_of_formats!(Follow);

    /// Sets how often a log that has nothing new is looked at. The default is 100 ms. New logs are
    /// looked for a tenth as often.
    #[must_use]
    pub fn poll_every(mut self, period: Duration) -> Self {
        self.input.poll_every = period;
        self
    }

    /// Sets how long a rotated file has to be quiet before its last line counts without an ending.
    /// The log's later lines wait for that. A log that has had no file for this long is forgotten,
    /// unless it is named without a pattern. The default is 5 s.
    #[must_use]
    pub fn quiet_for(mut self, time: Duration) -> Self {
        self.input.quiet_for = time;
        self
    }
}

/// A log may be unreadable for a moment, as between its creation and the change of its owner.
fn failure(log: &Path, error: io::Error) -> Failure {
    match is_bad_content(&error) {
        true => cannot_read(log)(error),
        false => Failure::retry(cannot_read(log)(error)),
    }
}

impl<P: Parse> Source for Follow<P> {
    type Out = P::Out;
    type Partition = PathBuf;
    type Position = Position;
    type Reader = Reader;

    fn partitions(&self) -> Result<Vec<PathBuf>, Failure> {
        self.input.list()
    }

    fn resume(&self, stored: Vec<(PathBuf, Position)>) -> Result<Vec<PathBuf>, Failure> {
        self.input.resume(stored)
    }

    fn relist_every(&self) -> Option<Duration> {
        self.input
            .has_patterns()
            .then(|| self.input.poll_every.saturating_mul(POLLS_PER_LISTING))
    }

    fn open(&self, log: &PathBuf, from: Option<Position>) -> Result<Reader, Failure> {
        Ok(Reader::new(
            log.clone(),
            from.unwrap_or_else(|| self.input.start_of(log)),
        ))
    }

    fn read(&self, reader: &mut Reader, records: &mut Records<P::Out>) -> Result<Next, Failure> {
        (reader.read(&self.input, &self.parse, records))
            .map_err(|error| failure(&reader.log, error))
    }

    fn reread(&self, items: &[Value], records: &mut Records<P::Out>) -> Result<(), Failure> {
        decoder::reread(&self.parse, items, records)
    }

    fn position(&self, reader: &Reader) -> Position {
        reader.position()
    }

    fn lag(&self, reader: &Reader) -> Option<Lag> {
        Some(Lag::Bytes(reader.lag()))
    }

    fn replays_exactly(&self) -> bool {
        false
    }

    fn locality(&self) -> Locality {
        Locality::OneMachine
    }
}
