//! A dead letter, and its stored form.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::runtime::Run;
use crate::topology::{Failure, Fault, TaskId};

pub(super) const FORMAT_VERSION: u32 = 1;
/// JSON is read to a depth of 127, and the letter itself is one level.
const DEEPEST_CONTENT: usize = 126;

/// One line of the dead-letter file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeadLetter {
    /// The version of this format.
    pub version: u32,
    /// When it was rejected, in RFC 3339.
    pub time: String,
    /// The name of the topology, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topology: Option<String>,
    /// The component that rejected it.
    pub component: String,
    /// The index of that component's task.
    pub task: usize,
    /// Why.
    pub cause: String,
    /// The record.
    pub content: Value,
    /// What the content is to the component.
    #[serde(default, skip_serializing_if = "Held::is_input")]
    pub held: Held,
    /// For a bolt with several inputs: the component that sent it, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Under exactly once: a name that no other letter has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// See [`DeadLetter::held`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Held {
    /// A tuple that a bolt or a sink was given, or what a source could not read.
    #[default]
    Input,
    /// What a sink had made of its tuples, and its target refused.
    Output,
    /// Something that a bolt had kept, such as a window.
    State,
}

impl Held {
    fn is_input(&self) -> bool {
        *self == Self::Input
    }
}

pub(crate) fn to_json<T: Serialize>(content: &T) -> Value {
    let json = Fault::catch(|| serde_json::to_value(content).map_err(Failure::reject));
    json.unwrap_or_else(|fault| format!("(no JSON form: {fault})").into())
}

fn is_deeper(content: &Value, levels: usize) -> bool {
    let is_inner_deeper = |inner| is_deeper(inner, levels - 1);
    match content {
        Value::Array(items) => levels == 0 || items.iter().any(is_inner_deeper),
        Value::Object(fields) => levels == 0 || fields.values().any(is_inner_deeper),
        _ => false,
    }
}

impl Run {
    pub(crate) fn letter(&self, task: TaskId, content: Value, cause: &str) -> DeadLetter {
        DeadLetter {
            version: FORMAT_VERSION,
            time: humantime::format_rfc3339_millis(self.clock.calendar()).to_string(),
            topology: self.settings.name.clone(),
            component: self.graph.name(task.component).into(),
            task: task.index,
            cause: cause.into(),
            content: match is_deeper(&content, DEEPEST_CONTENT) {
                true => content.to_string().into(),
                false => content,
            },
            held: Held::Input,
            from: None,
            id: None,
        }
    }
}

pub(in crate::runtime) fn json_lines(letters: &[DeadLetter]) -> String {
    let line = |letter| serde_json::to_string(letter).expect("strings, numbers and a JSON value");
    letters.iter().map(|letter| line(letter) + "\n").collect()
}
