//! The program as a user runs it, and as a crash ends it.

use std::collections::BTreeMap;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use rainband::mongodb::bson::{Document, doc};
use rainband::mongodb::driver::Client;
use rainband_services::{kafka, mongodb};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::config::FromClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

const PATIENCE: Duration = Duration::from_secs(90);

type Counts = BTreeMap<String, i64>;

fn program() -> Command {
    Command::new(env!("CARGO_BIN_EXE_kafka-counts"))
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn client<T: FromClientConfig>() -> T {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", kafka::ADDRESS)
        .set("group.id", "test");
    config.set("log_level", "0").create().unwrap()
}

fn block_on<R>(work: impl Future<Output = R>) -> R {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    runtime.unwrap().block_on(work)
}

fn in_mongodb(name: &str) -> Counts {
    let documents: Vec<Document> = block_on(async {
        let client = Client::with_uri_str(mongodb::url()).await.unwrap();
        let found = client
            .database("tests")
            .collection(name)
            .find(doc! {})
            .await;
        found.unwrap().try_collect().await.unwrap()
    });
    let count = |count: &Document| {
        (
            count.get_str("_id").unwrap().into(),
            count.get_i64("value").unwrap(),
        )
    };
    documents.iter().map(count).collect()
}

#[test]
#[ignore = "needs a server"]
fn server_both_outputs_end_with_the_true_counts_through_kills() {
    kafka::SERVICE.require();
    mongodb::SERVICE.require();
    let directory = tempfile::tempdir().unwrap();
    let unique = &directory.path().file_name().unwrap().to_str().unwrap()[1..];
    let (from, to) = (format!("from-{unique}"), format!("to-{unique}"));
    let topics = [(&from, 3), (&to, 1)]
        .map(|(name, size)| NewTopic::new(name, size, TopicReplication::Fixed(1)));
    let admin: AdminClient<DefaultClientContext> = client();
    block_on(admin.create_topics(&topics, &AdminOptions::new())).unwrap();

    let (producer, consumer) = (client::<BaseProducer>(), client::<BaseConsumer>());
    let mut start = TopicPartitionList::new();
    start
        .add_partition_offset(&to, 0, Offset::Beginning)
        .unwrap();
    consumer.assign(&start).unwrap();
    let (mut sent, mut in_topic) = (Counts::new(), Counts::new());
    for is_last in [false, false, false, true] {
        for (n, value) in (0..20_000).map(|n| (n, format!("word {}", n * n % 101))) {
            let record = BaseRecord::<(), _>::to(&from)
                .payload(&value)
                .partition(n % 3);
            producer.send(record).unwrap();
            *sent.entry(value).or_default() += 1;
        }
        producer.flush(PATIENCE).unwrap();

        let mut command = program();
        command
            .args([kafka::ADDRESS, &from, &to])
            .env("MONGODB_URL", mongodb::url());
        let mut process = Process(
            command
                .current_dir(&directory)
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let (started, before) = (Instant::now(), in_topic.clone());
        // Each but the last is killed at the first sign of its work.
        while in_topic != sent && (is_last || in_topic == before) {
            assert!(started.elapsed() < PATIENCE && process.0.try_wait().unwrap().is_none());
            if let Some(Ok(record)) = consumer.poll(Duration::from_millis(10)) {
                let value = record.key_view::<str>().unwrap().unwrap();
                let count = record
                    .payload_view::<str>()
                    .unwrap()
                    .unwrap()
                    .parse()
                    .unwrap();
                assert!(count <= sent[value] && in_topic.insert(value.into(), count) < Some(count));
            }
        }
    }
    assert_eq!(in_mongodb(&to), sent);
}

#[test]
fn a_wrong_command_line_gets_the_usage() {
    let output = program().arg("localhost:9092").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("Usage: kafka-counts"));
}
