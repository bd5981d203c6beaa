//! Reads a task's bounded partitions ahead, for their times alone.

use std::sync::Arc;

use super::partitions::Partition;
use super::{Records, Source};
use crate::runtime::spout::Next;
use crate::time::{Floors, Watermarks};
use crate::topology::Fault;

/// The watermark moves in steps of about this many records.
const STRETCH: usize = 2048;

pub(super) struct Scout<S: Source> {
    /// Of the first partitions.
    found: Vec<Floors>,
    trail: Option<Trail<S>>,
}

/// In the next partition.
struct Trail<S: Source> {
    reader: S::Reader,
    records: u64,
    floors: Floors,
}

impl<S: Source> Scout<S> {
    pub(super) fn new() -> Self {
        Self {
            found: Vec::new(),
            trail: None,
        }
    }

    /// What it has found, if it has been through so many partitions.
    pub(super) fn findings(&mut self, partitions: usize) -> Option<Arc<[Floors]>> {
        (self.found.len() == partitions).then(|| std::mem::take(&mut self.found).into())
    }

    /// Reads one stretch, with the use of `records`.
    pub(super) fn advance(
        &mut self,
        source: &S,
        partitions: &mut [Partition<S>],
        watermarks: &Watermarks<S::Out>,
        records: &mut Records<S::Out>,
    ) -> Next {
        let at = self.found.len();
        records.begin(STRETCH, None);
        let next = Fault::catch(|| {
            let trail = match (&mut self.trail, watermarks.records_of(at)) {
                (Some(trail), _) => trail,
                (_, None) => return Ok(Next::Done),
                (unopened, Some(records)) => unopened.insert(Trail {
                    reader: partitions[at].open_ahead(source)?,
                    records,
                    floors: Floors::default(),
                }),
            };
            let next = source.read(&mut trail.reader, records)?;
            trail.records += records.len() as u64;
            (trail.floors).add(trail.records, watermarks.earliest(&records.tuples));
            Ok(next)
        });
        records.clear();
        let floors = match next {
            Ok(Next::Done) => (self.trail.take()).map_or_else(Floors::default, |it| it.floors),
            Ok(next) => return next,
            // The reading proper deals with the failure, after all that comes before it.
            Err(_) => {
                self.trail = None;
                Floors::unknown()
            }
        };
        self.found.push(floors);
        Next::More
    }
}
