//! The sockets, none of which blocks.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use mio::net::{TcpStream, UdpSocket};
use mio::{Interest, Registry, Token};

/// So few that a buffer of Linux's default limit holds a burst of answers to all of them.
pub const DEVICES_ON_A_UDP_SOCKET: usize = 256;
const UDP_BUFFER_BYTES: usize = 1 << 20;
/// No answer is nearly as long.
const MOST_UNREAD_BYTES: usize = 64 << 10;
const SPARE_FILES: u64 = 64;

/// Raises the process's limit on open files as far as it may.
pub fn make_room_for(sockets: usize) -> io::Result<()> {
    let needed = sockets as u64 + SPARE_FILES;
    let most = rlimit::increase_nofile_limit(u64::MAX)?;
    if most < needed {
        return Err(io::Error::other(format!(
            "these devices need {needed} open files, and the limit is {most}: \
             raise it, or use --protocol teltonika-udp"
        )));
    }
    Ok(())
}

pub fn udp_socket(service: SocketAddr, registry: &Registry, token: Token) -> io::Result<UdpSocket> {
    let own: IpAddr = match service.ip() {
        loopback if loopback.is_loopback() => loopback,
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let mut socket = UdpSocket::bind((own, 0).into())?;
    socket.connect(service)?;
    rustix::net::sockopt::set_socket_recv_buffer_size(&socket, UDP_BUFFER_BYTES)?;
    registry.register(&mut socket, token, Interest::READABLE)?;
    Ok(socket)
}

pub struct Connection {
    stream: TcpStream,
    pub stage: Stage,
    /// What the socket had no room for.
    unwritten: Vec<u8>,
    /// What has arrived, and has not been taken as an answer.
    pub unread: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Connecting,
    Greeting,
    Welcome,
}

impl Connection {
    pub fn open(service: SocketAddr, registry: &Registry, token: Token) -> io::Result<Self> {
        let mut stream = TcpStream::connect(service)?;
        stream.set_nodelay(true)?;
        registry.register(&mut stream, token, Interest::READABLE | Interest::WRITABLE)?;
        Ok(Self {
            stream,
            stage: Stage::Connecting,
            unwritten: Vec::new(),
            unread: Vec::new(),
        })
    }

    pub fn is_made(&self) -> io::Result<bool> {
        match self.stream.take_error()? {
            Some(error) => Err(error),
            None => Ok(self.stream.peer_addr().is_ok()),
        }
    }

    /// Writes what was left over and then `bytes`, as far as there is room.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.unwritten.is_empty() {
            let written = write_some(&self.stream, bytes)?;
            self.unwritten.extend_from_slice(&bytes[written..]);
        } else {
            self.unwritten.extend_from_slice(bytes);
            let written = write_some(&self.stream, &self.unwritten)?;
            self.unwritten.drain(..written);
        }
        Ok(())
    }

    /// A short read has emptied the socket, which saves the call that would say so.
    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        loop {
            let count = match self.stream.read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
                other => other?,
            };
            self.unread.extend_from_slice(&buffer[..count]);
            if self.unread.len() > MOST_UNREAD_BYTES {
                return Err(io::Error::other("the answer is too long"));
            }
            if count < buffer.len() {
                return Ok(());
            }
        }
    }
}

fn write_some(mut stream: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
    let mut written = 0;
    while written < bytes.len() {
        match stream.write(&bytes[written..]) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            other => written += other?,
        }
    }
    Ok(written)
}
