use std::sync::atomic::Ordering::SeqCst;

use rainband_kafka::{Avro, Ignored, Registry};
use rainband_kit::{Secret, Tls};
use rainband_rig::wait_for;
use rdkafka::Message;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::registry::Mock;
use crate::run::{Job, assert_fails, trouble};
use crate::topic::{Topic, client, kafka};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Visit {
    page: String,
    seconds: i64,
    from: Option<String>,
}

fn visit(page: &str, seconds: i64, from: Option<&str>) -> Visit {
    let (page, from) = (page.into(), from.map(Into::into));
    Visit {
        page,
        seconds,
        from,
    }
}

fn record(name: &str, fields: Value) -> String {
    json!({"type": "record", "name": name, "fields": fields}).to_string()
}

fn schema() -> String {
    let fields = json!([
        {"name": "page", "type": "string"},
        {"name": "seconds", "type": "long", "default": 60},
        {"name": "from", "type": ["null", "string"], "default": null},
    ]);
    record("Visit", fields)
}

fn values<T: rainband_core::Tuple>(job: &Job, topic: &Topic, format: Avro<T>) -> Vec<T> {
    let messages = job.read(kafka().source([&topic.0], Ignored, format));
    messages
        .unwrap()
        .into_iter()
        .flat_map(|m| m.value)
        .collect()
}

#[test]
#[ignore = "needs a server"]
fn keys_and_values_are_written_in_the_registrys_wire_format() {
    let (topic, mock) = (Topic::new(1), Mock::start());
    let visits = [visit("/a", -2, Some("b"))];
    let sink = (kafka().sink::<Visit>(&topic.0))
        .key(Avro::new(&mock.client()).schema(r#""string""#), |v| &v.page)
        .value(Avro::new(&mock.client()).schema(schema()), |v| v);
    Job::new().write(&visits, sink).unwrap();
    let [written] = topic.read().try_into().unwrap();
    assert_eq!(written.key().unwrap(), b"\0\0\0\0\x02\x04/a");
    assert_eq!(
        written.payload().unwrap(),
        b"\0\0\0\0\x01\x04/a\x03\x02\x02b"
    );
    assert_eq!(
        values(&Job::new(), &topic, Avro::<Visit>::new(&mock.client())),
        visits
    );
}

#[test]
#[ignore = "needs a server"]
fn older_and_newer_records_are_resolved_and_others_are_dead_letters() {
    let (topic, mock, job) = (Topic::new(1), Mock::start(), Job::new());
    let add = |fields| mock.add("visits", json!({"schema": record("Visit", fields)}));
    let page = json!({"name": "page", "type": "string"});
    let old = add(json!([page]));
    let unfit = add(json!([{"name": "page", "type": "boolean"}]));
    let place = record("Place", json!([{"name": "x", "type": "int"}]));
    mock.add("place", json!({"schema": place}));
    let fields = json!([{"name": "at", "type": "Place"}, {"name": "seconds", "type": "int"}, page]);
    let references = json!([{"name": "Place", "subject": "place", "version": 1}]);
    let new = mock.add(
        "visits",
        json!({"schema": record("Visit", fields), "references": references}),
    );

    let framed = |id: u8, datum: &[u8]| [&[0, 0, 0, 0, id], datum].concat();
    let records = [
        framed(old, b"\x02a"),
        framed(unfit, b"\x01"),
        framed(99, b""),
        framed(old, b"\x08a"),
        b"{}".into(),
        b"\0\xff\0\0\0".into(),
        framed(new, b"\x00\x06\x02b"),
    ];
    topic.send_all(
        &client(&[]),
        records.iter().map(|bytes| topic.record(bytes)),
    );
    let format = Avro::<Visit>::new(&mock.client()).schema(schema());
    assert_eq!(
        values(&job, &topic, format),
        [visit("a", 60, None), visit("b", 3, None)]
    );
    let offsets = job
        .letters()
        .into_iter()
        .map(|(_, letter)| letter["offset"].clone());
    assert_eq!(Vec::from_iter(offsets), [1, 2, 3, 4, 5]);
}

#[test]
#[ignore = "needs a server"]
fn a_registry_that_is_away_costs_no_record() {
    let (topic, mock, job) = (Topic::new(1), Mock::start(), Job::new());
    mock.add("numbers", json!({"schema": r#""int""#}));
    let format = Avro::<i32>::new(&mock.client());
    let following = job.follow(kafka().source([&topic.0], Ignored, format));
    mock.is_away.store(true, SeqCst);
    topic.send_all(&client(&[]), [topic.record(b"\0\0\0\0\x01\x0e")]);
    wait_for("trouble", || {
        trouble(&following.running).is_some_and(|cause| cause.contains("503"))
    });
    mock.is_away.store(false, SeqCst);
    assert_eq!(following.next(1)[0].value, Some(7));
    following.stop();
    assert_eq!(job.letters(), []);
}

#[test]
#[ignore = "needs a server"]
fn a_wrong_registry_or_schema_fails_at_the_start() {
    let (topic, mock) = (Topic::new(1), Mock::start());
    let read = |registry: Registry| {
        Job::new().read(kafka().source([&topic.0], Ignored, Avro::<i32>::new(&registry)))
    };
    assert_fails(
        read(mock.client().login("user", Secret::new("x"))),
        "401 Unauthorized",
    );
    assert_fails(read(mock.client().tls(Tls::default())), "UnknownIssuer");
    assert_fails(
        read(Registry::new("https://user:x@localhost")),
        "use `login`",
    );

    let int = || Avro::new(&mock.client()).schema(r#""int""#);
    let write =
        |format: Avro<i32>| Job::new().write(&[1], kafka().sink(&topic.0).value(format, |n| n));
    mock.add(
        &format!("{}-value", topic.0),
        json!({"schema": r#""string""#}),
    );
    assert_fails(write(Avro::new(&mock.client())), "needs a `schema`");
    assert_fails(write(int().schema("{")), "schema is wrong");
    assert_fails(write(int()), "incompatible");
    assert_fails(
        write(int().subject("other").already_registered()),
        "Subject not found",
    );
    write(int().subject("other")).unwrap();
}
