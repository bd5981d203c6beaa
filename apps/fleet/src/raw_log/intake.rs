//! Where items wait for a log of any kind. They are written in groups, and answered by group.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::watch;

use super::Item;

/// A device that is alone, and waits for each answer, gets the next at once, as the pause between
/// two groups is at most so long for each item of the first.
const PAUSE_FOR_AN_ITEM: Duration = Duration::from_micros(200);
const REPEAT_TROUBLE_AFTER: Duration = Duration::from_secs(60);

/// Names the group in which some items will be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

pub struct Intake {
    /// With this much waiting, no more is read from devices.
    most_queued_bytes: usize,
    queue: Mutex<Queue>,
    has_news: Condvar,
    /// That group and all before it are durable.
    durable: watch::Sender<Ticket>,
    /// What was last logged, so that it is said once.
    trouble: Mutex<Option<(String, Instant)>>,
}

struct Queue {
    /// These three are the next group.
    ticket: Ticket,
    bytes: Vec<u8>,
    items: u32,
    /// The groups that are being written, oldest first, each with when it was taken.
    in_flight: Vec<(Ticket, Instant)>,
    items_taken: u64,
    is_closed: bool,
}

/// A group that is on its way to the log.
#[derive(Clone, Copy)]
pub(super) struct Group {
    ticket: Ticket,
    items: u32,
}

impl Group {
    /// From its start to the next one's.
    pub(super) fn pause(self, longest: Duration) -> Duration {
        longest.min(PAUSE_FOR_AN_ITEM * self.items)
    }
}

/// While this is held, items can be added to one group.
pub struct Appender<'a> {
    has_news: &'a Condvar,
    queue: MutexGuard<'a, Queue>,
}

impl Appender<'_> {
    pub fn append(&mut self, item: &Item<'_>) -> Ticket {
        if self.queue.bytes.is_empty() {
            self.has_news.notify_one();
        }
        item.write(&mut self.queue.bytes);
        self.queue.items += 1;
        self.queue.ticket
    }
}

impl Intake {
    pub(super) fn new(most_queued_bytes: usize) -> Self {
        Self {
            most_queued_bytes,
            queue: Mutex::new(Queue {
                ticket: Ticket(1),
                bytes: Vec::new(),
                items: 0,
                in_flight: Vec::new(),
                items_taken: 0,
                is_closed: false,
            }),
            has_news: Condvar::new(),
            durable: watch::Sender::new(Ticket(0)),
            trouble: Mutex::default(),
        }
    }

    pub fn appender(&self) -> Appender<'_> {
        Appender {
            has_news: &self.has_news,
            queue: self.queue.lock(),
        }
    }

    /// Returns when there is room for more.
    pub async fn room(&self) {
        let full = || {
            Some(self.queue.lock())
                .filter(|it| it.bytes.len() >= self.most_queued_bytes)
                .map(|it| it.ticket)
        };
        while let Some(ticket) = full() {
            self.durable(ticket).await;
        }
    }

    pub async fn durable(&self, ticket: Ticket) {
        _ = self
            .durable
            .subscribe()
            .wait_for(|&done| done >= ticket)
            .await;
    }

    /// How many items have gone to the log.
    pub fn items(&self) -> u64 {
        self.queue.lock().items_taken
    }

    /// Since when the oldest group that is not durable has been on its way.
    pub fn waiting_since(&self) -> Option<Instant> {
        self.queue.lock().in_flight.first().map(|it| it.1)
    }

    /// The last trouble, if it was met after this time.
    pub fn trouble_since(&self, time: Instant) -> Option<String> {
        let trouble = self.trouble.lock().clone();
        trouble.filter(|it| it.1 >= time).map(|it| it.0)
    }

    /// Puts the next group in place of `bytes`, and gives `None` once this is closed. If it has no
    /// items by the deadline, the group is empty.
    pub(super) fn take_group(&self, bytes: &mut Vec<u8>, deadline: Instant) -> Option<Group> {
        let mut queue = self.queue.lock();
        if queue.bytes.is_empty() && !queue.is_closed {
            self.has_news.wait_until(&mut queue, deadline);
        }
        if queue.is_closed {
            return None;
        }
        bytes.clear();
        std::mem::swap(bytes, &mut queue.bytes);
        let (ticket, items) = (queue.ticket, queue.items);
        (queue.ticket, queue.items) = (Ticket(ticket.0 + 1), 0);
        queue.in_flight.push((ticket, Instant::now()));
        queue.items_taken += u64::from(items);
        Some(Group { ticket, items })
    }

    /// Its devices are answered once the groups before it are durable too.
    pub(super) fn acknowledge(&self, group: Group) {
        let mut queue = self.queue.lock();
        queue.in_flight.retain(|it| it.0 != group.ticket);
        let Ticket(next) = queue.in_flight.first().map_or(queue.ticket, |it| it.0);
        drop(queue);
        (self.durable).send_modify(|done| done.0 = done.0.max(next - 1));
    }

    pub(super) fn close(&self) {
        self.queue.lock().is_closed = true;
        self.has_news.notify_all();
    }

    pub(super) fn is_closed(&self) -> bool {
        self.queue.lock().is_closed
    }

    pub(super) fn complain(&self, trouble: String) {
        let mut last = self.trouble.lock();
        let is_said = |(said, when): &(String, Instant)| {
            *said == trouble && when.elapsed() < REPEAT_TROUBLE_AFTER
        };
        if !last.as_ref().is_some_and(is_said) {
            log::warn!("{trouble}");
            *last = Some((trouble, Instant::now()));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::super::Content;
    use super::*;

    const ITEM: Item<'_> = Item {
        content: Content::Stranger,
        subject: 0,
        received: 0,
        payload: &[0; 83],
    };

    #[test]
    fn a_group_is_answered_only_after_those_before_it() {
        let intake = Intake::new(1000);
        let [first, second] = [(); 2].map(|()| {
            intake.appender().append(&ITEM);
            intake.take_group(&mut Vec::new(), Instant::now()).unwrap()
        });
        let answered =
            || [first, second].map(|it| intake.durable(it.ticket).now_or_never().is_some());
        intake.acknowledge(second);
        assert_eq!(answered(), [false, false]);
        intake.acknowledge(first);
        assert_eq!(answered(), [true, true]);
        assert_eq!(intake.waiting_since(), None);
    }

    #[test]
    fn while_the_log_takes_nothing_the_queue_is_bounded() {
        let (intake, mut bytes) = (Intake::new(1000), Vec::new());
        while intake.room().now_or_never().is_some() {
            intake.appender().append(&ITEM);
        }
        intake.take_group(&mut bytes, Instant::now()).unwrap();
        assert_eq!(bytes.len(), 1000);
        assert!(intake.room().now_or_never().is_some());
    }
}
