//! Deals a lot out to several batches: first each batch's list of places, then its tuples.
//!
//! Every batch is thus written from front to back, which matters because its memory was last read
//! on another core. Moving tuples out of order is what takes `unsafe`; `docs/speed.md` has the gain.
#![allow(unsafe_code)]

use super::Batch;
use super::batch::extend;
use crate::ack::Outbox;

/// Up to this many targets, a pass for each beats a counting sort, whose cursors live in memory.
const FEW_TARGETS: usize = 4;

/// A lot's places, sorted by target. No place is listed twice.
#[derive(Default)]
pub(super) struct Scatter {
    targets: Vec<u16>,
    /// A row for each target, one after another.
    places: Vec<u32>,
    /// Where each row ends.
    ends: Vec<u32>,
}

impl Scatter {
    /// Takes the target of each tuple of a lot, which must be below `count`.
    pub(super) fn sort(&mut self, targets: impl Iterator<Item = u16>, count: usize) {
        self.ends.clear();
        self.targets.clear();
        self.targets.extend(targets);
        let targets = &self.targets[..];
        assert!(targets.len() < u32::MAX as usize);
        if self.places.len() <= targets.len() {
            self.places.resize(targets.len() + 1, 0);
        }
        let (places, mut end) = (&mut self.places[..], 0);
        if count <= FEW_TARGETS {
            for row in 0..count as u16 {
                for (place, &target) in targets.iter().enumerate() {
                    // SAFETY: `end` counts places that matched, each of which does so in one row.
                    *unsafe { places.get_unchecked_mut(end as usize) } = place as u32;
                    end += u32::from(target == row);
                }
                self.ends.push(end);
            }
            return;
        }
        self.ends.resize(count, 0);
        let cursors = &mut self.ends[..];
        targets.iter().for_each(|&t| cursors[usize::from(t)] += 1);
        for cursor in cursors.iter_mut() {
            end += std::mem::replace(cursor, end);
        }
        for (place, &target) in targets.iter().enumerate() {
            let cursor = &mut cursors[usize::from(target)];
            places[*cursor as usize] = place as u32;
            *cursor += 1;
        }
    }

    fn rows(&self) -> impl Iterator<Item = &[u32]> {
        let bounds = [0].iter().chain(&self.ends).zip(&self.ends);
        bounds.map(|(&start, &end)| &self.places[start as usize..end as usize])
    }

    /// Moves the tuples of the sealed lot that was sorted, and leaves it without any.
    pub(super) fn move_into<'a, T: 'a>(
        &self,
        lot: &mut Batch<T>,
        batches: impl Iterator<Item = &'a mut Batch<T>>,
    ) {
        assert_eq!(lot.len(), self.targets.len());
        let (tuples, bytes) = (lot.tuples.as_ptr(), lot.bytes_per_tuple());
        // SAFETY: shortening a vector is always sound. A panic from here on leaks tuples.
        unsafe { lot.tuples.set_len(0) };
        for (row, batch) in self.rows().zip(batches) {
            if lot.is_tracked() {
                batch.fill_edges();
                gather(&mut batch.edges, &lot.edges, row);
            }
            gather_rest(batch, lot, row, bytes);
            // SAFETY: `sort` lists each place of the lot once, so each tuple is read once, and
            // the lot no longer owns it.
            let moved = row
                .iter()
                .map(|&at| unsafe { tuples.add(at as usize).read() });
            extend(&mut batch.tuples, moved);
        }
    }

    /// As `move_into`, with clones that become siblings of the lot's tuples in their trees.
    pub(super) fn copy_into<'a, T: Clone + 'a>(
        &self,
        lot: &mut Batch<T>,
        batches: impl Iterator<Item = &'a mut Batch<T>>,
        outbox: &mut Outbox,
    ) {
        let bytes = lot.bytes_per_tuple();
        for (row, batch) in self.rows().zip(batches) {
            if lot.is_tracked() {
                batch.fill_edges();
                let sibling = |&at: &u32| lot.edges[at as usize].split(&mut outbox.rng);
                batch.edges.extend(row.iter().map(sibling));
            }
            gather_rest(batch, lot, row, bytes);
            gather(&mut batch.tuples, &lot.tuples, row);
        }
    }
}

fn gather_rest<T>(batch: &mut Batch<T>, lot: &Batch<T>, row: &[u32], bytes_per_tuple: usize) {
    if !lot.hashes.is_empty() {
        gather(&mut batch.hashes, &lot.hashes, row);
    }
    batch.bytes += bytes_per_tuple * row.len();
}

#[inline(always)]
fn gather<V: Clone>(into: &mut Vec<V>, column: &[V], row: &[u32]) {
    extend(into, row.iter().map(|&at| column[at as usize].clone()));
}
