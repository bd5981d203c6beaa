//! What the analysis finds in clean drives.

use fleet::analysis::Activity::{Driving, Idling, Stopped};
use fleet_protocols::{Alarm, Badge};

use crate::rig::*;

fn start() -> Drive {
    Drive::from(monday("10:00"), SECOND)
}

/// Each as its kind, its start and end in seconds from ten o'clock, its peak and its limit.
fn violations(rig: &Rig, drive: &mut Drive) -> Value {
    let seconds = |time| (time - monday("10:00")) / SECOND;
    let found = rig.fold(&drive.take()).violations.into_iter();
    let rounded = |value: Option<f64>| value.map(|it| (it * 100.0).round() / 100.0);
    found
        .map(|it| {
            json!([
                it.kind.to_string(),
                seconds(it.start),
                seconds(it.end),
                rounded(it.peak),
                it.limit
            ])
        })
        .collect()
}

#[test]
fn speeding_must_last_and_goes_by_the_class_at_its_time() {
    let rig = Rig::new();
    rig.run("class set tanker --company c --speed-limit 80");
    rig.run("vehicle set v --company c --class tanker --from 2024-03-04T10:01");
    let mut drive = start();
    drive
        .go(10 * SECOND, 101.0)
        .go(10 * SECOND, 99.0)
        .go(6 * SECOND, 101.0)
        .go(6 * SECOND, 104.0);
    drive
        .go(58 * SECOND, 95.0)
        .go(SECOND, 87.0)
        .go(SECOND, 80.0);
    assert_eq!(
        violations(&rig, &mut drive),
        json!([
            ["speeding", 20, 32, 104.0, 100.0],
            ["speeding", 60, 91, 95.0, 80.0]
        ])
    );
}

#[test]
fn a_roads_own_limit_goes_before_the_usual_one_and_a_cap_before_both() {
    let (rig, lon) = (Rig::new(), Drive::lon);
    rig.run("company set c --speed-limit 60 --speed-cap 90 --from always");
    let road = format!("0,{}~0,{}~0,{}", lon(-1.0), lon(0.3), lon(0.96));
    rig.run(&format!("zone set expressway --company c --corridor {road} --radius 30 --speed-limit 80 --from always"));
    let found = violations(&rig, start().go(100 * SECOND, 72.0));
    assert_eq!(found, json!([["speeding", 50, 99, 72.0, 60.0]]));

    let signed = |kmh| move |fix: &mut Fix| fix.speed_limit = Speed::from_kmh(kmh);
    let found = violations(&rig, start().with(20 * SECOND, 72.0, signed(50.0)));
    assert_eq!(found, json!([["speeding", 0, 19, 72.0, 50.0]]));
    rig.run("zone remove expressway --company c --from always");
    let found = violations(
        &rig,
        start()
            .with(20 * SECOND, 88.0, signed(120.0))
            .with(20 * SECOND, 95.0, signed(120.0)),
    );
    assert_eq!(found, json!([["speeding", 20, 39, 95.0, 90.0]]));
}

#[test]
fn harsh_driving_is_one_episode_whether_the_speeds_or_the_device_show_it() {
    let (rig, mut drive) = (Rig::new(), start());
    drive
        .go(2 * SECOND, 20.0)
        .go(SECOND, 30.0)
        .go(3 * SECOND, 42.0);
    drive
        .with(SECOND, 28.0, |fix| fix.alarms.insert(Alarm::HarshBraking))
        .go(3 * SECOND, 20.0);
    drive
        .with(SECOND, 20.0, |fix| fix.alarms.insert(Alarm::HarshCornering))
        .go(SECOND, 20.0);
    drive
        .with(2 * SECOND, 20.0, |fix| fix.alarms.insert(Alarm::Sos))
        .go(SECOND, 20.0);
    // Fixes so far apart say nothing of acceleration.
    drive.step = 4 * SECOND;
    drive.go(4 * SECOND, 20.0).go(4 * SECOND, 70.0);
    assert_eq!(
        violations(&rig, &mut drive),
        json!([
            ["harsh_acceleration", 2, 4, 0.34, 0.25],
            ["harsh_braking", 6, 7, 0.4, 0.3],
            ["harsh_cornering", 10, 11, null, null],
            ["alarm_sos", 12, 14, null, null],
        ])
    );
}

#[test]
fn idling_and_over_revving_must_last() {
    let (rig, mut drive) = (Rig::new(), start());
    let revving = |rpm| move |fix: &mut Fix| fix.rpm = Some(rpm);
    drive
        .go(4 * MINUTE, 0.0)
        .park(MINUTE)
        .with(5 * SECOND, 0.0, revving(3500))
        .with(5 * SECOND, 0.0, revving(700));
    drive
        .with(6 * SECOND, 0.0, revving(3200))
        .with(344 * SECOND, 0.0, revving(700))
        .park(SECOND);
    assert_eq!(
        violations(&rig, &mut drive),
        json!([
            ["idling", 300, 660, 359.0, 300.0],
            ["over_rev", 310, 316, 3200.0, 3000.0]
        ])
    );
}

