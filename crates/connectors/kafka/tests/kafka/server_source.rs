use std::time::Duration;

use rainband_core::{Guarantee, Time, WatermarkPolicy, Windows};
use rainband_kafka::{Header, Json, Message, Partition, Raw, Start, Utf8};
use rainband_rig::wait_for;
use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::message::OwnedHeaders;
use rdkafka::producer::{BaseRecord, Producer};
use serde_json::json;

use crate::run::{Following, Job, PATIENCE, assert_fails, stop};
use crate::topic::{Topic, client, kafka, unique_name};

const OFTEN: Duration = Duration::from_millis(50);

#[test]
#[ignore = "needs a server"]
fn every_part_of_a_record_arrives() {
    let topic = Topic::new(1);
    let header = |key, value| rdkafka::message::Header::<&str> { key, value };
    let headers = (OwnedHeaders::new().insert(header("h", Some("1")))).insert(header("h", None));
    let whole = topic.record(b"\xff\x00").key(&b"k"[..]).headers(headers);
    let tombstone = BaseRecord::to(&topic.0).key(&b""[..]);
    let records = [whole, tombstone, topic.record(b"")];
    topic.send_all(&client(&[]), records.map(|record| record.timestamp(77)));

    let message = |offset, key: Option<&str>, value: Option<&[u8]>| Message {
        topic: topic.0.as_str().into(),
        partition: 0,
        offset,
        time: Time(77),
        key: key.map(Into::into),
        value: value.map(|value| value.to_vec().into()),
        headers: vec![],
    };
    let mut expected = [
        message(0, Some("k"), Some(b"\xff\x00")),
        message(1, Some(""), None),
        message(2, None, Some(b"")),
    ];
    let source = || kafka().source([&topic.0], Utf8, Raw);
    assert_eq!(
        Job::new().read(source().without_headers()).unwrap(),
        expected
    );
    let (name, value) = ("h".into(), None);
    expected[0].headers = vec![Header::new("h", "1"), Header { name, value }];
    assert_eq!(Job::new().read(source()).unwrap(), expected);
}

#[test]
#[ignore = "needs a server"]
fn a_record_that_cannot_be_decoded_is_a_dead_letter() {
    let (topic, job) = (Topic::new(1), Job::new());
    let bad_key = topic.record(b"3").key(&b"\xff"[..]);
    let records = [
        topic.record(b"1"),
        topic.record(b"two"),
        bad_key,
        topic.record(b"4"),
    ];
    topic.send_all(&client(&[]), records);
    let read = job.read(kafka().source([&topic.0], Utf8, Json::<u8>::new()));
    let values = read.unwrap().into_iter().map(|message| message.value);
    assert_eq!(Vec::from_iter(values), [Some(1), Some(4)]);
    let [(first, mut value), (second, key)] = job.letters().try_into().unwrap();
    assert!(first.starts_with("its value: ") && second.starts_with("its key: "));
    assert!(value["time"].take().is_i64());
    let place = json!({"topic": topic.0, "partition": 0, "offset": 1, "time": null, "key": null, "value": "two"});
    assert_eq!((value, &key["key"]), (place, &json!("\\xff")));
}

