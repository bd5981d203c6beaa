use std::mem::ManuallyDrop;
use std::ops::Range;

use crate::ack::{Edge, Outbox};
use crate::clock::Nanos;

/// Tuples in columns. A column that the tuples have no use for is empty.
pub(crate) struct Batch<T> {
    pub tuples: Vec<T>,
    /// The hash of each tuple's key, for a reader with keyed state.
    pub hashes: Vec<u64>,
    /// While a batch is being filled this may be short: the missing edges are `Edge::NONE`.
    pub edges: Vec<Edge>,
    /// In a braid: which of the reader's inputs each tuple is.
    pub inputs: Vec<u32>,
    /// An estimate of the memory that the tuples hold.
    pub bytes: usize,
    /// Which of the reader's inputs this is, unless it is a braid.
    pub input: usize,
    pub sent: Nanos,
}

/// `Vec::push` for the hot paths. That one builds its value on the stack, to drop it if growing
/// panics, and reading it back in wider pieces than it was written in stalls the processor.
#[inline(always)]
pub(crate) fn push<T>(column: &mut Vec<T>, value: T) {
    #[cold]
    #[inline(never)]
    fn grow<T>(column: &mut Vec<T>) {
        column.reserve(1);
    }
    let value = ManuallyDrop::new(value);
    while column.len() == column.capacity() {
        grow(column);
    }
    column.push(ManuallyDrop::into_inner(value));
}

/// `Vec::extend`, with capacities that are powers of two. Buffers of many sizes would each pin
/// pages of their own in the allocator.
#[inline(always)]
pub(super) fn extend<T>(column: &mut Vec<T>, values: impl ExactSizeIterator<Item = T>) {
    let len = column.len() + values.len();
    if len > column.capacity() {
        column.reserve_exact(len.next_power_of_two() - column.len());
    }
    column.extend(values);
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self {
            tuples: Vec::new(),
            hashes: Vec::new(),
            edges: Vec::new(),
            inputs: Vec::new(),
            bytes: 0,
            input: 0,
            sent: 0,
        }
    }
}

impl<T> Batch<T> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.tuples.len()
    }

    #[inline]
    pub(crate) fn is_tracked(&self) -> bool {
        !self.edges.is_empty()
    }

    pub(crate) fn edge(&self, at: usize) -> Edge {
        self.edges.get(at).copied().unwrap_or(Edge::NONE)
    }

    /// Divides these tuples into runs of one input, each with its number.
    pub(crate) fn runs(&self, all: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let mut rest = all;
        std::iter::from_fn(move || {
            let (input, end) = (!rest.is_empty()).then(|| self.first_run(rest.clone()))?;
            Some((input, std::mem::replace(&mut rest.start, end)..end))
        })
    }

    /// The input of the first of these tuples, and where its run ends.
    #[inline]
    pub(crate) fn first_run(&self, all: Range<usize>) -> (usize, usize) {
        match self.inputs.get(all.clone()) {
            Some(inputs @ [first, ..]) => {
                let same = inputs.iter().take_while(|input| *input == first);
                (*first as usize, all.start + same.count())
            }
            _ => (self.input, all.end),
        }
    }

    pub(crate) fn bytes_per_tuple(&self) -> usize {
        self.bytes.div_ceil(self.len().max(1))
    }

    /// Roughly what each tuple holds outside itself.
    pub(super) fn owned_bytes(&self) -> usize {
        self.bytes_per_tuple().saturating_sub(size_of::<T>())
    }

    pub(crate) fn clear(&mut self) {
        self.tuples.clear();
        self.hashes.clear();
        self.edges.clear();
        self.inputs.clear();
        self.bytes = 0;
    }

    /// Gives every tuple so far an edge.
    #[inline(always)]
    pub(crate) fn fill_edges(&mut self) {
        if self.edges.len() < self.tuples.len() {
            self.edges.resize(self.tuples.len(), Edge::NONE);
        }
    }

    /// Makes the edge column empty or whole.
    pub(crate) fn seal(&mut self) {
        if self.is_tracked() {
            self.fill_edges();
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, tuple: T, edge: Edge) {
        if edge.is_tracked() {
            self.fill_edges();
            self.edges.push(edge);
        }
        self.tuples.push(tuple);
    }

    /// Moves the last `count` tuples of a sealed batch to the end of this one.
    pub(crate) fn take_tail(&mut self, from: &mut Self, count: usize) {
        let at = from.len() - count;
        let bytes = (from.bytes_per_tuple() * count).min(from.bytes);
        (self.bytes, from.bytes) = (self.bytes + bytes, from.bytes - bytes);
        if at == 0 && self.tuples.is_empty() {
            std::mem::swap(&mut self.tuples, &mut from.tuples);
            std::mem::swap(&mut self.hashes, &mut from.hashes);
            std::mem::swap(&mut self.edges, &mut from.edges);
            std::mem::swap(&mut self.inputs, &mut from.inputs);
            return;
        }
        if from.is_tracked() {
            self.fill_edges();
            extend(&mut self.edges, from.edges.drain(at..));
        }
        if !from.hashes.is_empty() {
            extend(&mut self.hashes, from.hashes.drain(at..));
        }
        if !from.inputs.is_empty() {
            extend(&mut self.inputs, from.inputs.drain(at..));
        }
        extend(&mut self.tuples, from.tuples.drain(at..));
    }

    /// Moves all of a sealed batch to the end of this one.
    pub(crate) fn append(&mut self, from: &mut Self) {
        self.take_tail(from, from.len());
    }

    /// Adds a clone of each tuple of a sealed batch, as a sibling in its tree.
    pub(crate) fn append_copy(&mut self, from: &mut Self, outbox: &mut Outbox)
    where
        T: Clone,
    {
        if from.is_tracked() {
            self.fill_edges();
            let siblings = from.edges.iter_mut().map(|e| e.split(&mut outbox.rng));
            self.edges.extend(siblings);
        }
        self.tuples.extend_from_slice(&from.tuples);
        self.bytes += from.bytes;
    }

    /// Ends the journey of tuples that nobody reads.
    pub(crate) fn ack_all(&mut self, outbox: &mut Outbox) {
        self.edges.iter().for_each(|&edge| outbox.ack(edge));
        self.clear();
    }
}
