//! The ordered, bounded queue from one task to another.
//!
//! It is bounded three ways: by tuples, by bytes, and by time. The last makes a slow reader's
//! queue short, so that a stop drains quickly and a shuffle loses few tuples to it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::{Batch, Far};
use crate::clock::{MILLISECOND, Nanos};
use crate::runtime::remote::{FarEnd, Passage, Waybill};
use crate::runtime::scheduler::Handle;
use crate::time::Progress;
use crate::tuple::Tuple;
use crate::txn::Marker;

/// The limits of a bolt on one core, which its channels share; and the least that a sender gets.
const READER_TUPLES: usize = 16_384;
const READER_BYTES: usize = 2 << 20;
const SENDER_TUPLES: usize = 256;
const SENDER_BYTES: usize = 32 << 10;
/// A channel between workers holds this many times as much, for its way there and back.
const FAR_SLACK: usize = 8;

/// The limit starts low, and doubles with each batch that gets through in good time.
const FIRST_LIMIT: usize = 16;
const GOOD_TIME: Nanos = 100 * MILLISECOND;
const TOO_LONG: Nanos = 250 * MILLISECOND;
/// A batch this small joins the one before it, if that is still queued.
const SMALL_BATCH: usize = 64;

pub(crate) struct Channel<T> {
    queue: Mutex<Queue<T>>,
    /// Whether the reader has anything to find; a hint that it reads without the lock.
    has_news: AtomicBool,
    most_tuples: usize,
    most_bytes: usize,
    sender: Handle,
    reader: Handle,
    /// Set if the sender or the reader is in another worker, which has a channel like this one.
    far: Option<Far>,
}

struct Queue<T> {
    items: VecDeque<Item<T>>,
    /// Batches on their way home, so that the thread that allocated a tuple frees it.
    spent: Vec<Batch<T>>,
    /// These count the batch that the reader is working on, too.
    tuples: usize,
    bytes: usize,
    limit: usize,
    /// When the reader last finished a batch, or was given one with nothing else to do.
    moved: Nanos,
    /// How long the latest batch took to get through.
    transit: Nanos,
    sender_waits: bool,
    ended: bool,
    reader_gone: bool,
}

/// What a sender knows of its channel, as of its last look.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub room: usize,
    pub limit: usize,
    pub moved: Nanos,
    pub transit: Nanos,
}

enum Item<T> {
    Ready(Received<T>),
    /// A batch from another worker, for its reader to unpack.
    Packed(Waybill, Vec<u8>),
}

pub(super) enum Received<T> {
    Batch(Batch<T>),
    Marker(Marker),
    Progress(Progress),
    Nothing,
    End,
}

impl<T> Channel<T> {
    /// `shares` is how many channels lead to this reader and to its like on the same core.
    pub(crate) fn new(sender: Handle, reader: Handle, shares: usize, far: Option<Far>) -> Self {
        let slack = if far.is_some() { FAR_SLACK } else { 1 };
        Self {
            queue: Mutex::new(Queue {
                items: VecDeque::new(),
                spent: Vec::new(),
                tuples: 0,
                bytes: 0,
                limit: FIRST_LIMIT,
                moved: 0,
                transit: 0,
                sender_waits: false,
                ended: false,
                reader_gone: false,
            }),
            has_news: AtomicBool::new(false),
            most_tuples: slack * (READER_TUPLES / shares).max(SENDER_TUPLES),
            most_bytes: slack * (READER_BYTES / shares).max(SENDER_BYTES),
            far,
            sender,
            reader,
        }
    }

    /// If there is no room, the sender is woken when there is.
    pub(super) fn level(&self) -> Level {
        self.level_of(&mut self.queue.lock())
    }

    fn level_of(&self, queue: &mut Queue<T>) -> Level {
        let room = self.room(queue);
        queue.sender_waits = room == 0;
        Level {
            room,
            limit: queue.limit,
            moved: queue.moved,
            transit: queue.transit,
        }
    }

    fn room(&self, queue: &Queue<T>) -> usize {
        if queue.reader_gone {
            self.most_tuples
        } else if queue.bytes >= self.most_bytes {
            0
        } else {
            queue.limit.saturating_sub(queue.tuples)
        }
    }

