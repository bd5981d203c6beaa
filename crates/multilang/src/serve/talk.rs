//! The talk with Storm, after the handshake.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use parking_lot::Mutex;
use rainband_core::Control;
use rainband_core::operate::{Departure, Emitted, Inlet};
use rainband_record::Datum;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::layout;
use super::place::Place;
use crate::wire::{END, Frames, LONGEST_MESSAGE};

/// Storm looks at its pending limit only between turns.
const MOST_IN_A_TURN: usize = 64;
/// Storm 2.8 reads a small number as an `Integer`, casts a direct emit's task to `Long`, and dies.
/// A larger one it reads as a `Long`, and then cuts down to the right `int`.
const BEYOND_INT: i64 = 1 << 32;
const SIGN_OF_LIFE: Duration = Duration::from_secs(1);

pub(super) struct Reader {
    input: BufReader<File>,
    frames: Frames,
}

impl Reader {
    pub(super) fn new(input: File) -> Self {
        Self {
            input: BufReader::new(input),
            frames: Frames::default(),
        }
    }

    /// `None` when Storm has gone.
    pub(super) fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, String> {
        loop {
            if let Some(frame) = self.frames.next() {
                return serde_json::from_slice(frame)
                    .map_err(|error| format!("Storm's message cannot be read: {error}"));
            } else if self.frames.rest().len() > LONGEST_MESSAGE {
                return Err(format!(
                    "Storm's message is over {} MiB long",
                    LONGEST_MESSAGE >> 20
                ));
            }
            let bytes = self.input.fill_buf().map_err(|error| error.to_string())?;
            self.frames.buffer().extend_from_slice(bytes);
            match bytes.len() {
                0 => return Ok(None),
                length => self.input.consume(length),
            }
        }
    }
}

/// It ignores errors, since the reader finds out when Storm has gone.
pub(super) struct Speaker(Mutex<BufWriter<File>>);

impl Speaker {
    pub(super) fn new(output: File) -> Self {
        Self(Mutex::new(BufWriter::new(output)))
    }

    pub(super) fn say(&self, message: &impl Serialize) {
        let mut output = self.0.lock();
        let _ = serde_json::to_writer(&mut *output, message);
        let _ = output.write_all(END);
    }

    pub(super) fn flush(&self) {
        let _ = self.0.lock().flush();
    }

    fn sync(&self) {
        self.say(&json!({ "command": "sync" }));
        self.flush();
    }

    fn emit(&self, place: &Place, tuple: &Emitted, id: Option<String>) -> Result<(), String> {
        #[derive(Serialize)]
        struct Emit<'a> {
            command: &'a str,
            stream: &'a str,
            tuple: Vec<Datum>,
            anchors: &'a [String],
            id: Option<String>,
            task: Option<i64>,
            need_task_ids: bool,
        }
        let outlet = &place.outlets[tuple.outlet];
        self.say(&Emit {
            command: "emit",
            stream: &outlet.stream,
            tuple: layout::to_values(&tuple.json, tuple.key, &outlet.fields, outlet.form)?,
            anchors: &tuple.anchors,
            id,
            task: outlet.tasks.get(tuple.task).map(|task| task + BEYOND_INT),
            need_task_ids: false,
        });
        Ok(())
    }
}

pub(super) fn as_spout(
    mut reader: Reader,
    speaker: &Speaker,
    place: &Place,
    control: &Control,
    departed: &Receiver<Departure>,
) -> Result<(), String> {
    #[derive(Deserialize)]
    struct Command {
        command: String,
        #[serde(default)]
        id: Datum,
    }
    control.deactivate();
    let (mut trees, mut last_id) = (HashMap::new(), 0u64);
    while let Some(Command { command, id }) = reader.next()? {
        match command.as_str() {
            "next" => {
                for departure in departed.try_iter().take(MOST_IN_A_TURN) {
                    let Departure::Emit(mut tuple) = departure else {
                        continue;
                    };
                    let id = tuple.tree.take().map(|tree| {
                        last_id += 1;
                        trees.insert(last_id.to_string(), tree);
                        last_id.to_string()
                    });
                    speaker.emit(place, &tuple, id)?;
                }
            }
            "ack" | "fail" => {
                let tree = id.as_str().and_then(|id| trees.remove(id));
                tree.into_iter()
                    .for_each(|tree| tree.settle(command == "ack"));
            }
            "activate" => control.activate(),
            "deactivate" => control.deactivate(),
            _ => {}
        }
        speaker.sync();
    }
    Ok(())
}

/// Hands a bolt its input.
pub(super) fn as_bolt(
    mut reader: Reader,
    speaker: &Speaker,
    place: &Place,
    inlet: &Inlet,
) -> Result<(), String> {
    #[derive(Deserialize)]
    struct Tuple {
        id: String,
        comp: Option<String>,
        stream: String,
        tuple: Vec<Datum>,
    }
    while let Some(Tuple {
        id,
        comp,
        stream,
        tuple,
    }) = reader.next()?
    {
        match comp.and_then(|sender| place.inputs.get(&sender)?.get(&stream)) {
            Some(input) => inlet.send(
                input.input,
                id,
                layout::to_json(tuple, &input.fields, input.form),
            ),
            None if stream == "__heartbeat" => speaker.sync(),
            // A tick of Storm's. The bolt has its own.
            None => speaker.say(&json!({ "command": "ack", "id": id })),
        }
    }
    Ok(())
}

/// Passes on what a bolt has to say, until its run has ended.
pub(super) fn speak_for_bolt(
    speaker: &Speaker,
    place: &Place,
    departed: &Receiver<Departure>,
) -> Result<(), String> {
    loop {
        let departure = departed.try_recv().or_else(|_| {
            speaker.flush();
            departed.recv_timeout(SIGN_OF_LIFE)
        });
        match departure {
            Ok(Departure::Emit(tuple)) => speaker.emit(place, &tuple, None)?,
            Ok(Departure::Settled(id, is_acked)) => {
                speaker.say(&json!({ "command": if is_acked { "ack" } else { "fail" }, "id": id }));
            }
            // Heartbeats wait behind input, and a bolt that is only slow must not cost its worker.
            Err(RecvTimeoutError::Timeout) => {
                speaker.say(&json!({ "command": "log", "level": 0, "msg": "alive" }))
            }
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}
