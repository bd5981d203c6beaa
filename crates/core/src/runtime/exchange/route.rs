//! One sending task's way to the tasks of one reader.

use std::sync::Arc;

use super::grouping::{Choose, HashKeys};
use super::link::Link;
use super::scatter::Scatter;
use super::shuffle::Shuffle;
use super::{Batch, Channel, Grouping, Room, Tally};
use crate::ack::{Edge, Outbox};
use crate::clock::{NEVER, Nanos};
use crate::runtime::Run;
use crate::runtime::dead_letters::Rejector;
use crate::runtime::remote::GroupSampler;
use crate::topology::{Fault, TaskId};
use crate::tuple::{KEY_GROUPS, Tuple, key_group, owner_of_group};

pub(crate) struct Route<T> {
    rule: Rule<T>,
    links: Vec<Link<T>>,
    /// The reading component.
    reader: usize,
    /// The index of each link's task.
    reached: Vec<usize>,
    /// Whether the reader has keyed state, and so a use for the hashes.
    sends_hashes: bool,
    /// A tuple that the grouping cannot place is the reader's to reject.
    rejector: Rejector,
    scatter: Scatter,
    /// On a cluster, for tuples that go by key.
    sampler: Option<GroupSampler>,
}

enum Rule<T> {
    /// The route has one link.
    Only,
    Shuffle(Shuffle),
    BatchGlobal,
    All,
    Direct,
    /// With the task that owns each key group.
    Fields(HashKeys<T>, Box<[u16; KEY_GROUPS]>),
    /// With the number of tuples sent to each task.
    PartialKey(HashKeys<T>, Vec<u64>),
    Custom(Choose<T>),
}

impl<T> Grouping<T> {
    /// The indices of the tasks that one sender can reach.
    pub(crate) fn reach(&self, run: &Run, sender: TaskId, reader: usize) -> Vec<usize> {
        let [senders, tasks] =
            [sender.component, reader].map(|at| run.graph.components[at].parallelism);
        let beside = || {
            run.graph
                .tasks_of(reader)
                .filter(|&task| run.share_a_worker(sender, task))
        };
        match self {
            Self::Global => vec![0],
            &Self::Pinned(task, _) => vec![task],
            // Tasks of the same index share a thread, so these tuples stay in its cache.
            Self::None if senders.is_multiple_of(tasks) => vec![sender.index % tasks],
            Self::LocalOrShuffle if beside().next().is_some() => {
                beside().map(TaskId::index).collect()
            }
            _ => (0..tasks).collect(),
        }
    }
}

impl<T: Tuple> Route<T> {
    /// `channels` lead to the tasks that the grouping can reach, in order, and each has that one's index.
    pub(crate) fn new(
        grouping: &Grouping<T>,
        sender: TaskId,
        channels: Vec<(usize, Arc<Channel<T>>)>,
        input: usize,
        sends_hashes: bool,
        rejector: Rejector,
    ) -> Self {
        let (tasks, run, reader) = (channels.len(), rejector.run(), rejector.component());
        let cuts = &run.graph.components[reader].cuts;
        let remote = run
            .remote
            .as_ref()
            .filter(|_| matches!(grouping, Grouping::Fields(_)));
        let sampler = remote.map(|remote| remote.loads.sampler(reader));
        let rule = match grouping {
            Grouping::Direct => Rule::Direct,
            Grouping::Custom(chooser) => Rule::Custom(chooser(tasks)),
            Grouping::Fields(hash) | Grouping::Pinned(_, Some(hash)) => {
                let owner = |group: usize| owner_of_group(group, tasks, cuts) as u16;
                Rule::Fields(hash.clone(), Box::new(std::array::from_fn(owner)))
            }
            _ if tasks == 1 => Rule::Only,
            Grouping::PartialKey(hash) => Rule::PartialKey(hash.clone(), vec![0; tasks]),
            Grouping::All => Rule::All,
            Grouping::BatchGlobal => Rule::BatchGlobal,
            Grouping::Shuffle
            | Grouping::LocalOrShuffle
            | Grouping::None
            | Grouping::Global
            | Grouping::Pinned(..) => Rule::Shuffle(Shuffle::starting_at(sender.index)),
        };
        Self {
            rule,
            reached: channels.iter().map(|&(index, _)| index).collect(),
            links: channels
                .into_iter()
                .map(|(_, c)| Link::new(c, input))
                .collect(),
            reader,
            sampler,

            sends_hashes,
            rejector,
            scatter: Scatter::default(),
        }
    }

