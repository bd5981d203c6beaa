//! The thread that journals requests. Those that arrive during one sync share the next.
//!
//! It alone decides what is a repeat, so repeats that arrive together need no other care.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use hyper::StatusCode;
use tokio::sync::oneshot;

use super::Settings;
use super::inbox::{Extent, Fresh, Inbox, Position, Stored, pack, unpack};
use super::keys::Keys;
use super::mark;
use super::refusal::Refusal;
use rainband_kit::journal::{Cursor, Journal};

const MOST_SEGMENT_BYTES: u64 = 16 << 20;
const MOST_GROUP_BYTES: u64 = 4 << 20;
const TIDY_EVERY: Duration = Duration::from_secs(1);

type Reply = oneshot::Sender<Result<(), Refusal>>;

/// A client that has gone will ask again.
fn tell(reply: Reply, result: Result<(), Refusal>) {
    _ = reply.send(result);
}

struct Arrival<T> {
    stored: Stored,
    records: Vec<T>,
    reply: Reply,
}

/// The way to the thread, which ends when this is dropped.
pub(super) struct Door<T>(Option<(Sender<Arrival<T>>, JoinHandle<()>)>);

impl<T> Door<T> {
    /// Returns when the request, or the one that it repeats, is durable.
    pub(super) async fn store(&self, stored: Stored, records: Vec<T>) -> Result<(), Refusal> {
        let (reply, replied) = oneshot::channel();
        let (arrivals, _) = self.0.as_ref().expect("it is not dropped");
        _ = arrivals.send(Arrival {
            stored,
            records,
            reply,
        });
        let has_ended = |_| Refusal::for_now("the listener has ended");
        replied.await.map_err(has_ended)?
    }
}

impl<T> Drop for Door<T> {
    fn drop(&mut self) {
        if let Some((arrivals, thread)) = self.0.take() {
            drop(arrivals);
            _ = thread.join();
        }
    }
}

pub(super) struct Intake<T> {
    pub journal: Journal,
    pub inbox: Arc<Inbox<T>>,
    keys: Keys,
    backlog_limit: u64,
    /// Its file, and what was written there.
    mark: (PathBuf, Position),
    /// Whether the last append failed, so that this is logged once.
    is_failing: bool,
}

/// The requests for one entry.
struct Group<T> {
    stored: Vec<Stored>,
    records: Vec<Vec<T>>,
    replies: Vec<Reply>,
    /// From each key's name to its body.
    keys: HashMap<[u64; 2], u64>,
    bytes: u64,
}

