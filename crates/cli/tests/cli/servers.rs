//! The connectors that need a server, and the examples that use them.

use std::time::Duration;

use futures_util::TryStreamExt;
use rainband_mongodb::bson::oid::ObjectId;
use rainband_mongodb::bson::{DateTime, Document, doc};
use rainband_mongodb::driver::Client;
use rainband_services as servers;
use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use redis::Commands;
use serde_json::json;

use crate::rig::{Project, free_address, post};

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
}

pub fn producer_to_new_topics(names: &[&str], partitions: i32) -> BaseProducer {
    servers::kafka::SERVICE.require();
    let config = ClientConfig::new()
        .set("bootstrap.servers", servers::kafka::ADDRESS)
        .clone();
    let topics = Vec::from_iter(
        names
            .iter()
            .map(|name| NewTopic::new(name, partitions, TopicReplication::Fixed(1))),
    );
    let admin: AdminClient<_> = config.create().unwrap();
    runtime()
        .block_on(admin.create_topics(&topics, &AdminOptions::new()))
        .unwrap();
    config.create().unwrap()
}

#[test]
#[ignore = "needs a server"]
fn server_http_events_reach_postgres_once_through_a_kill() {
    servers::postgres::SERVICE.require();
    let (address, project) = (free_address(), Project::of_example("http-events"));
    // In the public schema, its table of heads would be found by other tests' sinks.
    let schema = project.unique();
    let url = format!(
        "{}?options=-csearch_path%3D{schema}",
        servers::postgres::url()
    );
    let mut db = postgres::Client::connect(&url, postgres::NoTls).unwrap();
    db.batch_execute(&format!("CREATE SCHEMA {schema}"))
        .unwrap();
    let project = project.with("LISTEN", &address).with("DATABASE_URL", &url);
    let event = |id| json!({"id": id, "type": "it's", "time": "2027-01-31T10:30:00+01:00", "properties": {"a": [1]}});
    project.spawn("run").wait_until(|| {
        post(
            &address,
            "/events",
            &json!([event("e1"), event("e2")]).to_string(),
        )
    });
    let mut process = project.spawn("run");
    process.wait_until(|| {
        post(
            &address,
            "/events",
            &format!("{}\n{}", event("e2"), event("e3")),
        )
    });
    let query = "SELECT concat_ws('|', id, type, time AT TIME ZONE 'UTC', user_id, properties->'a') FROM events ORDER BY id";
    let expected = ["e1", "e2", "e3"].map(|id| format!("{id}|it's|2027-01-31 09:30:00|[1]"));
    process.wait_until(|| {
        db.query(query, &[])
            .unwrap()
            .iter()
            .map(|row| row.get::<_, String>(0))
            .eq(expected.clone())
    });

    let reader = Project::of(&format!(
        "sources: {{in: {{files: ids}}}}
steps: {{l: {{look_up: {{by: line, postgres: {{url: '{url}', table: events, key: id, columns: type}}}}}}}}
sinks: {{out: {{stdout: csv}}}}"
    ));
    reader.write("ids", "e3\ne4\n");
    assert_eq!(reader.ok("run").stdout, "line,type\ne3,it's\ne4,\n");
}

#[test]
#[ignore = "needs a server"]
fn server_kafka_orders_come_out_by_the_minute_once_through_a_kill() {
    let project = Project::of_example("kafka-window").with("BROKERS", servers::kafka::ADDRESS);
    let [from, to] = ["from", "to"].map(|end| format!("{end}-{}", project.unique()));
    let project = project
        .with("FROM", &from)
        .with("TO", &to)
        .with("GROUP", &from);
    let producer = producer_to_new_topics(&[&from, &to], 1);
    let send = |value: &[u8]| {
        producer
            .send(BaseRecord::<(), _>::to(&from).payload(value))
            .unwrap()
    };
    let reader = Project::of(&format!(
        "sources: {{in: {{kafka: {{brokers: '{}', topics: {to}, until_end: true, meta: m}}}}}}
steps: {{s: {{select: [m.key, start, orders, revenue]}}}}
sinks: {{out: {{stdout: csv}}}}",
        servers::kafka::ADDRESS
    ));
    let mut expected = "key,start,orders,revenue\n".to_owned();
    send(b"\xffnot JSON");
    for minute in 0..3 {
        // The first orders of the next minute close this one.
        for second in (30..90).step_by(10) {
            let time = 1_769_851_800_000u64 + 1000 * (60 * minute + second);
            send(
                json!({"shop": "north", "amount": 2.5, "time": time})
                    .to_string()
                    .as_bytes(),
            );
        }
        producer.flush(Duration::from_secs(60)).unwrap();
        let orders = if minute == 0 { "3,7.5" } else { "6,15.0" };
        expected += &format!("north,2026-01-31T09:3{minute}:00Z,{orders}\n");
        project
            .spawn("run")
            .wait_until(|| reader.ok("run").stdout == expected);
    }
    let left = project
        .rainband("dead-letters replay --json")
        .ends_with(1)
        .json()
        .remove(0);
    assert_eq!(
        left["left"],
        json!([{"line": 1, "reason": "its value: it is not UTF-8"}])
    );
}