    pub(super) fn room(&mut self, now: Nanos) -> Room {
        let spread = match self.rule {
            Rule::Shuffle(_) => return Shuffle::room(&mut self.links, now),
            Rule::Fields(..) | Rule::PartialKey(..) => self.links.len(),
            _ => 1,
        };
        let mut portion = usize::MAX;
        for link in &mut self.links {
            if link.is_full() {
                return Room::NoneUntil(NEVER);
            }
            portion = portion.min(link.portion());
        }
        Room::For(portion * spread)
    }

    /// Empties a sealed lot into the links.
    pub(super) fn deliver(&mut self, lot: &mut Batch<T>, outbox: &mut Outbox, now: Nanos) {
        let (links, rejector) = (&mut self.links[..], &self.rejector);
        match &mut self.rule {
            Rule::Only => links[0].open.append(lot),
            Rule::Shuffle(shuffle) => shuffle.deal(lot, links, now),
            Rule::BatchGlobal => links[rejector.transaction() as usize % links.len()]
                .open
                .append(lot),
            Rule::All => {
                for link in &mut links[1..] {
                    link.open.append_copy(lot, outbox);
                }
                links[0].open.append(lot);
            }
            Rule::Direct => {
                for (at, tuple) in lot.tuples.iter().enumerate() {
                    let cause = "it reads this stream directly, but the tuple names no task";
                    rejector.reject_unplaced(tuple, cause, lot.edge(at));
                }
            }
            Rule::Fields(hash, _) if links.len() == 1 => {
                hash_keys(hash, lot, rejector);
                self.sampler
                    .iter_mut()
                    .for_each(|sampler| sampler.note(&lot.hashes));
                if !self.sends_hashes {
                    lot.hashes.clear();
                }
                links[0].open.append(lot);
            }
            Rule::Fields(hash, owners) => {
                hash_keys(hash, lot, rejector);
                self.sampler
                    .iter_mut()
                    .for_each(|sampler| sampler.note(&lot.hashes));
                sort_by_owner(
                    &mut self.scatter,
                    lot,
                    owners,
                    links.len(),
                    self.sends_hashes,
                );
                self.scatter.move_into(lot, open_batches(links));
            }
            Rule::PartialKey(hash, sent) => {
                hash_keys(hash, lot, rejector);
                let targets = lot.hashes.drain(..).map(|hash| less_used(hash, sent));
                self.scatter.sort(targets, links.len());
                self.scatter.move_into(lot, open_batches(links));
            }
            Rule::Custom(choose) => deal_as_chosen(choose, lot, links, outbox, rejector),
        }
        lot.clear();
        links.iter_mut().for_each(|link| link.send_if_full(now));
    }

    /// Delivers clones of a sealed lot, which other routes are still to get. `spare` is empty.
    pub(super) fn deliver_copy(
        &mut self,
        lot: &mut Batch<T>,
        spare: &mut Batch<T>,
        outbox: &mut Outbox,
        now: Nanos,
    ) {
        if let Rule::Fields(hash, owners) = &self.rule
            && try_hash_keys(hash, lot).is_ok()
        {
            self.sampler
                .iter_mut()
                .for_each(|sampler| sampler.note(&lot.hashes));
            let links = &mut self.links[..];
            sort_by_owner(
                &mut self.scatter,
                lot,
                owners,
                links.len(),
                self.sends_hashes,
            );
            self.scatter.copy_into(lot, open_batches(links), outbox);
            links.iter_mut().for_each(|link| link.send_if_full(now));
        } else {
            spare.append_copy(lot, outbox);
            self.deliver(spare, outbox, now);
        }
        lot.hashes.clear();
    }

    /// Whether `task` reads this stream directly, through this route.
    pub(super) fn leads_directly_to(&self, task: TaskId) -> bool {
        matches!(self.rule, Rule::Direct)
            && task.component == self.reader
            && task.index < self.links.len()
    }

    pub(super) fn deliver_to(
        &mut self,
        task: TaskId,
        tuple: T,
        edge: Edge,
        bytes: usize,
        now: Nanos,
    ) {
        let link = &mut self.links[task.index];
        link.open.push(tuple, edge);
        link.open.bytes += bytes;
        link.send_if_full(now);
    }

