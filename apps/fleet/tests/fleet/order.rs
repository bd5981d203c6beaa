//! The records are the same whatever the order in which fixes and master data arrive.

use fastrand::Rng;
use fleet::service::Backfill;
use fleet_protocols::{Alarm, Badge};

use crate::rig::*;

/// Three days with long hours, silences, glitches, alarms and changes of driver.
fn awkward_days(rng: &mut Rng) -> Vec<Fix> {
    let (mut drive, mut odometer) = (Drive::from(monday("03:00") - DAY, MINUTE), 5_000_000);
    while drive.time < monday("03:00") + 2 * DAY {
        drive.step = rng.choice([MINUTE, MINUTE, 5 * MINUTE]).unwrap();
        let length = rng.i64(1..30) * drive.step;
        match rng.u8(..12) {
            0 => drive.time += rng.i64(0..36_000) * SECOND,
            1 => _ = drive.park(length),
            2 => _ = drive.go(length / 2, 0.0),
            3 => {
                drive.step = SECOND;
                for kmh in [30.0, 45.0, 45.0, 20.0] {
                    drive.with(rng.i64(1..8) * SECOND, kmh, |fix| {
                        fix.rpm = Some(kmh as u16 * 80)
                    });
                }
            }
            _ => _ = drive.go(length, rng.choice([20.0, 60.0, 80.0, 110.0]).unwrap()),
        }
    }
    let mut fixes = drive.take();
    for fix in &mut fixes {
        odometer += 300;
        (fix.odometer_m, fix.fuel_used_ml) = (Some(odometer), Some(odometer / 4));
        match rng.u8(..150) {
            0 => fix.position = Position::from_degrees(0.0, 0.0),
            1 => fix.position = Position::from_degrees(40.0, 100.0),
            2 => (fix.position, fix.speed) = (None, None),
            3 => fix.odometer_m = Some(rng.u32(..)),
            6 => fix.position = fix.position.map(|it| Position { lat: 150_000, ..it }),
            4 => fix.alarms.insert(Alarm::Sos),
            5 => {
                fix.badge = Some(
                    rng.choice([Badge::of("a"), Badge::of("b"), Badge::SIGNED_OUT])
                        .unwrap(),
                )
            }
            _ => {}
        }
    }
    let twins = Vec::from_iter(fixes.iter().step_by(97).map(|&fix| Fix {
        heading: Some(7),
        ..fix
    }));
    fixes.extend(twins);
    fixes.sort();
    fixes
}

fn master_data(rules: &str) -> Vec<String> {
    let lon = Drive::lon;
    vec![
        format!("company set {{}} --time-zone Asia/Kolkata --day-start 04:30 --driving-rules {rules} --from always"),
        "vehicle set v --company {} --speed-limit 70 --from 2024-03-04T12:00".into(),
        "driver set A --company {} --badge a --from always".into(),
        "driver set B --company {} --badge b --from always".into(),
        "shift set --company {} --vehicle v --driver B --start 2024-03-05T09:00 --end 2024-03-05T20:00".into(),
        format!("zone set pit --company {{}} --circle 0,{} --radius 20000 --danger --from always", lon(300.0)),
        format!("zone set road --company {{}} --corridor 0,{}~0,{} --radius 50 --speed-limit 50 --from 2024-03-04", lon(500.0), lon(900.0)),
    ]
}

/// In batches, with repeats.
fn arrivals(fixes: &[Fix], style: u64, rng: &mut Rng) -> Vec<Vec<Fix>> {
    let mut batches = match style % 4 {
        0 => Vec::from_iter(fixes.rchunks(fixes.len().div_ceil(5)).map(Vec::from)),
        // A fix here and there comes days late.
        1 => {
            let (late, timely) = fixes
                .iter()
                .partition::<Vec<Fix>, _>(|_| rng.u16(..300) == 0);
            vec![timely, late]
        }
        _ => {
            let (mut batches, run) = (vec![Vec::new(); 5], rng.choice([1, 7, 60]).unwrap());
            fixes
                .chunks(run)
                .for_each(|run| batches[rng.usize(..5)].extend(run));
            batches
        }
    };
    for batch in &mut batches {
        batch.extend(rng.choose_multiple(fixes, if style % 4 == 2 { 20 } else { 0 }));
    }
    batches.push(rng.choose_multiple(fixes.iter().copied(), 5));
    batches
}

