//! Frames that others captured or published.

use fleet_protocols::{
    Fix, Position, Protocol, Settings, Speed, describe, jt808, osmand, teltonika,
};
use serde_json::{Value, json};

use crate::gateway::{Connection, Log, RECEIVED, millis};
use crate::wire::{self, bytes};

struct Case {
    line: Value,
    frame: Vec<u8>,
    /// An error as text.
    described: Result<Value, String>,
}

fn cases(protocol: Protocol) -> Vec<Case> {
    let directory =
        std::env::var("RAINBAND_DATA").expect("RAINBAND_DATA names the data's directory");
    let text = std::fs::read_to_string(format!("{directory}/frames/{protocol}.jsonl")).unwrap();
    assert!(text.lines().count() >= 15);
    let case = |line| {
        let line: Value = serde_json::from_str(line).unwrap();
        let frame = bytes(line["hex"].as_str().unwrap());
        let described =
            describe(protocol, &frame, &Settings::default()).map_err(|error| error.to_string());
        Case {
            line,
            frame,
            described,
        }
    };
    text.lines().map(case).collect()
}

impl Case {
    fn assert_near(&self, name: &str, found: Option<f64>, expected: &Value, tolerance: f64) {
        let is_near = match (found, expected.as_f64()) {
            (Some(found), Some(expected)) => (found - expected).abs() <= tolerance,
            (found, expected) => found == expected,
        };
        assert!(
            is_near,
            "{} {name}: {found:?}, not {expected}",
            self.line["id"]
        );
    }

    /// Compares all fields of `expected` but those named.
    fn assert_fields(&self, found: &Value, expected: &Value, but: &[&str]) {
        for (name, value) in expected.as_object().unwrap() {
            if !but.contains(&name.as_str()) {
                assert_eq!(&found[name], value, "{} {name}", self.line["id"]);
            }
        }
    }

    /// Compares the time and navigation of a fix and its description with what was sent.
    fn assert_record(&self, fix: &Fix, described: &Value, sent: &Value, time: &Value, valid: bool) {
        let time = time.as_str().map(millis);
        assert_eq!(
            described["time"].as_str().map(millis),
            time,
            "{}",
            self.line["id"]
        );
        assert_eq!(fix.time, time.unwrap_or(RECEIVED), "{}", self.line["id"]);
        assert_eq!(described["valid"], valid, "{}", self.line["id"]);
        for (ours, theirs, in_fix, tolerance) in [
            ("lat", "lat", fix.position.map(Position::lat_degrees), 5e-8),
            ("lon", "lon", fix.position.map(Position::lon_degrees), 5e-8),
            ("speed_kmh", "speed_kmh", fix.speed.map(Speed::kmh), 0.005),
            ("heading", "course", fix.heading.map(f64::from), 0.5),
            (
                "altitude_m",
                "altitude_m",
                fix.altitude_m.map(f64::from),
                0.5,
            ),
        ] {
            self.assert_near(ours, described[ours].as_f64(), &sent[theirs], 1e-9);
            let believed = match ours {
                _ if valid => &sent[theirs],
                "speed_kmh" => &sent["recorder_speed_kmh"],
                _ => &Value::Null,
            };
            self.assert_near(ours, in_fix, believed, tolerance);
        }
    }

    /// Each record as decoded, as described and as expected.
    fn records(&self, log: &Log) -> Vec<(Fix, &Value, &Value)> {
        let fixes = log.fixes(&Settings::default());
        let described = self.described.as_ref().unwrap()["records"]
            .as_array()
            .unwrap();
        let expected = self.line["expected"]["records"]
            .as_array()
            .map_or(&[][..], |all| all);
        assert_eq!(
            [fixes.len(), described.len()],
            [expected.len(); 2],
            "{}",
            self.line["id"]
        );
        (0..fixes.len())
            .map(|at| (fixes[at], &described[at], &expected[at]))
            .collect()
    }
}

#[test]
#[ignore = "needs RAINBAND_DATA"]
fn real_teltonika_frames() {
    for case in cases(Protocol::Teltonika) {
        let expected = &case.line["expected"];
        let (mut log, mut reply) = (Log::default(), Vec::new());
        if expected["transport"] == "udp" {
            teltonika::hear_datagram(&case.frame, &mut log, &mut reply).unwrap();
        } else {
            let stream = [wire::teltonika::login(), case.frame.clone()].concat();
            let connection = Connection::<teltonika::Session>::after_any_cuts(&stream);
            (log, reply) = (connection.log, connection.replies[1..].to_vec());
        }
        if expected["checksum_ok"] == false {
            assert!(log.kept.is_empty() && reply == [0; 4]);
            assert!(case.described.unwrap_err().contains("wrong checksum"));
            continue;
        }
        assert_eq!(
            reply,
            bytes(case.line["reply_hex"].as_str().unwrap_or_default())
        );
        if let Some(imei) = expected["imei"].as_str() {
            assert_eq!(log.asked.last().unwrap(), imei);
        }
        case.assert_fields(
            &case.described.as_ref().unwrap()["frames"][0],
            expected,
            &["records", "checksum_ok"],
        );
        for (fix, described, sent) in case.records(&log) {
            case.assert_record(
                &fix,
                described,
                sent,
                &sent["time"],
                sent["satellites"] != 0,
            );
            let checked = [
                "time",
                "time_ms",
                "lat",
                "lon",
                "speed_kmh",
                "course",
                "altitude_m",
            ];
            case.assert_fields(described, sent, &checked);
            assert_eq!(fix.time, sent["time_ms"]);
            assert_eq!(
                fix.ignition,
                sent["io"]["239"].as_u64().map(|state| state == 1)
            );
            if let Some(odometer) = sent["io"]["16"].as_u64() {
                assert_eq!(fix.odometer_m.map(u64::from), Some(odometer));
            }
        }
    }
}

