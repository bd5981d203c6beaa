//! The first message that a child gets: its configuration, and its place in the topology.

use std::path::Path;

use rainband_core::Context;
use serde_json::{Value, json};

use crate::Shell;
use crate::outputs::Numbers;

pub(crate) fn handshake(shell: &Shell, context: &Context, pids: &Path) -> Value {
    let mut conf = json!({
        "topology.name": "rainband",
        "topology.debug": false,
        "topology.message.timeout.secs": context.timeout().as_secs(),
        "topology.subprocess.timeout.secs": shell.timeout.as_secs(),
        "topology.tick.tuple.freq.secs": shell.tick.map(|period| period.as_secs()),
    });
    for (key, value) in &shell.config {
        conf[key] = json!(value);
    }
    json!({"conf": conf, "pidDir": pids.to_string_lossy(), "context": place(shell, context)})
}

fn place(shell: &Shell, context: &Context) -> Value {
    let (name, numbers) = (context.name(), Numbers::new(context));
    let mut place = json!({
        "taskid": numbers.of(context.task_id()),
        "componentid": name,
        "streams": Vec::from_iter(shell.outputs.keys()),
        "stream->outputfields": shell.outputs,
        "stream->target->grouping": {},
        "source->stream->grouping": {},
        "source->stream->fields": {},
    });
    for component in context.components() {
        for task in context.tasks_of(component) {
            place["task->component"][numbers.of(task).to_string()] = component.into();
        }
    }
    for [from, stream, to, grouping] in context.subscriptions() {
        let key = shell.keys.get(&[from, stream, to].map(String::from));
        let grouping = match grouping {
            "fields" => json!({"type": "FIELDS", "fields": key.map_or(&[][..], Vec::as_slice)}),
            "global" => json!({"type": "FIELDS", "fields": []}),
            "shuffle" | "all" | "none" | "direct" => json!({"type": grouping.to_uppercase()}),
            _ => json!({"type": "CUSTOM_SERIALIZED"}),
        };
        if from == name {
            place["stream->target->grouping"][stream][to] = grouping;
        } else if to == name {
            place["source->stream->grouping"][from][stream] = grouping;
            let named = shell
                .inputs
                .get(from)
                .into_iter()
                .flat_map(|streams| streams.keys());
            for stream in named.map(String::as_str).chain([stream]) {
                if let Some(fields) = shell.fields_of_input(from, stream) {
                    place["source->stream->fields"][from][stream] = json!(fields);
                }
            }
        }
    }
    place
}
