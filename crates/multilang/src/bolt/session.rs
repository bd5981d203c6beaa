//! The talk with one child of a bolt's task, from its start to its end.

use std::collections::{BTreeMap, HashSet};
use std::task::Waker;
use std::time::{Duration, Instant};

use rainband_core::{Anchors, Failure, Output, Token};
use rainband_record::{Datum, Record};

use super::flow::Flow;
use super::input::{self, Input, Source};
use super::watcher::{Watch, Watcher};
use crate::Shell;
use crate::child::{Child, Death, Loss};
use crate::outputs::{Outgoing, Outputs};
use crate::wire::{Emit, Message};

const HEARTBEAT: Duration = Duration::from_secs(1);
const MOST_UNSENT: usize = 256 << 10;
/// An input outside every tree need never be acked. It is waited for this long, and three ticks.
const LINGER: Duration = Duration::from_secs(3);

pub(super) type Out = Output<Record>;

/// What the task must deal with.
pub(super) enum News {
    Acked(Box<Input>),
    /// With the error, if it was the cause.
    Failed(Box<Input>, Option<String>),
    Lost(Loss),
}

pub(super) struct Session {
    child: Child,
    watcher: Watcher,
    flow: Flow,
    held: BTreeMap<u64, Box<Input>>,
    /// Inputs up to this one may have been let go of without the child's word.
    expired: u64,
    /// Under exactly once, the inputs that it has failed in this transaction.
    failed: HashSet<u64>,
    /// Under exactly once, whether it has emitted what cannot be put down to one input.
    pub has_loose_emits: bool,
    /// The heartbeat that it must answer before the task can be idle.
    awaited: u64,
    next_heartbeat: Instant,
    /// Of the latest read.
    messages: u32,
    bytes_read: usize,
    /// Since the read before that.
    bytes_written: usize,
    waits_for_task_ids: bool,
    /// pystorm follows an error with a `sync` that answers no heartbeat.
    follows_error: bool,
    /// It has failed an input with an error, and has got nothing done since.
    has_named_culprit: bool,
    has_warned: bool,
}

impl Session {
    pub(super) fn start(shell: &Shell, out: &Out, waker: &Waker) -> Result<Self, String> {
        let child = Child::start(shell, out)?;
        let watcher = Watcher::start(child.pipes.clone(), waker.clone());
        Ok(Self {
            watcher: watcher.map_err(|error| format!("cannot watch its process: {error}"))?,
            child,
            flow: Flow::new(),
            held: BTreeMap::new(),
            expired: 0,
            failed: HashSet::new(),
            has_loose_emits: false,
            awaited: 0,
            next_heartbeat: Instant::now() + HEARTBEAT,
            messages: 0,
            bytes_read: 0,
            bytes_written: 0,
            waits_for_task_ids: false,
            follows_error: false,
            has_named_culprit: false,
            has_warned: false,
        })
    }

    /// Whether it has set itself up. Until then it gets no input, so none is blamed or lost.
    pub(super) fn is_ready(&self) -> bool {
        self.flow.has_answered(1)
    }

    pub(super) fn is_full(&self) -> bool {
        !self.is_ready() || self.flow.is_full() || self.child.unsent() >= MOST_UNSENT
    }

    pub(super) fn is_idle(&self) -> bool {
        let has_work = !self.held.is_empty() || self.child.unsent() > 0 || self.watcher.is_due();
        !has_work && self.flow.has_answered(self.awaited)
    }

    /// A suspect goes between two heartbeats, which tell whether it is what the child dies on.
    pub(super) fn send(&mut self, input: Input, source: &Source, is_suspect: bool) {
        if is_suspect {
            self.heartbeat(false);
        }
        let id = self.flow.next_input();
        self.child.send(&source.message(id, &input.record));
        self.held.insert(id, Box::new(input));
        if is_suspect {
            self.heartbeat(false);
        }
    }

    /// A child that is still behind with the last tick gets no other.
    pub(super) fn tick(&mut self, period: Duration) {
        if self.is_ready() && !self.flow.has_unseen_tick() {
            self.child.send(&input::tick(period.as_secs()));
            self.heartbeat(true);
        }
    }

