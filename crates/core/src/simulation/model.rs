//! What the database must hold in the end, worked out with plain collections.
//!
//! The order of a key's records is free, so the model takes it from the rows. Each row shows the
//! state that its record met, which must be what the rows before it have left.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A window drops its first two ids when it has this many.
pub(super) const WINDOW: usize = 5;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub id: u32,
    pub key: u32,
    /// It is rejected, after it has changed the state.
    pub is_poison: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Row {
    pub id: u32,
    pub key: u32,
    /// Drawn anew in each attempt. With zero, the key is forgotten.
    pub die: u8,
    pub is_timer: bool,
    /// The key's latest ids, and how often it has had each die.
    pub window: Vec<u32>,
    pub dice: BTreeMap<u8, u32>,
}

pub(super) fn check(input: &[Vec<Record>], rows: &[Row], total: usize, rejected: u64) {
    let records = || input.iter().flatten();
    let sound: Vec<_> = records()
        .filter(|record| !record.is_poison)
        .map(|record| (record.id, record.key))
        .collect();
    for is_timer in [false, true] {
        let of_kind = rows.iter().filter(|row| row.is_timer == is_timer);
        let mut found: Vec<_> = of_kind.map(|row| (row.id, row.key)).collect();
        found.sort_unstable();
        assert_eq!(found, sound, "timers: {is_timer}");
    }
    assert_eq!(
        (total, rejected as usize),
        (records().count(), records().count() - sound.len())
    );

    let mut states = BTreeMap::<u32, (Vec<u32>, BTreeMap<u8, u32>)>::new();
    for row in rows.iter().filter(|row| !row.is_timer) {
        let (window, dice) = states.entry(row.key).or_default();
        assert_eq!((&row.window, &row.dice), (&*window, &*dice), "{row:?}");
        window.push(row.id);
        if window.len() == WINDOW {
            window.drain(..2);
        }
        *dice.entry(row.die).or_default() += 1;
        dice.remove(&(row.die + 1));
        if row.die == 0 {
            states.remove(&row.key);
        }
    }
}
