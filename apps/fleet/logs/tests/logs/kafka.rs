use std::ops::Range;
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use fleet_logs::{Entry, KafkaLog, Log, Millis, Upload};
use rainband::kafka::Kafka;
use rainband::{Failure, Time, Topology};
use rainband_services::{Certificates, Scratch, kafka};

/// Of 100 bytes each, with their numbers as their content. The gateway's clock is far ahead.
fn write(log: &KafkaLog, numbers: Range<u8>) {
    let items = Vec::from_iter(numbers.map(|number| [number; 100]));
    let entries = items.iter().map(|items| Entry {
        vehicle: 7,
        received: Millis::MAX / 2,
        items,
    });
    (log.writer().unwrap().write(&Vec::from_iter(entries))).unwrap();
}

/// A time after that of all which is written, and before that of all which will be.
fn divide() -> Millis {
    let now = || Time::from(SystemTime::now()).0;
    let time = now() + 1;
    while now() <= time {
        std::thread::yield_now();
    }
    time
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
    let log = KafkaLog::new(&format!("{}?partitions=1", topic.url), "ours").unwrap();
    let after_removing_before = |time| {
        log.remove_before("0", time).unwrap();
        log.shards().unwrap().remove(0)
    };
    let uploads = |numbers: Range<u8>| {
        Vec::from_iter(numbers.map(|number| Upload {
            vehicle: 7,
            items: vec![number; 100].into(),
        }))
    };
    let stray = KafkaLog::new(&topic.url, "theirs").unwrap();
    assert_eq!(stray.shards(), Ok(Vec::new()));
    write(&log, 1..21);
    let early = divide();
    write(&log, 21..51);
    crate::assert_refuses_as_anothers(&stray, stray.source());
    let shard = after_removing_before(divide());
    assert_eq!((shard.bytes, shard.unprocessed), (5000, shard.oldest));
    assert!(shard.oldest.unwrap() < early);

    assert_eq!(process(&log, state.path(), 50), uploads(1..51));
    let late = divide();
    write(&log, 51..61);
    let shard = after_removing_before(early);
    assert_eq!(shard.bytes, 4000);
    assert!((early..late).contains(&shard.oldest.unwrap()) && shard.unprocessed > Some(late));
    let shard = after_removing_before(divide());
    assert_eq!((shard.bytes, shard.unprocessed), (1000, shard.oldest));

    let fresh = tempfile::tempdir().unwrap();
    assert_eq!(process(&log, fresh.path(), 10), uploads(51..61));
    let shard = after_removing_before(divide());
    assert_eq!(
        (shard.bytes, shard.oldest, shard.unprocessed),
        (0, None, None)
    );

    // The first state passes what was cleaned by the other's offsets.
    write(&log, 61..63);
    assert_eq!(process(&log, state.path(), 2), uploads(61..63));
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
        KafkaLog::new(&url, "ours").unwrap().writer().err().unwrap()
    };
    assert!(matches!(
        refusal(kafka::PASSWORD),
        Failure::Stop(cause) if cause.contains("set `retention.ms`")
    ));
    let said = refusal("hunter2").to_string();
    assert!(said.contains("SASL") && !said.contains("hunter2"), "{said}");
}
