//! The raw log, as a source.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rainband::kit::journal::Cursor;
use rainband::{Failure, Lag, Locality, Next, Records, Source};
use serde::{Deserialize, Serialize};

use super::tuples::Upload;
use crate::raw_log::{Item, RawLog};

pub struct Fetch(pub Arc<RawLog>);

#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    log: u64,
    offset: u64,
}

/// Splits an entry where the subject changes.
fn split(entry: &Bytes, records: &mut Records<Upload>) -> anyhow::Result<()> {
    let (mut rest, mut run) = (&entry[..], None);
    loop {
        let at = entry.len() - rest.len();
        let next = (!rest.is_empty())
            .then(|| Item::take(&mut rest))
            .transpose()?;
        let next = next.map(|item| item.subject);
        if let Some((subject, start)) = run.take_if(|(subject, _)| Some(*subject) != next) {
            records.push(Upload {
                subject,
                items: entry.slice(start..at),
            });
        }
        let Some(subject) = next else { return Ok(()) };
        run.get_or_insert((subject, at));
    }
}

impl Source for Fetch {
    type Out = Upload;
    type Partition = ();
    type Position = Place;
    type Reader = Cursor;

    fn partitions(&self) -> Result<Vec<()>, Failure> {
        Ok(vec![()])
    }

    fn open(&self, (): &(), from: Option<Place>) -> Result<Cursor, Failure> {
        let kept = self.0.extent();
        match from {
            None => Ok(self.0.cursor(kept.start)),
            Some(Place { log, offset })
                if log == self.0.identity() && (kept.start..=kept.end).contains(&offset) =>
            {
                Ok(self.0.cursor(offset))
            }
            Some(_) => Err(Failure::stop(
                "the raw log is not the one that the state was made from; bring `raw` and `state` back together",
            )),
        }
    }

    fn read(&self, cursor: &mut Cursor, records: &mut Records<Upload>) -> Result<Next, Failure> {
        self.0.wake_on_news(records.waker());
        while cursor.offset() < self.0.extent().end {
            let entry = cursor.read().map_err(|error| match error.kind() {
                ErrorKind::InvalidData => Failure::stop(error),
                _ => Failure::retry(error),
            })?;
            split(&entry.into(), records).map_err(Failure::stop)?;
            if records.is_full() {
                return Ok(Next::More);
            }
        }
        Ok(Next::After(Duration::MAX))
    }

    fn position(&self, cursor: &Cursor) -> Place {
        Place {
            log: self.0.identity(),
            offset: cursor.offset(),
        }
    }

    fn committed(&self, (): &(), place: Place) {
        if place.log == self.0.identity() {
            self.0.commit(place.offset);
        }
    }

    /// An entry is read whole, so a replay cannot stop at any record.
    fn replays_exactly(&self) -> bool {
        false
    }

    fn locality(&self) -> Locality {
        Locality::OneMachine
    }

    fn lag(&self, cursor: &Cursor) -> Option<Lag> {
        Some(Lag::Bytes(
            self.0.extent().end.saturating_sub(cursor.offset()),
        ))
    }
}
