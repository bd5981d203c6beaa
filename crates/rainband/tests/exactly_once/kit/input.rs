//! An input that outlives a run, and its source.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Waker;
use std::time::Duration;

use rainband::{Failure, Next, Records, Source, Transaction};

use super::Outcome;
use crate::support::*;

/// Partitions of numbers, which can grow.
#[derive(Default)]
pub struct Input {
    partitions: Mutex<Vec<Vec<u32>>>,
    has_ended: AtomicBool,
    wakers: Log<Waker>,
    pub notices: Log<Notice>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notice {
    Commit(u64),
    /// A partition and a position.
    Committed(usize, usize),
    Success(u64),
}

impl Input {
    /// An input that waits for more until `end`.
    pub fn new(partitions: usize) -> &'static Self {
        let input: &Self = shared();
        *input.partitions.lock().unwrap() = vec![Vec::new(); partitions];
        input
    }

    pub fn of(partitions: usize, numbers: impl IntoIterator<Item = u32>) -> &'static Self {
        let input = Self::new(partitions);
        input.send(numbers);
        input.end();
        input
    }

    /// A number's remainder chooses its partition.
    pub fn send(&self, numbers: impl IntoIterator<Item = u32>) {
        let mut partitions = self.partitions.lock().unwrap();
        for n in numbers {
            let at = n as usize % partitions.len();
            partitions[at].push(n);
        }
        self.wakers.take().into_iter().for_each(Waker::wake);
    }

    pub fn end(&self) {
        self.has_ended.store(true, SeqCst);
        self.send([]);
    }

    pub fn source(&'static self) -> Numbers {
        Numbers {
            input: self,
            batch: None,
            is_exact: true,
            is_ready: Box::new(|_| true),
            before_read: Box::new(|_, _| Ok(())),
        }
    }
}

/// A source of one partition, which ends.
pub fn numbers(numbers: Range<u32>) -> Numbers {
    Input::of(1, numbers).source()
}

pub struct Numbers {
    input: &'static Input,
    batch: Option<usize>,
    is_exact: bool,
    is_ready: Box<dyn Fn(Transaction) -> bool + Send + Sync>,
    before_read: Box<BeforeRead>,
}

type BeforeRead = dyn Fn(usize, &mut Records<u32>) -> Outcome + Send + Sync;

impl Numbers {
    /// Each partition gives this many to a transaction.
    pub fn batches_of(mut self, records: usize) -> Self {
        self.batch = Some(records);
        self
    }

    pub fn opaque(mut self) -> Self {
        self.is_exact = false;
        self
    }

    pub fn ready_if(mut self, is: impl Fn(Transaction) -> bool + Send + Sync + 'static) -> Self {
        self.is_ready = Box::new(is);
        self
    }

    /// `call` gets the partition.
    pub fn before_read(
        mut self,
        call: impl Fn(usize, &mut Records<u32>) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        self.before_read = Box::new(call);
        self
    }
}

impl Source for Numbers {
    type Out = u32;
    type Partition = usize;
    type Position = usize;
    type Reader = (usize, usize);

    fn partitions(&self) -> Result<Vec<usize>, Failure> {
        Ok((0..self.input.partitions.lock().unwrap().len()).collect())
    }

    fn open(&self, partition: &usize, from: Option<usize>) -> Result<Self::Reader, Failure> {
        Ok((*partition, from.unwrap_or(0)))
    }

    fn read(&self, reader: &mut Self::Reader, out: &mut Records<u32>) -> Result<Next, Failure> {
        let (partition, at) = reader;
        (self.before_read)(*partition, out)?;
        let (numbers, start) = (&self.input.partitions.lock().unwrap()[*partition], *at);
        while *at < numbers.len() && self.batch.map_or(!out.is_full(), |n| *at < start + n) {
            out.push(numbers[*at]);
            *at += 1;
        }
        if self.batch.is_some() && *at > start {
            out.end_transaction();
        } else if *at == numbers.len() && self.input.has_ended.load(SeqCst) {
            return Ok(Next::Done);
        } else if *at == numbers.len() {
            self.input.wakers.push(out.waker().clone());
            return Ok(Next::After(Duration::MAX));
        }
        Ok(Next::More)
    }

    fn position(&self, reader: &Self::Reader) -> usize {
        reader.1
    }

    fn is_ready(&self, transaction: Transaction) -> bool {
        (self.is_ready)(transaction)
    }

    fn replays_exactly(&self) -> bool {
        self.is_exact
    }

    fn commit(&self, id: u64) {
        self.input.notices.push(Notice::Commit(id));
    }

    fn committed(&self, partition: &usize, position: usize) {
        let notice = Notice::Committed(*partition, position);
        self.input.notices.push(notice);
    }

    fn success(&self, id: u64) {
        self.input.notices.push(Notice::Success(id));
    }
}

/// The same source, which says that all of it is there already if the flag is set.
pub struct Finite(pub Numbers, pub bool);

impl Source for Finite {
    type Out = u32;
    type Partition = usize;
    type Position = usize;
    type Reader = <Numbers as Source>::Reader;

    fn partitions(&self) -> Result<Vec<usize>, Failure> {
        self.0.partitions()
    }

    fn open(&self, partition: &usize, from: Option<usize>) -> Result<Self::Reader, Failure> {
        self.0.open(partition, from)
    }

    fn read(&self, reader: &mut Self::Reader, out: &mut Records<u32>) -> Result<Next, Failure> {
        self.0.read(reader, out)
    }

    fn position(&self, reader: &Self::Reader) -> usize {
        self.0.position(reader)
    }

    fn committed(&self, partition: &usize, position: usize) {
        self.0.committed(partition, position);
    }

    fn is_ready(&self, transaction: Transaction) -> bool {
        self.0.is_ready(transaction)
    }

    fn replays_exactly(&self) -> bool {
        self.0.replays_exactly()
    }

    fn is_finite(&self) -> bool {
        self.1
    }
}
