//! Values in order of time, as windows and joins keep them for each key.

use std::ops::Deref;

use serde::{Serialize, Serializer};

use super::headed::{PAIR, expect_pair};
use super::prefetch::prefetch_whole;
use super::rope::Rope;
use super::{Problem, Shape, Value, decode, encode};
use crate::time::Time;
use crate::tuple::Tuple;

/// Changes are mostly near the back, and a commit stores the items from the first changed one on.
#[derive(Clone)]
pub struct Series<T> {
    items: Rope<(Time, T)>,
    /// Of the stored series that this one grew from; zero if there is none.
    serial: u64,
    /// How many stored items have gone from the front, and how many after those are unchanged.
    dropped: u32,
    kept: u32,
}

impl<T> Series<T> {
    /// How many items are before `time`.
    #[inline(always)]
    pub(crate) fn count_before(&self, time: Time) -> usize {
        self.items.partition_point(|item| item.0 < time)
    }

    #[inline(always)]
    pub(crate) fn first_time(&self) -> Option<Time> {
        self.items.get(0).map(|item| item.0)
    }

    /// The caller keeps the times in order.
    #[inline(always)]
    pub(crate) fn change(&mut self, place: usize) -> &mut (Time, T) {
        self.touch(place);
        self.items.get_mut(place)
    }

    /// For its first items.
    #[inline]
    pub(crate) fn make_room(&mut self, items: usize) {
        self.items.make_room(items);
    }

    #[inline]
    pub(crate) fn insert(&mut self, place: usize, time: Time, item: T) {
        self.touch(place);

        self.items.insert(place, (time, item));
    }

    pub(crate) fn remove(&mut self, place: usize) -> (Time, T) {
        self.touch(place);
        self.items.remove(place).expect("the place is taken")
    }

    #[inline(always)]
    pub(crate) fn pop_first(&mut self) -> Option<(Time, T)> {
        if self.kept > 0 {
            (self.dropped, self.kept) = (self.dropped + 1, self.kept - 1);
        }
        self.items.remove(0)
    }

    /// For a series that its owner has left out of order. Equal items keep their order.
    pub(crate) fn sort_by_key<R: Ord>(&mut self, rank: impl Fn(&(Time, T)) -> R) {
        if self.iter().is_sorted_by_key(&rank) {
            return;
        }
        let mut all = std::mem::take(&mut self.items).into_vec();
        all.sort_by_key(rank);
        (self.items, self.kept) = (Rope::from(all), 0);
    }

    #[inline(always)]
    fn touch(&mut self, place: usize) {
        self.kept = place.min(self.kept as usize) as u32;
    }
}

impl<T> Default for Series<T> {
    fn default() -> Self {
        Self {
            items: Rope::default(),
            serial: 0,
            dropped: 0,
            kept: 0,
        }
    }
}

impl<T> Deref for Series<T> {
    type Target = Rope<(Time, T)>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.items
    }
}

/// The items of a series from a place on.
struct Tail<'a, T>(&'a Series<T>, usize);

impl<T: Serialize> Serialize for Tail<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.range(self.1..self.0.len()))
    }
}

impl<T: Tuple> Series<T> {
    #[inline(always)]
    fn encode_patch(&self, out: &mut Vec<u8>) -> Result<(), Problem> {
        encode(
            &(self.dropped, self.kept, Tail(self, self.kept as usize)),
            out,
        )
    }
}

impl<T: Tuple> Value for Series<T> {
    /// How many items to drop, how many of the rest to keep, and those to add.
    type Patch = (usize, usize, Vec<(Time, T)>);
    const HAS_PATCHES: bool = true;

    fn shape() -> Shape {
        Shape::Patched(Box::new(Shape::of::<Vec<(Time, T)>>()))
    }

    fn weigh(&self) -> usize {
        self.iter().map(Value::weigh).sum()
    }

    #[inline(always)]
    fn write(&self, out: &mut Vec<u8>) -> Result<(), Problem> {
        encode(&Tail(self, 0), out)
    }

    fn read(bytes: &mut &[u8]) -> Result<Self, Problem> {
        let mut series = Self::default();
        series.apply((0, 0, decode(bytes)?));
        Ok(series)
    }

    #[inline(always)]
    fn write_patch(&self, serial: u64, out: &mut Vec<u8>) -> Result<bool, Problem> {
        if serial != self.serial || self.kept == 0 {
            return Ok(false);
        }
        self.encode_patch(out).map(|()| true)
    }

    fn apply(&mut self, (dropped, kept, added): Self::Patch) {
        (0..dropped).for_each(|_| drop(self.items.remove(0)));
        (kept..self.len())
            .rev()
            .for_each(|place| drop(self.items.remove(place)));
        added
            .into_iter()
            .for_each(|item| self.items.insert(self.items.len(), item));
    }

    #[inline(always)]
    fn prefetch(&self) {
        if let (Some(first), Some(last)) = (self.get(0), self.get(self.len().saturating_sub(1))) {
            prefetch_whole(first);
            prefetch_whole(last);
        }
    }

    #[inline(always)]
    fn rebase(&mut self, serial: u64) {
        let len = self.items.len().try_into().unwrap_or(0);
        (self.serial, self.dropped, self.kept) = (serial, 0, len);
    }
}

/// Two series, as one value.
pub struct TwoSeries<L, R>(pub(crate) Series<L>, pub(crate) Series<R>);

impl<L, R> Default for TwoSeries<L, R> {
    fn default() -> Self {
        Self(Series::default(), Series::default())
    }
}

impl<L: Tuple, R: Tuple> Value for TwoSeries<L, R> {
    type Patch = (<Series<L> as Value>::Patch, <Series<R> as Value>::Patch);
    const HAS_PATCHES: bool = true;

    fn shape() -> Shape {
        Shape::Tuple(vec![Series::<L>::shape(), Series::<R>::shape()])
    }

    fn weigh(&self) -> usize {
        self.0.weigh() + self.1.weigh()
    }

    fn write(&self, out: &mut Vec<u8>) -> Result<(), Problem> {
        out.push(PAIR);
        self.0.write(out)?;
        self.1.write(out)
    }

    fn read(bytes: &mut &[u8]) -> Result<Self, Problem> {
        expect_pair(bytes)?;
        Ok(Self(Series::read(bytes)?, Series::read(bytes)?))
    }

    fn write_patch(&self, serial: u64, out: &mut Vec<u8>) -> Result<bool, Problem> {
        if serial != self.0.serial || self.0.kept == 0 && self.1.kept == 0 {
            return Ok(false);
        }
        out.push(PAIR);
        self.0.encode_patch(out)?;
        self.1.encode_patch(out).map(|()| true)
    }

    fn apply(&mut self, (left, right): Self::Patch) {
        self.0.apply(left);
        self.1.apply(right);
    }

    #[inline(always)]
    fn prefetch(&self) {
        self.0.prefetch();
        self.1.prefetch();
    }

    fn rebase(&mut self, serial: u64) {
        self.0.rebase(serial);
        self.1.rebase(serial);
    }
}
