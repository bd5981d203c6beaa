//! Gaps in a log: those that are loss, and those that are not.

use rainband_kafka::Utf8;
use rainband_rig::wait_for;
use rdkafka::Offset;
use rdkafka::producer::Producer;

use crate::run::{Job, PATIENCE, assert_fails, error_of};
use crate::topic::{Topic, client, kafka, unique_name};

#[test]
#[ignore = "needs a server"]
fn records_lost_to_retention_are_an_error() {
    let (topic, job) = (Topic::new(1), Job::new());
    topic.send(0, "expired a");
    topic.remove_before(1);
    assert_eq!(job.words(topic.source()).unwrap(), "a");

    // All that is removed here has been read.
    topic.send(0, "b");
    topic.remove_before(2);
    assert_eq!(job.words(topic.source()).unwrap(), "b");

    topic.send(0, "lost lost c");
    topic.remove_before(5);
    assert_fails(job.words(topic.source()), "offsets 3 to 4 were removed");
    assert_eq!(job.words(topic.source().skip_lost_records()).unwrap(), "c");
}

#[test]
#[ignore = "needs a server"]
fn a_topic_that_was_made_again_is_an_error_whatever_its_length() {
    for words in ["x", "w x y z"] {
        let (topic, job) = (Topic::new(1), Job::new());
        topic.send(0, "a b c");
        assert_eq!(job.words(topic.source()).unwrap(), "a b c");
        let topic = Topic::named(&topic.delete(), 1, &[]);
        topic.send(0, words);
        assert_fails(job.words(topic.source()), "deleted and made again");
        assert_fails(error_of(job.follow(topic.source()).running), "made again");
        assert_eq!(
            job.words(topic.source().skip_lost_records()).unwrap(),
            words
        );
    }
}

#[test]
#[ignore = "needs a server"]
fn a_topic_that_is_deleted_under_its_readers_is_an_error() {
    let (topic, jobs) = (Topic::new(1), [Job::new(), Job::new()]);
    topic.send(0, "a b");
    let strict = jobs[0].follow(topic.source());
    let often = std::time::Duration::from_millis(50);
    let lenient = jobs[1].follow(topic.source().skip_lost_records().discover_every(often));
    strict.expect("a b");
    lenient.expect("a b");
    let name = topic.delete();
    assert_fails(error_of(strict.running), "it has been deleted");
    Topic::named(&name, 1, &[]).send(0, "x y z");
    lenient.expect("x y z");
    lenient.stop();
}

/// The back-off has the new topic filled before it is fetched from.
#[test]
#[ignore = "needs a server"]
fn a_topic_that_is_refilled_between_two_fetches_is_an_error() {
    let (topic, jobs) = (Topic::new(1), [Job::new(), Job::new()]);
    topic.send(0, "a b");
    let slow = (kafka().set("fetch.error.backoff.ms", "1500")).set("debug", "generic");
    let source = || slow.source([&topic.0], Utf8, Utf8);
    let often = std::time::Duration::from_millis(500);
    let strict = jobs[0].follow(source());
    let lenient = jobs[1].follow(source().skip_lost_records().discover_every(often));
    strict.expect("a b");
    lenient.expect("a b");
    Topic::named(&topic.delete(), 1, &[]).send(0, "x y z");
    assert_eq!(strict.next(1).len(), 0);
    assert_fails(error_of(strict.running), "deleted");
    lenient.expect("x y z");
    lenient.stop();
}

#[test]
#[ignore = "needs a server"]
fn a_marker_that_retention_removes_is_no_loss() {
    let (topic, job) = (Topic::new(1), Job::new());
    let following = job.follow(topic.source().group(&topic.0));
    let producer = topic.begin(&topic.0);
    topic.send_by(&producer, 0, "a");
    producer.commit_transaction(PATIENCE).unwrap();
    following.expect("a");
    wait_for("no lag", || topic.offset_of(&topic.0) == Offset::Offset(2));
    following.stop();

    topic.remove_before(2);
    topic.send(0, "b");
    assert_eq!(job.words(topic.source()).unwrap(), "b");
}

#[test]
#[ignore = "needs a server"]
fn gaps_from_compaction_are_no_loss() {
    let settings = [
        ("cleanup.policy", "compact"),
        ("segment.ms", "1"),
        ("min.cleanable.dirty.ratio", "0"),
    ];
    let (topic, job) = (Topic::named(&unique_name(), 1, &settings), Job::new());
    let send = |key: &str, value: &str, time| {
        let record = topic.record(value.as_bytes()).key(key.as_bytes());
        topic.send_all(&client(&[]), [record.timestamp(time)]);
    };
    send("k", "a", 1000);
    assert_eq!(job.words(topic.source()).unwrap(), "a");
    send("k", "replaced", 2000);
    send("k", "b", 3000);
    send("other", "c", 4000);
    wait_for("compaction", || topic.words() == "b c");
    assert_eq!(job.words(topic.source()).unwrap(), "b c");
}