    fn push(&self, item: Item<T>) {
        let mut queue = self.queue.lock();
        match &item {
            Item::Packed(waybill, _) => queue.tuples += waybill.tuples,
            Item::Ready(Received::Progress(_)) => {
                _ = queue
                    .items
                    .pop_back_if(|last| matches!(last, Item::Ready(Received::Progress(_))))
            }
            Item::Ready(_) => {}
        }
        if !queue.reader_gone && !self.far.as_ref().is_some_and(Far::is_jammed) {
            queue.items.push_back(item);
        }
        self.has_news.store(true, Ordering::Release);
        drop(queue);
        self.reader.wake_up();
    }

    /// Makes the room that a batch took. Returns whether the sender is to be woken.
    fn make_room(&self, queue: &mut Queue<T>, batch: Waybill, now: Nanos) -> bool {
        let transit = now.saturating_sub(batch.sent);
        if transit > TOO_LONG {
            let fitting = queue.limit.min(queue.tuples) as Nanos * GOOD_TIME / transit;
            queue.limit = (fitting as usize).max(2);
        } else if transit < GOOD_TIME && 2 * queue.tuples >= queue.limit {
            queue.limit = (2 * queue.limit).min(self.most_tuples);
        }
        // A new link forgets what was under way, and some of that may still be finished.
        queue.tuples = queue.tuples.saturating_sub(batch.tuples);
        queue.bytes = queue.bytes.saturating_sub(batch.bytes);
        (queue.moved, queue.transit) = (now, transit);
        self.room(queue) > 0 && std::mem::take(&mut queue.sender_waits)
    }

    /// Where what the sender says has to go, if not into this queue.
    fn onward(&self) -> Option<&Far> {
        self.far.as_ref().filter(|far| far.sends)
    }

    fn backward(&self) -> Option<&Far> {
        self.far.as_ref().filter(|far| !far.sends)
    }
}

impl<T: Tuple> Channel<T> {
    /// Queues the batch, with or without room, and leaves a spent or an empty one in its place.
    pub(super) fn send(&self, batch: &mut Batch<T>, now: Nanos) -> Level {
        batch.seal();
        batch.sent = now;
        let input = batch.input;
        let mut queue = self.queue.lock();
        if queue.tuples == 0 {
            queue.moved = now;
        }
        if !queue.reader_gone && !queue.ended {
            queue.tuples += batch.len();
            queue.bytes += batch.bytes;
            if let Some(far) = &self.far {
                let level = self.level_of(&mut queue);
                drop(queue);
                far.ship(batch);
                return level;
            }
            match queue.items.back_mut() {
                Some(Item::Ready(Received::Batch(last)))
                    if last.input == input && last.len().max(batch.len()) <= SMALL_BATCH =>
                {
                    last.append(batch);
                    last.seal();
                }
                _ => {
                    let spent = queue.spent.pop().unwrap_or_default();
                    queue
                        .items
                        .push_back(Item::Ready(Received::Batch(std::mem::replace(
                            batch, spent,
                        ))));
                }
            }
            self.has_news.store(true, Ordering::Release);
        }
        let level = self.level_of(&mut queue);
        drop(queue);
        self.reader.wake_up();
        batch.input = input;
        level
    }

    pub(super) fn receive(&self) -> Received<T> {
        if !self.has_news.load(Ordering::Acquire) {
            return Received::Nothing;
        }
        let mut queue = self.queue.lock();
        let item = queue.items.pop_front();
        let more = !queue.items.is_empty() || queue.ended && item.is_some();
        self.has_news.store(more, Ordering::Release);
        match item {
            Some(Item::Ready(item)) => item,
            Some(Item::Packed(waybill, bytes)) => {
                let mut batch = queue.spent.pop().unwrap_or_default();
                drop(queue);
                match self
                    .backward()
                    .is_some_and(|far| far.unpack(waybill, &bytes, &mut batch))
                {
                    true => Received::Batch(batch),
                    // The run has failed, and nothing may come in this batch's place.
                    false => {
                        self.queue.lock().items.clear();
                        Received::Nothing
                    }
                }
            }
            None if queue.ended => Received::End,
            None => Received::Nothing,
        }
    }

