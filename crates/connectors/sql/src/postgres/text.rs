//! Cells in the text that PostgreSQL's types read, for `COPY` or as arrays of parameters.

use std::error::Error;
use std::io::Write;

use bytes::BytesMut;
use rainband_core::Failure;
use serde_json::Value;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use crate::row::{Cell, Kind, time_text};

/// For a cell that is not null.
#[inline(always)]
fn write(cell: Cell<'_>, kind: Kind, out: &mut Vec<u8>) -> Result<(), Failure> {
    match cell {
        Cell::Null => {}
        Cell::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
        Cell::Time(millis) if kind != Kind::Integer => {
            out.extend_from_slice(time_text(millis)?.as_bytes())
        }
        Cell::Integer(value) | Cell::Time(value) => {
            out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes())
        }
        Cell::Float(value) => {
            // A whole number suits an integer column too.
            let mut buffer = zmij::Buffer::new();
            let digits = buffer.format(value);
            out.extend_from_slice(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
        }
        _ if kind == Kind::Bytes
            && let Some(bytes) = cell.as_bytes() =>
        {
            write_hex(&bytes, out)
        }
        Cell::Json(json) if kind == Kind::Array => {
            write_array(&serde_json::from_slice(json).map_err(Failure::reject)?, out)
        }
        Cell::Text(text) | Cell::Bytes(text) | Cell::Json(text) | Cell::Large(text) => {
            out.extend_from_slice(text)
        }
    }
    Ok(())
}

fn write_hex(bytes: &[u8], out: &mut Vec<u8>) {
    let digit = |half: u8| b"0123456789abcdef"[usize::from(half)];
    out.extend_from_slice(br"\x");
    out.extend(
        bytes
            .iter()
            .flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]),
    );
}

fn write_array(value: &Value, out: &mut Vec<u8>) {
    let text = match value {
        Value::Null => return out.extend_from_slice(b"NULL"),
        Value::Array(items) => {
            out.push(b'{');
            for (at, item) in items.iter().enumerate() {
                out.extend((at > 0).then_some(b','));
                write_array(item, out);
            }
            return out.push(b'}');
        }
        Value::String(text) => text,
        other => &other.to_string(),
    };
    let _ = write!(
        out,
        "\"{}\"",
        text.replace('\\', r"\\").replace('"', "\\\"")
    );
}

/// Adds a line in the text format of `COPY`.
#[inline]
pub(super) fn write_line(
    cells: &[Cell<'_>],
    kinds: &[Kind],
    out: &mut Vec<u8>,
) -> Result<(), Failure> {
    for (&cell, &kind) in cells.iter().zip(kinds) {
        let start = out.len();
        write(cell, kind, out)?;
        let is_special = |byte: &u8| matches!(byte, b'\\' | b'\t' | b'\n' | b'\r');
        match cell {
            Cell::Null => out.extend_from_slice(br"\N"),
            // Without an early exit, the compiler can test many bytes at a time.
            Cell::Text(_) | Cell::Bytes(_) | Cell::Json(_)
                if out[start..]
                    .iter()
                    .fold(false, |any, byte| any | is_special(byte)) =>
            {
                escape(start, out)
            }
            _ => {}
        }
        out.push(b'\t');
    }
    *out.last_mut().expect("there is a column") = b'\n';
    Ok(())
}

#[cold]
fn escape(start: usize, out: &mut Vec<u8>) {
    for byte in out.split_off(start) {
        match byte {
            b'\\' => out.extend_from_slice(br"\\"),
            b'\t' => out.extend_from_slice(br"\t"),
            b'\n' => out.extend_from_slice(br"\n"),
            b'\r' => out.extend_from_slice(br"\r"),
            other => out.push(other),
        }
    }
}

/// One column of many rows, as an array in the protocol's binary form. Numbers that suit their
/// column stay numbers, which saves the server reading them.
#[derive(Debug)]
pub(super) struct Column {
    item: Type,
    pub array: Type,
    len: u32,
    /// Each after its length, which is -1 for a null.
    items: Vec<u8>,
}

impl Column {
    pub(super) fn new<'a>(
        cells: impl Iterator<Item = Cell<'a>> + Clone,
        kind: Kind,
    ) -> Result<Self, Failure> {
        let number = |cell| match (kind, cell) {
            (Kind::Integer, Cell::Integer(value) | Cell::Time(value)) => Some(value.to_be_bytes()),
            (Kind::Double, Cell::Float(value)) => Some(value.to_be_bytes()),
            _ => None,
        };
        let has_numbers = cells
            .clone()
            .all(|cell| cell == Cell::Null || number(cell).is_some());
        let (item, array) = match kind {
            Kind::Integer if has_numbers => (Type::INT8, Type::INT8_ARRAY),
            Kind::Double if has_numbers => (Type::FLOAT8, Type::FLOAT8_ARRAY),
            _ => (Type::TEXT, Type::TEXT_ARRAY),
        };
        let (mut len, mut items) = (0, Vec::new());
        for cell in cells.inspect(|_| len += 1) {
            let start = items.len();
            items.extend_from_slice(&(-1_i32).to_be_bytes());
            match number(cell).filter(|_| has_numbers) {
                Some(bytes) => items.extend_from_slice(&bytes),
                None if cell == Cell::Null => continue,
                None => write(cell, kind, &mut items)?,
            }
            let size = (items.len() - start - 4) as u32;
            items[start..][..4].copy_from_slice(&size.to_be_bytes());
        }
        Ok(Self {
            item,
            array,
            len,
            items,
        })
    }
}

impl ToSql for Column {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        let (dimensions, may_have_nulls, first_index) = (1, 1, 1);
        for word in [
            dimensions,
            may_have_nulls,
            self.item.oid(),
            self.len,
            first_index,
        ] {
            out.extend_from_slice(&word.to_be_bytes());
        }
        out.extend_from_slice(&self.items);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
