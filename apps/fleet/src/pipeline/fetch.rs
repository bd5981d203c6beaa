//! The raw log, as a source.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rainband::kit::journal::Cursor;
use rainband::{Failure, Lag, Locality, Next, Records, Source, Stream, Topology};
use serde::{Deserialize, Serialize};

use super::tuples::Upload;
use crate::home::Home;
use crate::raw_log::{self, Item, RawLog};

const NAME: &str = "fetch";

/// The raw log that a topology reads.
pub enum Feed {
    Journal(Arc<RawLog>),
    #[cfg(feature = "scale")]
    Shared(fleet_logs::Shared),
}

impl Feed {
    /// It connects to the log only when the topology starts.
    pub fn shared(home: &Home) -> anyhow::Result<Self> {
        cfg_select! {
            feature = "scale" => raw_log::locate(home).map(Self::Shared),
            _ => match raw_log::locate(home)? {},
        }
    }

    pub(super) fn add_to<'t>(&self, t: &'t Topology) -> Stream<'t, Upload> {
        match self {
            Self::Journal(log) => *t.source(NAME, Fetch(log.clone())).parallelism(1),
            #[cfg(feature = "scale")]
            Self::Shared(log) => match log {
                fleet_logs::Shared::Kafka(log) => add_shared(t, log.source()),
                fleet_logs::Shared::Mongo(log) => add_shared(t, log.source()),
            },
        }
    }
}

#[cfg(feature = "scale")]
fn add_shared(t: &Topology, source: impl Source<Out = fleet_logs::Upload>) -> Stream<'_, Upload> {
    let uploads = source.try_map(|upload| {
        Ok(Some(Upload {
            subject: upload.vehicle,
            items: upload.items.clone(),
        }))
    });
    *t.source(NAME, uploads)
}

struct Fetch(Arc<RawLog>);

#[derive(Clone, Serialize, Deserialize)]
struct Place {
    log: u64,
    offset: u64,
}

/// Splits an entry where the subject changes.
fn split(entry: &Bytes, records: &mut Records<Upload>) -> anyhow::Result<()> {
    let mut rest = &entry[..];
    while !rest.is_empty() {
        let (first, items) = Item::take_run(&mut rest, usize::MAX)?;
        records.push(Upload {
            subject: first.subject,
            items: entry.slice_ref(items),
        });
    }
    Ok(())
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
