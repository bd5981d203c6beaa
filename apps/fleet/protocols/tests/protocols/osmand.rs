//! OsmAnd's requests.

use fleet_protocols::osmand::hear_request;
use fleet_protocols::{
    Alarm, Alarms, Badge, Fix, MOST_FRAME_BYTES, Position, Settings, Speed, SpeedUnit,
    parse_time_zone,
};
use serde_json::json;

use crate::gateway::{Log, RECEIVED, millis};

const JSON: Option<&str> = Some("application/json; charset=utf-8");
const FORM: Option<&str> = Some("application/x-www-form-urlencoded");

fn log_of(query: &str, content_type: Option<&str>, body: &str) -> Log {
    let mut log = Log::default();
    hear_request(query, content_type, body.as_bytes(), &mut log).unwrap();
    assert_eq!(log.senders, ["7"]);
    log
}

fn fix_of(pairs: &str, settings: &Settings) -> Fix {
    log_of(&format!("id=7&{pairs}"), None, "").fixes(settings)[0]
}

#[test]
fn query_form_and_json_give_the_same_fix() {
    let mut alarms = Alarms::default();
    alarms.insert(Alarm::Sos);
    alarms.insert(Alarm::HarshBraking);
    let expected = Fix {
        time: millis("2024-03-01T00:00:00Z"),
        position: Position::from_degrees(35.5, -139.25),
        speed: Some(Speed(7200)),
        heading: Some(0),
        altitude_m: Some(-3),
        ignition: Some(true),
        rpm: Some(933),
        odometer_m: Some(1234),
        fuel_percent: Some(24),
        speed_limit: Some(Speed(3600)),
        alarms,
        badge: Some(Badge::of("a b")),
        ..Fix::default()
    };
    let pairs = "timestamp=1709251200&location=35.5,-139.25&speed=20&bearing=359.7&altitude=-3.2&ignition=1\
        &rpm=933&odometer=1234.4&fuel=24&speed_limit=10&alarm=sos,hardBraking&driverUniqueId=a+b&batt=9";
    let json = json!({"device_id": 7, "location": {
        "timestamp": "2024-03-01T00:00:00.000Z", "odometer": 1234.4, "alarm": "sos", "event": null,
        "coords": {"latitude": 35.5, "longitude": -139.25, "speed": 20, "heading": 359.7, "altitude": -3.2},
        "extras": {
            "ignition": true, "rpm": 933, "fuel": "24", "speed_limit": 10, "alarm": "harsh_braking",
            "driverUniqueId": "a b", "speed": 1,
        },
    }});
    let settings = Settings {
        speed_unit: Some(SpeedUnit::Mps),
        ..Settings::default()
    };
    for log in [
        log_of(&format!("{pairs}&deviceid=7"), None, ""),
        log_of(&format!("id=7&{pairs}"), JSON, ""),
        log_of("", FORM, &format!("id=7&{pairs}\r\n")),
        log_of("id=7", FORM, pairs),
        log_of("", JSON, &json.to_string()),
        log_of("", FORM, &json.to_string()),
    ] {
        assert_eq!(log.fixes(&settings), [expected]);
    }
}

