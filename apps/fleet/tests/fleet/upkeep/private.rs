//! A company with a database of its own, beside one in the shared database.

use std::io::Read;
use std::process::Stdio;

use fleet::analysis::Reading;
use fleet::raw_log::Import;
use fleet::service::Backfill;
use fleet::time::now;
use rainband_rig::wait_until;

use super::export::unzip;
use super::*;
use crate::alerts::receivers::Receiver;

fn add_private(rig: &Rig, own: &TestDatabase) -> (Id, Id) {
    rig.run(&format!("company set p --own-database {}", own.url));
    (company(rig, "p"), rig.vehicle("p", "truck"))
}

fn open(own: &TestDatabase) -> Db {
    Db::open_at(&own.url, &fleet::records::SCHEMA).unwrap()
}

fn long_drive() -> Vec<Fix> {
    let mut drive = Drive::from(monday("08:00"), MINUTE);
    drive.go(5 * HOUR, 110.0).park(HOUR).take()
}

fn submit(rig: &Rig, vehicle: Id, fixes: &[Fix]) -> i64 {
    let readings = Vec::from_iter(fixes.iter().map(|&fix| Reading { fix, is_late: true }));
    Import::submit(rig.home(), vehicle, &readings).unwrap().id
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_a_private_companys_rows_are_only_in_its_database_and_all_follows_them() {
    let (rig, own) = (Rig::new(), TestDatabase::new());
    // As a command leaves it that fails at its last step.
    open(&own).batch("INSERT INTO owner VALUES (99)").unwrap();
    let (company, truck) = add_private(&rig, &own);
    let give = |name| format!("company set {name} --own-database {}", own.url);
    rig.refuses(&give("c"), "only a new company");
    rig.refuses(&give("second"), "that database is in use");
    for name in ["c", "p"] {
        rig.run(&format!(
            "company set {name} --driving-rules japan --from always"
        ));
    }
    rig.run("device set osmand phone --company p --vehicle truck");
    let server = rig.serve_web("--allow-webhook-network 127.0.0.1/32");
    let admin = rig.log_in(&server, "p", "admin");
    let renamed = json!({"name": "p", "time_zone": "UTC", "day_start": "00:00"});
    assert!(!admin.put("", renamed).ok().to_string().contains("postgres"));

    // The late half comes while the database is away.
    let (fixes, history) = (long_drive(), History::open(rig.home()).unwrap());
    rig.import("v", &fixes);
    let backfill = Backfill::new(fixes[100..].iter().copied()).unwrap();
    backfill.send(rig.home(), truck).unwrap();
    own.shut_out();
    let import = submit(&rig, truck, &fixes[..100]);
    admin.get("/live").refused(503, "busy");
    assert!(!history.has_settled(import).unwrap());
    own.let_in();
    wait_until(|| history.has_settled(import).unwrap());
    let sheet = "fixes distance_km speeding time_chart trips";
    let of_p = |command: &str, fields| pick(&rig.json(&format!("{command} --company p")), fields);
    assert_eq!(of_p("report", sheet), rig.show("report", sheet));
    let found = admin.items("/violations?from=2024-03-04&to=2024-03-04");
    assert_eq!(
        pick(&found, "kind vehicle"),
        json!([["continuous_driving", "truck"], ["speeding", "truck"]])
    );

    let receiver = Receiver::new();
    admin.post("/webhooks", json!({"url": receiver.url()})).ok();
    let mut events = admin.events("/events").unwrap();
    server.report("phone", now() - MINUTE, "lat=1&lon=10&speed=0&alarm=sos");
    assert_eq!(receiver.call().changes(), ["raised alarm_sos"]);
    let raised = events.find(|it| it.name == "violation").unwrap().data;
    let ids = json!({"violation_ids": [raised["violation"]["id"]]});
    admin.post("/acknowledgements", ids).ok();
    events.find(|it| it.name == "acknowledged").unwrap();
    assert_eq!(
        pick(&admin.items("/live"), "vehicle lat"),
        json!([["truck", 1.0]])
    );

    let files = unzip(admin.get("/export").bytes);
    assert!(files[&format!("fixes/{truck}.csv")].lines().count() > fixes.len());
    assert_eq!(files["office/acknowledgements.csv"].lines().count(), 2);
    assert!(files.values().all(|it| !it.contains("postgres")));
    let (shared, private) = (rig.database("records"), open(&own));
    let mut kept = tables_of(&shared, company, truck);
    kept.retain(|it| it != "pending");
    assert_eq!(kept, ["imports"]);
    let (c, v) = (super::company(&rig, "c"), rig.vehicle("c", "v"));
    assert_eq!(tables_of(&private, c, v), [""; 0]);
    if rig.home().database.is_none() {
        rig.refuses(&format!("backup {}/b", rig.data().display()), "of its own");
    }

    rig.run("company remove p --confirm p");
    assert_eq!(tables_of(&private, company, truck), [""; 0]);
    drop(events);
    server.stop();
    assert!(!rig.data().join("dead-letters.jsonl").exists());
    drop(own);
    rig.settle("v");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_a_topology_that_lacks_a_database_says_what_to_do_and_loses_nothing() {
    let (rig, own, any) = (Rig::new(), TestDatabase::new(), "127.0.0.1:0");
    let serve = format!("serve --console off --teltonika {any} --jt808 {any} --osmand {any}");
    let mut serve = rig.command(&serve);
    let piped = serve.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut server = piped.spawn().unwrap();
    let ready = server.stdout.as_mut().unwrap();
    ready.read_exact(&mut [0]).unwrap();

    let ((company, truck), fixes) = (add_private(&rig, &own), long_drive());
    let fit = "device set osmand phone --company p --vehicle truck";
    rig.refuses(fit, "start `fleet serve` again");
    let refusal = Backfill::new([]).unwrap().send(rig.home(), truck);
    assert!(refusal.unwrap_err().to_string().contains("`fleet upgrade`"));
    // Past those checks, the topology has its own.
    let import = submit(&rig, truck, &fixes);
    let said = String::from_utf8(server.wait_with_output().unwrap().stderr).unwrap();
    assert!(said.contains("start `fleet serve` again"), "{said}");
    assert_eq!(tables_of(&rig.database("records"), company, truck), [""; 0]);

    let (_server, history) = (rig.serve(), History::open(rig.home()).unwrap());
    wait_until(|| history.has_settled(import).unwrap());
    let counted = "SELECT sum(fixes) FROM work_sheets";
    assert_eq!(
        open(&own).value(counted, ()).unwrap(),
        Some(fixes.len() as i64)
    );
    rig.run(fit);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_a_removal_that_fails_holds_up_no_other() {
    let (rig, own) = (Rig::new(), TestDatabase::new());
    let ((stuck, _), next) = (add_private(&rig, &own), company(&rig, "c"));
    let vehicle = rig.vehicle("c", "v");
    rig.import("v", &long_drive());
    let refuse = "ALTER TABLE forgotten ADD CHECK (id < 0)";
    open(&own).batch(refuse).unwrap();
    for company in [stuck, next] {
        fleet::upkeep::remove_company(rig.home(), company).unwrap();
    }
    let (_server, shared) = (rig.serve(), rig.database("records"));
    wait_until(|| tables_of(&shared, next, vehicle).is_empty());
}
