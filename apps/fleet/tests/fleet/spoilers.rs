//! What devices get wrong does not reach the totals.

use crate::rig::*;

/// Ten minutes parked, and 10 km at 60 km/h.
fn drive(step: Millis) -> Vec<Fix> {
    let mut drive = Drive::from(monday("10:00"), step);
    drive.park(10 * MINUTE).go(10 * MINUTE + step, 60.0);
    drive.take()
}

fn check(step: Millis, tolerance_m: f64, spoil: impl Fn(&mut [Fix])) {
    let (rig, mut fixes) = (Rig::new(), drive(step));
    rig.run("company set c --harsh-acceleration 0 --from always");
    spoil(&mut fixes);
    let found = rig.fold(&fixes);
    assert_near(found.sheets[0].counts.distance_m, 10_000.0, tolerance_m);
    assert_near(found.sheets[0].counts.top_kmh, 60.0, 0.1);
    assert_eq!(found.legs.iter().filter(|leg| leg.is_trip).count(), 1);
    assert_eq!(found.violations, []);
}

fn move_north(fixes: &mut [Fix], degrees: f64) {
    for fix in fixes {
        fix.position = Position::from_degrees(degrees, fix.position.unwrap().lon_degrees());
    }
}

#[test]
fn a_jump_adds_no_distance() {
    for (step, degrees) in [(SECOND, 0.003), (10 * SECOND, 0.02), (MINUTE, 30.0)] {
        check(step, 1.0, |fixes| {
            let quarter = fixes.len() / 4;
            move_north(&mut fixes[quarter..=quarter + 1], degrees);
            move_north(&mut fixes[3 * quarter..=3 * quarter], -degrees);
        });
    }
}

#[test]
fn a_jump_that_lasts_adds_none_either() {
    check(SECOND, 20.0, |fixes| {
        move_north(&mut fixes[100..300], 0.5);
        move_north(&mut fixes[800..1000], 0.5);
    });
}

#[test]
fn a_first_fix_in_the_wrong_place_is_left_behind() {
    check(SECOND, 1.0, |fixes| move_north(&mut fixes[..1], 45.0));
}

#[test]
fn zero_zero_is_no_place_however_long_it_lasts() {
    let zero = |fix: &mut Fix| (fix.position, fix.speed) = (Some(Position::ZERO), Some(Speed(0)));
    check(SECOND, 1.0, |fixes| {
        fixes[700..720].iter_mut().for_each(zero)
    });
    check(10 * SECOND, 1.0, |fixes| {
        [0..20, 30..50, 70..100]
            .into_iter()
            .for_each(|it| fixes[it].iter_mut().for_each(zero))
    });
}

#[test]
fn drift_adds_no_distance() {
    check(SECOND, 45.0, |fixes| {
        (0..600).for_each(|n| move_north(&mut fixes[n..=n], (n * 7 % 10) as f64 * 0.000_04))
    });
}

#[test]
fn a_leap_in_the_reported_speed_is_no_violation() {
    check(SECOND, 1.0, |fixes| {
        (fixes[700].speed, fixes[800].speed) = (Speed::from_kmh(140.0), Speed::from_kmh(0.0));
    });
}

#[test]
fn positions_alone_give_distance_and_speed_even_if_they_are_repeated() {
    check(SECOND, 1.0, |fixes| {
        fixes.iter_mut().for_each(|fix| fix.speed = None)
    });
    check(SECOND, 1.0, |fixes| {
        for n in 0..fixes.len() {
            (fixes[n].speed, fixes[n].position) = (None, fixes[n / 12 * 12].position);
        }
    });
}

#[test]
fn a_speed_that_is_stuck_at_zero_loses_little_distance() {
    let (rig, mut fixes) = (Rig::new(), drive(10 * SECOND));
    fixes
        .iter_mut()
        .for_each(|fix| fix.speed = Speed::from_kmh(0.0));
    assert_near(
        rig.fold(&fixes).sheets[0].counts.distance_m,
        10_000.0,
        700.0,
    );
}

#[test]
fn counters_that_leap_or_start_again_spoil_no_total() {
    let (rig, mut fixes) = (Rig::new(), drive(MINUTE));
    for (n, fix) in (0_u32..).zip(&mut fixes) {
        let base = if n < 15 { 900_000 } else { 20_000 };
        let reading = [None, Some(0), Some(4_000_000_000), Some(17)]
            .get(n as usize % 9)
            .copied()
            .flatten();
        fix.odometer_m = reading.or(Some(base + n.saturating_sub(10) * 1000));
        fix.fuel_used_ml = reading.or(Some(900_000 + n * 100));
    }
    (
        fixes[19].odometer_m,
        fixes[20].odometer_m,
        fixes[20].fuel_used_ml,
    ) = (Some(29_000), Some(30_000), Some(902_000));
    let sheet = rig.fold(&fixes).sheets.remove(0);
    let [first, last] = sheet.odometer_m.unwrap();
    assert_near(f64::from(last - first), 10_000.0, 2.0);
    assert_eq!((last, sheet.counts.fuel_ml), (30_000, Some(2000)));
}