#[test]
fn a_danger_zone_can_have_any_shape_and_holds_from_its_date() {
    let (rig, lon) = (Rig::new(), Drive::lon);
    let zone = |name: &str, shape: String, from: &str| {
        rig.run(&format!(
            "zone set {name} --company c {shape} --danger --from {from}"
        ))
    };
    zone(
        "circle",
        format!("--circle 0,{} --radius 105", lon(0.3)),
        "always",
    );
    // The road runs through both arms of a U.
    let corners = [
        (-1, 0.605),
        (-1, 1.205),
        (1, 1.205),
        (1, 1.005),
        (0, 0.905),
        (1, 0.805),
        (1, 0.605),
    ];
    let corners = corners.map(|(side, km)| {
        format!(
            "{},{}",
            f64::from(side) * 0.001 - 0.000_999 * f64::from(u8::from(side == 0)),
            lon(km)
        )
    });
    zone(
        "polygon",
        format!("--polygon {}", corners.join("~")),
        "always",
    );
    zone(
        "rails",
        format!("--corridor -0.01,{0}~0.01,{0} --radius 25", lon(1.5)),
        "always",
    );
    zone(
        "not-yet",
        format!("--circle 0,{} --radius 100", lon(1.8)),
        "2024-03-05",
    );
    let found = pick_times(violations(&rig, start().go(200 * SECOND, 36.0)));
    assert_eq!(found, json!([[20, 41], [61, 86], [96, 121], [148, 153]]));
}

#[test]
fn a_zone_between_two_fixes_is_seen_unless_the_road_may_have_gone_round_it() {
    let (rig, lon) = (Rig::new(), Drive::lon);
    let [west, east] = [0.355, 0.4].map(lon);
    for (name, shape) in [
        (
            "circle",
            format!("--circle 0.0004,{} --radius 50", lon(0.105)),
        ),
        (
            "beside",
            format!("--circle 0.0005,{} --radius 50", lon(0.2)),
        ),
        (
            "polygon",
            format!("--polygon 0.01,{west}~-0.01,{west}~-0.01,{east}~0.01,{east}"),
        ),
        (
            "rails",
            format!("--corridor 0.01,{0}~-0.01,{0} --radius 10", lon(0.805)),
        ),
        ("at-a-fix", format!("--circle 0,{} --radius 50", lon(1.2))),
        (
            "brief",
            format!("--circle 0,{} --radius 50 --confirm 5", lon(0.5)),
        ),
    ] {
        rig.run(&format!(
            "zone set {name} --company c {shape} --danger --from always"
        ));
    }
    let drive = |step| Drive::from(monday("10:00"), step);
    let found = violations(&rig, drive(30 * SECOND).go(3 * MINUTE, 36.0));
    assert_eq!(
        pick_times(found),
        json!([[10, 30], [35, 60], [80, 90], [120, 150]])
    );
    let faster = |fix: &mut Fix| fix.speed = Speed::from_kmh(45.0);
    let winding = violations(&rig, drive(30 * SECOND).with(3 * MINUTE, 36.0, faster));
    assert_eq!(pick_times(winding), json!([[120, 150]]));
    let sparse = violations(&rig, drive(3 * MINUTE).go(6 * MINUTE, 36.0));
    assert_eq!(sparse, json!([]));
}

fn pick_times(violations: Value) -> Value {
    violations
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it[1], it[2]]))
        .collect()
}

