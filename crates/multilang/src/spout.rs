//! A spout that is a child process. The child answers each command with its emits and a `sync`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rainband_core::{Failure, Next, Spout, SpoutOutput};
use rainband_record::Record;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::Shell;
use crate::child::{Child, Loss};
use crate::outputs::{Outgoing, Outputs};
use crate::wire::{Emit, Message};

/// The most `next`s that are sent ahead. A child that then turns idle may sleep in each of them.
const MOST_AHEAD: usize = 16;
/// Their number grows while they are all answered within this time.
const QUICK: Duration = Duration::from_millis(20);
/// About what a child takes for a command. Answers that pile up meanwhile cost one read.
const NAP_PER_COMMAND: Duration = Duration::from_micros(50);
/// A spout with this many tuples under way starves nobody if it waits for room for a full round.
const ROOMY: usize = 8 * MOST_AHEAD;
const PAUSE_FOR_ROOM: Duration = Duration::from_millis(3);
/// Few enough that their answers fit into the pipe, and that none waits long.
const MOST_ACKS_AT_ONCE: usize = 256;

/// A message id, and the number of the child that gave it. A later child must not hear of it, as
/// it may have given the same id to another tuple.
type Id = (u64, Box<RawValue>);
type Out = SpoutOutput<Record, Id>;

#[derive(Serialize)]
struct Command<'a, T: ?Sized> {
    command: &'a str,
    id: &'a T,
}

pub(crate) struct ShellSpout {
    shell: Arc<Shell>,
    outputs: Option<Outputs>,
    child: Option<Child>,
    children: u64,
    /// Whether a child has ever answered a command. Until then, a failure is a wrong set-up.
    has_worked: bool,
    is_active: bool,
    is_child_active: bool,
    has_finished: bool,
    /// The tuples that have failed since.
    lost: u64,
    /// Commands that the child has not answered.
    owed: usize,
    /// Only a child that declines task ids is sent a command before it has answered the last. One
    /// that takes them may be asynchronous, as storm.js is, and would mix its turns.
    is_pipelined: bool,
    ahead: usize,
    most_room: usize,
    has_paused: bool,
    emitted: usize,
    /// Emits from hooks that have nowhere to put them.
    unsent: Vec<(Outgoing, Option<Id>)>,
    /// Without acking: the ids to ack once the child's turn is over.
    unacked: Vec<Id>,
    /// From a hook that cannot return it.
    failure: Option<Failure>,
}

impl ShellSpout {
    pub(crate) fn new(shell: Arc<Shell>) -> Self {
        Self {
            shell,
            outputs: None,
            child: None,
            children: 0,
            has_worked: false,
            is_active: false,
            is_child_active: false,
            has_finished: false,
            lost: 0,
            owed: 0,
            is_pipelined: false,
            ahead: 1,
            most_room: 0,
            has_paused: false,
            emitted: 0,
            unsent: Vec::new(),
            unacked: Vec::new(),
            failure: None,
        }
    }

    fn start(&mut self, out: &mut Out) -> Result<(), Failure> {
        let child = Child::start(&self.shell, out).map_err(|cause| match self.has_worked {
            true => Failure::retry(cause),
            false => Failure::stop(cause),
        })?;
        (self.child, self.children) = (Some(child), self.children + 1);
        (
            self.owed,
            self.ahead,
            self.is_pipelined,
            self.is_child_active,
        ) = (0, 1, false, false);
        self.await_answers(Some(out))
    }

    fn command(&mut self, command: &str, id: &(impl Serialize + ?Sized)) {
        if let Some(child) = &mut self.child {
            child.send(&Command { command, id });
            self.owed += 1;
        }
    }

    /// Takes what the child says, until it owes nothing.
    fn await_answers(&mut self, mut out: Option<&mut Out>) -> Result<(), Failure> {
        while let Some(child) = &mut self.child {
            let step = match child.next() {
                Ok(None) if self.owed == 0 && child.has_pid() => return Ok(()),
                Ok(None) => wait(child, self.owed),
                Ok(Some(Message::Emit(emit))) => {
                    self.emit(emit, out.as_deref_mut())?;
                    Ok(())
                }
                Ok(Some(Message::Sync)) => {
                    (self.owed, self.has_worked) = (self.owed.saturating_sub(1), true);
                    Ok(())
                }
                Ok(Some(_)) => Ok(()),
                Err(loss) => Err(loss),
            };
            step.or_else(|loss| self.lose(loss))?;
        }
        Ok(())
    }

    fn emit(&mut self, mut emit: Emit, out: Option<&mut Out>) -> Result<(), Failure> {
        let outputs = self.outputs.as_ref().expect("it is open");
        let outgoing = outputs
            .check(&mut emit)
            .inspect_err(|_| self.child = None)?;
        let mut id = emit.id.map(|id| (self.children, id));
        self.unacked.extend(id.take_if(|_| !self.shell.acks));
        self.emitted += 1;
        if emit.task.is_none() {
            self.is_pipelined = !emit.needs_task_ids;
        }
        let mut tasks = Vec::new();
        match out {
            Some(out) if emit.needs_task_ids => tasks = out.trace(|out| send(outgoing, id, out)),
            Some(out) => send(outgoing, id, out),
            None => self.unsent.push((outgoing, id)),
        }
        if let Some(child) = self.child.as_mut().filter(|_| emit.needs_task_ids) {
            child.send(&outputs.numbers.of_all(tasks));
        }
        Ok(())
    }

