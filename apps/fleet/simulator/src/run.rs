//! The loop that keeps all devices to their timetables.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fastrand::Rng;
use fleet_protocols::Millis;
use mio::{Events, Poll, Token};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::clock::Clock;
use crate::device::{Device, Link, NEVER, World};
use crate::link::{self, DEVICES_ON_A_UDP_SOCKET};
use crate::options::{Options, millis};
use crate::outbox::Outbox;
use crate::road::Depot;
use crate::roster::{Key, company_of};
use crate::summary::{Summary, Tally};
use crate::timetable::Timetable;
use crate::vehicle::Vehicle;
use crate::wire::teltonika::{self, Padding};
use crate::wire::{Dialect, Speaker};

/// Before the start, so that the service's queue of new connections does not overflow.
const CONNECTIONS_A_MILLISECOND: usize = 5;
const ALARMS_EVERY: Millis = 50;
/// Answers gather for this long, so that they do not each cost a wake-up.
const NAP: Duration = Duration::from_millis(1);
/// In a burst, sending and listening take turns of this many.
const TURN: usize = 512;

/// Drives the [`roster`](crate::roster()) until the time is up or a signal comes, and then goes on
/// until all is acknowledged, patience runs out, or another signal comes.
pub fn run(options: &Options) -> io::Result<Summary> {
    options.check()?;
    let mut simulation = Simulation::new(options)?;
    let signalled = Arc::new(AtomicBool::new(false));
    let hook = |signal| signal_hook::flag::register(signal, Arc::clone(&signalled));
    let hooks = [hook(SIGINT)?, hook(SIGTERM)?];
    let outcome = simulation.run(options, &signalled);
    for hook in hooks {
        signal_hook::low_level::unregister(hook);
    }
    outcome.map(|()| simulation.world.tally.finish(simulation.world.now))
}

struct Simulation {
    clock: Clock,
    poll: Poll,
    /// In the order of their uploads.
    devices: Vec<Device>,
    /// The indexes of those that use UDP, socket after socket.
    udp_devices: Vec<usize>,
    world: World,
    upload_every: Millis,
    /// How many uploads have fallen due.
    uploads: usize,
}

impl Simulation {
    fn new(options: &Options) -> io::Result<Self> {
        let mut tally = Tally::new();
        let mut random = Rng::with_seed(options.seed);
        let (devices, udp_devices) = equip(options, &mut random);
        let connections = devices.len() - udp_devices.len();
        let udp_sockets = udp_devices.len().div_ceil(DEVICES_ON_A_UDP_SOCKET);
        link::make_room_for(connections + udp_sockets)?;

        let poll = Poll::new()?;
        let udp_sockets = (devices.len()..devices.len() + udp_sockets)
            .map(|token| link::udp_socket(options.teltonika, poll.registry(), Token(token)))
            .collect::<io::Result<_>>()?;
        let lead = (connections / CONNECTIONS_A_MILLISECOND) as Millis;
        let clock = Clock::starting_after(lead + 4 * ALARMS_EVERY);
        let now = clock.now();
        let mut alarms: Vec<_> = devices.iter().map(|_| now + random.i64(0..=lead)).collect();
        udp_devices.iter().for_each(|&index| alarms[index] = NEVER);
        tally.counts.vehicles = options.vehicles;
        tally.counts.start_ms = clock.start;
        let world = World {
            now,
            start: clock.start,
            registry: poll.registry().try_clone()?,
            udp_sockets,
            alarms,
            padding: (options.packet_bytes).map(|bytes| Padding::new(bytes, random.fork())),
            tally,
            random,
            fixes: Vec::new(),
            output: Vec::new(),
            input: vec![0; 4096],
        };
        Ok(Self {
            clock,
            poll,
            devices,
            udp_devices,
            world,
            upload_every: options.upload_period(),
            uploads: 0,
        })
    }

