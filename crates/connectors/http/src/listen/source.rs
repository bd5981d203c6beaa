//! The listener as the engine sees it: one partition, which is the journal.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};
use std::vec::IntoIter;

use rainband_core::{Failure, Lag, Locality, Next, Records, Setup, Source};
use rainband_kit::server::{self, Rules, Server};

use super::decode::{self, Decode};
use super::handler::Handler;
use super::inbox::{Extent, Found, Inbox, Position, Stored, unpack};
use super::intake::Intake;
use super::{Listener, Settings};
use rainband_kit::journal::Cursor;

/// The inbox has one waker, which a task from before a rollback may have taken.
const LONGEST_REST: Duration = Duration::from_secs(1);

/// While requests keep coming, to look this often is cheaper than to be woken for each entry.
const SHORT_REST: Duration = Duration::from_millis(2);

pub(super) struct Started<T> {
    server: Server,
    inbox: Arc<Inbox<T>>,
    found: Extent,
}

/// An open journal.
pub struct Reader<T> {
    position: Position,
    cursor: Cursor,
    /// What is left of the entry at `position`.
    requests: VecDeque<Request<T>>,
    last_loaded: Instant,
}

enum Request<T> {
    Records(IntoIter<T>),
    /// It was taken by a build with another format or type.
    Unreadable {
        body: String,
        cause: Failure,
    },
}

impl<D: Decode> Listener<D> {
    fn started(&self) -> &Started<D::Out> {
        self.started
            .as_ref()
            .expect("the engine starts a source first")
    }

    /// Loads the entry at the reader's position. Returns whether there is one.
    fn load(&self, reader: &mut Reader<D::Out>, waker: Option<&Waker>) -> io::Result<bool> {
        let Reader {
            position,
            cursor,
            requests,
            last_loaded,
        } = reader;
        match self.started().inbox.take(position.offset, waker) {
            Found::Nothing => return Ok(false),
            Found::Fresh(entry) => {
                cursor.seek(entry.end);
                let all = entry.requests.into_iter().skip(position.request);
                requests.extend(all.map(|records| Request::Records(records.into_iter())));
            }
            Found::OnDisk => {
                let entry: Vec<Stored> = unpack(&cursor.read()?)?;
                let all = entry.iter().skip(position.request);
                requests.extend(all.map(|stored| self.decode_again(&stored.body)));
            }
        }
        if let Some(Request::Records(first)) = requests.front_mut() {
            first.take(position.record).for_each(drop);
        }
        *last_loaded = Instant::now();
        Ok(true)
    }

    fn decode_again(&self, body: &[u8]) -> Request<D::Out> {
        match decode::records(&*self.format, body) {
            Ok(records) => Request::Records(records.into_iter()),
            Err(cause) => {
                let body = String::from_utf8_lossy(body).into();
                Request::Unreadable { body, cause }
            }
        }
    }
}

impl<T: rainband_core::Tuple> Reader<T> {
    /// Hands over what is loaded, as far as there is room.
    fn give(&mut self, records: &mut Records<T>) {
        while let Some(request) = self.requests.front_mut() {
            match request {
                Request::Records(rest) => {
                    while !records.is_full()
                        && let Some(record) = rest.next()
                    {
                        records.push(record);
                        self.position.record += 1;
                    }
                    if rest.len() > 0 {
                        return;
                    }
                }
                Request::Unreadable { .. } if records.is_full() => return,
                Request::Unreadable { body, cause } => records.reject(body, cause),
            }
            self.requests.pop_front();
            (self.position.request, self.position.record) = (self.position.request + 1, 0);
        }
        self.position = Position::of_entry(self.position.journal, self.cursor.offset());
    }
}

fn bind(settings: &Settings) -> io::Result<(TcpListener, SocketAddr)> {
    let addresses: Vec<_> = settings.address.to_socket_addrs()?.collect();
    let is_local = addresses.iter().all(|address| address.ip().is_loopback());
    if !is_local && settings.credentials.is_none() && !settings.is_public {
        return Err(io::Error::other(
            "anyone who can reach it could post. Call `bearer` or `basic`, or `public` if that is meant",
        ));
    }
    server::bind(&addresses).and_then(|socket| socket.local_addr().map(|address| (socket, address)))
}

