use std::process::Command;
use std::time::{Duration, SystemTime};

use rainband_conformance::Given;
use rainband_core::{Guarantee, Head, Text, Time};
use rainband_kafka::{Header, Ignored, Json, KafkaSink, Message, Utf8};
use rainband_rig::wait_for;
use rainband_services::kafka::{ADDRESS, class_path};
use rdkafka::producer::{BaseProducer, Producer};
use serde_json::{Value, json};

use crate::run::{Job, PATIENCE, assert_fails, error_of, stop, trouble};
use crate::topic::{Topic, kafka, unique_name};

type Words = Message<Text, Text>;

fn copying(kafka: rainband_kafka::Kafka, topic: &Topic) -> KafkaSink<Words> {
    (kafka.sink::<Words>(&topic.0))
        .optional_key(Utf8, |message| message.key.as_ref())
        .optional_value(Utf8, |message| message.value.as_ref())
        .time(|message| message.time)
        .headers(|message| message.headers.clone())
}

fn numbers(topic: &Topic) -> KafkaSink<u32> {
    kafka().sink(&topic.0).value(Utf8, |number| number)
}

fn message(topic: &Topic, offset: i64, key: Option<&str>, value: Option<&str>) -> Words {
    Message {
        topic: topic.0.as_str().into(),
        partition: 0,
        offset,
        time: Time(1000 + offset),
        key: key.map(Into::into),
        value: value.map(Into::into),
        headers: vec![],
    }
}

fn heads_of(topic: &Topic) -> Topic {
    Topic(format!("rainband-heads.{}", topic.0))
}

fn read(topic: &Topic) -> Vec<Words> {
    topic.settle();
    Job::new().read(topic.source()).unwrap()
}

#[test]
#[ignore = "needs a server"]
fn every_part_of_a_record_is_written() {
    let topic = Topic::new(1);
    let mut messages = [
        message(&topic, 0, Some("k"), Some("v")),
        message(&topic, 1, Some(""), None),
        message(&topic, 2, None, Some("")),
    ];
    let (name, value) = ("none".into(), None);
    messages[0].headers = vec![
        Header::new("h", "1"),
        Header::new("h", ""),
        Header { name, value },
    ];
    let sink = copying(kafka().set("compression.type", "zstd"), &topic);
    Job::new().write(&messages, sink).unwrap();
    assert_eq!(read(&topic), messages);
}

#[test]
#[ignore = "needs a server"]
fn it_agrees_with_the_java_client_on_partitions_and_compressions() {
    let (by_java, by_us) = (Topic::new(7), Topic::new(7));
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/Keys.java");
    let mut java = Command::new("java");
    java.args(["-XX:TieredStopAtLevel=1", "-cp"])
        .arg(class_path());
    let ran = java.args([program, ADDRESS, &by_java.0]).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");

    let theirs = read(&by_java);
    Job::new().write(&theirs, copying(kafka(), &by_us)).unwrap();
    let placed = |messages: Vec<Words>| {
        let mut all = Vec::from_iter(messages.into_iter().map(|m| (m.value, m.key, m.partition)));
        all.sort();
        all
    };
    assert_eq!(theirs.len(), 250);
    assert_eq!(placed(read(&by_us)), placed(theirs));
}

#[test]
#[ignore = "needs a server"]
fn a_record_that_the_topic_will_not_take_is_a_dead_letter() {
    let settings = [("cleanup.policy", "compact"), ("max.message.bytes", "2000")];
    let (topic, job) = (Topic::named(&unique_name(), 1, &settings), Job::new());
    let keyed = |value| message(&topic, 0, Some(value), Some(value));
    let ahead = |value, seconds| Words {
        time: (SystemTime::now() + Duration::from_secs(seconds)).into(),
        ..keyed(value)
    };
    let (large, just_too_large) = ("x".repeat(1500), "x".repeat(969));
    let mut messages = vec![
        keyed("a"),
        keyed(&large),
        message(&topic, 0, None, Some("no key")),
        ahead("tomorrow", 86_400),
        // Only the broker can tell these two.
        keyed(&just_too_large),
        keyed("b"),
        ahead("just too late", 3655),
    ];
    // Together they are too much for one batch.
    let many = Vec::from_iter((0..300).map(|number| number.to_string()));
    messages.extend(many.iter().map(|number| keyed(number)));
    job.write(&messages, copying(kafka(), &topic)).unwrap();

    assert_eq!(topic.words(), format!("a b {}", many.join(" ")));
    let (causes, contents): (Vec<_>, Vec<_>) = job.letters().into_iter().unzip();
    let values = Vec::from_iter(contents.iter().map(|row| row["value"].as_str().unwrap()));
    assert_eq!(
        values,
        [
            &large,
            "no key",
            "tomorrow",
            &just_too_large,
            "just too late"
        ]
    );
    let expected = [
        "3000 bytes",
        "compacted",
        "the time",
        "too large",
        "Invalid timestamp",
    ];
    for (cause, expected) in causes.iter().zip(expected) {
        assert!(cause.contains(expected), "{cause}");
    }
}

#[test]
#[ignore = "needs a server"]
fn a_limit_that_is_lowered_in_a_run_costs_only_the_records_over_it() {
    let (topic, job) = (Topic::new(1), Job::new());
    let input = Given::of(["a".to_owned()]).endless();
    let running = job.serve(&input, kafka().sink(&topic.0).value(Utf8, |word| word));
    wait_for("the first record", || topic.words() == "a");
    topic.set("max.message.bytes", "1000");
    input.add(["b".into(), "x".repeat(2000), "c".into()]);
    wait_for("the others", || topic.words() == "a b c");
    stop(running);
    assert_eq!(job.letters().len(), 1);
}

