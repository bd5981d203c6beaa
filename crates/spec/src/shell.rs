//! `shell`, as a source and as a step: a program that speaks Storm's multilang protocol.

use rainband_core::{SpoutHandle, Stream, Topology};
use rainband_multilang::{Shell, stream};
use rainband_record::Record;
use rainband_yaml::{Place, Placed};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::field::Path;
use crate::lane::{Fields, Lane};
use crate::syntax::{Checked, Many, Mapping, Setting, Span, Switch, Word, configured};

/// Streams, each with its name and the place that declares it.
pub(crate) type Named<'t> = Vec<(String, Place, Lane<'t>)>;

/// Defines the keys that a spout and a bolt share, and those of one of them.
macro_rules! program {
    ($name:ident { $($own:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            /// The program and its arguments, as a list. No shell interprets them.
            command: Many<String>,
            /// The names of the values that it emits.
            #[serde(default)]
            fields: Many<String>,
            /// Its other streams, each with its fields. They are read as `NAME.STREAM`.
            #[serde(default)]
            streams: Mapping<Many<String>>,
            /// Where it runs. The default is the current directory.
            directory: Option<Word>,
            /// Variables to add to its environment.
            #[serde(default)]
            env: Mapping<Word>,
            /// Entries for the `conf` that it is handed.
            #[serde(default)]
            config: Mapping<Value>,
            /// How long it may stay silent before it is replaced. The default is 30s.
            timeout: Option<Span>,
            $($own)*
        }

        impl $name {
            fn shell(&self, name: &Placed<String>) -> Checked<Shell> {
                if let [only] = &self.command[..] && only.contains(' ') && !only.contains('/') {
                    return Err(only.mistake("write the program and its arguments as a list, as in `[python3, split.py]`"));
                }
                let mut shell = configured!(Shell::new(self.command.values()), self =>
                    directory = |shell, directory| shell.directory(&**directory),
                    timeout = |shell, timeout| shell.timeout(**timeout),
                );
                if !self.fields.is_empty() {
                    shell = shell.output(self.fields.values());
                }
                for (stream, fields) in self.streams.iter() {
                    if **stream == "default" {
                        return Err(stream.place.mistake(format_args!("that is `{}` itself; put its fields in `fields`", **name)));
                    }
                    shell = shell.stream(stream, fields.values());
                }
                for (variable, value) in self.env.iter() {
                    shell = shell.env(&**variable, &**value);
                }
                for (key, value) in self.config.iter() {
                    shell = shell.config(key, rainband_record::Datum::deserialize(value).unwrap_or_default());
                }
                Ok(shell)
            }

            /// `lane` makes one of a stream and its fields.
            pub(crate) fn named<'t>(&self, own: Stream<'t, Record>, lane: impl Fn(Stream<'t, Record>, Fields) -> Lane<'t>) -> Named<'t> {
                let named = self.streams.iter().map(|(name, fields)| {
                    (name.value.clone(), name.place, lane(own.stream(stream(name)), Fields::exactly(fields.values())))
                });
                named.collect()
            }
        }
    };
}

program!(Spout {});

program!(Bolt {
    /// The fields that it is handed, in order. The default is all, if those are known.
    #[serde(default)]
    input: Many<String>,
    /// Its number of tasks, each with a process. The default is 1.
    parallelism: Option<Setting<usize>>,
    /// Sends records that are equal in these fields to the same task.
    #[serde(default)]
    by: Many<Path>,
    /// Sends it a tick tuple at this period.
    tick: Option<Span>,
    /// It remembers nothing of a record once it has acked it, and so can run exactly once.
    #[serde(default)]
    pub stateless: Switch,
});

impl Spout {
    pub(crate) fn add<'t>(
        &self,
        name: &Placed<String>,
        topology: &'t Topology,
    ) -> Checked<(SpoutHandle<'t, Record>, Fields)> {
        if self.fields.is_empty() {
            return Err(name
                .place
                .mistake("it needs `fields`: the names of the values that it emits"));
        }
        Ok((
            self.shell(name)?.spout(topology, name),
            Fields::exactly(self.fields.values()),
        ))
    }
}

impl Bolt {
    /// Returns its default stream, unless it has only others, and those.
    pub(crate) fn build<'t>(
        &self,
        name: &Placed<String>,
        input: &Lane<'t>,
    ) -> Checked<(Option<Lane<'t>>, Named<'t>)> {
        self.input.iter().try_for_each(|field| {
            input
                .fields
                .allow_whole(field, field.place, "`select` that field first")
        })?;
        let shell = configured!(self.shell(name)?, self => stateless, tick = |shell, tick| shell.tick_every(**tick));
        let shell = match (self.input.is_empty(), input.fields.is_open) {
            (false, _) => shell.input_fields(self.input.values()),
            (true, false) => shell.input_fields(&input.fields.names),
            (true, true) => {
                return Err(name.place.mistake(
                    "its records may have any fields, so it needs `input`: those that it is handed",
                ));
            }
        };
        let (key, tasks) = (
            input.key(&self.by)?,
            self.parallelism.as_deref().copied().unwrap_or(1),
        );
        let handed = Vec::from_iter(self.input.iter().map(|field| Path::new(field)));
        let records = input.with_key(&format!("{}.check", **name), &key, &handed);
        let bolt = shell.bolt(records.topology(), name).parallelism(tasks);
        let bolt = match self.by.is_empty() {
            true => bolt.input(records.shuffle()),
            false => bolt.input(records.fields_with(move |record| key.of(record))),
        };
        let lane = |stream, fields: Fields| {
            let lane = input.changed(name, stream, fields.clone(), |field| !fields.has(field));
            Lane {
                is_ordered: lane.is_ordered && tasks == 1,
                ..lane
            }
        };
        let has_main = !self.fields.is_empty() || self.streams.is_empty();
        let main = has_main.then(|| lane(*bolt, Fields::exactly(self.fields.values())));
        Ok((main, self.named(*bolt, lane)))
    }
}