    fn run(&mut self, options: &Options, signalled: &AtomicBool) -> io::Result<()> {
        let mut events = Events::with_capacity(TURN);
        let mut end = options.length.map_or(NEVER, millis);
        let mut next_alarms = self.world.now;
        loop {
            let now = self.tell_time();
            if signalled.swap(false, Ordering::Relaxed) {
                if now >= end {
                    return Ok(());
                }
                end = now;
            }
            self.upload(end);
            if now >= next_alarms {
                self.ring_alarms();
                next_alarms = now + ALARMS_EVERY;
            }

            let mut next = next_alarms;
            let counts = &self.world.tally.counts;
            if self.next_upload() < end {
                next = next.min(self.next_upload());
            } else if now >= end
                && (counts.acknowledged == counts.fixes || now - end >= millis(options.patience))
            {
                return Ok(());
            }
            if next > self.tell_time() && events.iter().count() < TURN {
                std::thread::sleep(NAP);
            }
            let wait = Duration::from_millis((next - self.tell_time()).max(0) as u64);
            match self.poll.poll(&mut events, Some(wait)) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                outcome => outcome.map(|()| self.attend(&events))?,
            }
        }
    }

    fn tell_time(&mut self) -> Millis {
        self.world.now = self.clock.now();
        self.world.now
    }

    fn next_upload(&self) -> Millis {
        let (round, index) = (
            self.uploads / self.devices.len(),
            self.uploads % self.devices.len(),
        );
        self.devices[index].outbox.timetable.first_upload + round as Millis * self.upload_every
    }

    fn upload(&mut self, end: Millis) {
        for _ in 0..TURN {
            let due = self.next_upload();
            if due > self.world.now || due >= end {
                break;
            }
            let behind = self.tell_time() - due;
            let counts = &mut self.world.tally.counts;
            counts.behind_ms = counts.behind_ms.max(behind);
            let index = self.uploads % self.devices.len();
            self.devices[index].upload(due, &mut self.world);
            self.uploads += 1;
        }
    }

    fn ring_alarms(&mut self) {
        for (index, device) in self.devices.iter_mut().enumerate() {
            if self.world.alarms[index] <= self.world.now {
                device.wake(&mut self.world);
            }
        }
    }

    fn attend(&mut self, events: &Events) {
        for event in events {
            self.tell_time();
            let Token(token) = event.token();
            match self.devices.get_mut(token) {
                Some(device) => device.attend(event.is_read_closed(), &mut self.world),
                None => self.hear_datagrams(token - self.devices.len()),
            }
        }
    }

    fn hear_datagrams(&mut self, socket: usize) {
        let mut answer = [0; 16];
        loop {
            let length = match self.world.udp_sockets[socket].recv(&mut answer) {
                Ok(length) => length,
                // News of an earlier datagram, which answers may wait behind.
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => continue,
                Err(_) => return,
            };
            if let Some(label) = teltonika::hear_datagram(&answer[..length])
                && let Some(sharers) = self.udp_devices.chunks(DEVICES_ON_A_UDP_SOCKET).nth(socket)
                && let Some(&index) = sharers.get(usize::from(label.packet_id))
            {
                self.devices[index].hear_datagram(&label, &mut self.world);
            }
        }
    }
}

/// The devices in the order of their uploads, and the indexes of those that use UDP.
fn equip(options: &Options, random: &mut Rng) -> (Vec<Device>, Vec<usize>) {
    let mut plans = Vec::new();
    for number in 0..options.vehicles {
        let seed = random.u64(..);
        let protocol = options.dialect_of(number).protocol();
        plans.push((
            number,
            seed,
            Timetable::new(options, protocol, &mut random.fork()),
        ));
    }
    plans.sort_by_key(|(.., timetable)| timetable.first_upload);

    let (mut devices, mut udp_devices) = (Vec::with_capacity(plans.len()), Vec::new());
    for (index, (number, seed, timetable)) in plans.into_iter().enumerate() {
        let dialect = options.dialect_of(number);
        let depot = Depot::of(company_of(options, number).into());
        let vehicle = Vehicle::of_fleet(seed, timetable.start(), depot, Key::of(number));
        let fixes_in_a_packet = match options.packet_bytes {
            Some(_) => 1,
            None => dialect.most_fixes_in_a_packet(),
        };
        let mut outbox = Outbox::new(vehicle, timetable, fixes_in_a_packet);
        if options.newest_first {
            outbox.store_the_past();
        }
        let mut link = Link::Tcp(None);
        if dialect == Dialect::TeltonikaUdp {
            link = Link::Udp {
                socket: udp_devices.len() / DEVICES_ON_A_UDP_SOCKET,
                packet_id: (udp_devices.len() % DEVICES_ON_A_UDP_SOCKET) as u16,
            };
            udp_devices.push(index);
        }
        let speaker = Speaker::new(dialect, number, options.address_of(dialect.protocol()));
        devices.push(Device::new(index, speaker, outbox, link));
    }
    (devices, udp_devices)
}
