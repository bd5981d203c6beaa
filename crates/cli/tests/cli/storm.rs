//! Topology files on Apache Storm, and the move from a job there to one here.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rainband_services::{kafka, storm};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, TopicPartitionList};
use serde_json::json;

use crate::rig::Project;
use crate::servers::runtime;

const WORDS: &str = "guarantee: at_least_once
sources: {lines: {files: data/in.txt}}
steps:
  words: {split: {field: line, into: word}}
  counts: {aggregate: {by: word, fields: {n: count}, emit: each}}
sinks: {out: {sqlite: {path: 'DATABASE', table: counts, set_up: 'CREATE TABLE IF NOT EXISTS counts (word, n)'}}}";

#[track_caller]
fn wait_until(
    project: &Project,
    log: &str,
    cluster: &mut storm::Cluster,
    mut is_so: impl FnMut() -> bool,
) {
    let started = Instant::now();
    while !is_so() {
        let is_over = cluster.has_ended() || started.elapsed() > Duration::from_secs(180);
        assert!(!is_over, "{}", project.read(log));
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn an_export_refuses_what_it_cannot_keep_and_writes_over_nothing() {
    let project = Project::of(WORDS);
    project.write("mine/file", "");
    project
        .rainband("export storm --to mine")
        .ends_with(2)
        .says("has other files");
    project.edit("emit: each", "emit: end");
    project.edit("table: counts", "table: counts, key: word");
    project
        .rainband("export storm")
        .ends_with(2)
        .says("`counts`: it emits when its input ends");
    project.edit("guarantee: at_least_once", "");
    project
        .rainband("export storm")
        .ends_with(2)
        .says("it runs exactly once, which Storm cannot");
    project.write("topology.yaml", "spouts: []");
    project
        .rainband("export storm")
        .ends_with(2)
        .says("Storm runs as it is");
    assert!(!project.path("storm").exists());
    project.write("topology.yaml", WORDS);
    project
        .rainband("serve")
        .ends_with(1)
        .says("no Storm has spoken");
}

#[test]
#[ignore = "needs Storm"]
fn server_an_exported_topology_file_runs_on_storm() {
    let project = Project::new();
    project.write(
        "jobs/words.yaml",
        WORDS.replace("DATABASE", project.path("out.db").to_str().unwrap()),
    );
    project.write("data/in.txt", "a b a\nc a\n");
    project.ok("export storm jobs/words.yaml --resource data");
    let mut cluster =
        storm::Cluster::start(&project.path("storm"), &["topology.flux.yaml"], &[]).unwrap();
    let rows = || project.sqlite("out.db", "SELECT word, n FROM counts ORDER BY word, n");
    wait_until(&project, "storm/storm.log", &mut cluster, || {
        rows().len() >= 5
    });
    assert_eq!(rows(), ["a|1", "a|2", "a|3", "b|1", "c|1"]);
}

/// The steps of "A cut-over" in `docs/storm.md`, while the topic goes on growing.
#[test]
#[ignore = "needs Storm and Kafka"]
fn server_a_cut_over_from_storm_has_no_gap_and_counts_nothing_twice() {
    kafka::SERVICE.require();
    let project = Project::new();
    let name = project.unique();
    let fill = |text: &str| {
        let text = text
            .replace("BROKERS", kafka::ADDRESS)
            .replace("NAME", &name);
        text.replace("DATABASE", project.path("old.db").to_str().unwrap())
    };
    project.write("old.yaml", fill(include_str!("storm/old.yaml")));
    project.write("resources/count.py", include_str!("storm/count.py"));
    project.write("topology.yaml", fill(include_str!("storm/new.yaml")));
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", kafka::ADDRESS);
    let (admin, producer): (AdminClient<_>, BaseProducer) =
        (config.create().unwrap(), config.create().unwrap());
    let topic = NewTopic::new(&name, 3, TopicReplication::Fixed(1));
    runtime()
        .block_on(admin.create_topics([&topic], &AdminOptions::new()))
        .unwrap();
    let (mut truth, mut sent) = (BTreeMap::<String, u64>::new(), 0);
    let mut send = || {
        for _ in 0..6 {
            let page = format!("/{}", sent % 7);
            producer
                .send(
                    BaseRecord::<(), _>::to(&name)
                        .partition(sent % 3)
                        .payload(&page),
                )
                .unwrap();
            *truth.entry(page).or_default() += 1;
            sent += 1;
        }
        producer.flush(Duration::from_secs(60)).unwrap();
    };
    let old_counts = || project.sqlite("old.db", "SELECT page, visits FROM counts");
    let old_total = || {
        old_counts()
            .iter()
            .map(|row| row.split_once('|').unwrap().1.parse::<i64>().unwrap())
            .sum::<i64>()
    };

    let mut cluster = storm::Cluster::start(&project.path(""), &["old.yaml"], &[]).unwrap();
    wait_until(&project, "storm.log", &mut cluster, || {
        send();
        old_total() >= 500
    });
    cluster.kill("old", 10).unwrap();
    // The bolt's process notes its end, which comes with the spout's.
    let group: BaseConsumer = config.set("group.id", &name).create().unwrap();
    let committed = || {
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(&name, 0, 2);
        let offsets = group
            .committed_offsets(partitions, Duration::from_secs(60))
            .unwrap();
        offsets
            .elements()
            .iter()
            .filter_map(|partition| partition.offset().to_raw())
            .sum::<i64>()
    };
    wait_until(&project, "storm.log", &mut cluster, || {
        send();
        project.path("old.db.ended").exists() && committed() == old_total()
    });
    drop(cluster);

    let entry = |row: &String| {
        let (page, visits) = row.split_once('|').unwrap();
        format!(
            "{}\n",
            json!({"component": "counts", "key": page, "value": visits.parse::<u64>().unwrap()})
        )
    };
    project.write(
        "counts.jsonl",
        String::from_iter(old_counts().iter().map(entry)),
    );
    project.ok("state import --from counts.jsonl");
    let mut process = project.spawn("run");
    send();
    let expected = Vec::from_iter(
        truth
            .iter()
            .map(|(page, visits)| format!("{page}|{visits}")),
    );
    assert!(old_total() < i64::from(sent));
    process.wait_until(|| {
        project.sqlite("new.db", "SELECT page, visits FROM counts ORDER BY page") == expected
    });
}
