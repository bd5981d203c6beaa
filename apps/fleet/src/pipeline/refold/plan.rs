//! Works out a [`Refold`], a period at a time.

use anyhow::Result;

use super::changes::Changes;
use super::{End, Refold, keyed};
use crate::analysis::{Carry, Reading, Record};
use crate::master::{Id, Profile};
use crate::pipeline::track::{Track, closed_records, fresh_readings};
use crate::records::{Checkpoint, Chunk, History, Period};

/// Every vehicle's transaction waits for a call, so one folds about this many fixes at most, and
/// leaves the rest to the next. A period costs as much as the second.
const MOST_WORK: usize = 20_000;
const WORK_FOR_A_PERIOD: usize = 1000;
/// Each call stores the remaining late fixes again, so it also does one for every so many of their bytes.
const BYTES_FOR_A_FIX: usize = 200;

struct Planner<'a> {
    vehicle: Id,
    track: &'a Track,
    profile: &'a Profile,
    history: &'a History,
    changes: Changes<'a>,
    plan: Refold,
}

impl Refold {
    pub fn plan(vehicle: Id, track: &Track, profile: &Profile, history: &History) -> Result<Self> {
        let mut planner = Planner {
            vehicle,
            track,
            profile,
            history,
            changes: Changes::of(vehicle, track),
            plan: Self::default(),
        };
        if let Some(last) = track.head.carry.last() {
            planner.plan.end = planner.walk(Period::of(vehicle, last.time))?;
        }
        Ok(planner.plan)
    }
}

impl Planner<'_> {
    fn walk(&mut self, current: Period) -> Result<End> {
        let (vehicle, history) = (self.vehicle, self.history);
        // What retention has removed cannot be folded again, and late fixes there are dropped.
        let mut period = history.first_kept_period(vehicle)?;
        if current < period {
            return Ok(End::Rejoined);
        }
        let most_work = MOST_WORK.max(self.changes.bytes() / BYTES_FOR_A_FIX);
        let (mut differing, mut work) = (None, 0);
        loop {
            // Without a carry that differs, the fold is as it was up to here.
            let carry = match (differing.take(), self.changes.first_from(period)) {
                (Some(carry), _) => carry,
                (None, None) => return Ok(End::Rejoined),
                (None, Some(changed)) => {
                    period = changed.min(current);
                    history.carry_before(vehicle, period)?
                }
            };
            // Periods without fixes are skipped.
            let stored = history.checkpoint_from(vehicle, period)?;
            let next_stored = stored.as_ref().map_or(current, |(period, _)| *period);
            let next_changed = self.changes.first_with_fixes_from(period);
            period = next_changed.unwrap_or(current).min(next_stored);
            if period == current {
                return self.reach_present(current, carry);
            }

            let readings = self.readings(period, Vec::new())?;
            let new = self.fold(carry, &readings);
            let old = stored.filter(|(it, _)| *it == period).map(|(_, old)| old);
            if old.as_ref().is_none_or(|old| old.carry != new.carry) {
                differing = Some(new.carry.clone());
            }
            let new = (!readings.is_empty()).then_some(new);
            if old != new {
                self.plan.checkpoints.push((period, new));
            }
            self.note_old(period, old.into_iter().flat_map(|it| it.closed));
            work += WORK_FOR_A_PERIOD + readings.len();
            if work >= most_work {
                return Ok(End::PausedAfter(period));
            }
            period = period.next();
        }
    }

    fn reach_present(&mut self, current: Period, carry: Carry) -> Result<End> {
        let readings = self.readings(current, fresh_readings(self.track)?)?;
        let mut present = self.fold(carry, &readings);
        self.note_old(current, closed_records(self.track).cloned());
        if readings.is_empty() {
            // All its fixes are retracted, so an earlier period is open again.
            self.plan.checkpoints.push((current, None));
            if let Some(last) = present.carry.last() {
                present.closed = self.closed_in(Period::of(self.vehicle, last.time))?;
            }
        }
        Ok(End::Present(Box::new(present)))
    }

    fn closed_in(&self, period: Period) -> Result<Vec<Record>> {
        let checkpoint = match self.plan.checkpoints.iter().find(|(it, _)| *it == period) {
            Some((_, planned)) => planned.clone(),
            None => (self.history.checkpoint_from(self.vehicle, period)?).map(|(_, it)| it),
        };
        Ok(checkpoint.unwrap_or_default().closed)
    }

    /// All that a period is to have, in order. It plans the chunks for that.
    fn readings(&mut self, period: Period, fresh: Vec<Reading>) -> Result<Vec<Reading>> {
        let [mut late, retracted] = self.changes.readings(period)?;
        let mut stored = self.history.readings(self.vehicle, period)?;
        let wrong = stored.extract_if(.., |it| it.is_among(&retracted)).count();
        late.retain(|it| !it.is_among(&stored) && !it.is_among(&fresh));
        if wrong > 0 {
            let serials = self.history.chunk_serials(self.vehicle, period)?;
            (self.plan.old_chunks).extend(serials.into_iter().map(|it| (period, it)));
            late.append(&mut stored);
            late.sort_by(Reading::order);
        }
        if !late.is_empty() {
            self.plan.chunks.push((period, Chunk::pack(&late)));
        }
        let mut all = [stored, late, fresh].concat();
        all.sort_by(Reading::order);
        Ok(all)
    }

    fn fold(&mut self, mut carry: Carry, readings: &[Reading]) -> Checkpoint {
        let mut closed = Vec::new();
        for reading in readings {
            carry.fold(reading, self.profile, &mut closed);
        }
        self.plan.new.extend(keyed(closed.iter().cloned()));
        Checkpoint { carry, closed }
    }

    fn note_old(&mut self, period: Period, closed: impl Iterator<Item = Record>) {
        let unspared = keyed(closed).filter(|(key, _)| !self.changes.is_spared(*key, period));
        self.plan.old.extend(unspared);
    }
}