#[test]
#[ignore = "needs a server"]
fn only_committed_records_are_read() {
    let (topic, job) = (Topic::new(1), Job::new());
    let producer = topic.begin(&topic.0);
    topic.send_by(&producer, 0, "a b");
    producer.commit_transaction(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    topic.send_by(&producer, 0, "aborted");
    producer.abort_transaction(PATIENCE).unwrap();
    topic.settle();
    producer.begin_transaction().unwrap();
    topic.send_by(&producer, 0, "c");
    assert_eq!(job.words(topic.source()).unwrap(), "a b");
    producer.commit_transaction(PATIENCE).unwrap();
    topic.settle();
    assert_eq!(job.words(topic.source()).unwrap(), "c");
    assert_eq!(job.words(topic.source()).unwrap(), "");
}

#[test]
#[ignore = "needs a server"]
fn it_starts_at_a_time_or_at_given_offsets() {
    let topic = Topic::new(2);
    let timed = [("a", 0, 10), ("b", 0, 20), ("c", 0, 30), ("x", 1, 10)];
    let record = |(word, partition, time): (&'static str, _, _)| {
        (topic.record(word.as_bytes()).partition(partition)).timestamp(time)
    };
    topic.send_all(&client(&[]), timed.map(record));
    let from = |start| Job::new().words(topic.source().start_from(start));
    let at = |number, offset| Start::Offsets(vec![(Partition::new(&topic.0, number), offset)]);
    assert_eq!(from(Start::At(Time(20))).unwrap(), "b c");
    assert_eq!(from(at(0, 2)).unwrap(), "c x");
    assert_fails(from(at(2, 0)), "cannot start at offset 0 of partition 2");
    assert_fails(from(at(0, 4)), "cannot start at offset 4 of partition 0");
}

#[test]
#[ignore = "needs a server"]
fn latest_is_pinned_before_anything_is_read() {
    let (topic, job) = (Topic::new(2), Job::new());
    let latest = |topic: &Topic| topic.source().start_from(Start::Latest);
    topic.send(0, "old");

    // Components start in reverse order, so this run fails after that source has started.
    let t = job.topology();
    t.source("missing", Topic(unique_name()).source())
        .collect("nothing");
    t.source("in", latest(&topic)).collect("out");
    assert!(t.run().is_err());

    topic.send(0, "a");
    let topic = topic.grow_to(3);
    topic.send(2, "b");
    assert_eq!(job.words(latest(&topic)).unwrap(), "a b");
    topic.send(1, "c");
    assert_eq!(job.words(latest(&topic)).unwrap(), "c");

    // Once its state has been discarded, it starts anew.
    topic.send(0, "skipped");
    let t = job.topology();
    t.discard_state("in");
    t.source("other", latest(&topic).until_end()).collect("out");
    t.run().unwrap();
    let t = job.topology();
    t.discard_state("other");
    let following = Following::start(t, latest(&topic));
    topic.send(0, "d");
    following.expect("d");
    following.stop();
}

#[test]
#[ignore = "needs a server"]
fn new_partitions_and_topics_are_read_from_their_beginning() {
    let (first, job) = (Topic::new(1), Job::new());
    first.send(0, "old");
    let pattern = format!("{}(-[a-z]+)?", first.0);
    let source = kafka().source_matching(pattern, Utf8, Utf8);
    let following = job.follow(source.start_from(Start::Latest).discover_every(OFTEN));
    Topic::named(&format!("{}-x1", first.0), 1, &[]).send(0, "unmatched");
    let second = Topic::named(&format!("{}-x", first.0), 1, &[]);
    second.send(0, "a");
    let first = first.grow_to(2);
    first.send(1, "b");
    following.expect("a b");

    // One that was read to its end may go.
    second.delete();
    first.send(0, "c");
    following.expect("c");
    following.stop();
}

#[test]
#[ignore = "needs a server"]
fn it_takes_over_from_a_group_that_still_has_a_member() {
    let (topic, job) = (Topic::new(1), Job::new());
    let (group, start) = (&topic.0, Start::Group(topic.0.clone()));
    let source = || topic.source().start_from(start.clone()).group(group);
    topic.send(0, "a b c");
    assert_fails(Job::new().words(source()), "has no offsets");

    let member: BaseConsumer = client(&[
        ("group.id", group),
        ("auto.offset.reset", "earliest"),
        ("enable.auto.commit", "false"),
    ]);
    member.subscribe(&[&topic.0]).unwrap();
    let first = member.iter().next().unwrap().unwrap();
    member.commit_message(&first, CommitMode::Sync).unwrap();
    drop(first);
    assert_eq!(job.words(source()).unwrap(), "b c");
    assert_eq!(topic.offset_of(group), Offset::Offset(1));

    let following = job.follow(source());
    drop(member);
    wait_for("offsets", || topic.offset_of(group) == Offset::Offset(3));
    topic.send(0, "d");
    following.expect("d");
    following.stop();
    assert_eq!(topic.offset_of(group), Offset::Offset(4));
}

#[test]
#[ignore = "needs a server"]
fn at_least_once_it_resumes_from_its_group() {
    let topic = Topic::new(1);
    let topology = || {
        let t = rainband_core::Topology::new();
        t.guarantee(Guarantee::AtLeastOnce);
        t
    };
    let t = topology();
    t.source("in", topic.source()).collect("out");
    assert_fails(
        t.run().map_err(|error| error.to_string()),
        "give it a `group`",
    );

    topic.send(0, "old");
    let source = || topic.source().start_from(Start::Latest).group(&topic.0);
    Following::start(topology(), source()).stop();
    for word in ["a", "b"] {
        topic.send(0, word);
        let following = Following::start(topology(), source());
        following.expect(word);
        following.stop();
    }
}

#[test]
#[ignore = "needs a server"]
fn a_partition_that_waits_for_its_turn_holds_the_watermark_back() {
    const EACH: i64 = 300;
    let (topic, job) = (Topic::new(20), Job::new());
    let times = (1..=EACH).flat_map(|time| (0..20).map(move |partition| (partition, time)));
    let record = |(partition, time)| {
        topic
            .record(&[b'x'; 200])
            .partition(partition)
            .timestamp(time)
    };
    topic.send_all(&client(&[("batch.num.messages", "50")]), times.map(record));

    // Each fetch then has one batch, of one partition.
    let source = topic.source().prefetch_bytes(1);
    let policy = WatermarkPolicy::lag(Duration::ZERO).idle_after(Duration::from_millis(500));
    let t = job.topology();
    let counts = (t.source("in", source).event_time(|m| m.time, policy))
        .over_all()
        .window(Windows::tumbling(Duration::from_millis(EACH as u64)), |m| {
            m.time
        })
        .count("count")
        .collect("out");
    let (running, mut found) = (t.start().unwrap(), Vec::new());
    wait_for("the window", || {
        found.extend(counts.take());
        !found.is_empty()
    });
    stop(running);
    assert_eq!(found[0].value, 20 * (EACH as u64 - 1));
    assert_eq!(job.letters(), []);
}
