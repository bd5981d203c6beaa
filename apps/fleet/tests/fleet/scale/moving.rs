//! A `serve` that has some of the servers already is moved to a cluster.

use rainband_services::Scratch;

use super::bed::Bed;
use super::site::Site;
use crate::rig::*;

fn import(site: &Site, minute: u32) {
    let fix = format!("time,lat,lon\n2024-03-04T10:0{minute}:00Z,0,10.0{minute}\n");
    std::fs::write(site.path().join("fix.csv"), fix).unwrap();
    site.run("import fix.csv --company c --vehicle v");
}

fn check_move(has_database: bool, log: &Scratch, has_log: bool) {
    let (database, mut old, mut new) = (TestDatabase::new(), Site::embedded(), Site::embedded());
    new.home.database = Some(database.url.clone());
    new.home.raw_log = Some(log.url.clone());
    old.home.database = new.home.database.clone().filter(|_| has_database);
    old.home.raw_log = new.home.raw_log.clone().filter(|_| has_log);
    let server = old.serve();
    import(&old, 0);
    import(&old, 1);
    server.stop();

    let bed = Bed::start(new);
    let line = format!("move --data {} {}", old.home.data.display(), bed.cluster());
    let output = bed.site.command(&line).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{said}");
    assert!(said.contains("is no way back") && !said.contains("is the way back"));
    bed.site.refuses(&line, "has this topology already");
    if !has_database {
        let line = "import fix.csv --company c --vehicle v";
        old.refuses(line, "belongs to the installation");
    }
    import(&bed.site, 2);
    let sheets = bed.site.json("report --company c");
    assert_eq!(pick(&sheets, "fixes distance_km"), json!([[3, 2.224]]));
}

#[test]
#[ignore = "for `cargo xtask fleet-proofs`"]
fn long_scale_moves_a_service_with_a_database() {
    check_move(true, &Scratch::topic(), false);
}

#[test]
#[ignore = "for `cargo xtask fleet-proofs`"]
fn long_scale_moves_a_service_with_a_shared_log() {
    check_move(false, &Scratch::sharded_mongodb(), true);
    check_move(true, &Scratch::topic(), true);
}