    /// Keeps the task at work until the child has said all that it has to about its inputs so far.
    pub(super) fn flush(&mut self) {
        if self.is_ready() {
            self.awaited = self.heartbeat(false);
        }
    }

    fn heartbeat(&mut self, follows_tick: bool) -> u64 {
        let now = Instant::now();
        self.child.send(&input::heartbeat());
        self.next_heartbeat = now + HEARTBEAT;
        self.flow.next_beat(follows_tick, now)
    }

    /// Reads what has come, if the watcher says that it is time to. Returns whether it was.
    pub(super) fn read(&mut self) -> bool {
        let is_due = self.watcher.take_due();
        if is_due {
            self.bytes_read = self.child.read();
        }
        is_due
    }

    /// Works through what has been read, up to the next thing that the task must hear.
    pub(super) fn next(
        &mut self,
        outputs: &Outputs,
        out: &mut Out,
        now: Instant,
    ) -> Result<Option<News>, Failure> {
        loop {
            let message = match self.child.next() {
                Ok(Some(message)) => message,
                Ok(None) => {
                    self.flow.count_messages(std::mem::take(&mut self.messages));
                    return Ok(None);
                }
                Err(loss) => return Ok(Some(News::Lost(loss))),
            };
            self.messages += 1;
            let is_error = matches!(message, Message::Error(_));
            let follows_error = std::mem::replace(&mut self.follows_error, is_error);
            match message {
                Message::Pid => drop(self.heartbeat(false)),
                Message::Sync if !follows_error => {
                    self.flow.hear_sync(now);
                    self.child.forget_error();
                    self.has_named_culprit = false;
                }
                Message::Emit(emit) => self.emit(emit, outputs, out)?,
                Message::Ack(id) => {
                    if let Some((_, mut input)) = self.take(id, "acked", now) {
                        self.has_named_culprit = false;
                        for outgoing in std::mem::take(&mut input.emits) {
                            send(outgoing, std::slice::from_mut(input.token()), out);
                        }
                        return Ok(Some(News::Acked(input)));
                    }
                }
                Message::Fail(id) => {
                    // When a batch fails, no one input is the culprit.
                    let is_in_hand = u64::try_from(id).is_ok_and(|id| !self.flow.has_seen(id));
                    let error = self.child.error().filter(|_| is_in_hand).map(String::from);
                    if let Some((id, input)) = self.take(id, "failed", now) {
                        self.has_named_culprit |= error.is_some();
                        self.failed.extend(out.transaction().map(|_| id));
                        return Ok(Some(News::Failed(input, error)));
                    }
                }
                _ => {}
            }
        }
    }

    fn take(&mut self, id: i64, verb: &str, now: Instant) -> Option<(u64, Box<Input>)> {
        let id = u64::try_from(id).ok()?;
        let Some(input) = self.held.remove(&id) else {
            self.warn_of(id, verb);
            return None;
        };
        self.flow.hear_of(id, input.sent, now);
        Some((id, input))
    }

    /// Storm ends the worker for this.
    fn warn_of(&mut self, id: u64, verb: &str) {
        if (id == 0 || id > self.expired) && !std::mem::replace(&mut self.has_warned, true) {
            log::warn!(
                "{} {verb} a tuple that it had acked or failed already, or was never sent; its \
                 first word counts",
                self.child.label
            );
        }
    }

    fn emit(&mut self, mut emit: Emit, outputs: &Outputs, out: &mut Out) -> Result<(), Failure> {
        let outgoing = outputs.check(&mut emit)?;
        let anchors = match &emit.anchors {
            Datum::List(ids) => ids,
            Datum::Null => &[][..],
            id => std::slice::from_ref(id),
        };
        self.waits_for_task_ids = emit.needs_task_ids;
        if emit.needs_task_ids {
            let tasks = out.trace(|out| self.anchor(outgoing, anchors, out));
            self.child.send(&outputs.numbers.of_all(tasks));
        } else {
            self.anchor(outgoing, anchors, out);
        }
        Ok(())
    }

