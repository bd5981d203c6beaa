//! A channel's way to its other end, in another worker.
//!
//! The sender's task writes a batch's columns, and the reader's task reads them, so the
//! transport's threads only move bytes.

use std::any::type_name;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Batch;
use crate::ack::Edge;
use crate::clock::Clock;
use crate::runtime::remote::{Message, Passage, Transport, Waybill};
use crate::runtime::{Generation, Run};
use crate::topology::{Error, Failure, Fault, TaskId};
use crate::tuple::Tuple;

pub(crate) struct Far {
    pub(super) peer: usize,
    /// Whether this is the sender's end.
    pub(super) sends: bool,
    /// The units of the sender and the reader.
    pub units: (usize, usize),
    pub(super) clock: Arc<Clock>,
    pub(super) is_transactional: bool,
    generation: u64,
    reader: usize,
    transport: Arc<dyn Transport>,
    run: Weak<Run>,
    /// Set once a batch has not got through, after which no marker may.
    is_jammed: AtomicBool,
    buffer: Mutex<Vec<u8>>,
}

impl Far {
    /// `None` unless just one of the two tasks is in this worker.
    pub(crate) fn between(generation: &Generation, sender: TaskId, reader: TaskId) -> Option<Self> {
        let run = &generation.run;
        let (remote, sends) = (run.remote.as_ref()?, run.is_here(sender));
        (sends != run.is_here(reader)).then(|| Self {
            peer: remote.homes[run.unit(if sends { reader } else { sender })],
            sends,
            units: (run.unit(sender), run.unit(reader)),
            generation: generation.number(),
            clock: run.clock.clone(),
            is_transactional: generation.is_transactional(),
            reader: reader.component,
            transport: remote.transport.clone(),
            run: Arc::downgrade(run),
            is_jammed: AtomicBool::new(false),
            buffer: Mutex::default(),
        })
    }

    pub(super) fn post(&self, passage: Passage, tail: &[&[u8]]) {
        if !self.is_jammed() {
            Message::Channel(self.generation, self.units, passage).send(
                &*self.transport,
                self.peer,
                tail,
            );
        }
    }

    pub(super) fn jam(&self) {
        self.is_jammed.store(true, SeqCst);
    }

    pub(super) fn is_jammed(&self) -> bool {
        self.is_jammed.load(SeqCst)
    }

    pub(super) fn interrupt(&self, cause: &str) {
        self.run
            .upgrade()
            .inspect(|run| run.fail(Error::Interrupted(cause.into())));
    }

    pub(super) fn ship<T: Tuple>(&self, batch: &Batch<T>) {
        let bytes = &mut *self.buffer.lock();
        bytes.clear();
        bytes.extend(batch.hashes.iter().flat_map(|hash| hash.to_le_bytes()));
        Edge::write_all(&batch.edges, bytes);
        bytes.extend(batch.inputs.iter().flat_map(|input| input.to_le_bytes()));
        let write = || rmp_serde::encode::write_named(bytes, &batch.tuples).map_err(Failure::stop);
        match Fault::catch(write) {
            Ok(()) => self.post(Passage::Batch(batch.waybill()), &[bytes]),
            Err(fault) => self.fail::<T>("written", &fault),
        }
    }

    /// Fills a spent batch. Returns whether it could.
    pub(super) fn unpack<T: Tuple>(
        &self,
        waybill: Waybill,
        bytes: &[u8],
        batch: &mut Batch<T>,
    ) -> bool {
        batch.clear();
        (batch.input, batch.bytes, batch.sent) = (waybill.input, waybill.bytes, waybill.sent);
        let read = Fault::catch(|| {
            let (hashes, bytes) =
                bytes.split_at(usize::from(waybill.has_hashes) * waybill.tuples * size_of::<u64>());
            let (edges, bytes) =
                bytes.split_at(usize::from(waybill.has_edges) * waybill.tuples * Edge::BYTES);
            batch
                .hashes
                .extend(hashes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
            batch.edges.extend(Edge::read_all(edges));
            let (inputs, bytes) =
                bytes.split_at(usize::from(waybill.has_inputs) * waybill.tuples * size_of::<u32>());
            batch
                .inputs
                .extend(inputs.as_chunks().0.iter().copied().map(u32::from_le_bytes));
            let mut tuples = rmp_serde::Deserializer::from_read_ref(bytes);
            serde::Deserialize::deserialize_in_place(&mut tuples, &mut batch.tuples)
                .map_err(Failure::stop)
        });
        read.map_err(|fault| self.fail::<T>("read back", &fault))
            .is_ok()
    }

    fn fail<T>(&self, done: &str, fault: &Fault) {
        self.jam();
        if let Some(run) = self.run.upgrade() {
            run.fail(Error::Component {
                component: run.graph.name(self.reader).into(),
                cause: format!(
                    "a `{}` on its way from another worker cannot be {done}: {fault}",
                    type_name::<T>()
                ),
            });
        }
    }
}

impl<T> Batch<T> {
    pub(super) fn waybill(&self) -> Waybill {
        Waybill {
            input: self.input,
            tuples: self.len(),
            bytes: self.bytes,
            sent: self.sent,
            has_hashes: !self.hashes.is_empty(),
            has_edges: self.is_tracked(),
            has_inputs: !self.inputs.is_empty(),
        }
    }
}
