//! Identities, formats and settings.

use fleet_protocols::{Format, Protocol, Settings, SpeedUnit, decode, parse_time_zone};
use serde_json::json;

#[test]
fn an_identity_has_one_spelling() {
    for (protocol, written, identity) in [
        (Protocol::Teltonika, " 012345678901234 ", "012345678901234"),
        (Protocol::Jt808, "013912345678", "13912345678"),
        (Protocol::Jt808, "000000000000", "0"),
        (Protocol::Jt808, "0000ABCDEF01", "abcdef01"),
        // 49015420323751 as an integer.
        (
            Protocol::Jt808,
            &format!("{:X}", 49_015_420_323_751_u64),
            "490154203237518",
        ),
        (Protocol::Osmand, "007 Bus", "007 Bus"),
    ] {
        assert_eq!(protocol.identity(written).unwrap(), identity);
        assert_eq!(protocol.identity(identity).unwrap(), identity);
    }
    for protocol in [Protocol::Teltonika, Protocol::Jt808, Protocol::Osmand] {
        for written in ["", " ", "1\n2", &"1".repeat(129)] {
            assert!(
                protocol.identity(written).is_err(),
                "{protocol} {written:?}"
            );
        }
    }
    assert!(
        Protocol::Teltonika
            .identity("bus")
            .unwrap_err()
            .contains("IMEI")
    );
}

#[test]
fn formats_keep_their_numbers() {
    let numbers = (0..=255)
        .filter_map(Format::from_number)
        .map(|format| format as u8);
    assert_eq!(numbers.collect::<Vec<_>>(), [0, 1, 2, 3, 4]);
}

#[test]
fn settings_are_stored_as_text() {
    for zone in ["Asia/Tokyo", "UTC", "+05:30", "-03:00"] {
        let settings = Settings {
            time_zone: Some(parse_time_zone(zone).unwrap()),
            speed_unit: Some(SpeedUnit::Mps),
            ..Settings::default()
        };
        let stored =
            json!({"time_zone": zone, "speed_unit": "mps", "model": null, "wide_values": false});
        assert_eq!(serde_json::to_value(&settings).unwrap(), stored);
        assert_eq!(
            serde_json::from_value::<Settings>(stored).unwrap(),
            settings
        );
    }
    for stored in [json!({}), json!(Settings::default())] {
        assert_eq!(
            serde_json::from_value::<Settings>(stored).unwrap(),
            Settings::default()
        );
    }
}

#[test]
fn a_zone_that_could_mislead_is_refused() {
    for text in ["", "UTC+8", "Mars/Olympus", "+99:00", "8", "Etc/Unknown"] {
        assert!(
            parse_time_zone(text).unwrap_err().contains("Asia/Tokyo"),
            "{text}"
        );
    }
}

#[test]
fn a_time_that_comes_twice_goes_by_its_receipt() {
    let settings = Settings {
        time_zone: Some(parse_time_zone("Europe/Berlin").unwrap()),
        ..Settings::default()
    };
    let at = |clock: &str| {
        let time = format!("2024-10-27T{clock}Z").parse::<jiff::Timestamp>();
        time.unwrap().as_millisecond()
    };
    let query = b"id=a&timestamp=2024-10-27T02:30:00";
    for (received, expected) in [("00:31", "00:30"), ("01:31", "01:30"), ("09:00", "00:30")] {
        let mut fixes = Vec::new();
        decode(
            Format::OsmandQuery,
            query,
            &settings,
            at(received),
            &mut fixes,
        )
        .unwrap();
        assert_eq!(fixes[0].time, at(expected));
    }
}