    /// Takes back a batch that the reader has finished, which makes room.
    pub(super) fn finish(&self, batch: Batch<T>, now: Nanos) {
        let mut queue = self.queue.lock();
        let wake = match &self.far {
            None => self.make_room(&mut queue, batch.waybill(), now),
            Some(far) => {
                queue.tuples -= batch.len();
                far.post(Passage::Finished(batch.waybill()), &[]);
                false
            }
        };
        // Heavy tuples are not left waiting for a sender that may never send again.
        let kept = queue
            .spent
            .iter()
            .map(|spent| spent.tuples.capacity().max(SMALL_BATCH));
        if kept.sum::<usize>() < 2 * self.most_tuples && batch.bytes <= self.most_bytes / 4 {
            queue.spent.push(batch);
        }
        drop(queue);
        if wake {
            self.sender.wake_up();
        }
    }
}

/// Marks or shuts a channel of any type.
pub(crate) trait Valve: Send + Sync {
    /// Ends a transaction, after all that was sent. It needs no room.
    fn mark(&self, marker: Marker);
    /// Says how far the sender has got, after all that was sent. It needs no room.
    fn report(&self, progress: Progress);
    /// Nothing more will be sent. The reader hears this after all that was.
    fn end(&self);
    /// Nothing more will be read. The sender never waits again.
    fn desert(&self);
    /// The tuples in it, and the share of its room that they take.
    fn load(&self) -> (usize, f64);
}

impl<T: Send> Valve for Channel<T> {
    fn mark(&self, marker: Marker) {
        match self.onward() {
            Some(far) => far.post(Passage::Marker(marker), &[]),
            None => self.push(Item::Ready(Received::Marker(marker))),
        }
    }

    fn report(&self, progress: Progress) {
        match self.onward() {
            Some(far) => far.post(Passage::Progress(progress), &[]),
            None => self.push(Item::Ready(Received::Progress(progress))),
        }
    }

    fn end(&self) {
        let mut queue = self.queue.lock();
        if !std::mem::replace(&mut queue.ended, true) {
            self.has_news.store(true, Ordering::Release);
            drop(queue);
            self.onward().inspect(|far| far.post(Passage::End, &[]));
            self.reader.wake_up();
        }
    }

    fn load(&self) -> (usize, f64) {
        let queue = self.queue.lock();
        (
            queue.tuples,
            1.0 - self.room(&queue).min(queue.limit) as f64 / queue.limit as f64,
        )
    }

    fn desert(&self) {
        let mut queue = self.queue.lock();
        queue.reader_gone = true;
        let unread = (
            std::mem::take(&mut queue.items),
            std::mem::take(&mut queue.spent),
        );
        drop(queue);
        drop(unread);
        self.backward()
            .inspect(|far| far.post(Passage::Deserted, &[]));
        self.sender.wake_up();
    }
}

impl<T: Send> FarEnd for Channel<T> {
    fn peer(&self) -> usize {
        self.far.as_ref().expect("it is far").peer
    }

    fn hear(&self, passage: Passage, tail: &[u8]) {
        let Some(far) = self.far.as_ref().filter(|far| !far.is_jammed()) else {
            return;
        };
        match passage {
            Passage::Batch(_) if self.queue.lock().ended => {
                far.interrupt("a worker that had ended its input has started again")
            }
            Passage::Batch(waybill) => self.push(Item::Packed(waybill, tail.into())),
            Passage::Marker(marker) => self.mark(marker),
            Passage::Progress(progress) => self.report(progress),
            Passage::End => self.end(),
            Passage::Deserted => self.desert(),
            Passage::Finished(waybill) => {
                if self.make_room(&mut self.queue.lock(), waybill, far.clock.now()) {
                    self.sender.wake_up();
                }
            }
        }
    }

    fn resume(&self) {
        let mut queue = self.queue.lock();
        if let Some(far) = self.onward() {
            (queue.tuples, queue.bytes, queue.reader_gone) = (0, 0, false);
            queue.ended.then(|| far.post(Passage::End, &[]));
        }
        drop(queue);
        self.sender.wake_up();
    }

    fn sever(&self) {
        let far = self.far.as_ref().expect("it is far");
        far.jam();
        if far.sends {
            self.desert();
        } else if !far.is_transactional {
            // Under exactly once its reader would take the other channels' markers for all.
            self.end();
        }
    }
}
