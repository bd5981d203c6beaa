//! How a vehicle's position and records become rows.

use rainband::Output;

use super::Tracker;
use super::state::Head;
use crate::analysis::{Activity, Record, SILENCE};
use crate::master::{DrivingRules, NOBODY};
use crate::pipeline::tuples::{
    CrewMessage, CrewNews, Live, NOTES, Owner, Row, Status, TRIPS, TripChange,
};
use crate::records::Crew;

impl Tracker<'_> {
    pub fn show_pending(&mut self, is_pending: bool) {
        let row = Row::Pending {
            vehicle: self.owner.vehicle,
            crew: NOBODY,
            is_pending,
        };
        self.out.emit_to(NOTES, row);
    }

    pub fn show_live(&mut self) {
        let Head {
            carry,
            heard,
            is_silent,
            ..
        } = &mut self.track.head;
        *is_silent = self.now - *heard >= SILENCE;
        let last = carry.last();
        let live = Live {
            driver: carry.driver(),
            status: match carry.activity() {
                _ if *is_silent => Status::Silent,
                Activity::Driving => Status::Driving,
                Activity::Idling => Status::Idling,
                Activity::Stopped => Status::Stopped,
            },
            time: last.map(|fix| fix.time),
            heard: *heard,
            place: carry.position(),
            kmh: carry.kmh(),
            heading: last.and_then(|fix| fix.heading),
            odometer_m: carry.odometer_m(),
            fuel_percent: last.and_then(|fix| fix.fuel_percent),
            fuel_dl: last.and_then(|fix| fix.fuel_dl),
            transaction: self.out.transaction().map_or(0, |it| it.id),
        };
        self.out.emit(Row::Live(self.owner, live));
    }

    /// A record that another with its key replaces need not be voided, but it may have been
    /// another driver's.
    pub fn supersede(&mut self, old: Record, has_successor: bool) {
        match has_successor {
            true => announce(self.owner, &old, false, self.out),
            false => write(self.owner, Row::Void, old, false, self.out),
        }
    }

    /// For one that a fold of the past has found.
    pub fn write_again(&mut self, record: Record) {
        write(self.owner, Row::Record, record, false, self.out);
    }
}

/// Emits a record as `row`, and tells the driver's stage if that concerns it.
pub(super) fn write(
    owner: Owner,
    row: fn(Owner, Record) -> Row,
    record: Record,
    is_live: bool,
    out: &mut Output<Row>,
) {
    announce(owner, &record, is_live, out);
    out.emit(row(owner, record));
}

fn announce(owner: Owner, record: &Record, is_live: bool, out: &mut Output<Row>) {
    if let Record::Leg(leg) = record
        && leg.is_trip
        && leg.rules != DrivingRules::None
    {
        let crew = Crew::of(leg.driver, owner.vehicle);
        let news = CrewNews::Trip(TripChange {
            owner,
            start: leg.start,
            end: leg.end,
            is_live,
        });
        out.emit_to(TRIPS, CrewMessage { crew, news });
    }
}
