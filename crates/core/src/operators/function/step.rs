//! The bolt behind each step of a function, and the groupings between steps.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::clock::{Nanos, nanos};
use crate::{Bolt, Context, Failure, Output, Task, Transient, Tuple, catch_panics};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Piece<T> {
    pub call: Call,
    pub body: Body<T>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Call {
    pub id: u64,
    /// On the run's clock. After it, only the ends travel on, so that each task forgets the call.
    pub deadline: Nanos,
}

impl Call {
    pub(super) fn is_expired(self, context: &Context) -> bool {
        nanos(context.uptime()) >= self.deadline
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Body<T> {
    Tuple(T),
    /// It travels ahead of the call's end, and so is the first answer.
    Failure(String),
    /// The sender has no more of this call.
    End,
}

/// Where a step of a function emits.
pub struct CallOutput<'a, T> {
    out: &'a mut Output<Piece<T>>,
    call: Call,
}

impl<T: Tuple> CallOutput<'_, T> {
    /// Emits a tuple, as a part of the call in hand.
    #[inline]
    pub fn emit(&mut self, tuple: T) {
        self.send(Body::Tuple(tuple));
    }

    #[inline]
    fn send(&mut self, body: Body<T>) {
        let call = self.call;
        self.out.emit(Piece { call, body });
    }
}

/// What one task has of a call that is not over.
#[derive(Default)]
pub(super) struct Open<G> {
    pub gathered: G,
    ends: usize,
    pub has_failed: bool,
}

pub(super) type OpenCalls<G> = Transient<BTreeMap<u64, Open<G>>>;

impl<G> Open<G> {
    /// Counts an end. Returns whether every task of the step before has now sent one.
    pub(super) fn end(&mut self, context: &Context) -> bool {
        let before = context.component().inputs[0].from;
        self.ends += 1;
        self.ends == context.run.graph.components[before].parallelism
    }
}

/// A failure of a user's code is for the caller to read, and for the operator.
pub(super) fn reported<R>(context: &Context, result: Result<R, Failure>) -> Result<R, String> {
    result.map_err(|failure| {
        context.metrics().report_error(&failure.to_string());
        format!("`{}`: {failure}", context.name())
    })
}

type Each<T, G, U> =
    dyn Fn(&mut G, &T, &mut CallOutput<'_, U>) -> Result<(), Failure> + Send + Sync;
type AtEnd<G, U> = dyn Fn(G, &mut CallOutput<'_, U>) + Send + Sync;

/// `G` is what it gathers of one call.
pub(super) struct Step<T, G, U> {
    each: Box<Each<T, G, U>>,
    at_end: Option<Box<AtEnd<G, U>>>,
    has_whole_calls: bool,
}

impl<T, G, U> Step<T, G, U> {
    pub(super) fn each(
        each: impl Fn(&mut G, &T, &mut CallOutput<'_, U>) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Self {
        Self {
            each: Box::new(each),
            at_end: None,
            has_whole_calls: false,
        }
    }

    pub(super) fn gathering(
        add: impl Fn(&mut G, &T) + Send + Sync + 'static,
        at_end: impl Fn(G, &mut CallOutput<'_, U>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            at_end: Some(Box::new(at_end)),
            ..Self::each(move |gathered, tuple, _| {
                add(gathered, tuple);
                Ok(())
            })
        }
    }

    /// For input that is dealt by call.
    pub(super) fn of_whole_calls(self) -> Self {
        Self {
            has_whole_calls: true,
            ..self
        }
    }
}

impl<T: Tuple, G: Default + Send + 'static, U: Tuple> Bolt for Step<T, G, U> {
    type In = Piece<T>;
    type Out = Piece<U>;
    type State = OpenCalls<G>;

    fn execute(
        &self,
        &Piece { call, ref body }: &Piece<T>,
        task: &mut Task<Self>,
    ) -> Result<(), Failure> {
        let open = task.state.entry(call.id).or_default();
        let is_live = !open.has_failed && !call.is_expired(&task.out);
        let mut out = CallOutput {
            out: &mut task.out,
            call,
        };
        let (result, is_over) = match body {
            Body::Tuple(tuple) if is_live => (
                catch_panics(|| (self.each)(&mut open.gathered, tuple, &mut out)),
                false,
            ),
            Body::Failure(cause) => {
                out.send(Body::Failure(cause.clone()));
                open.has_failed = true;
                return Ok(());
            }
            Body::End if open.end(out.out) => {
                let gathered = std::mem::take(&mut open.gathered);
                let is_its_own = !self.has_whole_calls
                    || task_of(call, out.out.parallelism()) == out.out.task_id().index();
                let at_end = self.at_end.iter().filter(|_| is_live && is_its_own);
                let finish = || {
                    at_end
                        .zip([gathered])
                        .for_each(|(at_end, all)| at_end(all, &mut out));
                    Ok(())
                };
                (catch_panics(finish), true)
            }
            Body::Tuple(_) | Body::End => return Ok(()),
        };
        if let Err(cause) = reported(out.out, result) {
            out.send(Body::Failure(cause));
            open.has_failed = true;
        }
        if is_over {
            out.send(Body::End);
            task.state.remove(&call.id);
        }
        Ok(())
    }
}

fn task_of(call: Call, tasks: usize) -> usize {
    call.id as usize % tasks
}

/// The grouping that gives each tuple to the task that `place` names, out of so many.
pub(super) fn deal<T>(
    mut place: impl FnMut(&T, usize) -> usize + Clone,
) -> impl FnMut(&Piece<T>, usize, &mut Vec<usize>) + Clone {
    move |piece, tasks, chosen| match &piece.body {
        // A key function that panics will do so again in the step, which fails the call.
        Body::Tuple(tuple) if tasks > 1 => {
            chosen.push(catch_panics(|| Ok(place(tuple, tasks))).unwrap_or(0))
        }
        _ => deal_by_call(piece, tasks, chosen),
    }
}

pub(super) fn deal_by_call<T>(piece: &Piece<T>, tasks: usize, chosen: &mut Vec<usize>) {
    match piece.body {
        Body::End => chosen.extend(0..tasks),
        _ => chosen.push(task_of(piece.call, tasks)),
    }
}

pub(super) fn in_turn<T>() -> impl FnMut(&T, usize) -> usize + Clone {
    let mut last = 0;
    move |_, tasks| {
        last = (last + 1) % tasks;
        last
    }
}

pub(super) fn by_hash<T>(
    hash: impl Fn(&T) -> u64 + Clone,
) -> impl FnMut(&T, usize) -> usize + Clone {
    move |tuple, tasks| hash(tuple) as usize % tasks
}
