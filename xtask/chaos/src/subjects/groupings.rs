//! Every grouping, each into a bolt of its name, with a `Local` tuple and a shell component.

use rainband::multilang::Shell;
use rainband::{Local, Output, Record, Stream, StreamId, Topology};
use rainband_chaos::{Event, Row};

use super::{Arguments, Sent, TASKS, arrive, send, spot};
use crate::sink::Rows;

const DIRECT: StreamId<Sent> = StreamId::new("direct");

pub fn build(t: &Topology, arguments: &Arguments) {
    let events = *arguments.events(t, true);
    let sent = events
        .none()
        .flat_map("send", send_and_aim)
        .parallelism(TASKS);
    let pair = |(event, _): &Sent, tasks: usize, chosen: &mut Vec<usize>| {
        chosen.extend([event.partition % tasks, (event.partition + 1) % tasks]);
    };
    let spread = [
        sent.shuffle().flat_map("shuffle", arrive),
        sent.fields(|(event, _)| &event.key)
            .flat_map("fields", arrive),
        sent.partial_key(|(event, _)| &event.key)
            .flat_map("partial_key", arrive),
        sent.all().flat_map("all", arrive),
        sent.global().flat_map("global", arrive),
        sent.batch_global().flat_map("batch_global", arrive),
        sent.stream(DIRECT).direct().flat_map("direct", arrive),
        sent.custom(pair).flat_map("custom", arrive),
        through_local(events),
        through_shell(events),
    ];
    // These would stay in their worker if it had a reader.
    let single = [
        sent.none().flat_map("none", arrive),
        sent.local_or_shuffle().flat_map("local_or_shuffle", arrive),
    ];
    let streams = (spread.map(|stream| stream.parallelism(TASKS)).into_iter())
        .chain(single.map(|stream| stream.parallelism(1)));
    // One writer, so that the ledger gets each task's rows in order.
    streams.fold(t.sink("rows", Rows(arguments.ledger())), |sink, rows| {
        sink.input(rows.global())
    });
}

fn send_and_aim(event: &Event, out: &mut Output<Sent>) {
    send(event, out);
    let reader = out.tasks_of("direct")[event.offset as usize % TASKS];
    out.emit_to(DIRECT.direct(reader), (*event, spot(out)));
}

fn through_local(events: Stream<'_, Event>) -> Stream<'_, Row> {
    (events.flat_map("wrap", |event, out| out.emit(Local((*event, spot(out))))))
        .parallelism(TASKS)
        .shuffle()
        .flat_map("local", |sent, out| arrive(sent, out))
}

/// `price.py` is that of `rainband new --python`, and comes with the package.
fn through_shell(events: Stream<'_, Event>) -> Stream<'_, Row> {
    let orders = events.map("order", |event| {
        Record::from([
            ("product", (event.partition as u64).into()),
            ("quantity", 2_u64.into()),
            ("price", event.offset.into()),
        ])
    });
    let shell = Shell::new(["python3", "price.py"]).input_fields(["product", "quantity", "price"]);
    (shell.output(["product", "amount"]).stateless())
        .bolt(events.topology(), "price")
        .parallelism(TASKS)
        .input(orders.shuffle())
        .map("priced", |priced| Row::Text(priced.to_string()))
}
