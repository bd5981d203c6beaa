use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::{Component, Graph, Role, TopologyError};

/// What a source promises about each record. A spout chooses per tuple, by giving an id or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Guarantee {
    /// Records are not tracked, and their position is committed as soon as they are read.
    AtMostOnce,
    /// Each record has a tuple tree, and is replayed until that tree is complete.
    AtLeastOnce,
    /// Records go in transactions. State and sinks come out as if nothing had ever failed.
    ExactlyOnce,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum StatePlace {
    /// A directory if the topology has a use for one, and else memory.
    Unset,
    Directory(PathBuf),
    Memory,
}

/// What holds for a whole topology. `Topology`'s setters document each field.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub name: Option<String>,
    pub guarantee: Option<Guarantee>,
    pub timeout: Duration,
    pub threads: usize,
    /// `None` keeps them in memory, for tests.
    pub dead_letters: Option<PathBuf>,
    pub reject_limit: f64,
    pub state: StatePlace,
    /// The components whose stored state may be dropped.
    pub discarded: Vec<String>,
    pub transactions_in_flight: usize,
    pub transaction_length: Duration,
    /// With little to do, transactions are this far apart, which leaves the disk to others.
    pub transaction_spacing: Duration,
    /// The least that a transaction sweeps. It bounds the number of files, however small the changes.
    pub least_sweep_bytes: u64,
    pub memory_budget: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            name: None,
            guarantee: None,
            timeout: Duration::from_secs(30),
            threads: std::thread::available_parallelism().map_or(1, NonZero::get),
            dead_letters: Some("dead-letters.jsonl".into()),
            reject_limit: 0.9,
            state: StatePlace::Unset,
            discarded: Vec::new(),
            transactions_in_flight: 4,
            transaction_length: Duration::from_secs(1),
            transaction_spacing: Duration::from_millis(10),
            least_sweep_bytes: 16 << 10,
            memory_budget: None,
        }
    }
}

impl Settings {
    pub(crate) fn name_or_program(&self) -> OsString {
        let program = || Some(std::env::current_exe().ok()?.file_stem()?.into());
        (self.name.as_ref().map(OsString::from))
            .or_else(program)
            .unwrap_or("topology".into())
    }

    pub(crate) fn validate(&self) -> Result<(), TopologyError> {
        let is_plain = |name: &str| {
            name.starts_with(char::is_alphanumeric)
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_. ".contains(c))
        };
        let problem = if !self.name.as_deref().is_none_or(is_plain) {
            "a topology's name starts with a letter or a digit, and has only those, spaces, `-`, \
             `_` and `.`"
        } else if self.timeout.is_zero() {
            "the timeout must be longer than zero"
        } else if !(1..=1024).contains(&self.threads) {
            "the number of threads must be from 1 to 1024"
        } else if !(0.0..=1.0).contains(&self.reject_limit) {
            "the reject limit must be a share from 0 to 1"
        } else if !(1..=1024).contains(&self.transactions_in_flight) {
            "the number of transactions in flight must be from 1 to 1024"
        } else if self.transaction_length.is_zero() {
            "the length of a transaction must be more than zero"
        } else {
            return Ok(());
        };
        Err(TopologyError::Setting(problem))
    }

    /// Whether the topology runs exactly once. It is refused if it should, and cannot.
    pub(crate) fn is_transactional(&self, graph: &Graph) -> Result<bool, TopologyError> {
        let keeps_state = matches!(self.state, StatePlace::Directory(_));
        match self.guarantee {
            Some(Guarantee::ExactlyOnce) => {}
            None if keeps_state || graph.components.iter().any(|c| c.resumes) => {}
            Some(_) if keeps_state => {
                return Err(TopologyError::Setting(
                    "state is kept in a directory only under exactly once",
                ));
            }
            _ if graph.components.iter().any(|c| c.must_read_after) => {
                return Err(TopologyError::Setting(
                    "one source can be read after another only under exactly once",
                ));
            }
            _ => return Ok(false),
        }
        let objection = |component: &Component| {
            let of_spout = (component.role == Role::Spout && !component.resumes).then_some(
                "a spout cannot resume from a position, as exactly once needs; make it a \
                 `Source`, or set the guarantee to at least once",
            );
            Some(TopologyError::Component {
                component: component.name.clone(),
                problem: component.objection.or(of_spout)?.into(),
            })
        };
        graph
            .components
            .iter()
            .find_map(objection)
            .map_or(Ok(true), Err)
    }
}
