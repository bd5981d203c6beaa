//! The connections of one worker to the others, in one round.
//!
//! Each two workers have one, which the one with the lower index makes. The engine does the flow
//! control, for each channel, so a connection is always read and one slow task blocks no other.

mod link;
mod port;
mod wire;

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use link::{Link, State};
use port::Request;
pub(crate) use port::{Port, ask_for_load};
use rainband_core::operate::share::{Load, Terminal, Transport};
use serde::{Deserialize, Serialize};
pub(crate) use wire::Security;
use wire::Wire;

use crate::keeper::SESSION;

const FIRST_REDIAL: Duration = Duration::from_millis(5);
const LAST_REDIAL: Duration = Duration::from_millis(200);

/// One worker, in one round of one topology.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub topology: u64,
    pub round: u64,
    pub worker: usize,
    /// That of its seat. A worker that has lost its seat finds nobody to talk to.
    pub epoch: u64,
}

#[derive(Serialize, Deserialize)]
struct Greeting {
    from: Member,
    to: Member,
}

pub(crate) struct Mesh {
    own: Member,
    /// By worker. Its own is not used.
    links: Vec<Link>,
    terminal: OnceLock<Terminal>,
}

/// What the engine holds. It does not keep the mesh, which keeps the engine.
struct Sender(std::sync::Weak<Mesh>);

impl Transport for Sender {
    fn send(&self, worker: usize, pieces: &[&[u8]]) {
        self.0
            .upgrade()
            .inspect(|mesh| mesh.links[worker].send(pieces));
    }
}

impl Mesh {
    /// Frames wait until their link is made.
    pub(crate) fn new(own: Member, workers: usize) -> Arc<Self> {
        let links = (0..workers).map(|_| Link::default()).collect();
        Arc::new(Self {
            own,
            links,
            terminal: OnceLock::new(),
        })
    }

    pub(crate) fn transport(self: &Arc<Self>) -> Arc<dyn Transport> {
        Arc::new(Sender(Arc::downgrade(self)))
    }

    /// Starts to make links. `changed` is called when one has come or gone.
    pub(crate) fn connect(
        self: &Arc<Self>,
        terminal: Terminal,
        port: &Port,
        changed: impl Fn() + Clone + Send + 'static,
    ) -> io::Result<()> {
        self.terminal.get_or_init(|| terminal);
        *port.mesh.lock() = Arc::downgrade(self);
        self.peers().try_for_each(|(peer, _)| {
            let (mesh, security, changed) = (self.clone(), port.security.clone(), changed.clone());
            let named = thread::Builder::new().name("rainband-receive".into());
            named
                .spawn(move || mesh.keep_link(peer, &security, &changed))
                .map(drop)
        })
    }

    /// Says which seat a peer has, and where it listens.
    pub(crate) fn locate(&self, peer: usize, epoch: Option<u64>, address: Option<SocketAddr>) {
        let link = &self.links[peer];
        let mut state = link.state.lock();
        if state.epoch != epoch {
            state.offered = None;
            state.hang_up();
        }
        if (state.epoch, state.address) != (epoch, address) {
            (state.epoch, state.address, state.failure) = (epoch, address, None);
            link.news.notify_all();
        }
    }

    /// The workers that it has no connection to.
    pub(crate) fn unreached(&self) -> Vec<usize> {
        let unreached = self
            .peers()
            .filter(|(_, link)| link.state.lock().plug.is_none());
        unreached.map(|(peer, _)| peer).collect()
    }

    /// The epochs of the seats whose machines the network keeps it from.
    pub(crate) fn cut_off(&self) -> Vec<u64> {
        use io::ErrorKind::{
            HostUnreachable, InvalidInput, NetworkUnreachable, PermissionDenied, TimedOut,
        };
        // A route that drops packets gives the last two.
        let cuts = [
            TimedOut,
            HostUnreachable,
            NetworkUnreachable,
            InvalidInput,
            PermissionDenied,
        ];
        self.failures(|_, state, error| state.epoch.filter(|_| cuts.contains(&error.kind())))
    }

    /// Why it cannot connect to some worker, if it cannot.
    pub(crate) fn trouble(&self) -> Option<String> {
        let own = self.own.worker;
        self.failures(|peer, state, error| {
            Some(format!(
                "worker {own} cannot reach worker {peer} at {}: {error}",
                state.address?
            ))
        })
        .pop()
    }

