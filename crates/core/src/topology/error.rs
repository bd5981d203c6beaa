use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::tuple::KEY_GROUPS;

/// What is wrong with a topology. It is found before anything runs.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum TopologyError {
    #[error("the topology has no spout or source")]
    Empty,
    #[error("a component has an empty name")]
    Unnamed,
    #[error("two components are named `{0}`")]
    DuplicateName(String),
    #[error("no component is named `{0}`")]
    Unknown(String),
    #[error("bolt `{0}` has no input")]
    NoInput(String),
    #[error("`{component}` has parallelism {tasks}; it must be from 1 to {KEY_GROUPS}")]
    Parallelism { component: String, tasks: usize },
    #[error("the topology has {0} tasks; the limit is {limit}", limit = super::graph::MOST_TASKS)]
    TooManyTasks(usize),
    #[error("a cycle would deadlock once its queues fill: `{}`", .0.join("` -> `"))]
    Cycle(Vec<String>),
    #[error("`{component}`: {problem}")]
    Component { component: String, problem: String },
    #[error("{0}")]
    Setting(&'static str),
}

/// Why a run did not start, or did not end well.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Topology(#[from] TopologyError),
    #[error("`{component}`: {cause}")]
    Component { component: String, cause: String },
    #[error(
        "`{component}` rejected {rejected} of {total} records, which points to a wrong set-up; \
         the latest: {cause}"
    )]
    MostlyRejected {
        component: String,
        rejected: u64,
        total: u64,
        cause: String,
    },
    #[error(
        "`{component}` was left behind: after the stop, one call had not returned in {waited:?}"
    )]
    Stuck { component: String, waited: Duration },
    #[error("cannot write dead letters to {path}: {cause}")]
    DeadLetters {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("the state in {place}: {cause}")]
    State { place: String, cause: String },
    #[error("the run stopped before its last transaction was committed: {cause}")]
    Uncommitted { cause: String },
    #[error(
        "the run has outgrown its memory budget of {} MiB, and `{component}` has the most state; \
         give its keys an expiry, or raise `memory_budget`",
        budget >> 20
    )]
    Memory { component: String, budget: u64 },
    #[error("this worker's part of the run has ended, as {0}")]
    Interrupted(String),
    #[error("cannot handle signals: {0}")]
    Signals(std::io::Error),
}

impl Error {
    pub(crate) fn file(path: &Path, cause: impl Display) -> Self {
        Self::File {
            path: path.into(),
            cause: cause.to_string(),
        }
    }
    pub(crate) fn state(directory: Option<&Path>, cause: impl Display) -> Self {
        let place = directory.map_or("memory".into(), |path| path.display().to_string());
        Self::State {
            place,
            cause: cause.to_string(),
        }
    }
}
