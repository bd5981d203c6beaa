//! A deque that stays quick to insert into when it is long.
//!
//! Tasks that read different parts of a file fill the middle of a key's series, where a plain
//! deque would take quadratic time. Nearly all series are short, and are then just that deque.

use std::collections::VecDeque;
use std::ops::{Index, Range};

const LONGEST_CHUNK: usize = if cfg!(test) { 8 } else { 1024 };

#[derive(Clone)]
pub struct Rope<T> {
    /// Empty only if there is no rest.
    first: VecDeque<T>,
    rest: Option<Box<Rest<T>>>,
}

/// No chunk is empty.
#[derive(Clone)]
struct Rest<T> {
    chunks: VecDeque<VecDeque<T>>,
    /// Where each ends, from the start of the first of them.
    ends: Vec<usize>,
}

impl<T> Rest<T> {
    /// A chunk, and a place in it. A place past the end is in the last.
    #[inline(never)]
    fn locate(&self, place: usize) -> (usize, usize) {
        let chunk = self
            .ends
            .partition_point(|&end| end <= place)
            .min(self.ends.len() - 1);
        (chunk, place - (self.ends[chunk] - self.chunks[chunk].len()))
    }
}

impl<T> Rope<T> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.first.len()
            + self
                .rest
                .as_ref()
                .map_or(0, |rest| rest.ends[rest.ends.len() - 1])
    }

    #[inline(always)]
    pub(crate) fn get(&self, place: usize) -> Option<&T> {
        self.first.get(place).or_else(|| {
            let rest = self.rest.as_ref()?;
            let (chunk, at) = rest.locate(place - self.first.len());
            rest.chunks[chunk].get(at)
        })
    }

    #[inline(always)]
    pub(crate) fn range(
        &self,
        places: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator {
        places.map(|place| &self[place])
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &T> {
        self.range(0..self.len())
    }

    /// How many items are `before`, which must hold for the first ones only.
    #[inline(always)]
    pub(crate) fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        match &self.rest {
            Some(rest) if is_before(&rest.chunks[0][0]) => {
                let chunk = rest.chunks.partition_point(|chunk| is_before(&chunk[0])) - 1;
                let items = &rest.chunks[chunk];
                self.first.len() + rest.ends[chunk] - items.len() + items.partition_point(is_before)
            }
            // The place is nearly always among the last few.
            _ => match self.first.iter().rev().take(3).position(&is_before) {
                Some(after) => self.first.len() - after,
                None if self.first.len() <= 3 => 0,
                None => self.first.partition_point(is_before),
            },
        }
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, place: usize) -> &mut T {
        let (_, chunk, at) = self.chunk_at(place);
        &mut chunk[at]
    }

    pub(super) fn into_vec(self) -> Vec<T> {
        let len = self.len();
        let mut all = Vec::from(self.first);
        all.reserve_exact(len - all.len());
        for chunk in self.rest.into_iter().flat_map(|rest| rest.chunks) {
            all.extend(chunk);
        }
        all
    }

    /// Most keys have one or two items, where a deque would start with room for four.
    #[inline]
    pub(super) fn make_room(&mut self, items: usize) {
        if self.first.capacity() == 0 {
            self.first
                .reserve_exact(items.max(64 / size_of::<T>().max(1)));
        }
    }

    #[inline]
    pub(super) fn insert(&mut self, place: usize, item: T) {
        self.make_room(1);
        let (number, chunk, at) = self.chunk_at(place);
        chunk.insert(at, item);
        if number.is_some() || chunk.len() > LONGEST_CHUNK {
            self.rebalance(number, 1);
        }
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, place: usize) -> Option<T> {
        let (number, chunk, at) = self.chunk_at(place);
        let item = if at == 0 {
            chunk.pop_front()
        } else {
            chunk.remove(at)
        }?;
        if self.rest.is_some() {
            self.rebalance(number, -1);
        }
        Some(item)
    }

    /// The chunk's number among the rest, the chunk, and a place in it.
    #[inline(always)]
    fn chunk_at(&mut self, place: usize) -> (Option<usize>, &mut VecDeque<T>, usize) {
        match (&mut self.rest, place.checked_sub(self.first.len())) {
            (Some(rest), Some(place)) => {
                let (chunk, at) = rest.locate(place);
                (Some(chunk), &mut rest.chunks[chunk], at)
            }
            _ => (None, &mut self.first, place),
        }
    }

    /// After a chunk has changed its length: splits it if it is too long, and drops it if empty.
    #[inline(never)]
    fn rebalance(&mut self, number: Option<usize>, change: isize) {
        let empty = || {
            Box::new(Rest {
                chunks: VecDeque::new(),
                ends: Vec::new(),
            })
        };
        let Rest { chunks, ends } = &mut **self.rest.get_or_insert_with(empty);
        let shift = |ends: &mut [usize], by: isize| {
            ends.iter_mut()
                .for_each(|end| *end = end.wrapping_add_signed(by))
        };
        match number {
            None if self.first.len() > LONGEST_CHUNK => {
                chunks.push_front(self.first.split_off(LONGEST_CHUNK / 2));
                ends.insert(0, 0);
                shift(ends, chunks[0].len() as isize);
            }
            None if self.first.is_empty() => {
                self.first = chunks.pop_front().expect("there is a rest");
                ends.remove(0);
                shift(ends, -(self.first.len() as isize));
            }
            None => {}
            Some(at) => {
                shift(&mut ends[at..], change);
                // An insertion moves part of its chunk and the later ends, so the two are kept alike.
                let len = chunks[at].len();
                if len > (chunks.len() / 2).clamp(LONGEST_CHUNK / 8, LONGEST_CHUNK) {
                    let later = chunks[at].split_off(len / 2);
                    chunks[at].shrink_to_fit();
                    ends.insert(at, ends[at] - later.len());
                    chunks.insert(at + 1, later);
                } else if chunks[at].is_empty() {
                    chunks.remove(at);
                    ends.remove(at);
                }
            }
        }
        self.rest.take_if(|rest| rest.ends.is_empty());
    }
}

