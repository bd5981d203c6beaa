//! A keyed table as a log of records. `docs/formats.md` specifies them.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Keyed;
use crate::clock::Millis;
use crate::state::table::Entry;
use crate::state::{History, Problem, Saved, Saving, Stored, Sweep, Value, decode, encode};
use crate::tuple::{KEY_GROUPS, Key, key_group, key_hash, owner_of_group};

const REMOVED: u8 = 0;
pub(crate) const WHOLE: u8 = 1;
const PATCH: u8 = 2;
/// Added to either of the last two if the time of the change follows.
pub(crate) const STAMPED: u8 = 4;

/// Records are decoded and looked up this many at a time, so that their cache misses overlap.
const BLOCK: usize = 256;
const PREFETCH_DISTANCE: usize = 16;

struct Record<K, V: Value> {
    key: K,
    stamp: Option<Millis>,
    change: Change<V>,
}

enum Change<V: Value> {
    Removed,
    Whole(V),
    Patch(V::Patch),
}

/// A block of records that are decoded, and not yet applied.
pub(in crate::state) struct Loading<K, V: Value> {
    records: Vec<Record<K, V>>,
    hashes: Vec<u64>,
    hints: Vec<u32>,
}

impl<K, V: Value> Default for Loading<K, V> {
    fn default() -> Self {
        Self {
            records: Vec::new(),
            hashes: Vec::new(),
            hints: Vec::new(),
        }
    }
}

impl<K: Key, V: Value> Loading<K, V> {
    /// Takes the block's removals out, and withdraws earlier ones of keys that it writes again.
    pub(in crate::state) fn defer_removals(&mut self, removed: &mut HashSet<K>) {
        let is_removal = |record: &Record<K, V>| matches!(record.change, Change::Removed);
        // A saving has its removals first.
        let count = self
            .records
            .iter()
            .take_while(|record| is_removal(record))
            .count();
        removed.extend(self.records.drain(..count).map(|record| record.key));
        self.hashes.drain(..count);
        if !removed.is_empty() {
            self.records
                .iter()
                .for_each(|record| _ = removed.remove(&record.key));
        }
    }

    /// Returns how many records it has read, `wanted` or not.
    pub(in crate::state) fn read_block(
        &mut self,
        bytes: &mut &[u8],
        wanted: impl Fn(u64, &K) -> bool,
    ) -> Result<usize, Problem> {
        let mut read = 0;
        while !bytes.is_empty() && self.records.len() < BLOCK {
            let record = read_record::<K, V>(bytes)?;
            let hash = key_hash(&record.key);
            read += 1;
            if wanted(hash, &record.key) {
                self.records.push(record);
                self.hashes.push(hash);
            }
        }
        Ok(read)
    }
}

fn next_serial() -> u64 {
    static SERIALS: AtomicU64 = AtomicU64::new(1);
    SERIALS.fetch_add(1, Ordering::Relaxed)
}

impl<K: Key, V: Value> Keyed<K, V> {
    pub(crate) fn save(&mut self, sweep: Sweep, out: &mut Vec<u8>) -> Result<Saved, Problem> {
        if sweep.begins_cycle {
            self.stale_count = self.table.len();
            self.stale.fill(self.stale_count);
        }
        let quota = self.stale_count as f64 * sweep.share;
        let stale_after = self.stale_count - (quota.ceil() as usize).min(self.stale_count);
        for key in self.removed.drain(..) {
            encode(&key, out)?;
            out.push(REMOVED);
        }
        let mut whole = Tally::default();
        let mut block = Vec::with_capacity(BLOCK);
        let mut from = 0;
        loop {
            while block.len() < BLOCK
                && let Some(place) = self.dirty.next(from)
            {
                self.dirty.take(place);
                self.unborn.take(place);
                self.table.prefetch(place as u32);
                block.push(place);
                from = place + 1;
            }
            let is_last = block.len() < BLOCK;
            for place in block.drain(..) {
                self.write(place, V::HAS_PATCHES, &mut whole, out)?;
            }
            if is_last {
                break;
            }
        }
        let (changed, mut from) = (out.len() as u64, 0);
        while self.stale_count > stale_after {
            from = self.stale.next(from).expect("they are counted");
            self.write(from, false, &mut whole, out)?;
        }
        self.learn_size(whole);
        let live = (self.record_bytes * self.table.len() as f64) as u64;
        Ok(Saved {
            changed,
            live,
            keys: self.table.len() as u64,
        })
    }

    #[inline(always)]
    fn write(
        &mut self,
        place: usize,
        may_patch: bool,
        whole: &mut Tally,
        out: &mut Vec<u8>,
    ) -> Result<(), Problem> {
        let (Entry { key, value }, start) = (&mut self.table.entries[place], out.len());
        encode(key, out)?;
        let tag = out.len();
        out.push(WHOLE);
        if let Some(stamp) = self.stamps.get(place) {
            out[tag] += STAMPED;
            encode(stamp, out)?;
        }
        if may_patch && value.write_patch(self.serials[place], out)? {
            out[tag] += PATCH - WHOLE;
        } else {
            value.write(out)?;
            self.stale_count -= usize::from(self.stale.take(place));
            whole.add(1, out.len() - start);
        }
        self.rebase(place);
        Ok(())
    }

    #[inline(always)]
    fn rebase(&mut self, place: usize) {
        if V::HAS_PATCHES {
            self.serials[place] = next_serial();
            self.table.entries[place].value.rebase(self.serials[place]);
        }
    }

