//! Several writers commit to PostgreSQL at once, and a reader misses nothing.

use std::collections::BTreeMap;

use fleet::database::Db;
use fleet::master::{Company, NOBODY, Store};
use fleet::records::Reports;
use rainband_rig::wait_until;

use crate::rig::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn server_a_change_that_commits_later_has_a_later_serial() {
    use_postgres();
    let rig = Rig::new();
    let records = rig.database("records");
    let [slow, quick] = [(); 2].map(|()| Db::dedicated(&rig.postgres().url).unwrap());
    let raise = |vehicle: u32| {
        format!(
            "INSERT INTO violations VALUES \
             ({vehicle}, 0, 'speeding', 0, 0, 1, 0, NULL, NULL, NULL, NULL, true, false, false)"
        )
    };
    slow.batch(&format!("BEGIN; {}", raise(1))).unwrap();
    quick.batch(&raise(2)).unwrap();
    slow.batch("COMMIT").unwrap();
    let in_order = "SELECT vehicle FROM violation_changes ORDER BY serial";
    assert_eq!(records.values::<u32>(in_order, ()).unwrap(), [2, 1]);

    // This one has drawn its serial, and is not visible yet.
    let at_once = "BEGIN; SET CONSTRAINTS ALL IMMEDIATE";
    slow.batch(&format!("{at_once}; {}", raise(3))).unwrap();
    let url = &rig.postgres().url;
    std::thread::scope(|scope| {
        scope.spawn(|| Db::dedicated(url).unwrap().batch(&raise(4)).unwrap());
        wait_until(|| rig.postgres().connections("wait_event = 'advisory'") == 1);
        slow.batch("COMMIT").unwrap();
    });
    assert_eq!(records.values::<u32>(in_order, ()).unwrap(), [2, 1, 3, 4]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_positions_are_followed_past_a_transaction_only_once_all_have_committed_it() {
    use_postgres();
    let rig = Rig::new();
    let (records, reports) = (rig.database("records"), Reports::open(rig.home()).unwrap());
    let commit = |sink: &str, writer: u32, rows: &str| {
        let before = reports.version().unwrap();
        let head = format!("INSERT INTO rainband_heads VALUES ('live', '{sink}', {writer}, 1, 7)");
        records.batch(&format!("{head}; {rows}")).unwrap();
        assert_ne!(reports.version().unwrap(), before);
    };
    let position = |vehicle: u32| {
        format!(
            "INSERT INTO live (vehicle, company, driver, status, heard_time, transaction_id) \
             VALUES ({vehicle}, 1, 0, 'driving', 0, 7)"
        )
    };
    let mut cursor = -1;
    let mut follow = || {
        let positions;
        (positions, cursor) = reports.positions_after(1, cursor).unwrap();
        positions.len()
    };
    commit("records", 0, &position(1));
    assert_eq!(follow(), 1);
    commit("records", 1, &position(2));
    commit("write", 0, "");
    assert_eq!([follow(), follow()], [2, 0]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_a_reader_beside_the_writers_gets_each_change_and_the_last_positions() {
    use_postgres();
    let rig = Rig::empty();
    rig.run("company set company-1 --speed-cap 5 --speeding-for 0");
    let company = Store::open(rig.home()).unwrap();
    let company = company
        .view()
        .require::<Company>(NOBODY, "company-1")
        .unwrap();
    let (server, reports) = (rig.serve(), Reports::open(rig.home()).unwrap());
    let [teltonika, jt808, osmand] = ["teltonika", "jt808", "osmand"].map(|it| server.address(it));
    let (mut serials, mut times, mut cursor) = (vec![0], BTreeMap::new(), -1);
    let mut follow = || {
        let changes = reports.changes(company, serials[serials.len() - 1], u32::MAX);
        serials.extend(changes.unwrap().iter().map(|it| it.serial));
        let positions;
        (positions, cursor) = reports.positions_after(company, cursor).unwrap();
        times.extend(positions.iter().map(|it| (it.vehicle_id, it.time)));
    };
    let summary = std::thread::scope(|scope| {
        let driving = scope.spawn(|| {
            let summary = rig.json(&format!(
                "simulate --vehicles 16 --companies 1 --backlog 30s --for 1s --patience 120s \
                 --teltonika {teltonika} --jt808 {jt808} --osmand {osmand}"
            ));
            server.stop();
            summary
        });
        while !driving.is_finished() {
            follow();
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        driving.join().unwrap()
    });
    follow();

    let records = rig.database("records");
    let numbers = |query| records.values::<i64>(query, ()).unwrap();
    assert!(serials.len() > 1);
    assert_eq!(
        serials[1..],
        numbers("SELECT serial FROM violation_changes ORDER BY 1")
    );
    let times = Vec::from_iter(times.into_values().flatten().map(|it| it.millis()));
    assert_eq!(
        times,
        numbers("SELECT time FROM live WHERE time IS NOT NULL ORDER BY vehicle")
    );
    let heads = "SELECT writer FROM rainband_heads WHERE sink = 'records' ORDER BY 1";
    assert_eq!(numbers(heads), [0, 1]);
    assert_eq!(summary["acknowledged"], summary["fixes"]);
}