impl<T> Default for Rope<T> {
    fn default() -> Self {
        Self {
            first: VecDeque::new(),
            rest: None,
        }
    }
}

impl<T> From<Vec<T>> for Rope<T> {
    fn from(mut items: Vec<T>) -> Self {
        let mut chunks = VecDeque::new();
        while items.len() > LONGEST_CHUNK {
            chunks.push_front(VecDeque::from(items.split_off(items.len() - LONGEST_CHUNK)));
        }
        items.shrink_to_fit();
        let ends = Vec::from_iter((1..=chunks.len()).map(|count| count * LONGEST_CHUNK));
        Self {
            first: items.into(),
            rest: (!chunks.is_empty()).then(|| Box::new(Rest { chunks, ends })),
        }
    }
}

impl<T> Index<usize> for Rope<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, place: usize) -> &T {
        self.get(place).expect("the place is taken")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_sorted_vector_as_it_grows_and_shrinks() {
        let (mut rope, mut plain) = (Rope::default(), Vec::new());
        let mut rng = fastrand::Rng::with_seed(1);
        for step in 0..6000 {
            let number = rng.u8(..);
            let place = plain.partition_point(|&other| other < number);
            assert_eq!(rope.partition_point(|&other| other < number), place);
            if rng.u8(..10) < [7, 2][step / 500 % 2] {
                rope.insert(place, number);
                plain.insert(place, number);
                assert_eq!(*rope.get_mut(place), number);
            } else {
                let place = if rng.bool() { 0 } else { place };
                assert_eq!(
                    rope.remove(place),
                    (place < plain.len()).then(|| plain.remove(place))
                );
            }
            if step % 97 == 0 {
                rope = Rope::from(rope.into_vec());
            }
            assert!(rope.iter().eq(&plain) && rope.get(plain.len()).is_none());
        }
    }
}
