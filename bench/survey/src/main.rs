//! Each kind of operator on Rainband, through its public API and with default settings.
//!
//! The cases share their functions, and so their types, which keeps this quick to compile.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use rainband::aggregate::{count, count_distinct, max};
use rainband::{
    Grouped, Output, PerKey, Period, Stream, StreamId, Text, Topology, Tuple, Windowed, Windows,
};
use rainband_queries::Bench;
use workloads::queries::Run;
use workloads::survey::{
    self, DISORDER_MS, Events, JOIN_WINDOW_MS, Operator, Options, SESSION_GAP_MS, SLIDE_MS, STAGES,
    TASKS, WINDOW_EVENTS, WINDOW_MS, WITHIN_MS,
};

type Event = survey::Event<Text>;

const ODD: StreamId<Event> = StreamId::new("odd");

#[derive(Parser)]
enum Arguments {
    /// Runs an operator exactly once over so many events, and prints a line of JSON
    Survey {
        #[command(flatten)]
        options: Options,
        /// An empty directory for the state
        #[arg(long)]
        state: PathBuf,
    },
}

fn main() -> Result<()> {
    let Arguments::Survey { options, state } = Arguments::parse();
    let (t, run) = (Topology::new(), Run::default());
    t.state(state);
    let bench = Bench {
        t: &t,
        run: &run,
        events: options.events,
    };
    let events = bench.source("events", move || {
        let events = Events::new(options.shape);
        move |number| events.event(number)
    });
    let events = *events.event_time(time, millis(DISORDER_MS));
    build(options.operator, events, bench);
    eprintln!("{}", t.run()?);
    println!("{}", run.report(options.events)?);
    Ok(())
}

fn build<'t>(operator: Operator, events: Stream<'t, Event>, bench: Bench<'t>) {
    use Operator::*;
    let keyed = || events.key_by(key);
    let stepped = |grouped: Grouped<'t, Event>| grouped.map("map", step).parallelism(TASKS);
    let greatest = |pairs: Stream<'t, (Text, u64)>| {
        let keys = pairs.key_by(|pair| &pair.0);
        keys.total_aggregate("total", max(|pair: &(Text, u64)| pair.1))
    };
    let windowed = |windows| *keyed().window(windows, time).aggregate("max", max(value));
    let sides = || {
        let evens = events.flat_map("sides", route);
        (evens, evens.stream(ODD))
    };
    let keyed_sides = || {
        let (evens, odds) = sides();
        (evens.key_by(key), odds.key_by(key))
    };
    let join = || {
        let (evens, odds) = keyed_sides();
        evens.join(odds)
    };
    let (window, near) = (millis(WINDOW_MS), millis(WITHIN_MS));
    match operator {
        Map => drain(bench, events.map("map", step)),
        Filter => drain(bench, events.filter("even", is_even)),
        Split => drain(bench, events.flat_map("words", split)),
        Route => {
            let (evens, odds) = sides();
            drain(bench, evens.merge("both", [odds]));
        }
        Chain => {
            let next = |last: Stream<'t, Event>, stage| last.map(&format!("map-{stage}"), step);
            drain(bench, (0..STAGES).fold(events, next));
        }
        Async => {
            let call = |event| async move { Ok(step(&event)) };
            drain(bench, events.map_async("call", call));
        }
        Shuffle => drain(bench, stepped(events.shuffle())),
        Fields => drain(bench, keyed().map("map", step).parallelism(TASKS)),
        PartialKey => drain(bench, stepped(events.partial_key(key))),
        All => drain(bench, stepped(events.all())),
        Global => drain(bench, stepped(events.global())),
        Custom => {
            let by_value = |event: &Event, tasks, chosen: &mut Vec<usize>| {
                chosen.push(event.value as usize % tasks);
            };
            drain(bench, stepped(events.custom(by_value)));
        }
        Count => drain(bench, keyed().count("count")),
        Total => drain(bench, keyed().total_aggregate("max", max(value))),
        Batch => drain(bench, greatest(keyed().aggregate("max", max(value)))),
        Changes => {
            let changes = keyed().persistent_aggregate("max", max(value));
            drain(bench, greatest(*changes));
        }
        Distinct => {
            let both = events.fields_with(|event| (event.key.clone(), event.value));
            drain(bench, both.distinct("distinct"));
        }
        Uniques => {
            let uniques = keyed().total_aggregate("uniques", count_distinct(value));
            drain(bench, uniques);
        }
        Tumbling => drain(bench, windowed(Windows::tumbling(window))),
        Sliding => drain(bench, windowed(Windows::sliding(window, millis(SLIDE_MS)))),
        Sessions => drain(bench, windowed(Windows::sessions(millis(SESSION_GAP_MS)))),
        Calendar => drain(bench, windowed(Windows::calendar(Period::Day, "UTC"))),
        Buffered => {
            let greatest = keyed().buffered_window("max", window, window, time, |view, out| {
                let values = view.tuples.iter().map(|(_, event)| event.value);
                values.max().into_iter().for_each(|best| out.emit(best));
            });
            drain(bench, *greatest);
        }
        Counted => {
            let windows = keyed().count_window(WINDOW_EVENTS, WINDOW_EVENTS);
            let full = windows.process("full", count(), |_, size, out| {
                if size == u64::from(WINDOW_EVENTS) {
                    out.emit(size);
                }
            });
            drain(bench, full);
        }
        Sort => {
            let sorted = events.over_all().in_time_order("sort", time).over_all();
            let mixed = sorted.stateful("mix", |event, last: &mut PerKey<(), u64>, out| {
                out.emit(event.value ^ std::mem::replace(last.value(), event.value));
                Ok(())
            });
            drain(bench, mixed);
        }
        Join => {
            let windows = Windows::tumbling(millis(JOIN_WINDOW_MS));
            drain(bench, *join().in_windows("pairs", windows, time, time));
        }
        Within => drain(bench, *join().within("pairs", near, near, time, time)),
        AsOf => drain(bench, *join().to_table("pairs", time, time, |_| false)),
        Latest => {
            let (evens, odds) = keyed_sides();
            drain(bench, evens.left_join(odds).to_latest("pairs", |_| false));
        }
    }
}

