//! Keeps a child running for a task, and decides what becomes of inputs that one does not finish.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Instant;

use rainband_core::{Backoff, Failure, TaskId, Workload};
use rainband_record::Record;

use super::ShellBolt;
use super::input::{Input, Source};
use super::session::{News, Out, Session};
use super::strikes::Standing;
use crate::child::Loss;
use crate::outputs::Outputs;

/// With this many inputs waiting for another try, the task takes no new ones.
const MOST_RETRIES: usize = 1024;

#[derive(Default)]
pub struct Supervisor {
    pub(super) session: Option<Session>,
    outputs: Option<Outputs>,
    sources: Vec<Source>,
    places: HashMap<(TaskId, &'static str), usize>,
    last_source: usize,
    /// Inputs that no spout would replay, by the time of their next try and a serial number.
    retries: BTreeMap<(Instant, u64), Input>,
    retried: u64,
    /// Why the last child was lost. It is returned by a call of its own, since a call that fails
    /// takes its emits with it.
    failure: Option<Failure>,
    has_stopped: bool,
}

impl Supervisor {
    pub(super) fn workload(&self) -> Workload {
        match &self.session {
            None if self.has_stopped => Workload::Idle,
            None => Workload::Full,
            Some(session) if session.is_full() || self.retries.len() >= MOST_RETRIES => {
                Workload::Full
            }
            Some(session) if session.is_idle() && self.retries.is_empty() => Workload::Idle,
            Some(_) => Workload::Working,
        }
    }

    pub(super) fn execute(&mut self, bolt: &ShellBolt, record: &Record, out: &mut Out) {
        if self.has_stopped {
            return out.hold().fail();
        }
        let input = Input {
            record: record.clone(),
            source: self.source(bolt, out),
            token: Some(out.hold()),
            sent: Instant::now(),
            failures: 0,
            emits: Vec::new(),
        };
        self.send(bolt, input, out);
    }

    /// The place in `sources` of where the input in hand came from.
    fn source(&mut self, bolt: &ShellBolt, out: &Out) -> usize {
        let origin = out.origin().expect("there is an input in hand");
        let key = (origin.task, origin.stream);
        if self
            .sources
            .get(self.last_source)
            .is_none_or(|last| (last.task, last.stream) != key)
        {
            self.last_source = *self.places.entry(key).or_insert_with(|| {
                let outputs = self.outputs.as_ref().expect("a child has started");
                self.sources.push(Source {
                    task: origin.task,
                    stream: origin.stream,
                    component: origin.component.into(),
                    number: outputs.numbers.of(origin.task),
                    fields: bolt
                        .shell
                        .fields_of_input(origin.component, origin.stream)
                        .map(Vec::from),
                });
                self.sources.len() - 1
            });
        }
        self.last_source
    }

    fn send(&mut self, bolt: &ShellBolt, input: Input, out: &mut Out) {
        let session = self
            .session
            .as_mut()
            .expect("a task without one takes no input");
        let source = &self.sources[input.source];
        match bolt.strikes.standing(&input.record) {
            Standing::Clear => session.send(input, source, false),
            Standing::Suspect => session.send(input, source, true),
            Standing::Rejected(cause) => {
                // An equal record gets its own tries, unless a rollback may bring this one back.
                if !session.has_loose_emits {
                    bolt.strikes.forget(&input.record);
                }
                let record = input.record.clone();
                out.reject(input.into_token(), &record, cause);
            }
        }
    }

    pub(super) fn poll(
        &mut self,
        bolt: &ShellBolt,
        out: &mut Out,
        waker: &Waker,
    ) -> Result<(), Failure> {
        if out.is_out_of_time() {
            self.stop();
            return Ok(());
        }
        self.failure.take().map_or(Ok(()), Err)?;
        let outputs = self
            .outputs
            .take()
            .unwrap_or_else(|| Outputs::new(&bolt.shell, out));
        let loss = self.talk(bolt, &outputs, out, waker);
        self.outputs = Some(outputs);
        if let Some(loss) = loss? {
            self.failure = Some(self.bury(bolt, loss, out));
            waker.wake_by_ref();
        }
        Ok(())
    }

