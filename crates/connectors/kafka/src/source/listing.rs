//! The partitions that a source has found, and what it last heard of each.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rainband_core::Failure;
use rdkafka::Offset;
use regex_lite::Regex;

use super::{Partition, Settings};
use crate::client::{Client, Offsets, PATIENCE};
use crate::sink::HEADS_PREFIX;

/// A broker may not yet have heard of a partition that another listed this recently.
const SPREADING: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) enum Topics {
    Named(BTreeSet<String>),
    Matching(String),
}

pub(super) struct Listing {
    /// It fetches nothing, so its requests never wait behind a fetch.
    pub client: Client,
    wanted: Wanted,
    known: Mutex<BTreeMap<Partition, Known>>,
    /// Where the partitions ended at the start.
    first_ends: Offsets,
}

enum Wanted {
    Named(BTreeSet<String>),
    Matching(Regex),
}

struct Known {
    found: Instant,
    end: i64,
    is_deleted: bool,
}

impl Listing {
    pub(super) fn connect(settings: &Settings) -> Result<Self, Failure> {
        let group = settings.group.as_deref().map(|group| ("group.id", group));
        let client = Client::new(&settings.kafka, group.as_slice())?;
        let wanted = match &settings.topics {
            Topics::Named(names) => {
                let first = names.first().ok_or(Failure::stop("it names no topic"))?;
                client.connect(Some(first))?;
                names.iter().try_for_each(|name| client.require(name))?;
                Wanted::Named(names.clone())
            }
            Topics::Matching(pattern) => {
                let whole = Regex::new(&format!("^(?:{pattern})$")).map_err(|error| {
                    Failure::stop(format_args!("cannot use the pattern `{pattern}`: {error}"))
                })?;
                client.connect(None)?;
                Wanted::Matching(whole)
            }
        };
        let mut listing = Self {
            client,
            wanted,
            known: Mutex::default(),
            first_ends: Offsets::new(),
        };
        listing.refresh(PATIENCE)?;
        listing.first_ends = listing.ask_for_ends(PATIENCE)?;
        if let Topics::Matching(pattern) = &settings.topics
            && listing.first_ends.is_empty()
        {
            let none = format!("no topic matches `{pattern}`");
            if settings.is_finite {
                return Err(Failure::stop(none));
            }
            log::warn!("{none} yet");
        }
        Ok(listing)
    }

    /// Lists the partitions again. Returns whether any that were present are missing.
    pub(super) fn refresh(&self, patience: Duration) -> Result<bool, Failure> {
        let mut listed = BTreeSet::new();
        match &self.wanted {
            Wanted::Named(names) => {
                for name in names {
                    listed.extend(self.client.partitions(Some(name), |_| true, patience)?);
                }
            }
            Wanted::Matching(pattern) => {
                let is_internal =
                    |name: &str| name.starts_with("__") || name.starts_with(HEADS_PREFIX);
                let matches = |name: &str| pattern.is_match(name) && !is_internal(name);
                listed.extend(self.client.partitions(None, matches, patience)?);
            }
        }
        let (mut all, mut any_missing) = (self.known.lock(), false);
        for (partition, known) in all.iter_mut() {
            let is_missing = !listed.remove(partition);
            any_missing |= is_missing && !known.is_deleted;
            known.is_deleted = is_missing && known.found.elapsed() > SPREADING;
        }
        let new = || Known {
            found: Instant::now(),
            end: 0,
            is_deleted: false,
        };
        all.extend(listed.into_iter().map(|partition| (partition, new())));
        Ok(any_missing)
    }

    pub(super) fn present(&self) -> Vec<Partition> {
        let all = self.known.lock();
        let present = all.iter().filter(|(_, known)| !known.is_deleted);
        present.map(|(partition, _)| partition.clone()).collect()
    }

    pub(super) fn count(&self) -> usize {
        self.known.lock().len()
    }

    /// It fails unless every partition's leader answers.
    pub(super) fn ask_for_ends(&self, patience: Duration) -> Result<Offsets, Failure> {
        let ends = (self.client).offsets_at(&self.present(), Offset::End, patience)?;
        for (partition, known) in self.known.lock().iter_mut() {
            known.end = ends.get(partition).copied().unwrap_or(known.end);
        }
        Ok(ends)
    }

    /// As of about a second ago.
    pub(super) fn end(&self, partition: &Partition) -> i64 {
        self.known
            .lock()
            .get(partition)
            .map_or(0, |known| known.end)
    }

    pub(super) fn first_end(&self, partition: &Partition) -> i64 {
        self.first_ends.get(partition).copied().unwrap_or(0)
    }

    /// If the partition is deleted, where it was last known to end.
    pub(super) fn end_if_deleted(&self, partition: &Partition) -> Option<i64> {
        let all = self.known.lock();
        let known = all.get(partition)?;
        known.is_deleted.then_some(known.end)
    }
}
