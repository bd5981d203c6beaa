//! A device's conduct: it sends when an upload is due, and again until it is acknowledged.

use std::io;

use fastrand::Rng;
use fleet_protocols::{Fix, Millis, Protocol};
use mio::net::UdpSocket;
use mio::{Registry, Token};

use crate::link::{Connection, Stage};
use crate::outbox::{Outbox, Packet};
use crate::summary::Tally;
use crate::wire::teltonika::{self, Label, Padding};
use crate::wire::{Answer, Speaker};

pub const NEVER: Millis = Millis::MAX;
/// A connection that owes an answer and is silent for this long is given up.
const TCP_TIMEOUT: Millis = 20_000;
/// These two double with each failure in a row, up to `LONGEST_PAUSE`, and are drawn out by chance.
const UDP_TIMEOUT: Millis = 1000;
const RECONNECT_PAUSE: Millis = 250;
const LONGEST_PAUSE: Millis = 4000;
/// How many uploads may await their answers. Further ones wait in the device.
const UPLOADS_AHEAD: u64 = 4;
const MOST_PACKETS_AHEAD: u64 = 128;

/// What all devices share.
pub struct World {
    pub now: Millis,
    /// Of the run's time, since 1970.
    pub start: Millis,
    pub registry: Registry,
    pub udp_sockets: Vec<UdpSocket>,
    /// When each device is to be woken. Apart from the devices, so that a search is quick.
    pub alarms: Vec<Millis>,
    pub padding: Option<Padding>,
    pub tally: Tally,
    pub random: Rng,
    pub fixes: Vec<Fix>,
    pub output: Vec<u8>,
    pub input: Vec<u8>,
}

pub enum Link {
    Tcp(Option<Connection>),
    /// The packet id tells the socket's devices apart.
    Udp {
        socket: usize,
        packet_id: u16,
    },
}

pub struct Device {
    /// Its place among the devices and their alarms, and its connection's token.
    index: usize,
    speaker: Speaker,
    pub outbox: Outbox,
    link: Link,
    most_unanswered: usize,
    failures: u8,
    has_connected: bool,
}

impl Device {
    pub fn new(index: usize, speaker: Speaker, outbox: Outbox, link: Link) -> Self {
        let most_unanswered = match speaker.dialect.protocol() {
            Protocol::Osmand => 1,
            _ => (UPLOADS_AHEAD * outbox.packets_in_an_upload()).min(MOST_PACKETS_AHEAD) as usize,
        };
        Self {
            index,
            speaker,
            outbox,
            link,
            most_unanswered,
            failures: 0,
            has_connected: false,
        }
    }

    pub fn upload(&mut self, due: Millis, world: &mut World) {
        self.outbox.fall_due(due);
        self.attempt(world, Self::send_new);
        let counts = &mut world.tally.counts;
        counts.uploads += 1;
        counts.fixes += self.outbox.timetable.fixes_due_at(due);
        counts.delayed_uploads += u64::from(!self.outbox.is_up_to_date());
    }

    /// Its alarm has rung.
    pub fn wake(&mut self, world: &mut World) {
        self.attempt(world, |device, world| match &mut device.link {
            Link::Tcp(Some(_)) => Err(io::Error::other("no answer")),
            Link::Tcp(none) => {
                let token = Token(device.index);
                *none = Some(Connection::open(
                    device.speaker.service,
                    &world.registry,
                    token,
                )?);
                device.await_answer(world);
                Ok(())
            }
            Link::Udp { .. } => {
                device.note_failure("no answer over UDP", world);
                device.send_again(world);
                device.await_answer(world);
                Ok(())
            }
        });
    }

    /// Something has happened on its connection.
    pub fn attend(&mut self, is_closed: bool, world: &mut World) {
        self.attempt(world, |device, world| {
            device.listen(world)?;
            if is_closed {
                return Err(io::Error::other("the service closed the connection"));
            }
            device.send_new(world)
        });
    }

    pub fn hear_datagram(&mut self, label: &Label, world: &mut World) {
        let is_meant = |packet: &Packet| (packet.id, packet.fixes) == (label.avl_id, label.fixes);
        if let Some(place) = self.outbox.unanswered.iter().position(is_meant) {
            self.acknowledge(place, world);
            self.attempt(world, Self::send_new);
        }
    }

    /// Does something and writes what came of it, or else hangs up and tries later.
    fn attempt(
        &mut self,
        world: &mut World,
        action: impl FnOnce(&mut Self, &mut World) -> io::Result<()>,
    ) {
        world.output.clear();
        let outcome = action(self, world).and_then(|()| match &mut self.link {
            Link::Tcp(Some(connection)) => {
                world.tally.counts.bytes += world.output.len() as u64;
                connection.write(&world.output)
            }
            _ => Ok(()),
        });
        if let (Err(error), Link::Tcp(connection)) = (outcome, &mut self.link) {
            *connection = None;
            world.alarms[self.index] = self.after_pause(RECONNECT_PAUSE, world);
            self.note_failure(error, world);
        }
    }

