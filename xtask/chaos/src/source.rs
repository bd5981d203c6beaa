//! A ledger's input, as a source.

use std::time::Duration;

use rainband::{Failure, Locality, Next, Records, Source};
use rainband_chaos::{Event, Input, PARTITIONS, Request};

use crate::ledger::Ledger;

/// How long to wait before asking the ledger for more.
pub const POLL: Duration = Duration::from_millis(50);

pub struct Events {
    pub ledger: Ledger,
    pub is_finite: bool,
}

impl Source for Events {
    type Out = Event;
    type Partition = usize;
    type Position = u64;
    type Reader = (usize, u64);

    fn partitions(&self) -> Result<Vec<usize>, Failure> {
        Ok((0..PARTITIONS).collect())
    }

    fn open(&self, partition: &usize, from: Option<u64>) -> Result<Self::Reader, Failure> {
        Ok((*partition, from.unwrap_or(0)))
    }

    fn read(&self, reader: &mut Self::Reader, out: &mut Records<Event>) -> Result<Next, Failure> {
        let (partition, offset) = reader;
        let input: Input = self.ledger.ask(&Request::Input)?;
        while *offset < input.length {
            if out.is_full() {
                return Ok(Next::More);
            }
            let mut event = Event::at(*partition, *offset);
            if !input.hot_keys.is_empty() && *offset % 5 > 0 {
                event.key = input.hot_keys[event.key as usize % input.hot_keys.len()];
            }
            out.push(event);
            *offset += 1;
        }
        Ok(if input.has_ended {
            Next::Done
        } else {
            Next::After(POLL)
        })
    }

    fn position(&self, (_, offset): &Self::Reader) -> u64 {
        *offset
    }

    fn is_finite(&self) -> bool {
        self.is_finite
    }

    fn locality(&self) -> Locality {
        Locality::Anywhere
    }
}
