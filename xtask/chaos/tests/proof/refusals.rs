//! What a cluster must not let in.

use std::process::Command;

use rainband_services::network::Place;

use crate::bed::{Bed, Client, PROGRAM, Printed, Store, index, name};
use crate::subject::Subject;
use crate::wait::wait_until;

#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_refuses_those_who_lack_its_credentials() {
    let mut bed = Bed::without_nodes(Store::Directory);
    let refusal = Printed::by(&mut bed.node_command(0)).unwrap_err().errors;
    assert!(refusal.contains("credentials"), "{refusal}");

    bed.start_nodes([0, 1]);
    bed.settle();
    let client = bed.client(0);
    let subject = Subject::new(&bed, "counts", "exactly-once").started(&client, 2, 200);

    let credentials = bed.path("other-credentials");
    Printed::by(Command::new(&*PROGRAM).arg("credentials").arg(&credentials)).unwrap();
    let stranger = Client {
        credentials,
        ..client.clone()
    };
    let refusal = stranger.run("kill counts").unwrap_err().errors;
    assert!(refusal.contains("certificate"), "{refusal}");
    std::fs::copy(
        client.credentials.join("ca.pem"),
        stranger.credentials.join("ca.pem"),
    )
    .unwrap();
    let refusal = stranger.run("kill counts").unwrap_err().errors;
    assert!(refusal.contains("token"), "{refusal}");
    for path in [
        "/api/cluster",
        "/drpc/counts/1",
        "/topologies/counts/api/status",
    ] {
        let without_token = client.curl(&format!("{}{path}", client.address));
        for mut request in [stranger.request(path), without_token] {
            let refusal = Printed::by(request.arg("--fail")).unwrap_err().errors;
            assert!(refusal.contains("401"), "{path}: {refusal}");
        }
    }

    // It has no console, so its only port is that for its peers.
    let second = &subject.active(&client).workers[1];
    let node = index(second.node.as_ref().unwrap());
    let address = format!(
        "{}:{}",
        bed.network.address(Place::Host(node)),
        port(&bed, node, second.pid.unwrap())
    );
    let refusal = Printed::by(&mut client.curl(&address)).unwrap_err().errors;
    assert!(refusal.contains("certificate required"), "{refusal}");

    for command in [["ls", "/rainband"], ["create", "/rainband/stranger"]] {
        let printed = bed.zookeeper.client(&command).unwrap();
        assert!(printed.contains("Insufficient permission"), "{printed}");
    }
    subject.catch_up();
    subject.finish();
}

/// Where a worker listens.
fn port(bed: &Bed, node: usize, process: u32) -> String {
    let sockets = Printed::by(bed.network.command(node, "ss").arg("-Hltnp"))
        .unwrap()
        .out;
    let line = sockets
        .lines()
        .find(|line| line.contains(&format!("pid={process},")));
    let address = line.unwrap().split_whitespace().nth(3).unwrap();
    address.rsplit(':').next().unwrap().into()
}

#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_runs_a_source_of_one_machine_only_on_a_node_that_is_named() {
    let bed = Bed::start(Store::Directory);
    let (client, subject) = (bed.client(0), Subject::new(&bed, "copy", "file"));
    std::fs::write(bed.path("lines.txt"), "rain\nband\n").unwrap();
    let refusal = client
        .run(&subject.submit("--workers 2"))
        .unwrap_err()
        .errors;
    assert!(
        refusal.contains("`lines`") && refusal.contains("--node"),
        "{refusal}"
    );
    assert!(client.view().unwrap().topologies.is_empty());

    client.order(&subject.submit(&format!("--workers 2 --node {}", name(2))));
    let workers = subject.active(&client).workers;
    let readers = workers
        .iter()
        .filter(|worker| worker.tasks.contains_key("lines"));
    assert_eq!(
        Vec::from_iter(readers.map(|worker| worker.node.clone())),
        [Some(name(2))]
    );
    wait_until("the lines", || subject.ledger.book().texts.len() >= 2);
    let mut lines = subject.ledger.book().texts.clone();
    lines.sort();
    assert_eq!(lines, ["band", "rain"]);
}
