//! The source that empties a directory.
//!
//! A file is *claimed* by a rename into a *lane*: a hidden directory, in which it gets the next
//! number. A lane is a partition, and its position is a number, so a name means nothing once its
//! file is claimed, and the state has the same size however many files have passed.

mod claim;
mod directory;
mod inbox;
mod lane;
mod reader;
#[cfg_attr(not(target_os = "linux"), path = "no_watch.rs")]
mod watch;
mod writers;

use std::path::PathBuf;
use std::time::Duration;

use rainband_core::{Failure, Locality, Next, Records, Setup, Source, Text};
use serde_json::Value;

use crate::format::choice_of_formats;
use crate::{Line, Parse, decoder};
use directory::Directory;
use reader::{Position, Reader};

/// A source of every line of each file that is put in this directory, as [`Text`].
///
/// Each file is read once, the oldest first, and **deleted** when its records have reached their
/// sinks; see [`Spool::move_to`] to keep it. A file that has a rejected line, or that cannot be
/// read at all, is moved to `rejected` in the directory instead.
///
/// A file is left alone while its name starts with a dot or ends like `.tmp` or `.part`, until it
/// has been [quiet](Spool::quiet_for), and, on Linux, while it is seen to be open for writing.
///
/// ```no_run
/// use rainband::{Topology, files};
///
/// let t = Topology::new();
/// let rows = files::spool("incoming").move_to("done").parse(|line| {
///     Ok::<_, &str>(Some((line.file().to_string(), line.number(), line.text().into_owned())))
/// });
/// let rows = t.source("rows", rows).collect("all");
/// ```
pub fn spool(directory: impl Into<PathBuf>) -> Spool<impl Parse<Out = Text>> {
    Spool {
        input: Input {
            options: Options {
                directory: directory.into(),
                move_to: None,
                quiet_for: Duration::from_secs(2),
                poll_every: Duration::from_millis(100),
                ends_when_empty: false,
            },
            started: None,
        },
        // The file is deleted, so bytes that are not UTF-8 must not be replaced.
        parse: |line: Line<'_>| str::from_utf8(line.bytes()).map(|text| Some(Text::from(text))),
    }
}

/// See [`spool`].
pub struct Spool<P> {
    input: Input,
    parse: P,
}

struct Input {
    options: Options,
    started: Option<Directory>,
}

#[derive(Clone)]
struct Options {
    directory: PathBuf,
    move_to: Option<PathBuf>,
    quiet_for: Duration,
    poll_every: Duration,
    ends_when_empty: bool,
}

impl<P> Spool<P> {
    choice_of_formats!(Spool);

    /// Moves each finished file to this directory, which is made if need be and has to be on the
    /// same file system. Nothing there is overwritten: if `a.csv` is taken, the file becomes
    /// `NUMBER-a.csv`.
    #[must_use]
    pub fn move_to(mut self, directory: impl Into<PathBuf>) -> Self {
        self.input.options.move_to = Some(directory.into());
        self
    }

    /// Sets how long a file has to stay unchanged before it is read. The default is 2 s. Zero
    /// suits writers that give a file its name only when it is whole.
    #[must_use]
    pub fn quiet_for(mut self, time: Duration) -> Self {
        self.input.options.quiet_for = time;
        self
    }

    /// Sets how often a directory without work is looked at. The default is 100 ms.
    #[must_use]
    pub fn poll_every(mut self, period: Duration) -> Self {
        self.input.options.poll_every = period;
        self
    }

    /// Ends when no file is left. Those that are still being written are waited for, unless their
    /// names say so.
    #[must_use]
    pub fn until_empty(mut self) -> Self {
        self.input.options.ends_when_empty = true;
        self
    }

    fn directory(&self) -> &Directory {
        self.input
            .started
            .as_ref()
            .expect("the source has been started")
    }

    fn cannot_use(&self, error: std::io::Error) -> String {
        format!(
            "cannot use the spool {}: {error}",
            self.input.options.directory.display()
        )
    }
}

impl<P: Parse> Source for Spool<P> {
    type Out = P::Out;
    type Partition = usize;
    type Position = Position;
    type Reader = Reader;

    fn start(&mut self, setup: &Setup) -> Result<(), Failure> {
        let owner = format!("{:016x} {}", setup.state().unwrap_or(0), setup.name());
        let directory = Directory::open(self.input.options.clone(), &owner, setup.parallelism());
        self.input.started =
            Some(directory.map_err(|error| Failure::stop(self.cannot_use(error)))?);
        Ok(())
    }

    fn partitions(&self) -> Result<Vec<usize>, Failure> {
        Ok(self.directory().lanes.keys().copied().collect())
    }

    fn open(&self, &lane: &usize, from: Option<Position>) -> Result<Reader, Failure> {
        Ok(Reader::new(lane, from.unwrap_or_default()))
    }

    fn read(&self, reader: &mut Reader, records: &mut Records<P::Out>) -> Result<Next, Failure> {
        (reader.read(self.directory(), &self.parse, records))
            .map_err(|error| Failure::retry(self.cannot_use(error)))
    }

    fn reread(&self, items: &[Value], records: &mut Records<P::Out>) -> Result<(), Failure> {
        decoder::reread(&self.parse, items, records)
    }

    fn position(&self, reader: &Reader) -> Position {
        reader.position()
    }

    fn committed(&self, lane: &usize, position: Position) {
        let directory = self.directory();
        directory.lanes[lane].commit(position.file, directory);
    }

    fn replays_exactly(&self) -> bool {
        false
    }

    fn locality(&self) -> Locality {
        Locality::OneMachine
    }
}
