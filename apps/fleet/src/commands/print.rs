//! Answers, as JSON or as a table.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use tabwriter::TabWriter;

use crate::database::Object;

pub fn json(value: &impl Serialize) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// `columns` names those of the rows' fields that a table has room for.
pub fn table(rows: &[Object], columns: &str) -> Result<()> {
    let mut out = TabWriter::new(BufWriter::new(io::stdout().lock()));
    let columns = Vec::from_iter(columns.split_whitespace());
    writeln!(out, "{}", columns.join("\t"))?;
    for row in rows {
        let cells = columns
            .iter()
            .map(|&column| cell(row.get(column).unwrap_or(&Value::Null)));
        writeln!(out, "{}", Vec::from_iter(cells).join("\t"))?;
    }
    Ok(out.flush()?)
}

/// What a device has sent must not reach the terminal as control codes.
fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    text.replace(char::is_control, "\u{fffd}")
}