#[test]
#[ignore = "needs a server"]
fn server_mongodb_is_mirrored_with_its_types_and_looked_up() {
    servers::mongodb::SERVICE.require();
    let project = Project::of(
        "sources: {in: {mongodb: {url: '${URL}', collection: 'from-${NAME}'}}}
steps:
  owner: {look_up: {by: _id, mongodb: {url: '${URL}', collection: 'from-${NAME}', object_id: true}}}
  kept: {set: {found: owner != null, gone: _operation == 'delete'}}
  slim: {select: [_id, at, found, gone]}
sinks:
  out:
    mongodb:
      {url: '${URL}', collection: 'to-${NAME}', create_if_missing: true, key: _id, object_ids: _id, dates: at, delete_when: gone}",
    );
    let (name, runtime) = (project.unique(), runtime());
    let project = project
        .with("URL", servers::mongodb::url())
        .with("NAME", &name);
    let db = runtime
        .block_on(Client::with_uri_str(servers::mongodb::url()))
        .unwrap()
        .database("tests");
    let [from, to] = ["from", "to"].map(|end| db.collection::<Document>(&format!("{end}-{name}")));
    let all = || {
        runtime
            .block_on(async {
                to.find(doc! {})
                    .sort(doc! {"_id": 1})
                    .await?
                    .try_collect::<Vec<_>>()
                    .await
            })
            .unwrap()
    };
    let (ids, at) = (
        [1, 2].map(|n| ObjectId::from_bytes([n; 12])),
        DateTime::from_millis(1500),
    );
    runtime
        .block_on(async {
            from.insert_many(ids.map(|id| doc! {"_id": id, "at": at}))
                .await
        })
        .unwrap();
    let mirrored = ids.map(|id| doc! {"_id": id, "at": at, "found": true, "gone": false});
    let mut process = project.spawn("run");
    process.wait_until(|| all() == mirrored);
    runtime
        .block_on(async { from.delete_one(doc! {"_id": ids[0]}).await })
        .unwrap();
    process.wait_until(|| all() == mirrored[1..]);
}

#[test]
#[ignore = "needs a server"]
fn server_redis_gives_a_stream_answers_look_ups_and_takes_counts() {
    servers::redis::SERVICE.require();
    let project = Project::of(
        "sources: {in: {redis: {url: '${URL}', streams: '${NAME}:clicks'}, parse: {types: {n: int}}}}
steps:
  home: {look_up: {by: user, redis: {url: '${URL}', prefix: '${NAME}:', holds: hash}}}
  sums: {aggregate: {by: home.city, fields: {clicks: sum(n)}}}
sinks: {out: {redis: {url: '${URL}', hash: '${NAME}:sums', key: city, value: clicks}}}",
    );
    let name = project.unique();
    let project = project
        .with("URL", servers::redis::url())
        .with("NAME", &name);
    let mut db = redis::Client::open(servers::redis::url())
        .unwrap()
        .get_connection()
        .unwrap();
    db.hset::<_, _, _, ()>(format!("{name}:ann"), "city", "Oslo")
        .unwrap();
    for n in ["2", "40"] {
        redis::cmd("XADD")
            .arg(&[&format!("{name}:clicks"), "*", "user", "ann", "n", n])
            .exec(&mut db)
            .unwrap();
    }
    project
        .spawn("run")
        .wait_until(|| db.hget(format!("{name}:sums"), "Oslo") == Ok(Some(42)));
}