    /// Each record weighs in as the share of the table that it is.
    fn learn_size(&mut self, Tally { records, bytes }: Tally) {
        if records > 0 {
            let weight = match self.record_bytes {
                0.0 => 1.0,
                _ => (records as f64 / self.table.len() as f64).min(1.0),
            };
            self.record_bytes += weight * (bytes as f64 / records as f64 - self.record_bytes);
        }
    }

    /// Loads the keys whose groups this task owns.
    pub(crate) fn load(
        &mut self,
        stored: &Stored<'_>,
        history: &dyn History,
    ) -> Result<(), Problem> {
        let (then, now, task) = (stored.tasks_then, stored.tasks, stored.task);
        let mine = |group: usize| owner_of_group(group, now, stored.cuts.1) == task;
        let owner_then = |group: usize| owner_of_group(group, then, stored.cuts.0);
        let mut overlaps = vec![false; then];
        for group in (0..KEY_GROUPS).filter(|&group| mine(group)) {
            overlaps[owner_then(group)] = true;
        }
        self.table.expect(history.keys() as usize / now);
        history.replay(&|task| overlaps[task], &mut |saving| {
            let is_misplaced = Cell::new(false);
            self.load_saving(&saving, |hash, _| {
                is_misplaced.update(|is| is | (owner_then(key_group(hash)) != saving.task));
                mine(key_group(hash))
            })?;
            match is_misplaced.get() {
                true => Err(
                    "its keys hash differently now; put their fields or variants back in \
                     their old order"
                        .into(),
                ),
                false => Ok(()),
            }
        })
    }

    /// As `load`, from values of another type.
    pub(in crate::state) fn load_converted<Old: Value>(
        &mut self,
        stored: &Stored<'_>,
        history: &dyn History,
        convert: &impl Fn(Old) -> V,
    ) -> Result<(), Problem> {
        let mut old = Keyed::<K, Old>::new();
        old.set_mode(self.mode);
        old.set_time(self.now);
        old.load(stored, history)?;
        for Entry { key, value } in old.table.entries {
            self.push(key_hash(&key), key, convert(value));
        }
        self.stamps = old.stamps;
        Ok(())
    }

    /// Applies the records whose key, with its hash, is `wanted`.
    pub(crate) fn load_saving(
        &mut self,
        saving: &Saving<'_>,
        wanted: impl Fn(u64, &K) -> bool,
    ) -> Result<(), Problem> {
        let (mut bytes, mut loading, mut records) = (saving.bytes, Loading::default(), 0);
        while !bytes.is_empty() {
            records += loading.read_block(&mut bytes, &wanted)?;
            self.load_block(&mut loading, saving.is_stale);
        }
        let bytes = saving.bytes.len();
        self.learn_size(Tally { records, bytes });
        Ok(())
    }

    pub(in crate::state) fn load_block(&mut self, loading: &mut Loading<K, V>, is_stale: bool) {
        let Loading {
            records,
            hashes,
            hints,
        } = loading;
        self.table.reserve(self.table.len() + records.len());
        self.table.hint(hashes, hints);
        for (at, record) in records.drain(..).enumerate() {
            if let Some(&ahead) = hints.get(at + PREFETCH_DISTANCE) {
                self.table.prefetch(ahead);
            }
            self.apply(record, hints[at], hashes[at], is_stale);
        }
        hashes.clear();
        hints.clear();
    }

    #[inline(always)]
    fn apply(&mut self, record: Record<K, V>, hint: u32, hash: u64, is_stale: bool) {
        let found = self.table.find_at(hint, hash, &record.key);
        let place = match (record.change, found) {
            (Change::Whole(value), _) => {
                let place = match found {
                    Some(place) => {
                        self.table.entries[place].value = value;
                        place
                    }
                    None => self.push(hash, record.key, value),
                };
                self.stale_count -= usize::from(self.stale.take(place));
                if is_stale {
                    self.stale.set(place);
                    self.stale_count += 1;
                }
                place
            }
            (Change::Patch(patch), Some(place)) => {
                self.table.entries[place].value.apply(patch);
                place
            }
            (Change::Removed, Some(place)) => return drop(self.swap_remove(place)),
            // What it patches was compacted away, so a later record has the whole value.
            (Change::Patch(_) | Change::Removed, None) => return,
        };
        self.rebase(place);
        if let Some((kept, stamp)) = self.stamps.get_mut(place).zip(record.stamp) {
            *kept = stamp;
        }
    }
}

#[inline(always)]
fn read_record<K: Key, V: Value>(bytes: &mut &[u8]) -> Result<Record<K, V>, Problem> {
    let key = decode(bytes)?;
    let tag = *bytes.split_off_first().ok_or("a record is cut off")?;
    let stamp = (tag & STAMPED != 0).then(|| decode(bytes)).transpose()?;
    let change = match tag & !STAMPED {
        REMOVED => Change::Removed,
        WHOLE => Change::Whole(V::read(bytes)?),
        PATCH => Change::Patch(decode(bytes)?),
        _ => return Err(format!("a record has the unknown tag {tag}")),
    };
    Ok(Record { key, stamp, change })
}

#[derive(Clone, Copy, Default)]
struct Tally {
    records: usize,
    bytes: usize,
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, records: usize, bytes: usize) {
        (self.records, self.bytes) = (self.records + records, self.bytes + bytes);
    }
}