fn records(rig: &Rig, company: &str) -> Vec<Value> {
    let commands = [
        "report",
        "violations",
        "visits",
        "counts --by hour",
        "tachograph --vehicle v",
        "status",
    ];
    let rows = commands.iter().flat_map(|command| {
        serde_json::from_value::<Vec<Value>>(rig.json(&format!("{command} --company {company}")))
            .unwrap()
    });
    // Each company's things have ids of their own.
    let without_ids = |row: Value| {
        let fields = row.as_object().unwrap().clone().into_iter();
        fields
            .filter(|(name, _)| name != "id" && !name.ends_with("_id"))
            .collect()
    };
    rows.filter(|row| row["is_withdrawn"] != true)
        .map(without_ids)
        .collect()
}

fn check(seed: u64) {
    let (rig, mut rng) = (Rig::new(), Rng::with_seed(seed));
    let (fixes, master_data) = (
        awkward_days(&mut rng),
        master_data(["japan", "eu"][seed as usize % 2]),
    );
    let apply = |company: &str, line: &String| drop(rig.run(&line.replace("{}", company)));
    master_data.iter().for_each(|line| apply("c", line));
    // In order, and with the state loaded anew for each piece.
    fixes
        .chunks(fixes.len().div_ceil(4))
        .for_each(|piece| rig.import("v", piece));
    let _server = rig.serve();
    let expected = records(&rig, "c");
    let kinds = std::collections::BTreeSet::from_iter(
        expected.iter().filter_map(|row| row["kind"].as_str()),
    );
    assert!(kinds.len() >= 5, "{kinds:?}");

    std::thread::scope(|scope| {
        for style in 0..4 {
            let (mut rng, rig, fixes, expected, master_data) =
                (rng.fork(), &rig, &fixes, &expected, &master_data);
            scope.spawn(move || {
                let company = &format!("order-{style}");
                let (vehicle, mut lines) = (rig.vehicle(company, "v"), master_data.iter());
                let send = |fixes| {
                    Backfill::new(fixes)
                        .unwrap()
                        .send(rig.home(), vehicle)
                        .unwrap()
                };
                for batch in arrivals(fixes, style, &mut rng) {
                    lines
                        .by_ref()
                        .take(if style == 3 { 1 } else { 99 })
                        .for_each(|line| apply(company, line));
                    send(batch);
                }
                lines.for_each(|line| apply(company, line));
                // The news of the master data takes another way than the fixes, and may come after them.
                let (started, mut found) = (std::time::Instant::now(), records(rig, company));
                while style == 3 && found != *expected && started.elapsed().as_secs() < 60 {
                    send(Vec::new());
                    found = records(rig, company);
                }
                for (found, expected) in found.iter().zip(expected) {
                    assert_eq!(found, expected, "seed {seed}, style {style}");
                }
                assert_eq!(found.len(), expected.len(), "seed {seed}, style {style}");
            });
        }
    });
}

/// `FLEET_SEEDS` asks for more.
#[test]
fn any_order_of_arrival_with_repeats_gives_the_same_records() {
    (0..std::env::var("FLEET_SEEDS").map_or(2, |it| it.parse().unwrap())).for_each(check);
}

#[test]
fn a_violation_that_late_fixes_disprove_is_withdrawn_visibly() {
    let rig = Rig::new();
    let fixes = Drive::from(monday("10:00"), 5 * SECOND)
        .go(5 * SECOND, 110.0)
        .go(5 * SECOND, 95.0)
        .go(5 * SECOND, 110.0)
        .go(MINUTE, 90.0)
        .take();
    rig.import("v", &[&fixes[..1], &fixes[2..]].concat());
    assert_eq!(
        rig.show("violations", "kind is_withdrawn"),
        json!([["speeding", false]])
    );
    assert_eq!(rig.show("report", "speeding"), json!([[1]]));
    rig.import("v", &fixes[1..2]);
    assert_eq!(
        rig.show("violations", "kind is_withdrawn"),
        json!([["speeding", true]])
    );
    assert_eq!(rig.show("report", "speeding"), json!([[0]]));
}
