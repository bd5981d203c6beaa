//! Streams as a source. Each is a partition, and is read by id, without a consumer group.

mod position;

use std::fmt::Display;
use std::marker::PhantomData;

pub use position::EntryId;
use position::{Info, Position};
use rainband_core::{Failure, Locality, Next, Records, Setup, Source, Text, Tuple, catch_panics};
use redis::{Value, from_redis_value, pipe};
use serde::{Deserialize, Serialize};

use crate::Server;
use crate::forms::read_fields;

/// A fetch has about this much, to go by the one before it.
const MOST_ENTRIES: usize = 1000;
const MOST_BYTES: usize = 4 << 20;

/// One entry of a stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry<T> {
    /// The stream's key.
    pub stream: Text,
    /// Its id.
    pub id: EntryId,
    /// Its fields.
    pub fields: T,
}

/// An entry whose fields do not fit, as a dead letter.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Unread {
    stream: Text,
    id: String,
    /// Each name, and then its value.
    fields: Vec<String>,
}

/// See [`Server::streams`].
pub struct Streams<T> {
    server: Server,
    keys: Vec<Text>,
    starts_at_end: bool,
    waits: bool,
    skips_lost: bool,
    fields: PhantomData<fn() -> T>,
}

/// An id, and each field's name before its value.
type RawEntry = (String, Vec<Vec<u8>>);

pub struct Reader {
    key: Text,
    position: Position,
    /// Whether its position is a choice that no transaction has yet recorded.
    is_unrecorded: bool,
    fetched: std::vec::IntoIter<RawEntry>,
    /// How many entries had been added to the stream, if those that are fetched are its last.
    added_at_end: Option<u64>,
    /// How many to fetch next.
    count: usize,
}

impl Server {
    /// A source of the entries of these streams, from the first that each still has. `T` is a struct
    /// or a map of an entry's fields.
    pub fn streams<T: Tuple>(&self, keys: impl IntoIterator<Item: AsRef<str>>) -> Streams<T> {
        Streams {
            server: self.clone(),
            keys: keys.into_iter().map(|key| key.as_ref().into()).collect(),
            starts_at_end: false,
            waits: false,
            skips_lost: false,
            fields: PhantomData,
        }
    }
}

impl<T> Streams<T> {
    /// Has a stream that the state does not know yet start after its last entry.
    #[must_use]
    pub fn start_at_end(self) -> Self {
        Self {
            starts_at_end: true,
            ..self
        }
    }

    /// Waits for a stream that is not there yet. By default that is an error at the start.
    #[must_use]
    pub fn wait_if_missing(self) -> Self {
        Self {
            waits: true,
            ..self
        }
    }

    /// Goes on, with a warning, when entries were trimmed before they were read, or when a stream
    /// was replaced. By default that ends the run.
    #[must_use]
    pub fn skip_lost(self) -> Self {
        Self {
            skips_lost: true,
            ..self
        }
    }

    /// What the stream is like, and in the same instant its entries after `id`.
    fn fetch(
        &self,
        key: &str,
        after: EntryId,
        count: usize,
    ) -> Result<(Option<Info>, Vec<RawEntry>), Failure> {
        let mut transaction = pipe();
        (transaction.atomic().ignore_errors().cmd("TYPE").arg(key))
            .cmd("XINFO")
            .arg("STREAM")
            .arg(key)
            .cmd("XRANGE")
            .arg(key)
            .arg(format!("({after}"))
            .arg("+")
            .arg("COUNT")
            .arg(count);
        let (kind, info, entries): (String, Value, Value) = self
            .server
            .call(|connection| transaction.query(connection))?;
        match &*kind {
            "none" => Ok((None, Vec::new())),
            "stream" => {
                let (info, entries) = (
                    from_redis_value(info),
                    from_redis_value::<Vec<Value>>(entries),
                );
                let entries =
                    entries.and_then(|all| all.into_iter().map(from_redis_value).collect());
                Ok((
                    Some(Info::of(info.map_err(Failure::retry)?)?),
                    entries.map_err(Failure::retry)?,
                ))
            }
            kind => Err(Failure::stop(format_args!(
                "`{key}` in Redis is a {kind}, and not a stream"
            ))),
        }
    }

