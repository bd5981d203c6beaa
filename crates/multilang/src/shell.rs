//! What a user says about a shell component.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rainband_core::{BoltHandle, SpoutHandle, Text, Topology};
use rainband_record::{Datum, Record};

use crate::bolt::ShellBolt;
use crate::outputs::DEFAULT;
use crate::spout::ShellSpout;

/// Longer periods are as good as never, and could overflow a clock.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 86_400);

/// A program that speaks the multilang protocol, to be added as a [`spout`](Self::spout) or a
/// [`bolt`](Self::bolt).
#[derive(Clone, Debug)]
#[must_use = "add it to a topology with `spout` or `bolt`"]
pub struct Shell {
    pub(crate) command: Vec<OsString>,
    pub(crate) directory: Option<PathBuf>,
    pub(crate) environment: Vec<(OsString, OsString)>,
    pub(crate) outputs: BTreeMap<String, Vec<Text>>,
    pub(crate) config: BTreeMap<String, Datum>,
    pub(crate) timeout: Duration,
    pub(crate) tick: Option<Duration>,
    pub(crate) acks: bool,
    pub(crate) rejects: bool,
    is_stateless: bool,
    any_input: Option<Vec<Text>>,
    /// By sender and stream.
    pub(crate) inputs: BTreeMap<String, BTreeMap<String, Vec<Text>>>,
    /// By sender, stream and reader.
    pub(crate) keys: BTreeMap<[String; 3], Vec<Text>>,
}

fn names(fields: impl IntoIterator<Item: AsRef<str>>) -> Vec<Text> {
    fields
        .into_iter()
        .map(|name| name.as_ref().into())
        .collect()
}

impl Shell {
    /// The program and its arguments. No shell interprets them.
    pub fn new(command: impl IntoIterator<Item: Into<OsString>>) -> Self {
        Self {
            command: command.into_iter().map(Into::into).collect(),
            directory: None,
            environment: Vec::new(),
            outputs: BTreeMap::new(),
            config: BTreeMap::new(),
            timeout: Duration::from_secs(30),
            tick: None,
            acks: true,
            rejects: true,
            is_stateless: false,
            any_input: None,
            inputs: BTreeMap::new(),
            keys: BTreeMap::new(),
        }
    }

    /// Runs it in this directory, and not in the current one.
    pub fn directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.directory = Some(directory.into());
        self
    }

    /// Adds a variable to the environment that it inherits.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Names the values that it emits on the default stream.
    pub fn output(self, fields: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.stream(DEFAULT, fields)
    }

    /// Names the values that it emits on this stream. Read that with [`stream`](crate::stream).
    pub fn stream(mut self, name: &str, fields: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.outputs.insert(name.into(), names(fields));
        self
    }

    /// Adds an entry to the `conf` that it is handed.
    pub fn config(mut self, key: &str, value: impl Into<Datum>) -> Self {
        self.config.insert(key.into(), value.into());
        self
    }

    /// Sets how long it may owe an answer and stay silent, before it is replaced. The default is
    /// 30 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(LONGEST);
        self
    }

    /// For a bolt: sends it a tick tuple at this period.
    pub fn tick_every(mut self, period: Duration) -> Self {
        self.tick = Some(period.min(LONGEST));
        self
    }

    /// For a bolt: promises that it remembers nothing of an input once it has acked it. Only such a
    /// bolt may run exactly once.
    pub fn stateless(mut self) -> Self {
        self.is_stateless = true;
        self
    }

    /// For a bolt: fails an input each time that it raises an error or crashes on it, as Storm
    /// does. By default the third time makes a dead letter of it.
    pub fn never_reject(mut self) -> Self {
        self.rejects = false;
        self
    }

    /// For a spout: tracks nothing, and acks each id at once, as Storm does without ackers.
    pub fn without_acks(mut self) -> Self {
        self.acks = false;
        self
    }

    /// For a bolt: hands it these fields of each input, in this order, with null for one that is
    /// missing. By default it gets each record's values as they come, and is not told their names.
    pub fn input_fields(mut self, fields: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.any_input = Some(names(fields));
        self
    }

    /// As [`input_fields`](Self::input_fields), for one stream of one component.
    pub fn input_fields_of(
        mut self,
        component: &str,
        stream: &str,
        fields: impl IntoIterator<Item: AsRef<str>>,
    ) -> Self {
        let streams = self.inputs.entry(component.into()).or_default();
        streams.insert(stream.into(), names(fields));
        self
    }

    /// Names, in the `context` that it is handed, the fields by which `to` groups a stream of
    /// `from`. This changes no grouping.
    pub fn describe_key(
        mut self,
        [from, stream, to]: [&str; 3],
        fields: impl IntoIterator<Item: AsRef<str>>,
    ) -> Self {
        self.keys
            .insert([from, stream, to].map(String::from), names(fields));
        self
    }

    /// Adds it as a spout, with one task.
    pub fn spout<'t>(self, topology: &'t Topology, name: &str) -> SpoutHandle<'t, Record> {
        let (flaw, shell) = (self.flaw(), Arc::new(self));
        let spout = topology.spout(name, move || ShellSpout::new(shell.clone()));
        spout.refuse_exactly_once(
            "a shell spout cannot resume from a position, as exactly once needs; set the guarantee \
             to at least once",
        );
        flaw.into_iter().for_each(|flaw| spout.refuse(flaw));
        spout
    }

    /// Adds it as a bolt, with one task. Give it at least one `input`.
    pub fn bolt<'t>(self, topology: &'t Topology, name: &str) -> BoltHandle<'t, ShellBolt> {
        let (flaw, tick, is_stateless) = (self.flaw(), self.tick, self.is_stateless);
        let bolt = topology.bolt(name, ShellBolt::new(self));
        if !is_stateless {
            bolt.refuse_exactly_once(
                "what a shell bolt remembers cannot be rolled back, as exactly once needs; declare \
                 it `stateless` if it is, or set the guarantee to at least once",
            );
        }
        flaw.into_iter().for_each(|flaw| bolt.refuse(flaw));
        tick.into_iter().fold(bolt, BoltHandle::tick_every)
    }

    pub(crate) fn fields_of_input(&self, component: &str, stream: &str) -> Option<&[Text]> {
        let own = self
            .inputs
            .get(component)
            .and_then(|streams| streams.get(stream));
        own.or(self.any_input.as_ref()).map(Vec::as_slice)
    }

    fn flaw(&self) -> Option<String> {
        if self
            .command
            .first()
            .is_none_or(|program| program.is_empty())
        {
            return Some("its command is empty".into());
        } else if self.timeout.is_zero() {
            return Some("its timeout must be longer than zero".into());
        }
        self.outputs.iter().find_map(|(stream, fields)| {
            let mut seen = std::collections::HashSet::new();
            let twice = fields.iter().find(|field| !seen.insert(*field))?;
            Some(format!(
                "its stream `{stream}` has two fields named `{twice}`"
            ))
        })
    }
}
