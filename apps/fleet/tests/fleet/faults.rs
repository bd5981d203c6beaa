//! Faults that users of other telematics servers have reported, through a device's own protocol.

use crate::rig::*;

fn with_a_phone() -> Rig {
    let rig = Rig::new();
    rig.run("device set osmand phone --company c --vehicle v --speed-unit kmh");
    rig
}

#[test]
fn fixes_out_of_order_give_the_same_distance_and_leave_the_newest_position() {
    let rig = with_a_phone();
    let server = rig.serve();
    for minute in [0, 3, 1, 2] {
        server.report(
            "phone",
            monday("10:00") + minute * MINUTE,
            &format!("lat=0&lon=0.0{minute}"),
        );
    }
    server.stop();
    assert_eq!(rig.show("report", "distance_km fixes"), json!([[3.336, 4]]));
    assert_eq!(
        rig.show("status", "time lon"),
        json!([["2024-03-04T10:03:00Z", 0.03]])
    );
}

#[test]
fn an_upload_that_comes_newest_first_shows_a_visit_to_a_danger_zone() {
    let rig = with_a_phone();
    rig.run("zone set pit --company c --circle 0,0.05 --radius 500 --danger --from always");
    let server = rig.serve();
    let send = |fixes: &[(&str, f64)]| {
        for (clock, lon) in fixes {
            server.report("phone", monday(clock), &format!("lat=0&lon={lon}"));
        }
        rig.settle("v");
        rig.show(
            "violations",
            "kind zone start_time end_time is_ongoing is_late is_withdrawn",
        )
    };
    assert_eq!(send(&[("09:00", 0.01), ("09:30", 0.1)]), json!([]));
    assert_eq!(
        send(&[("09:20", 0.07), ("09:15", 0.051), ("09:10", 0.05)]),
        json!([[
            "danger_zone",
            "pit",
            "2024-03-04T09:10:00Z",
            "2024-03-04T09:20:00Z",
            false,
            true,
            false
        ]])
    );
    assert_eq!(rig.show("status", "lon"), json!([[0.1]]));
}

#[test]
fn a_late_fix_goes_to_the_driver_of_its_time() {
    let rig = with_a_phone();
    rig.run("driver set A --company c --badge key-a --from always");
    rig.run("driver set B --company c --badge key-b --from always");
    let server = rig.serve();
    server.report(
        "phone",
        monday("08:00"),
        "lat=0&lon=10&speed=0&driverUniqueId=key-a",
    );
    server.report(
        "phone",
        monday("12:00"),
        "lat=0&lon=10.01&speed=0&driverUniqueId=KEY-B",
    );
    rig.settle("v");
    for (seconds, lon) in [(0, 10.0), (15, 10.005), (30, 10.01)] {
        server.report(
            "phone",
            monday("11:00") + seconds * SECOND,
            &format!("lat=0&lon={lon}&speed=133"),
        );
    }
    server.stop();
    assert_eq!(
        rig.show("violations", "kind driver peak"),
        json!([["speeding", "A", 133.0]])
    );
    assert_eq!(
        rig.show("counts", "driver distance_km speeding"),
        json!([["A", 1.112, 1], ["B", 0.0, 0]])
    );
}

#[test]
fn a_device_that_is_off_adds_no_engine_time() {
    let rig = with_a_phone();
    let server = rig.serve();
    let send = |time, is_on| {
        server.report(
            "phone",
            time,
            &format!("lat=0&lon=10&speed=0&ignition={is_on}"),
        )
    };
    (0..=60).for_each(|minute| send(monday("17:00") + minute * MINUTE, minute < 60));
    (0..=30).for_each(|minute| send(monday("08:00") + DAY + minute * MINUTE, true));
    server.stop();
    assert_eq!(
        rig.show("report", "date idling_s driving_s"),
        json!([["2024-03-04", 3600.0, 0.0], ["2024-03-05", 1800.0, 0.0]])
    );
}

#[test]
fn drift_takes_a_parked_vehicle_out_of_no_zone_but_one_that_confirms_at_once() {
    let rig = with_a_phone();
    rig.run("zone set yard --company c --circle 0,10 --radius 100 --confirm 60 --from always");
    rig.run("zone set pit --company c --circle 0,10 --radius 100 --danger --from always");
    let server = rig.serve();
    let send = |seconds: i64, metres: i64| {
        let lon = Drive::lon(metres as f64 / 1000.0);
        server.report(
            "phone",
            monday("12:00") + seconds * SECOND,
            &format!("lat=0&lon={lon}"),
        );
    };
    (-60..0).for_each(|step| send(step * 10, if step % 20 == -5 { 110 } else { 95 }));
    (0..6).for_each(|step| send(step * 10, 150 + step * 100));
    rig.settle("v");
    assert_eq!(rig.show("visits", "is_ongoing"), json!([[true]]));

    send(60, 750);
    server.stop();
    assert_eq!(
        rig.show("visits", "zone start_time end_time is_ongoing"),
        json!([[
            "yard",
            "2024-03-04T11:50:00Z",
            "2024-03-04T12:00:00Z",
            false
        ]])
    );
    let exits = ["11:52:30", "11:55:50", "11:59:10", "12:00:00"].map(|clock| [text(monday(clock))]);
    assert_eq!(rig.show("violations", "end_time"), json!(exits));
    assert_eq!(rig.show("report", "distance_km"), json!([[0.655]]));
}