    fn refill(&self, reader: &mut Reader) -> Result<(), Failure> {
        let (info, entries) = self.fetch(&reader.key, reader.position.id, reader.count)?;
        let before = reader.position;
        if let Err(loss) = reader.position.review(&reader.key, info.as_ref()) {
            self.report(&reader.key, loss)?;
            reader.position = Position::START;
            if info.is_some_and(|info| info.last >= before.id) {
                reader.position.id = before.id;
            }
            return self.refill(reader);
        }
        let added = info.map_or(0, |info| info.added);
        reader.added_at_end = (entries.len() < reader.count).then_some(added);
        let bytes: usize = entries
            .iter()
            .flat_map(|(_, pairs)| pairs)
            .map(Vec::len)
            .sum();
        if let Some(fitting) = (MOST_BYTES * entries.len()).checked_div(bytes) {
            reader.count = fitting.clamp(1, MOST_ENTRIES);
        }
        reader.fetched = entries.into_iter();
        Ok(())
    }

    fn report(&self, key: &str, loss: impl Display) -> Result<(), Failure> {
        if !self.skips_lost {
            return Err(Failure::stop(format_args!(
                "the stream `{key}` {loss}; call `skip_lost` to go on from what it has"
            )));
        }
        log::warn!("the stream `{key}` {loss}");
        Ok(())
    }
}

impl<T: Tuple> Source for Streams<T> {
    type Out = Entry<T>;
    type Partition = Text;
    type Position = Position;
    type Reader = Reader;

    fn start(&mut self, _: &Setup<'_>) -> Result<(), Failure> {
        if self.keys.is_empty() {
            return Err(Failure::stop("no stream is named"));
        }
        self.keys
            .iter()
            .try_for_each(|key| match self.fetch(key, EntryId::ZERO, 1)?.0 {
                None if !self.waits => Err(Failure::stop(format_args!(
                    "Redis has no stream `{key}`; call `wait_if_missing` if it is yet to come"
                ))),
                _ => Ok(()),
            })
    }

    fn partitions(&self) -> Result<Vec<Text>, Failure> {
        Ok(self.keys.clone())
    }

    fn open(&self, key: &Text, from: Option<Position>) -> Result<Reader, Failure> {
        let is_unrecorded = from.is_none() && self.starts_at_end;
        let end = is_unrecorded
            .then(|| self.fetch(key, EntryId::ZERO, 1))
            .transpose()?
            .and_then(|(info, _)| info);
        Ok(Reader {
            key: key.clone(),
            position: from
                .or(end.map(Position::at_end))
                .unwrap_or(Position::START),
            is_unrecorded,
            fetched: Default::default(),
            added_at_end: None,
            count: 1,
        })
    }

    fn read(&self, reader: &mut Reader, records: &mut Records<Entry<T>>) -> Result<Next, Failure> {
        // Or a restart before the first entry would choose a later end, and miss what lies between.
        if std::mem::take(&mut reader.is_unrecorded) {
            records.end_transaction();
            return Ok(Next::More);
        }
        if reader.fetched.len() == 0 {
            self.refill(reader)?;
        }
        while !records.is_full() {
            let Some((id, pairs)) = reader.fetched.next() else {
                break;
            };
            let (id, stream) = (EntryId::parse(&id)?, reader.key.clone());
            reader.position.pass(id);
            match catch_panics(|| read_fields(&pairs)) {
                Ok(fields) => records.push(Entry { stream, id, fields }),
                Err(cause) => {
                    let texts = pairs
                        .iter()
                        .map(|part| String::from_utf8_lossy(part).into());
                    let (id, fields) = (id.to_string(), texts.collect());
                    records.reject(&Unread { stream, id, fields }, cause);
                }
            }
        }
        Ok(match (reader.fetched.len(), reader.added_at_end) {
            (0, Some(added)) => {
                reader.position.note_end(added);
                Next::Idle
            }

            _ => Next::More,
        })
    }

    /// An item is an entry, its fields alone, or a dead letter.
    fn reread(
        &self,
        items: &[serde_json::Value],
        records: &mut Records<Entry<T>>,
    ) -> Result<(), Failure> {
        for item in items {
            let entry = match (Unread::deserialize(item), Entry::deserialize(item)) {
                (Ok(Unread { stream, id, fields }), _) => {
                    let pairs = Vec::from_iter(fields.into_iter().map(String::into_bytes));
                    read_fields(&pairs).and_then(|fields| {
                        Ok(Entry {
                            stream,
                            id: EntryId::parse(&id)?,
                            fields,
                        })
                    })
                }
                (_, Ok(entry)) => Ok(entry),
                _ => T::deserialize(item)
                    .map_err(Failure::reject)
                    .map(|fields| Entry {
                        stream: Text::default(),
                        id: EntryId::ZERO,
                        fields,
                    }),
            };
            match entry {
                Ok(entry) => records.push(entry),
                Err(cause) => records.reject(item, cause),
            }
        }
        Ok(())
    }

    fn position(&self, reader: &Reader) -> Position {
        reader.position
    }

    fn locality(&self) -> Locality {
        Locality::Anywhere
    }
}
