//! An input that a task holds for its child, and how the child is shown it.

use std::time::Instant;

use rainband_core::{TaskId, Text, Token};
use rainband_record::{Datum, Record};
use serde::{Serialize, Serializer};

use crate::outputs::Outgoing;

pub(super) struct Input {
    pub record: Record,
    /// Its place among the task's [`Source`]s.
    pub source: usize,
    /// Out only for the length of an emit that is anchored to several inputs.
    pub token: Option<Token>,
    pub sent: Instant,
    pub failures: u32,
    /// Under exactly once, what was emitted for it waits here for its ack.
    pub emits: Vec<Outgoing>,
}

impl Input {
    pub(super) fn token(&mut self) -> &mut Token {
        self.token.as_mut().expect("it is put back")
    }

    pub(super) fn into_token(self) -> Token {
        self.token.expect("it is put back")
    }
}

/// One stream of one sending task.
pub(super) struct Source {
    pub task: TaskId,
    pub stream: &'static str,
    pub component: String,
    pub number: usize,
    pub fields: Option<Vec<Text>>,
}

impl Source {
    pub(super) fn message<'a>(&'a self, id: u64, record: &'a Record) -> impl Serialize + 'a {
        Tuple {
            id: Id(id as i64),
            comp: Some(&self.component),
            stream: self.stream,
            task: self.number as i64,
            tuple: Values(record, self.fields.as_deref()),
        }
    }
}

/// Ticks and heartbeats have ids below zero, so that nothing need be kept to know one again.
fn system_id() -> Id {
    Id(fastrand::i64(i64::MIN + 1..0))
}

pub(super) fn tick(seconds: u64) -> impl Serialize {
    Tuple {
        id: system_id(),
        comp: Some("__system"),
        stream: "__tick",
        task: -1,
        tuple: [seconds],
    }
}

pub(super) fn heartbeat() -> impl Serialize {
    Tuple {
        id: system_id(),
        comp: None,
        stream: "__heartbeat",
        task: -1,
        tuple: [0; 0],
    }
}

/// The number of the input that a child means; none for a tick or a heartbeat, and zero for an id
/// that it was never given.
pub(super) fn number(id: &Datum) -> Option<u64> {
    let id = match id {
        Datum::Text(text) => text.parse().unwrap_or(0),
        &Datum::Int(id) => id,
        _ => 0,
    };
    u64::try_from(id).ok()
}

#[derive(Serialize)]
struct Tuple<'a, V> {
    id: Id,
    comp: Option<&'a str>,
    stream: &'a str,
    task: i64,
    tuple: V,
}

/// It goes as a string, which JavaScript cannot round.
struct Id(i64);

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

struct Values<'a>(&'a Record, Option<&'a [Text]>);

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.1 {
            Some(names) => serializer.collect_seq(names.iter().map(|name| self.0.field(name))),
            None => serializer.collect_seq(self.0.fields().iter().map(|field| &field.1)),
        }
    }
}