    fn talk(
        &mut self,
        bolt: &ShellBolt,
        outputs: &Outputs,
        out: &mut Out,
        waker: &Waker,
    ) -> Result<Option<Loss>, Failure> {
        if self.session.is_none() {
            let session = Session::start(&bolt.shell, out, waker);
            self.session = Some(session.map_err(|cause| failure_to_start(bolt, cause))?);
        }
        let (has_read, now) = (self.session().read(), Instant::now());
        while has_read && let Some(news) = self.session().next(outputs, out, now)? {
            match news {
                News::Acked(input) => {
                    bolt.strikes.forget(&input.record);
                    if input.failures > 0 {
                        out.set_trouble(None);
                    }
                    out.ack(input.into_token());
                }
                News::Failed(mut input, error) => {
                    if out.must_retry(input.token()) {
                        out.set_trouble(Some(error.as_deref().unwrap_or("it failed a tuple")));
                    }
                    let has_loose_emits = self.session().has_loose_emits;
                    self.fail(bolt, *input, error.as_deref(), has_loose_emits, out);
                }
                News::Lost(loss) => return Ok(Some(loss)),
            }
        }
        if self.session().is_ready() && !bolt.has_worked.load(Relaxed) {
            bolt.has_worked.store(true, Relaxed);
        }
        while has_read && let Some(mut input) = self.session().take_expired(&bolt.shell, out, now) {
            if out.transaction().is_some() {
                // To drop its token would start a rollback, which would outrun this error.
                self.retries.insert((now, 0), input);
                let hint = match bolt.shell.tick {
                    Some(_) => "",
                    None => "; it gets no tick tuples, so if it waits for one, give it a `tick`",
                };
                return Err(Failure::stop(format_args!(
                    "it has neither acked nor failed an input in {:?}, as exactly once needs{hint}",
                    out.timeout()
                )));
            }
            match input.token().is_tracked() {
                true => input.into_token().fail(),
                false => input.into_token().ack(),
            }
        }
        let mut alarm = None;
        while !self.session().is_full()
            && let Some(retry) = self.retries.first_entry()
        {
            if retry.key().0 > now {
                alarm = Some(retry.key().0);
                break;
            }
            let input = Input {
                sent: now,
                ..retry.remove()
            };
            self.send(bolt, input, out);
        }
        Ok(self.session().rest(has_read, alarm).err())
    }

    fn session(&mut self) -> &mut Session {
        self.session.as_mut().expect("it has been started")
    }

    /// With a `strike`, the input is the likely cause.
    fn fail(
        &mut self,
        bolt: &ShellBolt,
        mut input: Input,
        strike: Option<&str>,
        has_loose_emits: bool,
        out: &Out,
    ) {
        if let Some(cause) = strike.filter(|_| bolt.shell.rejects) {
            bolt.strikes.add(&input.record, cause);
        }
        // Loose emits may stem from this input, and only a rollback takes them back.
        if has_loose_emits || !out.must_retry(input.token()) {
            return input.into_token().fail();
        }
        input.token().renew();
        input.emits.clear();
        input.failures = input.failures.saturating_add(1);
        self.retried += 1;
        let due = Instant::now() + Backoff::default().after(input.failures);
        self.retries.insert((due, self.retried), input);
    }

    fn bury(&mut self, bolt: &ShellBolt, loss: Loss, out: &Out) -> Failure {
        let session = self.session.take().expect("there was one to lose");
        let (was_ready, has_loose_emits) = (session.is_ready(), session.has_loose_emits);
        let label = session.label().to_string();
        let (death, inputs) = session.bury(loss);
        if !was_ready {
            return failure_to_start(bolt, death.at_start());
        }
        bolt.has_worked.store(true, Relaxed);
        log::error!("{label}: {}; it had {} tuples", death.cause, inputs.len());
        for (input, is_culprit) in inputs {
            self.fail(
                bolt,
                input,
                is_culprit.then_some(&death.cause),
                has_loose_emits,
                out,
            );
        }
        Failure::retry(death.cause)
    }

    /// Every input that is left fails.
    pub(super) fn stop(&mut self) {
        self.has_stopped = true;
        self.retries.clear();
        self.session.take().into_iter().for_each(Session::stop);
    }
}

fn failure_to_start(bolt: &ShellBolt, cause: String) -> Failure {
    match bolt.has_worked.load(Relaxed) {
        true => Failure::retry(cause),
        false => Failure::stop(cause),
    }
}
