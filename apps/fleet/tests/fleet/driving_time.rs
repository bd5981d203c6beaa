//! Japan's and the EU's limits on driving time.

use fleet::analysis::{Stint, judge_week};
use fleet::master::DrivingRules::{self, Eu, Japan};
use rainband_rig::wait_until;

use crate::rig::*;

/// Minutes of driving and of pause, in turn, from Monday's start. Each violation is its kind, the
/// minute at which it starts, and its peak and limit in minutes.
fn judge(rules: DrivingRules, minutes: &[i64]) -> Value {
    let (week, mut time) = (monday("00:00"), monday("00:00"));
    let stints = Vec::from_iter(minutes.chunks(2).map(|pair| {
        let start = time;
        time += pair.iter().sum::<i64>() * MINUTE;
        Stint {
            vehicle: 1,
            start,
            end: start + pair[0] * MINUTE,
            place: None,
            rules,
            is_ongoing: false,
        }
    }));
    let in_minutes = |hours: Option<f64>| (hours.unwrap() * 60.0).round() as i64;
    let found = judge_week(week, &stints).violations.into_iter();
    found
        .map(|(_, it)| {
            json!([
                it.kind.to_string(),
                (it.start - week) / MINUTE,
                in_minutes(it.peak),
                in_minutes(it.limit)
            ])
        })
        .collect()
}

#[test]
fn japan_wants_thirty_minutes_in_parts_of_roughly_ten_after_four_hours() {
    for [a, b, c] in [[30, 0, 0], [9, 10, 11], [9, 9, 12], [10, 10, 10]] {
        assert_eq!(
            judge(Japan, &[80, c, 80, b, 80, a, 200]),
            json!([]),
            "{a} {b} {c}"
        );
    }
    assert_eq!(
        judge(Japan, &[241]),
        json!([["continuous_driving", 240, 241, 240]])
    );
    assert_eq!(
        judge(Japan, &[200, 29, 100]),
        json!([["continuous_driving", 269, 300, 240]])
    );
    assert_eq!(
        judge(Japan, &[60, 9, 60, 9, 60, 9, 60, 12, 10]),
        json!([["continuous_driving", 279, 250, 240]])
    );
    assert_eq!(
        judge(Japan, &[100, 5, 100, 25, 50]),
        json!([["continuous_driving", 270, 250, 240]])
    );
}

#[test]
fn the_eu_wants_forty_five_minutes_or_fifteen_and_then_thirty() {
    assert_eq!(judge(Eu, &[270, 45, 270]), json!([]));
    assert_eq!(judge(Eu, &[120, 15, 150, 30, 200]), json!([]));
    assert_eq!(
        judge(Eu, &[120, 30, 150, 15, 30]),
        json!([["continuous_driving", 315, 300, 270]])
    );
    assert_eq!(
        judge(Eu, &[270, 44, 1]),
        json!([["continuous_driving", 314, 271, 270]])
    );
}

/// Days of so many hours each, in four parts with breaks between them.
fn days(hours: &[f64]) -> Vec<i64> {
    let day = |hours: &f64| {
        let part = (hours * 15.0) as i64;
        [part, 45, part, 45, part, 45, part, 24 * 60 - 4 * part - 135]
    };
    hours.iter().flat_map(day).collect()
}

#[test]
fn the_eu_allows_nine_hours_a_day_and_ten_twice_a_week() {
    assert_eq!(judge(Eu, &days(&[10.0, 9.0, 10.0, 9.0])), json!([]));
    assert_eq!(
        judge(Eu, &days(&[10.0, 10.0, 10.0])),
        json!([["daily_driving", 2 * 1440 + 540 + 135, 600, 540]])
    );
    assert_eq!(
        judge(Eu, &days(&[11.0])),
        json!([["daily_driving", 600 + 135, 660, 600]])
    );
}

#[test]
fn japan_allows_nine_hours_as_the_mean_with_either_neighbouring_day() {
    assert_eq!(judge(Japan, &days(&[10.0, 10.0, 8.0, 12.0])), json!([]));
    assert_eq!(
        judge(Japan, &days(&[10.0, 10.0, 9.0, 8.0])),
        json!([["daily_driving", 1440, 570, 540]])
    );
}

#[test]
fn the_clock_follows_the_driver_from_one_vehicle_to_another() {
    let rig = Rig::new();
    rig.run("company set c --driving-rules japan --from always");
    rig.run("vehicle set w --company c");
    rig.run("driver set A --company c");
    rig.run("driver set B --company c");
    rig.run("shift set --company c --vehicle v --driver A --start 2024-03-04T08:00");
    rig.run("shift set --company c --vehicle w --driver A --start 2024-03-04T10:35");
    let _server = rig.serve();
    let shown = || {
        rig.show(
            "violations",
            "kind vehicle driver start_time peak is_ongoing is_withdrawn",
        )
    };
    rig.import(
        "v",
        &Drive::from(monday("08:00"), MINUTE)
            .go(150 * MINUTE, 60.0)
            .park(MINUTE)
            .take(),
    );
    let mut second = Drive::from(monday("10:35"), MINUTE);
    // A piece at a time, as it would come live.
    for _ in 0..3 {
        rig.import("w", &second.go(30 * MINUTE, 60.0).take());
        assert_eq!(shown(), json!([]));
    }
    rig.import("w", &second.go(16 * MINUTE, 60.0).take());
    assert_eq!(
        shown(),
        json!([[
            "continuous_driving",
            "w",
            "A",
            "2024-03-04T12:05:00Z",
            4.25,
            true,
            false
        ]])
    );
    rig.import("w", &second.go(14 * MINUTE, 60.0).park(MINUTE).take());
    assert_eq!(
        shown(),
        json!([[
            "continuous_driving",
            "w",
            "A",
            "2024-03-04T12:05:00Z",
            4.5,
            false,
            false
        ]])
    );

    rig.run("shift set --company c --vehicle v --driver B --start 2024-03-04T08:00");
    wait_until(|| rig.show("violations", "is_withdrawn") == json!([[true]]));
    assert_eq!(
        rig.show("report", "vehicle driver"),
        json!([["v", "B"], ["w", "A"]])
    );
}
