use fleet_protocols::{Fix, Speed};

use crate::{assert_refused, at, place, read};

pub const RMC: &str = "GNRMC,100000.50,A,4830.000,S,01115.000,W,10.0,84.4,250324,,,A";
pub const GGA: &str = "GPGGA,100000.5,4830.000,S,01115.000,W,1,08,0.9,545.4,M,46.9,M,,";

pub fn log(sentences: &[impl AsRef<str>]) -> String {
    let lines = sentences.iter().map(AsRef::as_ref).map(|body| {
        format!(
            "${body}*{:02X}\r\n",
            body.bytes().fold(0, |sum, byte| sum ^ byte)
        )
    });
    lines.collect()
}

fn gga_at(time: &str) -> String {
    GGA.replace("100000.5", time)
}

#[test]
fn sentences_of_one_time_are_one_fix() {
    let fix = Fix {
        time: at("2024-03-25T10:00:00.5Z"),
        position: place(-48.5, -11.25),
        speed: Some(Speed(1852)),
        heading: Some(84),
        altitude_m: Some(545),
        ..Fix::default()
    };
    let forms = [
        log(&[GGA, "GPGSA,A,3", "PGRMC,A,218.8", RMC]),
        log(&[RMC, &RMC.replace("GN", "BD"), GGA]),
        log(&[RMC, GGA])
            .replace('$', "[10:00:00] NMEA,$")
            .replace('\r', ",1711360800"),
        format!("${RMC}\n${GGA}\n"),
    ];
    for form in forms {
        let track = read("a.nmea", &form, &[]).unwrap();
        assert_eq!((track.fixes, track.notes.len()), (vec![fix], 0), "{form}");
    }
}

#[test]
fn dates_carry_across_midnight_both_ways() {
    let (before, after) = (gga_at("235959"), gga_at("000001"));
    let times = ["2023-12-31T23:59:59Z", "2024-01-01T00:00:01Z"].map(at);
    let forwards = log(&["GPZDA,235959,31,12,2023,00,00", &before, &after]);
    assert_eq!(read("a.nmea", forwards, &[]).unwrap().times(), times);
    let backwards = log(&[&before, &after, "GPZDA,000002,01,01,2024,00,00"]);
    assert_eq!(read("a.nmea", backwards, &[]).unwrap().times(), times);
    let undated = log(&[before, after]);
    assert_refused(read("a.nmea", &undated, &[]), &["--start-date"]);
    assert_eq!(
        read("a.nmea", &undated, &["--start-date", "2023-12-31"])
            .unwrap()
            .times(),
        times
    );
}

#[test]
fn a_void_fix_has_only_its_time() {
    let void = Fix {
        time: at("2024-03-25T10:00:00.5Z"),
        ..Fix::default()
    };
    for rmc in [RMC.replacen(",A,", ",V,", 1), RMC.replace(",,,A", ",,,N")] {
        let cold = "GPRMC,000012,V,,,,,,,060180,,,N";
        let track = read(
            "a.nmea",
            log(&[cold, "GPGGA,000012,,,,,0,00,,,M,,M,,", &rmc, GGA]),
            &[],
        )
        .unwrap();
        assert_eq!(track.fixes, [void]);
        assert!(track.notes[0].contains("before the receiver knew the time"));
    }
}

#[test]
fn bad_sentences_are_skipped_and_counted() {
    let wrong = log(&[gga_at("100001")]).replace("545", "546");
    let text = [
        &log(&[RMC]),
        &*wrong,
        &wrong,
        &log(&[gga_at("250000")]),
        "$",
        &RMC[..55],
    ]
    .concat();
    let track = read("a.nmea", text, &[]).unwrap();
    assert_eq!(track.fixes.len(), 1);
    let notes = [
        "skipped 2 sentences with a wrong checksum, the first on line 2",
        "skipped 1 sentence with the end missing, on line 5",
        "skipped 1 sentence with a bad field, on line 4",
    ];
    assert_eq!(track.notes, notes);
    assert_refused(
        read("a.nmea", wrong, &[]),
        &["no sentence gives a fix", "checksum"],
    );
    assert_refused(read("a.nmea", "hello", &[]), &["no RMC or GGA"]);
}
