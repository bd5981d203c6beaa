//! What is read from JT/T 808's bodies.

use fleet_protocols::jt808::Session;
use fleet_protocols::{
    Alarm, Badge, Fix, Position, Protocol, Settings, Speed, describe, parse_time_zone,
};
use serde_json::json;

use crate::gateway::{Connection, Log, RECEIVED, millis};
use crate::wire::bytes;
use crate::wire::jt808::{OF_2013, batch, card_in, message, position};

const TIME: &str = "240301080000";

fn log_of(id: u16, body: &[u8]) -> Log {
    Connection::<Session>::after(&message(id, OF_2013, 1, body)).log
}

fn fix_of(body: &[u8]) -> Fix {
    log_of(0x0200, body).fixes(&Settings::default())[0]
}

#[test]
fn a_position_is_read_with_its_extras() {
    let expected = Fix {
        time: millis("2024-03-01T00:00:00Z"),
        position: Position::from_degrees(-30.0, -120.0),
        speed: Some(Speed(6050)),
        heading: Some(126),
        altitude_m: Some(40),
        ignition: Some(true),
        odometer_m: Some(10_000),
        fuel_dl: Some(55),
        ..Fix::default()
    };
    let extras = "e1027d7e 010400000064 02020037 03020064";
    // An odometer of the wrong length, and a tail that is no extra.
    for tail in ["", "01020001", "01", "02ff00"] {
        assert_eq!(
            fix_of(&position(0, 0b1111, TIME, &format!("{extras}{tail}"))),
            expected
        );
    }
}

#[test]
fn without_a_fix_or_off_the_globe_there_is_no_position() {
    let blind = fix_of(&position(0, 0, TIME, "03020000"));
    assert_eq!(
        (blind.position, blind.speed, blind.ignition),
        (None, None, Some(false))
    );
    assert_eq!(
        fix_of(&position(0, 0, TIME, "03020064")).speed,
        Some(Speed(1000))
    );

    let mut body = position(0, 3, TIME, "");
    body[8..12].copy_from_slice(&90_000_001_u32.to_be_bytes());
    assert_eq!((fix_of(&body).position, fix_of(&body).speed), (None, None));
}

#[test]
fn vendors_nest_the_engine_speed() {
    let rpm = |tail: &str| fix_of(&position(0, 3, TIME, tail)).rpm;
    assert_eq!(rpm("800134 810205dc"), Some(1500));
    assert_eq!(rpm("8005 34 810205dc"), Some(1500));
    assert_eq!(
        rpm(&format!("9116 0078 05dc {}", "00".repeat(18))),
        Some(1500)
    );
    for other in ["810205dc", "8000", "800134 810105", "9104 007805dc"] {
        assert_eq!(rpm(other), None);
    }
}

#[test]
fn bits_and_regional_extras_become_alarms() {
    let alarms = |bits, tail: &str| {
        fix_of(&position(bits, 3, TIME, tail))
            .alarms
            .iter()
            .collect::<Vec<_>>()
    };
    assert_eq!(
        alarms(1 | 1 << 8 | 1 << 30, ""),
        [Alarm::Sos, Alarm::Rollover, Alarm::PowerCut]
    );
    assert_eq!(alarms(1 << 13 | 1 << 17, ""), []);
    let regional = |id: &str, state_and_kind: &str| {
        format!("{id} 2f 00000001 {state_and_kind} {}", "00".repeat(41))
    };
    assert_eq!(alarms(0, &regional("65", "0101")), [Alarm::Fatigue]);
    assert_eq!(alarms(0, &regional("65", "0201")), []);
    assert_eq!(alarms(0, &regional("70", "0002")), [Alarm::HarshBraking]);
}

#[test]
fn times_are_in_the_zone_of_the_device() {
    for (zone, time) in [
        ("+05:30", "240301020000"),
        ("UTC", "240229203000"),
        ("America/New_York", "240229153000"),
    ] {
        let settings = Settings {
            time_zone: parse_time_zone(zone).ok(),
            ..Settings::default()
        };
        let fixes = log_of(0x0200, &position(0, 3, time, "")).fixes(&settings);
        assert_eq!(fixes[0].time, millis("2024-02-29T20:30:00Z"));
    }
    assert_eq!(fix_of(&position(1, 0, "000000000000", "")).time, RECEIVED);
}

#[test]
fn a_bad_item_of_a_batch_spares_the_others() {
    let times = [
        TIME,
        "240230080000",
        "24030108000a",
        "000000000000",
        "2403",
        "240301080001",
    ];
    let body = batch(&times.map(|time| position(0, 3, time, "")));
    let (fixes, errors) = log_of(0x0704, &body).decode(&Settings::default());
    let times: Vec<_> = fixes
        .iter()
        .map(|fix| fix.time - millis("2024-03-01T00:00:00Z"))
        .collect();
    assert_eq!(times, [0, 1000]);
    assert_eq!(errors, ["240230080000 is no time as YYMMDDhhmmss"]);
}

#[test]
fn a_card_signs_its_driver_in_and_out() {
    let fixes = |body: &[u8]| log_of(0x0702, body).fixes(&Settings::default());
    let time = millis("2024-03-01T00:00:00Z");
    let with = |badge| {
        [Fix {
            time,
            badge: Some(badge),
            ..Fix::default()
        }]
    };
    assert_eq!(fixes(&card_in()), with(Badge::of("AB123")));
    assert_eq!(fixes(&bytes("02 240301080000")), with(Badge::SIGNED_OUT));
    assert_eq!(fixes(&bytes("01 240301080000 02")), []);

    let frame = message(0x0702, OF_2013, 1, &card_in());
    let record = &describe(Protocol::Jt808, &frame, &Settings::default()).unwrap()["records"][0];
    assert_eq!([&record["driver"], &record["badge"]], ["张三", "Ab123"]);
}

#[test]
fn a_description_has_what_was_sent() {
    let describe = |frames: &[u8]| describe(Protocol::Jt808, frames, &Settings::default());
    let frame = message(
        0x0200,
        OF_2013,
        5,
        &position(1, 0b100, TIME, "010400000064 ff"),
    );
    assert_eq!(
        describe(&frame).unwrap(),
        json!({
            "frames": [{
                "kind": "position", "type": "0x0200", "header": "2013", "phone": "013912345678",
                "identity": "13912345678", "serial": 5,
            }],
            "records": [{
                "time": "2024-03-01T00:00:00Z", "valid": false, "lat": -30.0, "lon": 120.0,
                "speed_kmh": 60.5, "heading": 126.0, "altitude_m": 40.0, "ignition": false,
                "odometer_m": 10_000, "alarms": ["sos"], "alarm_bits": 1, "status_bits": 4,
                "extras": [["0x01", "00000064"]], "unparsed_hex": "ff",
            }],
        })
    );
    assert_eq!(
        describe(&bytes("7e 0002 0000 000000000001 0000 ff 7e"))
            .unwrap_err()
            .to_string(),
        "wrong checksum: the frame has FF, but its bytes give 03"
    );
    assert!(
        describe(&frame[1..])
            .unwrap_err()
            .to_string()
            .contains("7E")
    );
}
