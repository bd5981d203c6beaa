//! One step of the fold, which takes its fix at its word.

use fleet_protocols::{Fix, Position};
use serde::{Deserialize, Serialize};

use super::counter::{Advance, Counter, FUEL_ML, ODOMETER_M};
use super::crossings::crossings;
use super::legs::Legs;
use super::motion::{Ignition, Motion, Step};
use super::rules::{Moment, Watch};
use super::seat::Seat;
use super::tallies::Tallies;
use super::{Activity, Interval, Reading, Record, SILENCE};
use crate::master::{Id, Profile};
use crate::time::{DAY, Millis};

/// An ignition that has been on within this time is wired up, so it can be believed when it is off.
const WIRED_FOR: Millis = 3 * DAY;
/// No engine turns faster, so such a reading means that there is none.
const TOP_RPM: u16 = 12_000;

/// The time between two fixes. What is not measured over it is as at its start.
pub(super) struct Span {
    pub start: Millis,
    pub end: Millis,
    pub from: Option<Position>,
    pub to: Option<Position>,
    pub activity: Activity,
    pub driver: Id,
    pub distance_m: f64,
    pub kmh: Option<f64>,
    pub rpm: Option<u16>,
    pub is_speeding: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Fold {
    pub last: Option<Fix>,
    /// These are as at that fix.
    pub activity: Activity,
    pub driver: Id,
    pub kmh: Option<f64>,
    is_engine_on: Option<bool>,
    /// When the ignition was last reported as on.
    switched_on: Option<Millis>,
    motion: Motion,
    odometer: Counter,
    fuel: Counter,
    seat: Seat,
    interval: Option<Interval>,
    legs: Legs,
    tallies: Tallies,
    watch: Watch,
}

impl Fold {
    /// The last that was believed.
    pub(super) fn position(&self) -> Option<Position> {
        self.motion.position()
    }

    pub(super) fn odometer_m(&self) -> Option<u32> {
        self.odometer.value()
    }

    /// Takes a fix that comes after all the others, and adds the records that it closes. Also
    /// returns whether it has confirmed a violation.
    pub(super) fn add(
        &mut self,
        reading: &Reading,
        profile: &Profile,
        closed: &mut Vec<Record>,
    ) -> (Step, bool) {
        let (fix, time) = (&reading.fix, reading.fix.time);
        let last = self.last.replace(*fix).unwrap_or(*fix);
        let (length, limits) = (time - last.time, profile.limits(time));
        let believed = |rpm: Option<u16>| rpm.filter(|&rpm| rpm <= TOP_RPM);
        let (rpm, was_on) = (
            believed(fix.rpm),
            self.is_engine_on.filter(|_| length <= SILENCE),
        );
        self.is_engine_on = fix.ignition.or(rpm.map(|rpm| rpm > 0)).or(was_on);

        let (from, is_off) = (self.motion.position(), self.is_engine_on == Some(false));
        let ignition = match self.switched_on {
            _ if !is_off || was_on == Some(true) || last.ignition == Some(true) => {
                Ignition::MaybeOn
            }
            Some(then) if time - then <= WIRED_FOR => Ignition::Off,
            _ => Ignition::NeverOn,
        };
        if fix.ignition == Some(true) {
            self.switched_on = Some(time);
        }
        let step = self.motion.step(fix, length, ignition);
        let activity_with = |is_moving, is_on| match (is_moving, is_on) {
            (true, _) => Activity::Driving,
            (false, Some(true)) => Activity::Idling,
            _ => Activity::Stopped,
        };
        let span = Span {
            start: last.time,
            end: time,
            from: from.or(step.position),
            to: self.motion.position(),
            activity: activity_with(step.has_moved, was_on),
            driver: self.driver,
            distance_m: step.distance_m,
            kmh: self
                .kmh
                .filter(|_| last.speed.is_some() && length <= SILENCE)
                .or(step.kmh),
            rpm: believed(last.rpm).filter(|_| length <= SILENCE),
            is_speeding: self.watch.is_speeding() && length <= SILENCE,
        };
        self.chart(&span, closed);
        self.tallies.add_span(&span, profile, closed);

        let was_driving = self.activity == Activity::Driving && length <= SILENCE && !is_off;
        self.activity = activity_with(step.is_moving.unwrap_or(was_driving), self.is_engine_on);
        self.driver = self
            .seat
            .driver_at(fix, span.activity != Activity::Stopped, profile);
        self.kmh = step.kmh;
        let has_parked = is_off && was_on == Some(true) && self.activity == Activity::Stopped;
        self.legs
            .pass(&span, step.kmh, has_parked, limits.driving_rules, closed);

        let odometer = self.odometer.read(fix.odometer_m, time, &ODOMETER_M);
        let fuel_ml =
            self.fuel
                .read(fix.fuel_used_ml, time, &FUEL_ML)
                .map(|advance| match advance {
                    Advance::By(used) => used,
                    Advance::Afresh => 0,
                });
        self.tallies.move_to(time, profile, closed);
        self.tallies.add_fix(
            self.driver,
            step.kmh,
            fuel_ml,
            odometer.zip(self.odometer.value()),
        );

        let moment = Moment {
            reading,
            step: &step,
            rpm,
            place: span.to,
            activity: self.activity,
            driver: self.driver,
        };
        let mut raised = self.watch.look(&moment, &limits, profile, closed);
        if let Some(ends) = from.filter(|_| from == last.position).zip(step.position) {
            let crossed = crossings(ends.into(), &span, &moment, profile);
            closed.extend(crossed.iter().copied().map(Record::Violation));
            raised.extend(crossed);
        }
        raised
            .iter()
            .for_each(|violation| self.tallies.add_violation(violation));
        (step, !raised.is_empty())
    }

    fn chart(&mut self, span: &Span, closed: &mut Vec<Record>) {
        let Span {
            activity,
            driver,
            start,
            end,
            ..
        } = *span;
        if end > start {
            let ended = self
                .interval
                .take_if(|it| (it.activity, it.driver) != (activity, driver));
            closed.extend(ended.map(Record::Interval));
            self.interval
                .get_or_insert(Interval {
                    activity,
                    driver,
                    start,
                    end,
                })
                .end = end;
        }
    }

    /// Whether its step can have a leap. It is quick to tell, and mostly false.
    pub(super) fn may_leap_to(&self, fix: &Fix) -> bool {
        self.motion.may_leap_to(fix)
    }

    /// The records that are not closed, as they stand.
    pub(super) fn open_records(&self) -> impl Iterator<Item = Record> {
        let (interval, leg) = (
            self.interval.map(Record::Interval),
            self.legs.open().map(Record::Leg),
        );
        (self.watch.ongoing().map(Record::Violation))
            .chain(interval)
            .chain(leg)
            .chain(self.tallies.open())
    }
}
