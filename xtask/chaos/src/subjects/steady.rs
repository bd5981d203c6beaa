//! The two topologies that run through the faults.

use rainband::{Bolt, Failure, PerKey, Replay, Task, Topology};
use rainband_chaos::{Event, Request, Row, Tally};

use super::{Arguments, TASKS};
use crate::ledger::Ledger;
use crate::queue::Queue;
use crate::sink::Rows;

/// A partition keeps its order while the tasks of `events` are a multiple of those of `forward`.
pub fn exactly_once(t: &Topology, arguments: &Arguments) {
    let edition = arguments.edition;
    let events = (arguments.events(t, false).none())
        .then("forward", Forward::new(arguments))
        .parallelism(TASKS);
    let counted = (events.fields(|event| &event.key))
        .stateful(
            "tally",
            move |event, tallies: &mut PerKey<u32, Tally>, out| {
                tallies.value().add(event);
                out.emit(Row::Counted(*event, tallies.value().clone(), edition));
                Ok(())
            },
        )
        .parallelism(TASKS);
    counted.sink("rows", Rows(arguments.ledger()));

    let taste = |event: &Event| match event.is_poison() {
        true => Err(Failure::reject("it is poison")),
        false => Ok(()),
    };
    events.for_each("taste", taste).parallelism(TASKS);

    let ledger = arguments.ledger();
    // No two topologies of a cluster can have a function of the same name.
    let name = arguments.ledger.file_stem().unwrap_or_default();
    t.function(&name.to_string_lossy())
        .try_flat_map("parse", move |text, out| {
            ledger.note(format!("called with {text}"))?;
            out.emit(text.parse::<u32>().map_err(Failure::reject)?);
            Ok(())
        })
        .query("look-up", &counted.queryable::<u32, Tally>(), |key| key)
        .map("project", |(_, tally)| {
            tally.as_ref().map_or(0, |tally| tally.count)
        })
        .reply();
}

pub fn at_least_once(t: &Topology, arguments: &Arguments) {
    let (socket, ledger, edition) = (
        arguments.ledger.clone(),
        arguments.ledger(),
        arguments.edition,
    );
    t.spout("events", move || {
        Replay::new(Queue::new(Ledger::at(&socket)))
    })
    .parallelism(TASKS)
    .shuffle()
    .then("forward", Forward::new(arguments))
    .parallelism(TASKS)
    .fields(|event| &event.key)
    .process::<()>("deliver", move |event, _| {
        ledger.ask(&Request::Deliver(*event, edition))
    })
    .parallelism(TASKS);
}

/// Passes events on, and tells the ledger when it closes.
struct Forward {
    ledger: Ledger,
    is_broken: bool,
}

impl Forward {
    fn new(arguments: &Arguments) -> Self {
        Self {
            ledger: arguments.ledger(),
            is_broken: arguments.broken,
        }
    }
}

impl Bolt for Forward {
    type In = Event;
    type Out = Event;
    type State = ();

    fn open(&self, _: &mut Task<Self>) -> Result<(), Failure> {
        match self.is_broken {
            true => Err(Failure::stop("this edition is broken")),
            false => Ok(()),
        }
    }

    fn execute(&self, event: &Event, task: &mut Task<Self>) -> Result<(), Failure> {
        task.emit(*event);
        Ok(())
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        self.ledger
            .note(format!("closed {}", task.task_id().index()))
    }
}
