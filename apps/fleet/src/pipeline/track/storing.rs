//! What a vehicle has held back goes to the database.

use anyhow::Result;

use super::rows::write;
use super::{Held, Tracker, closed_records, fresh_readings};
use crate::pipeline::tuples::Row;
use crate::records::{Checkpoint, Chunk, Period, pack};
use crate::time::Millis;

impl Tracker<'_> {
    /// Writes what is due by this time.
    pub fn flush(&mut self, due: Millis) -> Result<()> {
        if self.track.head.store_at.take_if(|at| *at <= due).is_some() {
            self.store_fresh()?;
        }
        if self
            .track
            .head
            .publish_at
            .take_if(|at| *at <= due)
            .is_some()
        {
            self.rebase();
            self.write_closed();
            let open = self.track.head.carry.open_records();
            open.for_each(|record| write(self.owner, Row::Record, record, true, self.out));
        }
        Ok(())
    }

    pub(super) fn seal(&mut self, period: Period) -> Result<()> {
        self.store_fresh()?;
        self.write_closed();
        let closed = closed_records(self.track).cloned().collect();
        let carry = self.track.head.carry.clone();
        self.store_checkpoint(period, Some(&Checkpoint { carry, closed }));
        self.keep_only(|held| !matches!(held, Held::Closed { .. }));
        Ok(())
    }

    pub(super) fn store_fresh(&mut self) -> Result<()> {
        let fresh = fresh_readings(self.track)?;
        if let Some(period) = self.period().filter(|_| !fresh.is_empty()) {
            self.store_chunk(period, Chunk::pack(&fresh));
            self.keep_only(|_| true);
        }
        Ok(())
    }

    /// Drops the fresh fixes, which have been stored, and so needs a new base.
    fn keep_only(&mut self, keep: impl Fn(&Held) -> bool) {
        let held = self.track.body.edit();
        held.retain(|held| !matches!(held, Held::Base(_) | Held::Fresh(_)) && keep(held));
        self.rebase();
    }

    pub fn write_closed(&mut self) {
        let is_unwritten = |held: &Held| {
            matches!(
                held,
                Held::Closed {
                    is_written: false,
                    ..
                }
            )
        };
        // To edit the list has all of it stored again.
        if !self.track.body.iter().any(is_unwritten) {
            return;
        }
        for held in self.track.body.edit() {
            if let Held::Closed { record, is_written } = held
                && !std::mem::replace(is_written, true)
            {
                write(self.owner, Row::Record, (**record).clone(), true, self.out);
            }
        }
    }

    pub fn store_chunk(&mut self, period: Period, chunk: Chunk) {
        self.track.head.chunks += 1;
        let (owner, serial) = (self.owner, self.track.head.chunks);
        self.store(Row::Chunk {
            owner,
            period,
            serial,
            chunk,
        });
    }

    pub fn remove_chunk(&mut self, period: Period, serial: u32) {
        let owner = self.owner;
        self.store(Row::VoidChunk {
            owner,
            period,
            serial,
        });
    }

    /// `None` removes it.
    pub fn store_checkpoint(&mut self, period: Period, checkpoint: Option<&Checkpoint>) {
        let (owner, checkpoint) = (self.owner, checkpoint.map(|it| pack(it).into()));
        self.store(Row::Checkpoint {
            owner,
            period,
            checkpoint,
        });
    }

    fn store(&mut self, row: Row) {
        self.track.head.stored_in = self.out.transaction().map_or(0, |it| it.id);
        self.out.emit(row);
    }
}