    fn anchor(&mut self, outgoing: Outgoing, anchors: &[Datum], out: &mut Out) {
        let is_transactional = out.transaction().is_some();
        if let [id] = anchors
            && let Some(id) = input::number(id)
        {
            match self.held.get_mut(&id) {
                Some(input) if is_transactional => return input.emits.push(outgoing),
                Some(input) => return send(outgoing, std::slice::from_mut(input.token()), out),
                None if self.failed.contains(&id) => return,
                None => {}
            }
        }
        self.has_loose_emits |= is_transactional;
        let (mut ids, mut tokens) = (Vec::new(), Vec::new());
        for id in anchors.iter().filter_map(input::number) {
            match self.held.get_mut(&id).map(|input| input.token.take()) {
                Some(Some(token)) => {
                    ids.push(id);
                    tokens.push(token);
                }
                Some(None) => {}
                None => self.warn_of(id, "anchored to"),
            }
        }
        send(outgoing, &mut tokens, out);
        for (id, token) in ids.into_iter().zip(tokens) {
            self.held.get_mut(&id).expect("it lent its token").token = Some(token);
        }
    }

    /// Takes an input that the child has seen, and has then kept for too long.
    pub(super) fn take_expired(&mut self, shell: &Shell, out: &Out, now: Instant) -> Option<Input> {
        let mut oldest = self
            .held
            .first_entry()
            .filter(|entry| self.flow.has_seen(*entry.key()))?;
        let patience = match out.transaction().is_some() || oldest.get_mut().token().is_tracked() {
            true => out.timeout(),
            false => out
                .timeout()
                .min(LINGER + 3 * shell.tick.unwrap_or_default()),
        };
        if now.saturating_duration_since(oldest.get().sent) < patience {
            return None;
        }
        self.expired = *oldest.key();
        Some(*oldest.remove())
    }

    /// Writes what is queued, and has the watcher wait for what comes next, or until `alarm`.
    pub(super) fn rest(&mut self, has_read: bool, alarm: Option<Instant>) -> Result<(), Loss> {
        let now = Instant::now();
        let is_stalled = self.flow.is_full() && !self.flow.owes_answer();
        if self.child.has_pid() && (is_stalled || now >= self.next_heartbeat) {
            self.heartbeat(false);
        } else if now >= self.next_heartbeat {
            self.next_heartbeat = now + HEARTBEAT;
        }
        if self.held.is_empty() && !self.flow.owes_answer() {
            self.failed.clear();
        }
        self.bytes_written += self.child.write();
        if has_read {
            let written = std::mem::take(&mut self.bytes_written);
            self.flow.count_bytes(written.max(self.bytes_read));
        }
        let owes_answer = self.flow.owes_answer() || !self.child.has_pid();
        let deadline = owes_answer.then(|| self.child.deadline(now));
        // Only straight after a read is silence the child's, and not this task's for lack of room.
        if has_read && deadline.is_some_and(|deadline| deadline <= now) {
            return Err(Loss::Silent);
        }
        self.watcher.watch(Watch {
            nap: if self.waits_for_task_ids {
                Duration::ZERO
            } else {
                self.flow.nap()
            },
            has_unsent: self.child.unsent() > 0,
            until: alarm
                .into_iter()
                .chain(deadline)
                .fold(self.next_heartbeat, Instant::min),
        });
        Ok(())
    }

    /// Returns the inputs that it had, each with whether it died on that one.
    pub(super) fn bury(self, loss: Loss) -> (Death, Vec<(Input, bool)>) {
        let culprit = self
            .flow
            .input_in_hand()
            .filter(|_| !self.has_named_culprit);
        let held = self
            .held
            .into_iter()
            .map(|(id, input)| (*input, Some(id) == culprit));
        (self.child.bury(loss), held.collect())
    }

    pub(super) fn label(&self) -> &str {
        &self.child.label
    }

    /// What it still holds fails.
    pub(super) fn stop(self) {
        self.child.stop();
    }
}

fn send(Outgoing { record, stream }: Outgoing, tokens: &mut [Token], out: &mut Out) {
    match stream {
        None => out.emit_anchored(tokens, record),
        Some(stream) => out.emit_with(stream, Anchors::Tokens(tokens), record),
    }
}
