use fleet::analysis::Reading;
use fleet::raw_log::Import;
use rainband_rig::wait_until;

use super::*;

fn remains(rig: &Rig, company: Id, vehicle: Id) -> Vec<String> {
    let parts = ["master", "records", "office"].map(|it| rig.database(it));
    let each = parts.iter().map(|db| tables_of(db, company, vehicle));
    each.flatten().collect()
}

/// Of `analyse` and of `drivers`.
fn keys_in_state(rig: &Rig) -> Vec<u64> {
    let state = rainband::operate::inspect_state(&rig.data().join("state")).unwrap();
    let keyed = state.parts.iter().filter(|it| it.part == "keyed");
    keyed.map(|it| it.keys.unwrap()).collect()
}

fn report(server: &Server, phone: &str, clock: &str) -> u16 {
    let target = format!("/?id={phone}&timestamp={}&lat=0&lon=10", monday(clock));
    server.request("GET", &target, "text/plain", "")
}

#[test]
fn a_removed_company_leaves_nothing_and_frees_its_names_while_the_others_go_on() {
    let (rig, [staying, gone]) = two_companies();
    let (company, expected) = (company(&rig, "Leaving"), records(&rig, staying));
    assert_eq!(keys_in_state(&rig), [2, 4]);
    rig.refuses("company remove Leaving", "--confirm");
    rig.refuses("company remove Leaving --confirm c", "must repeat");
    let server = rig.serve();
    // They leave timers behind: to fold again, to store, and to fall silent.
    assert_eq!(
        ["09:30:30", "16:00"].map(|it| report(&server, "leaving-phone", it)),
        [200; 2]
    );

    rig.run("company remove Leaving --confirm Leaving");
    assert_eq!(remains(&rig, company, gone), [""; 0]);
    assert_eq!(pick(&rig.json("company list"), "name"), json!([["c"]]));
    assert_eq!(records(&rig, staying), expected);
    server.stop();
    assert_eq!(keys_in_state(&rig), [1, 2]);
    for file in std::fs::read_dir(rig.data())
        .unwrap()
        .map(|it| it.unwrap().path())
    {
        let bytes = std::fs::read(&file)
            .unwrap_or_default()
            .to_ascii_lowercase();
        assert!(
            !String::from_utf8_lossy(&bytes).contains("leaving"),
            "{file:?}"
        );
    }

    let server = rig.serve();
    assert_ne!(report(&server, "leaving-phone", "17:00"), 200);
    assert_eq!(report(&server, "handed-on", "17:00"), 200);
    let again = rig.vehicle("Leaving", "leaving-truck");
    rig.run("device set osmand leaving-phone --company Leaving --vehicle leaving-truck");
    rig.run("user add leaving@example.com --role admin --company Leaving");
    wait_until(|| report(&server, "leaving-phone", "17:00") == 200);
    server.stop();
    assert_eq!(stored_fixes(&rig, again).len(), 1);
    assert_eq!(remains(&rig, company, gone), [""; 0]);
}

#[test]
fn the_service_finishes_a_removal_that_a_crash_has_cut_short() {
    let (rig, [staying, gone]) = two_companies();
    let (company, expected) = (company(&rig, "Leaving"), records(&rig, staying));
    assert_eq!(report(&rig.serve(), "leaving-phone", "09:30:30"), 200);
    let fixes = Drive::from(monday("18:00"), MINUTE).go(HOUR, 60.0).take();
    let readings = Vec::from_iter(fixes.into_iter().map(|fix| Reading { fix, is_late: true }));
    Import::submit(rig.home(), gone, &readings).unwrap();
    let store = Store::open(rig.home()).unwrap();
    store.edit(|it| it.remove_company(company)).unwrap();

    let server = rig.serve();
    wait_until(|| remains(&rig, company, gone).is_empty());
    rig.settle("v");
    server.stop();
    assert_eq!(remains(&rig, company, gone), [""; 0]);
    assert_eq!(keys_in_state(&rig), [1, 2]);
    assert_eq!(records(&rig, staying), expected);
}

#[test]
fn a_company_is_removed_without_the_service_too() {
    let (rig, [_, gone]) = two_companies();
    let company = company(&rig, "Leaving");
    rig.run("company remove Leaving --confirm Leaving");
    assert_eq!(remains(&rig, company, gone), [""; 0]);
    assert_eq!(keys_in_state(&rig), [1, 2]);
}

#[test]
fn tables_that_are_not_fleets_keep_their_rows() {
    let rig = Rig::new();
    let (company, vehicle) = (company(&rig, "c"), rig.vehicle("c", "v"));
    rig.run("user add ann@example.com --role admin --company c");
    let db = rig.database("records");
    let foreign = [
        ("invoices", "company", company),
        ("tyres", "vehicle", vehicle),
        ("users", "company", company),
    ];
    let schema = db.pick("main", "public");
    for (table, column, id) in foreign {
        let make = format!("CREATE TABLE {schema}.{table} AS SELECT {id} AS {column}");
        db.batch(&make).unwrap();
    }
    rig.run("company remove c --confirm c");
    for (table, ..) in foreign {
        assert_eq!(count(&db, &format!("{schema}.{table}")), 1, "{table}");
    }
    assert_eq!(count(&rig.database("office"), "users"), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_tables_that_are_not_fleets_keep_their_rows_in_postgres() {
    use_postgres();
    tables_that_are_not_fleets_keep_their_rows();
}

/// One that it overlooks would keep a removed company's rows.
#[test]
fn each_part_knows_all_of_its_tables() {
    use_sqlite();
    let rig = Rig::new();
    for db in ["master", "records", "office"].map(|it| rig.database(it)) {
        let all = "sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'";
        assert_eq!(db.tables().unwrap().len() as u32, count(&db, all));
    }
}
