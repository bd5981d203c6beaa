mod csv;
mod dates;
mod files;
mod workbooks;
mod writing;

use fleet_sheets::{Error, Field, Sheet};

const FIELDS: [Field; 2] = [
    Field {
        names: &["Vehicle", "車両", "车辆", "Name"],
        is_required: true,
    },
    Field {
        names: &["Device ID", "IMEI"],
        is_required: false,
    },
];

fn read(bytes: impl AsRef<[u8]>) -> Result<Sheet, Error> {
    fleet_sheets::read(bytes.as_ref(), &FIELDS, encoding_rs::UTF_8)
}

/// Each row as `number: name|device`.
fn rows(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let show = |row: &fleet_sheets::Row| {
        let texts = row.values.iter().map(|value| match value.text() {
            Ok(text) => text.unwrap_or_default(),
            Err(fault) => format!("{fault:?}"),
        });
        format!("{}: {}", row.number, Vec::from_iter(texts).join("|"))
    };
    read(bytes).unwrap().rows.iter().map(show).collect()
}
