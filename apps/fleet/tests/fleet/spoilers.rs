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
    let zero = |fix: &mut Fix| fix.position = Position::from_degrees(0.0, 0.0);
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
