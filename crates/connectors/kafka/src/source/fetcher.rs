//! The consumers that fetch for a source. Each partition has a queue of its own.
//!
//! A consumer is given a partition only once. So what was fetched for an earlier reader never
//! reaches a later one, and a reader whose task has hung takes nothing from its successor.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rainband_core::Failure;
use rdkafka::Offset;
use rdkafka::consumer::Consumer;
use rdkafka::consumer::base_consumer::PartitionQueue;

use super::{Partition, Settings};
use crate::Kafka;
use crate::client::{Client, NO_GROUP, Offsets, list_of, offsets_in};
use crate::topic_ids::LOG_IDS;
use crate::trouble::Trouble;

/// About what librdkafka allocates for each record, beside its bytes.
const RECORD_OVERHEAD: usize = 400;
/// Asking a consumer for its positions takes time for each of its partitions.
pub(super) const POSITIONS_EVERY: Duration = Duration::from_millis(250);

pub(super) struct Fetchers {
    kafka: Kafka,
    budget: usize,
    /// For a source whose tasks read one partition at a time: how many there are.
    tasks_in_turn: Option<usize>,
    current: Mutex<Option<Current>>,
}

struct Current {
    fetcher: Arc<Fetcher>,
    given: HashSet<Partition>,
    /// The number of open partitions for which its queues are sized.
    sized_for: usize,
}

pub(super) struct Fetcher {
    pub client: Client,
    heard: Mutex<Instant>,
    positions: Mutex<(Instant, Offsets)>,
}

/// One partition's records, from some offset on.
pub(super) struct Feed {
    pub queue: PartitionQueue<Trouble>,
    pub fetcher: Arc<Fetcher>,
    partition: Partition,
    /// The client's count of arrivals when the topic's id was last found unchanged.
    checked_at: Cell<Option<u64>>,
}

impl Fetchers {
    pub(super) fn new(settings: &Settings, tasks: usize) -> Self {
        Self {
            kafka: settings.kafka.clone(),
            budget: settings.prefetch_bytes,
            tasks_in_turn: settings.is_finite.then_some(tasks),
            current: Mutex::default(),
        }
    }

    /// `partitions` is how many the source has now.
    pub(super) fn feed(
        &self,
        partition: &Partition,
        from: i64,
        partitions: usize,
        waker: Waker,
    ) -> Result<Feed, Failure> {
        let fetcher = self.fetcher_for(partition, self.tasks_in_turn.unwrap_or(partitions))?;
        let Client { consumer, .. } = &fetcher.client;
        // Once assigned, its records would go to the consumer's common queue.
        let mut queue = consumer
            .split_partition_queue(&partition.topic, partition.number)
            .ok_or_else(|| Failure::retry(format_args!("cannot open {partition}")))?;
        queue.set_nonempty_callback(move || waker.wake_by_ref());
        let assigned = consumer.incremental_assign(&list_of([(partition, Offset::Offset(from))]));
        (fetcher.client).check(format_args!("open {partition}"), assigned)?;
        Ok(Feed {
            queue,
            fetcher,
            partition: partition.clone(),
            checked_at: Cell::default(),
        })
    }

    fn fetcher_for(&self, partition: &Partition, open: usize) -> Result<Arc<Fetcher>, Failure> {
        let mut current = self.current.lock();
        if let Some(current) = &mut *current
            && open <= 2 * current.sized_for
            && current.given.insert(partition.clone())
        {
            return Ok(current.fetcher.clone());
        }
        let fetcher = Arc::new(self.create(open)?);
        *current = Some(Current {
            fetcher: fetcher.clone(),
            given: HashSet::from([partition.clone()]),
            sized_for: open,
        });
        Ok(fetcher)
    }

    fn create(&self, open: usize) -> Result<Fetcher, Failure> {
        // A queue is filled until it is over a limit, by one fetch.
        let share = (self.budget / open.max(1)).clamp(4 << 10, 1 << 30);
        let [kilobytes, records, fetch_bytes] = [
            share / 2048,
            share / 2 / RECORD_OVERHEAD,
            (share / 8).min(1 << 20),
        ]
        .map(|limit| limit.to_string());
        // While a fetch waits for partitions that have nothing, no other is fetched from its broker.
        let longest_wait = self.tasks_in_turn.map_or("50", |_| "5");
        let properties = [
            ("group.id", NO_GROUP),
            ("queued.max.messages.kbytes", &kilobytes),
            ("queued.min.messages", &records),
            ("max.partition.fetch.bytes", &fetch_bytes),
            // Its default follows the size of one queue, but it is for all partitions.
            ("fetch.max.bytes", "16777216"),
            ("fetch.wait.max.ms", longest_wait),
            ("fetch.queue.backoff.ms", "1"),
            ("check.crcs", "true"),
            LOG_IDS,
        ];
        Ok(Fetcher {
            client: Client::new(&self.kafka, &properties)?,
            heard: Mutex::new(Instant::now()),
            positions: Mutex::new((Instant::now(), Offsets::new())),
        })
    }
}

impl Fetcher {
    pub(super) fn note_heard(&self) {
        *self.heard.lock() = Instant::now();
    }

    /// How long it is since any of its partitions gave something.
    pub(super) fn silence(&self) -> Duration {
        self.heard.lock().elapsed()
    }
}

impl Feed {
    /// Whether the queue, up to what was last taken from it, may have given another topic's records
    /// under the same name.
    #[inline]
    pub(super) fn has_changed_topic(&self) -> bool {
        let client = &self.fetcher.client;
        let arrivals = Some(client.arrivals());
        if self.checked_at.get() == arrivals {
            return false;
        }
        client.take_events();
        let has_changed = (client.consumer.context().topic_ids).has_changed(&self.partition.topic);
        self.checked_at.set(arrivals.filter(|_| !has_changed));
        has_changed
    }

    /// A recent offset before which all has been taken from the queue. Unlike the last record's, it
    /// is past transaction markers and aborted records.
    pub(super) fn passed(&self) -> Option<i64> {
        let Fetcher {
            client, positions, ..
        } = &*self.fetcher;
        let (asked, offsets) = &mut *positions.lock();
        if asked.elapsed() >= POSITIONS_EVERY {
            client.take_events();
            let found = (client.consumer.position()).and_then(|list| offsets_in(&list));
            (*asked, *offsets) = (Instant::now(), found.unwrap_or_default());
        }
        offsets.get(&self.partition).copied()
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let list = list_of([(&self.partition, Offset::Invalid)]);
        _ = self.fetcher.client.consumer.incremental_unassign(&list);
    }
}
