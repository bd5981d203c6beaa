//! Frames on a TCP connection, under TLS if the cluster has credentials. A frame is its length in
//! 8 bytes, and then itself; an empty one is a sign of life.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rainband_kit::Tls;
use rustls::{ClientConfig, ClientConnection, Connection, ServerConfig, ServerConnection};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::keeper::SESSION;
use crate::records::json;
use crate::{Credentials, Error};

const TO_CONNECT: Duration = Duration::from_secs(1);
const LENGTH_BYTES: usize = size_of::<u64>();
const READ_BYTES: usize = 256 << 10;

/// How this cluster's processes know each other.
#[derive(Clone)]
pub(crate) struct Security(Option<(Arc<ClientConfig>, Arc<ServerConfig>)>);

impl Security {
    pub(crate) fn of(credentials: Option<&Credentials>) -> Result<Self, Error> {
        let configure = |credentials: &Credentials| {
            let tls = Tls {
                identity: Some(credentials.identity()),
                ..credentials.trust()
            };
            Ok((
                Arc::new(tls.client_config()?),
                Arc::new(tls.mutual_server_config()?),
            ))
        };
        let configured: Result<_, rainband_core::Failure> = credentials.map(configure).transpose();
        configured.map(Self).map_err(Error::invalid)
    }

    pub(super) fn greet(&self, socket: TcpStream) -> io::Result<Wire> {
        let address = socket.peer_addr()?;
        let tls = (self.0.as_ref())
            .map(|(client, _)| ClientConnection::new(client.clone(), address.ip().into()));
        Wire::over(
            socket,
            tls.transpose().map_err(io::Error::other)?.map(Into::into),
        )
    }

    pub(super) fn accept(&self, socket: TcpStream) -> io::Result<Wire> {
        let tls = (self.0.as_ref()).map(|(_, server)| ServerConnection::new(server.clone()));
        Wire::over(
            socket,
            tls.transpose().map_err(io::Error::other)?.map(Into::into),
        )
    }
}

/// One thread can read while another writes.
pub(crate) struct Wire {
    pub(super) reader: Reader,
    pub(super) writer: Writer,
}

struct Socket {
    stream: TcpStream,
    /// It is never held across a call that waits.
    tls: Option<Mutex<Connection>>,
}

/// Ends a wire from any thread.
#[derive(Clone)]
pub(super) struct Plug(Arc<Socket>);

pub(super) struct Reader {
    socket: Arc<Socket>,
    raw: Vec<u8>,
    /// What has been read, of which the frames before `start` are done with.
    clear: Vec<u8>,
    start: usize,
}

pub(super) struct Writer {
    socket: Arc<Socket>,
    sealed: Vec<u8>,
}

pub(super) fn dial(address: SocketAddr) -> io::Result<TcpStream> {
    TcpStream::connect_timeout(&address, TO_CONNECT)
}

/// Adds the pieces to `frames`, as one more.
pub(super) fn frame(pieces: &[&[u8]], frames: &mut Vec<u8>) {
    let len = pieces.iter().map(|piece| piece.len() as u64).sum::<u64>();
    frames.extend_from_slice(&len.to_le_bytes());
    pieces
        .iter()
        .for_each(|piece| frames.extend_from_slice(piece));
}

impl Wire {
    fn over(mut stream: TcpStream, mut tls: Option<Connection>) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(SESSION))?;
        let mut clear = Vec::new();
        if let Some(tls) = &mut tls {
            while tls.is_handshaking() || tls.wants_write() {
                tls.complete_io(&mut stream)?;
            }
            take_clear(tls, &mut clear)?;
        }
        let socket = Arc::new(Socket {
            stream,
            tls: tls.map(Mutex::new),
        });
        Ok(Self {
            reader: Reader {
                socket: socket.clone(),
                raw: vec![0; READ_BYTES],
                clear,
                start: 0,
            },
            writer: Writer {
                socket,
                sealed: Vec::new(),
            },
        })
    }

    pub(super) fn plug(&self) -> Plug {
        Plug(self.writer.socket.clone())
    }

    pub(crate) fn say(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut frames = Vec::new();
        frame(&[&json(message)], &mut frames);
        self.writer.write(&frames)
    }

    pub(crate) fn hear<T: DeserializeOwned>(&mut self, most_bytes: usize) -> io::Result<T> {
        Ok(serde_json::from_slice(self.reader.next(most_bytes)?)?)
    }
}

impl Plug {
    pub(super) fn pull(&self, how: Shutdown) {
        _ = self.0.stream.shutdown(how);
    }
}

fn take_clear(tls: &mut Connection, clear: &mut Vec<u8>) -> io::Result<()> {
    let ready = tls
        .process_new_packets()
        .map_err(io::Error::other)?
        .plaintext_bytes_to_read();
    tls.reader().take(ready as u64).read_to_end(clear).map(drop)
}

impl Reader {
    /// It fails if nothing comes for as long as a session lasts.
    pub(super) fn next(&mut self, most_bytes: usize) -> io::Result<&[u8]> {
        loop {
            if let Some((len, rest)) = self.clear[self.start..].split_first_chunk() {
                let len = u64::from_le_bytes(*len);
                if len > most_bytes as u64 {
                    return Err(io::Error::other("a frame is too long"));
                } else if len <= rest.len() as u64 {
                    self.start += LENGTH_BYTES + len as usize;
                    return Ok(&self.clear[self.start - len as usize..self.start]);
                }
            }
            if self.start > 0 {
                self.clear.drain(..std::mem::take(&mut self.start));
                self.clear.shrink_to(16 * READ_BYTES);
            }
            self.fill()?;
        }
    }

    fn fill(&mut self) -> io::Result<()> {
        let mut raw = match (&self.socket.stream).read(&mut self.raw) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return Err(io::Error::other("it has gone silent"));
            }
            len => &self.raw[..len?],
        };
        let Some(mut tls) = self.socket.tls.as_ref().map(Mutex::lock) else {
            self.clear.extend_from_slice(raw);
            return Ok(());
        };
        while !raw.is_empty() {
            if tls.read_tls(&mut raw)? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            take_clear(&mut tls, &mut self.clear)?;
        }
        Ok(())
    }
}

impl Writer {
    pub(super) fn write(&mut self, mut frames: &[u8]) -> io::Result<()> {
        let mut stream = &self.socket.stream;
        let Some(tls) = &self.socket.tls else {
            return stream.write_all(frames);
        };
        while !frames.is_empty() {
            self.sealed.clear();
            let mut tls = tls.lock();
            while !frames.is_empty() && self.sealed.len() < READ_BYTES {
                frames = &frames[tls.writer().write(frames)?..];
                while tls.wants_write() {
                    tls.write_tls(&mut self.sealed)?;
                }
            }
            drop(tls);
            stream.write_all(&self.sealed)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::super::port::Request;
    use super::*;

    #[test]
    fn fuzz_frames() {
        let mut frames = Vec::new();
        for _ in 0..3 {
            frame(&[&json(&Request::Load(7))], &mut frames);
        }
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        rainband_fuzz::rounds(50, |random| {
            let mutant = rainband_fuzz::mutate(frames.clone(), random);
            let socket = TcpStream::connect(listener.local_addr().unwrap());
            socket.unwrap().write_all(&mutant).unwrap();
            let mut wire = Security(None).accept(listener.accept().unwrap().0).unwrap();
            let most_bytes = random.choice([20, usize::MAX]).unwrap();
            let heard = std::iter::from_fn(|| wire.hear::<Request>(most_bytes).ok()).count();
            assert!(wire.reader.clear.len() <= mutant.len());
            heard == 3
        });
    }
}
