//! The earliest time that is still to come in bounded partitions, from a first pass over them.
//!
//! No tuple is behind a watermark that rests on this, however the input is ordered and cut.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Time;

/// For one partition: counts of its records, each with the earliest time in the stretch that ends
/// there. Both rise, as a stretch is merged into a later one that has an earlier time.
#[derive(Default)]
pub(crate) struct Floors(Vec<(u64, Time)>);

impl Floors {
    /// For a partition that could not be looked at.
    pub(crate) fn unknown() -> Self {
        Self(vec![(u64::MAX, Time::MIN)])
    }

    pub(crate) fn add(&mut self, until: u64, earliest: Time) {
        while self.0.pop_if(|last| last.1 >= earliest).is_some() {}
        self.0.push((until, earliest));
    }

    fn after(&self, records: u64) -> Time {
        let next = self.0.partition_point(|&(until, _)| until <= records);
        self.0.get(next).map_or(Time::MAX, |&(_, time)| time)
    }
}

/// Of all the partitions of one task.
pub(super) struct Foresight {
    floors: Arc<[Floors]>,
    /// Each partition's present floor: by its index, and in order.
    present: Vec<Time>,
    sorted: BTreeSet<(Time, usize)>,
}

impl Foresight {
    /// `read` has what [`note`](Self::note) takes, for each partition.
    pub(super) fn new(floors: Arc<[Floors]>, read: impl Iterator<Item = Option<u64>>) -> Self {
        let mut foresight = Self {
            present: vec![Time::MAX; floors.len()],
            sorted: BTreeSet::new(),
            floors,
        };
        read.enumerate()
            .for_each(|(partition, records)| foresight.note(partition, records));
        foresight
    }

    /// So many of the partition's records have been read, or with `None` all.
    pub(super) fn note(&mut self, partition: usize, records: Option<u64>) {
        let floor = records.map_or(Time::MAX, |records| self.floors[partition].after(records));
        let old = std::mem::replace(&mut self.present[partition], floor);
        if old != floor {
            self.sorted.remove(&(old, partition));
            self.sorted.insert((floor, partition));
        }
    }

    pub(super) fn floor_of(&self, partition: usize) -> Time {
        self.present[partition]
    }

    pub(super) fn floor(&self) -> Time {
        self.sorted.first().map_or(Time::MAX, |&(time, _)| time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_floor_is_the_earliest_time_in_any_stretch_that_is_not_all_read() {
        let mut floors = Floors::default();
        for (until, time) in [(10, 5), (20, 9), (30, 7), (40, 8)] {
            floors.add(until, Time(time));
        }
        let after = [0, 9, 10, 29, 30, 40].map(|records| floors.after(records).0);
        assert_eq!(after, [5, 5, 7, 7, 8, Time::MAX.0]);
    }
}
