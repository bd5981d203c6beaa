//! Makes one task's watermark from the tuples of its partitions.

use std::sync::Arc;
use std::time::Duration;

use super::foresight::{Floors, Foresight};
use super::high_mark::{HighMark, Reached};
use super::pack::Strides;
use super::{Flow, Pack, Progress, Time, WatermarkPolicy, span_millis};
use crate::clock::{MILLISECOND, NEVER, Nanos, after};
use crate::topology::Fault;

/// After an outage all partitions have a backlog. The first to wake gives the others this long.
const WAKING: Nanos = 500 * MILLISECOND;
/// How often a time that follows the clock is passed on.
const CLOCK_STEP: Nanos = 200 * MILLISECOND;

/// The earliest or the latest time among some tuples.
type Extreme<T> = Box<dyn Fn(&[T]) -> Time + Send + Sync>;

/// What a source has been told about its tuples' times.
pub(crate) struct EventTime<T> {
    earliest: Extreme<T>,
    latest: Extreme<T>,
    policy: WatermarkPolicy,
}

impl<T> EventTime<T> {
    pub(crate) fn new(
        time: impl Fn(&T) -> Time + Send + Sync + 'static,
        policy: WatermarkPolicy,
    ) -> Self {
        let time = Arc::new(time);
        let same = time.clone();
        Self {
            earliest: Box::new(move |tuples| tuples.iter().map(&*same).fold(Time::MAX, Time::min)),
            latest: Box::new(move |tuples| tuples.iter().map(&*time).fold(Time::MIN, Time::max)),
            policy,
        }
    }

    /// `None` if the function panics. Such a tuple is for the window to reject.
    fn latest(&self, tuples: &[T]) -> Option<Time> {
        Fault::catch(|| Ok((self.latest)(tuples))).ok()
    }
}

/// The clocks, as a task has read them.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub now: Nanos,
    /// `None` if the calendar is made up, and so says nothing about what is future.
    pub date: Option<Time>,
}

impl Reading {
    /// Whether a time is more than a day ahead, which no clock or time zone explains.
    pub(crate) fn is_far_ahead(self, time: Time) -> bool {
        (self.date).is_some_and(|date| time > date + Duration::from_hours(24))
    }
}

pub(crate) struct Watermarks<T> {
    rule: Arc<EventTime<T>>,
    lanes: Vec<Lane>,
    /// Bounded partitions that have not ended.
    unfinished: usize,
    /// Whether partitions can be added, so that the input has not ended when they all have.
    pub may_grow: bool,
    pack: Pack,
    /// Whether it has a partition that is not bounded.
    has_streams: bool,
    foreseen: Option<Foreseen>,
}

/// With foresight a task's partitions move as one.
struct Foreseen {
    foresight: Foresight,
    strides: Strides,
    /// The latest time in any of them.
    high: Time,
}

/// One partition.
struct Lane {
    high: HighMark,
    strides: Strides,
    flow: Flow,
    is_bounded: bool,
    /// How many records it has given in this run, or fewer.
    records: u64,
    heard: Nanos,
    /// Since when it has been asked in vain.
    quiet_since: Option<Nanos>,
    /// The time that it shows, until when, while it wakes.
    waking: (Time, Nanos),
}

impl<T> Watermarks<T> {
    /// `bounded` says of each partition whether all of it is there already.
    pub(crate) fn new(
        rule: Arc<EventTime<T>>,
        bounded: impl Iterator<Item = bool>,
        pack: Pack,
        now: Nanos,
    ) -> Self {
        let mut watermarks = Self {
            rule,
            lanes: Vec::new(),
            unfinished: 0,
            may_grow: false,
            pack,
            has_streams: false,
            foreseen: None,
        };
        bounded.for_each(|is_bounded| watermarks.add_partition(is_bounded, now));
        watermarks
    }

    pub(crate) fn add_partition(&mut self, is_bounded: bool, now: Nanos) {
        let lane = self.new_lane(is_bounded, now);
        self.lanes.push(lane);
    }

    /// Puts a new partition in the place of one that is idle and gone.
    pub(crate) fn replace_partition(&mut self, partition: usize, is_bounded: bool, now: Nanos) {
        self.lanes[partition] = self.new_lane(is_bounded, now);
    }

