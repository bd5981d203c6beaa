//! The survey's shell bolt with no engine, as a ceiling.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use crate::bench::child::{Ended, execute};

/// The step of a topology file that runs the same process.
pub const ECHO: &str = "echo: {shell: {command: [python3, -B, bench/survey/echo.py], \
env: {PYTHONPATH: crates/cli/templates/python}, \
input: [key, note], fields: [key, note], stateless: true}}";

const PIPELINE: &str =
    "cat \"$0\" | PYTHONPATH=crates/cli/templates/python python3 -B bench/survey/echo.py | cat";

/// Feeds it the events of `input` from a pipe. Reports the running count of what it emits.
pub fn run_alone(shell: &Shell, directory: &Path, input: &Path) -> Result<(String, Ended)> {
    let (pids, messages) = (shell.create_temp_dir()?, directory.join("messages"));
    let mut file = BufWriter::new(File::create(&messages)?);
    let context = json!({"source->stream->fields": {"events": {"default": ["key", "note"]}}});
    let handshake = json!({"pidDir": pids.path(), "conf": {}, "context": context});
    writeln!(file, "{handshake}\nend")?;
    for path in shell.read_dir(input)? {
        for (id, line) in BufReader::new(File::open(path)?).lines().enumerate() {
            let event: Value = serde_json::from_str(&line?)?;
            let message = json!({
                "id": id.to_string(), "comp": "events", "stream": "default", "task": 1,
                "tuple": [event["key"], event["note"]],
            });
            writeln!(file, "{message}\nend")?;
        }
    }
    // Otherwise the write-back would run during the measurement.
    file.into_inner()?.sync_all()?;

    let ended = execute(directory, cmd!(shell, "sh -c {PIPELINE} {messages}"))?;
    let mut counts = HashMap::<String, u64>::new();
    for line in BufReader::new(File::open(&ended.stdout)?).lines() {
        let line = line?;
        if line != "end"
            && let Some(key) = serde_json::from_str::<Value>(&line)?["tuple"][0].as_str()
        {
            *counts.entry(key.to_owned()).or_default() += 1;
        }
    }
    let outputs: u64 = counts.values().sum();
    let checksum: u64 = counts.values().map(|count| count * (count + 1) / 2).sum();
    let report = json!({"outputs": outputs, "checksum": checksum});
    Ok((report.to_string(), ended))
}
