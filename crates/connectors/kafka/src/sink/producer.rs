//! A producer, for as long as all goes well. After any failure it is dropped, and the next one
//! with its transactional id aborts what it left open.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rainband_core::Failure;
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::{DeliveryResult, Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer as _, ProducerContext};

use super::rows::{Row, Rows};
use super::rules::LARGEST_RECORD;
use super::sieve::{Refusal, Sieve};
use crate::Kafka;
use crate::client::PATIENCE;
use crate::trouble::Trouble;

/// Between looks at what is undelivered. rdkafka's own `flush` looks every 100 ms.
const NAP: Duration = Duration::from_micros(500);
/// The number of a record that is no row.
const OWN_RECORD: usize = usize::MAX;

#[derive(Default)]
struct Reports {
    trouble: Trouble,
    /// The rows that were not delivered, by their number.
    failed: Mutex<BTreeMap<usize, Code>>,
}

impl ClientContext for Reports {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.trouble.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.trouble.error(error, reason);
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, number: usize) {
        if let Err((error, _)) = result {
            let code = error.rdkafka_error_code().unwrap_or(Code::Unknown);
            self.failed.lock().insert(number, code);
        }
    }
}

pub(super) struct Producer {
    inner: BaseProducer<Reports>,
    /// The topic that it is for.
    topic: String,
}

impl Producer {
    pub(super) fn new(
        kafka: &Kafka,
        topic: &str,
        properties: &[(&str, &str)],
    ) -> Result<Self, Failure> {
        let largest = LARGEST_RECORD.to_string();
        let common = [
            ("partitioner", "murmur2_random"),
            ("delivery.report.only.error", "true"),
            ("message.max.bytes", &largest),
            // A transaction often has to wait a moment for the markers of the one before.
            ("retry.backoff.ms", "10"),
        ];
        let producer = Self {
            inner: kafka.create(&[&common, properties].concat(), Reports::default())?,
            topic: topic.into(),
        };
        // Without a connection, librdkafka puts its next step off by half a second. It drops the
        // first one as soon as it has learnt of the brokers, so this takes two questions.
        let client = producer.inner.client();
        producer.check(client.fetch_metadata(Some(topic), PATIENCE))?;
        producer.check(client.fetch_watermarks(topic, 0, PATIENCE))?;
        Ok(producer)
    }

    /// Ends any open transaction of its id, after which earlier producers can write nothing.
    pub(super) fn fence(&self) -> Result<(), Failure> {
        self.check(self.inner.init_transactions(PATIENCE))
    }

    pub(super) fn begin(&self) -> Result<(), Failure> {
        self.inner.context().trouble.forget();
        self.check(self.inner.begin_transaction())
    }

    pub(super) fn commit(&self) -> Result<(), Failure> {
        self.check(self.inner.commit_transaction(PATIENCE))
    }

    /// Adds one record to a topic's first partition. It is there after [`finish`](Self::finish).
    pub(super) fn send_own(&self, topic: &str, key: &str, value: &str) -> Result<(), Failure> {
        let record = BaseRecord::with_opaque_to(topic, OWN_RECORD).partition(0);
        self.check(self.enqueue(record.key(key.as_bytes()).payload(value.as_bytes())))
    }

    /// As [`send_own`](Self::send_own), to the partition of its own topic that the key has.
    #[inline]
    pub(super) fn send_keyed(&self, key: &[u8], value: &[u8], time: i64) -> Result<(), Failure> {
        let record = BaseRecord::with_opaque_to(&self.topic, OWN_RECORD).timestamp(time);
        self.check(self.enqueue(record.key(key).payload(value)))
    }

    pub(super) fn finish(&self) -> Result<(), Failure> {
        self.check(self.wait_for_room(0))
    }

    /// Returns once the rows are in the log, or the broker has refused some.
    pub(super) fn deliver(
        &self,
        rows: Rows<'_>,
        sieve: &Sieve,
    ) -> Result<Option<Refusal>, Failure> {
        let send = |(number, row)| {
            if sieve.cuts.contains(&number) {
                self.wait_for_room(0)?;
            }
            match sieve.refused.contains_key(&number) {
                true => Ok(()),
                false => self.enqueue(self.record(number, &row)),
            }
        };
        let sent = rows.iter().try_for_each(send);
        match self.check(sent.and_then(|()| self.wait_for_room(0))) {
            Ok(()) => Ok(None),
            Err(failure) => self.refusal().map(Some).ok_or(failure),
        }
    }

