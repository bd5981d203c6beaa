//! Sources' lists of partitions. The worker of a source's first task makes the list, and the
//! others take it from there, so that no partition is read twice or never.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::{Message, Remote};

const LOOK_EVERY: Duration = Duration::from_millis(20);

/// By component. A list only grows.
#[derive(Default)]
pub(crate) struct NoticeBoard {
    lists: Mutex<HashMap<usize, Arc<[u8]>>>,
    posted: Condvar,
}

impl NoticeBoard {
    /// Returns whether the list goes on from the one before. That of a worker which has started
    /// again need not.
    pub(super) fn post(&self, component: usize, list: &[u8]) -> bool {
        let mut lists = self.lists.lock();
        let fits = (lists.get(&component)).is_none_or(|old| list.starts_with(old));
        if fits {
            lists.insert(component, list.into());
            self.posted.notify_all();
        }
        fits
    }

    /// Waits for a list, as long as it `is_wanted`.
    pub(crate) fn read(&self, component: usize, is_wanted: impl Fn() -> bool) -> Option<Arc<[u8]>> {
        let mut lists = self.lists.lock();
        while !lists.contains_key(&component) && is_wanted() {
            self.posted.wait_for(&mut lists, LOOK_EVERY);
        }
        lists.get(&component).cloned()
    }
}

impl Remote {
    pub(crate) fn publish_listing(&self, component: usize, list: &[u8]) {
        self.listings.post(component, list);
        self.broadcast(&Message::Listing(component), &[list]);
    }

    pub(super) fn repeat_listing(&self, component: usize, peer: usize) {
        if let Some(list) = self.listings.read(component, || false) {
            self.send(peer, &Message::Listing(component), &[&list]);
        }
    }
}
