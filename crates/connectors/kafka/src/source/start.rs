//! Where a partition is opened while the engine has no position for it.
//!
//! The first run's offsets go into a file before anything is read. Positions would come too late:
//! after a crash before each partition had one, `Latest` would be looked up again, and skip records.

use parking_lot::Mutex;
use rainband_core::{Failure, Memo, Setup, Time};
use rdkafka::Offset;
use rdkafka::consumer::Consumer;
use serde::{Deserialize, Serialize};

use super::listing::Listing;
use super::{Partition, Settings};
use crate::client::{Client, Offsets, PATIENCE, list_of, offsets_in};

const FILE: &str = "start.json";
const VERSION: u32 = 1;

/// Where a source's first run starts. A partition that this says nothing of, or that is made
/// later, is read from its beginning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    /// At the oldest record.
    Earliest,
    /// After the newest.
    Latest,
    /// At the first record whose timestamp is this or later.
    At(Time),
    /// At the records with these offsets.
    Offsets(Vec<(Partition, i64)>),
    /// Where this consumer group has got to.
    Group(String),
}

#[derive(Serialize, Deserialize)]
struct Plan {
    version: u32,
    start: Start,
    /// Whether the engine has stored a position since.
    is_used: bool,
    offsets: Vec<(Partition, i64)>,
}

pub(super) struct Starts {
    memo: Option<Memo>,
    has_positions: bool,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    offsets: Offsets,
    /// The plan in the file, until that says that it is used.
    unused: Option<Plan>,
    /// If so and the run does not resume, the source's state was discarded, and the plan is stale.
    expects_positions: bool,
}

impl Starts {
    pub(super) fn new(
        settings: &Settings,
        listing: &Listing,
        setup: &Setup<'_>,
    ) -> Result<Self, Failure> {
        let has_positions = setup.state().is_some();
        let starts = Self {
            memo: setup.memo(FILE)?.filter(|_| has_positions),
            has_positions,
            inner: Mutex::default(),
        };
        let stored = starts.memo.as_ref().map(Plan::load).transpose()?;
        let plan = match stored.flatten() {
            Some(plan) if plan.is_used || plan.start == settings.start => plan,
            _ => starts.plan(settings, listing)?,
        };
        *starts.inner.lock() = plan.into();
        Ok(starts)
    }

    pub(super) fn note_resumed(&self) {
        self.inner.lock().expects_positions = false;
    }

    /// Sees that each of the partitions has a start.
    pub(super) fn cover(
        &self,
        settings: &Settings,
        listing: &Listing,
        partitions: &[Partition],
    ) -> Result<(), Failure> {
        if self.inner.lock().expects_positions {
            *self.inner.lock() = self.plan(settings, listing)?.into();
        }
        self.add_beginnings(listing, partitions)
    }

    fn add_beginnings(&self, listing: &Listing, partitions: &[Partition]) -> Result<(), Failure> {
        let is_new = |partition: &&Partition| !self.inner.lock().offsets.contains_key(partition);
        let new = partitions.iter().filter(is_new);
        let beginnings = (listing.client).offsets_at(new, Offset::Beginning, PATIENCE)?;
        let offsets = &mut self.inner.lock().offsets;
        for (partition, offset) in beginnings {
            offsets.entry(partition).or_insert(offset);
        }
        Ok(())
    }

    pub(super) fn of(&self, listing: &Listing, partition: &Partition) -> Result<i64, Failure> {
        let known = || self.inner.lock().offsets.get(partition).copied();
        // Another worker may have listed it.
        if known().is_none() {
            self.add_beginnings(listing, std::slice::from_ref(partition))?;
        }
        Ok(known().unwrap_or(0))
    }

    pub(super) fn for_each(&self, call: impl Fn(&Partition, i64)) {
        let offsets = &self.inner.lock().offsets;
        offsets.iter().for_each(|(p, offset)| call(p, *offset));
    }

    pub(super) fn note_committed(&self, partition: &Partition, offset: i64) {
        let mut inner = self.inner.lock();
        inner.offsets.insert(partition.clone(), offset);
        if let Some(mut plan) = inner.unused.take() {
            plan.is_used = true;
            // The next run tries again.
            (self.save(&plan)).unwrap_or_else(|failure| log::warn!("{failure}"));
        }
    }

