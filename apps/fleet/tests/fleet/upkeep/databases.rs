//! SQLite and PostgreSQL give the same, and one's rows can be copied to the other.

use fleet::home::Home;
use fleet::time::now;
use fleet::upkeep::copy_databases;

use super::export::unzip;
use super::*;

/// Over two days, with a break that is too short.
fn drive(start: Millis) -> Vec<Fix> {
    let mut drive = Drive::from(start, MINUTE);
    drive.go(3 * HOUR, 60.0).park(5 * MINUTE);
    drive.go(20 * MINUTE, 110.0).go(2 * HOUR, 45.0);
    drive.go(30 * MINUTE, 0.0).park(20 * HOUR);
    drive.go(2 * HOUR, 80.0).park(10 * MINUTE).take()
}

/// With late fixes, and then changes to the past.
fn work(rig: &Rig, start: Millis) {
    let (lon, fixes) = (Drive::lon, drive(start));
    rig.run("company set c --time-zone Asia/Tokyo --driving-rules japan --from always");
    rig.run("driver set Ann --company c --from always");
    rig.vehicle("c", "unheard");
    let server = rig.serve();
    rig.import("v", &[&fixes[..100], &fixes[200..]].concat());
    rig.import("v", &fixes[90..200]);
    for line in [
        format!("shift set --vehicle v --driver Ann --start {}", text(start)),
        format!(
            "zone set yard --circle 0,{} --radius 9000 --from always",
            lon(50.0)
        ),
        format!(
            "zone set pit --circle 0,{} --radius 9000 --danger --from always",
            lon(99.0)
        ),
        "vehicle set v --speed-limit 70 --from always".into(),
    ] {
        rig.run(&format!("{line} --company c"));
    }
    server.stop();
    rig.settle("v");
}

/// All that the commands say of the records.
fn reports(rig: &Rig) -> Vec<Value> {
    let commands = [
        "status",
        "report",
        "visits",
        "counts --by hour",
        "counts --by day",
        "counts --by year",
        "tachograph --vehicle v",
        "violations",
    ];
    let report = |command| {
        let mut rows = rig.json(&format!("{command} --company c"));
        let list = rows.as_array_mut().unwrap();
        list.retain(|row| row["is_withdrawn"] != true);
        assert!(!list.is_empty(), "{command}");
        rows
    };
    commands.map(report).into()
}

fn pages(rig: &Rig, start: Millis) -> Vec<Value> {
    let server = rig.serve_web("");
    let admin = rig.log_in(&server, "c", "admin");
    let [from, to] = [start - DAY, start + 3 * DAY].map(|it| text(it)[..10].to_owned());
    let (days, vehicle) = (format!("from={from}&to={to}"), rig.vehicle("c", "v"));
    let driver = admin.items("/drivers")[0]["id"].take();
    let paths = [
        format!("/summaries?by=driver&{days}"),
        format!("/summaries?by=vehicle&{days}"),
        format!("/drivers/{driver}/trend?by=week&{days}"),
        format!("/drivers/{driver}/trend?by=day&{days}"),
        format!("/work-sheets?{days}&limit=1"),
        format!("/violations?{days}&vehicle_id={vehicle}&kind=speeding&limit=1"),
        "/warnings".into(),
        "/time-left".into(),
    ];
    let page = |path: String| {
        let page = admin.get(&path).ok();
        assert!(page["items"][0].is_object(), "{path}");
        page
    };
    paths.map(page).into()
}

