//! Japan's and the EU's limits on continuous and daily driving, over one driver's trips.
//!
//! A week's violations depend only on the trips in a fixed window around it, so a late trip
//! changes a few weeks at most, and the same way whenever it comes.

use std::ops::Range;

use fleet_protocols::Position;

use super::{Kind, SILENCE, Violation};
use crate::master::{DrivingRules, Id, NOBODY};
use crate::time::{DAY, HOUR, MINUTE, Millis, WEEK};

/// Weeks start on Monday in UTC, as a tachograph's do.
const A_MONDAY: Millis = 4 * DAY;
const CONTEXT: Millis = 3 * DAY;

/// A pause of this length is a daily rest.
const DAILY_REST: Millis = 9 * HOUR;
const DAILY_LIMIT: Millis = 9 * HOUR;
const EU_EXTENDED_LIMIT: Millis = 10 * HOUR;
const EU_EXTENSIONS_A_WEEK: usize = 2;
/// Japan counts a part of a break if it is "roughly" 10 minutes.
const JAPAN_SHORT_PART: Range<Millis> = 8 * MINUTE..10 * MINUTE;
/// Duties that start further apart have a day off between them.
const NEXT_DAY: Millis = 36 * HOUR;

/// A trip, as these rules see it.
#[derive(Clone, Copy, Debug)]
pub struct Stint {
    pub vehicle: Id,
    pub start: Millis,
    pub end: Millis,
    pub place: Option<Position>,
    pub rules: DrivingRules,
    pub is_ongoing: bool,
}

pub struct Verdict {
    /// Each with its vehicle, and no driver.
    pub violations: Vec<(Id, Violation)>,
    /// So much more driving after the last stint cannot break a rule.
    pub leeway: Millis,
}

fn week_of(time: Millis) -> Millis {
    time - (time - A_MONDAY).rem_euclid(WEEK)
}

/// The starts of the weeks whose violations can depend on what was driven between these times.
pub fn weeks_around(from: Millis, to: Millis) -> impl Iterator<Item = Millis> {
    (week_of(from - CONTEXT)..=to + CONTEXT).step_by(WEEK as usize)
}

/// When the stints start that a week's violations depend on.
pub fn window_of(week: Millis) -> Range<Millis> {
    week - CONTEXT..week + WEEK + CONTEXT
}

/// Nobody drives two vehicles at once, whatever the shifts say.
fn without_overlaps(stints: impl IntoIterator<Item = Stint>) -> Vec<Stint> {
    let mut reached = Millis::MIN;
    Vec::from_iter(stints.into_iter().filter_map(|stint| {
        let start = stint.start.max(reached);
        reached = reached.max(stint.end);
        (start < stint.end).then_some(Stint { start, ..stint })
    }))
}

/// How long a driver may drive on. Less than 0 is over the limit.
pub struct TimeLeft {
    pub rules: DrivingRules,
    pub is_driving: bool,
    pub until_break: Millis,
    /// Without the extensions that some days may have.
    pub today: Millis,
}

impl TimeLeft {
    /// Stints that started longer ago have no bearing on it.
    pub const LOOKS_BACK: Millis = CONTEXT;
}

/// `stints` are in the order of their starts.
pub fn time_left(stints: &[Stint], now: Millis) -> Option<TimeLeft> {
    let last = *stints.iter().max_by_key(|it| it.end)?;
    // A trip is written some time after it was driven.
    let is_driving = last.is_ongoing && now - last.end < SILENCE;
    // To set off at this instant is what makes the present pause count.
    let now = now.max(last.end);
    let next = Stint {
        start: if is_driving { last.end } else { now },
        end: now + 1,
        ..last
    };
    let (stints, ignored) = (
        without_overlaps(stints.iter().copied().chain([next])),
        &mut Vec::new(),
    );
    Some(TimeLeft {
        rules: last.rules,
        is_driving,
        until_break: judge_stretches(&stints, ignored) + 1,
        today: judge_duties(&stints, ignored) + 1,
    })
}

/// `stints` are those of its window, in the order of their starts.
pub fn judge_week(week: Millis, stints: &[Stint]) -> Verdict {
    let (stints, mut violations) = (without_overlaps(stints.iter().copied()), Vec::new());
    // The next stretch may come under the stricter rules.
    let stretch = judge_stretches(&stints, &mut violations).min(4 * HOUR);
    let leeway = stretch.min(judge_duties(&stints, &mut violations));
    violations.retain(|(_, violation)| week_of(violation.start) == week);
    Verdict { violations, leeway }
}

fn driven(stints: &[Stint]) -> Millis {
    stints.iter().map(|stint| stint.end - stint.start).sum()
}

fn hours(length: Millis) -> f64 {
    length as f64 / HOUR as f64
}

