//! `serve` and `web` on shared servers, and what is refused before any server is asked.

use fleet::service::{Lease, Right};
use rainband_rig::wait_until;
use rainband_services::postgres;

use super::site::{ANY_PORTS, Part, Site};
use crate::rig::*;

fn on(database: &TestDatabase) -> Site {
    let mut site = Site::embedded();
    site.home.database = Some(database.url.clone());
    site
}

#[test]
fn a_wrong_set_up_for_a_cluster_is_refused() {
    let site = Site::embedded();
    let (database, log) = (
        "--database postgres://me@127.0.0.1:1/d",
        "--raw-log kafka://127.0.0.1:1/t",
    );
    site.refuses("web", "give `--database`");
    site.refuses(&format!("submit {log}"), "needs `--database`");
    site.refuses(&format!("move {database}"), "needs `--raw-log`");
    site.refuses(&format!("move {database} {log}"), "has no data");
    let errors = site
        .attempt(&format!("submit {database}?password=hush {log}"))
        .unwrap_err();
    assert!(errors.contains("the cluster stores") && !errors.contains("hush"));
    assert!(site.run("cluster --help").contains("rebalance"));
    assert!(!site.home.data.exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_a_password_comes_from_a_variable_or_a_file() {
    let database = TestDatabase::new();
    let site = on(&database);
    let bare = database
        .url
        .replace(&format!(":{}", postgres::PASSWORD), "");
    std::fs::write(
        site.path().join("secret"),
        format!("{}\n", postgres::PASSWORD),
    )
    .unwrap();
    let works_with = |variable, value: &str| {
        let mut command = site.command(&format!("company list --database {bare}"));
        let command = command.env_remove("FLEET_DATABASE").env(variable, value);
        command.output().unwrap().status.success()
    };
    assert!(works_with("FLEET_DATABASE", &database.url));
    assert!(works_with("FLEET_DATABASE_PASSWORD", postgres::PASSWORD));
    assert!(works_with("FLEET_DATABASE_PASSWORD_FILE", "secret"));
    assert!(!works_with("FLEET_DATABASE_PASSWORD", "another"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_one_process_runs_the_topology_and_one_the_alerts() {
    let database = TestDatabase::new();
    let [first, second] = [(); 2].map(|()| on(&database));
    let server = first.serve();
    let serve = format!("serve --console off {ANY_PORTS}");
    second.refuses(&serve, "runs on this database");

    let mut webs = Vec::from([(); 2].map(|()| second.start("web --http 127.0.0.1:0")));
    assert!(webs[0].ready["http"].is_string());
    assert!(server.is_runner() && !webs.iter().any(Part::is_runner));
    drop(server);
    wait_until(|| webs.iter().any(Part::is_runner));
    webs.retain(|it| !it.is_runner());
    wait_until(|| webs[0].is_runner());
    assert!(!second.home.data.exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_an_import_goes_only_where_the_service_finds_it() {
    let database = TestDatabase::new();
    let [own, other] = [(); 2].map(|()| on(&database));
    let file = own.path().join("drive.csv");
    std::fs::write(&file, "time,lat,lon\n2024-03-04T10:00:00Z,0,10\n").unwrap();
    let import = format!("import {} --company c --vehicle v", file.display());
    own.refuses(&import, "give its `--raw-log`");
    std::fs::create_dir(&own.home.data).unwrap();
    own.run(&import);

    std::fs::create_dir(&other.home.data).unwrap();
    other.refuses(&import, "give its `--raw-log`");
    assert_eq!(other.home.data.read_dir().unwrap().count(), 0);
    let _worker = Lease::apply(&own.home, Right::Worker).unwrap();
    own.refuses(&import, "give its `--raw-log`");
}