fn exported(rig: &Rig, name: &str) -> BTreeMap<String, String> {
    let path = rig.data().join(name);
    rig.run(&format!("company export c {}", path.display()));
    unzip(std::fs::read(path).unwrap())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_a_drive_gives_the_same_records_reports_and_scores_in_both_databases() {
    use_sqlite();
    let sqlite = Rig::new();
    use_postgres();
    let postgres = Rig::new();
    // It ends 12 hours ago, so it has warnings, and its driver has time left.
    let start = (now() / HOUR - 40) * HOUR;
    let [expected, found] = std::thread::scope(|scope| {
        let run = |rig| {
            scope.spawn(move || {
                work(rig, start);
                [reports(rig), pages(rig, start)].concat()
            })
        };
        [&sqlite, &postgres].map(run).map(|it| it.join().unwrap())
    });
    let kinds = pick(&expected[7], "kind").to_string();
    for kind in ["speeding", "idling", "danger_zone", "continuous_driving"] {
        assert!(kinds.contains(kind), "{kinds}");
    }
    assert!(expected[8]["items"][0]["score"]["points"].is_number());
    for (found, expected) in found.iter().zip(&expected) {
        assert_eq!(found, expected);
    }
    let [expected, found] = [&sqlite, &postgres].map(|rig| exported(rig, "all.zip"));
    for table in ["legs", "time_chart", "visits", "hours", "work_sheets"] {
        let file = format!("records/{table}.csv");
        assert_eq!(found[&file], expected[&file]);
    }
    postgres.refuses("backup nowhere", "use the servers' own tools");
    postgres.refuses("restore nowhere", "use the servers' own tools");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_a_copy_has_every_row_and_the_topology_goes_on_in_it() {
    use_sqlite();
    let ((rig, [vehicle, _]), target) = (two_companies(), TestDatabase::new());
    // Its ids are the last, and must not be used again.
    let last = rig.vehicle("gone", "gone");
    rig.run("company remove gone --confirm gone");
    let to = &Home {
        database: Some(target.url.clone()),
        ..rig.home().clone()
    };
    let all_rows = |home: &Home| {
        let schemas = [
            Store::SCHEMA,
            fleet::office::Office::SCHEMA,
            fleet::records::SCHEMA,
        ];
        let mut all = BTreeMap::new();
        for schema in &schemas {
            let db = Db::open(home, schema).unwrap();
            for (table, columns) in db.tables().unwrap() {
                let cells = |row: &fleet::database::Row<'_>| {
                    let cells = (0..columns.len()).map(|at| row.cell(at).unwrap());
                    Ok(format!("{:?}", Vec::from_iter(cells)))
                };
                let mut rows = db
                    .rows(&format!("SELECT * FROM {table}"), (), cells)
                    .unwrap();
                rows.sort();
                let is_copied = table != "last_copy" && table != "installation";
                all.extend((!rows.is_empty() && is_copied).then_some((table, rows)));
            }
        }
        all
    };
    copy_databases(rig.home(), to).unwrap();
    rig.run("driver set late-comer --company c");
    copy_databases(rig.home(), to).unwrap();
    assert_eq!(all_rows(to), all_rows(rig.home()));

    let store = Store::open(to).unwrap();
    let old = Store::open(rig.home()).unwrap();
    assert_ne!(store.installation().unwrap(), old.installation().unwrap());
    let new = store.edit(|it| it.ensure::<Company>(NOBODY, "new"));
    assert!(new.unwrap() > last + 2);
    let refusal = copy_databases(rig.home(), to).unwrap_err().to_string();
    assert!(refusal.contains("the database is in use"), "{refusal}");

    let late = Drive::from(monday("07:00"), MINUTE).go(HOUR, 60.0).take();
    let backfill = fleet::service::Backfill::new(late).unwrap();
    // While the directory has records, its state belongs with those.
    assert!(backfill.send(to, vehicle).is_err());
    std::fs::remove_file(fleet::records::file(rig.data())).unwrap();
    backfill.send(to, vehicle).unwrap();
    let db = Db::open(to, &fleet::records::SCHEMA).unwrap();
    let fixes = "SELECT sum(fixes) FROM work_sheets WHERE vehicle = ?";
    assert_eq!(db.value(fixes, [vehicle]).unwrap(), Some(8 * 60));
    let repeats = "violation_changes GROUP BY serial HAVING count(*) > 1";
    assert!(!db.exists(&format!("SELECT 1 FROM {repeats}"), ()).unwrap());
}