    fn new_lane(&mut self, is_bounded: bool, now: Nanos) -> Lane {
        self.unfinished += usize::from(is_bounded);
        self.has_streams |= !is_bounded;
        Lane {
            high: HighMark::START,
            strides: Strides::START,
            flow: Flow::Active,
            is_bounded,
            records: 0,
            heard: now,
            quiet_since: None,
            waking: (Time::MIN, 0),
        }
    }

    pub(crate) fn reached(&self, partition: usize) -> Reached {
        let high = &self.lanes[partition].high;
        (high.time, high.candidate)
    }

    pub(crate) fn resume(&mut self, partition: usize, reached: Reached) {
        self.lanes[partition].high = HighMark::resume(reached);
    }

    /// Returns the latest of their times if that is in the future, and was not believed.
    pub(crate) fn observe(
        &mut self,
        partition: usize,
        tuples: &[T],
        clock: Reading,
    ) -> Option<Time> {
        if tuples.is_empty() {
            return None;
        }
        let (lane, policy) = (&mut self.lanes[partition], &self.rule.policy);
        if lane.flow == Flow::Idle {
            lane.waking = (lane.time(policy, clock.now), clock.now + WAKING);
        }
        let jump = span_millis(policy.largest_jump);
        let waited = match lane.is_bounded {
            true => 0,
            false => clock.now.saturating_sub(lane.heard) / MILLISECOND,
        };
        let horizon = clock.date.map_or(Time::MAX, |date| date.plus(jump));
        let (step, latest) = (jump + waited as i64, self.rule.latest(tuples));
        if !latest.is_some_and(|latest| lane.high.take_all(tuples.len(), latest, step)) {
            lane.high.observe(
                tuples.chunks(1).filter_map(|one| self.rule.latest(one)),
                step,
                horizon,
            );
        }
        (lane.flow, lane.heard, lane.quiet_since) = (Flow::Active, clock.now, None);
        latest.filter(|&latest| latest > horizon.max(lane.high.time) && !lane.is_bounded)
    }

    /// After each read of a source's partition.
    pub(crate) fn note_read(&mut self, partition: usize, tuples: usize, has_backlog: bool) {
        let lane = &mut self.lanes[partition];
        if !lane.is_bounded && lane.strides.note_read(tuples, lane.high.time, has_backlog) {
            self.pack
                .report(self.lanes.iter().map(|lane| &lane.strides));
        }
    }

    /// Whether the partition should let others catch up before it is read again.
    pub(crate) fn is_ahead(&self, partition: usize) -> bool {
        self.pack.is_ahead(&self.lanes[partition].strides)
    }

    /// The partition was asked, and has nothing for now.
    pub(crate) fn note_quiet(&mut self, partition: usize, now: Nanos) {
        let lane = &mut self.lanes[partition];
        let since = *lane.quiet_since.get_or_insert(now);
        if now >= after(since, self.rule.policy.idle_after) && !lane.is_bounded {
            lane.flow = lane.flow.max(Flow::Idle);
        }
    }

    /// The partition could not be asked, so its silence means nothing.
    pub(crate) fn note_unasked(&mut self, partition: usize) {
        self.lanes[partition].quiet_since = None;
    }

    pub(crate) fn is_idle(&self, partition: usize) -> bool {
        self.lanes[partition].flow == Flow::Idle
    }

    /// The partition is gone, and will not be asked.
    pub(crate) fn note_gone(&mut self, partition: usize) {
        self.lanes[partition].flow = Flow::Idle;
    }

    pub(crate) fn note_end(&mut self, partition: usize) {
        let lane = &mut self.lanes[partition];
        if std::mem::replace(&mut lane.flow, Flow::Ended) != Flow::Ended && lane.is_bounded {
            self.unfinished -= 1;
        }
    }

    pub(crate) fn progress(&self, now: Nanos) -> Progress {
        let policy = &self.rule.policy;
        if self.unfinished > 0 {
            // A guess would make the result depend on how the input is cut and shared. Nor may it
            // pass the watermark at the end, which a later run's tuples are held to.
            return self
                .foreseen
                .as_ref()
                .map_or(Progress::START, |seen| Progress {
                    watermark: seen.foresight.floor().min(seen.high) - policy.lag,
                    flow: Flow::Bounded,
                });
        }
        let all = Progress::of_all(self.lanes.iter().map(|lane| Progress {
            watermark: lane.time(policy, now) - policy.lag,
            flow: lane.flow,
        }));
        match self.may_grow {
            true => all.with(all.flow.min(Flow::Idle)),
            false => all,
        }
    }

