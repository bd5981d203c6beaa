use std::sync::mpsc;
use std::time::{Duration, Instant};

use fleet_logs::{Entry, KafkaLog, Log, Millis, Upload};
use rainband::kafka::Kafka;
use rainband::{Failure, Topology};
use rainband_services::{Certificates, Scratch, kafka};

/// Of 100 bytes each, with their times as their content.
fn write(log: &KafkaLog, times: std::ops::Range<Millis>) {
    let items = Vec::from_iter(times.map(|time| (time, [time as u8; 100])));
    let entries = items.iter().map(|(received, items)| Entry {
        vehicle: 7,
        received: *received,
        items,
    });
    (log.writer().unwrap().write(&Vec::from_iter(entries))).unwrap();
}

/// Runs a topology until it has committed so many, and gives them.
fn process(log: &KafkaLog, state: &std::path::Path, count: usize) -> Vec<Upload> {
    let (t, (sender, uploads)) = (Topology::new(), mpsc::channel());
    t.state(state);
    t.source("fetch", log.source())
        .map("note", move |it| sender.send(it.clone()).is_ok());
    let (running, patience) = (t.start().unwrap(), Duration::from_secs(120));
    let read = Vec::from_iter((0..count).map(|_| uploads.recv_timeout(patience).unwrap()));
    let started = Instant::now();
    while log.shards().unwrap()[0].unprocessed.is_some() {
        assert!(started.elapsed() < patience);
    }
    running.control().stop();
    running.wait().unwrap();
    read
}

#[test]
#[ignore = "needs Kafka"]
fn server_kafka_removes_only_what_is_committed_and_old() {
    let (topic, state) = (Scratch::topic(), tempfile::tempdir().unwrap());
    let log = KafkaLog::new(&format!("{}?partitions=1", topic.url)).unwrap();
    let after_removing_before = |time| {
        log.remove_before("0", time).unwrap();
        let shard = log.shards().unwrap().remove(0);
        (shard.bytes, shard.oldest, shard.unprocessed)
    };
    let uploads = |times: std::ops::Range<u8>| {
        Vec::from_iter(times.map(|time| Upload {
            vehicle: 7,
            items: vec![time; 100].into(),
        }))
    };
    assert_eq!(log.shards(), Ok(Vec::new()));
    write(&log, 1..51);
    assert_eq!(after_removing_before(1000), (5000, Some(1), Some(1)));

    assert_eq!(process(&log, state.path(), 50), uploads(1..51));
    write(&log, 51..61);
    assert_eq!(after_removing_before(21), (4000, Some(21), Some(51)));
    assert_eq!(after_removing_before(1000), (1000, Some(51), Some(51)));

    assert_eq!(process(&log, state.path(), 10), uploads(51..61));
    assert_eq!(after_removing_before(1000), (0, None, None));
}

#[test]
#[ignore = "needs Kafka"]
fn server_kafka_takes_tls_and_a_password_and_refuses_a_topic_that_expires() {
    let scratch = Scratch::topic();
    let name = scratch.url.rsplit('/').next().unwrap();
    let topic = Kafka::new(kafka::ADDRESS).topic(name, "none").unwrap();
    topic.create(1, 1, &[("retention.ms", "3600000")]).unwrap();

    let refusal = |password: &str| {
        let (user, broker) = (kafka::USER, kafka::WITH_TLS_AND_PASSWORD);
        let ca = Certificates::certificate("ca");
        let url = format!(
            "kafka://{user}:{password}@{broker}/{name}?ca={}",
            ca.display()
        );
        KafkaLog::new(&url).unwrap().writer().err().unwrap()
    };
    assert!(matches!(
        refusal(kafka::PASSWORD),
        Failure::Stop(cause) if cause.contains("set `retention.ms`")
    ));
    let said = refusal("hunter2").to_string();
    assert!(said.contains("SASL") && !said.contains("hunter2"), "{said}");
}
