//! Where a worker listens: for the other workers, and for nodes that ask what it costs.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rainband_core::operate::share::Load;
use serde::{Deserialize, Serialize};

use super::wire::dial;
use super::{Greeting, Mesh, Security};

/// So many connections may be shaking hands at once. Others are closed.
const MOST_CALLERS: usize = 256;
const MOST_REQUEST_BYTES: usize = 4096;
const MOST_LOAD_BYTES: usize = 256 << 20;

/// The first frame on a connection.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Link(Greeting),
    /// In this round.
    Load(u64),
}

pub(crate) struct Port {
    pub number: u16,
    pub(super) security: Security,
    pub(super) mesh: Mutex<Weak<Mesh>>,
}

impl Port {
    pub(crate) fn open(address: IpAddr, security: Security) -> io::Result<Arc<Self>> {
        let listener = TcpListener::bind((address, 0))?;
        let port = Arc::new(Self {
            number: listener.local_addr()?.port(),
            security,
            mesh: Mutex::default(),
        });
        let own = port.clone();
        thread::spawn(move || {
            for socket in listener.incoming() {
                match socket {
                    Ok(_) if Arc::strong_count(&own) > MOST_CALLERS => {}
                    Ok(socket) => {
                        let own = own.clone();
                        thread::spawn(move || {
                            own.answer(socket)
                                .inspect_err(|error| log::debug!("a caller: {error}"))
                        });
                    }
                    // Out of file descriptors, say.
                    Err(_) => thread::sleep(Duration::from_millis(100)),
                }
            }
        });
        Ok(port)
    }

    fn answer(&self, socket: TcpStream) -> io::Result<()> {
        let mut wire = self.security.accept(socket)?;
        let request = wire.hear(MOST_REQUEST_BYTES)?;
        let mesh = self
            .mesh
            .lock()
            .upgrade()
            .ok_or(io::ErrorKind::NotConnected)?;
        match request {
            Request::Link(greeting) => mesh.admit(&greeting, wire),
            Request::Load(round) => wire.say(&mesh.load(round)),
        }
    }
}

/// What a worker's tasks have cost so far, if it is in this round.
pub(crate) fn ask_for_load(
    security: &Security,
    worker: SocketAddr,
    round: u64,
) -> io::Result<Option<Load>> {
    let mut wire = security.greet(dial(worker)?)?;
    wire.say(&Request::Load(round))?;
    wire.hear(MOST_LOAD_BYTES)
}
