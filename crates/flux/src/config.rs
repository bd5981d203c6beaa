//! Storm's settings, and what they mean here.

use std::collections::BTreeMap;
use std::time::Duration;

use rainband_core::Topology;
use rainband_multilang::Shell;
use rainband_record::Datum;
use rainband_yaml::Mistake;

use crate::classes;
use crate::in_file::Setting;

const TIMEOUT: &str = "topology.message.timeout.secs";
const HAS_TIMEOUTS: &str = "topology.enable.message.timeouts";
const MAX_PENDING: &str = "topology.max.spout.pending";
const TICK: &str = "topology.tick.tuple.freq.secs";
pub(crate) const TASKS: &str = "topology.tasks";
const MOST_TASKS: &str = "topology.max.task.parallelism";
const ACKERS: &str = "topology.acker.executors";
const CHILD_TIMEOUT: &str = "topology.subprocess.timeout.secs";
const WORKER_TIMEOUT: &str = "supervisor.worker.timeout.secs";
pub(crate) const ENVIRONMENT: &str = "topology.environment";
const SERIALIZER: &str = "topology.multilang.serializer";
pub(crate) const NAME: &str = "topology.name";
/// pystorm reads it.
const DEBUG: &str = "topology.debug";

const HEEDED: [&str; 13] = [
    TIMEOUT,
    HAS_TIMEOUTS,
    MAX_PENDING,
    TICK,
    TASKS,
    MOST_TASKS,
    ACKERS,
    CHILD_TIMEOUT,
    WORKER_TIMEOUT,
    ENVIRONMENT,
    SERIALIZER,
    NAME,
    DEBUG,
];
/// Any other key is the user's own.
const STORM_S_OWN: [&str; 5] = ["topology.", "storm.", "worker.", "supervisor.", "nimbus."];
const NO_TIMEOUT: Duration = Duration::from_secs(365 * 86_400);

/// That of the topology, or of a component with the topology's beneath it.
#[derive(Clone)]
pub(crate) struct Config(pub BTreeMap<String, Setting>);

impl Config {
    /// Storm's keys that do nothing here.
    pub(crate) fn meaningless(&self) -> impl Iterator<Item = &str> {
        let is_storm_s = |key: &&str| STORM_S_OWN.iter().any(|start| key.starts_with(start));
        self.0
            .keys()
            .map(String::as_str)
            .filter(is_storm_s)
            .filter(|key| !HEEDED.contains(key))
    }

    pub(crate) fn apply_to_topology(&self, topology: &Topology) -> Result<(), Mistake> {
        if let Some(serializer) = self.get(SERIALIZER)
            && serializer.1.as_str() != Some("org.apache.storm.multilang.JsonSerializer")
        {
            return Err(serializer.mistake(serializer.0, classes::refusal(&text(&serializer.1))));
        }
        let timeout = match self.get(HAS_TIMEOUTS).map(|setting| &setting.1) {
            Some(Datum::Bool(false)) => Some(NO_TIMEOUT),
            _ => self.seconds(TIMEOUT)?,
        };
        timeout
            .into_iter()
            .for_each(|timeout| _ = topology.timeout(timeout));
        Ok(())
    }

    pub(crate) fn apply_to_shell(&self, mut shell: Shell) -> Result<Shell, Mistake> {
        for (key, setting) in &self.0 {
            shell = shell.config(key, setting.1.clone());
        }
        if let Some(setting) = self.get(ENVIRONMENT) {
            let Datum::Map(variables) = &setting.1 else {
                return Err(
                    setting.mistake(setting.0, format_args!("`{ENVIRONMENT}` must be a mapping"))
                );
            };
            for (name, value) in variables.fields() {
                shell = shell.env(&**name, text(value));
            }
        }
        if self.number(ACKERS, 0)? == Some(0) {
            shell = shell.without_acks();
        }
        let timeout = self
            .seconds(CHILD_TIMEOUT)?
            .or(self.seconds(WORKER_TIMEOUT)?);
        shell = timeout.into_iter().fold(shell, Shell::timeout);
        Ok(self
            .seconds(TICK)?
            .into_iter()
            .fold(shell, Shell::tick_every))
    }

    /// A task of Storm's is what has a child and owns keys. Its executors are only threads.
    pub(crate) fn tasks(&self, executors: usize) -> Result<usize, Mistake> {
        let most = self.number(MOST_TASKS, 1)?.unwrap_or(usize::MAX);
        Ok(self.number(TASKS, 1)?.unwrap_or(executors).min(most))
    }

    pub(crate) fn max_pending(&self) -> Result<Option<usize>, Mistake> {
        self.number(MAX_PENDING, 1)
    }

    fn get(&self, key: &str) -> Option<&Setting> {
        self.0.get(key).filter(|setting| !setting.1.is_null())
    }

    fn seconds(&self, key: &str) -> Result<Option<Duration>, Mistake> {
        Ok(self
            .number(key, 1)?
            .map(|seconds| Duration::from_secs(seconds as u64)))
    }

    /// Storm's numbers are Java's `int`s, and may be in quotes.
    fn number(&self, key: &str, least: i32) -> Result<Option<usize>, Mistake> {
        let Some(setting) = self.get(key) else {
            return Ok(None);
        };
        match text(&setting.1.to_key()).parse::<i32>() {
            Ok(number) if number >= least => Ok(Some(number as usize)),
            _ => Err(setting.mistake(
                setting.0,
                format_args!(
                    "`{key}` must be a whole number from {least} to {}, not {}",
                    i32::MAX,
                    setting.1
                ),
            )),
        }
    }
}

/// Text as it is, and anything else as JSON.
pub(crate) fn text(value: &Datum) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
}
