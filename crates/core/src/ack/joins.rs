//! Tuples with several anchors.
//!
//! Such a tuple starts a small tree of its own, whose root keeps a share of each parent's tree
//! and passes news up to them. Every tuple therefore has one edge, of a fixed size.

use super::{Edge, Event, Notices, Root};

struct Join {
    edge: Edge,
    parents: Vec<Edge>,
}

pub(super) struct Joins {
    owner: usize,
    slots: Vec<Join>,
    free: Vec<usize>,
}

impl Joins {
    pub(super) fn new(owner: usize) -> Self {
        Self {
            owner,
            slots: Vec::new(),
            free: Vec::new(),
        }
    }

    pub(super) fn open(&mut self, parents: Vec<Edge>, share: u64) -> Edge {
        let Some(slot) = self.free.pop() else {
            let root = Root::new(self.owner, self.slots.len());
            let edge = Edge { root, share };
            self.slots.push(Join { edge, parents });
            return edge;
        };
        let join = &mut self.slots[slot];
        (join.edge.share, join.parents) = (share, parents);
        join.edge
    }

    /// The trees that a tuple of this join is in; none if the join has failed.
    pub(super) fn parents(&self, root: Root) -> &[Edge] {
        let join = self
            .slots
            .get(root.slot())
            .filter(|join| join.edge.root == root);
        join.map_or(&[], |join| &join.parents)
    }

    /// Returns what the parents are to hear: an event, or else an ack.
    pub(super) fn apply(&mut self, notices: Notices) -> Vec<(Option<Event>, Edge)> {
        let mut onward = Vec::new();
        let events = notices.events.into_iter().map(|(e, edge)| (Some(e), edge));
        for (event, edge) in events.chain(notices.acks.into_iter().map(|edge| (None, edge))) {
            let slot = edge.root.slot();
            let Some(join) = self.slots.get_mut(slot) else {
                continue;
            };
            if !join.edge.absorb(edge) {
                continue;
            }
            match event {
                // The failure carries the shares, so that no later ack can overtake it.
                Some(Event::Fail) => onward.extend(join.parents.drain(..).map(|p| (event, p))),
                Some(_) => onward.extend(join.parents.iter().map(|p| (event, p.bare()))),
                None => {}
            }
            if join.edge.share == 0 {
                let parents = std::mem::take(&mut join.parents);
                onward.extend(parents.into_iter().map(|parent| (None, parent)));
                join.edge.root = join.edge.root.successor();
                self.free.push(slot);
            }
        }
        onward
    }
}
