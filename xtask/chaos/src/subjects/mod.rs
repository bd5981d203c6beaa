//! The topologies.

mod groupings;
mod steady;

use std::path::PathBuf;
use std::time::Duration;

use rainband::{Guarantee, Output, SpoutHandle, Topology, files};
use rainband_chaos::{Event, Passage, Row, Spot};

use crate::ledger::Ledger;
use crate::sink::Rows;
use crate::source::Events;

const TASKS: usize = 3;

/// Topologies that report to a ledger.
#[derive(clap::Args)]
pub struct Arguments {
    subject: Subject,
    /// The ledger's socket
    #[arg(long)]
    ledger: PathBuf,
    /// A number that the output carries, to tell one upgrade from the next
    #[arg(long, default_value_t = 0)]
    edition: u32,
    /// Have a bolt refuse to open
    #[arg(long)]
    broken: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    /// Counts each key's events
    ExactlyOnce,
    /// Delivers each event
    AtLeastOnce,
    /// Sends a finite input through every grouping
    Groupings,
    /// The same, in tuple trees
    GroupingsInTrees,
    /// Spends time on each event, by key
    Costly,
    /// Follows the file `lines.txt` that lies beside the ledger's socket
    File,
}

pub fn build(t: &Topology, arguments: &Arguments) {
    t.timeout(Duration::from_secs(10));
    match arguments.subject {
        Subject::ExactlyOnce => steady::exactly_once(t, arguments),
        Subject::AtLeastOnce => steady::at_least_once(t, arguments),
        Subject::Groupings => groupings::build(t, arguments),
        Subject::GroupingsInTrees => {
            groupings::build(t.guarantee(Guarantee::AtLeastOnce), arguments)
        }
        Subject::Costly => costly(t, arguments),
        Subject::File => file(t, arguments),
    }
}

impl Arguments {
    fn ledger(&self) -> Ledger {
        Ledger::at(&self.ledger)
    }

    fn events<'t>(&self, t: &'t Topology, is_finite: bool) -> SpoutHandle<'t, Event> {
        let ledger = self.ledger();
        t.source("events", Events { ledger, is_finite })
            .parallelism(TASKS)
    }
}

fn costly(t: &Topology, arguments: &Arguments) {
    let work = |sent: &Sent, out: &mut Output<Row>| {
        let began = std::time::Instant::now();
        while began.elapsed() < Duration::from_micros(500) {}
        arrive(sent, out);
    };
    (arguments.events(t, false).none())
        .flat_map("send", send)
        .parallelism(TASKS)
        .fields(|(event, _)| &event.key)
        .flat_map("work", work)
        .parallelism(TASKS)
        .sink("rows", Rows(arguments.ledger()));
}

fn file(t: &Topology, arguments: &Arguments) {
    t.source(
        "lines",
        files::follow([arguments.ledger.with_file_name("lines.txt")]),
    )
    .map("copy", |line| Row::Text(line.to_string()))
    .sink("rows", Rows(arguments.ledger()));
}

/// An event, and who has sent it.
type Sent = (Event, Spot);

fn send(event: &Event, out: &mut Output<Sent>) {
    out.emit((*event, spot(out)));
}

fn arrive(&(event, from): &Sent, out: &mut Output<Row>) {
    out.emit(Row::Passed(Passage {
        event,
        from,
        to: spot(out),
        component: out.name().into(),
    }));
}

fn spot(context: &rainband::Context) -> Spot {
    Spot {
        task: context.task_id().index(),
        process: std::process::id(),
    }
}
