//! Rows in the binary format of `COPY`, which spares both ends turning numbers into text. It suits
//! only cells that already have their column's type.

use tokio_postgres::types::Type;

use crate::row::Cell;

/// The signature, no flags, and no extension.
pub(super) const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub(super) const TRAILER: &[u8] = &(-1_i16).to_be_bytes();
/// PostgreSQL counts microseconds from 2000.
const EPOCH_MILLIS: i64 = 946_684_800_000;

pub(super) fn can_take(of: &Type) -> bool {
    let numbers = [Type::BOOL, Type::INT2, Type::INT4, Type::INT8, Type::FLOAT8];
    let others = [
        Type::TIMESTAMP,
        Type::TIMESTAMPTZ,
        Type::TEXT,
        Type::VARCHAR,
        Type::JSON,
        Type::BYTEA,
    ];
    numbers.contains(of) || others.contains(of)
}

/// Adds a row, or returns false and adds nothing.
#[inline]
pub(super) fn write_row(cells: &[Cell<'_>], types: &[Type], out: &mut Vec<u8>) -> bool {
    let start = out.len();
    out.extend_from_slice(&(cells.len() as u16).to_be_bytes());
    let is_written = (cells.iter().zip(types)).all(|(&cell, of)| write(cell, of, out).is_some());
    if !is_written {
        out.truncate(start);
    }
    is_written
}

#[inline(always)]
fn write(cell: Cell<'_>, of: &Type, out: &mut Vec<u8>) -> Option<()> {
    match (cell, of) {
        (Cell::Null, _) => out.extend_from_slice(&(-1_i32).to_be_bytes()),
        (Cell::Bool(value), &Type::BOOL) => put(&[value.into()], out),
        (Cell::Integer(value), &Type::INT2) => put(&i16::try_from(value).ok()?.to_be_bytes(), out),
        (Cell::Integer(value), &Type::INT4) => put(&i32::try_from(value).ok()?.to_be_bytes(), out),
        (Cell::Integer(value) | Cell::Time(value), &Type::INT8) => put(&value.to_be_bytes(), out),
        (Cell::Float(value), &Type::FLOAT8) => put(&value.to_be_bytes(), out),
        (Cell::Time(millis), &Type::TIMESTAMP | &Type::TIMESTAMPTZ) => {
            let micros = millis.checked_sub(EPOCH_MILLIS)?.checked_mul(1000)?;
            put(&micros.to_be_bytes(), out);
        }
        (Cell::Text(bytes) | Cell::Json(bytes), &Type::TEXT | &Type::VARCHAR | &Type::JSON)
        | (Cell::Bytes(bytes), &Type::BYTEA) => put(bytes, out),
        _ => return None,
    }
    Some(())
}

#[inline(always)]
fn put(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}
