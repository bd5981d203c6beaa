use encoding_rs::{GBK, SHIFT_JIS};

use crate::csv::CLEAN;
use crate::{assert_refused, gpx, nmea, read, read_path};

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn samples() -> [String; 3] {
    [
        CLEAN.to_owned(),
        gpx::TRACK.to_owned(),
        nmea::log(&[nmea::GGA, nmea::RMC]),
    ]
}

#[test]
fn the_first_bytes_show_the_format_after_any_byte_order_mark() {
    for (name, text) in ["a.CSV", "a.gpx", "a.nmea"].into_iter().zip(samples()) {
        let clean = read(name, &text, &[]).unwrap().fixes;
        let marked = format!("\u{feff}{text}");
        assert_eq!(read("a.log", &marked, &[]).unwrap().fixes, clean);
        assert_eq!(read("a.log", utf16(&marked), &[]).unwrap().fixes, clean);
        assert_refused(read(name, utf16(&text), &[]), &["--encoding utf-16le"]);
    }
    assert_refused(read("a.gpx", CLEAN, &[]), &["not GPX"]);
    assert_eq!(
        read("a.gpx", CLEAN, &["--format", "csv"])
            .unwrap()
            .fixes
            .len(),
        2
    );
}

#[test]
fn other_encodings_need_the_option() {
    let clean = read("a.csv", CLEAN, &[]).unwrap().fixes;
    for encoding in [SHIFT_JIS, GBK] {
        let bytes = encoding.encode(CLEAN).0;
        assert_refused(read("a.csv", &bytes, &[]), &["line 2", "--encoding"]);
        assert_eq!(
            read("a.csv", &bytes, &["--encoding", encoding.name()])
                .unwrap()
                .fixes,
            clean
        );
    }
}

#[test]
fn what_is_no_track_is_refused() {
    assert_refused(read("a.csv", " \n", &[]), &["a.csv: the file is empty"]);
    assert_refused(read("a.kml", "<kml/>", &[]), &["not GPX, NMEA or CSV"]);
    assert_refused(read("a.xlsx", b"PK\x03\x04\0\0", &[]), &["not plain text"]);
    let directory = tempfile::tempdir().unwrap();
    assert_refused(read_path(directory.path(), &[]), &["not a file"]);
    assert_refused(read_path(&directory.path().join("gone"), &[]), &["gone: "]);
    let large = directory.path().join("large.csv");
    std::fs::File::create(&large)
        .unwrap()
        .set_len((2 << 30) + 1)
        .unwrap();
    assert_refused(read_path(&large, &[]), &["2 GiB"]);
}

#[test]
fn damage_at_any_byte_causes_no_panic() {
    for (name, text) in ["a.csv", "a.gpx", "a.nmea"].into_iter().zip(samples()) {
        for at in 0..text.len() {
            let (before, after) = text.as_bytes().split_at(at);
            let noise = ["é", "\"", ":", "-", "99999", "<", "$"][at % 7].as_bytes();
            for damaged in [before, &[before, noise, after].concat()] {
                let _ = read(name, damaged, &[]);
            }
        }
    }
}
