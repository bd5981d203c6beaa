//! The hash that decides where a key lives. `docs/formats.md` specifies it; stored state
//! and other processes depend on it, so it never changes.

use std::any::Any;
use std::hash::Hash;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Tuple;
use super::leaves::{Leaves, walk};
use super::text::{Block, Text};

/// Keys fall into this many groups, and each task of a component owns some of the groups.
pub const KEY_GROUPS: usize = 1024;

/// A value that tuples can be grouped by. Keys that are equal must serialise alike.
pub trait Key: Tuple + Eq + Hash {}

impl<K: Tuple + Eq + Hash> Key for K {}

/// The hash of a key: the same in every process and every release.
///
/// It follows the value and not the type: `7u8` and `7i64` agree, as do a `String` and a [`Text`].
#[inline(always)]
pub fn key_hash<K: Key>(key: &K) -> u64 {
    // Resolved at compile time: an inline `Text` is already the block that gets hashed.
    if let Some(Ok(block)) = (key as &dyn Any).downcast_ref().map(Text::block) {
        return xxh3_64_with_seed(&block.bytes(), 0);
    }
    // Its `Serialize` would not be inlined.
    if let Some(text) = (key as &dyn Any).downcast_ref::<String>() {
        let mut chain = Chain(0);
        chain.bytes(text.as_bytes());
        return chain.0;
    }
    fingerprint(key)
}

/// Tells one value from another, with the same hash as for a key.
#[inline(always)]
pub(crate) fn fingerprint<T: Serialize + ?Sized>(value: &T) -> u64 {
    walk(Chain(0), value).0
}

#[inline(always)]
pub(crate) fn key_group(hash: u64) -> usize {
    (hash >> (u64::BITS - KEY_GROUPS.ilog2())) as usize
}

/// Each task owns a run of groups. `cuts` has the start of each run but the first, or is empty if
/// all are as long.
pub fn owner_of_group(group: usize, tasks: usize, cuts: &[u16]) -> usize {
    match cuts {
        [] => group * tasks / KEY_GROUPS,
        _ => cuts.partition_point(|&start| usize::from(start) <= group),
    }
}

/// Hashes each leaf with the hash so far as its seed.
#[derive(Default)]
struct Chain(u64);

impl Leaves for Chain {
    #[inline(always)]
    fn number(&mut self, number: u64) {
        self.0 = xxh3_64_with_seed(&number.to_le_bytes(), self.0);
    }

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        self.0 = match Block::pack(bytes) {
            Some(block) => xxh3_64_with_seed(&block.bytes(), self.0),
            None => xxh3_64_with_seed(bytes, self.0),
        };
    }

    fn entry(&mut self, entry: Self) {
        self.0 = self.0.wrapping_add(entry.0);
    }
}
