//! The one interface to both databases, and how many connections the service needs.

use std::net::TcpListener;
use std::time::Duration;

use anyhow::bail;
use fleet::database::{Db, Param, is_away};
use fleet::master::{Company, Master, NOBODY, Store};
use rainband_rig::wait_until;

use crate::client::Client;
use crate::rig::*;

#[test]
fn values_and_transactions_behave() {
    let rig = Rig::empty();
    let (db, other) = (rig.database("office"), rig.database("office"));
    let add = |company: u32| db.execute("INSERT INTO trials VALUES (?, 1000)", [company]);
    let all = "SELECT company FROM trials ORDER BY 1";
    let outcome = db.write(|| {
        add(20_000)?;
        let inner =
            db.write(|| add(2).and_then(|_| db.batch("INSERT INTO trials VALUES (3, NULL)")));
        assert!(inner.is_err());
        assert_eq!(other.values::<u32>(all, ())?, [0; 0]);
        add(100_000_000)
    });
    outcome.unwrap();
    assert!(db.write::<()>(|| add(4).and_then(|_| bail!("no"))).is_err());

    let read = other.read(|| {
        let before = other.values::<u32>(all, ())?;
        add(5)?;
        Ok([before, other.values(all, ())?])
    });
    assert_eq!(read.unwrap(), [[20_000, 100_000_000]; 2]);

    let query = "SELECT sum(company) AS total, -sum(company) / 1e3 AS part, sum(0) AS zero, \
        max(min(time), 2) AS time, round(:real / 3, 2) AS third, :none IS NULL AS is_none, \
        ifnull(:none, ':real?') AS mark FROM trials WHERE company > :least";
    let named: &[(&str, &dyn Param)] = &[(":least", &5), (":none", &None::<&str>), (":real", &2.0)];
    assert_eq!(
        db.select::<Value>(query, named).unwrap(),
        [json!({
            "total": 100_020_000, "part": -100_020.0, "zero": 0, "time": text(1000),
            "third": 0.67, "is_none": true, "mark": ":real?"
        })]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_values_and_transactions_behave_in_postgres() {
    use_postgres();
    values_and_transactions_behave();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_a_lost_connection_ends_its_transaction_and_nothing_else() {
    use_postgres();
    let rig = Rig::new();
    let (store, master) = (
        Store::open(rig.home()).unwrap(),
        Master::open(rig.home()).unwrap(),
    );
    let vehicle = rig.vehicle("c", "v");
    let edited = store.edit(|edit| {
        edit.ensure::<Company>(NOBODY, "before")?;
        rig.postgres().shut_out();
        assert!(is_away(&master.refresh().unwrap_err()));
        assert!(master.read().profile(vehicle).is_some());
        rig.postgres().let_in();
        assert!(is_away(
            &edit.ensure::<Company>(NOBODY, "after").unwrap_err()
        ));
        Ok(())
    });
    assert!(is_away(&edited.unwrap_err()));
    assert_eq!(pick(&rig.json("company list"), "name"), json!([["c"]]));
    let new = rig.vehicle("c", "new");
    master.refresh().unwrap();
    assert!(master.read().profile(new).is_some());
}

#[test]
fn only_one_thread_waits_for_a_silent_server() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://me:hunter2@{}/x", server.local_addr().unwrap());
    let open = || {
        let error = Db::open_at(&url, &Store::SCHEMA).err().unwrap();
        assert!(is_away(&error) && !format!("{error:?}").contains("hunter2"));
    };
    std::thread::scope(|scope| {
        scope.spawn(open);
        let _unanswered = server.accept().unwrap();
        std::thread::sleep(Duration::from_secs(1));
    });
    let _watcher = server.accept().unwrap();
    open();
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

/// Writers that start together on an empty database, and a reader that goes by serials.
#[test]
#[ignore = "needs PostgreSQL"]
fn server_no_revision_is_missed() {
    use_postgres();
    let rig = Rig::empty();
    let write = |company: u32| {
        Vec::from_iter((0..15).map(|it| rig.vehicle(&format!("c{company}"), &format!("v{it}"))))
    };
    std::thread::scope(|scope| {
        let writers = [1, 2, 3, 4].map(|company| scope.spawn(move || write(company)));
        let master = Master::open(rig.home()).unwrap();
        while !writers.iter().all(|it| it.is_finished()) {
            master.refresh().unwrap();
        }
        master.refresh().unwrap();
        for vehicle in writers.into_iter().flat_map(|it| it.join().unwrap()) {
            assert!(master.read().profile(vehicle).is_some());
        }
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_connections_do_not_grow_with_companies() {
    const COMPANIES: u32 = 48;
    const AT_ONCE: u32 = 16;
    use_postgres();
    let rig = Rig::new();
    let server = rig.serve_web("");
    let mut operator = rig.log_in(&server, "c", "operator");
    let admin_of_new = |number: u32| {
        let company =
            json!({"name": format!("c{number}"), "time_zone": "UTC", "day_start": "00:00"});
        operator.base = format!(
            "/api/companies/{}",
            operator.post("/api/companies", company).ok()["id"]
        );
        let key = operator.post("/keys", json!({"name": "k", "role": "admin"}));
        let admin = operator.with_key(&key.ok()["secret"]);
        let stream = admin.events("/events").unwrap();
        (admin, stream)
    };
    let (admins, _streams): (Vec<Client>, Vec<_>) = (0..COMPANIES).map(admin_of_new).unzip();

    // While the master data are locked, each request that gets as far as the database stays there.
    let waiting = || rig.postgres().connections("wait_event = 'advisory'");
    let (master, add) = (rig.database("master"), |admin: &Client| {
        admin
            .post("/drivers", json!({"name": "d", "badges": []}))
            .ok()
    });
    std::thread::scope(|scope| {
        let locked = master.write(|| {
            admins
                .iter()
                .for_each(|it| _ = scope.spawn(move || add(it)));
            wait_until(|| waiting() >= AT_ONCE);
            // The door is fair, so by now most of the others have passed it.
            operator
                .get("/api/companies/0/drivers")
                .refused(404, "not_found");
            assert_eq!(waiting(), AT_ONCE);
            Ok(())
        });
        locked.unwrap();
    });
    // Those that have been needed at once are all still open.
    let connections = rig.postgres().connections("true");
    assert!(connections <= AT_ONCE + 20, "{connections}");
}
