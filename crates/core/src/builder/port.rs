//! What a task that runs apart needs of a tuple type, once that type is no longer known.

use std::any::Any;
use std::sync::Arc;

use super::wiring::{Streams, connect};
use crate::runtime::apart::{Border, Decode, TapWorker, decode};
use crate::runtime::exchange::Grouping;
use crate::runtime::{Context, Generation, Worker};
use crate::state::Shape;
use crate::tuple::Tuple;

/// Makes one component's workers.
pub(super) type Workers =
    Box<dyn Fn(&Arc<Generation>, usize, &mut Streams) -> Vec<Box<dyn Worker>> + Send>;

type Tap = fn(Option<&mut dyn Any>, &[Tapped], Arc<Border>) -> Workers;

/// One input of a reader, whose tuples are to leave the process.
pub(super) struct Tapped {
    pub input: usize,
    pub outlet: usize,
    /// Whether its grouping chooses the task here.
    pub is_direct: bool,
}

/// Each `dyn Any` is a bolt's `Vec` of groupings.
#[derive(Clone, Copy)]
pub(crate) struct Port {
    pub(super) shape: fn() -> Shape,
    pub(super) decode: Decode,
    /// Has all of a bolt's input go to one task.
    pub(super) pin: fn(&mut dyn Any, usize),
    /// Makes taps in the place of a bolt, or of none.
    pub(super) tap: Tap,
}

impl Port {
    pub(super) fn of<T: Tuple>() -> Self {
        Self {
            shape: Shape::of::<T>,
            decode: decode::<T>,
            pin: pin::<T>,
            tap: tap::<T>,
        }
    }
}

fn typed<T: Tuple>(groupings: &mut dyn Any) -> &mut Vec<Grouping<T>> {
    groupings
        .downcast_mut()
        .expect("the port is that of its input")
}

fn pin<T: Tuple>(groupings: &mut dyn Any, task: usize) {
    for grouping in typed::<T>(groupings) {
        *grouping = Grouping::Pinned(task, grouping.hash_keys());
    }
}

fn tap<T: Tuple>(own: Option<&mut dyn Any>, tapped: &[Tapped], border: Arc<Border>) -> Workers {
    let (mut own, mut groupings, mut outlets) = (own.map(typed::<T>), Vec::new(), Vec::new());
    for tapped in tapped {
        let grouping = match &mut own {
            Some(own) => std::mem::replace(&mut own[tapped.input], Grouping::Global),
            None => Grouping::Global,
        };
        outlets.push((tapped.outlet, grouping.hash_keys()));
        let keeps = tapped.is_direct || matches!(grouping, Grouping::Direct);
        groupings.push(if keeps { grouping } else { Grouping::Global });
    }
    Box::new(move |generation, component, streams| {
        let inboxes = connect(generation, component, &groupings, false, &[], streams);
        let mut workers = Vec::<Box<dyn Worker>>::new();
        for (task, inbox) in generation.run.graph.tasks_of(component).zip(inboxes) {
            let (outlets, border) = (outlets.clone(), border.clone());
            workers.push(Box::new(TapWorker {
                inbox,
                outlets,
                border,
                context: Context::new(generation, task),
            }));
        }
        workers
    })
}
