//! A small gateway on the service's own dialogues and decoders, which can lose answers.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::{Arc, Mutex};
use std::thread;

use fleet_protocols::{Dialogue, Fix, Format, Gate, Protocol, Settings, decode};
use fleet_protocols::{jt808, osmand, teltonika};
use fleet_simulator::{Member, Options, Summary, roster, run};

/// What a run left, with fixes in their order of arrival and timed from the run's start.
pub struct Run {
    pub summary: Summary,
    pub members: Vec<Member>,
    pub arrivals: Vec<Vec<Fix>>,
}

impl Run {
    /// With `loses_answers`, each device's first and seventh message are kept but not answered.
    pub fn of(line: &str, loses_answers: bool) -> Self {
        let mut options = crate::parse(line).unwrap();
        let members = roster(&options);
        let gateway = Gateway {
            members: members.clone().into(),
            kept: Arc::default(),
            loses_answers,
            is_losing: false,
        };
        gateway.listen(&mut options);
        let summary = run(&options).unwrap();
        let kept = std::mem::take(&mut *gateway.kept.lock().unwrap());
        let retimed = |fix: Fix| Fix {
            time: fix.time - summary.start_ms,
            ..fix
        };
        let arrivals = (kept.into_values())
            .map(|messages| messages.into_iter().flatten().map(retimed).collect())
            .collect();
        Self {
            summary,
            members,
            arrivals,
        }
    }

    /// Each vehicle's fixes, once each and by time.
    pub fn distinct(&self) -> Vec<Vec<Fix>> {
        let distinct = |fixes: &Vec<Fix>| Vec::from_iter(BTreeSet::from_iter(fixes.clone()));
        self.arrivals.iter().map(distinct).collect()
    }
}

#[derive(Clone)]
struct Gateway {
    members: Arc<[Member]>,
    /// Each device's messages.
    kept: Arc<Mutex<BTreeMap<usize, Vec<Vec<Fix>>>>>,
    loses_answers: bool,
    is_losing: bool,
}

impl Gate for Gateway {
    type Device = usize;

    fn admit(&mut self, protocol: Protocol, identity: &str) -> Option<usize> {
        (self.members.iter()).position(|it| it.protocol == protocol && it.identity == identity)
    }

    fn keep(&mut self, device: usize, format: Format, payload: &[u8]) {
        let mut fixes = Vec::new();
        decode(format, payload, &Settings::default(), 0, &mut fixes).unwrap();
        if !fixes.is_empty() {
            let mut kept = self.kept.lock().unwrap();
            let messages = kept.entry(device).or_default();
            messages.push(fixes);
            self.is_losing |= self.loses_answers && [1, 7].contains(&messages.len());
        }
    }
}

impl Gateway {
    fn listen(&self, options: &mut Options) {
        let (tcp, udp) = loop {
            let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
            if let Ok(udp) = UdpSocket::bind(tcp.local_addr().unwrap()) {
                break (tcp, udp);
            }
        };
        let any = || TcpListener::bind("127.0.0.1:0").unwrap();
        options.teltonika = self.accept(tcp, Self::converse::<teltonika::Session>);
        options.jt808 = self.accept(any(), Self::converse::<jt808::Session>);
        options.osmand = self.accept(any(), Self::answer_requests);
        let gateway = self.clone();
        thread::spawn(move || gateway.answer_datagrams(&udp));
    }

    fn accept(&self, listener: TcpListener, serve: fn(Self, TcpStream)) -> SocketAddr {
        let (address, gateway) = (listener.local_addr().unwrap(), self.clone());
        thread::spawn(move || {
            for stream in listener.incoming() {
                let gateway = gateway.clone();
                thread::spawn(move || serve(gateway, stream.unwrap()));
            }
        });
        address
    }

    fn converse<D: Dialogue>(mut self, mut stream: TcpStream) {
        let (mut dialogue, mut input, mut buffer) = (D::default(), Vec::new(), [0; 4096]);
        stream.set_nodelay(true).unwrap();
        while let Ok(count @ 1..) = stream.read(&mut buffer) {
            input.extend_from_slice(&buffer[..count]);
            let mut replies = Vec::new();
            let taken = dialogue.hear(&input, &mut self, &mut replies).unwrap();
            input.drain(..taken);
            // In pieces, which a device must put together.
            if self.is_losing
                || replies
                    .chunks(3)
                    .any(|piece| stream.write_all(piece).is_err())
            {
                return;
            }
        }
    }

    fn answer_datagrams(mut self, socket: &UdpSocket) {
        let mut buffer = [0; 2048];
        while let Ok((count, device)) = socket.recv_from(&mut buffer) {
            let mut reply = Vec::new();
            teltonika::hear_datagram(&buffer[..count], &mut self, &mut reply).unwrap();
            if !std::mem::take(&mut self.is_losing) {
                socket.send_to(&reply, device).unwrap();
            }
        }
    }

    fn answer_requests(mut self, stream: TcpStream) {
        let mut reader = BufReader::new(&stream);
        loop {
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                return;
            };
            let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
            let mut body = vec![0; header("Content-Length: ").map_or(0, |it| it.parse().unwrap())];
            reader.read_exact(&mut body).unwrap();
            let query = target.split_once('?').unwrap_or_default().1;
            osmand::hear_request(query, header("Content-Type: "), &body, &mut self).unwrap();
            if self.is_losing {
                return;
            }
            (&stream)
                .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n")
                .unwrap();
        }
    }
}