#[test]
fn only_a_query_has_the_unit_of_the_device() {
    let json = log_of("id=7", JSON, r#"{"location": {"coords": {"speed": 20}}}"#);
    for (speed_unit, hundredths) in [
        (None, 3704),
        (Some(SpeedUnit::Knots), 3704),
        (Some(SpeedUnit::Mps), 7200),
        (Some(SpeedUnit::Kmh), 2000),
        (Some(SpeedUnit::Mph), 3219),
    ] {
        let settings = Settings {
            speed_unit,
            ..Settings::default()
        };
        assert_eq!(
            fix_of("lat=1&lon=2&speed=20", &settings).speed,
            Some(Speed(hundredths))
        );
        assert_eq!(json.fixes(&settings)[0].speed, Some(Speed(7200)));
    }
}

#[test]
fn a_time_has_many_forms() {
    let tokyo = Settings {
        time_zone: parse_time_zone("Asia/Tokyo").ok(),
        ..Settings::default()
    };
    for (text, time) in [
        ("1709251200", "2024-03-01T00:00:00Z"),
        ("1709251200.25", "2024-03-01T00:00:00.25Z"),
        ("1709251200250", "2024-03-01T00:00:00.25Z"),
        ("2208988800", "2040-01-01T00:00:00Z"),
        ("2024-03-01T00%3A00%3A00.25Z", "2024-03-01T00:00:00.25Z"),
        ("2024-03-01T05:30:00%2B05:30", "2024-03-01T00:00:00Z"),
        ("2024-03-01T05:30:00+0530", "2024-03-01T00:00:00Z"),
        ("2024-02-29T19:00:00-05:00", "2024-03-01T00:00:00Z"),
        ("2024-03-01+09:00:00", "2024-03-01T00:00:00Z"),
        ("2024-03-01T09:00:00", "2024-03-01T00:00:00Z"),
    ] {
        assert_eq!(
            fix_of(&format!("timestamp={text}"), &tokyo).time,
            millis(time),
            "{text}"
        );
    }
    let in_utc = fix_of("timestamp=2024-03-01+09:00:00", &Settings::default());
    assert_eq!(in_utc.time, millis("2024-03-01T09:00:00Z"));
}

#[test]
fn what_is_unknown_or_invalid_is_left_out() {
    for pairs in [
        "timestamp=&lat=&lon=&alarm=&driverUniqueId=",
        "lat=1&lon=2&speed=3&bearing=4&altitude=5&valid=false",
        "lat=91&lon=2&speed=3",
        "lat=1&speed=-1&heading=-1&altitude=1e9",
        "lat=NaN&lon=inf&speed={5}&rpm=-3&fuel=101&odometer=1e30&speed_limit=0&ignition=maybe&alarm=none",
    ] {
        let bare = Fix {
            time: RECEIVED,
            ..Fix::default()
        };
        assert_eq!(fix_of(pairs, &Settings::default()), bare, "{pairs}");
    }
}

#[test]
fn a_bad_fix_is_accepted_so_that_the_queue_moves_on() {
    for time in ["yesterday", "-5", "1e300", "NaN", "2024-03-01"] {
        let (fixes, errors) =
            log_of(&format!("id=7&timestamp={time}"), None, "").decode(&Settings::default());
        assert!(fixes.is_empty() && errors[0].contains(time), "{errors:?}");
    }
    let batch = r#"{"device_id": "7", "location": [{"timestamp": 1}, null, {"timestamp": 2}]}"#;
    let (fixes, errors) = log_of("", JSON, batch).decode(&Settings::default());
    assert_eq!(
        fixes.iter().map(|fix| fix.time).collect::<Vec<_>>(),
        [1000, 2000]
    );
    assert!(errors[0].contains("location"));
}

#[test]
fn a_request_without_a_registered_device_is_refused() {
    let mut log = Log {
        strangers: vec!["8"],
        ..Log::default()
    };
    for (query, content_type, body, status, cause) in [
        ("lat=1", None, "", 400, "no id"),
        ("id=", None, "", 400, "1 to 128"),
        ("id=8", None, "", 400, "device 8"),
        ("", JSON, "{}", 404, "no id"),
        ("", JSON, r#"{"device_id": "8"}"#, 404, "device 8"),
        ("id=7", JSON, "{", 400, "not JSON"),
        ("id=7", JSON, &"[".repeat(10_000), 400, "not JSON"),
        ("id=7", FORM, &"a".repeat(MOST_FRAME_BYTES), 413, "65536"),
    ] {
        let refusal = hear_request(query, content_type, body.as_bytes(), &mut log).unwrap_err();
        assert!(
            refusal.0 == status && refusal.1.contains(cause),
            "{refusal:?}"
        );
    }
    assert!(log.kept.is_empty());
}
