//! Where a key lives. Stored state depends on it, so these values never change.

use std::collections::{BTreeMap, HashMap};
use std::hash::{Hash, Hasher};

use rainband::testing::Feed;
use rainband::{Key, Text, key_hash};
use serde::{Deserialize, Serialize};

use crate::support::*;

/// The values were computed with the reference implementation of XXH3.
#[test]
fn the_hash_of_a_key_is_fixed() {
    let text = |text: &str| key_hash(&text.to_string());
    let map = BTreeMap::from([("a".to_string(), 1), ("b".to_string(), 2)]);
    let golden = [
        (key_hash(&0u64), 0xc77b_3abb_6f87_acd9),
        (key_hash(&7u32), 0x8167_1e58_d6b5_96af),
        (key_hash(&-1i8), 0x5111_c7e4_7d78_4413),
        (text(""), 0xa057_271c_9071_c99d),
        (text("rain"), 0x0919_453d_4a68_a74b),
        (text("Zürich"), 0x3d7d_07f9_3945_5665),
        (text(&"x".repeat(31)), 0x2b6d_a6de_3082_3550),
        (text(&"x".repeat(32)), 0x4e0c_9e78_cf63_407f),
        (key_hash(&(Text::from("rain"), 7)), 0x4763_4b8c_26c5_5c54),
        (key_hash(&Some(7)), 0x84c5_7110_cf7f_0091),
        (key_hash(&vec![1u8, 2, 3]), 0xf19a_dcde_a435_2d99),
        (key_hash(&map), 0x72be_8590_188d_5749),
    ];
    for (at, (hash, expected)) in golden.into_iter().enumerate() {
        assert_eq!(hash, expected, "row {at}");
    }
}

#[test]
fn the_hash_follows_the_value_and_not_the_type() {
    #[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
    struct Station {
        name: Text,
        height: i16,
    }
    for length in 0..70 {
        let string = String::from_iter(('!'..).take(length));
        let name = Text::from(string.as_str());
        assert_eq!(name.as_str(), string);
        assert_eq!(key_hash(&name), key_hash(&string));
        let station = Station { name, height: -3 };
        assert_eq!(key_hash(&station), key_hash(&(string, -3i64)));
    }
    assert_eq!(key_hash(&7u8), key_hash(&7i64));
}

/// A map that gives its entries in another order each time that it is built.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Tags(HashMap<u32, u32>);

impl Hash for Tags {
    fn hash<H: Hasher>(&self, state: &mut H) {
        sorted(&self.0).hash(state);
    }
}

/// The task, of seven, that each of 50 keys goes to, in a new run with newly built keys.
fn tasks_of<K: Key>(senders: usize, key: fn(u32) -> K) -> Vec<(u32, usize)> {
    let t = topology();
    let keyed = t.spout("in", Feed::of((0..50).map(|n| (n, key(n)))).spout());
    let grouped = keyed.parallelism(senders).fields(|(_, key)| key);
    let stamped = grouped.then("bolt", stamp()).parallelism(7).collect("out");
    run(t);
    sorted(stamped.take().into_iter().map(|(task, (n, _))| (n, task)))
}

// Storm sent equal byte arrays to different tasks: https://github.com/apache/storm/issues/3981
#[test]
fn equal_keys_share_a_task_whoever_sends_them_and_after_a_restart() {
    fn check<K: Key>(key: fn(u32) -> K) {
        // The top ten bits of the hash are the key's group, and each task has a range of groups.
        let owner = |n| (n, (key_hash(&key(n)) >> 54) as usize * 7 / 1024);
        let expected = Vec::from_iter((0..50).map(owner));
        assert!((0..7).all(|task| expected.iter().any(|&(_, owner)| owner == task)));
        assert_eq!(tasks_of(1, key), expected);
        assert_eq!(tasks_of(3, key), expected);
    }
    check(|n| n.to_le_bytes().to_vec());
    check(|n| n.to_string());
    check(|n| vec![n.to_string(), "x".repeat(40)]);
    check(|n| Tags((0..10).map(|tag| (tag, tag + n)).collect()));
}
