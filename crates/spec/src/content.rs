//! The top level of the format.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::sinks::Sink;
use crate::sources::Source;
use crate::steps::Step;
use crate::syntax::{Many, Mapping, Setting, Span, Word};

/// A Rainband topology.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Rainband topology")]
pub(crate) struct Content {
    /// Names its default state directory, and its dead letters. The default is the file's name.
    pub name: Option<Word>,
    /// The default is `exactly_once`.
    pub guarantee: Option<Promise>,
    /// The state directory. The default is `rainband-state/NAME`, if the topology needs one.
    pub state: Option<Word>,
    /// The file of rejected records. The default is `dead-letters.jsonl`.
    pub dead_letters: Option<Word>,
    /// The share of its records that a component may reject before the run fails. The default is 0.9.
    pub reject_limit: Option<Setting<f64>>,
    /// How long one call may hold up the rest, and a stop may drain. The default is 30s.
    pub timeout: Option<Span>,
    /// Fields that may be absent from all records. Any other that a step or a sink names, and no record
    /// has, fails the run.
    #[serde(default)]
    pub optional_fields: Many<String>,
    /// Where records come from, by name.
    pub sources: Mapping<Source>,
    /// What is done to them, by name. Each reads the one above it, unless it says `from`.
    #[serde(default)]
    pub steps: Mapping<Step>,
    /// Where they go, by name. Each reads the last step, unless it says `from`.
    pub sinks: Mapping<Sink>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[expect(clippy::enum_variant_names, reason = "they are the words of the file")]
#[serde(rename_all = "snake_case")]
pub(crate) enum Promise {
    ExactlyOnce,
    AtLeastOnce,
    AtMostOnce,
}
