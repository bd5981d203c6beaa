//! The way out, and the tasks that are in other processes.

use std::sync::Arc;

use super::{Border, Emitted};
use crate::ack::Edge;
use crate::clock::{Moment, NEVER};
use crate::runtime::exchange::{Arrival, HashKeys, Inbox};
use crate::runtime::scheduler::Resume;
use crate::runtime::{Context, Worker};
use crate::topology::TaskId;
use crate::tuple::Tuple;

/// A task that ends at once.
pub(crate) struct Vacant;

impl Worker for Vacant {
    fn work(&mut self, _: &mut Moment) -> Resume {
        Resume::Never
    }

    fn is_slow(&self) -> bool {
        false
    }
}

/// It is compiled for each tuple type of every program, which is why it is no bolt.
pub(crate) struct TapWorker<T> {
    pub inbox: Inbox<T>,
    /// For each input: its outlet, and how its keys are hashed.
    pub outlets: Vec<(usize, Option<HashKeys<T>>)>,
    pub border: Arc<Border>,
    pub context: Context,
}

impl<T: Tuple> Worker for TapWorker<T> {
    fn work(&mut self, moment: &mut Moment) -> Resume {
        let (sender, batch) = match self.inbox.next() {
            Arrival::Batch(sender, batch) => (sender, batch),
            Arrival::End => return Resume::Never,
            Arrival::Nothing => return Resume::WhenWokenOr(NEVER),
            Arrival::Marker(_) | Arrival::Progress(_) => return Resume::Soon,
        };
        for (input, run) in batch.runs(0..batch.len()) {
            let ((outlet, hash), mut keys) = (&self.outlets[input], Vec::new());
            hash.iter()
                .for_each(|hash| hash(&batch.tuples[run.clone()], &mut keys));
            let mut keys = keys.into_iter();
            for at in run {
                send(
                    &self.border,
                    &self.context,
                    sender,
                    (*outlet, keys.next()),
                    serde_json::to_string(&batch.tuples[at]),
                    batch.edge(at),
                );
            }
        }
        *moment = self.context.run.clock.read();
        self.inbox.finish(batch, moment.now);
        Resume::Soon
    }

    fn is_slow(&self) -> bool {
        false
    }
}

fn send(
    border: &Border,
    context: &Context,
    sender: TaskId,
    (outlet, key): (usize, Option<u64>),
    json: serde_json::Result<String>,
    edge: Edge,
) {
    match json {
        Ok(json) => {
            let task = context.task_id().index();
            let tuple = Emitted {
                outlet,
                json,
                key,
                task,
                anchors: Vec::new(),
                tree: None,
            };
            border.leave(
                tuple,
                edge,
                context.run.unit(sender),
                &context.generation.post,
            );
        }
        Err(error) => {
            context.fail_run(format_args!("its input cannot be written as JSON: {error}"))
        }
    }
}
