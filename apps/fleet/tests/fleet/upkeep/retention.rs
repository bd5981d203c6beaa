//! A company that keeps 31 days is compared with its twin, which keeps all.

use fleet::records::Reports;
use fleet::time::now;
use rainband_rig::wait_until;

use super::*;

/// The twins have the same ids.
struct Twins {
    pruned: Rig,
    whole: Rig,
    vehicle: Id,
    /// The start of the first day that is kept.
    horizon: Millis,
}

impl Twins {
    fn new() -> Self {
        // So that no working day ends during the test.
        let day_start = (now() / HOUR - 12) * HOUR;
        let [pruned, whole] = ["--keep-days 31", ""].map(|keep| {
            let (rig, clock) = (Rig::new(), &text(day_start)[11..16]);
            rig.run(&format!(
                "company set c --day-start {clock} --driving-rules japan --from always {keep}"
            ));
            rig
        });
        Self {
            vehicle: pruned.vehicle("c", "v"),
            horizon: day_start - 31 * DAY,
            pruned,
            whole,
        }
    }

    fn both(&self, change: impl Fn(&Rig)) {
        [&self.pruned, &self.whole].into_iter().for_each(change);
    }

    /// Starts the service, which prunes at once, and waits until only the twin's kept days are left.
    fn prune(&self) -> Server {
        let server = self.pruned.serve();
        let (vehicle, horizon) = (self.vehicle, self.horizon);
        let first = Period::of(vehicle, horizon).start(vehicle);
        wait_until(|| {
            records(&self.pruned, vehicle) == records_after(&self.pruned, vehicle, horizon)
                && stored_fixes(&self.pruned, vehicle)
                    .iter()
                    .all(|it| it.time >= first)
        });
        assert_eq!(
            records(&self.pruned, vehicle),
            records_after(&self.whole, vehicle, horizon)
        );
        let mut kept = stored_fixes(&self.whole, vehicle);
        kept.retain(|it| it.time >= first);
        assert_eq!(stored_fixes(&self.pruned, vehicle), kept);
        server
    }

    /// Each day's second trip of 200 km starts with the working day, and breaks the rule on
    /// continuous driving only together with the first.
    fn drive(&self, days: std::ops::Range<i64>) -> Vec<Fix> {
        let mut drive = Drive::from(0, 5 * MINUTE);
        for day in days {
            drive.time = self.horizon + day * DAY - 205 * MINUTE;
            drive.go(200 * MINUTE, 60.0).park(5 * MINUTE);
            drive.go(200 * MINUTE, 60.0).park(10 * MINUTE);
        }
        drive.take()
    }
}

#[test]
fn the_kept_days_are_exact_through_late_fixes_repeats_and_changes_from_always() {
    let twins = Twins::new();
    let fixes = twins.drive(-3..3);
    twins.both(|rig| {
        rig.run("device set osmand phone --company c --vehicle v");
        rig.import("v", &fixes);
    });
    let server = twins.prune();
    let days = twins.pruned.show("report", "date");
    assert_eq!(
        days,
        json!([0, 1, 2].map(|day| [text(twins.horizon + day * DAY)[..10].to_owned()]))
    );
    let verdicts = twins.pruned.show("violations", "kind");
    assert_eq!(verdicts, json!(vec![["continuous_driving"]; 3]));
    server.stop();

    twins.both(|rig| {
        let server = rig.serve();
        // In the first trip of the drive, and in the first that is kept.
        for (start, km) in [(fixes[0].time, 0.0), (twins.horizon, 1400.0)] {
            let detour = format!("lat=0.01&lon={}", Drive::lon(km + 102.5));
            server.report("phone", start + 205 * MINUTE / 2, &detour);
            let lon = Drive::lon(km + 50.0);
            rig.run(&format!(
                "zone set at-{km} --company c --circle 0,{lon} --radius 6000 --danger --from always"
            ));
        }
        rig.import("v", &fixes);
        rig.settle("v");
        server.stop();
    });
    let server = twins.prune();
    let zones = twins.pruned.show("violations", "zone is_withdrawn");
    assert_eq!(
        zones,
        json!([
            [null, false],
            ["at-1400", false],
            [null, false],
            [null, false]
        ])
    );
    drop(server);
}

#[test]
fn a_vehicle_that_has_lost_all_its_days_goes_on_as_if_it_had_them() {
    let twins = Twins::new();
    let fixes = twins.drive(-9..-7);
    let (last, fixes) = fixes.split_last().unwrap();
    twins.both(|rig| rig.import("v", fixes));
    let server = twins.prune();
    assert_eq!(twins.pruned.show("report", "date"), json!([]));

    let file = twins.pruned.data().join("old.csv");
    std::fs::write(
        &file,
        format!("time,lat,lon\n{},0,10\n", text(fixes[0].time)),
    )
    .unwrap();
    let import = format!("import {} --company c --vehicle v", file.display());
    let outcome = twins.pruned.json(&import);
    assert_eq!(outcome["fixes"], 0);
    assert!(
        outcome["notes"]
            .to_string()
            .contains("retention has removed their days: 1")
    );

    let mut next = Drive::from(twins.horizon + 20 * DAY, MINUTE);
    let next = next
        .with(HOUR, 0.0, |it| it.position = last.position)
        .take();
    twins.both(|rig| {
        rig.run("company set c --idling-for 600 --from always");
        rig.settle("v");
        rig.import("v", &next);
    });
    server.stop();
    let _server = twins.prune();
    assert_eq!(twins.pruned.show("report", "fixes"), json!([[60]]));
}

#[test]
fn acknowledgements_go_with_their_violations_and_logs_by_their_age() {
    let twins = Twins::new();
    let (rig, horizon) = (&twins.pruned, twins.horizon);
    let mut drive = Drive::from(horizon - 3 * HOUR, MINUTE);
    for _ in 0..3 {
        drive.go(80 * MINUTE, 120.0).park(40 * MINUTE);
    }
    twins.both(|rig| rig.import("v", &drive.fixes));
    let (office, records) = (rig.database("office"), rig.database("records"));
    let starts = [-3, -1, 1].map(|hours| horizon + hours * HOUR);
    assert_eq!(
        rig.show("violations", "start_time"),
        json!(starts.map(|it| [text(it)]))
    );
    let key = |start| {
        format!("{}-{start}-speeding-0-0", twins.vehicle)
            .parse()
            .unwrap()
    };
    let reports = Reports::open(rig.home()).unwrap();
    (reports.acknowledge(&starts.map(key), "admin@example.com", None)).unwrap();
    for days in [401, 399] {
        let entry = "INSERT INTO audit VALUES (?1, 0, ?2, '', '', '', '', NULL, false)";
        office.execute(entry, [days, now() - days * DAY]).unwrap();
    }
    let age = "UPDATE violation_changes SET time = time - ? * CASE serial WHEN 1 THEN 8 ELSE 6 END";
    records.execute(age, [DAY]).unwrap();

    let _server = twins.prune();
    wait_until(|| count(&records, "acknowledgements") < 3);
    let kept = format!("acknowledgements WHERE start_time >= {}", starts[1]);
    assert_eq!(count(&records, &kept), 2);
    assert_eq!(
        [
            count(&office, "audit"),
            count(&office, "audit WHERE id = 399")
        ],
        [1, 1]
    );
    assert_eq!(count(&records, "violation_changes WHERE serial <= 2"), 1);
}
