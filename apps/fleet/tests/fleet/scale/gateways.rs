//! `fleet gateway`, and the raw log on Kafka.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use fleet::database::Db;
use rainband_rig::wait_until;
use rainband_services::Scratch;
use rustix::process::Signal;

use super::balancer::Balancer;
use super::site::{ANY_PORTS, Part, Site, signal};
use crate::rig::*;

const PROTOCOLS: [&str; 3] = ["teltonika", "jt808", "osmand"];

fn topic() -> (Scratch, String) {
    let topic = Scratch::topic();
    let url = format!("{}?partitions=4", topic.url);
    (topic, url)
}

fn check(gateway: &Part, path: &str) -> u16 {
    let (mut stream, mut answer) = (
        TcpStream::connect(gateway.address("health")).unwrap(),
        String::new(),
    );
    (stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer[9..12].parse().unwrap()
}

#[test]
fn a_gateway_needs_shared_servers() {
    let site = Site::embedded();
    site.refuses("gateway", "needs `--database` and `--raw-log`");
    assert!(!site.home.data.exists());
}

#[test]
#[ignore = "needs Kafka and PostgreSQL"]
fn server_gateways_that_are_killed_or_stopped_under_load_lose_and_double_nothing() {
    let (database, (_topic, url), mut site) = (TestDatabase::new(), topic(), Site::embedded());
    (site.home.database, site.home.raw_log) = (Some(database.url.clone()), Some(url));
    let gateway = |options: &str| {
        site.start(&format!(
            "gateway {ANY_PORTS} --health 127.0.0.1:0 {options}"
        ))
    };
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let killed = gateway(&format!("--zookeeper {}", silent.local_addr().unwrap()));
    let (stopped, lingering) = (gateway("--linger 0s"), gateway("--linger 1h"));
    assert_eq!(check(&killed, "/readyz"), 200, "it needs no ZooKeeper");
    let server = site.serve();

    let balancers = PROTOCOLS.map(|_| Balancer::start());
    let send_to = |gateways: &[&Part]| {
        for (balancer, protocol) in balancers.iter().zip(PROTOCOLS) {
            balancer.send_to(gateways.iter().map(|it| it.address(protocol)));
        }
    };
    send_to(&[&killed, &stopped]);
    let [teltonika, jt808, osmand] = balancers.each_ref().map(|it| it.address);
    let mut simulate = site.command(&format!(
        "simulate --vehicles 24 --companies 2 --protocol teltonika-8e,jt808-2019,osmand \
         --backlog 2m --newest-first --for 2m --patience 120s --json \
         --teltonika {teltonika} --jt808 {jt808} --osmand {osmand}"
    ));
    let simulator = simulate.stdout(Stdio::piped()).spawn().unwrap();

    let records = Db::open(&site.home, &fleet::records::SCHEMA).unwrap();
    let number = |query: &str| records.value::<i64>(query, ()).unwrap().unwrap();
    wait_until(|| number("SELECT count(*) FROM live") > 0);
    drop(killed);
    signal(lingering.process.id(), Signal::TERM);
    wait_until(|| check(&lingering, "/readyz") == 503);
    assert_eq!(check(&lingering, "/livez"), 200);
    send_to(&[&lingering]);
    stopped.stop();
    let now = fleet::time::now();
    wait_until(|| number(&format!("SELECT count(*) FROM live WHERE time > {now}")) == 24);
    signal(simulator.id(), Signal::INT);

    let summary = simulator.wait_with_output().unwrap().stdout;
    let summary: Value = serde_json::from_slice(&summary).unwrap();
    let sent = summary["fixes"].as_i64().unwrap();
    assert!(summary["reconnects"].as_u64() > Some(0), "{summary}");
    assert!(
        sent > 24 * 120 && summary["acknowledged"] == sent,
        "{summary}"
    );
    let fixes = |table| number(&format!("SELECT coalesce(sum(fixes), 0) FROM {table}"));
    wait_until(|| fixes("work_sheets") >= sent);
    server.stop();
    assert_eq!(["work_sheets", "years", "hours"].map(fixes), [sent; 3]);
}

#[test]
#[ignore = "needs Kafka"]
fn server_an_import_through_kafka_is_whole_when_it_returns() {
    let (_topic, url) = topic();
    let fixes = Drive::from(monday("08:00"), SECOND)
        .go(HOUR, 80.0)
        .park(20 * MINUTE)
        .go(HOUR, 120.0)
        .take();
    let [embedded, shared] = [Rig::new(), Rig::new().with_raw_log(&url)].map(|rig| {
        rig.import("v", &fixes);
        assert_eq!(
            rig.data().join("raw").exists(),
            rig.home().raw_log.is_none()
        );
        rig.json("report --company c")
    });
    assert_eq!(pick(&shared, "fixes"), json!([[fixes.len()]]));
    assert_eq!(shared, embedded);
}
