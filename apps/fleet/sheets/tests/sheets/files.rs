//! The smallest ODS and XLS files, as no library here writes them.

use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Each row is how often it is repeated, and its cells' attributes.
pub fn ods(rows: &[(u32, &[&str])]) -> Vec<u8> {
    let mut content = String::from(r#"<table:table table:name="a">"#);
    for (repeats, cells) in rows {
        content += &format!(r#"<table:table-row table:number-rows-repeated="{repeats}">"#);
        content.extend(
            cells
                .iter()
                .map(|cell| format!("<table:table-cell {cell}/>")),
        );
        content += "</table:table-row>";
    }
    zip(&[
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        ("content.xml", &(content + "</table:table>")),
    ])
}

pub enum XlsCell {
    /// Its place among the texts.
    Text(u32),
    Number(f64),
}

pub fn xls(texts: &[&str], cells: impl IntoIterator<Item = (u16, u16, XlsCell)>) -> Vec<u8> {
    let record = |kind: u16, parts: &[&[u8]]| {
        let data = parts.concat();
        [
            &kind.to_le_bytes(),
            &(data.len() as u16).to_le_bytes(),
            &data[..],
        ]
        .concat()
    };
    let start = |kind| record(0x0809, &[&[0, 6, kind, 0], &[0; 12]]);
    let (count, end) = ((texts.len() as u32).to_le_bytes(), record(0x000A, &[]));
    let mut table = record(0x00FC, &[&count, &count]);
    for text in texts {
        // Each is cut after its first character, as a long table's are where a record ends.
        let units = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        let length = (units.len() as u16 / 2).to_le_bytes();
        table.extend(record(0x003C, &[&length, &[1], &units[..2]]));
        table.extend(record(0x003C, &[&[1], &units[2..]]));
    }
    let globals = |sheet: usize| {
        let tab = record(
            0x0085,
            &[&(sheet as u32).to_le_bytes(), &[0, 0, 1, 0, b'a']],
        );
        [start(5), tab, table.clone(), end.clone()].concat()
    };
    let mut stream = [globals(globals(0).len()), start(16)].concat();
    for (row, column, cell) in cells {
        let place = [row.to_le_bytes(), column.to_le_bytes(), [0, 0]].concat();
        stream.extend(match cell {
            XlsCell::Text(index) => record(0x00FD, &[&place, &index.to_le_bytes()]),
            XlsCell::Number(number) => record(0x0203, &[&place, &number.to_le_bytes()]),
        });
    }
    compound("Workbook", &[stream, end].concat())
}

pub fn compound(name: &str, stream: &[u8]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    file.create_stream(name).unwrap().write_all(stream).unwrap();
    file.flush().unwrap();
    file.into_inner().into_inner()
}