    fn listen(&mut self, world: &mut World) -> io::Result<()> {
        let Link::Tcp(Some(connection)) = &mut self.link else {
            return Ok(());
        };
        if connection.stage == Stage::Connecting {
            if connection.is_made()? {
                connection.stage = Stage::Greeting;
                world.tally.counts.reconnects += u64::from(self.has_connected);
                self.has_connected = true;
                if !self.speaker.greet(&mut world.output) {
                    self.take(Answer::Welcome, world)?;
                }
            }
            return Ok(());
        }
        connection.read(&mut world.input)?;
        while let Link::Tcp(Some(Connection { stage, unread, .. })) = &mut self.link
            && !unread.is_empty()
            && let Some((answer, length)) = (self.speaker)
                .hear(unread, *stage == Stage::Welcome, &mut world.output)
                .map_err(io::Error::other)?
        {
            unread.drain(..length);
            self.take(answer, world)?;
        }
        Ok(())
    }

    fn take(&mut self, answer: Answer, world: &mut World) -> io::Result<()> {
        match (answer, self.outbox.unanswered.front_mut(), &mut self.link) {
            (Answer::Other, ..) => {}
            (Answer::Welcome, _, Link::Tcp(Some(connection))) => {
                connection.stage = Stage::Welcome;
                self.send_again(world);
                self.await_the_unanswered(world);
            }
            (Answer::Taken(count), Some(packet), _)
                if count.is_none_or(|count| count == u32::from(packet.fixes)) =>
            {
                packet.answers -= 1;
                if packet.answers == 0 {
                    self.acknowledge(0, world);
                }
            }
            _ => return Err(io::Error::other("the answer does not fit what was sent")),
        }
        Ok(())
    }

    fn acknowledge(&mut self, place: usize, world: &mut World) {
        if let Some(packet) = self.outbox.unanswered.remove(place) {
            world
                .tally
                .acknowledge(packet.fixes, world.now - packet.due);
            self.failures = 0;
        }
        // Answers to later datagrams must not put off the resending of a lost one.
        if place == 0 {
            self.await_the_unanswered(world);
        }
    }

    fn send_new(&mut self, world: &mut World) -> io::Result<()> {
        let can_send = match &self.link {
            Link::Tcp(connection) => {
                (connection.as_ref()).is_some_and(|it| it.stage == Stage::Welcome)
            }
            Link::Udp { .. } => true,
        };
        while can_send
            && self.outbox.unanswered.len() < self.most_unanswered
            && let Some(packet) = self.outbox.pack(&mut world.fixes)
        {
            send(&mut self.speaker, &self.link, packet, world);
            if self.outbox.unanswered.len() == 1 {
                self.await_answer(world);
            }
        }
        Ok(())
    }

    fn send_again(&mut self, world: &mut World) {
        for packet in &mut self.outbox.unanswered {
            packet.recall(&self.outbox.timetable, &mut world.fixes);
            send(&mut self.speaker, &self.link, packet, world);
            world.tally.counts.resends += 1;
        }
    }

    fn await_the_unanswered(&self, world: &mut World) {
        if self.outbox.unanswered.is_empty() {
            world.alarms[self.index] = NEVER;
        } else {
            self.await_answer(world);
        }
    }

    fn await_answer(&self, world: &mut World) {
        world.alarms[self.index] = match self.link {
            Link::Tcp(_) => world.now + TCP_TIMEOUT,
            Link::Udp { .. } => self.after_pause(UDP_TIMEOUT, world),
        };
    }

    fn after_pause(&self, first: Millis, world: &mut World) -> Millis {
        let pause = (first << self.failures.min(8)).min(LONGEST_PAUSE);
        world.now + world.random.i64(pause..2 * pause)
    }

    fn note_failure(&mut self, cause: impl std::fmt::Display, world: &mut World) {
        self.failures = self.failures.saturating_add(1);
        let (identity, service) = (&self.speaker.identity, self.speaker.service);
        (world.tally).note_trouble(format!("device {identity} to {service}: {cause}"));
    }
}

/// Sends the packet whose fixes are in `world`. For a connection it joins the output.
fn send(speaker: &mut Speaker, link: &Link, packet: &mut Packet, world: &mut World) {
    let World { fixes, output, .. } = world;
    fixes.iter_mut().for_each(|fix| fix.time += world.start);
    match *link {
        Link::Tcp(_) => packet.answers = speaker.upload(fixes, world.padding.as_mut(), output),
        Link::Udp { socket, packet_id } => {
            output.clear();
            teltonika::datagram(speaker, packet_id, packet.id, fixes, output);
            // One that cannot be sent is as good as lost, and the timeout mends both.
            let sent = world.udp_sockets[socket].send(output).unwrap_or(0);
            world.tally.counts.bytes += sent as u64;
        }
    }
}
