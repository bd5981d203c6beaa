//! Changes to the master data, as a source: each vehicle that one concerns hears of it once.

use std::sync::Arc;
use std::time::Duration;

use rainband::{Failure, Next, Records, Source};

use super::tuples::{Message, News};
use crate::master::Master;

const POLL_EVERY: Duration = Duration::from_millis(200);

pub struct Revisions(pub Arc<Master>);

impl Source for Revisions {
    type Out = Message;
    type Partition = ();
    /// The serial of the last revision that has been passed on.
    type Position = i64;
    type Reader = i64;

    fn partitions(&self) -> Result<Vec<()>, Failure> {
        Ok(vec![()])
    }

    fn open(&self, (): &(), from: Option<i64>) -> Result<i64, Failure> {
        Ok(from.unwrap_or(0))
    }

    fn read(&self, serial: &mut i64, records: &mut Records<Message>) -> Result<Next, Failure> {
        let (vehicles, last) = self.0.changes_since(*serial).map_err(Failure::retry)?;
        for (vehicle, stale) in vehicles {
            records.push(Message {
                vehicle,
                news: News::Revised(stale, last),
            });
        }
        let removals = self.0.read().removals(*serial + 1..);
        for (_, removal) in removals.iter().take_while(|(it, _)| *it <= last) {
            let company = removal.company;
            let members = removal.vehicles.iter().chain(&removal.drivers);
            for &vehicle in members.chain([&company]) {
                let news = News::Removed(company);
                records.push(Message { vehicle, news });
            }
        }
        *serial = last;
        Ok(Next::After(POLL_EVERY))
    }

    fn position(&self, serial: &i64) -> i64 {
        *serial
    }

    fn replays_exactly(&self) -> bool {
        false
    }
}
