//! A topology file's sink for each store, and the totals of what has arrived there.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use rainband_services::{Process, Scratch, kafka, mongodb, postgres, redis};
use xshell::cmd;

use super::Survey;
use crate::bench::job::{Query, Store, Write};
use crate::bench::program::Program;
use crate::bench::samples::Sample;
use crate::bench::state::StateDirectory;

/// The store then holds what the operator `distinct` gives.
const WITH_ID: &str = "id: {set: {_id: key + '/' + string(value)}}";

const SQL_TOTALS: &str =
    r#"SELECT '{"outputs":' || count(*) || ',"checksum":' || sum(value) || '}' FROM events"#;
const SQLITE_CLIENT: &str =
    "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchone())";
const TAKE_REDIS_TOTALS: &str = "local records, sum = redis.call('HVALS', KEYS[1]), 0
    for _, record in ipairs(records) do sum = sum + cjson.decode(record).value end
    redis.call('DEL', KEYS[1], '{' .. KEYS[1] .. '}:rainband-heads')
    return cjson.encode({outputs = #records, checksum = sum})";
const MONGODB_TOTALS: &str = r#"{"aggregate": "survey", "cursor": {}, "pipeline": [
    {"$group": {"_id": null, "outputs": {"$sum": 1}, "checksum": {"$sum": "$value"}}}]}"#;
const MONGODB_DROP: &str = r#"{"drop": "survey"}"#;

impl Survey<'_> {
    /// Writes the events, reads them back if the store is a source of them, and removes them.
    pub(super) fn run_store(
        &self,
        query: Query,
        input: &Path,
        store: Store,
        write: Write,
    ) -> Result<(String, Sample)> {
        let shell = self.shell;
        let (steps, key, id) = match write {
            Write::Insert => ("", "", ""),
            Write::Upsert => (WITH_ID, ", key: _id", "_id TEXT PRIMARY KEY, "),
        };
        let table = format!(
            "table: events, columns: [key, value, time, note]{key}, set_up: 'CREATE TABLE IF NOT \
             EXISTS events ({id}key TEXT, value BIGINT, time BIGINT, note TEXT)'"
        );
        let fill = |sink: String| {
            let topology = super::topologies::topology(steps, &sink);
            anyhow::Ok(self.run_file(query, input, &topology)?.1)
        };
        Ok(match store {
            Store::Sqlite => {
                let home = self.directory.join("sqlite");
                let (path, _removal) = (home.join("db"), StateDirectory::create(home)?);
                let sample = fill(format!("sqlite: {{path: {path:?}, {table}}}"))?;
                let totals = cmd!(shell, "python3 -c {SQLITE_CLIENT} {path} {SQL_TOTALS}");
                (totals.read()?, sample)
            }
            Store::Postgres => {
                let database = Scratch::postgres()?;
                let sample = fill(format!("postgres: {{url: {:?}, {table}}}", database.url))?;
                (postgres::query(&database.url, SQL_TOTALS)?, sample)
            }
            Store::Redis => {
                let (url, port) = (redis::url(), redis::PORT.to_string());
                let sample = fill(format!("redis: {{url: {url:?}, hash: survey{key}}}"));
                let totals = cmd!(
                    shell,
                    "redis-cli -p {port} EVAL {TAKE_REDIS_TOTALS} 1 survey"
                );
                (
                    totals.env("REDISCLI_AUTH", redis::PASSWORD).read()?,
                    sample?,
                )
            }
            Store::MongoDb => {
                let at = format!("url: {:?}, collection: survey", mongodb::url());
                mongodb::command(MONGODB_DROP)?;
                let sample = fill(format!("mongodb: {{{at}, create_if_missing: true{key}}}"))?;
                let checked = match write {
                    Write::Insert => {
                        self.read_back(query, &format!("mongodb: {{{at}}}"), sample)?
                    }
                    Write::Upsert => {
                        let reply: serde_json::Value = mongodb::command(MONGODB_TOTALS)?.parse()?;
                        (reply["cursor"]["firstBatch"][0].to_string(), sample)
                    }
                };
                mongodb::command(MONGODB_DROP)?;
                checked
            }
            Store::Kafka => {
                let (scratch, brokers) = (Scratch::topic(), kafka::ADDRESS);
                let topic = scratch.url.rsplit('/').next().unwrap_or_default();
                kafka::make_topic(topic, 2)?;
                let sample = fill(format!(
                    "kafka: {{brokers: {brokers:?}, topic: {topic}, key: key}}"
                ))?;
                let source = format!("kafka: {{brokers: {brokers:?}, topics: {topic}}}");
                self.read_back(query, &source, sample)?
            }
        })
    }

    /// The source does not end, so this is timed until the last event is counted and committed.
    fn read_back(&self, query: Query, source: &str, written: Sample) -> Result<(String, Sample)> {
        let (tally, events) = (super::topologies::TALLY, query.events);
        let home = self.directory.join("reader");
        let _removal = StateDirectory::create(home.clone())?;
        let topology = format!(
            "sources:\n  events: {{{source}}}\n\
             steps:\n  {tally}\n  all: {{filter: outputs >= {events}}}\n\
             sinks:\n  out: {{stdout: json}}\n"
        );
        self.shell
            .write_file(home.join("topology.yaml"), topology)?;
        let mut run = Process::command(Program::Command.path(self.shell));
        run.arg("run").current_dir(&home);
        let started = Instant::now();
        let (_reader, report) = Process::start_until_ready(run, &home.join("log"))?;
        let sample = Sample {
            read_per_second: Some(events as f64 / started.elapsed().as_secs_f64()),
            ..written
        };
        Ok((report, sample))
    }
}
