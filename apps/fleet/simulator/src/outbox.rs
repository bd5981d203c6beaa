//! What a device has yet to get acknowledged.
//!
//! No fix is stored. A vehicle is deterministic, so a copy of it stands for all the fixes that
//! follow, and an outage of any length takes no more memory.

use std::collections::VecDeque;

use fleet_protocols::{Fix, Millis};

use crate::timetable::Timetable;
use crate::vehicle::Vehicle;

/// Fixes that are sent and acknowledged together.
pub struct Packet {
    before: Vehicle,
    is_backwards: bool,
    pub fixes: u8,
    /// When the timetable wanted it sent.
    pub due: Millis,
    /// Tells it from the device's other packets that await an answer.
    pub id: u8,
    /// How many answers it has yet to get.
    pub answers: u8,
}

pub struct Outbox {
    pub timetable: Timetable,
    /// At the newest fix that is in a packet.
    vehicle: Vehicle,
    /// The time of the last upload, once there has been one.
    due_until: Option<Millis>,
    fixes_in_a_packet: u8,
    /// The past, if it is sent newest first.
    stored: Vec<Packet>,
    /// In the order of their first sending.
    pub unanswered: VecDeque<Packet>,
    last_id: u8,
}

impl Outbox {
    pub fn new(vehicle: Vehicle, timetable: Timetable, fixes_in_a_packet: u8) -> Self {
        Self {
            timetable,
            vehicle,
            due_until: None,
            fixes_in_a_packet,
            stored: Vec::new(),
            unanswered: VecDeque::new(),
            last_id: 0,
        }
    }

    /// Puts history and backlog aside, to be sent backwards whenever nothing newer is due.
    pub fn store_the_past(&mut self) {
        let mut fixes = Vec::new();
        while let Some(mut packet) = self.drive(self.timetable.backlog_end(), &mut fixes) {
            packet.is_backwards = true;
            self.stored.push(packet);
        }
    }

    pub fn packets_in_an_upload(&self) -> u64 {
        (self.timetable.fixes_in_a_period()).div_ceil(self.fixes_in_a_packet.into())
    }

    pub fn fall_due(&mut self, upload: Millis) {
        self.due_until = Some(upload);
    }

    /// Whether the newest fix that is due is in a packet.
    pub fn is_up_to_date(&self) -> bool {
        self.due_until.is_none_or(|due| self.vehicle.time() >= due)
    }

    /// Adds a packet to the unanswered, if one is due, and gives its fixes.
    pub fn pack(&mut self, fixes: &mut Vec<Fix>) -> Option<&mut Packet> {
        let mut packet = match self.drive(self.due_until?, fixes) {
            Some(packet) => packet,
            None => {
                let packet = self.stored.pop()?;
                packet.recall(&self.timetable, fixes);
                packet
            }
        };
        loop {
            self.last_id = self.last_id.wrapping_add(1);
            if self.unanswered.iter().all(|other| other.id != self.last_id) {
                break;
            }
        }
        packet.id = self.last_id;
        self.unanswered.push_back(packet);
        self.unanswered.back_mut()
    }

    fn drive(&mut self, until: Millis, fixes: &mut Vec<Fix>) -> Option<Packet> {
        if self.vehicle.time() >= until {
            return None;
        }
        let before = self.vehicle.clone();
        fixes.clear();
        while self.vehicle.time() < until && fixes.len() < self.fixes_in_a_packet.into() {
            fixes.push(next_fix(&mut self.vehicle, &self.timetable));
        }
        Some(Packet {
            before,
            is_backwards: false,
            fixes: fixes.len() as u8,
            due: self.timetable.upload_of(self.vehicle.time()),
            id: 0,
            answers: 0,
        })
    }
}

impl Packet {
    /// Makes its fixes again.
    pub fn recall(&self, timetable: &Timetable, fixes: &mut Vec<Fix>) {
        let mut vehicle = self.before.clone();
        fixes.clear();
        fixes.extend((0..self.fixes).map(|_| next_fix(&mut vehicle, timetable)));
        if self.is_backwards {
            fixes.reverse();
        }
    }
}

fn next_fix(vehicle: &mut Vehicle, timetable: &Timetable) -> Fix {
    vehicle.advance(timetable.step_after(vehicle.time()))
}
