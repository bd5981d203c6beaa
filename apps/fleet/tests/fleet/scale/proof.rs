//! An embedded service is moved in mid-drive, and then loses one part after another. Its records
//! must be those of an embedded service to which nothing has happened.

use std::thread;
use std::time::{Duration, Instant};

use rainband_rig::wait_until;
use rainband_services::{Scratch, postgres};

use super::balancer::Balancer;
use super::bed::{Bed, Fault};
use super::input::{Input, NEWCOMER_FROM, VEHICLES};
use super::records::Records;
use super::site::{ANY_PORTS, Site};
use crate::rig::*;

const PATIENCE: Duration = Duration::from_secs(120);

/// The first stage goes to an embedded service, which is killed and then moved.
fn move_in_mid_drive(input: &Input, bed: &Bed, balancer: &Balancer) -> Site {
    let old = Site::embedded();
    input.set_up(&old);
    let server = old.serve();
    balancer.send_to([server.address("teltonika")]);
    input.send(0, balancer.address, || {});
    let from = format!("move --data {}", old.home.data.display());
    let line = format!("{from} {}", bed.cluster());
    bed.site.refuses(&line, "stop the service first");
    drop(server);

    // This fails at the last step, when the databases have been copied.
    bed.site
        .refuses(&format!("{line} --parallelism nothing=2"), "nothing");
    bed.site.run(&line);
    bed.site.refuses(&line, "has this topology already");
    let packages = std::fs::read_dir(bed.site.path().join("store/code")).unwrap();
    assert_eq!(packages.count(), 1, "a copy of the state has stayed");
    let moved = Records::of(&bed.site, "c", &["records/", "fixes/"]);
    moved.assert_equals(&Records::of(&old, "c", &["records/", "fixes/"]));
    for table in ["records/legs", "records/violations"] {
        assert!(moved.count(table, "is_ongoing=1") >= VEHICLES - 1);
    }
    old
}

fn check_spread(bed: &Bed) {
    wait_until(|| bed.healthy_gateways() == 2);
    let workers = bed.topology().workers;
    assert_ne!(workers[0].node, workers[1].node);
    for component in ["fetch", "decode", "analyse", "drivers"] {
        let has_task = |at: usize| {
            workers[at]
                .tasks
                .get(component)
                .is_some_and(|it| !it.is_empty())
        };
        assert!(has_task(0) && has_task(1), "{component}: {workers:?}");
    }
}

fn check_no_password_is_stored(bed: &Bed) {
    let stored = bed
        .zookeeper
        .client(&["get", "/rainband/live/topologies/fleet"])
        .unwrap();
    assert!(stored.contains("--database=postgres://") && !stored.contains(postgres::PASSWORD));
}

/// An upgrade, an import and a removal, none of which may touch another company's records.
fn add_and_remove_a_company(bed: &Bed, own: &TestDatabase) {
    let site = &bed.site;
    site.run(&format!("company set d --own-database {}", own.url));
    site.run(&format!("upgrade {}", bed.cluster()));
    let drive = "time,lat,lon\n2024-03-04T10:00:00Z,0,10\n2024-03-04T10:01:00Z,0,10.01\n";
    std::fs::write(site.path().join("drive.csv"), drive).unwrap();
    site.run("import drive.csv --company d --vehicle w");
    let sheets = site.json("report --company d");
    assert_eq!(pick(&sheets, "fixes distance_km"), json!([[2, 1.112]]));
    let has_sheet =
        || postgres::query(&own.url, "SELECT count(*) FROM work_sheets").unwrap() == "1";
    assert!(has_sheet());
    site.run("company remove d --confirm d");
    assert!(!has_sheet());
}