    fn lose(&mut self, loss: Loss) -> Result<(), Failure> {
        let child = self.child.take().expect("there was one to lose");
        let (label, is_activating) = (child.label.clone(), child.has_pid() && !self.has_worked);
        let mut death = child.bury(loss);
        if !self.has_worked {
            if is_activating {
                death.cause += ", when it was to answer `activate` with `sync`";
            }
            Err(Failure::stop(death.at_start()))
        } else if death.is_clean {
            self.has_finished = true;
            Ok(())
        } else {
            log::error!("{label}: {}", death.cause);
            Err(Failure::retry(death.cause))
        }
    }

    /// Queues `ack` or `fail`, if the child that gave the id is still there.
    fn report(&mut self, outcome: &str, (child, id): Id) {
        if child == self.children {
            self.command(outcome, &*id);
        }
    }

    fn ack_untracked(&mut self, out: &mut Out) -> Result<(), Failure> {
        while !self.unacked.is_empty() {
            for id in std::mem::take(&mut self.unacked) {
                self.report("ack", id);
                if !self.is_pipelined {
                    self.await_answers(Some(out))?;
                }
            }
        }
        Ok(())
    }

    /// For the hooks that cannot fail.
    fn settle(&mut self, out: Option<&mut Out>) {
        if let Err(failure) = self.await_answers(out) {
            self.failure = Some(failure);
        }
    }
}

fn wait(child: &mut Child, owed: usize) -> Result<(), Loss> {
    let is_writing = child.unsent() > 0;
    child.write();
    if owed > 1 && !is_writing {
        std::thread::sleep(NAP_PER_COMMAND * owed as u32);
    }
    let now = Instant::now();
    let left = child
        .deadline(now)
        .checked_duration_since(now)
        .ok_or(Loss::Silent)?;
    child.pipes.wait(child.unsent() > 0, None, left);
    child.read();
    Ok(())
}

fn send(Outgoing { record, stream }: Outgoing, id: Option<Id>, out: &mut Out) {
    match (stream, id) {
        (Some(stream), id) => out.emit_to(stream, record, id),
        (None, Some(id)) => out.emit_with_id(record, id),
        (None, None) => out.emit(record),
    }
}

impl Spout for ShellSpout {
    type Out = Record;
    type Id = Id;

    fn open(&mut self, out: &mut Out) -> Result<(), Failure> {
        if !self.shell.acks && out.task_id().index() == 0 {
            log::warn!(
                "`{}` has acking off: each tuple is acked at once, and none is replayed",
                out.name()
            );
        }
        self.outputs = Some(Outputs::new(&self.shell, out));
        self.start(out)
    }

    fn next(&mut self, out: &mut Out) -> Result<Next, Failure> {
        for (outgoing, id) in self.unsent.drain(..) {
            send(outgoing, id, out);
        }
        self.failure.take().map_or(Ok(()), Err)?;
        if self.child.is_none() && !self.has_finished {
            self.start(out)?;
        }
        if !std::mem::replace(&mut self.is_child_active, true) {
            self.command("activate", "");
            self.await_answers(Some(out))?;
        }
        self.most_room = self.most_room.max(out.room());
        let is_cramped = out.room() < self.ahead && self.most_room >= ROOMY;
        if is_cramped && !std::mem::replace(&mut self.has_paused, true) {
            return Ok(Next::After(PAUSE_FOR_ROOM));
        }
        self.has_paused = false;
        let (asked, started) = (self.ahead.min(out.room()), Instant::now());
        self.emitted = 0;
        (0..asked).for_each(|_| self.command("next", ""));
        self.await_answers(Some(out))?;
        self.ahead = match self.is_pipelined && self.emitted >= asked && started.elapsed() < QUICK {
            true => (2 * self.ahead).min(MOST_AHEAD),
            false => (self.ahead / 4).max(1),
        };
        self.ack_untracked(out)?;
        Ok(match self.emitted {
            _ if self.has_finished => Next::Done,
            0 => Next::Idle,
            _ => Next::More,
        })
    }

    fn ack(&mut self, id: Id, out: &mut Out) {
        self.report("ack", id);
        // Otherwise it goes with the next `next`.
        if !self.is_pipelined || !self.is_active || self.owed >= MOST_ACKS_AT_ONCE {
            self.settle(Some(out));
        }
    }

    fn fail(&mut self, id: Id, out: &mut Out) {
        if self.has_finished {
            self.lost += 1;
            log::warn!(
                "`{}` has exited, and cannot replay the tuple {}",
                out.name(),
                id.1
            );
        }
        self.report("fail", id);
        self.settle(Some(out));
    }

    fn activate(&mut self) {
        self.is_active = true;
    }

    fn deactivate(&mut self) {
        self.is_active = false;
        if std::mem::take(&mut self.is_child_active) {
            self.command("deactivate", "");
            self.settle(None);
        }
    }

    fn close(&mut self) -> Result<(), Failure> {
        self.child.take().into_iter().for_each(Child::stop);
        let failure = self
            .failure
            .take()
            .filter(|failure| matches!(failure, Failure::Stop(_)));
        failure.map_or(Ok(()), Err)?;
        match self.lost {
            0 => Ok(()),
            lost => Err(Failure::stop(format_args!(
                "{lost} of its tuples failed after it had exited, and are lost; it should exit \
                 only when all are acked"
            ))),
        }
    }
}
