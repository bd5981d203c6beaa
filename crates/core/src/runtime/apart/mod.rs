//! One task of a topology in a process of its own, while another engine carries its tuples.
//!
//! Each input that comes in is the root of a tree here, and is settled when that is. What the task
//! emits leaves through a *tap*, which stands in for its reader and names the inputs that it stems from.

mod inlet;
mod tap;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

pub use inlet::Inlet;
pub(crate) use inlet::{Decode, Decoder, Entrance, decode};
use parking_lot::Mutex;
pub(crate) use tap::{TapWorker, Vacant};

use crate::ack::{Edge, Event, Post, Root};

/// How a tuple's JSON is made of the fields that another engine knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// An object, as of a struct.
    Named,
    /// An array of a fixed length, as of a Rust tuple.
    Positional,
    /// One value.
    Single,
}

/// What a task that runs apart has to say. Emits come before the outcome of their inputs.
pub enum Departure {
    /// A tuple.
    Emit(Emitted),
    /// The input with this id is acked, or else failed.
    Settled(String, bool),
}

/// A tuple on its way out.
pub struct Emitted {
    /// Its place in the [`Placement`](crate::operate::Placement)'s outlets.
    pub outlet: usize,
    /// Its content.
    pub json: String,
    /// Under a fields grouping, the hash of its key.
    pub key: Option<u64>,
    /// For an outlet that is direct, the index of the reading task.
    pub task: usize,
    /// From a bolt: the ids of the inputs that it is anchored to.
    pub anchors: Vec<String>,
    /// From a spout that has given it an id.
    pub tree: Option<Tree>,
}

/// A spout's tuple that waits for the other engine's word. Without that it times out.
pub struct Tree(Edge, Arc<Post>);

impl Tree {
    /// Acks it, or else fails it.
    pub fn settle(self, is_acked: bool) {
        self.1.send((!is_acked).then_some(Event::Fail), self.0);
    }
}

/// What the ways in and out share.
pub(crate) struct Border {
    departures: SyncSender<Departure>,
    /// `None` for a spout. It stays locked while a departure is sent, so that no tuple is anchored
    /// to an input whose outcome has gone ahead.
    pending: Option<Mutex<Pending>>,
}

#[derive(Default)]
struct Pending {
    ids: BTreeMap<Root, String>,
    roots: HashMap<String, Root>,
}

impl Border {
    pub(crate) fn new(departures: SyncSender<Departure>, is_bolt: bool) -> Arc<Self> {
        Arc::new(Self {
            departures,
            pending: is_bolt.then(Mutex::default),
        })
    }

    fn enter(&self, id: &str, root: Root) {
        let mut pending = self.pending.as_ref().expect("a bolt has input").lock();
        // Its tree may have timed out on the way here.
        if let Some(known) = pending.roots.get_mut(id) {
            *known = root;
            pending.ids.insert(root, id.into());
        }
    }

    fn expect(&self, id: &str) {
        let mut pending = self.pending.as_ref().expect("a bolt has input").lock();
        pending.roots.insert(id.into(), Root::NONE);
    }

    fn settle(&self, id: String, is_acked: bool) {
        let mut pending = self.pending.as_ref().expect("a bolt has input").lock();
        if let Some(root) = pending.roots.remove(&id) {
            pending.ids.remove(&root);
        }
        let _ = self.departures.send(Departure::Settled(id, is_acked));
    }

    /// `sender` is the unit of the task that has emitted it.
    fn leave(&self, mut tuple: Emitted, edge: Edge, sender: usize, post: &Arc<Post>) {
        let Some(pending) = &self.pending else {
            tuple.tree = edge.is_tracked().then(|| Tree(edge, post.clone()));
            let _ = self.departures.send(Departure::Emit(tuple));
            return;
        };
        let (pending, mut roots) = (pending.lock(), Vec::new());
        post.roots(edge, &mut roots);
        roots.sort_unstable();
        roots.dedup();
        // A result of inputs that the task has kept is a tree of its own, and may stem from any.
        tuple.anchors = match roots.iter().any(|root| root.owner() == sender) {
            true => pending.ids.values().cloned().collect(),
            false => roots
                .iter()
                .filter_map(|root| pending.ids.get(root).cloned())
                .collect(),
        };
        // If all of its inputs have failed, it comes again with their replay.
        if !edge.is_tracked() || !tuple.anchors.is_empty() {
            let _ = self.departures.send(Departure::Emit(tuple));
        }
        drop(pending);
        post.send(None, edge);
    }
}
