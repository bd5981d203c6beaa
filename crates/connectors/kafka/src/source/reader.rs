//! Reads one partition, and notices when its log is no longer the one that was being read.

use std::fmt::Display;
use std::time::{Duration, Instant};

use rainband_core::{Failure, Next, Records, Tuple};
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{BorrowedMessage, Message};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::fetcher::{Feed, POSITIONS_EVERY};
use super::{Live, Partition, Settings, Topics};
use crate::client::PATIENCE;

/// A partition with a backlog may look quiet for this long, between two fetches.
const BETWEEN_FETCHES: Duration = Duration::from_millis(100);
const NAP: Duration = Duration::from_millis(1);
/// A consumer that fetches nothing for this long, though there is more, is replaced.
const STUCK: Duration = Duration::from_secs(30);

/// A place in a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    next: i64,
    /// It is fetched again when the partition is opened. A topic that was made again has the same
    /// offsets as before, but other records at them.
    last: Option<Seen>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Seen {
    offset: i64,
    checksum: u64,
}

impl Position {
    pub(super) fn at(next: i64) -> Self {
        Self { next, last: None }
    }

    /// The offset of the next record to read.
    pub fn offset(&self) -> i64 {
        self.next
    }
}

impl Seen {
    fn of(record: &BorrowedMessage<'_>) -> Self {
        let time = record.timestamp().to_millis().unwrap_or(0) as u64;
        let add = |sum, part: Option<&[u8]>| xxh3_64_with_seed(part.unwrap_or_default(), sum);
        Self {
            offset: record.offset(),
            checksum: add(add(time, record.key()), record.payload()),
        }
    }
}

/// An open partition.
pub struct Reader {
    partition: Partition,
    position: Position,
    /// The offset before which a finite source ends.
    end: Option<i64>,
    feed: Option<Feed>,
    progress: Progress,
    quiet_since: Option<Instant>,
}

/// What the feed last gave.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Nothing,
    Record,
    EndOfLog,
}

/// Why a read takes no more from the feed.
enum Halt {
    Full,
    Empty,
    Done,
    OtherLog,
    Failed(KafkaError),
}

impl Reader {
    pub(super) fn new(partition: Partition, position: Position, end: Option<i64>) -> Self {
        Self {
            partition,
            position,
            end,
            feed: None,
            progress: Progress::Nothing,
            quiet_since: None,
        }
    }

    pub(super) fn position(&self) -> Position {
        self.position
    }

    /// In offsets, which markers and aborted records have too.
    pub(super) fn lag(&self, live: &Live) -> u64 {
        let end = self
            .end
            .unwrap_or_else(|| live.listing.end(&self.partition));
        end.saturating_sub(self.position.next)
            .try_into()
            .unwrap_or(0)
    }

