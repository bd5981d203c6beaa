//! Turns what holds at each fix into episodes, with a start, an end and a peak.

use serde::{Deserialize, Serialize};

use super::rules::Moment;
use super::{Activity, Kind, Record, SILENCE, Violation};
use crate::master::{Id, NOBODY};
use crate::time::{Millis, seconds};

/// A rule that is broken at one fix.
pub(super) struct Breach {
    pub kind: Kind,
    pub zone: Id,
    pub value: Option<f64>,
    pub limit: Option<f64>,
    /// For how long it must be broken to count.
    pub hold: Millis,
}

impl Breach {
    pub(super) fn of(kind: Kind) -> Self {
        Self {
            kind,
            zone: NOBODY,
            value: None,
            limit: None,
            hold: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Episode {
    violation: Violation,
    is_confirmed: bool,
    /// At its last fix.
    was_standing: bool,
    /// For how long the rule must be kept again to end it.
    release: Millis,
    /// Since when it has been.
    cleared: Option<Millis>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Episodes(Vec<Episode>);

impl Episodes {
    pub(super) fn ongoing(&self) -> impl Iterator<Item = Violation> {
        self.0
            .iter()
            .filter(|it| it.is_confirmed)
            .map(|it| it.violation)
    }

    pub(super) fn has(&self, kind: Kind) -> bool {
        self.0.iter().any(|it| it.violation.kind == kind)
    }

    /// `can_tell` says for which kinds the lack of a breach means that the rule is kept. Returns
    /// the violations that are newly confirmed.
    pub(super) fn observe(
        &mut self,
        moment: &Moment<'_>,
        breaches: &[Breach],
        can_tell: impl Fn(Kind) -> bool,
        closed: &mut Vec<Record>,
    ) -> Vec<Violation> {
        let time = moment.reading.fix.time;
        let is_of =
            |breach: &Breach, it: &Violation| (breach.kind, breach.zone) == (it.kind, it.zone);
        let mut raised = Vec::new();
        self.0.retain_mut(|episode| {
            let it = episode.violation;
            let is_after_silence = time - it.end > SILENCE;
            let has_driven_between = it.kind == Kind::Idling && moment.step.has_moved;
            // A vehicle stays in a zone while its device is silent.
            let end = if it.zone == NOBODY && (is_after_silence || has_driven_between) {
                it.end
            } else if !can_tell(it.kind) || breaches.iter().any(|breach| is_of(breach, &it)) {
                return true;
            } else {
                let cleared = *episode.cleared.get_or_insert(time);
                if episode.is_confirmed && time - cleared < episode.release {
                    return true;
                }
                // It has parked, and its device has gone to sleep before that could be confirmed.
                if !episode.is_confirmed && is_after_silence && episode.was_standing {
                    episode.is_confirmed = true;
                    raised.push(it);
                }
                cleared
            };
            if episode.is_confirmed {
                closed.push(Record::Violation(Violation {
                    end,
                    is_ongoing: false,
                    ..it
                }));
            }
            false
        });

        for breach in breaches {
            let at = self.0.iter().position(|it| is_of(breach, &it.violation));
            let episode = match at {
                Some(at) => &mut self.0[at],
                None => self.0.push_mut(Episode::start(breach, moment)),
            };
            let it = &mut episode.violation;
            (it.end, episode.cleared) = (time, None);
            episode.was_standing = moment.activity != Activity::Driving;
            let value = match it.kind {
                Kind::Idling => Some(seconds(time - it.start)),
                _ => breach.value,
            };
            if value > it.peak {
                (it.peak, it.limit) = (value, breach.limit);
            }
            if !episode.is_confirmed && time - it.start >= breach.hold {
                (episode.is_confirmed, it.is_late) = (true, moment.reading.is_late);
                raised.push(*it);
            }
        }
        raised
    }
}

impl Episode {
    fn start(breach: &Breach, moment: &Moment<'_>) -> Self {
        let time = moment.reading.fix.time;
        Self {
            violation: Violation {
                kind: breach.kind,
                zone: breach.zone,
                driver: moment.driver,
                start: time,
                end: time,
                place: moment.place,
                peak: breach.value,
                limit: breach.limit,
                is_ongoing: true,
                is_late: false,
            },
            is_confirmed: false,
            was_standing: false,
            release: if breach.zone == NOBODY {
                0
            } else {
                breach.hold
            },
            cleared: None,
        }
    }
}
