//! The two ends of a function: the spout that takes its calls, and the bolt that answers them.

use std::sync::Arc;
use std::time::Duration;

use super::step::{Body, Call, OpenCalls, Piece, reported};
use crate::clock::nanos;
use crate::runtime::desk::Desk;
use crate::tuple::Scale;
use crate::{Bolt, CallError, Failure, Lag, Next, Spout, SpoutOutput, Task, Tuple, catch_panics};

/// Roughly, of the tuples of one answer.
const MOST_BYTES: usize = 64 << 20;

pub(super) struct Entrance(pub Arc<Desk>);

impl Spout for Entrance {
    type Out = Piece<String>;
    type Id = ();

    fn open(&mut self, out: &mut SpoutOutput<Self::Out, ()>) -> Result<(), Failure> {
        if out.task_id().index() == 0 {
            self.0.open(out.waker(), out.metrics().clone());
        }
        match out.parallelism() {
            1 => Ok(()),
            _ => Err(Failure::stop(
                "one task takes its calls; set the parallelism of a step",
            )),
        }
    }

    fn next(&mut self, out: &mut SpoutOutput<Self::Out, ()>) -> Result<Next, Failure> {
        let Some((id, argument, time_left)) = self.0.take() else {
            return Ok(Next::After(Duration::MAX));
        };
        if time_left.is_zero() {
            self.0.answer(id, Err(CallError::TimedOut));
            return Ok(Next::More);
        }
        let deadline = nanos(out.uptime() + time_left);
        for body in [Body::Tuple(argument), Body::End] {
            out.emit(Piece {
                call: Call { id, deadline },
                body,
            });
        }
        Ok(Next::More)
    }

    fn lag(&self) -> Option<Lag> {
        Some(Lag::Records(self.0.queued() as u64))
    }
}

pub(super) type Write<T> = Box<dyn Fn(Vec<T>) -> Result<String, Failure> + Send + Sync>;

pub(super) struct Reply<T> {
    pub desk: Arc<Desk>,
    pub write: Write<T>,
}

impl<T: Tuple> Bolt for Reply<T> {
    type In = Piece<T>;
    type Out = ();
    /// The tuples of each call, and their size.
    type State = OpenCalls<(Vec<T>, usize)>;

    fn execute(
        &self,
        &Piece { call, ref body }: &Piece<T>,
        task: &mut Task<Self>,
    ) -> Result<(), Failure> {
        let open = task.state.entry(call.id).or_default();
        let (tuples, bytes) = &mut open.gathered;
        let cause = match body {
            Body::Tuple(_) if open.has_failed => return Ok(()),
            Body::Tuple(tuple) if *bytes < MOST_BYTES => {
                *bytes += Scale::weigh(tuple).max(1);
                tuples.push(tuple.clone());
                return Ok(());
            }
            Body::Tuple(_) => format!("its result is over {} MiB", MOST_BYTES >> 20),
            Body::Failure(cause) => cause.clone(),
            Body::End => {
                if open.end(&task.out)
                    && let Some(open) = task.state.remove(&call.id).filter(|open| !open.has_failed)
                {
                    // Steps skip the tuples of a call that has expired, so this one may lack some.
                    let result = match call.is_expired(&task.out) {
                        true => Err(CallError::TimedOut),
                        false => {
                            reported(&task.out, catch_panics(|| (self.write)(open.gathered.0)))
                                .map_err(CallError::Failed)
                        }
                    };
                    self.desk.answer(call.id, result);
                }
                return Ok(());
            }
        };
        (open.gathered, open.has_failed) = (Default::default(), true);
        self.desk.answer(call.id, Err(CallError::Failed(cause)));
        Ok(())
    }
}

pub(super) fn as_json<T: Tuple>(tuples: Vec<T>) -> Result<String, Failure> {
    let as_array = |tuple: &T| {
        let json = serde_json::to_string(tuple).map_err(Failure::reject)?;
        Ok(if json.starts_with('[') {
            json
        } else {
            format!("[{json}]")
        })
    };
    let arrays: Result<Vec<_>, Failure> = tuples.iter().map(as_array).collect();
    Ok(format!("[{}]", arrays?.join(",")))
}
