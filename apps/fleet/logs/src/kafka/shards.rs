//! The partitions, as the cleaner sees them.

use std::collections::BTreeMap;
use std::ops::Range;

use rainband::kafka::Topic;
use rainband::{Failure, Time};

use crate::{Millis, Shard};

/// The client cannot ask for a partition's size. It is estimated from so many records, at so many
/// places in each partition, and so is before compression.
const SAMPLE: i64 = 20;
const PLACES: i64 = 3;

pub(super) fn survey(topic: &mut Topic) -> Result<Vec<Shard>, Failure> {
    let (committed, extents) = (topic.group_offsets()?, topic.extents()?);
    let (mut records, mut bytes) = (0, 0);
    // Gives the time of each partition's first record from these offsets on.
    let mut sample = |from: &dyn Fn(i32, &Range<i64>) -> i64| {
        let ranges = extents.iter().map(|(&partition, extent)| {
            let start = from(partition, extent).max(extent.start);
            (partition, start..extent.end.min(start + SAMPLE))
        });
        let mut times = BTreeMap::new();
        let peeked = topic.peek(ranges, |partition, Time(time), value| {
            times.entry(partition).or_insert(time);
            (records, bytes) = (records + 1, bytes + value.len() as u64);
        });
        peeked.map(|()| times)
    };
    let oldest = sample(&|_, extent| extent.start)?;
    let unprocessed = sample(&|partition, _| committed.get(&partition).copied().unwrap_or(0))?;
    for place in 1..PLACES {
        sample(&|_, extent| extent.start + (extent.end - extent.start) * place / PLACES)?;
    }
    let shard = |(partition, extent): (&i32, &Range<i64>)| Shard {
        name: partition.to_string(),
        bytes: (extent.end - extent.start).max(0) as u64 * bytes / u64::max(records, 1),
        oldest: oldest.get(partition).copied(),
        unprocessed: unprocessed.get(partition).copied(),
    };
    Ok(extents.iter().map(shard).collect())
}

pub(super) fn remove_before(topic: &Topic, shard: &str, time: Millis) -> Result<(), Failure> {
    let partition = shard.parse().map_err(Failure::stop)?;
    let Some(&committed) = topic.group_offsets()?.get(&partition) else {
        return Ok(());
    };
    let first_newer = topic.offset_at(partition, Time(time))?;
    topic.delete_before(partition, committed.min(first_newer.unwrap_or(committed)))
}
