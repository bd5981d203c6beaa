//! Reports as files, and lists from files.

mod imports;
mod reports;

use std::io::Cursor;

use calamine::{Data, Reader, Xlsx};

use crate::client::{Client, Reply};
use crate::rig::*;

/// The admin of `c`, whose clock is that of Tokyo.
fn start() -> (Rig, Server, Client) {
    let rig = Rig::new();
    rig.run("company set c --time-zone Asia/Tokyo --from always");
    let server = rig.serve_web("");
    let admin = rig.log_in(&server, "c", "admin");
    (rig, server, admin)
}

/// The rows of an XLSX file, each by its headings. A date or a duration is `{"days": …}`.
#[track_caller]
fn rows_of(reply: &Reply) -> Value {
    assert_eq!(reply.status, 200, "{}", reply.text());
    let mut book = Xlsx::new(Cursor::new(&reply.bytes)).unwrap();
    let range = book.worksheet_range_at(0).unwrap().unwrap();
    let value = |cell: &Data| match cell {
        Data::Empty => Value::Null,
        Data::Float(number) => json!(number),
        Data::String(text) => json!(text),
        Data::DateTime(time) => json!({"days": time.as_f64()}),
        other => panic!("{other:?}"),
    };
    let row = |row: &[Data]| {
        Value::from_iter(
            range[0]
                .iter()
                .map(Data::to_string)
                .zip(row.iter().map(value)),
        )
    };
    range.rows().skip(1).map(row).collect()
}