impl<T: Send + 'static> Intake<T> {
    pub(super) fn open(directory: &Path, settings: &Settings) -> io::Result<Self> {
        let requests = directory.join("requests");
        // What is committed stays until its segment goes, so that is kept small beside the limit.
        let segment_bytes = (settings.backlog_limit / 4).clamp(1, MOST_SEGMENT_BYTES);
        let journal = Journal::open(&requests, segment_bytes)?;
        let (life, most) = (settings.key_life, settings.most_keys);
        let (mut keys, unsaved) = Keys::load(&directory.join("keys"), life, most)?;
        let mut cursor = Cursor::new(&requests, unsaved.max(journal.start()));
        if unsaved > journal.end() {
            let problem = format!(
                "{} has lost requests whose keys are kept",
                requests.display()
            );
            return Err(io::Error::other(problem));
        }
        while cursor.offset() < journal.end() {
            let entry: Vec<Stored> = unpack(&cursor.read()?)?;
            entry
                .iter()
                .filter_map(|stored| stored.key)
                .for_each(|key| keys.add(key));
        }
        let mark = directory.join("committed");
        let committed = mark::read(&mark)
            .filter(|marked| Extent::of(&journal).misfit(marked).is_none())
            .unwrap_or(Position::of_entry(journal.identity(), journal.start()));
        Ok(Self {
            inbox: Arc::new(Inbox::new(requests, committed, journal.end())),
            journal,
            keys,
            backlog_limit: settings.backlog_limit,
            mark: (mark, committed),
            is_failing: false,
        })
    }

    pub(super) fn start(mut self) -> Door<T> {
        let (arrivals, queue) = mpsc::channel();
        Door(Some((arrivals, thread::spawn(move || self.run(&queue)))))
    }

    fn run(&mut self, queue: &Receiver<Arrival<T>>) {
        let mut tidied = Instant::now();
        loop {
            match queue.recv_timeout(TIDY_EVERY) {
                Ok(first) => self.store(first, queue),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return self.tidy(),
            }
            if tidied.elapsed() >= TIDY_EVERY {
                self.tidy();
                tidied = Instant::now();
            }
        }
    }

    fn store(&mut self, first: Arrival<T>, queue: &Receiver<Arrival<T>>) {
        self.keys.forget_expired();
        let backlog = self.journal.end() - self.inbox.committed.lock().offset;
        let mut group = Group {
            stored: Vec::new(),
            records: Vec::new(),
            replies: Vec::new(),
            keys: HashMap::new(),
            bytes: 0,
        };
        for arrival in [first].into_iter().chain(queue.try_iter()) {
            self.admit(arrival, &mut group, backlog);
            if group.bytes >= MOST_GROUP_BYTES {
                break;
            }
        }
        if !group.stored.is_empty() {
            let result = self.append(&group.stored, group.records);
            group
                .replies
                .into_iter()
                .for_each(|reply| tell(reply, result.clone()));
        }
    }

    /// Puts a request in the group, or answers it.
    fn admit(&self, arrival: Arrival<T>, group: &mut Group<T>, backlog: u64) {
        let Arrival {
            stored,
            records,
            reply,
        } = arrival;
        if let Some(key) = stored.key {
            let durable = self.keys.find(key.name).map(|earlier| earlier.body);
            match durable.or(group.keys.get(&key.name).copied()) {
                Some(body) if body != key.body => {
                    let cause = "this Idempotency-Key has been used with another body";
                    return tell(
                        reply,
                        Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, cause)),
                    );
                }
                Some(_) if durable.is_some() => return tell(reply, Ok(())),
                Some(_) => return group.replies.push(reply),
                None => {}
            }
        }
        // No transaction would commit it, so it would stay in the backlog.
        if records.is_empty() {
            return tell(reply, Ok(()));
        }
        if backlog + group.bytes >= self.backlog_limit {
            return tell(
                reply,
                Err(Refusal::for_now("too much is waiting to be processed")),
            );
        }
        group
            .keys
            .extend(stored.key.map(|key| (key.name, key.body)));
        group.bytes += stored.body.len() as u64;
        group.stored.push(stored);
        group.records.push(records);
        group.replies.push(reply);
    }

    fn append(&mut self, entry: &Vec<Stored>, requests: Vec<Vec<T>>) -> Result<(), Refusal> {
        let offset = self.journal.end();
        let appended = self.journal.append(&pack(entry));
        let was_failing = std::mem::replace(&mut self.is_failing, appended.is_err());
        if let Err(error) = appended {
            if !was_failing {
                log::warn!("the listener refuses requests until it can write to {error}");
            }
            let cause = format!("the request cannot be stored: {}", error.kind());
            return Err(Refusal::for_now(cause));
        }
        entry
            .iter()
            .filter_map(|stored| stored.key)
            .for_each(|key| self.keys.add(key));
        let end = self.journal.end();
        self.inbox.announce(Fresh {
            offset,
            end,
            requests,
        });
        Ok(())
    }

    fn tidy(&mut self) {
        if let Err(error) = self.release_committed() {
            log::warn!("the listener cannot yet let go of committed requests: {error}");
        }
    }

    fn release_committed(&mut self) -> io::Result<()> {
        let committed = *self.inbox.committed.lock();
        if self.journal.can_trim(committed.offset) {
            self.keys.forget_expired();
            self.keys.save(self.journal.end())?;
            self.journal.trim(committed.offset)?;
        }
        let (path, marked) = &mut self.mark;
        if *marked != committed {
            mark::write(path, &committed)?;
            *marked = committed;
        }
        Ok(())
    }
}