impl<D: Decode> Source for Listener<D> {
    type Out = D::Out;
    type Partition = String;
    type Position = Position;
    type Reader = Reader<D::Out>;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        let settings = &self.settings;
        let directory = match &settings.journal {
            Some(own) => own.clone(),
            None => setup.directory()?.ok_or(Failure::stop(
                "this run has no state directory, so a request that it answers could be lost. Call \
                 `journal` with a directory for it",
            ))?,
        };
        if let Some(credentials) = &settings.credentials {
            credentials.token()?;
        }
        let rules = Rules::new(settings.connection_limit, settings.timeout).allow_half_close();
        let rules = settings.identity.iter().try_fold(rules, Rules::tls)?;
        let cannot_listen = |error| {
            Failure::stop(format_args!(
                "cannot listen on {}: {error}",
                settings.address
            ))
        };
        let (socket, address) = bind(settings).map_err(cannot_listen)?;
        let intake = std::path::absolute(directory)
            .and_then(|directory| Intake::open(&directory, settings))
            .map_err(|error| Failure::stop(format_args!("cannot open its journal: {error}")))?;
        let (inbox, found) = (intake.inbox.clone(), Extent::of(&intake.journal));
        let handler = Handler {
            format: self.format.clone(),
            settings: settings.clone(),
            door: intake.start(),
        };
        let server = Server::start(socket, rules, handler).map_err(cannot_listen)?;
        settings.bound.0.get_or_init(|| address);
        log::info!("`{}` listens on {address}", setup.name());
        self.started = Some(Started {
            server,
            inbox,
            found,
        });
        Ok(())
    }

    fn partitions(&self) -> Result<Vec<String>, Failure> {
        Ok(vec!["requests".into()])
    }

    fn resume(&self, stored: Vec<(String, Position)>) -> Result<Vec<String>, Failure> {
        let Started { inbox, found, .. } = self.started();
        match stored
            .iter()
            .find_map(|(_, position)| found.misfit(position))
        {
            None => self.partitions(),
            Some(misfit) => Err(Failure::stop(format_args!(
                "the journal in {} {misfit}. Restore the two together, or discard this source's state",
                inbox.directory.display()
            ))),
        }
    }

    fn open(&self, _: &String, from: Option<Position>) -> Result<Self::Reader, Failure> {
        let Started { server, inbox, .. } = self.started();
        // Not sooner, so that a run which is refused has acknowledged nothing.
        server.serve();
        let position = from.unwrap_or_else(|| *inbox.committed.lock());
        Ok(Reader {
            position,
            cursor: Cursor::new(&inbox.directory, position.offset),
            requests: VecDeque::new(),
            last_loaded: Instant::now(),
        })
    }

    fn read(
        &self,
        reader: &mut Self::Reader,
        records: &mut Records<D::Out>,
    ) -> Result<Next, Failure> {
        let failure = |error: io::Error| match error.kind() {
            ErrorKind::InvalidData | ErrorKind::NotFound => Failure::stop(error),
            _ => Failure::retry(error),
        };
        while !records.is_full() {
            let (rest, waker) = match reader.last_loaded.elapsed() < SHORT_REST {
                true => (SHORT_REST, None),
                false => (LONGEST_REST, Some(records.waker())),
            };
            if reader.requests.is_empty() && !self.load(reader, waker).map_err(failure)? {
                return Ok(Next::After(rest));
            }
            reader.give(records);
        }
        Ok(Next::More)
    }

    /// A text is a body.
    fn reread(
        &self,
        items: &[serde_json::Value],
        records: &mut Records<D::Out>,
    ) -> Result<(), Failure> {
        for item in items {
            match item
                .as_str()
                .map(|body| decode::records(&*self.format, body.as_bytes()))
            {
                None => records.push_json(item),
                Some(Ok(all)) => all.into_iter().for_each(|record| records.push(record)),
                Some(Err(cause)) => records.reject(item, cause),
            }
        }
        Ok(())
    }

    fn position(&self, reader: &Self::Reader) -> Position {
        reader.position
    }

    fn lag(&self, reader: &Self::Reader) -> Option<Lag> {
        let end = self.started().inbox.end();
        Some(Lag::Bytes(end.saturating_sub(reader.position.offset)))
    }

    fn committed(&self, _: &String, position: Position) {
        *self.started().inbox.committed.lock() = position;
    }

    fn locality(&self) -> Locality {
        match self.settings.journal {
            Some(_) => Locality::OneMachine,
            None => Locality::Nowhere(
                "a request that it has answered would be on one node's disk alone. Give it a \
                 `journal` on storage that outlasts the node, or have clients write to Kafka",
            ),
        }
    }
}
