//! The live streams. One thread follows the databases for all of them, and does the reading and
//! the writing of JSON once for each company.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Write;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::body::Bytes;
use serde::Serialize;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::master::Id;
use crate::office::{Credential, Office};
use crate::records::Reports;
use crate::refusal::Code;

const POLL_EVERY: Duration = Duration::from_millis(40);
/// A stream outlives its session or key by so long at most.
const CHECK_EVERY: Duration = Duration::from_secs(1);
/// Proxies close what is silent for longer.
const SPEAK_EVERY: Duration = Duration::from_secs(15);
/// A client that is further behind is cut off, and gets all positions anew when it is back.
const MOST_UNSENT_ROUNDS: usize = 256;
const MOST_EVENTS_A_ROUND: u32 = 2000;
const MOST_STREAMS_A_COMPANY: usize = 500;

/// How far a stream has got.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Cursor {
    company: Id,
    /// Of the database, and of the last row, when the positions were read. `None` before the first time.
    positions: Option<(i64, i64)>,
    change: i64,
    acknowledgement: i64,
}

struct Stream {
    cursor: Cursor,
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

pub fn start(data: &Path) -> Result<(Feeder, Feed)> {
    let (reports, office) = (Reports::open(data)?, Office::open(data)?);
    let (sender, joining) = mpsc::channel();
    let follower = Follower {
        reports,
        office,
        streams: Vec::new(),
    };
    let thread = std::thread::Builder::new()
        .name("feed".into())
        .spawn(move || follower.run(&joining))?;
    Ok((Feeder(Feed(sender.clone()), Some(thread)), Feed(sender)))
}

impl Feed {
    /// Starts with all positions, and goes on from these serials of a change and an acknowledgement.
    pub fn join(
        &self,
        company: Id,
        credential: Credential,
        (change, acknowledgement): (i64, i64),
    ) -> Result<Receiver<Bytes>> {
        let ((out, events), now) = (channel(MOST_UNSENT_ROUNDS), Instant::now());
        let cursor = Cursor {
            company,
            positions: None,
            change,
            acknowledgement,
        };
        let joined = self.0.send(Some(Stream {
            cursor,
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
            .filter(|it| it.cursor.company == stream.cursor.company);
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
        let (mut news, reports, office) = (HashMap::new(), &self.reports, &self.office);
        let mut feed = |stream: &mut Stream| {
            if stream.checked.elapsed() >= CHECK_EVERY {
                stream.checked = Instant::now();
                if office.identify(&stream.credential)?.is_none() {
                    return Ok(false);
                }
            }
            let (text, cursor) = match news.entry(stream.cursor) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    new.insert(reports.at_once(|| read_news(reports, stream.cursor))?)
                }
            };
            stream.cursor = *cursor;
            if text.is_empty() && stream.spoke.elapsed() < SPEAK_EVERY {
                return Ok(!stream.out.is_closed());
            }
            stream.spoke = Instant::now();
            anyhow::Ok(
                stream
                    .out
                    .try_send(if text.is_empty() {
                        ":\n\n".into()
                    } else {
                        text.clone()
                    })
                    .is_ok(),
            )
        };
        self.streams.retain_mut(|stream| {
            feed(stream)
                .inspect_err(|error| log::warn!("a live stream has failed: {error:#}"))
                .unwrap_or(false)
        });
    }
}

fn read_news(reports: &Reports, mut cursor: Cursor) -> Result<(Bytes, Cursor)> {
    let (mut text, company, version) = (Vec::new(), cursor.company, reports.version()?);
    if cursor.positions.is_none_or(|(read, _)| read != version) {
        let (positions, last) =
            reports.positions_after(company, cursor.positions.map_or(-1, |(_, last)| last))?;
        if cursor.positions.is_none() || !positions.is_empty() {
            write_event(&mut text, "positions", cursor.change, &positions)?;
        }
        cursor.positions = Some((version, last));
    }
    for change in reports.changes(company, cursor.change, MOST_EVENTS_A_ROUND)? {
        cursor.change = change.serial;
        write_event(&mut text, "violation", cursor.change, &change)?;
    }
    for (serial, violation) in
        reports.acknowledged(company, cursor.acknowledgement, MOST_EVENTS_A_ROUND)?
    {
        cursor.acknowledgement = serial;
        write_event(&mut text, "acknowledged", cursor.change, &violation)?;
    }
    Ok((text.into(), cursor))
}

/// JSON has no line ends, so users' text cannot end an event.
fn write_event(text: &mut Vec<u8>, name: &str, id: i64, data: &impl Serialize) -> Result<()> {
    write!(text, "event: {name}\nid: {id}\ndata: ")?;
    serde_json::to_writer(&mut *text, data)?;
    text.extend(b"\n\n");
    Ok(())
}