/// A position at a time in BCD, from the phone 013800000001 or the like.
fn jt808_position(phone: u8, time: &str) -> Vec<u8> {
    let core = format!("0000000000000003021f0c0008520000000000000000{time}");
    let mut message = hex::decode(format!("0200001c0138000000{phone:02}0001{core}")).unwrap();
    message.push(message.iter().fold(0, |sum, byte| sum ^ byte));
    assert!(!message.contains(&0x7e) && !message.contains(&0x7d));
    [&[0x7e], &message[..], &[0x7e]].concat()
}

#[test]
fn each_device_has_its_own_time_zone_and_the_company_its_own_days() {
    let rig = Rig::new();
    rig.run("company set c --time-zone Asia/Tokyo --from always");
    rig.run("vehicle set w --company c");
    rig.run("device set jt808 013800000001 --company c --vehicle v --time-zone +05:30");
    rig.run("device set jt808 13800000002 --company c --vehicle w --time-zone UTC");
    let server = rig.serve();
    for (phone, time) in [(1, "240301020000"), (2, "240229203000")] {
        let mut link = server.connect("jt808");
        link.send(&jt808_position(phone, time));
        assert!(link.answer(20).starts_with("7e8001"));
    }
    server.stop();
    assert_eq!(
        rig.show("status", "time"),
        json!([["2024-02-29T20:30:00Z"], ["2024-02-29T20:30:00Z"]])
    );
    assert_eq!(
        rig.show("report", "date vehicle"),
        json!([["2024-03-01", "v"], ["2024-03-01", "w"]])
    );
}

#[test]
fn each_phone_has_its_own_unit_of_speed() {
    let rig = Rig::new();
    rig.run("company set c --speed-limit 60 --from always");
    for (name, options) in [("a", "--speed-unit mps"), ("b", ""), ("v", "")] {
        rig.vehicle("c", name);
        rig.run(&format!(
            "device set osmand {name} --company c --vehicle {name} {options}"
        ));
    }
    let server = rig.serve();
    for step in 0..=6 {
        let (time, lon) = (
            monday("10:00") + step * 10 * SECOND,
            Drive::lon(step as f64 * 0.2),
        );
        server.report("a", time, &format!("lat=0&lon={lon}&speed=20"));
        server.report("b", time, &format!("lat=0&lon={lon}&speed=20"));
        let location = json!({"timestamp": text(time), "coords": {"latitude": 0, "longitude": lon, "speed": 20}});
        let body = json!({"device_id": "v", "location": location}).to_string();
        assert_eq!(server.request("POST", "/", "application/json", &body), 200);
    }
    server.stop();
    assert_eq!(
        rig.show("status", "speed_kmh"),
        json!([[72.0], [37.04], [72.0]])
    );
    assert_eq!(
        rig.show("violations", "vehicle kind"),
        json!([["a", "speeding"], ["v", "speeding"]])
    );
}

/// The packet has 14 records.
pub fn check_a_packet_that_is_sent_again(packet: &[u8]) -> Rig {
    let rig = Rig::new();
    rig.run("device set teltonika 356307042441013 --company c --vehicle v");
    let server = rig.serve();
    let totals = [(); 2].map(|()| {
        let mut link = server.connect("teltonika");
        assert_eq!(link.log_in("356307042441013"), "01");
        for piece in packet.chunks(packet.len().div_ceil(3)) {
            link.send(piece);
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        assert_eq!(link.answer(4), "0000000e");
        rig.settle("v");
        [
            rig.json("report --company c"),
            rig.json("violations --company c"),
        ]
    });
    assert_eq!(totals[0], totals[1]);
    server.stop();
    assert_eq!(rig.show("counts --by year", "fixes"), json!([[14]]));
    assert_eq!(
        rig.json("tachograph --company c --vehicle v")
            .as_array()
            .unwrap()
            .len(),
        14
    );
    rig
}

#[test]
fn a_packet_that_is_sent_again_is_answered_again_and_counts_once() {
    let records =
        Vec::from_iter((0..14).map(|n| (monday("10:00") + n * MINUTE, Drive::lon(n as f64))));
    let rig = check_a_packet_that_is_sent_again(&teltonika_packet(&records));
    assert_eq!(rig.show("report", "distance_km"), json!([[12.998]]));
}
