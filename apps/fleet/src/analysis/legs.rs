//! Trips and stops.

use fleet_protocols::distance_m;
use serde::{Deserialize, Serialize};

use super::fold::Span;
use super::motion::PARKED_DRIFT_M;
use super::{Activity, Leg, Record};
use crate::master::DrivingRules;
use crate::time::{MINUTE, Millis};

/// To stand for this long ends a trip. Shorter halts are part of it.
const SHORTEST_STOP: Millis = 3 * MINUTE;

/// With both, the vehicle has moved, but not yet far enough for that to be a trip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Legs {
    stop: Option<Leg>,
    trip: Option<Leg>,
}

fn close(leg: Leg, closed: &mut Vec<Record>) {
    if leg.end > leg.start {
        closed.push(Record::Leg(Leg {
            is_ongoing: false,
            ..leg
        }));
    }
}

impl Legs {
    pub(super) fn open(&self) -> Option<Leg> {
        self.stop.or(self.trip).filter(|leg| leg.end > leg.start)
    }

    /// `kmh` and `has_parked` are as at the span's end.
    pub(super) fn pass(
        &mut self,
        span: &Span,
        kmh: Option<f64>,
        has_parked: bool,
        rules: DrivingRules,
        closed: &mut Vec<Record>,
    ) {
        let leg_from = |is_trip, start, from| Leg {
            is_trip,
            driver: span.driver,
            start,
            end: start,
            from,
            to: from,
            distance_m: 0.0,
            top_kmh: 0.0,
            rules,
            is_ongoing: true,
        };
        if self.trip.is_none() {
            self.stop
                .get_or_insert(leg_from(false, span.start, span.from));
        }
        if span.activity == Activity::Driving {
            let handed_over = self
                .trip
                .take_if(|trip| (trip.driver, trip.rules) != (span.driver, rules));
            handed_over
                .filter(|_| self.stop.is_none())
                .inspect(|&trip| close(trip, closed));
            let trip = self
                .trip
                .get_or_insert(leg_from(true, span.start, span.from));
            (trip.end, trip.from, trip.to) = (span.end, trip.from.or(span.to), span.to);
            trip.distance_m += span.distance_m;
            trip.top_kmh = [span.kmh, kmh]
                .into_iter()
                .flatten()
                .fold(trip.top_kmh, f64::max);
            let has_left = || match trip.from.zip(trip.to) {
                Some((from, to)) if distance_m(from, to) >= PARKED_DRIFT_M => true,
                _ => trip.end - trip.start >= SHORTEST_STOP,
            };
            if let Some(stop) = self.stop.take_if(|_| has_left()) {
                close(
                    Leg {
                        end: trip.start,
                        ..stop
                    },
                    closed,
                );
            }
        }
        let ended = self
            .trip
            .take_if(|trip| has_parked || span.end - trip.end >= SHORTEST_STOP);
        if let Some(trip) = ended.filter(|_| self.stop.is_none()) {
            close(trip, closed);
            self.stop = Some(leg_from(false, trip.end, trip.to));
        }
        if let (Some(stop), None) = (&mut self.stop, self.trip) {
            stop.from = stop.from.or(span.to);
            (stop.end, stop.to) = (span.end, stop.from);
        }
    }
}
