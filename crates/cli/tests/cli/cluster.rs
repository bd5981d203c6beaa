//! The commands for a cluster.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Stdio;
use std::time::Duration;

use rainband_services::kafka;
use rainband_services::zookeeper::ZooKeeper;
use rdkafka::producer::{BaseRecord, Producer};
use serde_json::Value;

use crate::rig::{Process, Project, Ran, checkout, free_address};

const SHOP: &str = "name: shop
sources:
  orders: {follow: '${ORDERS}', parse: json}
steps:
  priced:
    shell:
      command: [python3, price.py]
      input: [product, quantity]
      fields: [product, amount]
      parallelism: 2
      stateless: true
  totals: {aggregate: {by: product, fields: {revenue: sum(amount)}}}
sinks:
  print: {stdout: json}";

const PRICE: &str = "import json, pathlib
from multilang import Bolt
PRICES = json.loads(pathlib.Path('resources/prices.json').read_text())
FACTOR = int(pathlib.Path('settings/factor').read_text())
class Price(Bolt):
    def process(self, tup):
        product, quantity = tup.values
        self.emit([product, quantity * PRICES[product] * FACTOR])
Price().run()";

fn shop() -> Project {
    let project = Project::of(SHOP);
    let library = checkout().join("crates/cli/templates/python/multilang.py");
    project.write("multilang.py", std::fs::read(library).unwrap());
    project.write("price.py", PRICE);
    project.write("resources/prices.json", r#"{"tea": 3}"#);
    project.write("settings/factor", "1");
    project.write("orders", "");
    let orders = project.path("orders");
    project.with("ORDERS", orders.display())
}

fn node(project: &Project, name: &str, zookeeper: &str, address: &str) -> Process {
    std::fs::create_dir_all(project.path("store")).unwrap();
    project.spawn(&format!(
        "node --zookeeper {zookeeper} --store store --data {name} --name {name} --listen {address}"
    ))
}

fn zookeeper(project: &Project) -> ZooKeeper {
    // On an address of this process's own, all ports are free.
    let host = Ipv4Addr::from_bits(127 << 24 | std::process::id());
    ZooKeeper::start(&project.path("zookeeper"), host, 21810).unwrap()
}

fn view(project: &Project) -> Value {
    let ran = project.rainband("list --json");
    ran.json().pop().unwrap_or_default()
}

#[test]
#[ignore = "starts ZooKeeper"]
fn cluster_a_topology_file_goes_through_every_command() {
    let (north, south) = (free_address(), free_address());
    let project = shop()
        .with("RAINBAND_CLUSTER", &south)
        .with("RAINBAND_CREDENTIALS", "secrets");
    let zookeeper = zookeeper(&project);
    project.ok("credentials secrets");
    let _north = node(&project, "north", &zookeeper.hosts(), &north);
    let mut south = node(&project, "south", &zookeeper.hosts(), &south);
    let mut until = |is_so: &dyn Fn() -> bool| south.wait_until(is_so);
    let topology = || view(&project)["topologies"][0].clone();
    let is = |status: &str| topology()["status"] == status;
    let order = |quantity: u32| {
        let line = format!("{{\"product\": \"tea\", \"quantity\": {quantity}}}\n");
        project.append("orders", &line);
    };
    let has_revenue = |revenue: u32| {
        let line = format!("Z {{\"product\":\"tea\",\"revenue\":{revenue}}}\n");
        project.ok("logs shop").stdout.contains(&line)
    };
    until(&|| view(&project)["nodes"][1].is_object() && view(&project)["leader"].is_string());
    assert!(
        project
            .ok("nodes")
            .stdout
            .contains(&format!("https://{north}"))
    );
    assert!(
        project
            .ok("list")
            .stdout
            .starts_with("There are no topologies.")
    );

    let submit = "submit --workers 2 --with settings/factor --node north";
    project.rainband("submit").ends_with(2).says("--node");
    project
        .ok(submit)
        .says("Sending multilang.py, price.py, resources, settings/factor, topology.yaml (");
    project.rainband(submit).ends_with(1).says("`shop`");
    until(&|| is("active"));
    let list = project.ok("list").stdout;
    assert!(
        list.contains("\nshop      active        2  ") && list.ends_with("north, south\n"),
        "{list}"
    );
    order(1);
    project.append("orders", "no JSON\n");
    until(&|| has_revenue(3));
    until(&|| {
        project
            .ok("logs shop --dead-letters")
            .stdout
            .contains("no JSON")
    });
    until(&|| {
        project
            .rainband("top --topology shop")
            .stdout
            .contains("\npriced ")
    });
    project.ok("tap priced --topology shop --for 1ms");

    project.ok("deactivate shop");
    until(&|| is("inactive"));
    order(1);
    project.ok("activate shop");
    let mut follow = project.command("logs shop --follow");
    let mut follow = follow.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follow.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with(r#""revenue":6}"#)));
    follow.kill().unwrap();
    follow.wait().unwrap();

    let planned = project.ok("rebalance shop --parallelism priced=3 --dry-run --json");
    assert_eq!(planned.json()[0]["topology"]["parallelism"]["priced"], 3);
    assert_eq!(topology()["parallelism"]["priced"], 2);
    project
        .rainband("rebalance shop --parallelism prized=3")
        .ends_with(2)
        .says("prized");
    project.ok("rebalance shop --parallelism priced=3");
    until(&|| is("active") && topology()["parallelism"]["priced"] == 3);

    project.write("settings/factor", "10");
    project.ok("upgrade shop --with settings");
    order(1);
    until(&|| has_revenue(36));
    let code = topology()["code"].take();
    project.rainband("upgrade shop").ends_with(1);
    until(&|| is("active") && topology()["code"] == code);

    project.ok("drain south");
    let all_north = || {
        topology()["workers"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["node"] == "north")
    };
    until(&|| all_north() && is("active"));
    assert!(project.ok("nodes").stdout.contains("drained"));
    order(1);
    until(&|| has_revenue(66));
    project.ok("drain south --undo");

    project.ok("kill shop --purge");
    until(&|| topology().is_null());
    project
        .rainband("activate shop")
        .ends_with(2)
        .says("`shop`");
}

#[test]
#[ignore = "needs a server"]
fn server_kafka_is_counted_once_by_two_workers_until_it_is_all_rubbish() {
    let address = free_address();
    let project = Project::of(
        "sources: {in: {kafka: {brokers: '${BROKERS}', topics: '${TOPIC}'}}}
steps: {totals: {aggregate: {by: shop, fields: {orders: count}}}}
sinks: {print: {stdout: json}}",
    );
    let topic = project.unique();
    let producer = crate::servers::producer_to_new_topics(&[&topic], 4);
    let project = project
        .with("RAINBAND_CLUSTER", &address)
        .with("BROKERS", kafka::ADDRESS)
        .with("TOPIC", &topic);
    let send = |value: &str, times: i32| {
        for n in 0..times {
            producer
                .send(
                    BaseRecord::<(), _>::to(&topic)
                        .partition(n % 4)
                        .payload(value),
                )
                .unwrap();
        }
        producer.flush(Duration::from_secs(60)).unwrap();
    };
    let zookeeper = zookeeper(&project);
    let mut node = node(&project, "only", &zookeeper.hosts(), &address);
    let topology = || view(&project)["topologies"][0].clone();
    node.wait_until(|| view(&project)["leader"].is_string());
    project.ok("submit --name orders --workers 2 --parallelism in=4");

    for round in 1..=3 {
        send(r#"{"shop": "north"}"#, 400);
        let line = format!("{{\"shop\":\"north\",\"orders\":{}}}\n", 400 * round);
        node.wait_until(|| {
            project.ok("logs orders").stdout.contains(&line) && topology()["status"] == "active"
        });
        let worker = &topology()["workers"][round % 2];
        assert_eq!(worker["tasks"]["in"].as_array().unwrap().len(), 2);
        let mut kill = std::process::Command::new("sh");
        assert!(
            kill.args(["-c", &format!("kill -9 {}", worker["pid"])])
                .status()
                .unwrap()
                .success()
        );
    }

    send("no JSON", 8000);
    node.wait_until(|| topology()["status"] == "inactive");
    assert!(
        topology()["trouble"]
            .as_str()
            .unwrap()
            .contains("wrong set-up")
    );
    project.ok("kill orders");
}

/// A node whose ZooKeeper never answers.
fn lone_node(project: &Project, address: &str) -> (Process, TcpListener) {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let zookeeper = silent.local_addr().unwrap().to_string();
    let mut node = node(project, "lone", &zookeeper, address);
    node.wait_until(|| view(project)["node"] == "lone");
    (node, silent)
}

#[test]
fn a_node_takes_commands_only_with_its_own_credentials() {
    let address = free_address();
    let project = Project::new()
        .with("RAINBAND_CLUSTER", &address)
        .with("RAINBAND_CREDENTIALS", "ours");
    project.ok("credentials ours");
    project.ok("credentials theirs");
    let _node = lone_node(&project, &address);
    project.write("client/ca.pem", project.read("ours/ca.pem"));
    let list = || project.rainband("list --credentials client");
    list().ends_with(2).says("client/token");
    project.write("client/token", project.read("theirs/token"));
    list().ends_with(1).says("the token is missing or wrong");
    project.write("client/token", project.read("ours/token"));
    list().ends_with(0).says("does not reach ZooKeeper");
    project
        .rainband("list --credentials theirs")
        .ends_with(1)
        .says("certificate");
    let bare = Ran::of(project.command("list").env_remove("RAINBAND_CREDENTIALS"));
    bare.ends_with(1).says("give --credentials");
}

#[test]
fn a_node_without_credentials_is_guarded_as_a_console_is() {
    let address = free_address();
    let project = Project::new().with("RAINBAND_CLUSTER", &address);
    let _node = lone_node(&project, &address);
    let status = |request: &str, header: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(&address).unwrap(), String::new());
        let head = format!(
            "{request} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{header}\r\n\r\n"
        );
        stream.write_all(head.as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer[9..12].parse::<u16>().unwrap()
    };
    let (plain, foreign) = ("Accept: */*", "Sec-Fetch-Site: cross-site");
    for (request, header, expected) in [
        ("GET /livez", plain, 200),
        ("GET /readyz", plain, 503),
        ("GET /drpc/words", plain, 503),
        ("GET /topologies/shop", plain, 307),
        ("GET /topologies/shop/pages/app.js", foreign, 200),
        ("POST /topologies/shop/api/stop", foreign, 403),
        ("POST /api/topologies/shop/kill", foreign, 403),
        ("POST /api/packages", "Content-Length: 99999999999999", 413),
    ] {
        assert_eq!(status(request, header), expected, "{request}");
    }
}

#[test]
fn a_wrong_command_for_a_cluster_says_what_to_do() {
    let nobody = free_address();
    let project = shop().with("RAINBAND_CLUSTER", &nobody);
    project.write("other/price.py", "");
    let node = format!("node --zookeeper {nobody} --store store");
    for (line, code, words) in [
        ("list", 1, "Name any node with --cluster"),
        (
            &format!("{node} --listen 0.0.0.0:0"),
            2,
            "give --credentials DIR",
        ),
        (
            &format!("{node} --listen 0 --credentials none"),
            2,
            "none/token",
        ),
        ("submit shop.yaml", 2, "cannot send shop.yaml"),
        ("submit price.py", 2, "it is not executable"),
        ("submit --with missing", 2, "cannot send missing"),
        (
            "submit --with other/../other/price.py",
            2,
            "would both be price.py",
        ),
        ("submit --parallelism priced", 2, "COMPONENT=N"),
        ("submit --workers 0", 2, "--workers"),
        (&format!("top --cluster {nobody}"), 2, "--topology"),
    ] {
        project.rainband(line).ends_with(code).says(words);
    }
}