fn key(event: &Event) -> &Text {
    &event.key
}

fn value(event: &Event) -> u64 {
    event.value
}

fn time(event: &Event) -> i64 {
    event.time
}

fn is_even(event: &Event) -> bool {
    event.value.is_multiple_of(2)
}

fn step(event: &Event) -> Event {
    Event {
        value: survey::step(event.value),
        ..event.clone()
    }
}

fn split(event: &Event, out: &mut Output<Event>) {
    for word in event.note.split(' ') {
        out.emit(Event {
            key: event.key.clone(),
            note: word.into(),
            ..*event
        });
    }
}

fn route(event: &Event, out: &mut Output<Event>) {
    match is_even(event) {
        true => out.emit(event.clone()),
        false => out.emit_to(ODD, event.clone()),
    }
}

fn millis(span: i64) -> Duration {
    Duration::from_millis(span as u64)
}

fn drain<'t, T: Outcome>(bench: Bench<'t>, outputs: Stream<'t, T>) {
    bench.drain_with(outputs, |output, tally| tally.record(&output.value()));
}

/// What an output adds to the checksum.
trait Outcome: Tuple {
    fn value(&self) -> u64;
}

macro_rules! outcomes {
    ($($type:ty => |$output:ident| $value:expr;)*) => {$(
        impl Outcome for $type {
            fn value(&self) -> u64 {
                let $output = self;
                $value
            }
        }
    )*};
}

outcomes! {
    u64 => |number| *number;
    Event => |event| event.value;
    (Text, u64) => |pair| pair.1;
    (Event, Event) => |pair| pair.1.value;
    (Event, Option<Event>) => |pair| pair.0.value;
    Windowed<Text, u64> => |window| window.value;
    Windowed<Text, (Event, Event)> => |window| window.value.1.value;
}