    #[inline]
    fn record<'a>(&'a self, number: usize, row: &Row<'a>) -> BaseRecord<'a, [u8], [u8], usize> {
        let add = |all: OwnedHeaders, header: &crate::Header| {
            all.insert(Header {
                key: &header.name,
                value: header.value.as_deref(),
            })
        };
        let has_headers = !row.headers.is_empty();
        BaseRecord {
            key: row.key,
            payload: row.value,
            timestamp: row.time,
            headers: has_headers.then(|| row.headers.iter().fold(OwnedHeaders::new(), add)),
            ..BaseRecord::with_opaque_to(&self.topic, number)
        }
    }

    #[inline]
    fn enqueue(&self, mut record: BaseRecord<'_, [u8], [u8], usize>) -> KafkaResult<()> {
        loop {
            match self.inner.send(record) {
                Err((KafkaError::MessageProduction(Code::QueueFull), unsent))
                    if self.inner.in_flight_count() > 0 =>
                {
                    self.wait_for_room(self.inner.in_flight_count() / 2)?;
                    record = unsent;
                }
                // The queue may have emptied meanwhile. If not, the record alone is too much for it.
                Err((KafkaError::MessageProduction(Code::QueueFull), unsent)) => {
                    return self.inner.send(unsent).map_err(|(error, _)| error);
                }
                other => return other.map_err(|(error, _)| error),
            }
        }
    }

    /// Waits until at most so many records are undelivered, or one has failed.
    fn wait_for_room(&self, undelivered: i32) -> KafkaResult<()> {
        let (mut least, mut since) = (i32::MAX, Instant::now());
        loop {
            self.inner.poll(Duration::ZERO);
            if !self.inner.context().failed.lock().is_empty() {
                return Err(self.first_cause());
            }
            // It counts reports that wait to be taken too.
            match self.inner.in_flight_count() {
                count if count <= undelivered => return Ok(()),
                count if count < least => (least, since) = (count, Instant::now()),
                _ if since.elapsed() > PATIENCE => {
                    return Err(KafkaError::MessageProduction(Code::MessageTimedOut));
                }
                _ => {}
            }
            std::thread::sleep(NAP);
        }
    }

    /// When one batch fails the rest is purged, and that may be reported first.
    fn first_cause(&self) -> KafkaError {
        self.take_reports();
        let failed = self.inner.context().failed.lock();
        let is_cause = |code: &Code| !matches!(code, Code::PurgeQueue | Code::PurgeInflight);
        let cause = failed.values().copied().find(is_cause);
        KafkaError::MessageProduction(cause.unwrap_or(Code::PurgeQueue))
    }

    fn refusal(&self) -> Option<Refusal> {
        let failed = self.inner.context().failed.lock();
        let is_refused = |code| {
            use Code::*;
            matches!(
                code,
                InvalidRecord | InvalidTimestamp | MessageSizeTooLarge | MessageBatchTooLarge
            )
        };
        let refused =
            (failed.iter()).filter(|&(&row, &code)| row != OWN_RECORD && is_refused(code));
        let rows: BTreeMap<_, _> = refused
            .map(|(&row, code)| (row, format!("the broker refuses it: {code}")))
            .collect();
        let has = |code| failed.values().any(|&other| other == code);
        let is_exact = has(Code::InvalidDifferentRecord)
            && !has(Code::MessageSizeTooLarge)
            && !has(Code::MessageBatchTooLarge);
        (!rows.is_empty()).then_some(Refusal { rows, is_exact })
    }

    fn check<T>(&self, result: KafkaResult<T>) -> Result<T, Failure> {
        result.map_err(|error| {
            self.take_reports();
            let what = format_args!("write to `{}`", self.topic);
            self.inner.context().trouble.explain(what, &error)
        })
    }

    /// Takes those that are there or about to be. `poll` takes all of its time.
    fn take_reports(&self) {
        self.inner.poll(Duration::from_millis(20));
    }
}
