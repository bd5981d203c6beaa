//! Which topics were deleted and made again while a client knew them.
//!
//! Such a topic has a new id. librdkafka goes on fetching from it at the old offset, and shows the
//! change only in a line of its log, which it writes before it fetches with that id.

use std::collections::HashSet;

use parking_lot::Mutex;

/// The property that has that line logged.
pub(crate) const LOG_IDS: (&str, &str) = ("debug", "metadata");
/// What librdkafka has for an id until it learns one.
const NO_ID: &str = "AAAAAAAAAAAAAAAAAAAAAA";

#[derive(Default)]
pub(crate) struct TopicIds {
    changed: Mutex<HashSet<String>>,
}

impl TopicIds {
    /// It passes over all lines but `Topic NAME changed id from OLD to NEW`.
    pub(crate) fn hear(&self, line: &str) {
        if let Some((before, ids)) = line.split_once(" changed id from ")
            && !ids.contains(NO_ID)
        {
            let topic = before.rsplit(' ').next();
            self.changed.lock().extend(topic.map(String::from));
        }
    }

    pub(crate) fn has_changed(&self, topic: &str) -> bool {
        self.changed.lock().contains(topic)
    }
}