    /// Of the links whose dialling has failed for as long as a session lasts.
    fn failures<R>(&self, describe: impl Fn(usize, &State, &io::Error) -> Option<R>) -> Vec<R> {
        let of_link = |(peer, link): (usize, &Link)| {
            let state = link.state.lock();
            let (_, error) = state
                .failure
                .as_ref()
                .filter(|(since, _)| since.elapsed() > SESSION)?;
            describe(peer, &state, error)
        };
        self.peers().filter_map(of_link).collect()
    }

    /// Sends what waits and hangs up, and waits for that for so long at most.
    pub(crate) fn close(&self, patience: Duration) {
        for (_, link) in self.peers() {
            link.state.lock().is_closing = true;
            link.news.notify_all();
        }
        let deadline = Instant::now() + patience;
        for (_, link) in self.peers() {
            let mut state = link.state.lock();
            link.news
                .wait_while_until(&mut state, |state| state.plug.is_some(), deadline);
            state.hang_up();
        }
    }

    fn peers(&self) -> impl Iterator<Item = (usize, &Link)> {
        self.links
            .iter()
            .enumerate()
            .filter(|&(peer, _)| peer != self.own.worker)
    }

    fn load(&self, round: u64) -> Option<Load> {
        self.terminal
            .get()
            .filter(|_| round == self.own.round)
            .map(Terminal::load)
    }

    fn member(&self, worker: usize, state: &State) -> Option<Member> {
        Some(Member {
            worker,
            epoch: state.epoch?,
            ..self.own
        })
    }

    fn admit(&self, Greeting { from, to }: &Greeting, mut wire: Wire) -> io::Result<()> {
        let link = self
            .links
            .get(from.worker)
            .ok_or(io::ErrorKind::InvalidData)?;
        let mut state = link.state.lock();
        let is_welcome =
            *to == self.own && Some(*from) == self.member(from.worker, &state) && !state.is_closing;
        wire.say(&is_welcome)?;
        if is_welcome {
            // The peer has given up the connection before, whether or not that has been noticed here.
            state.hang_up();
            state.offered = Some(wire);
            link.news.notify_all();
        }
        Ok(())
    }

    fn keep_link(&self, peer: usize, security: &Security, changed: &dyn Fn()) {
        let (link, terminal) = (
            &self.links[peer],
            self.terminal.get().expect("it is set first"),
        );
        while let Some((wire, is_replacement)) = self.next_wire(peer, security) {
            if is_replacement {
                terminal.mend(peer);
            }
            changed();
            let cause = link.carry(wire, |frame| terminal.receive(peer, frame));
            if link.state.lock().is_closing {
                return;
            }
            log::info!("the link to worker {peer} has ended: {cause}");
            terminal.lose(peer);
            changed();
            if !terminal.can_mend() {
                link.state.lock().is_closing = true;
            }
        }
    }

    /// With whether it takes the place of a lost one. `None` once the link is closed.
    fn next_wire(&self, peer: usize, security: &Security) -> Option<(Wire, bool)> {
        let (link, mut pause) = (&self.links[peer], FIRST_REDIAL);
        let mut state = link.state.lock();
        while !state.is_closing {
            if let Some(wire) = state.offered.take() {
                state.plug = Some(wire.plug());
                return Some((wire, std::mem::take(&mut state.is_lost)));
            }
            let target = self
                .member(peer, &state)
                .zip(state.address)
                .filter(|_| self.own.worker < peer);
            let Some((to, address)) = target else {
                link.news.wait(&mut state);
                continue;
            };
            let wire =
                parking_lot::MutexGuard::unlocked(&mut state, || self.dial(to, address, security));
            let since = state
                .failure
                .take()
                .map_or_else(Instant::now, |(since, _)| since);
            let wire = wire.unwrap_or_else(|error| {
                // A worker that is between rounds just hangs up.
                state.failure =
                    Some((since, error)).filter(|it| it.1.kind() != io::ErrorKind::UnexpectedEof);
                None
            });
            match wire {
                Some(wire) if state.epoch == Some(to.epoch) => state.offered = Some(wire),
                _ if state.address != Some(address) => pause = FIRST_REDIAL,
                _ => {
                    link.news.wait_for(&mut state, pause);
                    pause = (pause * 5 / 4).min(LAST_REDIAL);
                }
            }
        }
        None
    }

    fn dial(
        &self,
        to: Member,
        address: SocketAddr,
        security: &Security,
    ) -> io::Result<Option<Wire>> {
        let mut wire = security.greet(wire::dial(address)?)?;
        wire.say(&Request::Link(Greeting { from: self.own, to }))?;
        Ok(wire.hear::<bool>("false".len())?.then_some(wire))
    }
}
