//! The live streams. One thread follows the databases for all of them, and does the reading and
//! the writing of JSON once for each company.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::body::Bytes;
use serde::Serialize;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::database::is_away;
use crate::home::Home;
use crate::master::Id;
use crate::office::{Credential, Office};
use crate::records::Reports;
use crate::refusal::Code;

const POLL_EVERY: Duration = Duration::from_millis(40);
/// A company's streams stay open while its database is away, and are tried again after so long.
const WHILE_AWAY: Duration = Duration::from_secs(1);
/// A stream outlives its session or key by so long at most.
const CHECK_EVERY: Duration = Duration::from_secs(1);
/// So that proxies and clients can tell a quiet stream from a dead one.
const SPEAK_EVERY: Duration = Duration::from_secs(15);
/// A client that is more parts behind is cut off, and gets all positions anew when it is back.
const MOST_UNSENT: usize = 256;
const MOST_UNSENT_FOR_EVENTS: usize = 2;
/// For each company.
const MOST_EVENTS_A_ROUND: usize = 1000;
const MOST_STREAMS_A_COMPANY: usize = 500;

/// When the positions were read: the database's version, and the last transaction among them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Read {
    version: i64,
    transaction: i64,
}

/// Of a change, and of an acknowledgement.
type Serials = (i64, i64);

struct Stream {
    company: Id,
    positions: Option<Read>,
    serials: Serials,
    credential: Credential,
    out: Sender<Bytes>,
    checked: Instant,
    spoke: Instant,
}

/// Takes new streams. `None` ends the thread.
pub struct Feed(mpsc::Sender<Option<Stream>>);

/// Feeds the streams until it is dropped.
pub struct Feeder(Feed, Option<JoinHandle<()>>);

impl Drop for Feeder {
    fn drop(&mut self) {
        _ = self.0.0.send(None);
        _ = self.1.take().map(JoinHandle::join);
    }
}

pub fn start(home: &Home) -> Result<(Feeder, Feed)> {
    let (reports, office) = (Reports::open(home)?, Office::open(home)?);
    let (sender, joining) = mpsc::channel();
    let follower = Follower {
        reports,
        office,
        streams: Vec::new(),
        resting: HashMap::new(),
    };
    let thread = std::thread::Builder::new()
        .name("feed".into())
        .spawn(move || follower.run(&joining))?;
    Ok((Feeder(Feed(sender.clone()), Some(thread)), Feed(sender)))
}

impl Feed {
    /// Starts with all positions, and goes on after these serials.
    pub fn join(
        &self,
        company: Id,
        credential: Credential,
        serials: Serials,
    ) -> Result<Receiver<Bytes>> {
        let ((out, events), now) = (channel(MOST_UNSENT), Instant::now());

        let joined = self.0.send(Some(Stream {
            company,
            positions: None,
            serials,
            credential,
            out,
            checked: now,
            spoke: now,
        }));
        joined
            .map(|()| events)
            .map_err(|_| Code::Busy.because("the service is stopping"))
    }
}

struct Follower {
    reports: Reports,
    office: Office,
    streams: Vec<Stream>,
    /// Since when each company waits for its database.
    resting: HashMap<Id, Instant>,
}

impl Follower {
    fn run(mut self, joining: &mpsc::Receiver<Option<Stream>>) {
        let mut next_round = Instant::now();
        loop {
            let arrival = match self.streams.is_empty() {
                true => joining.recv().map_err(RecvTimeoutError::from),
                false => joining.recv_timeout(next_round.saturating_duration_since(Instant::now())),
            };
            match arrival {
                Ok(Some(stream)) => self.take(stream),
                Ok(None) | Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {}
            }
            let started = Instant::now();
            if started >= next_round {
                self.round();
                // It leaves at least half of a core to others.
                next_round = started + POLL_EVERY.max(2 * started.elapsed());
            }
        }
    }

    fn take(&mut self, stream: Stream) {
        let neighbours = self
            .streams
            .iter()
            .filter(|it| it.company == stream.company);
        match neighbours.count() < MOST_STREAMS_A_COMPANY {
            true => self.streams.push(stream),
            false => {
                _ = stream
                    .out
                    .try_send(": this company has too many streams\nretry: 30000\n\n".into())
            }
        }
    }

    fn round(&mut self) {
        let mut round = Round {
            reports: &self.reports,
            positions: HashMap::new(),
            events: HashMap::new(),
            spent: HashMap::new(),
        };
        self.resting.retain(|_, since| since.elapsed() < WHILE_AWAY);
        // The oldest come first, and so before those that are catching up.
        self.streams.retain_mut(|stream| {
            if self.resting.contains_key(&stream.company) {
                return stream.send(Vec::new());
            }
            match stream.feed(&mut round, &self.office) {
                Ok(goes_on) => goes_on,
                Err(error) if is_away(&error) => {
                    log::debug!("a live stream has to wait: {error:#}");
                    self.resting.insert(stream.company, Instant::now());
                    stream.send(Vec::new())
                }
                Err(error) => {
                    log::warn!("a live stream has failed: {error:#}");
                    false
                }
            }
        });
    }
}