    #[inline]
    pub(super) fn read<T: Tuple>(
        &mut self,
        settings: &Settings,
        live: &Live,
        records: &mut Records<T>,
        take: impl Fn(&Partition, &BorrowedMessage<'_>, &mut Records<T>) -> Result<(), Failure>,
    ) -> Result<Next, Failure> {
        if self.feed.is_none() {
            if let Some(next) = self.reason_not_to_fetch(settings, live)? {
                return Ok(next);
            }
            let Position { next, last } = self.position;
            let (from, waker) = (last.map_or(next, |last| last.offset), records.waker());
            let feed =
                (live.fetchers).feed(&self.partition, from, live.listing.count(), waker.clone());
            (self.feed, self.progress, self.quiet_since) = (Some(feed?), Progress::Nothing, None);
        }
        match self.drain(records, take)? {
            Halt::Full => Ok(Next::More),
            Halt::Empty => self.wait(settings, live, records),
            Halt::Done => {
                self.position.next = self.position.next.max(self.end.unwrap_or(0));
                Ok(Next::Done)
            }
            Halt::OtherLog => self.note_other_log(settings, live),
            Halt::Failed(KafkaError::MessageConsumption(Code::AutoOffsetReset)) => {
                self.note_out_of_range(settings, live)
            }
            Halt::Failed(error) => Err(self.explain(&error)),
        }
    }

    #[inline]
    fn drain<T: Tuple>(
        &mut self,
        records: &mut Records<T>,
        take: impl Fn(&Partition, &BorrowedMessage<'_>, &mut Records<T>) -> Result<(), Failure>,
    ) -> Result<Halt, Failure> {
        let feed = self.feed.as_ref().expect("it has just been made");
        let (end, mut latest, mut progress) = (self.end.unwrap_or(i64::MAX), None, None);
        let halt = loop {
            if self.position.next >= end {
                break Halt::Done;
            } else if records.is_full() {
                break Halt::Full;
            }
            match feed.queue.poll(Duration::ZERO) {
                _ if feed.has_changed_topic() => break Halt::OtherLog,
                Some(Ok(record)) if record.offset() >= end => break Halt::Done,
                Some(Ok(record)) if record.offset() >= self.position.next => {
                    take(&self.partition, &record, records)?;
                    self.position.next = record.offset() + 1;
                    (latest, progress) = (Some(record), Some(Progress::Record));
                }
                Some(Ok(again)) if self.position.last == Some(Seen::of(&again)) => {}
                Some(Ok(_)) => break Halt::OtherLog,
                Some(Err(KafkaError::PartitionEOF(_))) if self.end.is_some() => break Halt::Done,
                Some(Err(KafkaError::PartitionEOF(_))) => progress = Some(Progress::EndOfLog),
                Some(Err(error)) => break Halt::Failed(error),
                None => break Halt::Empty,
            }
        };
        if let Some(record) = &latest {
            (self.position.last, self.quiet_since) = (Some(Seen::of(record)), None);
        }
        if let Some(progress) = progress {
            self.progress = progress;
            feed.fetcher.note_heard();
        }
        Ok(halt)
    }

    fn reason_not_to_fetch(
        &mut self,
        settings: &Settings,
        live: &Live,
    ) -> Result<Option<Next>, Failure> {
        match self.end {
            Some(end) if self.position.last.is_some_and(|last| last.offset >= end) => {
                self.note_other_log(settings, live).map(Some)
            }
            Some(end) if self.position.next >= end => Ok(Some(Next::Done)),
            _ => self.rest_if_deleted(settings, live),
        }
    }

    fn rest_if_deleted(
        &mut self,
        settings: &Settings,
        live: &Live,
    ) -> Result<Option<Next>, Failure> {
        let Some(end) = live.listing.end_if_deleted(&self.partition) else {
            return Ok(None);
        };
        // Topics that match a pattern come and go.
        let is_expected =
            matches!(settings.topics, Topics::Matching(_)) && self.position.next >= end;
        if !is_expected && (self.feed.is_some() || !settings.skips_lost) {
            self.report_loss(settings, "it has been deleted")?;
        }
        self.feed = None;
        let rest = Next::After(settings.relist_every);
        Ok(Some(self.end.map_or(rest, |_| Next::Done)))
    }

    /// For when the queue is empty.
    fn wait<T: Tuple>(
        &mut self,
        settings: &Settings,
        live: &Live,
        records: &mut Records<T>,
    ) -> Result<Next, Failure> {
        let quiet = self.quiet_since.get_or_insert_with(Instant::now).elapsed();
        if quiet >= BETWEEN_FETCHES {
            if let Some(next) = self.rest_if_deleted(settings, live)? {
                return Ok(next);
            }
            live.watch.check()?;
        }
        let feed = self.feed.as_ref().expect("it has just been read");
        if self.progress == Progress::EndOfLog {
            // Or else retention could remove a marker that was not read, which would look like loss.
            if quiet >= POSITIONS_EVERY
                && let Some(passed) = feed.passed().filter(|&at| at > self.position.next)
            {
                self.position.next = passed;
                // Without records, nothing else would have the position stored.
                records.end_transaction();
            }
            return Ok(Next::After(POSITIONS_EVERY));
        }
        let silence = feed.fetcher.silence();
        if quiet.min(silence) >= STUCK {
            return Err(self.explain(&KafkaError::MessageConsumption(Code::OperationTimedOut)));
        }
        if self.end.is_some() || self.progress == Progress::Record && quiet < BETWEEN_FETCHES {
            return Ok(Next::After(BETWEEN_FETCHES));
        }
        // Any other answer would let the watermark pass records that are not fetched yet.
        if silence >= NAP {
            std::thread::sleep(NAP);
        }
        Ok(Next::More)
    }

    fn explain(&self, error: &KafkaError) -> Failure {
        let feed = self.feed.as_ref().expect("it has just been read");
        (feed.fetcher.client).explain(format_args!("read {}", self.partition), error)
    }

    fn note_out_of_range(&mut self, settings: &Settings, live: &Live) -> Result<Next, Failure> {
        let (oldest, Position { next, last }) = (self.oldest(live)?, self.position);
        if oldest > next {
            let lost = format_args!(
                "offsets {next} to {} were removed before they were read",
                oldest - 1
            );
            self.report_loss(settings, lost)?;
        } else if last.is_none_or(|last| last.offset >= oldest) {
            return self.note_other_log(settings, live);
        }
        // In the last case only the record to be checked is gone.
        (self.position, self.feed) = (Position::at(oldest.max(next)), None);
        Ok(Next::More)
    }

    fn note_other_log(&mut self, settings: &Settings, live: &Live) -> Result<Next, Failure> {
        let other = format_args!(
            "its log no longer leads to offset {}: it was truncated, or the topic was deleted and \
             made again",
            self.position.next
        );
        self.report_loss(settings, other)?;
        (self.position, self.feed) = (Position::at(self.oldest(live)?), None);
        Ok(Next::More)
    }

    fn oldest(&self, live: &Live) -> Result<i64, Failure> {
        let (client, Partition { topic, number }) = (&live.listing.client, &self.partition);
        let range = client.consumer.fetch_watermarks(topic, *number, PATIENCE);
        let what = format_args!("find the start of {}", self.partition);
        client.check(what, range).map(|(oldest, _)| oldest)
    }

    fn report_loss(&self, settings: &Settings, loss: impl Display) -> Result<(), Failure> {
        let partition = &self.partition;
        if !settings.skips_lost {
            return Err(Failure::stop(format_args!(
                "{partition}: {loss}. To go on from its oldest record, call `skip_lost_records`"
            )));
        }
        log::warn!("{partition}: {loss}");
        Ok(())
    }
}
