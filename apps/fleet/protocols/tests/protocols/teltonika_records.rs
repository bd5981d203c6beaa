//! What is read from Teltonika's records.

use fleet_protocols::{
    Alarm, Badge, Fix, Format, Position, Protocol, Settings, Speed, decode, describe,
};
use serde_json::json;

use crate::wire::teltonika::{Record, TIME, data, packet, record};

fn read(data: &[u8], settings: &Settings) -> (Vec<Fix>, Option<String>) {
    let mut fixes = Vec::new();
    let error = decode(Format::Teltonika, data, settings, 0, &mut fixes).err();
    (fixes, error.map(|error| error.to_string()))
}

fn fix_of(record: Record, model: Option<&str>) -> Fix {
    let settings = Settings {
        model: model.map(str::to_owned),
        ..Settings::default()
    };
    let (fixes, error) = read(&data(0x8E, &[record]), &settings);
    assert_eq!(error, None);
    fixes[0]
}

#[test]
fn each_codec_gives_the_same_fix() {
    let io = [
        (239, "01"),
        (89, "4b"),
        (85, "05dc"),
        (84, "0258"),
        (66, "3039"),
        (16, "000186a0"),
        (12, "00001388"),
        (78, "01a2b3c4d5e6f708"),
    ];
    let expected = Fix {
        time: TIME,
        position: Position::from_degrees(-33.5, -70.25),
        speed: Some(Speed(8800)),
        heading: Some(270),
        altitude_m: Some(-12),
        ignition: Some(true),
        rpm: Some(1500),
        odometer_m: Some(100_000),
        fuel_used_ml: Some(5000),
        fuel_percent: Some(75),
        fuel_dl: Some(600),
        badge: Some(Badge::of("01A2B3C4D5E6F708")),
        ..Fix::default()
    };
    for codec in [0x08, 0x8E, 0x10] {
        let data = data(codec, &[record(&io), record(&io)]);
        assert_eq!(read(&data, &Settings::default()), (vec![expected; 2], None));
    }
}

#[test]
fn ids_depend_on_the_model() {
    let io = record(&[(85, "38"), (87, "00000060"), (88, "00000420"), (251, "01")]);
    let summary = |model| {
        let fix = fix_of(io.clone(), model);
        (
            fix.rpm,
            fix.odometer_m,
            fix.fuel_percent,
            fix.alarms.contains(Alarm::Idling),
        )
    };
    for model in [None, Some("FMC130"), Some("FMB920")] {
        assert_eq!(summary(model), (Some(56), Some(96), None, true));
    }
    for model in [Some("FMC640"), Some("fmb641"), Some("FMM650")] {
        assert_eq!(summary(model), (Some(1056), None, Some(96), false));
    }
}

#[test]
fn values_are_scaled_and_absurd_ones_left_out() {
    let fix = fix_of(
        record(&[
            (389, "000003e8"),
            (83, "0000000a"),
            (390, "00000064"),
            (48, "32"),
        ]),
        None,
    );
    assert_eq!(
        (fix.odometer_m, fix.fuel_used_ml),
        (Some(1_000_000), Some(1000))
    );
    assert_eq!((fix.fuel_dl, fix.fuel_percent), (Some(100), Some(50)));

    let absurd = [
        (389, "ffffffffffffffff"),
        (87, "00000000"),
        (89, "ff"),
        (36, "00010000"),
        (239, ""),
        (78, "0000000000000000"),
        (256, "010203040506070809"),
        (0xFFFF, "01"),
    ];
    assert_eq!(fix_of(record(&absurd), None), fix_of(record(&[]), None));
}

#[test]
fn events_become_alarms() {
    let alarms = |record| fix_of(record, None).alarms.iter().collect::<Vec<_>>();
    for (id, value, alarm) in [
        (253, "01", Alarm::HarshAcceleration),
        (253, "02", Alarm::HarshBraking),
        (253, "03", Alarm::HarshCornering),
        (246, "01", Alarm::Towing),
        (247, "01", Alarm::Crash),
        (252, "01", Alarm::PowerCut),
        (255, "5a", Alarm::Overspeed),
    ] {
        assert_eq!(alarms(record(&[(id, value)])), [alarm]);
        assert_eq!(alarms(record(&[(id, "00")])), []);
    }
    assert_eq!(
        alarms(Record {
            priority: 2,
            ..record(&[])
        }),
        [Alarm::Sos]
    );
}

#[test]
fn without_satellites_only_the_vehicle_knows_its_speed() {
    let blind = |io| Record {
        satellites: 0,
        ..record(io)
    };
    assert_eq!(
        fix_of(blind(&[(24, "0058")]), None),
        Fix {
            time: TIME,
            ..Fix::default()
        }
    );
    assert_eq!(fix_of(blind(&[(37, "32")]), None).speed, Some(Speed(5000)));
    assert_eq!(fix_of(record(&[(37, "32")]), None).speed, Some(Speed(8800)));

    let frame = packet(&data(0x8E, &[blind(&[(81, "32"), (256, "414243")])]));
    assert_eq!(
        describe(Protocol::Teltonika, &frame, &Settings::default()).unwrap()["records"],
        json!([{
            "time": "2023-11-14T22:13:20.123Z", "valid": false, "lat": -33.5, "lon": -70.25,
            "speed_kmh": 88.0, "heading": 270.0, "altitude_m": -12.0, "vehicle_speed_kmh": 50.0,
            "alarms": [], "priority": 0, "satellites": 0, "event_io": 0,
            "io": {"81": 50, "256": "414243"},
        }])
    );
}

#[test]
fn wide_values_need_their_setting() {
    let wide = record(&[(239, "01"), (200, "000102030405060708090a0b0c0d0e0f")]);
    let settings = Settings {
        wide_values: true,
        ..Settings::default()
    };
    for codec in [0x08, 0x8E, 0x10] {
        let data = data(codec, &[wide.clone(), wide.clone()]);
        let (fixes, error) = read(&data, &settings);
        assert_eq!(
            (fixes.len(), fixes[1].ignition, error),
            (2, Some(true), None)
        );
        assert!(
            read(&data, &Settings::default())
                .1
                .unwrap()
                .contains("wide values")
        );
    }
}

#[test]
fn a_bad_record_spares_the_others() {
    let records = [TIME, i64::MAX, -1, TIME + 1].map(|time| Record {
        time,
        ..record(&[])
    });
    let data = data(0x08, &records);
    let (fixes, error) = read(&data, &Settings::default());
    assert_eq!(
        fixes.iter().map(|fix| fix.time).collect::<Vec<_>>(),
        [TIME, TIME + 1]
    );
    assert!(error.unwrap().contains("time of record"));

    let (fixes, error) = read(&data[..data.len() - 5], &Settings::default());
    assert_eq!(fixes.len(), 1);
    assert!(error.unwrap().contains("within record 4 of 4"));
}