fn prove(mut site: Site, raw_log: &str, faults: &[Fault]) {
    let (stages, database) = (1 + faults.len(), TestDatabase::new());
    let (input, balancer) = (Input::new(stages), Balancer::start());
    (site.home.database, site.home.raw_log) = (Some(database.url.clone()), Some(raw_log.into()));
    let began = Instant::now();
    let (reference, mut bed) = thread::scope(|scope| {
        let reference = scope.spawn(|| input.undisturbed(stages));
        let bed = Bed::start(site);
        (reference.join().unwrap(), bed)
    });
    println!("{:.0?}: moving", began.elapsed());
    let old = move_in_mid_drive(&input, &bed, &balancer);
    bed.start_all(&balancer);
    check_spread(&bed);
    // With credentials, ZooKeeper shows nothing to this client.
    if bed.site.home.credentials.is_none() {
        check_no_password_is_stored(&bed);
    }
    let serve = format!("serve --console off {ANY_PORTS}");
    bed.site.refuses(&serve, "runs on this database");

    for (stage, &fault) in (1..).zip(faults) {
        println!("{:.0?}: {fault:?}", began.elapsed());
        input.send(stage, balancer.address, || {
            input.change_master_data(stage, &bed.site);
            bed.cause(fault);
            // Without any other part, devices are still answered.
            if let Fault::Broker = fault {
                bed.revive_server();
            }
        });
        bed.start_all(&balancer);
        input.wait_until_live(stage, &bed.site);
    }

    println!("{:.0?}: upgrading", began.elapsed());
    let private = TestDatabase::new();
    add_and_remove_a_company(&bed, &private);

    println!("{:.0?}: comparing", began.elapsed());
    let (expected, since) = (Records::of(&reference, "c", &["records/"]), Instant::now());
    for kind in ["speeding", "danger_zone", "idling", "continuous_driving"] {
        assert!(expected.count("records/violations", kind) > 0, "{kind}");
    }
    while Records::of(&bed.site, "c", &["records/"]) != expected && since.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(200));
    }
    assert_eq!(
        bed.site.run(&format!(
            "cluster logs fleet --dead-letters {}",
            bed.cluster()
        )),
        ""
    );
    // It stores the last fixes as it closes.
    bed.site
        .run(&format!("cluster kill fleet {}", bed.cluster()));
    let [found, expected] =
        [&bed.site, &reference].map(|it| Records::of(it, "c", &["records/", "fixes/"]));
    found.assert_equals(&expected);
    assert_eq!(
        found.count("fixes/", ""),
        (VEHICLES * stages - NEWCOMER_FROM) * 360
    );
    assert!(!bed.site.home.data.exists(), "a part has used a directory");

    // The way back.
    let server = old.serve();
    input.send(1, server.address("teltonika"), || {
        input.change_master_data(1, &old)
    });
    input.wait_until_live(1, &old);
}

fn rounds(of_the_log: Fault) -> Vec<Fault> {
    use Fault::*;
    let rounds = std::env::var("FLEET_ROUNDS").map_or(3, |it| it.parse().unwrap());
    let round = |round: usize| {
        let at = round % 2;
        [
            Gateway(at),
            Worker(at),
            of_the_log,
            Postgres,
            Worker(1 - at),
            Node(at),
            Rebalance(3 + 2 * at),
            Runner,
        ]
    };
    (0..rounds).flat_map(round).collect()
}

#[test]
#[ignore = "kills PostgreSQL and a primary of the sharded MongoDB, and starts ZooKeeper"]
fn server_scale_keeps_the_records_through_a_move_and_each_kill() {
    use Fault::*;
    let faults = [
        Gateway(0),
        Worker(1),
        ShardPrimary,
        Postgres,
        Worker(0),
        Runner,
    ];
    prove(Site::embedded(), &Scratch::sharded_mongodb().url, &faults);
}

#[test]
#[ignore = "for `cargo xtask fleet-proofs`"]
fn long_scale_on_mongodb() {
    prove(
        Site::embedded(),
        &Scratch::sharded_mongodb().url,
        &rounds(Fault::ShardPrimary),
    );
}

#[test]
#[ignore = "for `cargo xtask fleet-proofs`"]
fn long_scale_on_kafka() {
    prove(
        Site::embedded().with_credentials(),
        &Scratch::topic().url,
        &rounds(Fault::Broker),
    );
}