    /// Queues a tuple before any task runs. Unless it goes by its key, `task` names its reader.
    pub(crate) fn preload(&mut self, tuple: T, task: Option<usize>, outbox: &mut Outbox) {
        let mut lot = Batch::default();
        lot.push(tuple, Edge::NONE);
        match (&self.rule, task) {
            (Rule::Fields(..), _) | (_, None) => self.deliver(&mut lot, outbox, 0),
            (_, Some(task)) => {
                let link = task % self.links.len();
                self.links[link].open.append(&mut lot);
            }
        }
        self.send(0);
    }

    /// Adds each task that it reaches, with the number of tuples that it has been given.
    pub(super) fn tally(&self, tally: &mut Tally) {
        let reached = self.reached.iter().map(|&index| TaskId {
            component: self.reader,
            index,
        });
        tally
            .0
            .extend(reached.zip(self.links.iter().map(Link::given)));
    }

    pub(super) fn spent(&mut self) -> impl Iterator<Item = &mut Vec<T>> {
        self.links.iter_mut().map(|link| &mut link.spent)
    }

    pub(super) fn send(&mut self, now: Nanos) {
        self.links.iter_mut().for_each(|link| link.send(now));
    }
}

/// Fills the lot's hash column. A tuple whose key function panics is taken out and rejected.
fn hash_keys<T: Tuple>(hash: &HashKeys<T>, lot: &mut Batch<T>, rejector: &Rejector) {
    while let Err(fault) = try_hash_keys(hash, lot) {
        let at = lot.hashes.len();
        let edge = lot.is_tracked().then(|| lot.edges.remove(at));
        let cause = format!("its key function {fault}");
        rejector.reject_unplaced(&lot.tuples.remove(at), &cause, edge.unwrap_or(Edge::NONE));
    }
}

fn try_hash_keys<T>(hash: &HashKeys<T>, lot: &mut Batch<T>) -> Result<(), Fault> {
    Fault::catch(|| {
        hash(&lot.tuples[lot.hashes.len()..], &mut lot.hashes);
        Ok(())
    })
}

fn sort_by_owner<T>(
    scatter: &mut Scatter,
    lot: &mut Batch<T>,
    owners: &[u16; KEY_GROUPS],
    tasks: usize,
    keeps_hashes: bool,
) {
    scatter.sort(
        lot.hashes.iter().map(|&hash| owners[key_group(hash)]),
        tasks,
    );
    if !keeps_hashes {
        lot.hashes.clear();
    }
}

fn open_batches<T>(links: &mut [Link<T>]) -> impl Iterator<Item = &mut Batch<T>> {
    links.iter_mut().map(|link| &mut link.open)
}

/// Picks, of the two tasks that a key may go to, the one that has been sent less.
fn less_used(hash: u64, sent: &mut [u64]) -> u16 {
    let scale = |bits: u64, range: usize| ((bits * range as u64) >> 32) as usize;
    let first = scale(hash >> 32, sent.len());
    let second = (first + 1 + scale(hash & 0xffff_ffff, sent.len() - 1)) % sent.len();
    let task = if sent[second] < sent[first] {
        second
    } else {
        first
    };
    sent[task] += 1;
    task as u16
}

fn deal_as_chosen<T: Tuple>(
    choose: &mut Choose<T>,
    lot: &mut Batch<T>,
    links: &mut [Link<T>],
    outbox: &mut Outbox,
    rejector: &Rejector,
) {
    let bytes = lot.bytes_per_tuple();
    let mut edges = lot.edges.iter().copied();
    let mut chosen = Vec::new();
    for tuple in lot.tuples.drain(..) {
        let mut edge = edges.next().unwrap_or(Edge::NONE);
        chosen.clear();
        let choice = Fault::catch(|| {
            choose(&tuple, &mut chosen);
            match chosen.iter().find(|&&task| task >= links.len()) {
                Some(task) => Err(crate::Failure::reject(format!(
                    "chose task {task} of {}",
                    links.len()
                ))),
                None => Ok(()),
            }
        });
        if let Err(fault) = choice {
            rejector.reject_unplaced(&tuple, &format!("its custom grouping {fault}"), edge);
            continue;
        }
        let Some((&last, others)) = chosen.split_last() else {
            outbox.ack(edge);
            continue;
        };
        for &task in others {
            links[task]
                .open
                .push(tuple.clone(), edge.split(&mut outbox.rng));
        }
        links[last].open.push(tuple, edge);
        chosen
            .iter()
            .for_each(|&task| links[task].open.bytes += bytes);
    }
}
