//! Carries notices from any task to the owners of their roots, in batches.

use std::sync::Arc;
use std::task::Waker;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::joins::Joins;
use super::{Edge, Event, Notices, Root};

/// The way to owners in other workers.
pub(crate) trait Abroad: Send + Sync {
    /// The index of this worker.
    fn worker(&self) -> usize;

    /// The worker that has this owner, unless it is this one.
    fn home_of(&self, owner: usize) -> Option<usize>;

    fn forward(&self, worker: usize, owner: usize, notices: Notices);
}

/// A mailbox for each task, and after them each worker's table of joins, as more owners.
pub(crate) struct Post {
    abroad: Option<Arc<dyn Abroad>>,
    mailboxes: Vec<(CachePadded<Mutex<Notices>>, Waker)>,
    joins: Mutex<Joins>,
}

impl Post {
    pub(crate) fn new(tasks: impl Iterator<Item = Waker>, abroad: Option<Arc<dyn Abroad>>) -> Self {
        let mailboxes: Vec<_> = tasks.map(|waker| (Default::default(), waker)).collect();
        Self {
            joins: Mutex::new(Joins::new(
                mailboxes.len() + abroad.as_ref().map_or(0, |it| it.worker()),
            )),
            abroad,
            mailboxes,
        }
    }

    /// Swaps the owner's mail for `empty`.
    pub(crate) fn collect(&self, owner: usize, empty: &mut Notices) {
        std::mem::swap(&mut *self.mailboxes[owner].0.lock(), empty);
    }

    /// Sends one notice at once: an event, or else an ack.
    pub(crate) fn send(&self, event: Option<Event>, edge: Edge) {
        if edge.is_tracked() {
            self.deliver(edge.root.owner(), |mail| match event {
                Some(event) => mail.events.push((event, edge)),
                None => mail.acks.push(edge),
            });
        }
    }

    /// Adds the roots of the trees that a tuple is in, through any joins.
    pub(crate) fn roots(&self, edge: Edge, roots: &mut Vec<Root>) {
        let owner = edge.root.owner();
        if !edge.is_tracked() {
        } else if owner < self.mailboxes.len() || self.far_home(owner).is_some() {
            roots.push(edge.root);
        } else {
            let parents = self.joins.lock().parents(edge.root).to_vec();
            parents
                .into_iter()
                .for_each(|parent| self.roots(parent, roots));
        }
    }

    /// For notices from another worker.
    pub(crate) fn take_in(&self, owner: usize, mut notices: Notices) {
        self.deliver(owner, |mail| mail.append(&mut notices));
    }

    fn far_home(&self, owner: usize) -> Option<(&dyn Abroad, usize)> {
        let abroad = self.abroad.as_deref()?;
        Some((abroad, abroad.home_of(owner)?))
    }

    fn deliver(&self, owner: usize, write: impl FnOnce(&mut Notices)) {
        if let Some((abroad, worker)) = self.far_home(owner) {
            let mut notices = Notices::default();
            write(&mut notices);
            return abroad.forward(worker, owner, notices);
        }
        if let Some((mailbox, waker)) = self.mailboxes.get(owner) {
            write(&mut mailbox.lock());
            waker.wake_by_ref();
            return;
        }
        let mut notices = Notices::default();
        write(&mut notices);
        let onward = self.joins.lock().apply(notices);
        for (event, edge) in onward {
            self.send(event, edge);
        }
    }
}

/// The notices that one task has yet to send, and its source of shares.
pub(crate) struct Outbox {
    post: Arc<Post>,
    pub rng: fastrand::Rng,
    /// Neighbouring acks mostly share a root, and merge here.
    latest: Edge,
    unsorted: Notices,
    /// The same notices by owner, while they are being sent.
    sorted: Vec<Notices>,
}

impl Outbox {
    pub(crate) fn new(post: Arc<Post>) -> Self {
        Self {
            post,
            rng: fastrand::Rng::new(),
            latest: Edge::NONE,
            unsorted: Notices::default(),
            sorted: Vec::new(),
        }
    }

    #[inline(always)]
    pub(crate) fn ack(&mut self, edge: Edge) {
        if !self.latest.absorb(edge) {
            self.unsorted.acks.push(self.latest);
            self.latest = edge;
        }
    }

    pub(crate) fn report(&mut self, event: Event, edge: Edge) {
        if edge.is_tracked() {
            self.unsorted.events.push((event, edge));
        }
    }

    /// Takes a part of `input` for a token, and says that its tree is held.
    pub(crate) fn hold(&mut self, input: &mut Edge) -> Edge {
        self.report(Event::Hold, input.bare());
        input.split(&mut self.rng)
    }

    /// Restarts the timeout at once, as the caller may be about to block.
    pub(crate) fn renew(&self, edge: Edge) {
        self.post.send(Some(Event::Renew), edge.bare());
    }

    /// The edge of a tuple that belongs to the trees of all `parents`.
    pub(crate) fn join(&mut self, mut parents: Vec<Edge>) -> Edge {
        parents.retain(|edge| edge.is_tracked());
        parents.dedup_by(|later, earlier| earlier.absorb(*later));
        match parents[..] {
            [] => Edge::NONE,
            [only] => only,
            _ => self.post.joins.lock().open(parents, self.rng.u64(1..)),
        }
    }

    pub(crate) fn flush(&mut self) {
        let latest = std::mem::replace(&mut self.latest, Edge::NONE);
        if !latest.is_tracked() && self.unsorted.is_empty() {
            return;
        }
        self.unsorted.acks.push(latest);
        fn pile(piles: &mut Vec<Notices>, edge: Edge) -> &mut Notices {
            let owner = edge.root.owner();
            if piles.len() <= owner {
                piles.resize_with(owner + 1, Notices::default);
            }
            &mut piles[owner]
        }
        let acks = &self.unsorted.acks;
        for run in acks.chunk_by(|a, b| a.root.owner() == b.root.owner()) {
            if run[0].is_tracked() {
                pile(&mut self.sorted, run[0]).acks.extend_from_slice(run);
            }
        }
        self.unsorted.acks.clear();
        for event in self.unsorted.events.drain(..) {
            pile(&mut self.sorted, event.1).events.push(event);
        }
        for (owner, notices) in self.sorted.iter_mut().enumerate() {
            if !notices.is_empty() {
                self.post.deliver(owner, |mail| mail.append(notices));
            }
        }
    }
}