    /// When the partitions should be asked again, as the progress may then change without input.
    pub(crate) fn next_look(&self, now: Nanos) -> Nanos {
        if self.unfinished > 0 {
            return NEVER;
        }
        let policy = &self.rule.policy;
        let look = |lane: &Lane| match lane.flow {
            Flow::Active if now < lane.waking.1 => lane.waking.1,
            Flow::Active => after(lane.quiet_since.unwrap_or(now), policy.idle_after),
            Flow::Idle if policy.follows_clock => now + CLOCK_STEP,
            Flow::Idle | Flow::Bounded | Flow::Ended => NEVER,
        };
        let first = self.lanes.iter().map(look).min();
        first.unwrap_or(NEVER).max(now + MILLISECOND)
    }
}

/// For a task whose partitions are all bounded.
impl<T> Watermarks<T> {
    /// Whether a look at what is still unread would give it a watermark.
    pub(crate) fn lacks_foresight(&self) -> bool {
        self.foreseen.is_none()
            && self.unfinished > 0
            && !(self.has_streams || self.may_grow || self.rule.policy.lag == Duration::MAX)
    }

    /// Keeps the other tasks from running ahead while this one looks.
    pub(crate) fn hold_pack(&self) {
        self.pack.own.set(Time::MIN);
    }

    /// How many records a partition has given, unless it has ended.
    pub(crate) fn records_of(&self, partition: usize) -> Option<u64> {
        self.lanes[partition].unless_ended()
    }

    pub(crate) fn earliest(&self, tuples: &[T]) -> Time {
        Fault::catch(|| Ok((self.rule.earliest)(tuples))).unwrap_or_else(|_| {
            let times = tuples.chunks(1).filter_map(|one| self.rule.latest(one));
            times.fold(Time::MAX, Time::min)
        })
    }

    /// `keeps_close` is for tuples that wait whole until the watermark passes them.
    pub(crate) fn foresee(&mut self, floors: Arc<[Floors]>, keeps_close: bool) {
        let highs = self.lanes.iter().map(|lane| lane.high.time);
        self.foreseen = Some(Foreseen {
            foresight: Foresight::new(floors, self.lanes.iter().map(Lane::unless_ended)),
            strides: if keeps_close {
                Strides::START
            } else {
                Strides::LONG
            },
            high: highs.fold(Time::MIN, Time::max),
        });
    }

    /// After all else that a read gives rise to. `moves` says that more can be read at once.
    pub(crate) fn note_records(&mut self, partition: usize, records: u64, moves: bool) {
        let lane = &mut self.lanes[partition];
        lane.records += records;
        if let Some(seen) = &mut self.foreseen {
            seen.foresight.note(partition, lane.unless_ended());
            seen.high = seen.high.max(lane.high.time);
            (seen.strides).note_read(records as usize, seen.foresight.floor(), moves);
            self.pack.report(std::iter::once(&seen.strides));
        }
    }

    /// With foresight: the earliest time that a partition, by its index, still has.
    pub(crate) fn floors(&self) -> Option<impl Fn(usize) -> Time> {
        let foresight = &self.foreseen.as_ref()?.foresight;
        Some(move |partition| foresight.floor_of(partition))
    }

    /// Whether the task should let others catch up before it reads any partition.
    pub(crate) fn leads_pack(&self) -> bool {
        (self.foreseen.as_ref()).is_some_and(|seen| self.pack.is_ahead(&seen.strides))
    }
}

impl Lane {
    fn unless_ended(&self) -> Option<u64> {
        (self.flow != Flow::Ended).then_some(self.records)
    }

    fn time(&self, policy: &WatermarkPolicy, now: Nanos) -> Time {
        match self.flow {
            Flow::Active if now < self.waking.1 => self.waking.0,
            Flow::Idle if policy.follows_clock => {
                let is_first = self.high.time == Time::MIN;
                let last = self.high.candidate.filter(|_| is_first);
                last.unwrap_or(self.high.time)
                    + Duration::from_nanos(now.saturating_sub(self.heard))
            }
            _ => self.high.time,
        }
    }
}
