//! The bolt that feeds a sink: within transactions, or else with commits of its own.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::task::Waker;

use parking_lot::Mutex;
use serde_json::Value;

use super::{AnySink, Commit, Head, Sink};
use crate::ack::Token;
use crate::runtime::bolt::{Bolt, Task, Workload};
use crate::runtime::exchange::push;
use crate::runtime::{Setup, to_json};
use crate::state::{GroupedBy, State, encode};
use crate::topology::{Failure, Fault, PANIC_LIMIT};
use crate::tuple::{KEY_GROUPS, Scale};
use crate::txn::Transaction;

/// An update gets at most about this much.
const MOST_TUPLES: usize = 4096;
const MOST_BYTES: usize = 2 << 20;

pub(crate) struct SinkBolt<S> {
    pub(crate) sink: S,
    /// Set in a rehearsal, in which this takes the sink's place.
    pub(super) captured: Option<Mutex<Vec<Value>>>,
    /// Without transactions: the writers that have closed.
    closed: AtomicUsize,
    /// For each writer: how often `begin` has panicked since it last succeeded.
    panics: Vec<AtomicU32>,
}

pub(crate) struct Writer<S: Sink> {
    /// Not yet given to `update`.
    tuples: Vec<S::In>,
    scale: Scale,
    batch: Option<S::Batch>,
    mode: Mode,
    /// Without transactions: one for each of `tuples`, and what the next commit is stamped with.
    tokens: Vec<Token>,
    state: u64,
    commits: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Gathering,
    /// After a rejection: each tuple is an update, so that the culprit is known.
    Singly,
    /// Without transactions: tuples are held until their batch is committed.
    Holding,
    /// Without transactions, for a sink that gains nothing from batches.
    Direct,
    /// In a rehearsal: tuples are kept for the test.
    Capturing,
}

impl<S: Sink> Default for Writer<S> {
    fn default() -> Self {
        Self {
            tuples: Vec::new(),
            scale: Scale::new(),
            batch: None,
            mode: Mode::Gathering,
            tokens: Vec::new(),
            state: fastrand::u64(1..1 << 53),
            commits: 0,
        }
    }
}

impl<S: Sink> State for Writer<S> {
    type Key = ();
}

impl<S: Sink, K> GroupedBy<K> for Writer<S> {}

impl<S: Sink> Bolt for SinkBolt<S> {
    type In = S::In;
    type Out = ();
    type State = Writer<S>;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        if setup.stand_in.is_some() {
            self.captured = Some(Mutex::default());
            return Ok(());
        }
        self.sink.start(setup)?;
        match setup.state() {
            Some(_) => Ok(()),
            None => self.sink.recovered(),
        }
    }

    fn open(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        task.state.mode = match task.out.participant() {
            _ if self.captured.is_some() => Mode::Capturing,
            Some(participant) if participant.is_careful => Mode::Singly,
            Some(_) => Mode::Gathering,
            None if self.sink.is_durable() => Mode::Holding,
            None => Mode::Direct,
        };
        Ok(())
    }

    #[inline(always)]
    fn execute(&self, input: &S::In, task: &mut Task<Self>) -> Result<(), Failure> {
        let writer = &mut task.state;
        if writer.mode != Mode::Gathering {
            return self.execute_singly(input, task);
        }
        push(&mut writer.tuples, input.clone());
        match writer.scale.count() {
            true => self.update_if_full(task),
            false => Ok(()),
        }
    }

    fn flush(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        if let Some(captured) = &self.captured {
            return Self::capture(captured, task);
        } else if task.out.participant().is_none() {
            return self.commit_held(task);
        }
        self.update(task)?;
        let Some(participant) = task.out.participant().filter(|p| !p.is_void()) else {
            return Ok(());
        };
        if let Some(batch) = task.state.batch.take() {
            let prepared = self.sink.prepare(batch).map_err(|failure| match failure {
                Failure::Reject(cause) => Failure::Stop(cause),
                other => other,
            })?;
            let mut bytes = Vec::new();
            encode(&prepared, &mut bytes).map_err(Failure::stop)?;
            participant.add_output(bytes, !S::IN_PROCESS, self.sink.is_durable());
        }
        self.open(task)
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let is_last = || self.closed.fetch_add(1, SeqCst) + 1 == task.parallelism();
        match task.transaction().is_none() && is_last() && !task.run.has_failed() {
            true => AnySink::close(self),
            false => Ok(()),
        }
    }

    #[inline(always)]
    fn workload(&self, writer: &Writer<S>) -> Workload {
        match writer.tokens.len() {
            0 => Workload::Idle,
            1..MOST_TUPLES => Workload::Working,
            _ => Workload::Full,
        }
    }

    fn poll(&self, task: &mut Task<Self>, _: &Waker) -> Result<(), Failure> {
        self.commit_held(task)
    }
}

impl<S: Sink> SinkBolt<S> {
    pub(crate) fn new(sink: S) -> Self {
        let panics = (0..KEY_GROUPS).map(|_| AtomicU32::new(0)).collect();
        Self {
            sink,
            captured: None,
            closed: AtomicUsize::new(0),
            panics,
        }
    }

    pub(super) fn real(&self) -> Option<&S> {
        self.captured.is_none().then_some(&self.sink)
    }

