//! Which rules a vehicle breaks at one fix.

use fleet_protocols::{Alarm, Position};
use serde::{Deserialize, Serialize};

use super::episodes::{Breach, Episodes};
use super::motion::Step;
use super::{Activity, Kind, Reading, Record, Violation};
use crate::master::{Id, Limits, Profile, Zone};
use crate::time::{Millis, SECOND, seconds};

/// One g, in km/h a second.
const G: f64 = 35.304;
/// Acceleration is measured over this long. Over less, rounded speeds would look harsh.
const ACCELERATION_OVER: std::ops::RangeInclusive<Millis> = 900..=3 * SECOND;

/// A vehicle at one fix.
pub(super) struct Moment<'a> {
    pub reading: &'a Reading,
    pub step: &'a Step,
    pub rpm: Option<u16>,
    pub place: Option<Position>,
    pub activity: Activity,
    pub driver: Id,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Watch {
    episodes: Episodes,
    /// The reported speed from which the next acceleration is measured.
    reference: Option<(f64, Millis)>,
    /// That of the zones at the last believed position.
    zone_limit: Option<f64>,
}

fn lowest(limits: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    limits
        .into_iter()
        .flatten()
        .filter(|&limit| limit > 0.0)
        .reduce(f64::min)
}

impl Kind {
    pub(super) fn of_zone(zone: &Zone) -> Self {
        match zone.is_danger {
            true => Self::DangerZone,
            false => Self::Visit,
        }
    }
}

/// A limit of 0 is none.
fn above(kind: Kind, value: Option<f64>, limit: Option<f64>, hold_s: u32) -> Option<Breach> {
    let hold = Millis::from(hold_s) * SECOND;
    (value? > lowest([limit])?).then_some(Breach {
        value,
        limit,
        hold,
        ..Breach::of(kind)
    })
}

impl Watch {
    pub(super) fn ongoing(&self) -> impl Iterator<Item = Violation> {
        self.episodes.ongoing()
    }

    pub(super) fn is_speeding(&self) -> bool {
        self.episodes.has(Kind::Speeding)
    }

    /// Returns the violations that this fix confirms.
    pub(super) fn look(
        &mut self,
        moment: &Moment<'_>,
        limits: &Limits,
        profile: &Profile,
        closed: &mut Vec<Record>,
    ) -> Vec<Violation> {
        let (fix, step, mut breaches) = (&moment.reading.fix, moment.step, Vec::new());
        if let Some(position) = step.position {
            let zones = profile.zones_around(position, fix.time);
            self.zone_limit = lowest(zones.iter().map(|(_, zone)| zone.speed_limit));
            breaches.extend(zones.iter().map(|&(id, zone)| Breach {
                zone: id,
                value: step.kmh,
                hold: zone.confirmation(),
                ..Breach::of(Kind::of_zone(zone))
            }));
        }

        let road = lowest([self.zone_limit, fix.speed_limit.map(|limit| limit.kmh())]);
        let limit = lowest([road.or(Some(limits.speed_limit)), Some(limits.speed_cap)]);
        breaches.extend(above(Kind::Speeding, step.kmh, limit, limits.speeding_for));
        let rpm = moment.rpm.map(f64::from);
        breaches.extend(above(
            Kind::OverRev,
            rpm,
            Some(limits.rpm_limit),
            limits.over_rev_for,
        ));
        if moment.activity == Activity::Idling && limits.idling_for > 0 {
            let hold = Millis::from(limits.idling_for) * SECOND;
            let limit = Some(limits.idling_for.into());
            breaches.push(Breach {
                hold,
                limit,
                ..Breach::of(Kind::Idling)
            });
        }

        let is_too_soon = self
            .reference
            .is_some_and(|(_, then)| fix.time - then < *ACCELERATION_OVER.start());
        let gain = step.reported_kmh.filter(|_| !is_too_soon).and_then(|kmh| {
            let (before, then) = self.reference.replace((kmh, fix.time))?;
            (ACCELERATION_OVER.contains(&(fix.time - then)))
                .then(|| (kmh - before) / seconds(fix.time - then) / G)
        });
        breaches.extend(above(
            Kind::HarshAcceleration,
            gain,
            Some(limits.harsh_acceleration),
            0,
        ));
        breaches.extend(above(
            Kind::HarshBraking,
            gain.map(|g| -g),
            Some(limits.harsh_braking),
            0,
        ));

        // What the device has felt and what the speeds show are one event.
        breaches.extend(fix.alarms.iter().map(|alarm| {
            Breach::of(match alarm {
                Alarm::HarshAcceleration => Kind::HarshAcceleration,
                Alarm::HarshBraking => Kind::HarshBraking,
                Alarm::HarshCornering => Kind::HarshCornering,
                other => Kind::Alarm(other),
            })
        }));

        let is_only_a_sign_in =
            fix.badge.is_some() && fix.position.is_none() && fix.ignition.is_none();
        let can_tell = |kind| match kind {
            Kind::DangerZone | Kind::Visit => step.position.is_some(),
            Kind::Speeding => step.kmh.is_some(),
            Kind::HarshAcceleration | Kind::HarshBraking => !is_too_soon,
            _ => !is_only_a_sign_in,
        };
        self.episodes.observe(moment, &breaches, can_tell, closed)
    }
}