#[test]
fn a_day_has_its_trips_stops_times_and_histograms() {
    let (rig, mut drive) = (Rig::new(), Drive::from(monday("08:00"), 10 * SECOND));
    drive
        .park(MINUTE)
        .go(4 * MINUTE, 0.0)
        .go(20 * MINUTE, 45.0)
        .go(MINUTE, 0.0)
        .go(10 * MINUTE, 72.0);
    // To shunt in the yard is no trip.
    drive
        .park(15 * MINUTE)
        .go(30 * SECOND, 6.0)
        .park(15 * MINUTE)
        .go(30 * MINUTE, 30.0)
        .park(5 * MINUTE);
    for (n, fix) in drive.fixes.iter_mut().enumerate() {
        let along_m = (fix.position.unwrap().lon_degrees() - 10.0) * KM_IN_A_DEGREE * 1000.0;
        (fix.odometer_m, fix.fuel_used_ml) = (
            Some(1_000_000 + along_m.round() as u32),
            Some(1000 + 10 * n as u32),
        );
        fix.rpm = Some(if fix.ignition == Some(true) { 1100 } else { 0 });
    }
    let found = rig.fold(&drive.take());

    let legs = found.legs.iter().map(|it| {
        json!([
            it.is_trip,
            text(it.start)[11..19],
            text(it.end)[11..19],
            it.distance_m.round()
        ])
    });
    assert_eq!(
        Value::from_iter(legs),
        json!([
            [false, "08:00:00", "08:04:50", 0.0],
            [true, "08:04:50", "08:36:00", 27_000.0],
            [false, "08:36:00", "09:06:20", 0.0],
            [true, "09:06:20", "09:36:30", 15_000.0],
            [false, "09:36:30", "09:41:20", 0.0],
        ])
    );
    assert_eq!(
        found.chart[..4],
        [
            (Stopped, MINUTE),
            (Idling, 230 * SECOND),
            (Driving, 1210 * SECOND),
            (Idling, 50 * SECOND)
        ]
    );
    let [sheet] = &found.sheets[..] else {
        panic!("{:?}", found.sheets)
    };
    assert_eq!(
        (sheet.start, sheet.end),
        (Some(monday("08:01")), Some(monday("09:36:30")))
    );
    assert_near(sheet.counts.distance_m, 42_050.0, 0.1);
    assert_eq!(sheet.odometer_m, Some([1_000_000, 1_042_050]));
    assert_eq!(
        (
            sheet.counts.driving_ms,
            sheet.counts.idling_ms,
            sheet.break_ms
        ),
        (3_670_000, 280_000, 1_780_000)
    );
    assert_eq!(
        (sheet.counts.top_kmh, sheet.counts.fuel_ml),
        (72.0, Some(6080))
    );
    assert_eq!(
        sheet.speeds_ms,
        [70_000, 0, 0, 1_800_000, 1_200_000, 0, 0, 600_000]
    );
    assert_eq!(sheet.rpms_ms, [0, 0, 0, 0, 3_930_000]);
    assert_eq!(
        found.hours,
        [(monday("08:00"), 1_860_000), (monday("09:00"), 1_810_000)]
    );
}

/// Each sheet's date, and the minutes driven.
fn days(rig: &Rig, start: &str, length: Millis) -> Vec<(String, Millis)> {
    let found = rig.fold(
        &Drive::from(at(start), 7 * MINUTE)
            .go(length + 7 * MINUTE, 50.0)
            .take(),
    );
    assert_eq!(
        found.hours.iter().map(|it| it.1).sum::<Millis>(),
        length / (7 * MINUTE) * 7 * MINUTE
    );
    assert!(found.hours.is_sorted_by(|a, b| a.0 < b.0));
    Vec::from_iter(
        found
            .sheets
            .iter()
            .map(|it| (it.date.to_string(), it.counts.driving_ms / MINUTE)),
    )
}

#[test]
fn days_start_when_the_company_says_and_are_as_long_as_its_clock_makes_them() {
    let rig = Rig::new();
    rig.run("company set c --time-zone Europe/Berlin --day-start 04:00 --from always");
    let expected = [
        ("2024-03-29", 60),
        ("2024-03-30", 23 * 60),
        ("2024-03-31", 4 * 60),
    ];
    assert_eq!(
        days(&rig, "2024-03-30T02:00Z", 28 * HOUR),
        expected.map(|(date, it)| (date.into(), it))
    );
}

#[test]
fn a_date_does_not_come_twice_when_the_time_zone_changes() {
    let rig = Rig::new();
    rig.run("company set c --time-zone Asia/Kolkata --from always");
    rig.run("company set c --time-zone America/Chicago --from 2024-03-04T12:00Z");
    let expected = [("2024-03-04", 20 * 60), ("2024-03-05", 8 * 60)];
    assert_eq!(
        days(&rig, "2024-03-04T10:00Z", 28 * HOUR),
        expected.map(|(date, it)| (date.into(), it))
    );
}

#[test]
fn the_later_of_a_shift_and_a_badge_says_who_drives() {
    let rig = Rig::new();
    rig.run("driver set A --company c");
    rig.run("driver set Bé --company c --badge ｋｅｙ１ --from always");
    rig.run("shift set --company c --vehicle v --driver A --start 2024-03-04T10:10 --end 2024-03-04T10:50");
    let shows = |badge| move |fix: &mut Fix| fix.badge = Some(badge);
    let mut drive = Drive::from(monday("10:00"), MINUTE);
    drive
        .with(MINUTE, 60.0, shows(Badge::of("key1")))
        .go(19 * MINUTE, 60.0);
    drive
        .with(MINUTE, 60.0, shows(Badge::of("key1")))
        .go(19 * MINUTE, 60.0);
    drive
        .with(MINUTE, 60.0, shows(Badge::SIGNED_OUT))
        .go(15 * MINUTE, 60.0);
    rig.import("v", &drive.take());
    let sheets = rig.json("report --company c");
    assert_eq!(
        pick(&sheets, "driver distance_km"),
        json!([["Bé", 30.0], ["A", 20.0], [null, 5.0]])
    );
    assert_eq!(
        pick(&sheets[1]["trips"], "distance_km"),
        json!([[10.0], [10.0]])
    );
}
