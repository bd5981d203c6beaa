//! Topologies that share a state directory.

use std::path::PathBuf;
use std::time::Duration;

use rainband_conformance::Given;
use rainband_core::{Collected, Running, Sink, Source, Text, Topology, Tuple};
use rainband_kafka::{Decode, KafkaSource, Message, Utf8};
use rainband_rig::wait_for;
use tempfile::TempDir;

type Read<K, V> = Message<<K as Decode>::Out, <V as Decode>::Out>;

pub const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn assert_fails<T>(result: Result<T, String>, cause: &str) {
    let error = result.err().expect("it should fail");
    assert!(error.contains(cause), "{error}");
}

pub struct Job(TempDir);

impl Job {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn topology(&self) -> Topology {
        let t = Topology::new();
        t.state(self.path("state")).threads(2).reject_limit(1.0);
        t.dead_letters(self.path("letters"));
        t
    }

    /// Reads up to the end.
    pub fn read<K: Decode, V: Decode>(
        &self,
        source: KafkaSource<K, V>,
    ) -> Result<Vec<Read<K, V>>, String> {
        let t = self.topology();
        let messages = t.source("in", source.until_end()).collect("out");
        t.run().map_err(|error| error.to_string())?;
        Ok(messages.take())
    }

    /// The values up to the end, as sorted words.
    pub fn words(&self, source: KafkaSource<Utf8, Utf8>) -> Result<String, String> {
        self.read(source).map(|all| words_of(&all))
    }

    pub fn follow<K: Decode, V: Decode>(&self, source: KafkaSource<K, V>) -> Following<Read<K, V>> {
        Following::start(self.topology(), source)
    }

    /// Sends those of the tuples that earlier runs have not.
    pub fn write<T: Tuple>(&self, tuples: &[T], sink: impl Sink<In = T>) -> Result<(), String> {
        let t = self.topology();
        t.source("in", Given::of(tuples.to_vec())).sink("out", sink);
        t.run().map(drop).map_err(|error| error.to_string())
    }

    /// Starts a topology that writes what is added to the input.
    pub fn serve<T: Tuple>(&self, input: &Given<T>, sink: impl Sink<In = T>) -> Running {
        let t = self.topology();
        t.source("in", input.clone()).sink("out", sink);
        t.start().unwrap()
    }

    /// The cause and content of each dead letter.
    pub fn letters(&self) -> Vec<(String, serde_json::Value)> {
        let text = std::fs::read_to_string(self.path("letters")).unwrap_or_default();
        let letter = |line| {
            let letter: serde_json::Value = serde_json::from_str(line).unwrap();
            let cause = letter["cause"].as_str().unwrap().into();
            (cause, letter["content"].clone())
        };
        text.lines().map(letter).collect()
    }
}

fn words_of(messages: &[Message<Text, Text>]) -> String {
    let mut words = Vec::from_iter(messages.iter().map(|m| m.value.as_deref().unwrap()));
    words.sort();
    words.join(" ")
}

pub fn trouble(running: &Running) -> Option<String> {
    let summary = running.summary();
    let of_tasks = summary.components.into_iter().find_map(|c| c.trouble);
    of_tasks.or(summary.transactions.and_then(|all| all.trouble))
}

pub fn stop(running: Running) {
    running.stop();
    running.wait().unwrap();
}

pub fn error_of(running: Running) -> Result<(), String> {
    wait_for("the end", || running.is_finished());
    running.wait().map(drop).map_err(|error| error.to_string())
}

pub struct Following<T> {
    pub running: Running,
    output: Collected<T>,
}

impl<T: Tuple> Following<T> {
    pub fn start(t: Topology, source: impl Source<Out = T>) -> Self {
        let output = t.source("in", source).collect("out");
        let running = t.start().unwrap();
        Self { running, output }
    }

    #[track_caller]
    pub fn next(&self, count: usize) -> Vec<T> {
        let mut all = Vec::new();
        wait_for("records", || {
            let has_ended = self.running.is_finished();
            all.extend(self.output.take());
            all.len() >= count || has_ended
        });
        all
    }

    #[track_caller]
    pub fn stop(self) {
        stop(self.running);
        assert_eq!(self.output.take().len(), 0, "there were more records");
    }
}

impl Following<Message<Text, Text>> {
    /// Takes the words sorted.
    #[track_caller]
    pub fn expect(&self, words: &str) {
        assert_eq!(words_of(&self.next(words.split(' ').count())), words);
    }
}