    fn plan(&self, settings: &Settings, listing: &Listing) -> Result<Plan, Failure> {
        let partitions = listing.present();
        let mut chosen = match &settings.group {
            Some(group) if !self.has_positions => of_group(settings, group, &partitions)?,
            _ => Offsets::new(),
        };
        if chosen.is_empty() {
            chosen = choose(settings, listing, &partitions)?;
        }
        let rest = partitions.iter().filter(|p| !chosen.contains_key(p));
        let beginnings = (listing.client).offsets_at(rest, Offset::Beginning, PATIENCE)?;
        let plan = Plan {
            version: VERSION,
            start: settings.start.clone(),
            is_used: false,
            offsets: chosen.into_iter().chain(beginnings).collect(),
        };
        self.save(&plan).map(|()| plan)
    }

    fn save(&self, plan: &Plan) -> Result<(), Failure> {
        let Some(memo) = &self.memo else {
            return Ok(());
        };
        let bytes = serde_json::to_vec(plan).map_err(|error| unusable(memo, error))?;
        memo.save(&bytes).map_err(|error| unusable(memo, error))
    }
}

impl From<Plan> for Inner {
    fn from(plan: Plan) -> Self {
        Self {
            offsets: plan.offsets.iter().cloned().collect(),
            expects_positions: plan.is_used,
            unused: (!plan.is_used).then_some(plan),
        }
    }
}

impl Plan {
    fn load(memo: &Memo) -> Result<Option<Self>, Failure> {
        let Some(bytes) = memo.load().map_err(|error| unusable(memo, error))? else {
            return Ok(None);
        };
        let plan: Self = serde_json::from_slice(&bytes).map_err(|error| unusable(memo, error))?;
        match plan.version {
            VERSION => Ok(Some(plan)),
            other => Err(unusable(memo, format_args!("it has version {other}"))),
        }
    }
}

fn unusable(memo: &Memo, cause: impl std::fmt::Display) -> Failure {
    Failure::stop(format_args!("cannot use {memo}: {cause}"))
}

fn choose(
    settings: &Settings,
    listing: &Listing,
    partitions: &[Partition],
) -> Result<Offsets, Failure> {
    let ends = partitions.iter().map(|p| (p.clone(), listing.first_end(p)));
    match &settings.start {
        Start::Earliest => Ok(Offsets::new()),
        Start::Latest => Ok(ends.collect()),
        Start::At(Time(millis)) => {
            let time = Offset::Offset(*millis.max(&0));
            let found = listing.client.offsets_at(partitions, time, PATIENCE)?;
            Ok(ends.chain(found).collect())
        }
        Start::Offsets(given) => {
            let is_wrong = |(partition, offset): &&(Partition, i64)| {
                !partitions.contains(partition)
                    || !(0..=listing.first_end(partition)).contains(offset)
            };
            match given.iter().find(is_wrong) {
                Some((partition, offset)) => Err(Failure::stop(format_args!(
                    "it cannot start at offset {offset} of {partition}: its topics have no such place"
                ))),
                None => Ok(given.iter().cloned().collect()),
            }
        }
        Start::Group(group) => match of_group(settings, group, partitions)? {
            none if none.is_empty() => Err(Failure::stop(format_args!(
                "the group `{group}` has no offsets for its topics to start from"
            ))),
            offsets => Ok(offsets),
        },
    }
}

fn of_group(
    settings: &Settings,
    group: &str,
    partitions: &[Partition],
) -> Result<Offsets, Failure> {
    if partitions.is_empty() {
        return Ok(Offsets::new());
    }
    let client = Client::new(&settings.kafka, &[("group.id", group)])?;
    let list = list_of(partitions.iter().map(|p| (p, Offset::Invalid)));
    let found = client.consumer.committed_offsets(list, PATIENCE);
    let what = format_args!("read the offsets of the group `{group}`");
    client.check(what, found.and_then(|list| offsets_in(&list)))
}
