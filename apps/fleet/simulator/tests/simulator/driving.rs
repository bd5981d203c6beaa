use fleet_protocols::{Fix, Millis};
use fleet_simulator::Vehicle;

const START: Millis = 1_800_000_000_000;

fn drive(seed: u64, step: Millis, count: usize) -> Vec<Fix> {
    let mut vehicle = Vehicle::new(seed, START);
    (0..count).map(|_| vehicle.advance(step)).collect()
}

fn kmh(fix: &Fix) -> f64 {
    fix.speed.unwrap().kmh()
}

fn metres(from: &Fix, to: &Fix) -> f64 {
    let (from, to) = (from.position.unwrap(), to.position.unwrap());
    let east = (to.lon_degrees() - from.lon_degrees()) * from.lat_degrees().to_radians().cos();
    east.hypot(to.lat_degrees() - from.lat_degrees()) * 111_195.0
}

#[test]
fn the_seed_decides_the_drive() {
    assert_eq!(drive(7, 1000, 500), drive(7, 1000, 500));
    assert_ne!(drive(7, 1000, 500), drive(8, 1000, 500));
}

#[test]
fn positions_speeds_and_the_odometer_agree() {
    for seed in 0..16 {
        let fixes = drive(seed, 1000, 3600);
        let mut by_speed = 0.0;
        for [from, to] in fixes.array_windows() {
            let driven = (kmh(from) + kmh(to)) / 2.0 / 3.6;
            assert_eq!(to.time - from.time, 1000);
            assert!((metres(from, to) - driven).abs() < 3.0, "{from:?} {to:?}");
            assert!(
                (-17.0..3.7).contains(&(kmh(to) - kmh(from))),
                "{from:?} {to:?}"
            );
            assert!(to.fuel_used_ml >= from.fuel_used_ml);
            assert!(to.ignition == Some(true) || (kmh(to), to.rpm) == (0.0, Some(0)));
            by_speed += driven;
        }
        let by_odometer = fixes[3599].odometer_m.unwrap() - fixes[0].odometer_m.unwrap();
        assert!((by_speed / f64::from(by_odometer) - 1.0).abs() < 0.002);
    }
}

#[test]
fn in_the_first_minute_most_move_and_a_few_offend() {
    for (step, a_second) in [(1000, 1), (125, 8)] {
        let drives: Vec<_> = (0..400)
            .map(|seed| drive(seed, step, 60 * a_second))
            .collect();
        let count = |seconds: usize, offends: &dyn Fn(&[Fix]) -> bool| {
            let has = |fixes: &&Vec<Fix>| fixes.windows(seconds * a_second + 1).any(offends);
            drives.iter().filter(has).count()
        };
        let speeding = count(10, &|fixes| fixes.iter().all(|fix| kmh(fix) > 100.0));
        let over_revving = count(5, &|fixes| fixes.iter().all(|fix| fix.rpm > Some(3500)));
        let harsh = count(1, &|fixes| kmh(&fixes[0]) - kmh(&fixes[a_second]) > 10.6);
        for offenders in [speeding, over_revving, harsh] {
            assert!(
                (5..40).contains(&offenders),
                "{speeding} {over_revving} {harsh}"
            );
        }
        assert!(drives.iter().filter(|fixes| kmh(&fixes[0]) > 10.0).count() > 380);
    }
}

#[test]
fn days_are_spent_near_the_depot_and_nights_parked() {
    for seed in 0..8 {
        let fixes = drive(seed, 15_000, 3 * 5760);
        assert!(fixes.iter().all(|fix| metres(&fixes[0], fix) < 45_000.0));
        let running = fixes
            .iter()
            .filter(|fix| fix.ignition == Some(true))
            .count();
        assert!((5 * 240..10 * 240).contains(&(running / 3)), "{running}");
        let km = (fixes[fixes.len() - 1].odometer_m.unwrap() - fixes[0].odometer_m.unwrap()) / 1000;
        assert!((150..500).contains(&(km / 3)), "{km}");
        assert!(fixes[0].badge.is_some());
        for [before, fix] in fixes.array_windows() {
            let starts = (before.ignition, fix.ignition) == (Some(false), Some(true));
            assert_eq!(fix.badge.is_some(), starts);
        }
    }
}
