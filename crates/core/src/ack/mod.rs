//! Tuple trees, without an acker task.
//!
//! A spout's task keeps one value for each root: the XOR of the shares of all its live tuples.
//! A tuple that has children divides its share among them, so only the leaves of a tree report
//! back, and the tree is complete when the value is zero. Nothing here reads a clock.

mod custody;
mod joins;
mod post;
mod token;
mod tracker;
mod window;

pub(crate) use custody::{Custodian, Custody};
pub(crate) use post::{Abroad, Outbox, Post};
use serde::{Deserialize, Serialize};
pub use token::Token;
pub(crate) use token::{Holder, TransactionHooks};
pub(crate) use tracker::{Outcome, Tracker};

/// Names one tree: its owner (16 bits), a generation (24 bits), and the owner's slot (24 bits).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Root(u64);

impl Root {
    pub(crate) const NONE: Self = Self(u64::MAX);
    const FIELD: u64 = (1 << 24) - 1;

    /// The generation starts anywhere, as notices for an owner that has died can reach its successor.
    fn new(owner: usize, slot: usize) -> Self {
        Self((owner as u64) << 48 | fastrand::u64(..=Self::FIELD) << 24 | slot as u64)
    }

    #[inline(always)]
    pub(crate) fn owner(self) -> usize {
        (self.0 >> 48) as usize
    }

    #[inline(always)]
    fn slot(self) -> usize {
        (self.0 & Self::FIELD) as usize
    }

    /// The next user of the same slot, which late notices about this one do not match.
    #[inline(always)]
    fn successor(self) -> Self {
        let generation = Self::FIELD << 24;
        Self(self.0 & !generation | self.0.wrapping_add(1 << 24) & generation)
    }
}

/// A tuple's place in a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Edge {
    root: Root,
    share: u64,
}

impl Edge {
    /// The edge of a tuple that is not tracked.
    pub(crate) const NONE: Self = Self {
        root: Root::NONE,
        share: 0,
    };

    const LEAST: Self = Self {
        root: Root(0),
        share: 0,
    };

    #[inline(always)]
    pub(crate) fn is_tracked(self) -> bool {
        self.root != Root::NONE
    }

    /// Takes a random part out of this edge. The two together settle what this one would have.
    #[inline(always)]
    pub(crate) fn split(&mut self, rng: &mut fastrand::Rng) -> Self {
        let share = rng.u64(..);
        self.share ^= share;
        Self { share, ..*self }
    }

    /// Takes a part of the same tree back in. Returns whether it was one.
    #[inline(always)]
    pub(crate) fn absorb(&mut self, part: Self) -> bool {
        let same = self.root == part.root;
        if same {
            self.share ^= part.share;
        }
        same
    }

    pub(crate) const BYTES: usize = 16;

    pub(crate) fn write_all(edges: &[Self], bytes: &mut Vec<u8>) {
        let whole = |edge: &Self| u128::from(edge.root.0) << 64 | u128::from(edge.share);
        bytes.extend(edges.iter().flat_map(|edge| whole(edge).to_le_bytes()));
    }

    pub(crate) fn read_all(bytes: &[u8]) -> impl Iterator<Item = Self> {
        let wholes = bytes.as_chunks().0.iter().copied().map(u128::from_le_bytes);
        wholes.map(|whole| Self {
            root: Root((whole >> 64) as u64),
            share: whole as u64,
        })
    }

    /// The same tree with no share of it, for news that settles nothing.
    pub(crate) fn bare(self) -> Self {
        Self { share: 0, ..self }
    }
}

/// News of a tree, other than a plain ack. Each also settles the share in its edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Event {
    Fail,
    Renew,
    /// A bolt took a token.
    Hold,
    /// A token was acked.
    Release,
}

/// What is on its way to the owner of some roots.
#[derive(Default)]
pub(crate) struct Notices {
    acks: Vec<Edge>,
    /// Read before the acks, so that a hold comes before the ack that its bolt sent with it.
    events: Vec<(Event, Edge)>,
}

impl Notices {
    pub(crate) fn from_wire(events: Vec<(Event, Edge)>, acks: &[u8]) -> Self {
        Self {
            acks: Edge::read_all(acks).collect(),
            events,
        }
    }

    pub(crate) fn into_wire(self) -> (Vec<(Event, Edge)>, Vec<u8>) {
        let mut acks = Vec::new();
        Edge::write_all(&self.acks, &mut acks);
        (self.events, acks)
    }
    pub(crate) fn is_empty(&self) -> bool {
        self.acks.is_empty() && self.events.is_empty()
    }

    fn append(&mut self, other: &mut Self) {
        self.acks.append(&mut other.acks);
        self.events.append(&mut other.events);
    }
}