#[test]
fn a_jump_between_sparse_fixes_is_taken_back_by_the_next() {
    check(30 * SECOND, 1.0, |fixes| {
        fixes.iter_mut().for_each(|fix| fix.speed = None);
        [5, 30]
            .into_iter()
            .for_each(|n| move_north(&mut fixes[n..=n], 0.014));
    });

    let (rig, mut fixes) = (
        Rig::new(),
        Drive::from(monday("00:00"), HOUR).park(6 * HOUR).take(),
    );
    rig.run("zone set pit --company c --circle 0.2,10 --radius 100 --danger --from always");
    move_north(&mut fixes[3..4], 0.2);
    rig.import("v", &fixes[..4]);
    assert_eq!(
        rig.show("violations", "kind is_withdrawn"),
        json!([["danger_zone", false]])
    );
    rig.import("v", &fixes[4..]);
    assert_eq!(
        rig.show("violations", "kind is_withdrawn"),
        json!([["danger_zone", true]])
    );
    assert_eq!(
        rig.show("report", "distance_km driving_s danger_zone trips"),
        json!([[0.0, 0.0, 0, []]])
    );
}

fn blind(fix: &mut Fix) {
    (fix.position, fix.speed) = (None, None);
}

#[test]
fn a_tunnel_is_driven_through_and_a_garage_is_not() {
    let (rig, mut drive) = (Rig::new(), Drive::from(monday("10:00"), 10 * SECOND));
    drive
        .go(MINUTE, 72.0)
        .with(11 * MINUTE, 72.0, blind)
        .go(MINUTE, 72.0)
        .go(MINUTE, 12.0);
    drive
        .with(MINUTE, 0.0, blind)
        .with(20 * MINUTE, 0.0, |fix| {
            blind(fix);
            fix.ignition = Some(false);
        });
    let found = rig.fold(&drive.fixes);
    let counts = found.sheets[0].counts;
    assert_eq!(
        (
            counts.driving_ms,
            counts.idling_ms,
            found.sheets[0].break_ms
        ),
        (14 * MINUTE, MINUTE, 0)
    );
    assert_near(counts.distance_m, 15_767.0, 1.0);
    assert_eq!(
        Vec::from_iter(found.legs.iter().map(|leg| leg.is_trip)),
        [true, false]
    );
}

#[test]
fn a_ferry_is_not_driven_but_an_ignition_that_is_never_on_stops_nothing() {
    let off = |fix: &mut Fix| fix.ignition = Some(false);
    for step in [MINUTE, HOUR] {
        let (rig, mut drive) = (Rig::new(), Drive::from(monday("00:00"), MINUTE));
        drive.go(10 * MINUTE, 60.0).park(MINUTE).step = step;
        let sheet = rig
            .fold(&drive.with(8 * HOUR, 35.0, off).take())
            .sheets
            .remove(0);
        assert_eq!(
            (sheet.counts.distance_m.round(), sheet.counts.driving_ms),
            (10_000.0, 10 * MINUTE)
        );
    }
    check(SECOND, 1.0, |fixes| fixes.iter_mut().for_each(off));
}

#[test]
fn red_lights_at_sparse_fixes_are_no_idling() {
    let (rig, mut drive) = (Rig::new(), Drive::from(monday("10:00"), 5 * MINUTE));
    let found = rig.fold(
        &drive
            .with(HOUR, 36.0, |fix| fix.speed = Speed::from_kmh(0.0))
            .take(),
    );
    assert_eq!(
        (found.violations, found.sheets[0].counts.idling_ms),
        (Vec::new(), 0)
    );
}

#[test]
fn a_device_that_sleeps_in_a_zone_has_visited_it() {
    let (rig, mut drive) = (Rig::new(), Drive::from(monday("18:00"), 10 * SECOND));
    rig.run(&format!(
        "zone set depot --company c --circle 0,{} --radius 50 --from always",
        Drive::lon(1.0)
    ));
    drive.go(100 * SECOND, 36.0).park(10 * SECOND).time += 14 * HOUR;
    let visits = rig
        .fold(&drive.with(30 * SECOND, 36.0, blind).go(MINUTE, 36.0).take())
        .violations;
    assert_eq!(
        Vec::from_iter(visits.iter().map(|it| (it.start, it.end))),
        [(monday("18:01:40"), monday("08:02:20") + DAY)]
    );
}