    /// Within a transaction the tuples go through its commit, as it may yet be rolled back.
    fn capture(captured: &Mutex<Vec<Value>>, task: &mut Task<Self>) -> Result<(), Failure> {
        let tuples = Vec::from_iter(task.state.tuples.drain(..).map(|tuple| to_json(&tuple)));
        match task.out.participant() {
            Some(participant) => {
                let mut bytes = Vec::new();
                encode(&tuples, &mut bytes).map_err(Failure::stop)?;
                participant.add_output(bytes, false, false);
            }
            None => captured.lock().extend(tuples),
        }
        Ok(())
    }

    #[inline(never)]
    fn update_if_full(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let Writer { tuples, scale, .. } = &mut task.state;
        scale.sample(tuples.last().expect("just pushed"));
        match tuples.len() >= MOST_TUPLES || scale.bytes() >= MOST_BYTES {
            true => self.update(task),
            false => Ok(()),
        }
    }

    /// Gives the sink what is gathered. If that fails, the transaction does.
    fn update(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let (writer, index) = (&mut task.state, task.out.task_id().index());
        let participant = task.out.participant().expect("it is in a transaction");
        let mut result = Ok(());
        if !writer.tuples.is_empty() && !participant.is_void() {
            result = Fault::catch(|| {
                let batch = match &mut writer.batch {
                    Some(batch) => batch,
                    none => none.insert(self.begin(participant.transaction(), index)?),
                };
                self.sink.update(batch, &writer.tuples)
            });
        }
        participant.prepared.load += writer.tuples.len() as f64 / self.transaction_limit() as f64;
        let tuples = writer.tuples.len() as u64;
        writer.tuples.clear();
        writer.scale.take();
        match result {
            Ok(()) => {}
            Err(Fault::Failed(stop @ Failure::Stop(_))) => return Err(stop),
            Err(Fault::Failed(Failure::Retry(cause))) => participant.roll_back(&cause),
            Err(Fault::Failed(reject)) if writer.mode == Mode::Singly => {
                participant.arouse_suspicion();
                return Err(reject);
            }
            Err(Fault::Panicked(message)) if writer.mode == Mode::Singly => {
                std::panic::resume_unwind(Box::new(String::from(message)));
            }
            Err(fault) => {
                participant.arouse_suspicion();
                participant.roll_back(&fault);
                // Or a sink that rejects all would seem to have taken half.
                task.metrics().lock().counts.failed += tuples;
            }
        }
        Ok(())
    }

    /// No tuple is to blame if this fails.
    fn begin(&self, transaction: Transaction, writer: usize) -> Result<S::Batch, Failure> {
        let panics = &self.panics[writer];
        let begun = Fault::catch(|| self.sink.begin(transaction, writer));
        if begun.is_ok() && panics.load(Relaxed) > 0 {
            panics.store(0, Relaxed);
        }
        begun.map_err(|fault| match fault {
            Fault::Failed(retry @ Failure::Retry(_)) => retry,
            Fault::Panicked(_) if panics.fetch_add(1, Relaxed) + 1 < PANIC_LIMIT => {
                Failure::retry(fault)
            }
            _ => Failure::stop(format_args!("in begin: {fault}")),
        })
    }

    #[inline(never)]
    fn execute_singly(&self, input: &S::In, task: &mut Task<Self>) -> Result<(), Failure> {
        if task.state.mode == Mode::Direct {
            return self.commit_alone(std::slice::from_ref(input), task);
        }
        task.state.tuples.push(input.clone());
        match task.state.mode {
            Mode::Singly => return self.update(task),
            Mode::Holding => task.state.tokens.push(task.out.hold()),
            _ => {}
        }
        Ok(())
    }

    fn commit_held(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let mut tuples = std::mem::take(&mut task.state.tuples);
        let mut step = tuples.len();
        while !tuples.is_empty() {
            match Fault::catch(|| self.commit_alone(&tuples[..step], task)) {
                Ok(()) => task.state.tokens.drain(..step).for_each(Token::ack),
                Err(Fault::Failed(failure @ (Failure::Retry(_) | Failure::Stop(_)))) => {
                    task.state.tuples = tuples;
                    return Err(failure);
                }
                Err(fault) if step == 1 => {
                    task.out
                        .reject(task.state.tokens.remove(0), &tuples[0], fault)
                }
                Err(_) => {
                    step /= 2;
                    continue;
                }
            }
            tuples.drain(..step);
            step = (2 * step).min(tuples.len());
        }
        Ok(())
    }

    /// All the steps at once. Nothing stops a replay from committing the same tuples again.
    fn commit_alone(&self, tuples: &[S::In], task: &mut Task<Self>) -> Result<(), Failure> {
        task.state.commits += 1;
        let (id, me) = (task.state.commits, task.out.task_id());
        let mut batch = self.begin(Transaction { id, attempt: 0 }, me.index)?;
        self.sink.update(&mut batch, tuples)?;
        let head = Head {
            state: task.state.state,
            writer: me.index,
            transaction: id,
        };
        self.sink.commit(
            self.sink.prepare(batch)?,
            &Commit::new(&task.out.run, me.component, head, None),
        )
    }
}
