//! What a vehicle's backlog has for each period.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::analysis::{Key, Reading};
use crate::master::Id;
use crate::pipeline::track::{Held, Track};
use crate::records::{Chunk, Period};

#[derive(Default)]
pub struct Changes<'a> {
    fixes: BTreeMap<Period, Fixes<'a>>,
    stale: Option<[Period; 2]>,
    spared: BTreeSet<(Key, Period)>,
}

#[derive(Default)]
struct Fixes<'a> {
    late: Vec<&'a Chunk>,
    retracted: Vec<&'a Chunk>,
}

fn in_order(chunks: &[&Chunk]) -> Result<Vec<Reading>> {
    let mut readings = Vec::new();
    chunks.iter().try_for_each(|it| it.unpack(&mut readings))?;
    Reading::sort_and_dedup(&mut readings);
    Ok(readings)
}

impl<'a> Changes<'a> {
    pub fn of(vehicle: Id, track: &'a Track) -> Self {
        let stale = track.head.backlog.and_then(|backlog| backlog.stale);
        let mut changes = Self {
            stale: stale.map(|it| [it.from, it.to].map(|time| Period::of(vehicle, time))),
            ..Self::default()
        };
        for held in track.body.iter() {
            match held {
                Held::Late(period, chunk) => changes.of_period(*period).late.push(chunk),
                Held::Retracted(period, chunk) => changes.of_period(*period).retracted.push(chunk),
                Held::Spared(after, key) => _ = changes.spared.insert((*key, *after)),
                _ => {}
            }
        }
        changes
    }

    fn of_period(&mut self, period: Period) -> &mut Fixes<'a> {
        self.fixes.entry(period).or_default()
    }

    pub fn bytes(&self) -> usize {
        let chunks = (self.fixes.values()).flat_map(|it| it.late.iter().chain(&it.retracted));
        chunks.map(|it| it.as_bytes().len()).sum()
    }

    pub fn first_with_fixes_from(&self, period: Period) -> Option<Period> {
        self.fixes.range(period..).next().map(|(&period, _)| period)
    }

    pub fn first_from(&self, period: Period) -> Option<Period> {
        let stale = self.stale.filter(|&[_, to]| to >= period);
        let stale = stale.map(|[from, _]| from.max(period));
        (stale.into_iter().chain(self.first_with_fixes_from(period))).min()
    }

    /// A period's late fixes, and its retracted ones.
    pub fn readings(&self, period: Period) -> Result<[Vec<Reading>; 2]> {
        self.fixes.get(&period).map_or(Ok([vec![], vec![]]), |it| {
            Ok([in_order(&it.late)?, in_order(&it.retracted)?])
        })
    }

    /// Whether the new fold has closed this record before a period.
    pub fn is_spared(&self, key: Key, period: Period) -> bool {
        let earlier = (key, Period(i64::MIN))..(key, period);
        self.spared.range(earlier).next().is_some()
    }
}