/// Leaves a transaction open, with a head in it, as a process that is killed does.
fn leave_open(topic: &Topic, sink: &str, head: Head) -> BaseProducer {
    let (heads, writer) = (heads_of(topic), head.writer);
    let producer = topic.begin(&format!("rainband:{}:{sink}:{writer}", topic.0));
    let key = json!({"sink": sink, "writer": writer}).to_string();
    let value = json!({"version": 1, "run": 1, "head": head}).to_string();
    heads.send_all(
        &producer,
        [heads.record(value.as_bytes()).key(key.as_bytes())],
    );
    topic.send_by(&producer, 0, "uncommitted");
    producer
}

fn last_head(topic: &Topic) -> Head {
    let heads = heads_of(topic);
    heads.settle();
    let all = Job::new().read(kafka().source([&heads.0], Ignored, Json::<Value>::new()));
    serde_json::from_value(all.unwrap().pop().unwrap().value.unwrap()["head"].take()).unwrap()
}

#[test]
#[ignore = "needs a server"]
fn an_open_transaction_of_a_writer_that_is_gone_is_aborted() {
    let (topic, job) = (Topic::new(1), Job::new());
    job.write(&[1], numbers(&topic)).unwrap();
    let head = Head {
        writer: 7,
        transaction: 1000,
        ..last_head(&topic)
    };
    let gone = leave_open(&topic, "out", head);
    job.write(&[1, 2], numbers(&topic)).unwrap();
    assert_eq!(topic.words(), "1 2");
    assert!(gone.commit_transaction(PATIENCE).is_err());
}

#[test]
#[ignore = "needs a server"]
fn heads_behind_another_sinks_open_transaction_are_waited_for() {
    let (topic, job) = (Topic::new(1), Job::new());
    let input = Given::of([1]).endless();
    let running = job.serve(&input, numbers(&topic));
    wait_for("the first record", || topic.words() == "1");
    let other = leave_open(&topic, "other", last_head(&topic));
    let decided =
        |running: &rainband_core::Running| running.summary().transactions.unwrap().decided;
    let before = decided(&running);
    input.add([2]);
    wait_for("the decision", || decided(&running) > before);
    stop(running);

    // The head of the second record is now committed, and hidden.
    input.add([3]);
    let running = job.serve(&input, numbers(&topic));
    wait_for("trouble", || {
        trouble(&running).is_some() || running.is_finished()
    });
    assert!(
        trouble(&running)
            .unwrap()
            .contains("a transaction is still open")
    );
    other.abort_transaction(PATIENCE).unwrap();
    wait_for("the last record", || topic.words() == "1 2 3");
    stop(running);
}

#[test]
#[ignore = "needs a server"]
fn a_stale_process_stops_and_leaves_its_successor_alone() {
    let (topic, [first, second]) = (Topic::new(1), [Job::new(), Job::new()]);
    first.write(&[1], numbers(&topic)).unwrap();
    let mut copy = Command::new("cp");
    assert!(
        copy.arg("-r")
            .args([first.path("state"), second.path("state")])
            .status()
            .unwrap()
            .success()
    );

    let claims = || {
        let is_claim = |m: &&Words| m.key.as_ref().unwrap().contains("null");
        read(&heads_of(&topic)).iter().filter(is_claim).count()
    };
    let (old, new) = (Given::of([1]).endless(), Given::of([1, 2]).endless());
    let stale = first.serve(&old, numbers(&topic));
    wait_for("its claim", || claims() == 2);
    let successor = second.serve(&new, numbers(&topic));
    wait_for("the successor", || topic.words() == "1 2");

    old.add([2, 3]);
    assert_fails(error_of(stale), "another process has taken over");
    new.add([3]);
    wait_for("the successor", || topic.words() == "1 2 3");
    stop(successor);
}

#[test]
#[ignore = "needs a server"]
fn a_writer_that_is_fenced_with_no_successor_goes_on() {
    let (topic, job) = (Topic::new(1), Job::new());
    let input = Given::of([1]).endless();
    let running = job.serve(&input, numbers(&topic));
    wait_for("the first record", || topic.words() == "1");
    // So the broker does to a transaction whose process has paused for too long.
    topic.begin(&format!("rainband:{}:out:0", topic.0));
    assert_fails(
        Job::new().write(&[9], numbers(&topic)),
        "output from other state",
    );
    input.add([2]);
    wait_for("the second record", || topic.words() == "1 2");
    stop(running);
}

#[test]
#[ignore = "needs a server"]
fn heads_that_could_expire_or_are_lost_are_refused() {
    let (topic, job) = (Topic::new(1), Job::new());
    job.write(&[1], numbers(&topic)).unwrap();
    heads_of(&topic).set("cleanup.policy", "compact,delete");
    assert_fails(
        job.write(&[1, 2], numbers(&topic)),
        "its heads would expire",
    );
    heads_of(&topic).delete();
    assert_fails(
        job.write(&[1, 2], numbers(&topic)),
        "it no longer has transaction",
    );
}

#[test]
#[ignore = "needs a server"]
fn at_least_once_it_needs_no_heads() {
    let topic = Topic::new(1);
    let t = rainband_core::Topology::new();
    t.guarantee(Guarantee::AtLeastOnce);
    t.source("in", Given::of([1, 2, 3]))
        .sink("out", numbers(&topic));
    t.run().unwrap();
    assert_eq!(topic.words(), "1 2 3");
    assert_fails(Job::new().words(heads_of(&topic).source()), "has no topic");
}
