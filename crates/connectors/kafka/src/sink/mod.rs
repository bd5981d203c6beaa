//! A topic as a sink. Each commit is one Kafka transaction, of the writer's rows and its head.

mod appender;
mod closing;
mod heads;
mod output;
mod producer;
mod rows;
mod rules;
mod sieve;

use rainband_core::{Commit, Failure, Head, Setup, Sink, Time, Transaction, Tuple};
use rainband_kit::Bytes;

use crate::{Encode, Header, Kafka, Part};
pub use appender::Appender;
pub(crate) use heads::HEADS_PREFIX;
use output::Output;
use rows::{Row, Rows};
pub(crate) use rules::Admin;

/// Keeps a Kafka transaction short, since readers of the topic wait for its end.
const MOST_ROWS: usize = 250_000;

type Pick<T, R> = Box<dyn Fn(&T) -> R + Send + Sync>;

/// Writes a record for each tuple. [`Kafka::sink`] makes one.
pub struct KafkaSink<T> {
    kafka: Kafka,
    topic: String,
    key: Option<Box<dyn Field<T>>>,
    value: Option<Box<dyn Field<T>>>,
    time: Option<Pick<T, Time>>,
    headers: Option<Pick<T, Vec<Header>>>,
    output: Option<Output>,
}

/// A key or a value: where it is in a tuple, and its format.
trait Field<T>: Send + Sync {
    fn start(&mut self, topic: &str, part: Part) -> Result<(), Failure>;

    /// Returns its bytes, which are in `buffer`, if the tuple has one.
    fn encode<'a>(&self, tuple: &T, buffer: &'a mut Vec<u8>) -> Result<Option<&'a [u8]>, Failure>;
}

struct Formatted<F, P, V: ?Sized>(F, P, std::marker::PhantomData<fn(&V)>);

impl<T, V: ?Sized, F, P> Field<T> for Formatted<F, P, V>
where
    F: Encode<V>,
    P: Fn(&T) -> Option<&V> + Send + Sync,
{
    fn start(&mut self, topic: &str, part: Part) -> Result<(), Failure> {
        self.0.start(topic, part)
    }

    fn encode<'a>(&self, tuple: &T, buffer: &'a mut Vec<u8>) -> Result<Option<&'a [u8]>, Failure> {
        let Some(value) = (self.1)(tuple) else {
            return Ok(None);
        };
        buffer.clear();
        self.0.encode(value, buffer)?;
        Ok(Some(buffer))
    }
}

impl<T> KafkaSink<T> {
    pub(crate) fn new(kafka: Kafka, topic: String) -> Self {
        Self {
            kafka,
            topic,
            key: None,
            value: None,
            time: None,
            headers: None,
            output: None,
        }
    }

    fn output(&self) -> &Output {
        self.output.as_ref().expect("`start` comes first")
    }
}

impl<T: Tuple> KafkaSink<T> {
    /// The record's key, which picks its partition as it does in the Java client.
    pub fn key<K: ?Sized + 'static>(
        self,
        format: impl Encode<K>,
        key: impl Fn(&T) -> &K + Send + Sync + 'static,
    ) -> Self {
        self.optional_key(format, move |tuple| Some(key(tuple)))
    }

    /// As [`key`](Self::key), where some records have none. Those go to any partition.
    pub fn optional_key<K: ?Sized + 'static>(
        mut self,
        format: impl Encode<K>,
        key: impl Fn(&T) -> Option<&K> + Send + Sync + 'static,
    ) -> Self {
        self.key = Some(Box::new(Formatted(format, key, Default::default())));
        self
    }

    /// The record's value.
    pub fn value<V: ?Sized + 'static>(
        self,
        format: impl Encode<V>,
        value: impl Fn(&T) -> &V + Send + Sync + 'static,
    ) -> Self {
        self.optional_value(format, move |tuple| Some(value(tuple)))
    }

    /// As [`value`](Self::value), where `None` makes a tombstone.
    pub fn optional_value<V: ?Sized + 'static>(
        mut self,
        format: impl Encode<V>,
        value: impl Fn(&T) -> Option<&V> + Send + Sync + 'static,
    ) -> Self {
        self.value = Some(Box::new(Formatted(format, value, Default::default())));
        self
    }

    /// The record's timestamp. By default it is the time of the commit.
    pub fn time<W: Into<Time>>(mut self, time: impl Fn(&T) -> W + Send + Sync + 'static) -> Self {
        self.time = Some(Box::new(move |tuple| time(tuple).into()));
        self
    }

    /// The record's headers.
    pub fn headers(mut self, headers: impl Fn(&T) -> Vec<Header> + Send + Sync + 'static) -> Self {
        self.headers = Some(Box::new(headers));
        self
    }
}

impl<T: Tuple> Sink for KafkaSink<T> {
    type In = T;
    type Batch = Vec<u8>;
    type Prepared = Bytes;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        let Some(value) = &mut self.value else {
            return Err(Failure::stop("its records have no value: call `value`"));
        };
        // First, so that no schema is registered for a topic that does not exist.
        self.output = Some(Output::connect(&self.kafka, &self.topic, setup)?);
        value.start(&self.topic, Part::Value)?;
        (self.key.iter_mut()).try_for_each(|key| key.start(&self.topic, Part::Key))
    }

    fn begin(&self, _: Transaction, _writer: usize) -> Result<Vec<u8>, Failure> {
        Ok(Rows::begin())
    }

    fn update(&self, rows: &mut Vec<u8>, tuples: &[T]) -> Result<(), Failure> {
        let [mut key, mut value] = [Vec::new(), Vec::new()];
        for tuple in tuples {
            let headers = (self.headers.as_ref()).map_or(Vec::new(), |headers| headers(tuple));
            let row = Row {
                key: (self.key.as_ref()).map_or(Ok(None), |f| f.encode(tuple, &mut key))?,
                value: (self.value.as_ref()).map_or(Ok(None), |f| f.encode(tuple, &mut value))?,
                time: self.time.as_ref().map(|time| time(tuple).0),
                headers,
            };
            row.add_to(rows);
        }
        Ok(())
    }

    fn prepare(&self, rows: Vec<u8>) -> Result<Bytes, Failure> {
        Ok(rows.into())
    }

    fn commit(&self, rows: Bytes, commit: &Commit<'_>) -> Result<(), Failure> {
        self.output().commit(Rows::open(&rows)?, commit)
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        self.output().heads()
    }

    fn recovered(&self) -> Result<(), Failure> {
        self.output().open_writers()
    }

    fn transaction_limit(&self) -> usize {
        MOST_ROWS
    }
}