impl Stream {
    /// Returns whether it goes on. If it fails, the stream is where it was.
    fn feed(&mut self, round: &mut Round<'_>, office: &Office) -> Result<bool> {
        if self.checked.elapsed() >= CHECK_EVERY {
            if office.identify(&self.credential)?.is_none() {
                return Ok(false);
            }
            self.checked = Instant::now();
        }
        let (mut positions, mut serials) = (self.positions, self.serials);
        let mut parts = Vec::new();
        if self.positions.is_none() {
            parts.push(format!("id: {}\n\n", self.serials.0).into());
        }
        // These are in a log, where they can wait for a slow client.
        let events = match self.out.capacity() + MOST_UNSENT_FOR_EVENTS >= MOST_UNSENT {
            true => round.events(self.company, &mut serials)?,
            false => Bytes::new(),
        };
        // Read last and sent first, so that a commit between the reads cannot put a violation
        // ahead of its position.
        parts.extend([round.positions(self.company, &mut positions)?, events]);
        (self.positions, self.serials) = (positions, serials);
        Ok(self.send(parts))
    }

    /// Returns whether the client has taken them.
    fn send(&mut self, mut parts: Vec<Bytes>) -> bool {
        parts.retain(|it| !it.is_empty());
        if parts.is_empty() && self.spoke.elapsed() >= SPEAK_EVERY {
            parts.push("event: ping\ndata: null\n\n".into());
        }
        if !parts.is_empty() {
            self.spoke = Instant::now();
        }
        parts.into_iter().all(|it| self.out.try_send(it).is_ok()) && !self.out.is_closed()
    }
}

/// What has been read for some streams, and will do for others that have got as far.
struct Round<'a> {
    reports: &'a Reports,
    positions: HashMap<(Id, Option<Read>), (Bytes, Read)>,
    events: HashMap<(Id, Serials), (Bytes, Serials)>,
    /// How many events, for each company.
    spent: HashMap<Id, usize>,
}

impl Round<'_> {
    fn positions(&mut self, company: Id, read: &mut Option<Read>) -> Result<Bytes> {
        let (text, next) = match self.positions.entry((company, *read)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(read_positions(self.reports, company, *read)?),
        };
        *read = Some(*next);
        Ok(text.clone())
    }

    fn events(&mut self, company: Id, serials: &mut Serials) -> Result<Bytes> {
        let (text, next) = match self.events.entry((company, *serials)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let spent = self.spent.entry(company).or_default();
                let read = read_events(self.reports, company, *serials, spent)?;
                if !read.0.is_empty() {
                    // These may be older than the events.
                    self.positions.retain(|(of, _), _| *of != company);
                }
                new.insert(read)
            }
        };
        *serials = *next;
        Ok(text.clone())
    }
}

fn read_positions(reports: &Reports, company: Id, read: Option<Read>) -> Result<(Bytes, Read)> {
    let reports = reports.of(company)?;
    let (mut text, version) = (Vec::new(), reports.version()?);
    if let Some(read) = read.filter(|it| it.version == version) {
        return Ok((Bytes::new(), read));
    }
    let (positions, transaction) =
        reports.positions_after(company, read.map_or(-1, |it| it.transaction))?;
    if read.is_none() || !positions.is_empty() {
        write_event(&mut text, "positions", &positions)?;
    }
    Ok((
        text.into(),
        Read {
            version,
            transaction,
        },
    ))
}

fn read_events(
    reports: &Reports,
    company: Id,
    mut serials: Serials,
    spent: &mut usize,
) -> Result<(Bytes, Serials)> {
    let (mut text, most) = (
        Vec::new(),
        MOST_EVENTS_A_ROUND.saturating_sub(*spent) as u32,
    );
    let reports = reports.of(company)?;
    for change in reports.changes(company, serials.0, most)? {
        (serials.0, *spent) = (change.serial, *spent + 1);
        writeln!(text, "id: {}", change.serial)?;
        write_event(&mut text, "violation", &change)?;
    }
    for (serial, violation) in reports.acknowledged(company, serials.1, most)? {
        (serials.1, *spent) = (serial, *spent + 1);
        write_event(&mut text, "acknowledged", &violation)?;
    }
    Ok((text.into(), serials))
}

/// JSON has no line ends, so users' text cannot end an event.
fn write_event(text: &mut Vec<u8>, name: &str, data: &impl Serialize) -> Result<()> {
    write!(text, "event: {name}\ndata: ")?;
    serde_json::to_writer(&mut *text, data)?;
    text.extend(b"\n\n");
    Ok(())
}