#[test]
#[ignore = "needs RAINBAND_DATA"]
fn real_jt808_frames() {
    for case in cases(Protocol::Jt808) {
        let expected = &case.line["expected"];
        let Connection { log, replies, .. } =
            Connection::<jt808::Session>::after_any_cuts(&case.frame);
        if expected["checksum_ok"] == false {
            assert!(log.kept.is_empty() && replies.is_empty());
            assert!(case.described.unwrap_err().contains("wrong checksum"));
            continue;
        }
        let not_described = ["records", "checksum_ok", "has_escapes", "version_byte"];
        case.assert_fields(
            &case.described.as_ref().unwrap()["frames"][0],
            expected,
            &not_described,
        );

        let phone = expected["phone"].as_str().unwrap();
        let identity = match phone {
            // Its code of authentication starts with this IMEI, in Base64.
            "4f07788ef676" => "868935060005020",
            _ => phone.trim_start_matches('0'),
        };
        assert_eq!(log.senders, [identity]);
        let version = if expected["header"] == "2019" {
            "01"
        } else {
            ""
        };
        let phone = format!("{version}{phone}");
        let serial = expected["serial"].as_u64().unwrap() as u16;
        let reply = match u16::from_str_radix(&expected["type"].as_str().unwrap()[2..], 16).unwrap()
        {
            0x8000.. => Vec::new(),
            0x0100 => {
                let body = [&serial.to_be_bytes()[..], &[0], identity.as_bytes()].concat();
                wire::jt808::message(0x8100, &phone, 0, &body)
            }
            id => wire::jt808::answer(&phone, 0, serial, id, 0),
        };
        assert_eq!(replies, reply, "{}", case.line["id"]);

        for (fix, described, sent) in case.records(&log) {
            case.assert_record(
                &fix,
                described,
                sent,
                &sent["time_if_utc8"],
                sent["valid"] == true,
            );
            for name in [
                "alarm_bits",
                "status_bits",
                "ignition",
                "extras",
                "unparsed_hex",
                "fuel_l",
            ] {
                assert_eq!(described[name], sent[name], "{} {name}", case.line["id"]);
            }
            assert_eq!(fix.ignition, sent["ignition"].as_bool());
            case.assert_near(
                "odometer",
                fix.odometer_m.map(|m| f64::from(m) / 1e3),
                &sent["odometer_km"],
                1e-6,
            );
            case.assert_near(
                "fuel",
                fix.fuel_dl.map(|dl| f64::from(dl) / 10.0),
                &sent["fuel_l"],
                1e-6,
            );
        }
    }
}

#[test]
#[ignore = "needs RAINBAND_DATA"]
fn real_osmand_requests() {
    for case in cases(Protocol::Osmand) {
        let (line, mut log) = (&case.line, Log::default());
        let sent = &line["expected"];
        let (_, query) = line["target"]
            .as_str()
            .unwrap()
            .split_once('?')
            .unwrap_or_default();
        let body = line["body"].as_str().unwrap_or_default().as_bytes();
        let heard = osmand::hear_request(query, line["content_type"].as_str(), body, &mut log);
        assert_eq!(
            heard.map_or_else(|(status, _)| status, |()| 200),
            sent["status"]
        );
        let described = case.described.as_ref().unwrap();
        assert_eq!(described["frames"][0]["identity"], sent["device"]);
        if sent["status"] != 200 {
            assert!(log.kept.is_empty());
            continue;
        }
        assert_eq!(json!(log.senders), json!([sent["device"]]));
        let [fix] = log.fixes(&Settings::default())[..] else {
            panic!("{} has not one fix", line["id"]);
        };
        case.assert_record(
            &fix,
            &described["records"][0],
            sent,
            &sent["time"],
            !sent["lat"].is_null(),
        );
        let extra = |name: &str| sent["extras"][name].as_str().map(str::to_owned);
        assert_eq!(
            fix.ignition.map(|state| state.to_string()),
            extra("ignition")
        );
        assert_eq!(fix.rpm.map(|rpm| rpm.to_string()), extra("rpm"));
        assert_eq!(
            fix.fuel_percent.map(|level| level.to_string()),
            extra("fuel")
        );
    }
}