/// The violation from when these stints pass `allowed`, if they do. `peak` and `limit` are what it shows.
fn excess(
    kind: Kind,
    stints: &[Stint],
    allowed: Millis,
    [peak, limit]: [Millis; 2],
) -> Option<(Id, Violation)> {
    let (mut left, last) = (allowed, stints.last()?);
    let passing = stints.iter().find(|stint| {
        left -= stint.end - stint.start;
        left < 0
    })?;
    let violation = Violation {
        kind,
        zone: NOBODY,
        driver: NOBODY,
        start: passing.end + left,
        end: last.end,
        place: passing.place,
        peak: Some(hours(peak)),
        limit: Some(hours(limit)),
        is_ongoing: last.is_ongoing,
        is_late: false,
    };
    Some((passing.vehicle, violation))
}

/// The parts of a break that have been taken so far.
#[derive(Default)]
struct Break {
    counted: Millis,
    /// The parts in a row that were a little short, and how much of them is counted.
    short: (usize, Millis),
}

impl Break {
    /// Returns whether this pause completes it.
    fn add(&mut self, pause: Millis, rules: DrivingRules) -> bool {
        if rules == DrivingRules::Eu {
            let is_complete = pause
                >= if self.counted > 0 {
                    30 * MINUTE
                } else {
                    45 * MINUTE
                };
            self.counted += if pause >= 15 * MINUTE { pause } else { 0 };
            return is_complete;
        }
        if pause >= JAPAN_SHORT_PART.end {
            (self.counted, self.short) = (self.counted + pause, (0, 0));
        } else if pause >= JAPAN_SHORT_PART.start {
            (self.counted, self.short) = match self.short {
                (parts @ ..2, length) => (self.counted + pause, (parts + 1, length + pause)),
                // Three short ones in a row do not count at all.
                (parts, length) => (self.counted - length, (parts, 0)),
            };
        }
        self.counted >= 30 * MINUTE
    }
}

/// Cuts the stints before each one that `starts_anew`, given those since the last cut.
fn cut(stints: &[Stint], mut starts_anew: impl FnMut(&[Stint], &Stint) -> bool) -> Vec<&[Stint]> {
    let (mut runs, mut first) = (Vec::new(), 0);
    for at in 1..=stints.len() {
        if stints
            .get(at)
            .is_none_or(|next| starts_anew(&stints[first..at], next))
        {
            runs.push(&stints[first..at]);
            first = at;
        }
    }
    runs
}

fn pause_before(next: &Stint, run: &[Stint]) -> Millis {
    next.start - run[run.len() - 1].end
}

/// A stretch is the driving between two whole breaks. Returns the leeway.
fn judge_stretches(stints: &[Stint], violations: &mut Vec<(Id, Violation)>) -> Millis {
    let (mut taken, mut leeway) = (Break::default(), 0);
    let stretches = cut(stints, |run, next| {
        let is_complete = taken.add(pause_before(next, run), run[0].rules);
        if is_complete {
            taken = Break::default();
        }
        is_complete
    });
    for stretch in stretches {
        let limit = if stretch[0].rules == DrivingRules::Eu {
            270 * MINUTE
        } else {
            4 * HOUR
        };
        violations.extend(excess(
            Kind::ContinuousDriving,
            stretch,
            limit,
            [driven(stretch), limit],
        ));
        leeway = limit - driven(stretch);
    }
    leeway
}

/// A duty is the driving between two daily rests, and in Japan 24 hours at most. Returns the leeway.
fn judge_duties(stints: &[Stint], violations: &mut Vec<(Id, Violation)>) -> Millis {
    let duties = cut(stints, |run, next| {
        let is_next_day = run[0].rules == DrivingRules::Japan && next.start - run[0].start >= DAY;
        is_next_day || pause_before(next, run) >= DAILY_REST
    });
    let mut leeway = 0;
    for (at, duty) in duties.iter().enumerate() {
        let (start, today) = (duty[0].start, driven(duty));
        let beside = |other: Option<&&[Stint]>| {
            let next_to_it = other.filter(|other| (other[0].start - start).abs() < NEXT_DAY);
            next_to_it.map_or(0, |other| driven(other))
        };
        let yesterday = beside(duties[..at].last());
        violations.extend(if duty[0].rules == DrivingRules::Eu {
            let is_extended =
                |it: &&&[Stint]| week_of(it[0].start) == week_of(start) && driven(it) > DAILY_LIMIT;
            let can_extend = duties[..at].iter().filter(is_extended).count() < EU_EXTENSIONS_A_WEEK;
            let limit = if can_extend {
                EU_EXTENDED_LIMIT
            } else {
                DAILY_LIMIT
            };
            excess(Kind::DailyDriving, duty, limit, [today, limit])
        } else {
            // The limit is on the mean with the day before or with the day after, whichever is less.
            let mean = (today + yesterday.min(beside(duties.get(at + 1)))) / 2;
            excess(Kind::DailyDriving, duty, 0, [mean, DAILY_LIMIT]).filter(|_| mean > DAILY_LIMIT)
        });
        let owed = if stints.iter().all(|it| it.rules == DrivingRules::Eu) {
            0
        } else {
            (yesterday - DAILY_LIMIT).max(0)
        };
        leeway = DAILY_LIMIT - today - owed;
    }
    leeway
}
