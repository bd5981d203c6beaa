//! A change to a device's past has its messages read again.

use fleet::time::{now, to_timestamp};

use crate::rig::*;

const RIGHT: &str = "--time-zone +09:00 --speed-unit kmh";

/// With no zone.
fn in_japan(time: Millis) -> String {
    let local = to_timestamp(time + 9 * HOUR);
    local.strftime("%Y-%m-%dT%H:%M:%S").to_string()
}

fn send(server: &Server, device: &str, fixes: &[Fix], time: fn(Millis) -> String) {
    for fix in fixes {
        let (lon, kmh) = (
            fix.position.unwrap().lon_degrees(),
            fix.speed.unwrap().kmh(),
        );
        let time = time(fix.time);
        let target = format!("/?id={device}&timestamp={time}&lat=0&lon={lon}&speed={kmh}");
        assert_eq!(server.request("GET", &target, "text/plain", ""), 200);
    }
}

fn records(rig: &Rig, vehicle: &str) -> [Value; 4] {
    let show = |command, fields| rig.show(&format!("{command} --vehicle {vehicle}"), fields);
    let mut violations = show("violations", "is_withdrawn kind start_time end_time peak");
    (violations.as_array_mut().unwrap()).retain(|it| it[0] == false);
    let mut sheets = rig.json(&format!("report --company c --vehicle {vehicle}"));
    for sheet in sheets.as_array_mut().unwrap() {
        (sheet.as_object_mut().unwrap()).retain(|name, _| !name.starts_with("vehicle"));
    }
    [
        violations,
        sheets,
        show("counts --by hour", "fixes distance_km speeding"),
        show("tachograph", "time speed_kmh"),
    ]
}

/// The wrong times are the later ones, so the vehicle's present goes back by hours.
fn corrected_settings_give_the_records_of_right_ones(rig: Rig) {
    rig.vehicle("c", "w");
    rig.run("device set osmand wrong --company c --vehicle v");
    rig.run(&format!(
        "device set osmand right --company c --vehicle w {RIGHT}"
    ));
    let server = rig.serve();
    let send_both = |fixes: Vec<Fix>, time| {
        for device in ["wrong", "right"] {
            send(&server, device, &fixes, time);
        }
    };
    let mut drive = Drive::from(monday("08:00"), 10 * MINUTE);
    send_both(drive.go(70 * MINUTE, 60.0).take(), text);
    drive.go(30 * MINUTE, 110.0).go(40 * MINUTE, 0.0);
    send_both(drive.go(70 * MINUTE, 60.0).take(), in_japan);
    rig.run(&format!("device set osmand wrong {RIGHT} --from always"));

    // These fall into hours that have had wrong fixes, and the last of them comes late.
    drive.time += 7 * HOUR;
    let mut later = drive.go(3 * HOUR, 60.0).take();
    let late = later.remove(12);
    send_both(later, in_japan);
    send_both(vec![late], in_japan);
    rig.settle("v");
    rig.settle("w");
    server.stop();
    let [found, expected] = ["v", "w"].map(|vehicle| records(&rig, vehicle));
    assert_eq!(expected[0].as_array().unwrap().len(), 1);
    assert_eq!(expected[3].as_array().unwrap().len(), 39);
    assert_eq!(found, expected);
}

#[test]
fn a_wrong_time_zone_and_unit_are_put_right() {
    corrected_settings_give_the_records_of_right_ones(Rig::new());
}

#[cfg(feature = "scale")]
#[test]
#[ignore = "for `cargo xtask fleet-proofs`"]
fn long_scale_puts_a_wrong_time_zone_and_unit_right_from_kafka() {
    use_postgres();
    let topic = rainband_services::Scratch::topic();
    let rig = Rig::new().with_raw_log(&format!("{}?partitions=2", topic.url));
    corrected_settings_give_the_records_of_right_ones(rig);
}

#[cfg(feature = "scale")]
#[test]
#[ignore = "for `cargo xtask fleet-proofs`"]
fn long_scale_puts_a_wrong_time_zone_and_unit_right_from_mongodb() {
    let log = rainband_services::Scratch::sharded_mongodb();
    corrected_settings_give_the_records_of_right_ones(Rig::new().with_raw_log(&log.url));
}

#[test]
fn fixes_that_were_dated_ahead_come_back_and_go_where_their_device_was() {
    let rig = Rig::new();
    rig.vehicle("c", "w");
    rig.run("device set osmand phone --company c --vehicle v");
    let start = (now() / MINUTE - 10) * MINUTE;
    let fixes = Drive::from(start, MINUTE).go(5 * MINUTE, 60.0).take();
    let server = rig.serve();
    send(&server, "phone", &fixes, in_japan);
    server.stop();
    let counts = || {
        ["v", "w"].map(|vehicle| {
            let fixes = rig.json(&format!("tachograph --company c --vehicle {vehicle}"));
            fixes.as_array().unwrap().len()
        })
    };
    assert_eq!(counts(), [0, 0]);
    rig.run(&format!("device set osmand phone {RIGHT} --from always"));
    assert_eq!(counts(), [5, 0]);
    let moved = text(start + 2 * MINUTE);
    rig.run(&format!(
        "device set osmand phone --company c --vehicle w --from {moved}"
    ));
    assert_eq!(counts(), [2, 3]);
    rig.run(&format!("device remove osmand phone --from {moved}"));
    assert_eq!(counts(), [2, 0]);
    assert_eq!(rig.json("report --company c --vehicle w"), json!([]));

    rig.vehicle("other", "x");
    rig.run("device set osmand phone --company other --vehicle x --from always");
    assert_eq!(counts(), [2, 0]);
    assert_eq!(rig.json("report --company other"), json!([]));
}

#[test]
fn a_device_that_has_changed_hands_is_corrected_by_its_new_owners_clock() {
    let rig = Rig::new();
    rig.vehicle("other", "x");
    rig.run("company set c --time-zone America/New_York --from always");
    rig.run("device set osmand phone --company other --vehicle x --from 2024-01-01");
    rig.run("device set osmand phone --company c --vehicle v --from 2025-01-01");
    let start = (now() / MINUTE - 10) * MINUTE;
    let server = rig.serve();
    let fixes = Drive::from(start, MINUTE).go(5 * MINUTE, 60.0).take();
    send(&server, "phone", &fixes, in_japan);
    server.stop();
    let count = || {
        rig.json("tachograph --company c --vehicle v")
            .as_array()
            .unwrap()
            .len()
    };

    rig.run(&format!("device set osmand phone {RIGHT} --from always"));
    assert_eq!(count(), 5);

    let end = to_timestamp(start + 2 * MINUTE)
        .in_tz("America/New_York")
        .unwrap();
    for _ in 0..2 {
        rig.run(&format!(
            "device remove osmand phone --from {}",
            end.datetime()
        ));
        assert_eq!(count(), 2);
    }
}
