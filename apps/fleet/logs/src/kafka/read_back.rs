//! All vehicles' entries since a time, as Kafka has no index by key.

use std::collections::BTreeMap;

use rainband::{Failure, Time};

use super::KafkaLog;
use crate::Millis;

/// Of all partitions together. The client allows each look only a few seconds.
const RECORDS_IN_A_LOOK: i64 = 16_384;

impl KafkaLog {
    /// It ends with what the topic had when it began.
    pub(crate) fn read_back(
        &self,
        since: Millis,
        visit: &mut dyn FnMut(&[u8]),
    ) -> Result<(), Failure> {
        self.with_topic(|topic| {
            let mut unread = BTreeMap::new();
            for (partition, extent) in topic.extents()? {
                let first = topic.offset_at(partition, Time(since))?;
                unread.extend(first.map(|first| (partition, first..extent.end)));
            }
            while !unread.is_empty() {
                let (kept, most) = (topic.extents()?, RECORDS_IN_A_LOOK / unread.len() as i64);
                let ranges = unread.iter_mut().map(|(&partition, range)| {
                    // The cleaner may have passed it meanwhile.
                    let oldest = kept.get(&partition).map_or(0, |it| it.start);
                    let start = range.start.max(oldest);
                    range.start = range.end.min(start + most.max(1));
                    (partition, start..range.start)
                });
                topic.peek(ranges, |_, _, items| visit(items))?;
                unread.retain(|_, range| !range.is_empty());
            }
            Ok(())
        })
    }
}
